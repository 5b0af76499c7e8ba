"""A run has one account, so twenty accounts are twenty runs. `--pooled` puts all twenty strategies on one."""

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


def run(accounts: list[tuple[int, int]]) -> int:
    cerebro = bt.Cerebro(stdstats=False)
    form = {"dtformat": "%Y-%m-%dT%H:%M:%SZ", "openinterest": -1, "timeframe": bt.TimeFrame.Minutes, "compression": 60}
    cerebro.adddata(bt.feeds.GenericCSVData(dataname=sys.argv[1], **form))
    cerebro.broker.setcash(1e6)  # or it would refuse an all-in order when the price moves up before the fill
    cerebro.broker.setcommission(commission=FEE)
    for machine, desk in accounts:
        short, long = hours(machine, desk)
        cerebro.addstrategy(Crossing, short=short, long=long, stake=STAKES[desk - 1])
    return sum(strategy.entered for strategy in cerebro.run())


everyone = [(machine, desk) for machine in range(5) for desk in range(1, 5)]
print(run(everyone) if "--pooled" in sys.argv else sum(run([account]) for account in everyone))
