import json
from decimal import Decimal

import pytest

from app.authoring import forge, strategy
from app.authoring.templates import forged
from app.machines.enrolment.manifest import parse_manifest
from app.market.synthetic import generate
from app.rules.entries import Fill
from app.system.errors import BadInput
from league_sdk import Candle, History
from tests.support.authoring import example
from tests.support.house import of_kind, play, variant
from tests.support.sdk import robot
from tests.support.seasons import START

GOOD = json.loads(example("json"))
DESK = GOOD["desks"][0]
RULE = DESK["buy"][0]


def with_desk(**changes):
    return json.dumps(GOOD | {"desks": [DESK | changes]})


def with_rule(**changes):
    return with_desk(buy=[RULE | changes])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I would buy dips.", "no JSON object"),
        (json.dumps(GOOD)[:-9], "not whole JSON"),
        (with_rule(indicator="__import__('os')"), "must be one of"),
        (with_rule(value=130), "between 0 and 100"),
        (with_rule(value=float("nan")), "between 0 and 100"),
        (with_rule(hours=5000), "desks[0].buy[0].hours"),
        (with_rule(code="print(1)"), "unknown field"),
        (json.dumps({"name": "Dips"} | GOOD), "unknown field `name`"),
        (with_desk(buy=[]), "desks[0].buy"),
        (with_desk(buy=[RULE, RULE | {"is": "above", "value": 70}]), "never hold together"),
        (with_desk(sell=[RULE]), "both"),
        (with_desk(stop_loss_percent=0.06), "stop_loss_percent"),
        (json.dumps(GOOD | {"desks": [DESK, DESK]}), "copy each other"),
        (json.dumps(GOOD | {"version": 2}), "version"),
        (json.dumps(GOOD | {"summary": "\ud800"}), "surrogate"),
        ("x" * 100_001, "limit"),
    ],
    ids=range(16),
)
def test_an_invalid_strategy_is_refused_with_its_cause(text, words):
    with pytest.raises(strategy.Invalid) as error:
        strategy.parse(text)
    assert words in str(error.value)


def test_a_strategy_is_found_in_a_chatty_reply():
    reply = (
        f"<think>{with_rule(value=10)}</think>Here [1, 2] it is:\n```json\n{with_rule(value=20, indicator='RSI')}\n```"
    )
    assert strategy.parse(reply).desks[0].buy == (strategy.Rule(indicator="rsi", hours=14, test="below", value=20),)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_frozen_and_its_summary_stays_text(tmp_path, encoding):
    summary = 'Añejo 🎲 "\\\ncommand = ["sh"]'
    (tmp_path / "in.json").write_text(json.dumps(GOOD | {"summary": summary}, ensure_ascii=False), encoding)
    forge.freeze(tmp_path / "dips", forge.read_design(tmp_path / "in.json"))
    manifest = parse_manifest((tmp_path / "dips" / "agent.toml").read_bytes(), "dips")
    assert (manifest.command, manifest.description) == (("python", "agent.py"), summary.replace("\n", " "))
    assert manifest.lookback_hours == 48
    assert json.loads((tmp_path / "dips" / "strategy.json").read_bytes())["desks"] == GOOD["desks"]
    with pytest.raises(BadInput, match="can't be read"):
        forge.read_design(tmp_path)


def history(*closes):
    return History("X", [Candle(hour, close, close, close, close, close) for hour, close in enumerate(closes)])


def test_each_indicator_of_the_language_is_played_in_its_stated_unit():
    played = {name: read(history(100, 80, 120), 2, 0) for name, read in forged.INDICATORS.items()}
    assert played.keys() == strategy.INDICATORS.keys()
    assert played == pytest.approx(
        {
            "change": 20,
            "mean_gap": 20,
            "trend": 100 / 11,
            "rsi": 200 / 3,
            "zscore": 1,
            "range_position": 100,
            "volatility": 31.43043,
            "volume_ratio": 1.2,
        }
    )


@pytest.mark.parametrize(("test", "actions"), [("above", "hold buy buy"), ("crosses_above", "hold buy hold")])
def test_a_crossing_holds_for_one_candle(test, actions):
    machine = forged.Forged(json.loads(with_rule(indicator="change", hours=2, value=5, **{"is": test})))
    closes = 100, 100, 100, 100, 110, 120
    assert [machine.decide(robot(), history(*closes[:count])).action for count in (4, 5, 6)] == actions.split()


@pytest.mark.parametrize(
    ("account", "reason"),
    [
        ({"value": "93"}, "Stop loss, at -7.0%."),
        ({"value": "109"}, "Profit taken, at +9.0%."),
        ({"opened_at": "2024-12-26T00:10:00Z"}, "Its 120 hours are up."),
        ({}, "No rule to sell is met."),
    ],
)
def test_the_limits_sell(account, reason):
    holder = robot(**{"cash": "0", "quantity": "1", "cost": "100", "value": "100"} | account)
    decision = forged.Forged(GOOD).decide(holder, history(*[1] * 50))
    assert (decision.action, decision.reason) == ("sell" if account else "hold", reason)


def test_it_trades_at_its_own_desk_and_stake():
    machine = variant(forged.Forged, __init__=lambda self: forged.Forged.__init__(self, GOOD))
    fills = of_kind(play({"dips": machine}, generate(START, 10, 0), 10)[1], Fill)
    assert {fill.robot for fill in fills} == {"g1"}
    assert abs(fills[0].amount - 100) < Decimal("0.01")
