"""What the referee asks of a market."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Protocol

from app.rules.book import Rules
from app.rules.records import Candle, Quote
from app.rules.series import Series
from app.system.errors import BadInput

MAX_COINS = 50


class Market(Protocol):
    name: str

    def candles(self, hour: datetime, coins: Sequence[str], until: datetime) -> dict[str, Candle]:
        """The candles that close at `hour`, as far as they can be had before `until`."""

    def quotes(self, hour: datetime, coins: Sequence[str], rules: Rules) -> dict[str, Quote]:
        """Each coin's first valid quote in the fill window after `hour`, where there is one."""

    def history(self, hour: datetime, coins: Sequence[str], count: int, until: datetime) -> dict[str, Series]:
        """Up to `count` candles a coin, before the one that closes at `hour`."""


def product_id(name: str, setting: str) -> str:
    """`btc`, `BTC/USD` and `BTC-USD` alike are `BTC-USD`."""
    match = re.fullmatch(r"([A-Z0-9]{1,20})(?:[-/_]USD)?", name.strip().upper())
    if match is None:
        raise BadInput(f"{setting}: {name.strip()!r} is not a coin against USD. Write it as BTC or BTC-USD.")
    return f"{match[1]}-USD"


def coin_list(names: Iterable[str], setting: str, guardian_coin: str) -> tuple[str, ...]:
    """Product ids: Bitcoin first, the rest sorted."""
    coins = {product_id(name, setting) for name in names if name.strip()}
    if guardian_coin not in coins:
        raise BadInput(f"{setting}: the guardians trade Bitcoin, so the list must include {guardian_coin}.")
    if len(coins) > MAX_COINS:
        raise BadInput(f"{setting}: {len(coins)} coins is over the limit of {MAX_COINS}.")
    return (guardian_coin, *sorted(coins - {guardian_coin}))
