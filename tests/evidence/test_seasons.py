"""The evidence of seasons that the real referee played."""

from dataclasses import replace
from decimal import Decimal

import msgspec
import numpy as np
import pytest

from app.evidence import grade
from app.evidence.repeats import Repeats
from app.evidence.reports.report import Evidence
from app.machines import messages
from app.machines.base import HISTORY_CANDLES, Replies
from app.referee.replay import replay_in_memory
from app.reports.standings import standings
from app.rules.book import HOUR, Rules
from app.rules.entries import Answer, Gap, Quotes, Reading, Seal, SeasonStop
from app.rules.fold import fold
from app.rules.records import Answered, Backtest, Failed, Malformed, Model, ModelCall
from app.system.clock import HandClock
from tests.support.evidence import (
    WORDS,
    assert_sound,
    by_hour,
    foreseeing,
    judged,
    market_of,
    play,
    say,
    varied_game,
    walk,
)
from tests.support.seasons import START, Game, generated_game, idle


@pytest.fixture(scope="module")
def entries():
    return play(varied_game())


@pytest.fixture(scope="module")
def evidence(entries):
    return judged(entries, verified=True)


def alone(decide, days, price_at=lambda hour: 100, **rules):
    game = Game(market_of(price_at, days), {"a": by_hour(decide)}, Rules(days=days, **rules))
    return judged(play(game)).machines[0]


def before_hour(entries, hour):
    return entries[: [entry.seq for entry in entries if isinstance(entry, Reading)][hour]]


def answers(machine):
    return [question.answer for question in machine.questions]


def test_a_machine_that_sees_the_future_is_told_from_the_rest(evidence):
    seer, churner = evidence.of("seer"), evidence.of("churner")
    assert (seer.grade, seer.warnings) == ("weak", ("few_independent_trades",))
    assert (seer.matched_null.as_good, seer.matched_null.twins) == (0, 960 - 2 * 168 + 1)
    assert seer.matched_null.holm_p.value == pytest.approx(4 / 626)
    assert seer.matched_null.profit == seer.profit == seer.attribution.profit
    assert seer.alpha_beta.alpha_shown and seer.bootstrap.total_return.low > 0
    assert seer.deflated_sharpe.dsr.value < seer.deflated_sharpe.psr.value
    assert seer.calibration.forecasts == 40 and seer.calibration.scores.skill.value > 0.8
    assert seer.calibration.signal.rho.value > 0.8
    assert seer.trading.net_winners.count == seer.trading.closed_trades
    assert seer.trading.profit_factor.reason.text == "undefined (no losses)"
    assert (churner.grade, churner.finding) == ("none", "no_profit")
    assert churner.matched_null.p.value > 0.05
    assert churner.trading.wrong_direction.count and churner.trading.eaten_by_costs.count


def test_a_flat_curve_and_no_trades(evidence):
    still = evidence.of("idle")
    assert (still.grade, still.sentence) == ("none", "idle has not traded, so there is nothing to judge.")
    for figure in (still.scorecard.sharpe, still.alpha_beta.beta, still.deflated_sharpe.dsr, still.bootstrap.sharpe):
        assert (figure.value, figure.reason.text) == (None, "undefined (the daily returns do not vary)")
    assert still.matched_null.p.reason.text == "not enough data (have 0 closed trades, need 20)"
    assert still.calibration.scores.brier.reason.text == "states no probabilities"
    assert answers(still) == ["no", "unknown", "yes", "unknown", "unknown", "no"]
    assert still.scorecard == evidence.cash


def test_the_report_is_sound_and_survives_json(evidence):
    assert_sound(evidence)
    assert msgspec.json.decode(msgspec.json.encode(evidence), type=Evidence) == evidence


