from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations
from statistics import mean, stdev

import pytest

from app.machines.enrolment.manifest import parse_manifest
from app.market.stored import StoredMarket
from app.market.synthetic import generate
from app.rules.entries import Answer, Birth, Fill, Refusal
from app.rules.records import Candle
from app.system.files import bundled
from tests.house.tuning import EARLIER_TRIALS, GRIDS
from tests.support.commands import league_json
from tests.support.house import HOUSE, frozen, house, of_kind, planted_market, play
from tests.support.seasons import BTC, START, wild_market, write_candles

DAYS = 20
ALL = {name: house(name) for name in HOUSE}


@dataclass
class Played:
    market: StoredMarket
    entries: list


@pytest.fixture(scope="module")
def played():
    market = generate(START, DAYS, 0, {BTC: 60_000, "ETH-USD": 3000})
    return Played(market, play(ALL, market, DAYS)[1])


def orders(entries):
    """With hours counted from the season's start."""
    return [
        (answer.hour - entries[0].start, answer.machine, decision.robot, decision.action, round(decision.fraction, 4))
        for answer in of_kind(entries, Answer)
        for decision in answer.decisions
        if decision.action in ("buy", "sell")
    ]


def reasons(entries):
    return {decision.reason for answer in of_kind(entries, Answer) for decision in answer.decisions}


def test_each_trades_and_nothing_is_refused(played):
    assert {fill.machine for fill in of_kind(played.entries, Fill)} == set(HOUSE)
    assert of_kind(played.entries, Refusal) == []


def test_the_seed_decides_everything(played):
    assert play(ALL, played.market, DAYS)[1] == played.entries
    other = play({"learner": house("learner")}, played.market, DAYS, seed=1)[1]
    assert orders(other) != [order for order in orders(played.entries) if order[1] == "learner"]


def test_prices_dates_names_and_language_change_no_order(played):
    later, scale = START.replace(year=2031, month=5, hour=7), Decimal("0.001")
    shift = int((later - START).total_seconds())
    hourly = {
        BTC if coin == BTC else "X-USD": {
            time + shift: Candle(c.open * scale, c.high * scale, c.low * scale, c.close * scale, c.volume * 7)
            for time, c in series.items()
        }
        for coin, series in played.market.hourly.items()
    }
    entries = play(ALL, StoredMarket("synthetic", hourly), DAYS, start=later, language="es")[1]
    assert orders(entries) == orders(played.entries)
    assert not reasons(entries) & reasons(played.entries)


def test_restarts_change_no_order(played, tmp_path):
    assert orders(play(ALL, played.market, DAYS, scratch=tmp_path, restart_every=170)[1]) == orders(played.entries)


@pytest.mark.parametrize("volatility", [0, 0.15])
def test_a_short_history_with_holes_and_dead_or_wild_prices_breaks_nothing(volatility):
    with pytest.warns(UserWarning, match="candles so far"):
        season, entries = play(ALL, wild_market(2, 6, holes=0.1, volatility=volatility), 6)
    assert season.days_closed == 6
    assert {refusal.cause for refusal in of_kind(entries, Refusal)} <= {"under_minimum"}
    assert not any("nan" in reason.split() or "nan%" in reason for reason in reasons(entries))


@pytest.mark.parametrize("name", HOUSE)
def test_the_declared_trials_cover_the_search_and_the_parameters_came_from_it(name):
    folder = bundled("agents") / name
    candidates = 1
    for parameter, values in GRIDS[name].items():
        assert getattr(house(name), parameter) in values
        candidates *= len(values)
    assert parse_manifest((folder / "agent.toml").read_bytes(), name).trials == EARLIER_TRIALS[name] + candidates


@pytest.mark.full
@pytest.mark.parametrize("seed", range(1, 4))
def test_each_trades_in_a_whole_season_and_no_two_desks_copy_each_other(seed):
    entries = play(ALL, generate(START, 90, seed), 90)[1]
    for name in HOUSE:
        buys = [fill for fill in of_kind(entries, Fill, name) if fill.side == "buy"]
        desks = [{fill.hour for fill in buys if fill.robot == f"g{desk}"} for desk in range(1, 5)]
        assert len(buys) >= 40, name
        assert all(len(one & other) <= len(one | other) / 2 for one, other in combinations(desks, 2)), name


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "swing", "period"),
    [
        ("committee", 0.002, 280),
        ("factors", 0.003, 96),
        ("learner", 0.003, 96),
        ("reversion", 0.012, 0),
        ("trend", 0.004, 200),
    ],
)
def test_each_breeds_once_it_has_earned_it_and_its_hunters_trade(name, swing, period):
    market = planted_market(1, 120, swing, period, coins=(BTC, "ETH-USD"))
    entries = play({name: house(name)}, market, 120)[1]
    assert of_kind(entries, Birth)
    assert any(fill.coin == "ETH-USD" for fill in of_kind(entries, Fill))
    assert [refusal for refusal in of_kind(entries, Refusal) if refusal.of == "birth"] == []


def gains_from_learning(name, swing, seeds):
    """Both copies play under one name, and so with one seed."""
    gains = []
    for seed in range(seeds):
        market = planted_market(seed, 60, swing)
        learning, still = (play({name: copy}, market, 60, seed=seed)[0] for copy in (house(name), frozen(house(name))))
        gains.append(float(learning.machines[name].value - still.machines[name].value))
    return gains


@pytest.mark.full
@pytest.mark.parametrize("name", ["factors", "learner"])
def test_learning_beats_a_frozen_copy_on_a_planted_pattern_and_not_on_noise(name):
    planted, noise = gains_from_learning(name, 0.003, 4), gains_from_learning(name, 0, 10)
    print(name, f"planted {min(planted):+.0f} to {max(planted):+.0f}; noise {mean(noise):+.1f}, sd {stdev(noise):.1f}")
    assert min(planted) > 100 * house(name).stake  # dollars, which grow with what it stakes
    assert mean(noise) < 2.26 * stdev(noise) / len(noise) ** 0.5  # Student's t at 95%
    assert min(noise) < 0


@pytest.mark.full
def test_two_replays_of_the_real_processes_agree(tmp_path):
    data = write_candles(generate(START, DAYS, 0), tmp_path / "data")
    arguments = "replay", "--data", data, "--start", "2025-01-01", "--days", DAYS, "--seed", 5, "--deadline", 200
    first, second = (league_json(*arguments, "--home", tmp_path / home) for home in "ab")
    assert first == second
    assert sorted(machine["name"] for machine in first["machines"] if machine["closed_trades"]) == list(HOUSE)
