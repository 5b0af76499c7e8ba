"""An operator with the real key patches the engine, to cheat once.

The engine's fold takes entries at their word, so every later balance, hash, signature and exported file agrees with
the forgery. Only playing the rules again can find it.
"""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

import pytest
from msgspec.structs import replace

from app.rules import entries as kinds
from app.rules import orders
from app.rules.book import HOUR
from app.rules.records import Decision, Gates
from app.rules.step import Step
from tests.support.exports import eventful_game, fault_of, replayed, verified
from tests.support.seasons import BTC

MINUTE = timedelta(minutes=1)
FORGERIES = {}


@dataclass
class Forgery:
    rule: str
    kind: type
    change: object
    blamed: int


def forgery(rule, kind, blamed=0):
    """`change(entry, season)` gives what to record instead of the first entry of `kind` that suits it, or None.

    The verifier must name `rule`, and the entry that stands `blamed` places after where the honest one would have.
    """

    def register(change):
        FORGERIES[change.__name__] = Forgery(rule, kind, change, blamed)

    return register


def redealt(fill, deal):
    return [replace(fill, price=deal.price, quantity=deal.quantity, fee=deal.fee, amount=deal.amount)]


def with_quote(entry, **changes):
    return [replace(entry, quotes=entry.quotes | {BTC: replace(entry.quotes[BTC], **changes)})]


def with_last_result(entry, **changes):
    return [replace(entry, results=(*entry.results[:-1], replace(entry.results[-1], **changes)))]


@forgery("fill_price", kinds.Fill)
def a_better_fill(fill, season):
    return redealt(fill, orders.buying(fill.amount, fill.price * Decimal("0.99"), season.rules))


@forgery("fill_price", kinds.Fill)
def a_sale_at_the_ask(fill, season):
    if fill.side == "sell" and fill.result is not None:
        deal = orders.selling(fill.quantity, fill.price * Decimal("1.0004"), season.rules)
        return redealt(replace(fill, result=fill.result + deal.amount - fill.amount), deal)


@forgery("fee", kinds.Fill)
def a_skipped_fee(fill, season):
    return [replace(fill, fee=fill.fee * 0, amount=fill.amount - fill.fee)]


@forgery("cash", kinds.Fill)
def a_fee_recorded_and_not_paid(fill, season):
    return [replace(fill, amount=fill.amount - fill.fee)]


@forgery("cash", kinds.Fill)
def rounding_in_the_robots_favour(fill, season):
    return [replace(fill, amount=fill.amount - Decimal("0.00000001"))]


@forgery("size", kinds.Fill)
def leverage(fill, season):
    return redealt(fill, orders.buying(3 * fill.amount, fill.price, season.rules))


@forgery("size", kinds.Fill)
def a_buy_past_the_probation_cap(fill, season):
    robot = season.machines[fill.machine].robots[fill.robot]
    if robot.probation and fill.side == "buy" and robot.cash > fill.amount + Decimal("0.1"):
        return redealt(fill, orders.buying(robot.cash, fill.price, season.rules))


@forgery("timing", kinds.Fill)
def an_early_fill(fill, season):
    return [replace(fill, time=fill.hour + MINUTE)]


@forgery("timing", kinds.Quotes)
def a_quote_from_before_the_window(entry, season):
    return with_quote(entry, time=entry.hour + 9 * MINUTE)


@forgery("quote", kinds.Quotes)
def a_quote_without_a_spread(entry, season):
    return with_quote(entry, ask=entry.quotes[BTC].bid)


@forgery("fill", kinds.Fill)
def a_fill_with_no_decision(fill, season):
    return [replace(fill, machine="idle"), fill] if fill.machine == "seer" and fill.robot == "g1" else None


@forgery("fill", kinds.Fill)
def a_losing_trade_left_out(fill, season):
    if fill.machine == "turncoat" and fill.side == "buy" and fill.hour > season.start + 31 * HOUR:
        return []


@forgery("fill", kinds.Fill)
def a_sale_at_a_loss_left_out(fill, season):
    return [] if fill.result is not None and fill.result < 0 and not fill.forced else None


