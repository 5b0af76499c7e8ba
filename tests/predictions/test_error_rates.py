"""How often the table is wrong, and how soon it is right, on real prices. `docs/measured` holds the table of power."""

import csv
import sys
from datetime import UTC, datetime

import numpy as np
import pytest

from app.candles.folder import load_folder
from app.predictions.scorer import scored_hours
from app.predictions.sums import BOUNDS, Sums
from app.rules.book import Rules
from app.rules.records import QUESTIONS
from tests.support.commands import ROOT
from tests.support.seasons import Game, idle

pytestmark = pytest.mark.soak
GUESSERS, FIELD, SEASONS = 2000, 5, 1000
POWER = ROOT / "docs" / "measured" / "prediction-power.csv"


@pytest.fixture(scope="module")
def year(shared):
    """By question: each hour's outcome for each coin, 0 where void, and the rule of thumb's hit."""
    market = load_folder(shared / "market", None, Rules())
    _, entries = Game(market, {"a": idle}, Rules(days=365), datetime(2025, 1, 1, tzinfo=UTC)).in_memory()
    hours = list(scored_hours(entries[0], entries[1:]))
    return {
        question: (
            np.array(
                [[each.outcomes.get(coin, 0) for coin in market.hourly] for each in hours if each.question == question]
            ),
            np.array([each.rule_hit for each in hours if each.question == question]),
        )
        for question in QUESTIONS
    }


def hits(sides, outcomes):
    return (sides * outcomes).sum(axis=1) / np.abs(outcomes).sum(axis=1)


def first_better(observations):
    """After how many hours a reader who looks at each would first see `better`, if ever."""
    total, squares = np.cumsum(observations), np.cumsum(observations**2)
    shown = np.flatnonzero(total > np.min([slope * squares + least for slope, least in BOUNDS], axis=0))
    if len(shown):
        first = shown[0] + 1
        assert [Sums.of(observations[:hours]).verdict for hours in (first - 1, first)] == ["not_shown", "better"]
    return shown[0] + 1 if len(shown) else np.inf


def guesses(random, shape):
    """It keeps each guess for an hour, some hours or some days, for all coins at once or for each apart."""
    kept, coins = random.choice([1, 1, 6, 24, 72, 168]), random.choice([1, shape[1]])
    return np.repeat(random.choice([-1, 1], (shape[0] // kept + 1, coins)), kept, axis=0)[: shape[0]]


def test_guessers_are_hardly_ever_called_better_than_a_coin_or_than_each_other(year):
    random, called = np.random.default_rng(0), 0
    for _ in range(GUESSERS // FIELD):
        field = [
            [hits(guesses(random, outcomes.shape), outcomes) for _ in range(FIELD)] for outcomes, _ in year.values()
        ]
        for place in range(FIELD):
            leads = [own[place] for own in field]
            leads += [(own[place] - rival) / 2 for own in field for other, rival in enumerate(own) if other != place]
            called += min(map(first_better, leads)) < np.inf
    print(f"\n{called} of {GUESSERS} guessers were ever called better, on either question, in fields of {FIELD}")
    assert called < GUESSERS / 100


def test_the_table_of_power(year):
    random, season, (outcomes, _), (_, rule) = np.random.default_rng(0), 90 * 24, year["up"], year["wider"]

    def row(name, observe, length):
        days = np.array([first_better(observe(start)) / 24 for start in random.integers(length - season, size=SEASONS)])
        median = np.median(days)
        shares = (f"{np.mean(days <= day):.0%}" for day in (14, 30, 90))
        return [name, *shares, f"{np.ceil(median):.0f}" if median < np.inf else "never"], np.mean(days <= 14)

    def planted(right, coins):
        def observe(start):
            part = outcomes[start : start + season]
            return hits(np.where(random.random((season, coins)) < right, 1, -1) * part, part)

        return observe

    first, within_14_days = row(
        f"{0.5 + rule.mean() / 2:.0%}, as the rule of thumb on wider",
        lambda start: rule[start : start + season],
        len(rule),
    )
    rows = [["a machine that is right", "shown better by day 14", "by day 30", "by day 90", "median day"], first]
    for right in (0.6, 0.55, 0.53):
        for coins, how in ((outcomes.shape[1], "on four coins apart"), (1, "on all at once")):
            rows.append(row(f"{right:.0%}, {how}", planted(right, coins), len(outcomes))[0])
    csv.writer(sys.stdout).writerows([[], *rows])
    assert within_14_days >= 0.95
    with POWER.open(newline="") as file:
        assert list(csv.reader(file)) == rows
