"""The referee's venue. A season keeps the one that it opened with, and a new setting waits for the next season."""

from datetime import datetime

from app.installation.settings import Settings
from app.rules.records import Quote
from app.rules.series import HOUR_SECONDS, Series
from app.venues.configured import as_recorded, open_venue, venue_name


class SeasonVenue:
    def __init__(self, in_play: str | None) -> None:
        """`in_play` is the venue of the season that is being played, as its ledger names it."""
        settings = Settings.load()
        self._venue = open_venue(as_recorded(settings, in_play) if in_play else settings)
        self.name = self._venue.name

    def follow_settings(self) -> None:
        """Only between seasons."""
        if venue_name(settings := Settings.load()) != self.name:
            self._venue = open_venue(settings)
            self.name = self._venue.name

    def time(self) -> datetime:
        return self._venue.time()

    def products(self) -> dict[str, bool]:
        return self._venue.products()

    def candles(self, coin: str, first: int, last: int, seconds: int = HOUR_SECONDS) -> Series:
        return self._venue.candles(coin, first, last, seconds)

    def book(self, coin: str) -> Quote:
        return self._venue.book(coin)
