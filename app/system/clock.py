"""Time, passed in: the real clock for live seasons, a hand-moved one for replays and tests."""

import threading
from datetime import UTC, datetime, timedelta
from typing import Protocol

from app.system.errors import BadInput


class Stopped(BaseException):
    """The process was asked to stop while it waited."""


class Clock(Protocol):
    def now(self) -> datetime: ...

    def sleep(self, seconds: float) -> None: ...


class RealClock:
    def __init__(self) -> None:
        self.stopping = threading.Event()

    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            raise Stopped


class HandClock:
    """Moves only when told to, or when someone sleeps."""

    def __init__(self, start: datetime) -> None:
        self._now = start

    def now(self) -> datetime:
        return self._now

    def sleep(self, seconds: float) -> None:
        self._now += timedelta(seconds=max(seconds, 0))

    def advance_to(self, time: datetime) -> None:
        self._now = max(self._now, time)


def whole_second(time: datetime) -> datetime:
    return time.replace(microsecond=0) if time.microsecond else time


def whole_hour(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def parse_hour(text: str, option: str) -> datetime:
    """A date or a whole hour as a person gives it. With no zone it is UTC."""
    try:
        time = datetime.fromisoformat(text.strip())
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput(f"{option}: {text!r} is not a date. Write it as 2025-01-01 or 2025-01-01T14:00:00Z.") from None
    if not 1971 <= time.year <= 9000:
        raise BadInput(f"{option}: {text!r} is not a date between the years 1971 and 9000.")
    if time != whole_hour(time):
        raise BadInput(f"{option}: {text!r} is not a whole hour in UTC. Try {iso(whole_hour(time))}.")
    return time
