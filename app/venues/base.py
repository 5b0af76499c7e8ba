"""What the league asks of a venue's public data. None of it needs a key."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Protocol

from app.rules.records import Quote
from app.rules.series import HOUR_SECONDS, Series

TIMEOUT_SECONDS = 5.0
"""What a call may take. The referee plans its deadlines by it."""

PAGE_CANDLES = 300
"""The most candles that one call is asked for."""


class VenueError(Exception):
    """The venue gave no usable answer. The text names the venue, and has no full stop."""


@dataclass(frozen=True, kw_only=True)
class Product:
    """The limits on an order: `base` in coins, `quote` in dollars."""

    base_step: Decimal
    base_min: Decimal
    base_max: Decimal
    quote_step: Decimal
    quote_min: Decimal
    quote_max: Decimal
    price_step: Decimal | None = None  # of a limit price, if it is not `quote_step`


class Venue(Protocol):
    """One attempt a call, which may raise `VenueError`. A coin is spelled `BTC-USD`, and a time in epoch seconds."""

    name: str  # as the ledger records it

    def time(self) -> datetime: ...

    def products(self) -> dict[str, bool]:
        """Whether each product that is still listed is open for trading."""

    def candles(self, coin: str, first: int, last: int, seconds: int = HOUR_SECONDS) -> Series:
        """The sound ones that open from `first` to `last`, at most a page. The newest may still be forming."""

    def book(self, coin: str) -> Quote:
        """The best bid and ask, not yet judged."""


class MirrorVenue(Venue, Protocol):
    """With what the mirror needs to know before an order."""

    def product(self, coin: str) -> Product | None:
        """None unless it is open for trading."""

    def depth(self, coin: str, distance: Decimal) -> Decimal:
        """The dollars on offer within that share of the best price, on the book's thinner side."""
