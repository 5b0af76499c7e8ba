"""The live market: keeps asking the venue while a window is open, and never makes up a price."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from operator import not_
from typing import TypeVar

from app.rules.book import Rules
from app.rules.quotes import fill_window, is_valid
from app.rules.records import Candle, Quote
from app.rules.series import HOUR_SECONDS, Series
from app.system.clock import Clock, Stopped
from app.system.retries import doubling, retry
from app.venues.base import PAGE_CANDLES, TIMEOUT_SECONDS, Venue, VenueError

SETTLE = timedelta(seconds=30)
"""A candle counts as final once the next has begun at the venue, or else this long after its close."""

_LAST_CALL = timedelta(seconds=TIMEOUT_SECONDS + 3)  # no request starts later than this before a deadline
_MAX_AHEAD = timedelta(seconds=30)  # a book dated further into the future is not believed
_PRODUCTS_FRESH = timedelta(seconds=20)
_MAX_PAUSE_SECONDS = 15

T = TypeVar("T")
log = logging.getLogger(__name__)


class _Hopeless(VenueError):
    pass


class LiveMarket:
    def __init__(self, venue: Venue, clock: Clock) -> None:
        self.name = venue.name
        self._venue, self._clock = venue, clock

    def candles(self, hour: datetime, coins: Sequence[str], until: datetime) -> dict[str, Candle]:
        close = int(hour.timestamp())

        def closed_candle(coin: str) -> Candle:
            settled = self._clock.now() >= hour + SETTLE
            series = self._venue.candles(coin, close - HOUR_SECONDS, close)
            if close - HOUR_SECONDS not in series or not (settled or close in series):
                raise VenueError(f"{self.name} has no final candle for {coin}")
            return series[close - HOUR_SECONDS]

        return self._gather(coins, closed_candle, until - _LAST_CALL)

    def quotes(self, hour: datetime, coins: Sequence[str], rules: Rules) -> dict[str, Quote]:
        trading: dict[str, bool] = {}
        checked_at: datetime | None = None

        began = self._clock.now()

        def valid_quote(coin: str) -> Quote:
            nonlocal trading, checked_at
            if checked_at is None or self._clock.now() - checked_at > _PRODUCTS_FRESH:
                trading, checked_at = self._venue.products(), self._clock.now()
            # Every fill waits for the last quote, so a coin that is gone for good must not be waited for each hour.
            if trading and coin not in trading and checked_at - began > _PRODUCTS_FRESH:
                raise _Hopeless(f"{coin} is not listed at {self.name}")
            if not trading.get(coin):
                raise VenueError(f"{coin} is not open for trading at {self.name}")
            quote = self._venue.book(coin)
            if not is_valid(quote, hour, rules) or quote.time > self._clock.now() + _MAX_AHEAD:
                raise VenueError(f"{coin}'s order book is stale, crossed or too wide")
            return quote

        return self._gather(coins, valid_quote, fill_window(hour, rules)[1] - timedelta(seconds=1), keep_on_stop=True)

    def history(self, hour: datetime, coins: Sequence[str], count: int, until: datetime) -> dict[str, Series]:
        last = int(hour.timestamp()) - 2 * HOUR_SECONDS
        first = last - (count - 1) * HOUR_SECONDS
        span = PAGE_CANDLES * HOUR_SECONDS
        # Newest first, so that a history which is cut short still reaches the present.
        pages = {coin: list(range(last, first - 1, -span)) for coin in coins}
        history: dict[str, Series] = {coin: {} for coin in coins}

        def remaining_pages(coin: str) -> None:
            while pages[coin] and self._clock.now() < until:
                newest = pages[coin][0]
                history[coin] |= self._venue.candles(coin, max(newest - span + HOUR_SECONDS, first), newest)
                del pages[coin][0]

        self._gather(coins, remaining_pages, until - _LAST_CALL)
        return {coin: dict(sorted(series.items())) for coin, series in history.items()}

    def _gather(
        self, coins: Sequence[str], fetch: Callable[[str], T], until: datetime, *, keep_on_stop: bool = False
    ) -> dict[str, T]:
        found: dict[str, T] = {}
        problems: dict[str, VenueError] = {}
        try:
            self._go_round(coins, fetch, until, found, problems)
        except Stopped:
            if not (keep_on_stop and found):  # else the next wait stops the process, once these are in the ledger
                raise
        for problem in dict.fromkeys(str(error) for coin, error in problems.items() if coin not in found):
            log.warning("%s", problem)
        return {coin: found[coin] for coin in coins if coin in found}

    def _go_round(
        self,
        coins: Sequence[str],
        fetch: Callable[[str], T],
        until: datetime,
        found: dict[str, T],
        problems: dict[str, VenueError],
    ) -> None:
        """Try each coin that is still missing in turn, with back-off, so that one coin's trouble holds up no other."""
        missing = list(coins)

        def one_round() -> bool:
            for coin in list(missing):
                if (found or problems) and self._clock.now() > until:  # a late start still gets one try
                    return False
                try:
                    found[coin] = fetch(coin)
                except VenueError as error:
                    problems[coin] = error
                    self._clock.sleep(0)
                if coin in found or isinstance(problems[coin], _Hopeless):
                    missing.remove(coin)
            return not missing

        pauses = (min(pause, (until - self._clock.now()).total_seconds()) for pause in doubling(1, _MAX_PAUSE_SECONDS))
        retry(one_round, takewhile(lambda pause: pause > 0, pauses), self._clock.sleep, failed=not_)
