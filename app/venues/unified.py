"""Any other spot exchange's public data, through ccxt's unified calls.

Those give prices as floats. Each is taken by its shortest spelling, which is the venue's own up to 15 digits.
"""

import difflib
import re
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, TypeVar

from app.rules.book import STANDARD
from app.rules.records import Quote
from app.rules.series import HOUR_SECONDS, Series
from app.system import deadline
from app.system.clock import whole_second
from app.system.errors import BadInput
from app.system.text import excerpt
from app.venues.base import PAGE_CANDLES, TIMEOUT_SECONDS, VenueError
from app.venues.replies import SENSELESS, number, sound_candles

_MARKETS_SECONDS = 30  # a large exchange's list runs to megabytes
_USUAL_PAGE = 100
_TIMEFRAMES = {60: "1m", 300: "5m", HOUR_SECONDS: "1h"}

T = TypeVar("T")


class UnifiedVenue:
    def __init__(self, name: str, exchange: str, currency: str, url: str | None, *, rate_limit: bool = True) -> None:
        """`BTC-USD` is the exchange's market of Bitcoin for `currency`. With `url`, every call goes there."""
        self.name, self._currency = name, currency
        self._client = client = exchange_class(exchange)(
            {"enableRateLimit": rate_limit, "timeout": int(TIMEOUT_SECONDS * 1000), "options": {"defaultType": "spot"}}
        )
        if not (client.has["spot"] and client.has["fetchOHLCV"] and "1h" in (client.timeframes or ())):
            raise BadInput(f"LEAGUE_VENUE: ccxt has no hourly spot candles for {exchange}. Choose another exchange.")
        kinds = client.options.get("fetchMarkets")
        if isinstance(kinds, dict) and "spot" in kinds.get("types", ()):
            kinds["types"] = ["spot"]
        if url:
            client.urls["api"] = _redirected(client.urls["api"], url.rstrip("/"))
        described = ((client.features or {}).get("spot") or {}).get("fetchOHLCV") or {}
        self._page = min(described.get("limit") or _USUAL_PAGE, PAGE_CANDLES)

    def time(self) -> datetime:
        if self._client.has.get("fetchTime"):
            return self._get("the time", lambda: _moment(self._client.fetch_time()))
        symbol = self._symbol(STANDARD.guardian_coin)
        return self._get("the time", lambda: self._dated_book(symbol)[1])

    def products(self) -> dict[str, bool]:
        markets = self._get("the products", lambda: self._client.load_markets(reload=True), _MARKETS_SECONDS)
        return {
            f"{market['base']}-USD": market["active"] is not False  # some exchanges don't say
            for symbol, market in markets.items()
            if market["spot"] and symbol == f"{market['base']}/{self._currency}"
        }

    def candles(self, coin: str, first: int, last: int, seconds: int = HOUR_SECONDS) -> Series:
        symbol, timeframe = self._symbol(coin), _TIMEFRAMES[seconds]
        if timeframe not in self._client.timeframes:
            raise VenueError(f"{self.name} has no {timeframe} candles")

        def page(start: int) -> Series:
            count = min(self._page, (last - start) // seconds + 1)
            rows = self._client.fetch_ohlcv(symbol, timeframe, start * 1000, count)
            return sound_candles((row[0] // 1000, row[1:6]) for row in rows)

        series: Series = {}
        for start in range(first, last + 1, self._page * seconds):
            series |= self._get(f"{coin}'s candles", partial(page, start))
        # An exchange with nothing so old answers with later candles.
        return {time: series[time] for time in sorted(series) if first <= time <= last and time % seconds == 0}

    def book(self, coin: str) -> Quote:
        """One that has no time is dated by the exchange's clock, read just before it."""
        symbol = self._symbol(coin)
        before = self.time() if self._client.has.get("fetchTime") else None

        def best() -> Quote:
            book, sent = self._dated_book(symbol) if before is None else (self._client.fetch_order_book(symbol), before)
            bid, ask = (number(book[side][0][0]) for side in ("bids", "asks"))
            time = _moment(book["timestamp"]) if book["timestamp"] else sent
            return Quote(bid=bid, ask=ask, time=whole_second(time), source="book")

        return self._get(f"{coin}'s order book", best)

    def _dated_book(self, symbol: str) -> tuple[Any, datetime]:
        """For an exchange with no call for the time: a book is never cached, so its reply's `Date` is the present."""
        book = self._client.fetch_order_book(symbol)
        return book, parsedate_to_datetime(self._client.last_response_headers["Date"]).astimezone(UTC)

    def _symbol(self, coin: str) -> str:
        symbol = f"{coin.removesuffix('-USD')}/{self._currency}"
        if not self._client.markets:
            self.products()
        if symbol not in self._client.markets:
            raise VenueError(f"{self.name} has no market {symbol}; LEAGUE_STABLECOIN chooses others than USD")
        return symbol

    def _get(self, what: str, call: Callable[[], T], seconds: float = TIMEOUT_SECONDS) -> T:
        try:
            # ccxt may first wait for the exchange's rate limit.
            return deadline.within(seconds + 1 + self._client.rateLimit / 1000, call)
        except SENSELESS:
            raise VenueError(f"{self.name} gave {what} empty, or in a form that makes no sense") from None
        except Exception as error:
            raise VenueError(f"{self.name} did not give {what} ({type(error).__name__})") from None


def exchange_class(exchange: str) -> Any:
    import ccxt

    if exchange not in ccxt.exchanges:
        (nearest,) = difflib.get_close_matches(exchange, ccxt.exchanges, 1, 0)
        raise BadInput(f"LEAGUE_VENUE: ccxt knows no exchange {excerpt(exchange, 40)!r}. Did you mean {nearest}?")
    return getattr(ccxt, exchange)


def _moment(milliseconds: float) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def _redirected(addresses: Any, url: str) -> Any:
    if isinstance(addresses, dict):
        return {name: _redirected(each, url) for name, each in addresses.items()}
    return re.sub(r"^\w+://[^/]+", lambda _: url, addresses) if isinstance(addresses, str) else addresses
