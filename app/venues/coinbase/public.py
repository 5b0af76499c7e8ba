"""Coinbase's public endpoints, through ccxt.

The raw calls are used because they keep each price as the venue spelled it; ccxt's unified order book gives floats.
Nothing of ccxt's gets past this module, and whatever goes wrong comes out as `VenueError`.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, TypeVar

from app.rules.money import ZERO, exact
from app.rules.records import Quote
from app.rules.series import HOUR_SECONDS, Series
from app.system.clock import whole_second
from app.venues.base import TIMEOUT_SECONDS, Product, VenueError
from app.venues.coinbase.client import amount, ccxt_client, venue_name, within
from app.venues.replies import SENSELESS, number, sound_candles

_BOOK_LEVELS = 1000
_CLOSED_FLAGS = (
    "trading_disabled",
    "is_disabled",
    "cancel_only",
    "limit_only",
    "post_only",
    "view_only",
    "auction_mode",
)

T = TypeVar("T")


def is_open(product: dict[str, Any]) -> bool:
    """ccxt's own `active` calls a delisted or limit-only product tradable."""
    return product.get("status") == "online" and not any(product.get(flag) for flag in _CLOSED_FLAGS)


class CoinbaseVenue:
    def __init__(self, url: str | None, *, rate_limit: bool = True, timeout: float = TIMEOUT_SECONDS) -> None:
        self.name = venue_name(url)
        self._client = ccxt_client(url, rate_limit=rate_limit, timeout=timeout)
        self._timeout = timeout

    def time(self) -> datetime:
        def parse(reply: Any) -> datetime:
            seconds = int(reply["epochMillis"]) / 1000 if "epochMillis" in reply else int(reply["epochSeconds"])
            return datetime.fromtimestamp(seconds, UTC)

        return self._get("the time", self._client.v3PublicGetBrokerageTime, {}, parse)

    def products(self) -> dict[str, bool]:
        return self._get(
            "the products",
            self._client.v3PublicGetBrokerageMarketProducts,
            {},
            lambda reply: {
                each["product_id"]: is_open(each) for each in reply["products"] if each.get("status") != "delisted"
            },
        )

    def product(self, coin: str) -> Product | None:
        def parse(reply: Any) -> Product | None:
            return next((_limits(row) for row in reply["products"] if row["product_id"] == coin and is_open(row)), None)

        call = self._client.v3PublicGetBrokerageMarketProducts
        return self._get(f"{coin}'s limits", call, {"product_ids": [coin]}, parse)

    def candles(self, coin: str, first: int, last: int, seconds: int = HOUR_SECONDS) -> Series:
        granularity = {60: "ONE_MINUTE", 300: "FIVE_MINUTE", HOUR_SECONDS: "ONE_HOUR"}[seconds]
        query = {"product_id": coin, "granularity": granularity, "start": str(first), "end": str(last + seconds)}
        call = self._client.v3PublicGetBrokerageMarketProductsProductIdCandles
        series = self._get(f"{coin}'s candles", call, query, _series)
        return {time: candle for time, candle in series.items() if first <= time <= last and time % seconds == 0}

    def book(self, coin: str) -> Quote:
        def parse(reply: Any) -> Quote:
            book = reply["pricebook"]
            time = datetime.fromisoformat(book["time"])
            bid, ask = (number(book[side][0]["price"]) for side in ("bids", "asks"))
            if book["product_id"] != coin or time.tzinfo is None:
                raise ValueError
            return Quote(bid=bid, ask=ask, time=whole_second(time.astimezone(UTC)), source="book")

        call = self._client.v3PublicGetBrokerageMarketProductBook
        return self._get(f"{coin}'s order book", call, {"product_id": coin, "limit": 1}, parse)

    @exact
    def depth(self, coin: str, distance: Decimal) -> Decimal:
        def near_the_best(side: Any) -> Decimal:
            levels = [(number(level["price"]), number(level["size"])) for level in side]
            best = levels[0][0]
            return sum((price * size for price, size in levels if abs(price - best) <= best * distance), ZERO)

        def parse(reply: Any) -> Decimal:
            return min(near_the_best(reply["pricebook"][side]) for side in ("bids", "asks"))

        call = self._client.v3PublicGetBrokerageMarketProductBook
        return self._get(f"{coin}'s order book", call, {"product_id": coin, "limit": _BOOK_LEVELS}, parse)

    def _get(self, what: str, call: Callable[[Any], Any], query: dict[str, Any], parse: Callable[[Any], T]) -> T:
        try:
            reply = within(self._timeout, call, query)
        except Exception as error:
            raise VenueError(f"{self.name} did not give {what} ({type(error).__name__})") from None
        try:
            return parse(reply)
        except (*SENSELESS, OSError):
            raise VenueError(f"{self.name} gave {what} empty, or in a form that makes no sense") from None


def _series(reply: Any) -> Series:
    fields = "open", "high", "low", "close", "volume"
    return sound_candles((int(row["start"]), map(row.get, fields)) for row in reply["candles"])


def _limits(row: dict[str, Any]) -> Product:
    product = Product(
        base_step=amount(row["base_increment"]),
        base_min=amount(row["base_min_size"]),
        base_max=amount(row["base_max_size"]),
        quote_step=amount(row["quote_increment"]),
        quote_min=amount(row["quote_min_size"]),
        quote_max=amount(row["quote_max_size"]),
        price_step=amount(row.get("price_increment") or 0) or None,
    )
    if not (product.base_step and product.quote_step and product.base_max and product.quote_max):
        raise ValueError
    return product