@pytest.mark.parametrize("seed", range(6))
def test_any_season_at_any_moment_agrees_with_the_standings(seed):
    """With births, deaths, faults, holes and part sales. The report itself asserts that its parts add up."""
    _, entries = generated_game(seed, days=4).in_memory()
    steps = [entry.seq for entry in entries if isinstance(entry, Quotes | Reading | Gap)]
    seals = [entry.seq + 1 for entry in entries if isinstance(entry, Seal)]
    for size in (1, seals[0], *steps[1:4], *steps[40::37], len(entries)):
        found, table = judged(entries[:size]), standings(fold(entries[:size]))
        assert_sound(found)
        assert (found.size, found.closed) == (size, table.closed)
        assert found.bitcoin.total_return == pytest.approx(float(table.benchmark) / 500 - 1, abs=1e-4)
        for row, machine in zip(table.machines, found.machines, strict=True):
            parts = machine.attribution
            assert (machine.name, machine.grade, machine.grade_reason.code) == (row.name, "none", "days")
            assert Decimal(machine.profit) == Decimal(row.value) - 500
            assert machine.scorecard.max_drawdown == pytest.approx(row.max_drawdown, abs=1e-5)
            assert machine.trading.closed_trades == row.closed_trades
            assert Decimal(parts.market) + Decimal(parts.timing) - Decimal(parts.costs) == Decimal(parts.profit)
            assert "yes" not in [machine.questions[place].answer for place in (0, 1, 2, 4, 5)]


def test_a_running_season_counts_what_is_still_held(entries):
    churner = judged(before_hour(entries, 35 * 24 + 6)).of("churner")
    assert churner.matched_null.profit == churner.attribution.profit
    assert float(churner.attribution.profit) == pytest.approx(float(churner.profit), abs=0.05)


@pytest.mark.parametrize("missing", [range(950, 1000), range(955, 962)])
def test_a_closing_sale_that_is_late_or_written_off_still_adds_up(missing):
    game = varied_game()
    game.market = market_of(walk(42, volatility=0.012), 42, missing)
    found = judged(play(game))
    assert_sound(found)
    assert found.closed and found.of("churner").matched_null.profit == found.of("churner").profit
    assert all(machine.attribution.profit == machine.profit for machine in found.machines)


def test_many_gaps_give_no_verdict():
    game = varied_game()
    game.market = market_of(walk(40, volatility=0.012), 40, range(300, 400))
    found = judged(play(game), verified=True)
    seer = found.of("seer")
    assert_sound(found)
    assert (found.gap_hours, seer.grade, seer.finding) == (100, "none", "too_gappy")
    assert seer.scorecard.sharpe.reason.text == "not enough data (gaps: have prices for 861 hours, need 913)"
    assert seer.matched_null.p.reason.code == seer.alpha_beta.alpha.reason.code == "gaps"
    assert answers(seer)[1:3] == ["unknown", "no"]


def test_a_constant_price_has_no_timing_and_waiting_saves_the_fees():
    def decide(hour):
        return [{0: say("skip"), 5: say("buy", fraction=0.05), 6: say("sell")}.get(hour % 24, say("hold"))]

    machine = alone(decide, 30, replay_spread=Decimal(0))
    assert machine.waiting.skips == 30
    assert machine.waiting.after_skips.value == machine.waiting.all_days.value == pytest.approx(-0.011928, abs=5e-7)
    assert machine.matched_null.p.reason.text == "undefined (no timing to test)"
    assert machine.trading.wrong_direction.count == 30
    assert machine.drift.overlap.reason.text == "templated reasons"


def test_a_skip_while_holding_is_no_wait():
    assert alone(lambda hour: [say("skip" if hour else "buy")], 3).waiting.skips == 0


def test_errors_and_pauses_are_never_skips():
    def decide(hour):
        if hour < 20 and hour % 2:
            return Failed(cause="crash", detail="") if hour < 10 else [Malformed(robot=None, detail="")]
        if hour in (116, 117, 118, 119):
            return Failed(cause="crash", detail="")
        return [say("buy", fraction=0.05)] if hour < 20 else [say("skip")] if hour < 50 else ()

    season = play(Game(market_of(lambda hour: 100, 5), {"a": by_hour(decide)}, Rules(days=5)))
    choices = judged(before_hour(season, 100)).machines[0].choices
    assert (choices.orders, choices.skips, choices.holds, choices.errors) == (10, 30, 50, 10)
    assert choices.skip_rate.value == pytest.approx(0.889, abs=5e-4)
    assert judged(season).machines[0].choices.pauses == 1


def test_hours_in_which_every_robot_cools_are_pauses():
    def decide(hour):
        return [say("buy", f"g{desk}") for desk in (1, 2, 3, 4)] if hour == 0 else ()

    choices = alone(decide, 2, lambda hour: 100 if hour < 3 else 80).choices
    assert (choices.orders, choices.pauses, choices.holds) == (1, 24, 23)


