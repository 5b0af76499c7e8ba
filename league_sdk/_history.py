"""One coin's closed candles, and indicators over them."""

# A cast is a call, and reading an indicator is most of what a machine does.
# mypy: no-warn-return-any

import os
import warnings
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from operator import index
from typing import TYPE_CHECKING, Any

from league_sdk._indicators import SCALE, UNIT, Bands, Candle, Indicators, Macd

if TYPE_CHECKING:
    import pandas

KEPT = 1001
"""The opening history and the hour's own candle, unless a machine asks for more. It has as many after a restart."""
MAX_HOURS = 366 * 24
_FROM_THE_CLOSE_BEFORE = (Indicators.change, Indicators.rsi, Indicators.atr, Indicators.volatility)

NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)
"""Where a host collects the warnings about a machine's history, to give them with its result."""


def _warn(words: str, stacklevel: int = 1) -> None:
    if (notes := NOTES.get()) is None:
        warnings.warn(words, stacklevel=stacklevel + 1)
    else:
        notes.append(words)


def hours_given(asked: object, warm_up: int = 1) -> int:
    """To a machine whose class has that `history_hours`."""
    hours = max(asked, KEPT - 1) if isinstance(asked, int) else KEPT - 1
    given = int(os.environ.get("LEAGUE_HISTORY_HOURS") or min(hours, MAX_HOURS))
    if hours > given:
        advice = f"The most is {MAX_HOURS}" if hours > MAX_HOURS else f"Add history_hours = {hours} to its agent.toml"
        # No error, since an older machine may have an attribute of that name for its own use.
        _warn(f"this machine asks for {hours} hours of history, and is given {given}. {advice}")
    elif warm_up > given + 1:
        _warn(f"no robot will ever act: `warm_up` is {warm_up}, and `history_hours` is {given}")
    return given


class _Bars:
    """Sums hourly candles into longer ones, which start at midnight UTC."""

    def __init__(self, history: "History", hours: int) -> None:
        self.history, self._seconds = history, 3600 * hours
        self._open: Candle | None = None
        self._cut: int | None = None  # the bar that the history starts inside

    def add(self, candle: Candle) -> None:
        opens, bar = candle.time - candle.time % self._seconds, self._open
        if self._cut is None:
            self._cut = -1 if opens == candle.time else opens
        if opens == self._cut:
            return
        if bar and bar.time != opens:  # its last hour is missing
            self.history.append(bar)
            bar = None
        self._open = (
            Candle(
                opens,
                bar.open,
                max(bar.high, candle.high),
                min(bar.low, candle.low),
                candle.close,
                bar.volume + candle.volume,
            )
            if bar
            else candle._replace(time=opens)
        )
        if candle.time + 3600 == opens + self._seconds:
            self.history.append(self._open)
            self._open = None


