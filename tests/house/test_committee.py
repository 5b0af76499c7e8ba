import json

from app.market.synthetic import generate
from app.rules.entries import Answer, Fill, Refusal
from tests.support.house import Model, house, of_kind, play
from tests.support.sdk import account, start, started
from tests.support.seasons import START

MARKET = generate(START, 2, 0)


def decisions(entries):
    return [decision for answer in of_kind(entries, Answer) for decision in answer.decisions]


def test_with_no_model_every_reason_says_that_the_analysts_vote():
    said = decisions(play({"committee": house("committee")}, MARKET, 2)[1])
    assert said
    assert all(decision.reason.startswith("No model is configured, so the analysts vote") for decision in said)


def test_the_model_decides_for_all_in_one_call_an_hour():
    def contrary(asked):
        holds = "g2 (holds" in asked["messages"][0]["content"]
        order = {"action": "sell" if holds else "buy", "fraction": 1, "reason": "The chair says so."}
        reply = {"g1": {"action": "skip"}, "g2": order, "g3": order | {"action": "sell"}, "g4": {"action": "hold"}}
        return {"text": f"Here you are:\n```json\n{json.dumps(reply)}\n```"}

    model = Model(contrary)
    entries = play({"committee": house("committee")}, MARKET, 2, model=model)[1]
    assert len(model.asked) == 48
    assert {(f.robot, f.reason) for f in of_kind(entries, Fill) if not f.forced} == {("g2", "The chair says so.")}
    assert {d.action for d in decisions(entries) if d.robot == "g1"} == {"skip"}
    assert of_kind(entries, Refusal) == []
    assert max(len(asked["messages"][0]["content"]) for asked in model.asked) < 1200


def test_the_prompt_carries_the_risk_feedback():
    model = Model(lambda asked: {"text": ""})
    ask = started(house("committee")(), start(candles=400, model={"name": "m"}), model)
    results = [
        {"kind": "fill", "robot": "g1", "result": "-12.5"},
        {"kind": "refusal", "robot": "g1", "cause": "under_minimum"},
        {"kind": "brake", "robot": "g2"},
    ]
    ask(0, [account(cash="450", value="450")], results=results)
    ask(1, [account(cash="450", value="450")])
    prompt = model.asked[-1]["messages"][0]["content"]
    for fact in ("10.0% under its peak", "g1 -12.50", "g1 refused (under minimum), g2 brake", "costs 1.2%"):
        assert fact in prompt
