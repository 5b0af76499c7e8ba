"""A market over candles that are already in hand: a replay's."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal

from app.rules import quotes as quoting
from app.rules.book import Rules
from app.rules.records import Candle, Quote
from app.rules.series import HOUR_SECONDS, Series


class StoredMarket:
    def __init__(
        self, name: str, hourly: Mapping[str, Series], finer: Mapping[str, Mapping[int, Decimal]] | None = None
    ) -> None:
        """`finer` holds the open price of each finer candle, by its open time."""
        self.name = name
        self.hourly = hourly
        self.finer = finer or {}
        self._finer_times = {coin: sorted(opens) for coin, opens in self.finer.items()}

    def candles(self, hour: datetime, coins: Sequence[str], until: datetime) -> dict[str, Candle]:
        opened = int(hour.timestamp()) - HOUR_SECONDS
        return {coin: candle for coin in coins if (candle := self.hourly[coin].get(opened)) is not None}

    def quotes(self, hour: datetime, coins: Sequence[str], rules: Rules) -> dict[str, Quote]:
        return {coin: quote for coin in coins if (quote := self.quote(hour, coin, rules)) is not None}

    def quote(self, hour: datetime, coin: str, rules: Rules) -> Quote | None:
        close = int(hour.timestamp())
        times = self._finer_times.get(coin, ())
        at = bisect_left(times, close + rules.fills_from_seconds)
        if at < len(times) and times[at] < close + rules.fills_until_seconds:
            return quoting.around(self.finer[coin][times[at]], datetime.fromtimestamp(times[at], UTC), "candle", rules)
        candle = self.hourly[coin].get(close)
        return None if candle is None else quoting.estimate(candle, hour, rules)

    def history(self, hour: datetime, coins: Sequence[str], count: int, until: datetime) -> dict[str, Series]:
        opened = int(hour.timestamp()) - HOUR_SECONDS
        history = {}
        for coin in coins:
            series = self.hourly[coin]
            times = list(series)
            stop = bisect_left(times, opened)
            history[coin] = {time: series[time] for time in times[max(stop - count, 0) : stop]}
        return history
