"""Whether this host's clock is wrong. The venue then refuses a good key, and every quote looks stale."""

from contextlib import suppress
from datetime import datetime, timedelta

from app.system.clock import Clock
from app.venues.base import Venue, VenueError

_TOLERANCE = timedelta(seconds=5)
_ASK_EVERY = timedelta(minutes=1)


class HostClockCheck:
    def __init__(self, venue: Venue | None, clock: Clock) -> None:
        self._venue, self._clock = venue, clock
        self._asked_at: datetime | None = None
        self.is_wrong = False

    def ask(self) -> bool:
        """Without an answer, the last one stands."""
        self._asked_at = before = self._clock.now()
        with suppress(VenueError):
            if self._venue:
                self.is_wrong = not before - _TOLERANCE <= self._venue.time() <= self._clock.now() + _TOLERANCE
        return self.is_wrong

    def ask_if_due(self) -> None:
        if self._asked_at is None or abs(self._clock.now() - self._asked_at) >= _ASK_EVERY:
            self.ask()
