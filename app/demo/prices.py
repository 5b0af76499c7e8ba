"""Synthetic prices with patterns planted in them, so that one season shows the whole game.

Every coin rises and falls in a cycle that is wide enough to pay the fees. Machines that ride it breed and graduate,
and one that bets against it cools. Each hunters' coin also crashes once, in mid-rise, which kills hunters.
"""

import math
from datetime import datetime

from app.market.stored import StoredMarket
from app.market.synthetic import generate, price
from app.reports.labels import PLANTED_VENUE
from app.rules.records import Candle
from app.rules.series import HOUR_SECONDS

CYCLE_HOURS, CYCLE_SWING = 120, 0.09
CRASH_DAYS = {"ADA-USD": 70, "ETH-USD": 80, "SOL-USD": 75}  # whole cycles, so each is in mid-rise
CRASH_LEAVES = 0.3


def planted(start: datetime, days: int, seed: int) -> StoredMarket:
    first = int(start.timestamp())
    hourly = {
        coin: {time: _planted(candle, coin, (time - first) // HOUR_SECONDS) for time, candle in series.items()}
        for coin, series in generate(start, days, seed).hourly.items()
    }
    return StoredMarket(PLANTED_VENUE, hourly)


def _planted(candle: Candle, coin: str, hour: int) -> Candle:
    before, after = _factor(coin, hour), _factor(coin, hour + 1)
    opened, closed = float(candle.open) * before, float(candle.close) * after
    high = max(opened, closed) * float(candle.high / max(candle.open, candle.close))
    low = min(opened, closed) * float(candle.low / min(candle.open, candle.close))
    return Candle(price(opened), price(high), price(low), price(closed), candle.volume)


def _factor(coin: str, hour: int) -> float:
    crashed = hour > 24 * CRASH_DAYS.get(coin, math.inf)
    return math.exp(CYCLE_SWING * math.sin(math.tau * hour / CYCLE_HOURS)) * (CRASH_LEAVES if crashed else 1)
