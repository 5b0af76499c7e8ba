"""The chance of passing the gates by luck: on normal draws, or on Bitcoin's real hours."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from app.evidence.statistics.stats import Floats, round_trip, wilson
from app.rules.book import STANDARD
from app.system.errors import BadInput

MAX_STEPS = 5 * 10**9
"""Trials times trades, over all cells: about two minutes."""
_BATCH = 20_000
_MIN_COVERAGE = 0.95

Flags = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Setup:
    """A trade returns `edge + noise × Z − cost` on `stake` of the machine's value."""

    trades: tuple[int, ...] = (20, 40, 60, 90, 120)
    edges: tuple[float, ...] = (0.0, 0.012, 0.02)
    noise: float = 0.025
    cost: float = 0.012
    stake: float = 0.2
    profit_factor: float = 1.3
    drawdown: float = 0.15
    machines: int = 5
    trials: int = 20_000
    seed: int = 0


@dataclass(frozen=True, slots=True)
class RealPrices:
    """On real prices, Bitcoin's move over a stretch of `hold_hours` takes the place of `noise × Z`."""

    days: int = 90
    hold_hours: int = 24  # or less, if the trades would not fit in the season
    min_trades: int = 60


@dataclass(frozen=True, slots=True)
class Chance:
    probability: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Cell:
    trades: int
    edge: float
    probability: float
    low: float
    high: float
    at_least_one: Chance  # of `Setup.machines` machines
    three_gates: Chance | None = None  # on real prices: without the gates on trades and on beating Bitcoin


@dataclass(frozen=True, slots=True)
class LuckTable:
    cells: tuple[Cell, ...]
    setup: Setup
    real_prices: RealPrices | None = None
    separate_seasons: int | None = None  # that the prices hold. The intervals don't allow for how few they are


class _Trials:
    """Many machines at once, a trade at a time."""

    def __init__(self, count: int, setup: Setup) -> None:
        self._setup = setup
        self.value, self.peak, self.floor = np.ones(count), np.ones(count), np.ones(count)
        self.won, self.lost = np.zeros(count), np.zeros(count)

    def trade(self, growth: Floats) -> None:
        result = self.value * (growth - 1)
        self.won += np.maximum(result, 0)
        self.lost -= np.minimum(result, 0)
        self.value += result
        np.maximum(self.peak, self.value, out=self.peak)
        np.minimum(self.floor, self.value / self.peak, out=self.floor)

    def swing(self, lowest: Floats, highest: Floats, worst_fall: Floats) -> None:
        """The readings inside the coming trade."""
        self.floor = np.minimum(self.floor, np.minimum(self.value * lowest / self.peak, worst_fall))
        self.peak = np.maximum(self.peak, self.value * highest)

    def passed(self) -> Flags:
        setup = self._setup
        return (self.value > 1) & (self.won >= setup.profit_factor * self.lost) & (self.floor >= 1 - setup.drawdown)


def _growth(returns: Floats, setup: Setup) -> Floats:
    # Long only: a trade can't lose more than its stake.
    return 1 + setup.stake * np.maximum(returns, -1 + 1e-9)


def _chance(hits: int, trials: int) -> Chance:
    return Chance(hits / trials, *wilson(hits, trials))


def _batches(trials: int, size: int = _BATCH) -> Iterator[int]:
    return (min(size, trials - done) for done in range(0, trials, size))


def check(setup: Setup) -> None:
    limits: dict[str, tuple[tuple[float, ...], float, float]] = {
        "--trades": (setup.trades, 1, 2000),
        "--edges": (setup.edges, -0.2, 0.2),
        "--noise": ((setup.noise,), 0, 0.5),
        "--cost": ((setup.cost,), 0, 0.2),
        "--stake": ((setup.stake,), 0.0001, 1),
        "--profit-factor": ((setup.profit_factor,), 0, 1000),
        "--drawdown": ((setup.drawdown,), 0, 1),
        "--machines": ((setup.machines,), 1, STANDARD.max_machines),
        "--trials": ((setup.trials,), 1, 10**7),
    }
    for option, (values, least, most) in limits.items():
        if not 0 < len(values) <= 50:
            raise BadInput(f"{option}: give 1 to 50 values, separated by commas.")
        for value in values:
            if not least <= value <= most:
                raise BadInput(f"{option}: {value} is not between {least} and {most}.")
    if setup.trials * sum(setup.trades) * len(setup.edges) > MAX_STEPS:
        raise BadInput(f"That is over {MAX_STEPS:,} simulated trades. Ask for fewer --trials, --trades or --edges.")


