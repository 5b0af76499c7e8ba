"""The brakes, and the quotes that they are judged on."""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal

from app.mirror.broker import Offer, Prices
from app.mirror.events import Brake
from app.mirror.trading.book import Book
from app.mirror.view import CheckedSeason
from app.rules.book import STANDARD
from app.rules.money import exact
from app.system.clock import Clock

QUOTES_EVERY = timedelta(seconds=15)
QUOTE_SILENCE = timedelta(seconds=STANDARD.mirror_quote_silence_seconds)
DUST_DOLLARS = 1
_ROUND_LIMIT = timedelta(seconds=20)


class QuoteWatch:
    def __init__(self, prices: Prices, clock: Clock) -> None:
        self._prices, self._clock = prices, clock
        self.bids: dict[str, Decimal] = {}
        self._asked: dict[str, datetime] = {}
        self._valid: dict[str, datetime] = {}
        self._failing_since: dict[str, datetime] = {}

    def fetch(self, coin: str) -> Offer | None:
        offer = self._prices.offer(coin)
        self._asked[coin] = now = self._clock.now()
        if offer is None:
            self._failing_since.setdefault(coin, now)
        else:
            self._failing_since.pop(coin, None)
            self.bids, self._valid[coin] = self.bids | {coin: offer.quote.bid}, now
        return offer

    def refresh(self, coins: Iterable[str]) -> None:
        """Longest unasked first, and cut short, so that a venue which hangs can't hold up the brakes for a minute."""
        started = self._clock.now()
        for coin in sorted(coins, key=lambda coin: self._asked.get(coin, started - 2 * QUOTE_SILENCE)):
            is_due = coin not in self._asked or abs(started - self._asked[coin]) >= QUOTES_EVERY
            if is_due and self._clock.now() - started < _ROUND_LIMIT:
                self.fetch(coin)

    def sees(self, coins: Iterable[str]) -> bool:
        """Whether each has had a valid quote in the last five minutes."""
        now = self._clock.now()
        return all(coin in self._valid and now - self._valid[coin] < QUOTE_SILENCE for coin in coins)

    @property
    def failing(self) -> set[str]:
        """The coins whose last request gave no valid quote."""
        return set(self._failing_since)

    def is_silent(self, coins: Iterable[str]) -> bool:
        """Whether one has been asked for in vain, and has had none for five minutes."""
        now, failing = self._clock.now(), self._failing_since
        return any(now - self._valid.get(coin, failing[coin]) >= QUOTE_SILENCE for coin in coins if coin in failing)


@exact
def watched(book: Book, bids: dict[str, Decimal]) -> list[str]:
    """The coins that the brakes depend on. Dust is left out, so that it blocks nothing."""
    known = book.bids | bids
    held = [coin for coin, quantity in book.holdings().items() if quantity * known[coin] >= DUST_DOLLARS]
    return held or [STANDARD.guardian_coin]


@exact
def lost_half(value: Decimal, start: Decimal) -> bool:
    return value <= (1 - STANDARD.mirror_total_loss) * start


@exact
def lost_a_tenth(value: Decimal, day_open: Decimal) -> bool:
    return value <= (1 - STANDARD.mirror_daily_loss) * day_open


@exact
def mirror_brake(book: Book, value: Decimal) -> Brake | None:
    if lost_half(value + book.kept_worth, book.capital):
        return "total_loss"
    return "daily_loss" if lost_a_tenth(value, book.day_open) else None


def machine_brake(season: CheckedSeason, name: str, start_value: Decimal, from_seq: int) -> Brake | None:
    """Over every reading from `from_seq` on: one that came while the mirror was down counts too."""
    points, tripped = season.points, None
    for point in points[bisect_left(points, from_seq, key=lambda point: point.seq) :]:
        first = points[bisect_left(points, point.hour.date(), key=lambda other: other.hour.date())]
        if lost_half(point.values[name], start_value):
            return "machine_total_loss"
        tripped = tripped or lost_a_tenth(point.values[name], first.values[name])
    return "machine_daily_loss" if tripped else None
