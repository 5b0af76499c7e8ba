import pytest
from hypothesis import given
from hypothesis import strategies as st

from league_sdk import read_decisions
from tests.support.sdk import robot

ONE, TWO = [robot()], [robot("g1"), robot("h2")]


@pytest.mark.parametrize(
    ("reply", "action", "fraction"),
    [
        ('{"action": "buy", "fraction": 0.5, "reason": "up"}', "buy", 0.5),
        ('Sure!\n```json\n{"Action": "SELL", "reason": "a } and a {"}\n```\nAnything else?', "sell", 1),
        (
            'The closes were [1, 2, 3] and {0.5, 0.7}. [{"robot": "g1", "action": "buy", "fraction": "25%"}]',
            "buy",
            0.25,
        ),
        ('<think>Perhaps {"action": "buy"}.</think>{"action": "hold"}', "hold", 1),
        ('Perhaps {"action": "buy"}.</think>Decision: sell', "sell", 1),
        ('The format is {"action": "buy"}. Mine: {"action": "sell"}', "sell", 1),
        ('The format is {"action": "buy"}.\nDecision: hold', "hold", 1),
        ("{'action': 'buy', 'fraction': 0.3, 'reason': 'it\"s up',}", "buy", 0.3),
        ('{"action": "buy", "reason": "a { and a }", "fraction": 0.1,}', "buy", 0.1),
        ("{action: buy, reason: cheap}", "buy", 1),
        ('{"g1": {"action": "buy", "reason": "cut off in the midd', "buy", 1),
        ('{"result": {"decisions": [{"decision": "sell"}]}}', "sell", 1),
        ("**Decision:** BUY 40%, as the trend is up", "buy", 0.4),
        ("g1: comprar - sube", "buy", 1),
        ("g1: sell\r\nThanks", "sell", 1),
        (" Hold. ", "hold", 1),
        ('{"action": "buy", "fraction": 0}', "hold", 1),
    ],
)
def test_a_decision_is_found(reply, action, fraction):
    (decision,) = read_decisions(reply, ONE)
    assert (decision.robot, decision.action, decision.fraction) == ("g1", action, fraction)
    assert decision.reason


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "[0.2, 0.3, 0.5]",
        "I would not buy here.",
        "Buy low and sell high.",
        "The options:\n- buy\n- sell\n- hold",
        "Action: buy, sell or hold",
        "g1: buy or sell",
        "g1: buy - not advisable",
        '{"action": "buy|sell|hold"}',
        '{"action": "do not buy"}',
        '<think>So {"action": "buy"}, unless',
        '{"robot": "g3", "action": "buy"}',
        '{"action": "buy", "fraction": 50}',
        '{"action": "buy", "fraction": NaN}',
        '{"action": "buy", "fraction": 0.',
        '{"action": "buy", "amount": 20}',
        "{'action': 'buy', 'levels': {'stop': 9}, 'fraction': 0.1}",
        pytest.param('{"a":' * 50_000, id="nested"),
        pytest.param("g1: " + " " * 200_000, id="spaces"),
    ],
)
def test_no_decision_is_a_skip_that_says_so(reply):
    (decision,) = read_decisions(reply, ONE)
    assert decision.action == "skip"
    assert decision.reason.startswith("The model")


@pytest.mark.parametrize(
    "reply",
    [
        '{"g1": {"action": "buy", "reason": "up"}, "h2": {"action": "sell", "reason": "down"}}',
        '{"g1": {"action": "buy", "reason": "up"}, "h2": {"action": "sell", "reason": "down", "fore',
        '{"decisions": [{"robot": "H2", "action": "sell", "reason": "down"}, '
        '{"id": "g1", "action": "buy", "reason": "up"}',
        "1. **g1** (BTC-USD): buy - up\n2. **h2**: SELL, down",
    ],
)
def test_each_robot_gets_its_own(reply):
    assert [d[:3] for d in read_decisions(reply, TWO)] == [("g1", "buy", "up"), ("h2", "sell", "down")]


def test_a_reason_that_runs_on_is_kept_as_far_as_it_got():
    assert read_decisions('{"g1": {"action": "buy", "reason": "up and up and', ONE)[0].reason == "up and up and"


def test_a_decision_for_nobody_is_not_given_to_everybody():
    assert [d.action for d in read_decisions('{"action": "buy"}', TWO)] == ["skip", "skip"]
    first, second = read_decisions('{"h2": "buy"}', TWO, "es")
    assert (first.action, second.action) == ("skip", "buy")
    assert "modelo" in first.reason


def test_a_forecast_is_kept_only_if_it_is_a_probability():
    forecasts = [
        read_decisions(f'{{"action": "hold", "forecast": {f}}}', ONE)[0].forecast for f in (0.6, 95000, '"up"')
    ]
    assert forecasts == [0.6, None, None]


PIECES = [
    "{",
    "}",
    "[",
    "]",
    '"',
    ":",
    ",",
    "\n",
    "g1",
    '"action"',
    '"buy"',
    '"fraction"',
    '"robot"',
    "1e999",
    "9" * 5000,
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30))
def test_any_reply_gives_one_valid_decision_a_robot(pieces):
    decisions = read_decisions("".join(pieces), TWO)
    assert [d.robot for d in decisions] == ["g1", "h2"]
    assert all(d.reason.strip() and 0 < d.fraction <= 1 for d in decisions)