def test_one_idea_on_four_desks_counts_once():
    def decide(hour):
        return [say("sell" if hour % 2 else "buy", f"g{desk}") for desk in (1, 2, 3, 4)] if hour < 30 else ()

    machine = alone(decide, 2, lambda hour: 103 if hour % 2 else 100)
    assert (machine.trading.closed_trades, machine.gaming.independent_trades) == (60, 15)
    assert machine.warnings == ("few_independent_trades",)


def test_tiny_trades_and_one_bet_pass_the_gates_and_raise_the_warnings():
    def decide(hour):
        if hour < 118:
            return [say("sell", "g2") if hour % 2 else say("buy", "g2", fraction=0.06)]
        return [say("buy" if hour == 120 else "sell")] if hour in (120, 121) else ()

    game = Game(market_of(lambda hour: 120 if hour == 121 else 100, 6), {"a": by_hour(decide)}, Rules(days=6))
    season = play(game)
    assert season[-1].champion == "a"
    assert judged(season).machines[0].warnings == ("low_equal_weight_profit_factor", "no_profit_without_best_three")


STRONG = grade.Grounds(
    profit=True, independent_trades=90, warnings=(), p=0.01, holm_p=0.05, psr=grade.THRESHOLDS.strong_psr
)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "strong"),
        ({"holm_p": 0.051}, "weak"),
        ({"holm_p": None, "p": None}, "weak"),
        ({"psr": grade.THRESHOLDS.strong_psr - 1e-6}, "weak"),
        ({"warnings": ("low_equal_weight_profit_factor",)}, "weak"),
        ({"psr": 0.5, "p": 0.10}, "weak"),
        ({"psr": 0.89, "p": 0.11}, "none"),
        ({"warnings": ("few_independent_trades",), "independent_trades": 19}, "none"),
        ({"warnings": ("no_profit_without_best_three",)}, "none"),
        ({"profit": False}, "none"),
        ({"psr": None}, "none"),
    ],
)
def test_the_grade(changes, expected):
    assert grade.grade(replace(STRONG, **changes)) == expected


@pytest.mark.parametrize("turns", [False, True])
def test_drift_is_found_only_where_the_words_change(turns):
    def decide(hour):
        vocabulary = WORDS[18:] if turns and hour > 400 else WORDS[:22]
        return [say("hold", reason=" ".join(np.random.default_rng(hour).choice(vocabulary, 6)))]

    machine = alone(decide, 25)
    assert (machine.drift.reasons, machine.drift.alert, machine.drift.recent_alert) == (100, turns, turns)
    assert (machine.drift.centroid_distance.value > 0.5) == turns
    assert machine.questions[4].answer == ("no" if turns else "unknown")


def test_regimes_look_only_at_the_days_before():
    def price_at(hour):
        return 100 if hour < 24 * 12 else 120

    season = play(Game(market_of(price_at, 45), {"a": idle}, Rules(days=45)))
    found = judged(season)
    assert ([one.days for one in found.machines[0].regimes], found.days_without_regime) == ([12, 3, 0], 30)
    up, sideways, _ = found.machines[0].regimes
    assert (up.mean_bitcoin_return.value, sideways.mean_return.reason.have) == (0, 3)
    found = judged(season, earlier_closes=dict.fromkeys(range(-720, 0), 130.0))
    assert ([one.days for one in found.machines[0].regimes], found.days_without_regime) == ([12, 21, 12], 0)


def redeclared(entries, mode="replay", **declared):
    opening, change = entries[0], msgspec.structs.replace
    machines = tuple(change(each, **declared.get(each.name, {})) for each in opening.machines)
    return [change(opening, mode=mode, machines=machines), *entries[1:]]


