"""One coin's closed candles, and indicators over them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from league_sdk import _indicators
from league_sdk._indicators import Bands, Candle, Macd

KEPT = 1001
"""The opening history and the hour's own candle: what a machine has after a restart, too."""

_Value = TypeVar("_Value")


class _Tracked:
    """An indicator that has been asked for, and its past values."""

    def __init__(self, indicator: Callable[..., Iterator[Any]], periods: tuple[int, ...]) -> None:
        if not all(hasattr(hours, "__index__") and 1 <= hours < KEPT for hours in periods):
            raise ValueError(f"an indicator's hours must be whole numbers from 1 to {KEPT - 1}, not {periods}")
        self.waiting: deque[Candle] = deque()
        self.stream = indicator(iter(self.waiting.popleft, None), *periods)
        self.values: deque[Any] = deque(maxlen=KEPT)


class History:
    """`candles` holds the latest 1,001, oldest first, and `close` is the last one's.

    An indicator is worked out once for each candle, however often it is asked for. `ago=1` gives its value a candle
    earlier. Where there are fewer candles than it spans, it uses those that there are.
    """

    def __init__(self, coin: str, candles: Iterable[Candle] = ()) -> None:
        self.coin = coin
        self.candles: list[Candle] = []
        self.close = float("nan")
        self._tracked: dict[tuple[object, ...], _Tracked] = {}
        for candle in candles:
            self.append(candle)

    def __len__(self) -> int:
        return len(self.candles)

    def append(self, candle: Candle) -> None:
        """For tests: in a season the SDK appends."""
        self.candles.append(candle)
        self.close = candle.close
        if len(self.candles) > KEPT:
            del self.candles[0]
        for tracked in self._tracked.values():
            tracked.waiting.append(candle)

    def change(self, hours: int, *, ago: int = 0) -> float:
        """The close's rise over `hours`: 0.02 is 2%."""
        if hours < 0 or ago < 0:
            raise ValueError("`hours` and `ago` count back from now, so they can't be negative")
        candles = self.candles
        end = max(len(candles) - 1 - ago, 0)
        return candles[end].close / candles[max(end - hours, 0)].close - 1

    def sma(self, hours: int, *, ago: int = 0) -> float:
        return self._value(_indicators.sma, ago, hours)

    def ema(self, hours: int, *, ago: int = 0) -> float:
        return self._value(_indicators.ema, ago, hours)

    def rsi(self, hours: int = 14, *, ago: int = 0) -> float:
        """Wilder's, from 0 to 100."""
        return self._value(_indicators.rsi, ago, hours)

    def macd(self, fast: int = 12, slow: int = 26, signal: int = 9, *, ago: int = 0) -> Macd:
        return self._value(_indicators.macd, ago, fast, slow, signal)

    def zscore(self, hours: int, *, ago: int = 0) -> float:
        """How many deviations the close is above its mean."""
        return self._value(_indicators.spread, ago, hours)[2]

    def bollinger(self, hours: int = 20, width: float = 2, *, ago: int = 0) -> Bands:
        mean, deviation, zscore = self._value(_indicators.spread, ago, hours)
        return Bands(mean - width * deviation, mean, mean + width * deviation, zscore / width)

    def atr(self, hours: int = 14, *, ago: int = 0) -> float:
        """Wilder's average true range, in dollars."""
        return self._value(_indicators.atr, ago, hours)

    def volatility(self, hours: int, *, ago: int = 0) -> float:
        """The deviation of hourly log returns: 0.005 is 0.5% an hour."""
        return self._value(_indicators.volatility, ago, hours)

    def highest(self, hours: int, *, ago: int = 0) -> float:
        return self._value(_indicators.highest, ago, hours)

    def lowest(self, hours: int, *, ago: int = 0) -> float:
        return self._value(_indicators.lowest, ago, hours)

    def mean_volume(self, hours: int, *, ago: int = 0) -> float:
        return self._value(_indicators.mean_volume, ago, hours)

    def _value(self, indicator: Callable[..., Iterator[_Value]], ago: int, *periods: int) -> _Value:
        tracked = self._tracked.get((indicator, periods))
        if tracked is None:
            tracked = self._tracked[indicator, periods] = _Tracked(indicator, periods)
            tracked.waiting.extend(self.candles)
        values = tracked.values
        while tracked.waiting:
            values.append(next(tracked.stream))
        if ago < 0:
            raise ValueError("`ago` counts back from now, so it can't be negative")
        value: _Value = values[-1 - ago] if ago < len(values) else values[0]
        return value
