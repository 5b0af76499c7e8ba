"""Indicators over any run of candles, each in constant time, by TA-Lib's definitions.

A value must depend on the run's own candles alone, and not on where its running totals began, or a restart could
change an order. So the totals are whole numbers of a tiny unit: sums are exact, and an exponential average is off by
far less than what is rounded away when it becomes a float.
"""

import math
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import NamedTuple

_BITS, _KEPT_BITS = 192, 96
SCALE, UNIT = 2.0**_BITS, 2.0**-_BITS
_HALF, _KEPT_UNIT = 1 << (_BITS - _KEPT_BITS - 1), 2.0**-_KEPT_BITS


class Candle(NamedTuple):
    time: int  # its open, in Unix seconds
    open: float
    high: float
    low: float
    close: float
    volume: float


class Macd(NamedTuple):
    line: float
    signal: float
    histogram: float


class Bands(NamedTuple):
    lower: float
    middle: float
    upper: float
    position: float  # of the close: -1 on the lower band, +1 on the upper


def _rounded(units: int) -> float:
    return ((units + _HALF) >> (_BITS - _KEPT_BITS)) * _KEPT_UNIT


class _Series:
    """`sums[n]` is the total of the first n values. Everywhere, a run is `start` up to but not including `stop`."""

    def __init__(self, values: Iterable[int] = ()) -> None:
        self.sums = list(accumulate(values, initial=0))
        self._squares = [0]
        self._levels: dict[int, tuple[list[int], list[int]]] = {}

    def mean(self, start: int, stop: int) -> int:
        return (self.sums[stop] - self.sums[start]) // (stop - start)

    def deviation(self, start: int, stop: int, before: int | None = None) -> float:
        """Of the run, with one more value `before` it if that is given."""
        sums, squares = self.sums, self._squares
        while (at := len(squares)) <= stop:
            squares.append(squares[-1] + (value := sums[at] - sums[at - 1]) * value)
        count, total, squared = stop - start, sums[stop] - sums[start], squares[stop] - squares[start]
        if before is not None:
            count, total, squared = count + 1, total + before, squared + before * before
        return math.sqrt(count * squared - total * total) / count * UNIT

    def levels(self, parts: int, stop: int) -> tuple[list[int], list[int]]:
        """After n values: an average that began at 0 and gives each a weight of 2 / `parts`, and its start's weight."""
        levels, fading = self._levels.get(parts) or self._levels.setdefault(parts, ([0], [1 << _BITS]))
        while (at := len(levels)) <= stop:
            levels.append(levels[-1] + (self.sums[at] - self.sums[at - 1] - levels[-1]) * 2 // parts)
            fading.append(fading[-1] * (parts - 2) // parts)
        return levels, fading

    def smoothed(self, start: int, stop: int, hours: int, parts: int) -> int:
        """An exponential average that starts as the plain mean of the run's first `hours` values."""
        levels, fading = self.levels(parts, stop)
        if (seeded := start + hours) >= stop:
            return self.mean(start, stop)
        seed = (self.sums[seeded] - self.sums[start]) // hours
        return levels[stop] + ((seed - levels[seeded]) * fading[stop - seeded] >> _BITS)


_Measure = Callable[[Candle, float], float]
"""Of a candle, given the close before it."""


def _volume(candle: Candle, _: float) -> float:
    return candle.volume


def _log_return(candle: Candle, last: float) -> float:
    return math.log(candle.close / last)


def _rise(candle: Candle, last: float) -> float:
    return max(candle.close - last, 0.0)


def _move(candle: Candle, last: float) -> float:
    return abs(candle.close - last)


def _true_range(candle: Candle, last: float) -> float:
    return max(candle.high, last) - min(candle.low, last)


class Indicators:
    """Whoever adds to `candles` adds to `close_sums` too. A run's first candle has no close before it to compare."""

    def __init__(self, candles: Iterable[Candle]) -> None:
        self.candles = list(candles)
        self._closes = _Series(int(float(candle.close) * SCALE) for candle in self.candles)
        self.close_sums = self._closes.sums
        self._measured: dict[_Measure, _Series] = {}
        self._macd: dict[tuple[int, int], tuple[_Series, _Series, _Series]] = {}
        self._extremes: dict[tuple[str, int, int], tuple[int, int]] = {}

    def sma(self, start: int, stop: int, hours: int) -> float:
        return self._closes.mean(max(start, stop - hours), stop) * UNIT

    def mean_volume(self, start: int, stop: int, hours: int) -> float:
        return self._series(_volume).mean(max(start, stop - hours), stop) * UNIT

    def spread(self, start: int, stop: int, hours: int) -> tuple[float, float, float]:
        """The closes' mean and population deviation, and the last one's z-score."""
        mean, deviation = self.sma(start, stop, hours), self._closes.deviation(max(start, stop - hours), stop)
        return mean, deviation, (self.candles[stop - 1].close - mean) / deviation if deviation > 1e-7 * mean else 0.0

    def change(self, start: int, stop: int, hours: int) -> float:
        return self.candles[stop - 1].close / self.candles[max(stop - 1 - hours, start)].close - 1

    def volatility(self, start: int, stop: int, hours: int) -> float:
        if stop - hours > start:
            return self._series(_log_return).deviation(stop - hours, stop)
        first = self.candles[start]  # its own move, for want of a close before it
        return self._series(_log_return).deviation(start + 1, stop, int(_log_return(first, first.open) * SCALE))

    def ema(self, start: int, stop: int, hours: int) -> float:
        return _rounded(self._closes.smoothed(start, stop, hours, hours + 1))

    def rsi(self, start: int, stop: int, hours: int) -> float:
        if stop == start + 1:
            return 50.0
        rises = _rounded(self._series(_rise).smoothed(start + 1, stop, hours, 2 * hours))
        moves = _rounded(self._series(_move).smoothed(start + 1, stop, hours, 2 * hours))
        return 100 * (rises / moves) if moves else 50.0

    def atr(self, start: int, stop: int, hours: int) -> float:
        if stop == start + 1:
            return self.candles[start].high - self.candles[start].low
        return _rounded(self._series(_true_range).smoothed(start + 1, stop, hours, 2 * hours))

    def macd(self, start: int, stop: int, fast: int, slow: int, signal: int) -> Macd:
        """Both averages are seeded at the same candle, and the signal is an average of their gap from there.

        Each average is its level, plus its seed's distance from that level as it fades. So the signal has three terms.
        """
        closes, seeded = self._closes, min(start + max(fast, slow), stop)
        (fasts, fast_fading), (slows, slow_fading) = closes.levels(fast + 1, stop), closes.levels(slow + 1, stop)
        if (fast, slow) not in self._macd:
            self._macd[fast, slow] = _Series(), _Series(), _Series()
        gaps, fast_fades, slow_fades = self._macd[fast, slow]
        while (at := len(gaps.sums) - 1) <= stop:
            gaps.sums.append(gaps.sums[-1] + fasts[at] - slows[at])
            fast_fades.sums.append(fast_fades.sums[-1] + fast_fading[at])
            slow_fades.sums.append(slow_fades.sums[-1] + slow_fading[at])
        fast_seed = closes.mean(max(seeded - fast, start), seeded) - fasts[seeded]
        slow_seed = closes.mean(max(seeded - slow, start), seeded) - slows[seeded]
        age = stop - seeded
        line = fasts[stop] - slows[stop] + ((fast_seed * fast_fading[age] - slow_seed * slow_fading[age]) >> _BITS)
        fast_left, slow_left = (each.smoothed(0, age + 1, signal, signal + 1) for each in (fast_fades, slow_fades))
        average = gaps.smoothed(seeded, stop + 1, signal, signal + 1)
        average += (fast_seed * fast_left - slow_seed * slow_left) >> _BITS
        return Macd(_rounded(line), _rounded(average), _rounded(line - average))

    def highest(self, start: int, stop: int, hours: int) -> float:
        return self.candles[self._extreme(max, "high", max(start, stop - hours), stop)].high

    def lowest(self, start: int, stop: int, hours: int) -> float:
        return self.candles[self._extreme(min, "low", max(start, stop - hours), stop)].low

    def _extreme(self, choose: Callable[..., int], price: str, start: int, stop: int) -> int:
        """Its place. The one found a candle ago mostly still stands, and then only the new candle is compared."""
        candles, key = self.candles, (price, stop - start, len(self.candles) - stop)
        found, until = self._extremes.get(key, (-1, 0))
        places = [*range(stop - 1, until - 1, -1), found] if found >= start else range(stop - 1, start - 1, -1)
        found = choose(places, key=lambda at: getattr(candles[at], price))
        self._extremes[key] = found, stop
        return found

    def _series(self, measure: _Measure) -> _Series:
        series, candles = self._measured.get(measure) or self._measured.setdefault(measure, _Series()), self.candles
        sums = series.sums
        while (at := len(sums) - 1) < len(candles):
            sums.append(sums[-1] + int(float(measure(candles[at], candles[at and at - 1].close)) * SCALE))
        return series