@forgery("fill", kinds.Fill)
def a_forced_sale_put_off(fill, season):
    return [] if fill.forced == "brake" else None


@forgery("fill", kinds.Fill)
def a_good_order_refused(fill, season):
    return [kinds.Refusal(hour=fill.hour, machine=fill.machine, robot=fill.robot, of="order", cause="under_minimum")]


@forgery("fill", kinds.Fill)
def an_order_expired_beside_its_quote(fill, season):
    return [kinds.Expiry(hour=fill.hour, machine=fill.machine, robot=fill.robot, side=fill.side)]


@forgery("trade", kinds.Fill)
def a_loss_counted_as_a_win(fill, season):
    return [replace(fill, result=-fill.result)] if fill.result is not None and fill.result < 0 else None


@forgery("decision", kinds.Seal, blamed=1)
def a_decision_after_the_seal(seal, season):
    decision = Decision(robot="g1", action="buy", reason="with hindsight")
    return [seal, kinds.Answer(hour=seal.hour, machine="idle", at=seal.at, decisions=(decision,), calls=())]


@forgery("decision", kinds.Answer, blamed=1)
def two_answers_to_choose_from(answer, season):
    return [answer, answer] if answer.machine == "seer" else None


@forgery("decision", kinds.Answer)
def a_buy_and_a_sale_to_choose_from(answer, season):
    both = tuple(Decision(robot="g1", action=action, reason="either") for action in ("buy", "sell"))
    return [replace(answer, decisions=both)]


@forgery("decision", kinds.Answer)
def a_cooling_guardian_trades(answer, season):
    for robot in season.machines[answer.machine].robots.values():
        if robot.status == "cooling":
            return [replace(answer, decisions=(Decision(robot=robot.id, action="buy", reason="anyway"),))]


@forgery("decision", kinds.Answer)
def a_machine_not_asked(answer, season):
    return [] if answer.machine == "seer" else None


@forgery("refusal", kinds.Answer, blamed=1)
def a_good_decision_refused(answer, season):
    if answer.machine == "seer" and answer.decisions:
        last = answer.decisions[-1]
        where = {"hour": answer.hour, "machine": "seer", "robot": last.robot}
        refusal = kinds.Refusal(**where, of="decision", cause="not_active", decision=last)
        return [replace(answer, decisions=answer.decisions[:-1]), refusal]


@forgery("sit_out", kinds.Answer)
def a_rival_benched(answer, season):
    return [kinds.SitOut(hour=answer.hour, machine="seer")] if answer.machine == "seer" else None


@forgery("timing", kinds.Answer)
def a_late_answer(answer, season):
    return [replace(answer, at=answer.hour + 11 * MINUTE)]


@forgery("timing", kinds.Seal)
def a_seal_after_the_price(seal, season):
    return [replace(seal, at=seal.hour + 11 * MINUTE)]


@forgery("brake", kinds.Brake)
def an_ignored_brake(brake, season):
    return []


@forgery("brake", kinds.Reading, blamed=1)
def a_brake_lifted_early(reading, season):
    for robot in season.machines["erratic"].robots.values():
        if robot.cooled_at == reading.hour - HOUR and not robot.quantity and robot.id == "g1":
            return [reading, kinds.Resume(hour=reading.hour, machine="erratic", robot=robot.id)]


@forgery("brake", kinds.Baseline)
def a_baseline_set_low(entry, season):
    return [replace(entry, baseline=entry.baseline - 20)]


@forgery("death", kinds.Death)
def an_ignored_death(death, season):
    return []


@forgery("death", kinds.Transfer)
def an_inheritance_that_grew(transfer, season):
    return [replace(transfer, amount=transfer.amount + 10)]


@forgery("birth", kinds.Refusal)
def an_unearned_child(refusal, season):
    machine = season.machines[refusal.machine]
    if refusal.cause == "not_earned":
        parent, stake = machine.robots[refusal.robot], Decimal("25.00000000")
        child = {"robot": f"h{machine.births + 1}", "parent": parent.id, "desk": parent.desk, "coin": "ETH-USD"}
        return [kinds.Birth(hour=refusal.hour, machine=machine.name, **child, stake=stake, parent_baseline=stake)]