def test_what_an_author_declares_is_held_against_the_machine(entries, evidence):
    backtest = Backtest(hash="x", sharpe=Decimal(40), days=365)
    found = judged(
        redeclared(
            entries,
            seer={"trials": 1000, "lookback_hours": 241, "model": Model(provider="p", name="m", cutoff="2025-01-01")},
            churner={"backtest": backtest, "model": Model(provider="p", name="m", cutoff="2024-12-31")},
            holder={"outside_score": Decimal(3), "model": Model(provider="p", name="m", cutoff="2024-12-31")},
            idle={"outside_score": Decimal(5)},
        ),
        versions=9,
    )
    seer = found.of("seer")
    assert seer.deflated_sharpe.trials == 1009
    assert seer.deflated_sharpe.dsr.value < evidence.of("seer").deflated_sharpe.dsr.value
    assert seer.matched_null.p.reason.text == "not enough data (have 960 hours, need 964)"
    assert found.of("churner").backtest.verdict == "worse_live"
    assert (seer.label, found.of("churner").label) == ("replay, may be remembered", "replay after cutoff")
    assert set(found.comparisons.outside_score) == {"replay after cutoff", "cutoff unknown"}


@pytest.mark.parametrize(("cost", "spend"), [(Decimal("0.25"), "6.00"), (None, None)])
def test_model_spend(cost, spend):

    season = play(Game(market_of(lambda hour: 100, 1), {"a": idle}, Rules(days=1)))
    calls = (ModelCall(conversation="", cost=cost),)
    season = [msgspec.structs.replace(entry, calls=calls) if isinstance(entry, Answer) else entry for entry in season]
    found = judged(season).machines[0].model_cost
    assert (found.calls, found.spend.value, found.profit_after_spend.value) == (24, spend, spend and f"-{spend}")


def test_all_six_questions_can_be_answered_yes_and_each_can_fail():
    price_at = walk(90, volatility=0.02)
    seer = foreseeing(price_at, 90)
    losing = by_hour(lambda hour: [say("buy" if hour % 24 == 1 else "sell", "g2")] if hour % 24 in (1, 2) else ())
    game = Game(market_of(price_at, 90), {"a": lambda *now: [*seer(*now), *losing(*now)]}, Rules())
    declared = {"backtest": Backtest(hash="x", sharpe=Decimal(3), days=365), "model": Model(provider="p", name="m")}
    season = play(game, "live", a=declared)
    study = Repeats(machine_hash="", runs=3, agreement=1, traded_agreement=0.8, label="replay after cutoff")

    machine = judged(season, verified=True, repeats={"a": study}).machines[0]
    assert (machine.grade, machine.warnings, answers(machine)) == ("strong", (), ["yes"] * 6)
    poor = msgspec.structs.replace(study, traded_agreement=0.79, label="replay, may be remembered")
    machine = judged(season, verified=False, repeats={"a": poor}).machines[0]
    assert answers(machine) == ["no", "yes", "no", "yes", "no", "yes"]
    machine = judged(before_hour(season, 45 * 24), repeats={"a": msgspec.structs.replace(study, runs=2)}).machines[0]
    assert answers(machine) == ["yes", "yes", "unknown", "yes", "unknown", "unknown"]


def test_a_season_that_was_ended_early_will_never_be_tracked_live():
    backtest = Backtest(hash="x", sharpe=Decimal(1), days=365)
    game = Game(market_of(lambda hour: 100, 2), {"a": idle})
    running = before_hour(play(game, "live", a={"backtest": backtest}), 30)
    ending = SeasonStop(seq=len(running), hour=START + 30 * HOUR, at=START + 30 * HOUR, reason="enough")
    found = [judged(running), judged([*running, ending])]
    assert [(each.stopped, answers(each.machines[0])[5]) for each in found] == [(False, "unknown"), (True, "no")]


def test_later_candles_change_nothing_that_a_machine_is_shown():

    def shown(price_at):
        game, lines = Game(market_of(price_at, 2), {"a": idle}), []

        class Watcher:
            def ask(self, question):
                season, candles = question.season, messages.candles_part(question.season, question.candles)
                lines.append(messages.start(season, "a", messages.history_part(question.history(HISTORY_CANDLES))))
                lines[-1] += messages.hour(season, "a", candles)
                return Replies({"a": Answered(at=season.hour, decisions=(say("buy", fraction=0.1),))})

        replay_in_memory(game.plan("replay"), game.market, Watcher(), HandClock(game.start))
        return lines

    true = walk(2)
    before, after = shown(true), shown(lambda hour: true(hour) * (2 if hour > 20 else 1))
    assert before[:21] == after[:21] and before[21] != after[21]
