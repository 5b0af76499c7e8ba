"""The calls in flight on each server. Different models on one local server, side by side, might all miss the hour."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from app.machines.models.entrants import Entrants, ModelEntrant

GATHER_SECONDS = 1.0  # for the hour's other asks to arrive, so that being quick to ask wins nothing


class TooLate(Exception):
    pass


@dataclass
class Turn:
    seconds: float | None  # that it may take, leaving time for those that wait. None is no limit
    ran_out: bool = False  # for the caller to set
    rate_limited: bool = False  # likewise


class _Waiting(NamedTuple):
    machine: str
    number: int  # of its ask
    is_guest: bool


class ServerQueue:
    """First asks go before second ones. Among those, the machine that has had least of the server's time goes first.

    While others wait, a turn has half of the time that is left, or what its model last took to answer and half as
    much again. So a quick model is heard even after one that hangs, and slow ones that don't all fit miss in turn.
    Guests go after every ask of the machines that play, and shorten none of their turns.
    A 429 halves the calls in flight, and they grow back by one for each round of calls that meets none.
    """

    def __init__(self, width: int = 1) -> None:
        self._width, self._in_flight, self._closed = width, 0, False
        self._allowed, self._slowed_at = float(width), 0.0
        self._changed, self._tickets = threading.Condition(), count()
        self._waiting: dict[int, _Waiting] = {}  # by ticket
        self._used: Counter[str] = Counter()  # milliseconds
        self._needed: dict[str, float] = {}  # seconds, of each one's last answer

    @contextmanager
    def turn(
        self, machine: str, number: int, until: float | None, least_seconds: float = 0, is_guest: bool = False
    ) -> Iterator[Turn]:
        """`until` is the deadline, by `time.monotonic`. Without one, as in a replay, the order changes nothing."""
        with self._changed:
            self._waiting[ticket := next(self._tickets)] = _Waiting(machine, number, is_guest)
            try:
                self._changed.wait_for(lambda: self._closed, _gathering(until))
                self._wait_to_be_next(ticket, until, least_seconds)
                # The machine whose turn has just ended may be about to ask again.
                while is_guest and self._changed.wait_for(lambda: not self._is_next(ticket), _gathering(until)):
                    self._wait_to_be_next(ticket, until, least_seconds)
                if self._closed:
                    raise TooLate
                self._in_flight += 1
            finally:
                del self._waiting[ticket]
                self._changed.notify_all()
            began = time.monotonic()
            turn = Turn(None if until is None else self._share_of(machine, is_guest, until - began))
        try:
            yield turn
        finally:
            with self._changed:
                took = time.monotonic() - began
                self._used[machine] += round(1000 * took)
                self._needed[machine] = 0 if turn.ran_out else took
                self._in_flight -= 1
                self._adjust(turn, began)
                self._changed.notify_all()

    def close(self) -> None:
        """Sends away those that wait."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _adjust(self, turn: Turn, began: float) -> None:
        if not turn.rate_limited:
            self._allowed = min(self._allowed + 1 / self._allowed, self._width)
        elif began >= self._slowed_at:  # calls that were already in flight tell nothing new
            self._allowed, self._slowed_at = max(self._allowed / 2, 1), time.monotonic()

    def _wait_to_be_next(self, ticket: int, until: float | None, least_seconds: float) -> None:
        left = None if until is None else until - time.monotonic() - least_seconds
        if not self._changed.wait_for(lambda: self._closed or self._is_next(ticket), left) or self._closed:
            raise TooLate

    def _share_of(self, machine: str, is_guest: bool, seconds: float) -> float:
        leaves_time = is_guest or not all(each.is_guest for each in self._waiting.values())
        return min(max(seconds / 2, 1.5 * self._needed.get(machine, 0)), seconds) if leaves_time else seconds

    def _is_next(self, ticket: int) -> bool:
        def place(each: int) -> tuple[bool, int, int, int]:
            machine, number, is_guest = self._waiting[each]
            return is_guest, number, self._used[machine], each

        return self._in_flight < int(self._allowed) and ticket == min(self._waiting, key=place)


def _gathering(until: float | None) -> float:
    return 0 if until is None else min(GATHER_SECONDS, (until - time.monotonic()) / 10)


class ServerQueues:
    """One for each server. Brokers that share it share each server's calls in flight."""

    def __init__(self, width: int | None = None) -> None:
        """With a `width`, every server has up to that many calls in flight, but for those that `take_turns`."""
        self._width = width
        self._queues: dict[str, ServerQueue] = {}

    def of(self, entrant: ModelEntrant, every: Entrants) -> ServerQueue | None:
        width = 1 if takes_turns(entrant, every) and (self._width is None or entrant.take_turns) else self._width
        return None if width is None else self._queues.setdefault(entrant.base, ServerQueue(width))

    def close(self) -> None:
        for queue in list(self._queues.values()):
            queue.close()


def takes_turns(entrant: ModelEntrant, every: Entrants) -> bool:
    """A server can answer several calls to one model together, but must swap between different models."""
    if entrant.take_turns is not None:
        return entrant.take_turns
    shared = any(other.base == entrant.base and other.model != entrant.model for other in every.values())
    return entrant.is_local and shared