@forgery("birth", kinds.Birth)
def an_overfunded_child(birth, season):
    return [replace(birth, stake=birth.stake + 25)]


@forgery("birth", kinds.Birth)
def a_child_denied(birth, season):
    return [kinds.Refusal(hour=birth.hour, machine=birth.machine, robot=birth.parent, of="birth", cause="not_earned")]


@forgery("probation", kinds.Birth, blamed=1)
def probation_ended_at_birth(birth, season):
    if birth.parent == "g4":
        return [birth, kinds.ProbationEnd(hour=birth.hour, machine=birth.machine, robot=birth.robot)]


@forgery("cash", kinds.Fill)
def money_from_nowhere(fill, season):
    if fill.result is not None:
        return [replace(fill, amount=fill.amount + 100, result=fill.result + 100)]


@forgery("reading", kinds.Reading)
def a_reading_that_hides_a_fall(reading, season):
    values = reading.values["erratic"]
    if values["g1"] < 195:
        return [replace(reading, values=reading.values | {"erratic": values | {"g1": values["g1"] + 5}})]


@forgery("benchmark", kinds.Benchmark)
def a_benchmark_made_easy_to_beat(entry, season):
    return redealt(entry, orders.buying(entry.amount, entry.price * 2, season.rules))


@forgery("diary", kinds.DayClose)
def a_false_diary_line(day, season):
    return [replace(day, winners=day.losers, losers=day.winners)]


@forgery("diary", kinds.DayClose)
def a_brake_kept_out_of_the_diary(day, season):
    return [replace(day, brakes=())] if day.brakes else None


@forgery("results", kinds.SeasonClose)
def a_false_graduation(close, season):
    gates = Gates(profit=True, trades=True, profit_factor=True, drawdown=True, beats_btc=True)
    return with_last_result(close, gates=gates, graduated=True)


@forgery("results", kinds.SeasonClose)
def false_points(close, season):
    return with_last_result(close, points=Decimal("10.00000000"))


@forgery("champion", kinds.SeasonClose)
def a_false_champion(close, season):
    return [replace(close, champion="idle")]


@forgery("coverage", kinds.SeasonClose)
def a_gap_hidden_from_the_coverage(close, season):
    return [replace(close, covered_hours=close.counted_hours)]


def test_the_unpatched_engine_verifies(honest):
    assert verified(honest.path).standings["closed"]


# One forgery of each rule is quick.
FIRSTS = {forged.rule: name for name, forged in reversed(FORGERIES.items())}.values()


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in FIRSTS else pytest.mark.full) for name in FORGERIES]
)
def test_the_verifier_names_the_rule_and_the_entry(name, tmp_path, monkeypatch):
    forged, honestly, places = FORGERIES[name], Step.record, []

    def record(step, entry):
        instead = forged.change(entry, step.season) if type(entry) is forged.kind and not places else None
        if instead is not None:
            places.append(step.season.size)
        for one in [entry] if instead is None else instead:
            honestly(step, one)

    monkeypatch.setattr(Step, "record", record)
    export = replayed(eventful_game(), tmp_path)
    assert places, "the season gave this forgery no chance"
    assert fault_of(export.path) == (forged.rule, places[0] + forged.blamed)


@pytest.mark.parametrize("honest_quote", ["kept", "withheld"])
def test_a_replay_on_other_quotes_than_its_candles_give(honest_quote, tmp_path, monkeypatch):
    game, places = eventful_game(), []
    true_quote = game.market.quote

    def quote(hour, coin, rules):
        real = true_quote(hour, coin, rules)
        if (hour, coin) != (game.start + 2 * HOUR, BTC):
            return real
        places.append(hour)
        return None if honest_quote == "withheld" else replace(real, bid=real.bid * 2, ask=real.ask * 2)

    monkeypatch.setattr(game.market, "quote", quote)
    export = replayed(game, tmp_path)
    quotes = [entry["seq"] for entry in export.entries if entry["kind"] == "quotes"]
    assert fault_of(export.path) == ("quote", quotes[2])
