"""What must hold over any season. Each run is named by its seed."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction
from random import Random

import msgspec
import pytest

from app.ledger import codec
from app.market.stored import StoredMarket
from app.rules.book import HOUR
from app.rules.entries import Answer, Fill, MachineEntry, Quotes, Seal, WriteOff
from app.rules.fold import apply, begin, fold
from tests.support.seasons import generated_game, wild_market

seeds = pytest.mark.parametrize("seed", range(9))


@seeds
def test_no_money_appears_or_vanishes_and_nothing_goes_negative(seed):
    closed, entries = generated_game(seed).in_memory()
    cash, coins = dict.fromkeys(closed.machines, Fraction(500)), Counter()
    season = begin(entries[0])
    for entry in entries[1:]:
        season = apply(season, entry)
        if isinstance(entry, Fill | WriteOff):
            sign = 1 if isinstance(entry, Fill) and entry.side == "buy" else -1
            gross = Fraction(entry.quantity) * Fraction(entry.price)
            change = -sign * Fraction(entry.amount)
            # Never better for the robot than the exact formula, and worse by less than the last place.
            assert 0 <= (-sign * gross - gross * Fraction(6, 1000)) - change < Fraction(1, 10**8)
            cash[entry.machine] += change
            coins[entry.machine, entry.robot] += sign * Fraction(entry.quantity)
        if isinstance(entry, MachineEntry):
            robots = season.machines[entry.machine].robots.values()
            assert Fraction(sum(robot.cash for robot in robots)) == cash[entry.machine]
            assert all(Fraction(robot.quantity) == coins[entry.machine, robot.id] for robot in robots)
            assert all(min(robot.cash, robot.quantity, robot.baseline) >= 0 for robot in robots)
    assert not any(coins.values())
    for result in closed.ending.results:
        trades = closed.machines[result.machine].trades
        assert Fraction(result.value) == cash[result.machine] == Fraction(500 + trades.won - trades.lost)


@seeds
def test_every_fill_is_at_its_hours_quote_ten_minutes_after_a_sealed_decision(seed):
    standing, sealed, quotes, filled = set(), None, None, 0
    for entry in generated_game(seed).in_memory()[1]:
        if isinstance(entry, Answer):
            standing |= {(entry.hour, entry.machine, each.robot, each.action) for each in entry.decisions}
        elif isinstance(entry, Seal):
            sealed = entry.hour
        elif isinstance(entry, Quotes):
            quotes = entry
        elif isinstance(entry, Fill):
            filled += 1
            quote = quotes.quotes[entry.coin]
            assert timedelta(minutes=10) <= entry.time - entry.hour < timedelta(minutes=15)
            assert (quotes.hour, entry.price) == (entry.hour, quote.ask if entry.side == "buy" else quote.bid)
            if not entry.forced:
                assert sealed == entry.hour
                standing.remove((entry.hour, entry.machine, entry.robot, entry.side))
    assert filled > 100


@seeds
def test_the_bytes_fold_to_the_same_season(seed):
    season, entries = generated_game(seed).in_memory()
    assert fold(codec.decode(codec.encode(entry)) for entry in entries) == season


@seeds
def test_a_later_candle_changes_nothing_that_a_machine_is_shown(seed):
    def shown_and_sealed(market):
        game, shown = replace(generated_game(seed), market=market), []

        def onlooker(season, name):
            history = market.history(season.hour, season.opening.coins, 1000, season.hour)
            shown.append((season, history))
            return ()

        game.scripts = {"erratic": game.scripts["erratic"], "onlooker": onlooker}
        game.in_memory()
        return shown

    market, other = generated_game(seed).market, wild_market(seed + 100, 6)
    cut = generated_game(seed).start + Random(seed).randrange(1, 100) * HOUR
    # The candle that opens at `cut` is the first that is still in the future at that hour.
    altered = {
        coin: {
            time: (candle if time < cut.timestamp() else other.hourly[coin][time]) for time, candle in series.items()
        }
        for coin, series in market.hourly.items()
    }
    before, after = shown_and_sealed(market), shown_and_sealed(StoredMarket(market.name, altered))
    known = sum(season.hour <= cut for season, _ in before)
    assert before[:known] == after[:known]
    assert before[known] != after[known]


@seeds
def test_the_order_of_the_machines_changes_nothing(seed):
    game = generated_game(seed)
    names = dict(zip(game.scripts, "edcba", strict=True))

    def as_before(old):
        def script(season, new):
            view = msgspec.structs.replace(season, machines={old: season.machines[new]})
            return game.scripts[old](view, old)

        return script

    first = game.in_memory()[0]
    second = replace(game, scripts={new: as_before(old) for old, new in names.items()}).in_memory()[0]
    for old, new in names.items():
        assert first.machines[old].robots == second.machines[new].robots
    assert {names[result.machine]: (result.rank, result.points, result.gates) for result in first.ending.results} == {
        result.machine: (result.rank, result.points, result.gates) for result in second.ending.results
    }


def test_the_generated_seasons_reach_every_rule():
    kinds = {type(entry).__name__ for seed in range(3) for entry in generated_game(seed).in_memory()[1]}
    assert kinds >= {
        "Birth",
        "Death",
        "Transfer",
        "Brake",
        "Resume",
        "ProbationEnd",
        "Expiry",
        "Gap",
        "Fault",
        "Refusal",
    }