class History:
    """`candles` holds the latest `hours` and one more, oldest first, and `close` is the last one's.

    An indicator is worked out from `candles` alone, so neither a restart nor an earlier question changes it. `ago=1`
    leaves out the last of them. Where there are fewer than it spans, it uses those that there are, with a warning.
    """

    def __init__(self, coin: str, candles: Iterable[Candle] = (), *, hours: int = KEPT - 1) -> None:
        self.coin = coin
        self.candles: list[Candle] = []
        self.close = float("nan")
        self._span, self._hours_each = hours, 1  # the most candles that an indicator can span, and their length
        self._kept, self._count = hours + 1, 0
        self._opening = 0  # the candles that it starts a season with, which `learn` sees arrive one by one
        self._indicators = Indicators(())
        self._sums = self._indicators.close_sums
        self._values: dict[tuple[Any, ...], Any] = {}  # those asked for since the last candle
        self._periods: dict[tuple[Any, ...], tuple[tuple[int, ...], int]] = {}  # by question, once it is checked
        self._bars: dict[int, _Bars] = {}
        for candle in candles:
            self.append(candle)

    def __len__(self) -> int:
        return len(self.candles)

    def append(self, candle: Candle) -> None:
        """For tests: in a season the SDK appends."""
        candles, sums = self.candles, self._sums
        sums.append(sums[-1] + int(float(candle.close) * SCALE))
        self._indicators.candles.append(candle)
        candles.append(candle)
        self.close = candle.close
        if self._count < self._kept:
            self._count += 1
        else:
            del candles[0]
            if len(sums) > 4 * self._kept:  # the totals start again, to bound their memory, and no value changes
                self._indicators = Indicators(self._indicators.candles[-self._kept :])
                self._sums = self._indicators.close_sums
        if self._values:
            self._values = {}
        if self._bars:
            for bars in self._bars.values():
                bars.add(candle)

    def bars(self, hours: int) -> "History":
        """Closed bars of that many hours, such as 4 or 24. Its indicators count bars: `bars(24).sma(50)` is 50 days."""
        if hours not in self._bars:
            if hours not in (1, 2, 3, 4, 6, 8, 12, 24) or self._hours_each != 1:
                raise ValueError(f"bars are made from hourly candles, and their hours divide a day, as {hours} doesn't")
            # Only as many as the hourly candles hold at any time of day, since a restart has no others.
            longer = History(self.coin, hours=(self._span + 2) // hours - 1)
            longer._hours_each, longer._kept = hours, max(longer._span, 1)
            longer._opening = (self._opening + 1) // hours - 1
            bars = self._bars[hours] = _Bars(longer, hours)
            for candle in self.candles:
                bars.add(candle)
        return self._bars[hours].history

    def frame(self, last: int | None = None) -> "pandas.DataFrame":
        """A new table of the candles, or of the `last` so many, by the time at which each opened. It needs pandas."""
        import pandas

        if last is not None and not 1 <= last <= self._span + 1:
            raise ValueError(self._too_far(last))
        columns = list(zip(*self.candles[-(last or 0) :], strict=True)) or [()] * 6
        index = pandas.to_datetime(list(columns[0]), unit="s", utc=True).rename("time")
        return pandas.DataFrame(dict(zip(Candle._fields[1:], columns[1:], strict=True)), index, dtype=float)

    def change(self, hours: int, *, ago: int = 0) -> float:
        """The close's rise over `hours`: 0.02 is 2%."""
        return self._value(Indicators.change, ago, hours)

    def sma(self, hours: int, *, ago: int = 0) -> float:
        if type(hours) is int and 0 < hours < self._count and not ago:  # the commonest question, in one step
            sums = self._sums
            return (sums[-1] - sums[~hours]) // hours * UNIT
        return self._value(Indicators.sma, ago, hours)

    def ema(self, hours: int, *, ago: int = 0) -> float:
        return self._value(Indicators.ema, ago, hours)

    def rsi(self, hours: int = 14, *, ago: int = 0) -> float:
        """Wilder's, from 0 to 100."""
        return self._value(Indicators.rsi, ago, hours)

    def macd(self, fast: int = 12, slow: int = 26, signal: int = 9, *, ago: int = 0) -> Macd:
        return self._value(Indicators.macd, ago, fast, slow, signal)

    def zscore(self, hours: int, *, ago: int = 0) -> float:
        """How many deviations the close is above its mean."""
        return self._value(Indicators.spread, ago, hours)[2]

    def bollinger(self, hours: int = 20, width: float = 2, *, ago: int = 0) -> Bands:
        mean, deviation, zscore = self._value(Indicators.spread, ago, hours)
        return Bands(mean - width * deviation, mean, mean + width * deviation, zscore / width)

    def atr(self, hours: int = 14, *, ago: int = 0) -> float:
        """Wilder's average true range, in dollars."""
        return self._value(Indicators.atr, ago, hours)

    def volatility(self, hours: int, *, ago: int = 0) -> float:
        """The deviation of hourly log returns: 0.005 is 0.5% an hour."""
        return self._value(Indicators.volatility, ago, hours)

    def highest(self, hours: int, *, ago: int = 0) -> float:
        return self._value(Indicators.highest, ago, hours)

    def lowest(self, hours: int, *, ago: int = 0) -> float:
        return self._value(Indicators.lowest, ago, hours)

    def mean_volume(self, hours: int, *, ago: int = 0) -> float:
        return self._value(Indicators.mean_volume, ago, hours)

    def _value(self, *question: Any) -> Any:
        """The question is an indicator, `ago` and the periods."""
        if (value := self._values.get(question)) is None:
            periods, ago = self._periods.get(question) or self._checked(*question)
            end, count = len(self._sums) - 1, self._count
            stop = end - ago if ago < count else end - count + 1
            value = self._values[question] = question[0](self._indicators, end - count, stop, *periods)
        return value

    def _checked(self, indicator: Callable[..., Any], ago: int, *periods: int) -> tuple[tuple[int, ...], int]:
        is_change = indicator is Indicators.change
        if ago < 0:
            raise ValueError("`ago` counts back from now, so it can't be negative")
        if not all(hasattr(hours, "__index__") and hours >= 1 - is_change for hours in periods):
            raise ValueError(f"an indicator's hours must be whole numbers from 1 to {self._span}, not {periods}")
        if max(periods) > self._span and not is_change:
            raise ValueError(self._too_far(max(periods)))
        if not self._count:
            raise IndexError("no candle or bar has closed yet. Set `warm_up`, so that its robots wait for some")
        spanned = max(periods) + (periods[2] - 1 if indicator is Indicators.macd else 0)
        needed = spanned + ago + (indicator in _FROM_THE_CLOSE_BEFORE)
        if needed > self._kept:
            _warn(self._too_far(needed - self._kept + self._span), stacklevel=4)
        elif needed > (have := max(self._count, self._opening)):
            unit = "candles" if self._hours_each == 1 else f"bars of {self._hours_each} hours"
            words = f"{self.coin} has {have} {unit} so far, and an indicator spans {needed}"
            _warn(f"{words}. It uses those that there are; `warm_up` makes a robot wait", stacklevel=4)
        return self._periods.setdefault((indicator, ago, *periods), (tuple(map(int, periods)), index(ago)))

    def _too_far(self, count: int) -> str:
        each = self._hours_each
        unit, needed = ("hours", count) if each == 1 else (f"bars of {each} hours", (count + 1) * each)
        advice = f"Set history_hours = {needed} in agent.toml, or in the class if it has no folder"
        limit = advice if needed <= MAX_HOURS else f"No machine is given over {MAX_HOURS} hours"
        return f"this history reaches back from 1 to {self._span} {unit}, not {count}. {limit}"
