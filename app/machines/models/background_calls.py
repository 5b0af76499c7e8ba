"""Models' calls in the background, so that one machine's wait is never another's."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from app.machines.models.asks import Ask, Completion, Outcome, outcome
from app.machines.models.broker import Broker
from app.machines.models.entrants import MAX_TIMEOUT_SECONDS
from app.rules.book import STANDARD

_OVERRUN_SECONDS = 2.0  # a broker keeps its own time; this is for one that hangs
_REPLAY_SECONDS = MAX_TIMEOUT_SECONDS * STANDARD.max_machines  # it may have to wait for all the others


class Call:
    def __init__(self, ask: Ask, broker: Broker, when_over: Callable[[], None]) -> None:
        self.placed_at = time.monotonic()
        self._ask, self._broker, self._when_over = ask, broker, when_over
        self._until = self.placed_at + _OVERRUN_SECONDS + max(ask.seconds or _REPLAY_SECONDS, 0)
        self._outcome: Outcome | None = None
        threading.Thread(target=self._run, daemon=True).start()

    def is_over(self) -> bool:
        return self._outcome is not None or time.monotonic() > self._until

    def outcome(self) -> Outcome:
        return self._outcome or outcome(self._ask, Completion(error="the model did not answer in time"))

    def _run(self) -> None:
        try:
            self._outcome = self._broker.answer(self._ask)
        except Exception as error:
            # Only its type: the text of an error from an HTTP library may quote a header.
            logging.getLogger(__name__).error("%s: its model's call raised %s", self._ask.machine, type(error).__name__)
            self._outcome = outcome(self._ask, Completion(error="the league failed to call the model"))
        self._when_over()


class BackgroundCalls:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()
        self._wakeup_reader.setblocking(False)
        self.wakeup_fd = self._wakeup_reader.fileno()  # readable once a call is over

    def start(self, ask: Ask) -> Call:
        return Call(ask, self._broker, self._wake)

    def clear_wakeups(self) -> None:
        with suppress(BlockingIOError):
            self._wakeup_reader.recv(4096)

    def close(self) -> None:
        self._wakeup_reader.close()
        self._wakeup_writer.close()

    def _wake(self) -> None:
        with suppress(OSError):
            self._wakeup_writer.send(b".")
