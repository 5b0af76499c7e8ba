"""What makes a quote valid, and the quote that a replay derives from candles."""

from datetime import datetime
from decimal import ROUND_HALF_EVEN, Context, Decimal

from app.rules.book import Rules, span
from app.rules.money import exact, trimmed
from app.rules.records import Candle, Quote, QuoteSource

_ESTIMATE = Context(prec=12, rounding=ROUND_HALF_EVEN)


def fill_window(hour: datetime, rules: Rules) -> tuple[datetime, datetime]:
    """The first moment inside it, and the first after it."""
    return hour + span(rules.fills_from_seconds), hour + span(rules.fills_until_seconds)


@exact
def is_sound(bid: Decimal, ask: Decimal, rules: Rules) -> bool:
    """The spread is measured against the mid price, as a replay's is."""
    return 0 < bid <= ask and 2 * (ask - bid) <= rules.max_spread * (ask + bid)


def is_valid(quote: Quote, hour: datetime, rules: Rules) -> bool:
    """Whether the market was open for trading is for the venue's adapter to judge."""
    opens, closes = fill_window(hour, rules)
    return opens <= quote.time < closes and is_sound(quote.bid, quote.ask, rules)


@exact
def around(mid: Decimal, time: datetime, source: QuoteSource, rules: Rules) -> Quote:
    half = mid * rules.replay_spread / 2
    return Quote(bid=trimmed(mid - half), ask=trimmed(mid + half), time=time, source=source)


@exact
def estimate(candle: Candle, hour: datetime, rules: Rules) -> Quote:
    """From the hourly candle that opens at `hour`: as far from its open to its close as the fills are into the hour."""
    seconds = rules.fills_from_seconds
    mid = _ESTIMATE.divide(candle.open * 3600 + (candle.close - candle.open) * seconds, 3600)
    return around(mid, hour + span(seconds), "estimate", rules)
