"""From every run's figures to one leaderboard."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations
from statistics import fmean, stdev, variance
from typing import Literal

from app.experiment.baselines import BASELINES
from app.experiment.intervals import Estimate, mean_of, windows_needed
from app.experiment.runs import RunFigures
from app.predictions.scorer import Score
from app.predictions.table import PredictionTable, table_of
from app.predictions.tally import tally_of
from app.rules.records import QUESTIONS, Question

Runs = Sequence[Sequence[RunFigures]]
"""One entrant's, by window."""

MOST_LOST = 0.5
"""An entrant that lost more of its hours than this is set apart: it sat in cash, and that was no choice."""


@dataclass(frozen=True)
class Row:
    name: str
    is_baseline: bool
    set_apart: bool
    after_fees: Estimate  # the mean return of a window
    before_fees: Estimate
    best_rank: int | None
    worst_rank: int | None
    run_spread: float | None  # the standard deviation of its runs within a window
    trades: float  # closed, in a run
    failed_share: float
    unreadable_share: float
    cost: Decimal | None
    windows: list[float]  # its return in each, as the mean of its runs


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    difference: Estimate  # a's return less b's
    verdict: Literal["ahead", "behind", "not_shown"]
    windows_needed: int | None  # to show a difference of that size, where none is shown


@dataclass(frozen=True)
class Leaderboard:
    rows: list[Row]  # by return, with those that are set apart last
    pairs: list[Pair]
    entrant_spread: float | None  # the standard deviation between entrants within a window, baselines left out
    predictions: PredictionTable

    @property
    def ranked(self) -> list[Row]:
        """Without the baselines."""
        return [row for row in self.rows if not row.is_baseline and not row.set_apart]

    def pair(self, one: str, other: str) -> Pair:
        return next(pair for pair in self.pairs if {pair.a, pair.b} == {one, other})


def leaderboard(runs: Mapping[str, Runs]) -> Leaderboard:
    returns = {name: [fmean(run.after_fees for run in window) for window in own] for name, own in runs.items()}
    apart = {name for name, own in runs.items() if sum(_lost_shares(own)) > MOST_LOST}
    order = sorted(runs, key=lambda name: (name in apart, -fmean(returns[name]), name))
    ranked = [name for name in order if name not in apart]
    among = math.comb(len(ranked), 2)
    pairs = [_pair(a, b, returns, among) for a, b in combinations(ranked, 2)]
    shown = [pair for pair in pairs if pair.verdict == "ahead"]  # by their order, none is behind
    ranks = {
        name: (1 + sum(pair.b == name for pair in shown), len(ranked) - sum(pair.a == name for pair in shown))
        for name in ranked
    }
    rows = [_row(name, runs[name], returns[name], ranks.get(name)) for name in order]
    between = _spread(list(zip(*(returns[name] for name in ranked if name not in BASELINES), strict=True)))
    return Leaderboard(rows, pairs, between, _predictions({n: own for n, own in runs.items() if n not in BASELINES}))


def _row(name: str, runs: Runs, returns: list[float], ranks: tuple[int, int] | None) -> Row:
    every, (failed, unreadable) = [run for window in runs for run in window], _lost_shares(runs)
    costs = [run.cost for run in every if run.cost is not None]
    return Row(
        name=name,
        is_baseline=name in BASELINES,
        set_apart=ranks is None,
        after_fees=mean_of(returns),
        before_fees=mean_of([fmean(run.before_fees for run in window) for window in runs]),
        best_rank=ranks[0] if ranks else None,
        worst_rank=ranks[1] if ranks else None,
        run_spread=_spread([[run.after_fees for run in window] for window in runs]),
        trades=fmean(run.trades for run in every),
        failed_share=failed,
        unreadable_share=unreadable,
        cost=sum(costs, Decimal(0)) if len(costs) == len(every) else None,
        windows=returns,
    )


def _lost_shares(runs: Runs) -> tuple[float, float]:
    """Failed, and unreadable."""
    every = [run for window in runs for run in window]
    asked = max(sum(run.asked_hours for run in every), 1)
    return sum(run.failed_hours for run in every) / asked, sum(run.unreadable_hours for run in every) / asked


def _pair(a: str, b: str, returns: Mapping[str, list[float]], among: int) -> Pair:
    differences = [one - other for one, other in zip(returns[a], returns[b], strict=True)]
    found = mean_of(differences, among=among)
    if found.low > 0 or found.high < 0:
        return Pair(a, b, found, "ahead" if found.low > 0 else "behind", None)
    return Pair(a, b, found, "not_shown", windows_needed(differences, among) if stdev(differences) else None)


def _spread(groups: Sequence[Sequence[float]]) -> float | None:
    """The standard deviation within a group, pooled."""
    return math.sqrt(fmean(map(variance, groups))) if groups and len(groups[0]) > 1 else None


def _predictions(runs: Mapping[str, Runs]) -> PredictionTable:
    tallies = {}
    for question in QUESTIONS:
        firsts = (window[0].rule_hits.get(question, {}) for own in runs.values() for window in own)
        rule = {hour: hit for hits in firsts for hour, hit in hits.items()}
        tallies[question] = tally_of(rule, {name: _averaged(own, question) for name, own in runs.items()})
    return table_of(tallies)


def _averaged(runs: Runs, question: Question) -> dict[int, Score]:
    """Runs share their prices, so each hour is one observation however many there are."""
    by_hour = defaultdict[int, list[Score]](list)
    for run in (run for window in runs for run in window):
        for hour, score in run.scores.get(question, {}).items():
            by_hour[hour].append(score)
    return {hour: Score(*map(fmean, zip(*scores, strict=True))) for hour, scores in by_hour.items()}
