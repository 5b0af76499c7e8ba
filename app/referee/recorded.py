"""A live market whose past is the ledger's wherever the ledger has one."""

from collections.abc import Sequence
from datetime import datetime

from app.ledger.store import Store
from app.market.base import Market
from app.rules.book import Rules
from app.rules.entries import Reading
from app.rules.records import Candle, Quote
from app.rules.series import HOUR_SECONDS, Series


class RecordedMarket:
    """Venues revise candles. A machine that is restarted must still see the ones that its rivals saw."""

    def __init__(self, market: Market, store: Store, season: int) -> None:
        self.name = market.name
        self._market, self._store, self._season = market, store, season

    def candles(self, hour: datetime, coins: Sequence[str], until: datetime) -> dict[str, Candle]:
        return self._market.candles(hour, coins, until)

    def quotes(self, hour: datetime, coins: Sequence[str], rules: Rules) -> dict[str, Quote]:
        return self._market.quotes(hour, coins, rules)

    def history(self, hour: datetime, coins: Sequence[str], count: int, until: datetime) -> dict[str, Series]:
        fetched = self._market.history(hour, coins, count, until)
        history = {coin: dict(fetched.get(coin, {})) for coin in coins}
        for entry in self._store.entries_of(Reading, self._season):
            if entry.hour < hour:
                for coin, candle in entry.candles.items():
                    history[coin][int(entry.hour.timestamp()) - HOUR_SECONDS] = candle
        return {coin: dict(sorted(series.items())[-count:]) for coin, series in history.items()}
