"""The Python API against backtesting.py, each after its imports and on one core, and a sweep on one and two workers."""

import os
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import league_lab
from benchmarks._measure import reference_candles
from benchmarks.replay import RIVALS, START, bitcoin
from benchmarks.rivals.crossing import busy_hours, hours
from league_sdk import Decision, History, Machine, Robot, parameter

ROUNDS = 9


class Crossing(Machine):
    number = parameter(0)

    def decide(self, robot: Robot, history: History) -> Decision | None:
        short, long = hours(self.number, robot.desk)
        above = history.sma(short) > history.sma(long)
        if above == bool(robot.quantity):
            return None
        return robot.buy("The short average is above the long.") if above else robot.sell("It has fallen below.")


class Busy(Machine):
    number = parameter(0)

    def decide(self, robot: Robot, history: History) -> Decision | None:
        short, long = busy_hours(self.number, robot.desk)
        above = history.sma(short) > history.sma(long)
        if above == robot.holding:
            return None
        return robot.buy("The short average is above the long.") if above else robot.sell("It has fallen below.")


def ours(machine: type[Machine], candles: pd.DataFrame) -> int:
    machines = {f"m{number}": league_lab.with_parameters(machine, number=number) for number in range(5)}
    return int(league_lab.replay(machines, candles, START).standings.closed_trades.sum())


def against_backtesting(folder: Path) -> None:
    os.environ["TQDM_DISABLE"] = "1"  # drawing its progress bars would count against it
    sys.path.insert(0, str(RIVALS))
    from with_backtesting import one_backtest_twenty_times, twenty_accounts

    real = reference_candles()
    season = _frame(bitcoin(folder / "season", 90, real))
    years = _frame(real or bitcoin(folder / "years", 730, None))
    print(f"90 days of Bitcoin, 20 accounts, CPU time, median of {ROUNDS}.")
    _in_turns("From the season's own candles:", lambda: twenty_accounts(season), lambda: ours(Crossing, season))
    _in_turns(
        f"A busier rule, from a DataFrame of {len(years):,} hours:",
        lambda: one_backtest_twenty_times(years, pd.Timestamp(START), 90),
        lambda: ours(Busy, years),
    )


def _frame(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "BTC-USD-1h.csv", index_col=0, parse_dates=True)


def _in_turns(title: str, theirs: Callable[[], int], own: Callable[[], int]) -> None:
    sides = {"backtesting.py": theirs, "league_lab": own}
    seconds, trades = {name: list[float]() for name in sides}, {}
    for _ in range(ROUNDS):
        for name, play in sides.items():
            began = time.process_time()
            trades[name] = play()
            seconds[name].append(time.process_time() - began)
    middle = {name: sorted(taken)[ROUNDS // 2] for name, taken in seconds.items()}
    print(title)
    for name, taken in middle.items():
        print(
            f"  {name:<15} {taken:5.2f} s  {taken / middle['backtesting.py']:4.2f}x  {trades[name]} trades", flush=True
        )


def on_more_workers(folder: Path) -> None:
    candles, took = league_lab.load(bitcoin(folder, 180, None)), {}
    print(f"A sweep of 40 variants over five windows of 30 days, with a load of {os.getloadavg()[0]:.1f} before it:")
    for workers in (1, 2):
        began, own, theirs = time.perf_counter(), time.process_time(), _children()
        options = {"workers": workers, "home": folder / "home", "fresh": True, "progress": False}
        league_lab.sweep(Crossing, {"number": range(40)}, candles, "2025-01-01", **options)
        took[workers], own, theirs = time.perf_counter() - began, time.process_time() - own, _children() - theirs
        print(
            f"  {workers}: {took[workers]:5.1f} s, with {own:.1f} s of CPU in the caller and {theirs:.1f} s in workers"
        )
    print(f"  {took[1] / took[2]:.2f} times as fast on two")


def _children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary:
        against_backtesting(Path(temporary, "a"))
        on_more_workers(Path(temporary, "b"))
