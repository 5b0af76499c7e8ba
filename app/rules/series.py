"""A coin's candles, wherever they come from."""

from decimal import Decimal

from app.rules.money import MAX_DIGITS, within_limits
from app.rules.records import Candle

HOUR_SECONDS = 3600

Series = dict[int, Candle]
"""One coin's candles by open time in Unix seconds, oldest first."""


def candle_problem(candle: Candle) -> str | None:
    """Why this can't be a real candle, if it can't."""
    prices: tuple[Decimal, ...] = (candle.open, candle.high, candle.low, candle.close)
    if not all(map(within_limits, (*prices, candle.volume))):
        return f"a number is not finite, or has over {MAX_DIGITS} digits before or after its point"
    if min(prices) <= 0:
        return "a price is zero or less"
    if candle.high < candle.low:
        return "the high is under the low"
    if candle.volume < 0:
        return "the volume is negative"
    return None
