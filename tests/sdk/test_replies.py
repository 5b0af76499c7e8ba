"""The fields are the order. Every case here is model-labelled."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from league_sdk import read_advice, read_decisions
from league_sdk._replies import CutOffText
from tests.support.sdk import robot

ONE, TWO = [robot()], [robot("g1"), robot("h2")]
BUY = '{"g1": {"action": "buy", "fraction": 0.5, "reason": "a } and a {"}}'
DRAFT = '{"g1": {"action": "sell", "fraction": 1}}'


@pytest.mark.parametrize(
    "reply",
    [
        BUY,
        f"\r\n  {BUY}\r\n",
        json.dumps(json.loads(BUY), indent=2),
        f"Sure! My answer:\n```json\n{BUY}\n```\n",
        f"```JSON{BUY}```",
        f"A draft:\n{DRAFT}\nNo.\n{BUY}",
        f"<think>\n{DRAFT}\n</think>{BUY}",
        f"<mm:think>{DRAFT}</mm:think> {BUY}",
        f"[THINK]{DRAFT}[/THINK]{BUY}",
        f"◁think▷{DRAFT}◁/think▷{BUY}",
        f"<|channel|>analysis<|message|>{DRAFT}<|end|><|channel|>final<|message|>{BUY}",
        f"With no opening tag.</think>\n\n{BUY}",
        '{"Action": " BUY", "Fraction": 0.5, "reason": "a } and a {"}',
        '{"g1": {"action": "buy", "fraction": 0.5, "reason": "a } and a {"}, "g9": {}, "note": 7}',
    ],
)
def test_the_answer_is_the_object_that_ends_the_reply(reply):
    assert read_decisions(reply, ONE)[0][:4] == ("g1", "buy", "a } and a {", 0.5)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        *((text, "does not end with") for text in ("", "buy", "g1: buy", "g1: buy 25% - up", f"[{BUY}]", BUY[:-1])),
        (f"{BUY}\nOn reflection, hold.", "does not end with"),
        (f"You asked for {BUY}", "does not end with"),
        (f"> {BUY}", "does not end with"),
        (BUY.replace('"', "'"), "does not end with"),
        (CutOffText(BUY), "cut off"),
        (f"<mm:think>A draft:\n\n{BUY}\n\n", "cut off"),
        (f"<think>Hm.</think><think>\n{BUY}", "cut off"),
        (f'{{"analysts": [\n{BUY}', "cut off"),
        ('{"g2": {"action": "buy", "fraction": 1}}', "no decision"),
        ('{"g1": "buy"}', "no decision"),
        (f'{BUY[:-1]}, "g1": {{"action": "hold"}}}}', "no decision"),
        ('{"action": "short", "fraction": 1}', "its action"),
        ('{"action": "hold", "action": "buy", "fraction": 1}', "its action"),
        ('{"action": "buy", "fraction": 1, "limit": 90000}', "not known"),
        (f'{BUY[:-1]}, "condition": "only on a dip"}}', "not known"),
        ('{"action": "buy", "reason": "Dip a toe in."}', "its fraction"),
        ('{"action": "buy", "fraction": 1, "fraction": 0.1}', "its fraction"),
        *(
            (f'{{"action": "sell", "fraction": {size}}}', "its fraction")
            for size in ("0", "-1", "25", '"25%"', "true", "null", "NaN", "1e999", "[1]")
        ),
    ],
)
def test_anything_else_skips_and_says_why(reply, why):
    advice = read_advice(reply, ONE)
    assert advice.decisions[0].action == "skip" and why in advice.decisions[0].reason
    assert advice.failure == ("cut_off" if why == "cut off" else "unreadable")


@given(st.text(), st.sampled_from(["buy", "sell"]))
def test_a_reason_is_never_read(reason, action):
    reply = json.dumps({"g1": {"action": action, "fraction": 1, "reason": f"Only half, if it dips. {reason}"}})
    (decision,) = read_decisions(reply, ONE)
    assert (decision.action, decision.fraction) == (action, 1)


PIECES = [*'{}[]":,\n', "g1", '"action"', '"buy"', '"fraction"', "1e999", "9" * 5000, "{\n" * 3000, BUY, "</think>"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12))
def test_any_reply_gives_one_valid_decision_a_robot(pieces):
    decisions = read_decisions("".join(pieces), TWO)
    assert [d.robot for d in decisions] == ["g1", "h2"]
    assert all(d.reason.strip() and 0 < d.fraction <= 1 for d in decisions)


@pytest.mark.parametrize(("name", "count"), [("wrong-orders", 26), ("fields-decide", 8)])
def test_the_known_cases_come_out_right(shared, name, count):
    cases = [json.loads(line) for line in (shared / f"cases/replies/{name}.jsonl").read_bytes().splitlines()]
    assert len(cases) == count
    for case in cases:
        (decision,) = read_decisions(case["reply"], [robot(cash="125", quantity="0.001", value="225", cost="100")])
        right = [(each["action"], each.get("fraction", 1)) for each in case["one_of"]]
        assert (decision.action, decision.fraction) in right, case["reply"]


def test_each_robot_is_read_alone_and_a_decision_for_no_robot_is_for_none_of_two():
    reply = '{"g1": {"action": "buy", "usd": 5}, "h2": {"action": "hold", "mood": 1, "breed": "eth", "forecast": 0.6}}'
    advice = read_advice(reply, TWO, "es")
    assert [(each.action, each.forecast) for each in advice.decisions] == [("skip", None), ("hold", 0.6)]
    assert (advice.unreadable, advice.children) == ({"g1": "la orden lleva un campo desconocido"}, {"h2": "ETH-USD"})
    assert [each.action for each in read_decisions('{"action": "buy", "fraction": 1}', TWO)] == ["skip", "skip"]


def test_a_bad_prediction_is_left_out_alone_and_costs_no_order():
    said = {"BTC-USD": {"up": 55, "wider": 0.3, "down": 1}, "ETH": {"up": 0}, "SOL-USD": "up", "XYZ-USD": {"up": 1}}
    for predictions, read in ((said, {"BTC-USD": {"wider": 0.3}, "ETH-USD": {"up": 0}}), ("None.", {})):
        reply = json.dumps(json.loads(BUY) | {"predictions": predictions})
        advice = read_advice(reply, ONE, coins=["BTC-USD", "ETH-USD", "SOL-USD"])
        assert (advice.decisions[0].action, advice.predictions, advice.failure) == ("buy", read, None)
