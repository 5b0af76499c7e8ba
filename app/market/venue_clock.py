"""The venue's time, kept by the host's clock.

Candles close and quotes are dated by the venue's clock. A host that runs slow would seal after the price; one that
jumps ahead would record gaps for hours that are yet to come. So the referee acts only on a time that the venue has
confirmed since the host's clock last jumped.
"""

import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from app.system.clock import Clock
from app.system.errors import LeagueError
from app.venues.base import Venue, VenueError

_TOLERANCE = timedelta(seconds=2)
_MAX_DISAGREEMENT = timedelta(days=2)

log = logging.getLogger(__name__)


class TimeUnknown(LeagueError):
    pass


class VenueClock:
    def __init__(self, host: Clock, venue: Venue, steady: Callable[[], float] = time.monotonic) -> None:
        """`steady` counts seconds that no one can set. It may stand still while the host sleeps."""
        self._host, self._venue, self._steady = host, venue, steady
        self.offset = timedelta(0)
        self._confirmed: tuple[datetime, float] | None = None

    def now(self) -> datetime:
        if not self._is_confirmed():
            self.synchronise()
        return self._host.now() + self.offset

    def sleep(self, seconds: float) -> None:
        self._host.sleep(seconds)

    def synchronise(self) -> None:
        """Ask the venue. While the host's clock has run true since the last answer, a failure changes nothing."""
        try:
            offset = self._measure()
            # One odd reply must not move the league's time.
            if abs(offset - self.offset) > _TOLERANCE:
                if abs(self._measure() - offset) > _TOLERANCE:
                    raise VenueError(f"{self._venue.name} gave two different times")
                if abs(offset) > _MAX_DISAGREEMENT:
                    raise VenueError(f"this host's clock and {self._venue.name}'s are {abs(offset).days} days apart")
                apart, side = abs(offset.total_seconds()), "behind" if offset > timedelta(0) else "ahead of"
                log.warning("This host's clock is %.0f s %s the venue's; going by the venue.", apart, side)
        except VenueError as error:
            if self._is_confirmed():
                return
            raise TimeUnknown(f"The time can't be confirmed: {error}.") from None
        self.offset = offset if abs(offset) > _TOLERANCE / 2 else timedelta(0)
        self._confirmed = self._host.now(), self._steady()

    def _measure(self) -> timedelta:
        before = self._host.now()
        venue_time = self._venue.time()
        after = self._host.now()
        # The venue read its clock somewhere between the two; a slow reply must not be taken for a wrong clock.
        earliest, latest = venue_time - after, venue_time - before
        return min(max(self.offset, earliest), latest)

    def _is_confirmed(self) -> bool:
        if self._confirmed is None:
            return False
        host_then, steady_then = self._confirmed
        drift = self._host.now() - host_then - timedelta(seconds=self._steady() - steady_then)
        return abs(drift) <= _TOLERANCE
