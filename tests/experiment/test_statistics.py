"""The leaderboard's intervals, and how often it is wrong or right on real prices."""

import csv
import math
import sys
from collections import Counter
from decimal import Decimal
from functools import cache
from random import Random

import numpy as np
import pytest
from statsmodels.stats.weightstats import DescrStatsW

from app.candles.folder import load_folder
from app.experiment import intervals
from app.experiment.baselines import play_random
from app.experiment.design import baselines
from app.experiment.leaderboard import leaderboard
from app.experiment.runs import RunFigures, figures_of
from app.experiment.windows import latest_windows
from app.machines.models.server_queue import ServerQueue
from app.predictions.scorer import Score
from app.rules.book import DAY, Rules
from app.rules.records import Decision
from tests.support.commands import ROOT
from tests.support.seasons import BTC, Game


def runs_of(returns, **more):
    return [[RunFigures(after_fees=value, **more) for value in window] for window in returns]


@pytest.mark.parametrize("seed", range(5))
def test_the_intervals_are_those_of_statsmodels(seed):
    random = np.random.default_rng(seed)
    market = random.normal(0, 0.1, (9, 1))
    returns = {
        name: market + random.normal(edge, 0.02, (9, 3)) for name, edge in zip("abcd", (0.05, 0.01, 0, 0), strict=True)
    }
    board = leaderboard({name: runs_of(own) for name, own in returns.items()})
    for row in board.rows:
        assert (row.after_fees.low, row.after_fees.high) == pytest.approx(
            DescrStatsW(returns[row.name].mean(1)).tconfint_mean()
        )
        assert row.run_spread == pytest.approx(math.sqrt(returns[row.name].var(1, ddof=1).mean()))
    for pair in board.pairs:
        low, high = DescrStatsW((returns[pair.a] - returns[pair.b]).mean(1)).tconfint_mean(0.05 / 6)
        assert (pair.difference.low, pair.difference.high) == pytest.approx((low, high))
        assert (pair.verdict == "ahead") == (low > 0)
    assert (board.rows[0].name, board.rows[0].best_rank, board.rows[0].worst_rank) == ("a", 1, 1)


def test_more_runs_of_the_same_are_no_more_evidence():
    scores = {"up": {hour: Score(1, 0.1, 1) for hour in range(10)}}
    once, often = (leaderboard({"a": runs_of([[0.1] * n, [0.3] * n, [0.2] * n], scores=scores)}) for n in (1, 20))
    assert once.rows[0].after_fees.low == pytest.approx(often.rows[0].after_fees.low)
    assert once.predictions.up.machines == often.predictions.up.machines


def test_an_entrant_that_mostly_failed_is_not_ranked_as_prudent():
    losses, lost = [[-0.1], [-0.11], [-0.12]], {"asked_hours": 10, "failed_hours": 3, "unreadable_hours": 3}
    board = leaderboard({"trader": runs_of(losses), "broken": runs_of([[0]] * 3, **lost), "cash": runs_of([[0]] * 3)})
    assert [(row.name, row.best_rank) for row in board.rows] == [("cash", 1), ("trader", 2), ("broken", None)]


def test_the_windows_that_are_said_to_be_needed_show_the_gap_four_times_in_five():
    random, sample = np.random.default_rng(0), [0.05, -0.03, 0.04, -0.01, 0.02, 0.0]
    needed = intervals.windows_needed(sample, 6)
    draws = random.normal(np.mean(sample), np.std(sample, ddof=1), (400, needed))
    assert 0.74 < np.mean([intervals.mean_of(list(each), among=6).low > 0 for each in draws]) < 0.87


def test_a_429_halves_the_calls_in_flight_once_and_they_grow_back():
    queue = ServerQueue(8)
    with queue.turn("a", 0, None) as one, queue.turn("b", 0, None) as other:
        one.rate_limited = other.rate_limited = True
    assert queue._allowed == 4
    for _ in range(30):
        with queue.turn("a", 0, None):
            pass
    assert queue._allowed == 8


EXPERIMENTS, WINDOWS, RUNS, DRAWN_FROM = 200, 12, 3, 30
MEASURED = ROOT / "docs" / "measured" / "experiment-power.csv"


def signal_trader(window, correlation, seed):
    """Each day it is all in if a signal, correlated that much with the next day's return, is above zero."""
    series, random = window.market.hourly[BTC], Random(f"{seed} {window.start} {correlation}")
    closes = [
        float(series[max(t for t in series if t < (window.start + day * DAY).timestamp())].close) for day in range(31)
    ]
    moves = np.diff(np.log(closes))
    signals = [correlation * move / moves.std() + math.sqrt(1 - correlation**2) * random.gauss(0, 1) for move in moves]

    def script(season, name):
        day, rest = divmod(season.hour - season.start, DAY)
        for robot in () if rest else season.machines[name].robots.values():
            if season.can_act(robot) and bool(robot.quantity) != (wanted := signals[day] > 0):
                yield Decision(robot=robot.id, action="buy" if wanted else "sell", reason="signal", fraction=Decimal(1))

    return Game(window.market, {"planted": script}, window.rules, window.start).in_memory()[1]


@pytest.mark.soak
def test_identical_entrants_are_seldom_told_apart_and_a_planted_signal_is_found(shared):
    """Each experiment draws its windows, and different runs for each entrant, from runs that are played once."""
    rules = Rules(days=30)
    every = latest_windows(load_folder(shared / "market", [BTC], rules), rules, 24, end=None, after=None, history=2)

    @cache
    def run(correlation, place, seed):
        entries = signal_trader(every[place], correlation, seed) if correlation else play_random(every[place], seed)
        return figures_of(entries, scored=False)

    fixed, found = baselines(every, [0]), Counter()
    for experiment in range(EXPERIMENTS):
        random = Random(experiment)
        first = random.randrange(len(every) - WINDOWS + 1)
        seeds = {place: random.sample(range(DRAWN_FROM), 4 * RUNS) for place in range(first, first + WINDOWS)}

        def entrant(number, correlation=0, seeds=seeds):
            return [[run(correlation, place, seed) for seed in own[number::4]] for place, own in seeds.items()]

        beside = {name: fixed[name][first : first + WINDOWS] for name in ("cash", "bitcoin")} | {"random": entrant(3)}
        board = leaderboard(beside | {"a": entrant(0), "b": entrant(1), "c": entrant(2)})
        alike = [pair for pair in board.pairs if not {pair.a, pair.b} & {"cash", "bitcoin"}]
        found[0] += any(pair.verdict != "not_shown" for pair in alike)
        for correlation in (0.2, 0.3, 0.5):
            pair = leaderboard(beside | {"a": entrant(0, correlation), "b": entrant(1), "c": entrant(2)}).pair("a", "b")
            found[correlation] += (pair.a, pair.verdict) == ("a", "ahead")
    rows = [
        ["an entrant whose signal has a correlation of", f"told apart from a guesser, of {EXPERIMENTS} experiments"]
    ]
    rows += [
        [f"{each:g}" if each else "0, in any pair of four guessers", f"{found[each] / EXPERIMENTS:.1%}"]
        for each in (0, 0.2, 0.3, 0.5)
    ]
    csv.writer(sys.stdout).writerows([[], *rows])
    assert found[0] <= 0.05 * EXPERIMENTS
    with MEASURED.open(newline="") as file:
        assert list(csv.reader(file)) == rows
