"""Its quickest arrangement: one run with twenty strategies and no observers, each keeping its own cash."""

import sys

import backtrader as bt
from crossing import FEE, STAKES, WARM_UP_HOURS, hours


class Crossing(bt.Strategy):
    params = (("short", 0), ("long", 0), ("stake", 0))

    def __init__(self) -> None:
        self.above = bt.ind.SMA(period=self.p.short) > bt.ind.SMA(period=self.p.long)
        self.cash, self.held, self.entered = self.p.stake, 0.0, 0

    def next(self) -> None:
        if len(self) > WARM_UP_HOURS and self.above[0] != bool(self.held):
            self.buy(size=self.cash / self.data.close[0] / (1 + FEE)) if self.above[0] else self.sell(size=self.held)

    def notify_order(self, order: bt.Order) -> None:
        if order.status == order.Completed:
            self.cash -= order.executed.size * order.executed.price + order.executed.comm
            self.held = order.executed.size if order.isbuy() else 0.0
            self.entered += order.isbuy()


cerebro = bt.Cerebro(stdstats=False)
columns = {"dtformat": "%Y-%m-%dT%H:%M:%SZ", "openinterest": -1}
cerebro.adddata(
    bt.feeds.GenericCSVData(dataname=sys.argv[1], timeframe=bt.TimeFrame.Minutes, compression=60, **columns)
)
cerebro.broker.setcash(1e6)
cerebro.broker.setcommission(commission=FEE)
for machine in range(5):
    for desk, stake in enumerate(STAKES, 1):
        short, long = hours(machine, desk)
        cerebro.addstrategy(Crossing, short=short, long=long, stake=stake)
print(sum(strategy.entered for strategy in cerebro.run()))
