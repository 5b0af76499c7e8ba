"""The model calls of runs that play side by side in one process: how many are in flight, and what they have cost."""

import threading
import time
from collections.abc import Callable, Mapping
from decimal import Decimal

from app.machines.models.asks import Ask, Outcome
from app.machines.models.broker import ProviderBroker
from app.machines.models.entrants import ModelEntrant
from app.machines.models.server_queue import ServerQueues

REMOTE_IN_FLIGHT, LOCAL_IN_FLIGHT = 8, 1
MOST_IN_FLIGHT = 64  # each run that waits holds a process
_RATE_PAUSES = (2, 4, 8, 16, 30, 60, 60)  # seconds; a study has no deadline, so a 429 need not cost it the hour


def in_flight_for(entrant: ModelEntrant, asked: int | None) -> int:
    if entrant.take_turns:
        return 1
    return asked or (LOCAL_IN_FLIGHT if entrant.is_local else REMOTE_IN_FLIGHT)


class Traffic:
    def __init__(self, widths: Mapping[str, int]) -> None:
        """`widths` are the calls in flight, by server."""
        self._queues = {server: ServerQueues(width) for server, width in widths.items()}
        self._lock, self.closed = threading.Lock(), threading.Event()
        self._began = time.monotonic()
        self.calls, self.dollars = 0, Decimal(0)

    def broker(self, name: str, entrant: ModelEntrant) -> ProviderBroker:
        return _PatientBroker(lambda: {name: entrant}, self._queues[entrant.base], self)

    def count(self, outcome: Outcome) -> None:
        with self._lock:
            self.calls += 1
            self.dollars += outcome.call.cost or 0

    def seconds_left(self, calls: int) -> float | None:
        """Until it has made that many, at its pace so far."""
        return (time.monotonic() - self._began) * max(calls - self.calls, 0) / self.calls if self.calls else None

    def close(self) -> None:
        """Calls that are waiting are not sent."""
        self.closed.set()
        for queues in self._queues.values():
            queues.close()


class _PatientBroker(ProviderBroker):
    def __init__(
        self, entrants: Callable[[], Mapping[str, ModelEntrant]], queues: ServerQueues, traffic: Traffic
    ) -> None:
        super().__init__(entrants, queues=queues)
        self._traffic = traffic

    def answer(self, ask: Ask) -> Outcome:
        outcome = super().answer(ask)
        for pause in _RATE_PAUSES:
            is_limited = outcome.completion is not None and outcome.completion.cause == "rate"
            if not is_limited or self._traffic.closed.wait(pause):
                break
            outcome = super().answer(ask)
        self._traffic.count(outcome)
        return outcome
