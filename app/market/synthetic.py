"""Generated prices: trending and calm spells, shared shocks and the odd jump. They describe no real market."""

import math
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from random import Random

from app.market.stored import StoredMarket
from app.rules.money import trimmed
from app.rules.records import Candle
from app.rules.series import HOUR_SECONDS, Series

FIRST_PRICES: Mapping[str, float] = {"BTC-USD": 60_000, "ADA-USD": 0.5, "ETH-USD": 3000, "SOL-USD": 150}
HISTORY_HOURS = 1001


def price(value: float) -> Decimal:
    return trimmed(Decimal(f"{value:.7g}"))


def generate(
    start: datetime,
    days: int,
    seed: int,
    first_prices: Mapping[str, float] = FIRST_PRICES,
    history: int = HISTORY_HOURS,
) -> StoredMarket:
    """The first coin leads; the others follow it, with more noise of their own."""
    random = Random(seed)
    first = int(start.timestamp()) - history * HOUR_SECONDS
    last = dict(first_prices)
    hourly: dict[str, Series] = {coin: {} for coin in last}
    drift, volatility = 0.0, 0.005
    for index in range(history + days * 24 + 1):
        if random.random() < 1 / 120:
            drift, volatility = random.gauss(0, 0.0006), random.uniform(0.003, 0.008)
        shared = drift + random.gauss(0, volatility) * (4 if random.random() < 0.005 else 1)
        for place, (coin, opened) in enumerate(last.items()):
            move = 1.2 * shared + random.gauss(0, volatility) if place else shared
            last[coin] = closed = opened * math.exp(move)
            high = max(opened, closed) * (1 + abs(random.gauss(0, volatility / 2)))
            low = min(opened, closed) / (1 + abs(random.gauss(0, volatility / 2)))
            volume = random.lognormvariate(0, 0.4) * (1 + abs(move) / volatility) * 1e7 / opened
            hourly[coin][first + index * HOUR_SECONDS] = Candle(*map(price, (opened, high, low, closed, volume)))
    return StoredMarket("synthetic", hourly)
