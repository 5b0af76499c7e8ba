"""The questions, the hours that count, and the sums."""

from dataclasses import replace
from decimal import Decimal

import pytest

from app.machines.enrolment.roster import Roster
from app.market.stored import StoredMarket
from app.predictions import words
from app.predictions.questions import outcome, shape
from app.predictions.scoreboard import Scoreboard
from app.predictions.sums import Sums
from app.predictions.table import table_of
from app.predictions.tally import added
from app.referee.replay import replay_in_memory
from app.rules.book import Rules
from app.rules.records import Candle, Entrant, Failed, Model
from app.system.clock import HandClock
from league_verify.predictions.questions import outcomes_of, swing_of
from tests.support.predictions import peeker
from tests.support.seasons import BTC, START, Game, Scripted, idle, wild_market

MARKET = wild_market(4, 4)


def scoreboard(scripts, market=MARKET, paces=None, days=3):
    game, clock = Game(market, scripts, Rules(days=days)), HandClock(START)
    roster = Roster(tuple(Entrant(name=name, every_hours=(paces or {}).get(name, 1)) for name in scripts), ())
    _, entries = replay_in_memory(game.plan("replay", roster=roster), market, Scripted(scripts, clock), clock)
    return Scoreboard(entries[0], entries[1:])


def candle(*prices):
    return Candle(*map(Decimal, prices), Decimal(1))


@pytest.mark.parametrize(
    ("last", "target", "up", "wider"),
    [
        (("1", "3", "1", "2"), ("0.1", "0.3", "0.1", "0.1"), 0, 0),  # 0.3 / 0.1 is not 3 in floats
        (("3", "10", "3", "3"), ("3", "10." + "0" * 29 + "1", "3", "3." + "0" * 29 + "1"), 1, 1),
        (("7", "9" * 29, "7", "7"), ("8", "9" * 29, "7." + "0" * 29 + "1", "7.5"), -1, -1),
    ],
)
def test_prices_are_compared_exactly_by_both_scorers(last, target, up, wider):
    before, after = shape(candle(*last)), shape(candle(*target))
    assert (outcome("up", before, after), outcome("wider", before, after)) == (up, wider)
    swings = ({BTC: swing_of(*map(Decimal, prices))} for prices in (last, target))
    assert [found.get(BTC, 0) for found in outcomes_of(*swings)] == [up, wider]


def test_silence_and_faults_count_as_no_answers_and_win_nothing():
    scripts = {"seer": peeker(MARKET), "silent": idle, "broken": lambda *_: Failed(cause="crash", detail="")}
    table = table_of(scoreboard(scripts).tallies())
    assert table.up.hours == 71  # the last hour's candle closes after the season
    assert [
        (row.name, row.hit_rate, row.hours, row.answered, row.best_rank, row.worst_rank) for row in table.up.machines
    ] == [
        ("seer", 1, 71, 1, 1, 1),
        ("broken", 0.5, 71, 0, 2, 3),
        ("silent", 0.5, 71, 0, 2, 3),
    ]
    assert table.up.machines[0].brier == pytest.approx(0.04)
    assert words.about_machine(table, "silent") == "It has given no predictions."


def test_only_the_hours_of_a_pace_count_and_pairs_use_those_that_they_share():
    board = scoreboard({"hourly": peeker(MARKET), "slow": peeker(MARKET, right=0)}, paces={"slow": 6})
    assert {hour % 6 for hour in board.scores("up", "slow")} == {0}
    ((*pair, lead),) = board.tallies()["up"].pairs
    assert (pair, lead) == (["hourly", "slow"], Sums(12, 12, 12))


def test_a_question_is_void_when_its_reading_is_missing():
    missing = int(START.timestamp()) + 10 * 3600
    holed = StoredMarket(
        "files", {coin: {t: c for t, c in own.items() if t != missing} for coin, own in MARKET.hourly.items()}
    )
    hours = set(scoreboard({"a": idle}, holed).rule_hits("up"))
    first = int(START.timestamp()) // 3600
    assert set(range(first, first + 71)) - hours == {first + 9, first + 11}  # the hour that it answers, and its own


def test_seasons_add_up_under_other_names_with_each_lead_the_right_way_round():
    tally = scoreboard({"a": peeker(MARKET), "b": idle}).tallies()["up"]
    both = added([(tally, {"a": "z", "b": "y"}), (tally, {"a": "z", "b": "y"})])
    assert both.machines["z"].hits == Sums(142, 142, 142)
    assert both.pairs == [("y", "z", Sums(142, -71, 35.5))]


def test_the_sentences_lead_with_what_is_shown_and_name_ties():
    table = table_of(scoreboard({"a": peeker(MARKET), "b": peeker(MARKET), "c": idle}).tallies())
    table = replace(table, wider=table_of(scoreboard({"a": idle, "b": idle, "c": idle}).tallies()).wider)
    assert words.headline(table) == [
        "a is right about direction 100% of the time (74 to 100). On that it can't yet be told apart from b.",
        "No machine is shown to beat a coin toss on the size of the swing.",
    ]
    assert words.about_machine(table, "a", "es") == (
        "Acierta la dirección el 100 % de las veces (de 74 a 100). Nada demostrado sobre el tamaño de la oscilación."
    )


@pytest.mark.parametrize(
    ("verdict", "ending"),
    [
        ("better", "than every other machine."),
        ("not_shown", "than every other machine. It is not shown to beat a simple rule of thumb."),
        ("worse", "than every other machine. A simple rule of thumb does better."),
    ],
)
def test_the_headline_says_when_its_leader_is_not_ahead_of_the_rule_of_thumb(verdict, ending):
    table = table_of(scoreboard({"a": peeker(MARKET), "b": idle}).tallies())
    rows = tuple(replace(row, against_rule=verdict) for row in table.wider.machines)
    assert words.headline(replace(table, wider=replace(table.wider, machines=rows)))[0].endswith(ending)


def test_each_model_is_said_once_to_remember_a_replay_or_not():
    cutoffs = {"old": "2024-06-01", "new": "2025-06-01", "vague": None}
    entrants = [Entrant(name=name, model=Model(provider="p", name=name, cutoff=day)) for name, day in cutoffs.items()]
    said = words.about_memory("replay", START, [*entrants, Entrant(name="rules")])
    assert [sentence.split(" remember")[0] for sentence in said] == ["new could", "vague might", "old can't"]
    assert words.about_memory("live", START, entrants) == []
