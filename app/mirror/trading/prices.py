"""Real quotes and product limits, with no key. This is all of the venue that a rehearsal is given."""

from datetime import datetime, timedelta

from app.mirror.broker import Offer
from app.rules.book import STANDARD
from app.rules.quotes import is_sound
from app.system.clock import Clock
from app.venues.base import MirrorVenue, Product, VenueError

MAX_QUOTE_AGE = timedelta(seconds=60)
_PRODUCT_FRESH = timedelta(seconds=20)


class LivePrices:
    def __init__(self, venue: MirrorVenue, clock: Clock) -> None:
        self._venue, self._clock = venue, clock
        self._products: dict[str, tuple[datetime, Product | None]] = {}
        self.name = self._venue.name

    def offer(self, coin: str) -> Offer | None:
        try:
            product = self._product(coin)
            quote = product and self._venue.book(coin)
        except VenueError:
            return None
        if not product or not quote or abs(self._clock.now() - quote.time) > MAX_QUOTE_AGE:
            return None
        return Offer(quote, product) if is_sound(quote.bid, quote.ask, STANDARD) else None

    def _product(self, coin: str) -> Product | None:
        now, known = self._clock.now(), self._products.get(coin)
        if known and abs(now - known[0]) < _PRODUCT_FRESH:
            return known[1]
        self._products[coin] = now, self._venue.product(coin)
        return self._products[coin][1]
