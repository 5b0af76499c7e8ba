from decimal import Decimal

import pytest

from app.rules.entries import Birth, Death, Fill, Refusal
from league_sdk import Machine
from tests.support.house import Model, of_kind, play, variant
from tests.support.sdk import account, robot, start, started
from tests.support.seasons import BTC, wild_market

HALF_IN = {"cash": "100", "quantity": "1", "value": "200", "cost": "80", "opened_at": "2024-12-31T19:10:00Z"}


def deciding(decide, **attributes):
    return variant(Machine, decide=lambda self, robot, history: decide(robot), **attributes)


def test_a_robots_figures():
    half_in = robot(**HALF_IN)
    assert (half_in.holding, half_in.weight, half_in.gain) == (True, 0.5, 0.25)
    assert half_in.hours_held == pytest.approx(4 + 50 / 60)


@pytest.mark.parametrize(
    ("order", "action", "fraction"),
    [
        (lambda r: r.buy("why", dollars=25), "buy", 0.25),
        (lambda r: r.buy("why", dollars=900), "buy", 1),
        (lambda r: r.buy("why", dollars=0), "hold", 1),
        (lambda r: r.sell("why", dollars=10), "sell", 0.1),
        (lambda r: r.target(0.75, "why"), "buy", 0.5),
        (lambda r: r.target(0.1, "why"), "sell", 0.8),
        (lambda r: r.target(0, "why"), "sell", 1),
        (lambda r: r.target(0.53, "why"), "hold", 1),
        (lambda r: r.target(0.51, "why", tolerance=0), "hold", 1),
    ],
)
def test_sizing(order, action, fraction):
    decision = order(robot(**HALF_IN))
    assert (decision.action, decision.fraction) == (action, fraction)


@pytest.mark.parametrize("size", [{"fraction": 50}, {"fraction": float("nan")}, {"dollars": -1}])
def test_an_impossible_size_raises(size):
    with pytest.raises(ValueError, match="fraction"):
        robot().buy("why", **size)


def test_an_order_of_exactly_the_minimum_fills():
    machine = deciding(lambda robot: robot.buy("why", dollars=5) if robot.id == "g1" else None)
    _, entries = play({"a": machine}, wild_market(1, 1, volatility=0.001), 1)
    buys = [fill.amount for fill in of_kind(entries, Fill) if fill.side == "buy"]
    assert len(buys) == 24
    assert all(abs(amount - 5) < Decimal("0.001") for amount in buys)


def test_only_robots_that_can_act_are_asked():
    robots = [account("g1"), account("g2", status="cooling"), account("h1", coin="ETH-USD", parent="g1")]
    ask = started(deciding(lambda robot: robot.hold("why"))(), start(coins=(BTC, "ETH-USD")))
    assert ask(0, robots) == [{"robot": "g1", "action": "hold", "reason": "why"}]


def test_it_skips_until_warm():
    ask = started(deciding(lambda robot: robot.buy("why"), warm_up=5)(), start(language="es"))
    assert ask(0) == [{"robot": "g1", "action": "skip", "reason": "Tiene 4 velas y necesita 5."}]
    assert ask(1)[0]["action"] == "buy"


def test_waiting_is_repeated_only_so_often_and_orders_always():
    actions = iter(["hold"] * 4 + ["skip", "buy", "buy"])
    ask = started(deciding(lambda robot: getattr(robot, next(actions))("why"), repeat_hours=3)())
    assert [len(ask(hour)) for hour in range(7)] == [1, 0, 0, 1, 1, 1, 1]


def test_something_that_is_no_decision_is_named():
    with pytest.raises(TypeError, match="this is 'buy'"):
        started(deciding(lambda robot: "buy")())()


def test_an_attribute_of_the_sdk_is_not_silently_taken_from_the_author():
    class Pickled(Machine):
        def __init__(self):
            self.model = "my classifier"

    machine = Pickled()
    started(machine, start(model={"name": "big"}))
    assert (machine.model, machine.model_name) == ("my classifier", "big")


def test_hunters_run_the_parents_method_and_no_place_is_asked_for_twice():
    market = wild_market(3, 8)

    class Seer(Machine):
        def decide(self, robot, history):
            series, now = market.hourly[robot.coin], history.candles[-1].time
            rising = series[now + 7200].open > series[now + 3600].open * Decimal("1.04")
            if robot.holding:
                return robot.sell("as foreseen")
            return robot.buy("as foreseen") if rising == (robot.parent is None) else None

        def breed(self, robot, coins):
            return coins[0]

    _, entries = play({"a": Seer}, market, 8)
    assert len(of_kind(entries, Birth)) == 8
    assert of_kind(entries, Death)
    assert any(fill.robot == "h1" and fill.coin != BTC for fill in of_kind(entries, Fill))
    assert [refusal for refusal in of_kind(entries, Refusal) if refusal.of == "birth"] == []


def test_one_call_decides_for_all_and_an_error_is_a_skip():
    orders = '{"g1": {"action": "buy", "fraction": 1}, "g2": {"action": "sell", "fraction": 1}}'
    answers = iter([{"text": orders}, {"error": "the budget is spent"}])
    model, robots = Model(lambda asked: next(answers)), [account("g1"), account("g2", **HALF_IN)]
    machine = variant(Machine, decide_all=lambda self, robots: self.consult("Well?", robots))()
    ask = started(machine, model=model)
    assert [d["action"] for d in ask(0, robots)] == ["buy", "sell"]
    (asked,) = model.asked
    offered = {id: part["properties"]["action"]["enum"] for id, part in asked["schema"]["properties"].items()}
    assert offered == {"g1": ["buy", "hold", "skip"], "g2": ["buy", "sell", "hold", "skip"]}
    assert {(d["action"], d["reason"]) for d in ask(1, robots)} == {
        ("skip", "The model did not answer: the budget is spent")
    }