def luck_table(setup: Setup) -> LuckTable:
    """Every cell uses the same draws, so a cell's figure doesn't depend on which others were asked for."""
    check(setup)
    hits = {(trades, edge): 0 for trades in setup.trades for edge in setup.edges}
    for batch, count in enumerate(_batches(setup.trials)):
        random = np.random.default_rng([setup.seed, batch])
        runs = {edge: _Trials(count, setup) for edge in setup.edges}
        for trades in range(1, max(setup.trades) + 1):
            move = setup.noise * random.standard_normal(count) - setup.cost
            for edge, run in runs.items():
                run.trade(_growth(edge + move, setup))
                if trades in setup.trades:
                    hits[trades, edge] += int(run.passed().sum())
    cells = []
    for (trades, edge), passed in hits.items():
        one = _chance(passed, setup.trials)
        shares = one.probability, one.low, one.high
        cells.append(Cell(trades, edge, *shares, Chance(*(1 - (1 - share) ** setup.machines for share in shares))))
    return LuckTable(tuple(cells), setup)


def _hourly(closes: Mapping[int, float], hours: int) -> tuple[Floats, NDArray[np.intp]]:
    """A close for every hour, and the hours at which a season with few enough gaps can start."""
    times = np.array(sorted(closes))
    # A gap longer than a season spoils no more seasons than one of that length, so it is not filled in whole.
    places = np.concatenate([[0], np.cumsum(np.minimum(np.diff(times) // 3600, hours + 1))])
    lengths = np.diff(places, append=places[-1] + 1)
    prices = np.repeat([closes[time] for time in times.tolist()], lengths)
    starts = places[places + hours < len(prices)]
    present = np.searchsorted(places, starts + hours, side="right") - np.arange(len(starts))
    return prices, starts[present >= _MIN_COVERAGE * (hours + 1)]


def luck_on_prices(setup: Setup, real: RealPrices, closes: Mapping[int, float]) -> LuckTable:
    """Each trial is a season from a random hour, with one trade at a random time in each of its equal stretches.

    `closes` are Bitcoin's hourly ones, by Unix time. A league's machines share their season, so they are not
    independent: the chance that one passes is counted over fields that play the same hours.
    """
    check(setup)
    hours = 24 * real.days
    if max(setup.trades) > hours:
        raise BadInput(f"--trades: {max(setup.trades)} trades don't fit in {real.days} days, at one an hour.")
    prices, starts = _hourly(closes, hours)
    if not len(starts):
        raise BadInput(
            f"--data: not enough data. Bitcoin's {len(closes):,} hourly candles hold no {real.days} days "
            f"that are {_MIN_COVERAGE:.0%} complete. Add candles, or ask for fewer --days."
        )
    cells = [
        _real_cell(setup, real, prices, starts, trades, edge)
        for trades in dict.fromkeys(setup.trades)
        for edge in dict.fromkeys(setup.edges)
    ]
    return LuckTable(tuple(cells), setup, real, max(1, len(closes) // hours))


def _real_cell(
    setup: Setup, real: RealPrices, prices: Floats, starts: NDArray[np.intp], trades: int, edge: float
) -> Cell:
    hours = 24 * real.days
    hold = min(real.hold_hours, hours // trades)
    windows = sliding_window_view(prices, hold + 1)
    # As in a reading, an open trade is valued as if it were sold: all of its cost counts from the first hour.
    path = _growth(windows[:, 1:] / windows[:, :1] - 1 + edge * np.arange(1, hold + 1) / hold - setup.cost, setup)
    lowest, highest, last = path.min(axis=1), path.max(axis=1), path[:, -1].copy()
    worst_fall = (path / np.maximum.accumulate(path, axis=1)).min(axis=1)

    random, fields = np.random.default_rng([setup.seed, trades]), math.ceil(setup.trials / setup.machines)
    three: list[Flags] = []
    five: list[Flags] = []
    for count in _batches(fields, _BATCH // setup.machines):
        first = np.repeat(random.choice(starts, count), setup.machines)
        run = _Trials(len(first), setup)
        for trade in range(trades):
            opens, closes = trade * hours // trades, (trade + 1) * hours // trades
            at = first + random.integers(opens, closes - hold + 1, len(first))
            run.swing(lowest[at], highest[at], worst_fall[at])
            run.trade(last[at])
        benchmark = 1 + round_trip(1, 1, setup.cost / 2)
        three.append(run.passed())
        five.append(
            three[-1] & (trades >= real.min_trades) & (run.value > benchmark * prices[first + hours] / prices[first])
        )

    def chance(flags: list[Flags]) -> Chance:
        # Machines of one field rise and fall together, so the interval counts fields.
        probability = float(np.concatenate(flags).mean())
        return Chance(probability, *wilson(probability * fields, fields))

    one, any_passed = chance(five), np.concatenate(five).reshape(fields, setup.machines).any(axis=1)
    return Cell(trades, edge, one.probability, one.low, one.high, _chance(int(any_passed.sum()), fields), chance(three))
