import sys

import pandas as pd
from backtesting import Backtest, Strategy
from crossing import FEE, STAKES, WARM_UP_HOURS, busy_hours, hours


class Crossing(Strategy):
    short = long = 0

    def init(self) -> None:
        closes = pd.Series(self.data.Close)
        self.above = self.I(lambda: closes.rolling(self.short).mean() > closes.rolling(self.long).mean())

    def next(self) -> None:
        if len(self.data) > WARM_UP_HOURS and self.above[-1] != bool(self.position):
            self.buy() if self.above[-1] else self.position.close()


def _as_it_takes(candles: pd.DataFrame) -> pd.DataFrame:
    candles = candles.rename(columns=str.title)
    candles[["Open", "High", "Low", "Close"]] /= 1e6  # it trades only whole units
    return candles


def one_backtest_twenty_times(candles: pd.DataFrame, start: pd.Timestamp, days: int) -> int:
    """The busier rule. It is handed only the hours that it plays, and those that its averages need."""
    hours_played = candles[start - pd.Timedelta(hours=WARM_UP_HOURS + 1) : start + pd.Timedelta(days=days)]
    test = Backtest(_as_it_takes(hours_played), Crossing, cash=100, commission=FEE, finalize_trades=True)
    averages = (busy_hours(machine, desk) for machine in range(5) for desk in range(1, 5))
    return sum(test.run(short=short, long=long)["# Trades"] for short, long in averages)


def twenty_accounts(candles: pd.DataFrame) -> int:
    candles = _as_it_takes(candles)
    trades = 0
    for machine in range(5):
        for desk, stake in enumerate(STAKES, 1):
            short, long = hours(machine, desk)
            test = Backtest(candles, Crossing, cash=stake, commission=FEE, finalize_trades=True)
            trades += test.run(short=short, long=long)["# Trades"]
    return trades


if __name__ == "__main__":
    print(twenty_accounts(pd.read_csv(sys.argv[1], index_col=0, parse_dates=True)))
