import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from league_sdk import read_advice, read_decisions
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
        ("{'action': 'buy', 'fraction': 0.3, 'reason': 'it\"s up',}", "buy", 0.3),
        ('{"action": "buy", "reason": "a { and a }", "fraction": 0.1,}', "buy", 0.1),
        ("{action: buy, reason: cheap}", "buy", 1),
        ('{"g1": {"action": "buy", "reason": "cut off in the midd', "buy", 1),
        ('{"result": {"decisions": [{"decision": "sell"}]}}', "sell", 1),
        ("**Decision:** BUY 40%, as the trend is up", "buy", 0.4),
        ("g1: comprar - sube", "buy", 1),
        ("g1: sell\r\nThanks", "sell", 1),
        ("g1: buy - the trend is up", "buy", 1),
        ("g1: buy - up 3% today, RSI at 55 and the price is above its 24-hour average", "buy", 1),
        ("g1: sell - momentum is fading and the trend is no longer up", "sell", 1),
        ("g1: sell all (taking profit)", "sell", 1),
        ("g1: buy BTC 25% - Bitcoin is breaking out", "buy", 0.25),
        ("g1: buy because it is not overbought", "buy", 1),
        ("g1: vender - la tendencia es bajista", "sell", 1),
        ("**g1**\n- Action: buy\n- Fraction: 30%\n- Forecast: 0.6\n- Reason: early breakout", "buy", 0.3),
        (
            'Here is my decision:\n```json\n{"g1": {"action": "buy", "reason": "RSI is 28, so it may bounce"}}\n```',
            "buy",
            1,
        ),
        ('g1: {"action": "buy", "symbol": "BTCUSDT", "confidence": 0.8}', "buy", 1),
        ('It is up, but not by much. I will risk a fifth.\n\n{"action": "buy", "fraction": 0.2}', "buy", 0.2),
        ('## Analysis\n- the trend is up\n\n```json\n{"action": "buy", "fraction": 0.2}\n```', "buy", 0.2),
        (
            '{"g1": {"action": "buy", "fraction": 0.5, "reason": "Not overbought, though volume could fade"}}',
            "buy",
            0.5,
        ),
        ('{"g1": {"action": "buy", "fraction": 1, "reason": "up"}, "note": "Sell half if it falls 3%."}', "buy", 1),
        ('{"acción": "comprar", "fracción": 0.2, "motivo": "sube"}', "buy", 0.2),
        ('{"action": "hold", "stop_loss": 5}\nI may buy later.', "hold", 1),
        ('{"action": "sell"}\nAction: sell', "sell", 1),
        ('Here is the JSON for this round:\n{"action": "sell"}', "sell", 1),
        ("g1: sell 50% - taking partial profits", "sell", 0.5),
        ("g1 -> buy $BTC 25 % of cash - RSI(14) at 28, up 3% in 24 hours", "buy", 0.25),
        ('\ufeff{"action": "buy", "reason": "The trend remains strong"}<|im_end|>', "buy", 1),
        ('{"action": "buy", "fraction": 0.25, "reason": "Uptrend. Exit if it falls below 93,000.5"}', "buy", 0.25),
        ('{"action": "buy", "fraction": 0.25, "reason": "Price action: a 2% dip, so buy 25%"}', "buy", 0.25),
        ('{"action": "sell", "fraction": 1, "reason": "Exit at 2.5% loss, and stay in cash"}', "sell", 1),
        ('{"action": "sell", "fraction": 0.5, "reason": "Sell half; buy again on a dip"}', "sell", 0.5),
        ('{"action": "buy", "fraction": 0.5, "confidence": "low", "reason": "Holding support"}', "buy", 0.5),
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


# Model-labelled. None of these may trade, and each is filed under the cause that its skip must name.
IN_DOUBT = {
    "not known": [
        '{"action": "buy", "usd": 20}',
        '{"action": "buy", "limit_price": 90000, "fraction": 0.5}',
        '{"action": "sell", "execute": false}',
        '{"action": "buy", "size": null}',
        '{"action": "buy", "fraction": {"of": "cash", "value": 0.1}}',
        "{action: buy, leverage: 3}",
    ],
    "size": [
        '{"action": "buy", "fraction": "half"}',
        '{"action": "buy", "fraction": true}',
        '{"action": "buy", "fraction": "$0.5"}',
        '{"action": "buy", "fraction": -0.5}',
        '{"action": "buy", "reason": "put in $20 to test the breakout"}',
        '{"action": "sell", "reason": "taking half of the profit"}',
        "g1: sell - half, to lock in gains",
        "g1: buy - the trend is up, 0.2 of the cash",
        "g1: buy - strong, 20%",
        "g1: buy - a little, on momentum",
        "g1: buy - up to 30% on this trend",
        "g1: sell - trimming into strength",
        "g1: vender - la mitad, por el riesgo",
        'I will put in $20.\n{"action": "buy"}',
        "Size: 10%.\ng1: buy",
        "g1: sell - close 50% to lock in profit",
        "g1: sell 50% of cash",
        '{"action": "buy", "fraction": null}',
        '{"action": "sell", "reason": "Taking some profit off the table"}',
        '{"action": "sell", "reason": "Cut exposure by -25%"}',
        '{"action": "buy", "reason": "DCA: first tranche"}',
        '{"action": "buy", "confidence": "low, use 10% only"}',
    ],
    "condition": [
        '{"action": "buy", "fraction": 0.5, "reason": "only if it closes above the high"}',
        '{"action": "buy", "reason": "when RSI falls under 30"}',
        '{"action": "sell", "reason": "sell if it loses support"}',
        '{"action": "comprar", "motivo": "solo si rompe el máximo"}',
        "g1: buy - on a pullback",
        "g1: buy - above the high",
        "g1: buy - pending a breakout",
        "g1: sell - should the trend turn",
        "g1: buy - next hour, as the trend is up",
        "g1: comprar - cuando suba",
        "g1: buy - needs a close above resistance",
        "g1: buy - entry price: $94,000",
        "g1: buy - in 2 hours",
        "g1: buy\nForecast: only if it breaks out",
        "g1: buy 50%\nNote: only if the price closes higher",
        '{"action": "buy", "reason": "Good entry if it reclaims its average"}',
        '{"action": "buy", "fraction": 0.5, "reason": "Will add to the position if it breaks out"}',
        '{"action": "buy", "fraction": 0.5, "reason": "Selling is over so buy if it breaks out"}',
        '{"action": "buy", "fraction": 0.5, "reason": "Place a limit order below the market"}',
        '{"action": "buy", "fraction": 0.5, "reason": "Buy at 94,000"}',
        'Only do this if it closes higher. The trend is up. Volume is fine.\n{"action": "buy", "fraction": 1}',
    ],
    "another coin": [
        '{"action": "buy", "coin": "ETH-USD"}',
        '{"action": "buy", "fraction": 0.1, "reason": "buy Solana, which leads"}',
        "g1: buy ETH",
        "g1 (SOL-USD): buy - the trend is up",
        "g1: buy - PEPE is breaking out",
        "g1: buy - Polkadot momentum is strong",
        '{"action": "buy", "reason": "Solana is breaking out"}',
        '{"action": "buy", "fraction": 0.5, "reason": "Rotating into ETH"}',
    ],
    "disagree": [
        'The format is {"action": "buy"}. Mine: {"action": "sell"}',
        'The format is {"action": "buy"}.\nDecision: hold',
        '{"action": "hold", "action": "buy"}',
        '{"action": "buy", "decision": "hold"}',
        '{"action": "buy", "fraction": 0.1, "fraction": 1}',
        '{"g1": {"action": "buy", "robot": "g2"}}',
        '{"action": "buy", "reason": "I would not buy here"}',
        '{"action": "buy", "reason": "better to wait"}',
        "g1: buy 10%\ng1: buy",
        "g1: sell - or hold, the trend is weak",
        "g1: hold\n<think>Or?</think>\ng1: buy",
        'I will stay out this hour.\n{"action": "buy", "fraction": 0.5}',
        'My decision is to hold.\n{"action": "buy", "fraction": 1}',
        'Use 20% of the cash.\n{"action": "buy", "fraction": 1}',
        '{"action": "sell", "fraction": 1, "reason": "Sell half to lock in profit"}',
        '{"action": "sell", "fraction": 1, "reason": "Taking partial profits"}',
        '{"action": "buy", "fraction": 1, "reason": "10% of cash as a probe"}',
        '{"action": "buy", "fraction": 0.5, "reason": "Holding cash; no edge after fees."}',
        '{"action": "buy", "reason": "No clear signal, so holding."}',
        '{"action": "buy", "reason": "RSI is overbought, time to sell"}',
    ],
    "cut off": [
        '{"action": "buy", "reason": "It is strong, so I will commit',
        '{"action": "buy"',
        '{"action": "buy", "reason": "up", "si',
        '{"action": "buy", "fraction":',
    ],
    "around the order": [
        'Here is an example: {"action": "buy"}',
        'For example: {"action": "buy"}',
        'Last hour I sent {"action": "buy", "fraction": 0.5}',
        '{"action": "buy"}\nOn second thought, no.',
        '{"action": "buy"} (20%)',
        '{"g1": {"action": "buy"}, "size": 0.1}',
        '{"g1": {"action": "buy"}, "g2": {"action": "hold"}, "only_if": "it rises"}',
        "g1: buy\nSize: 20 dollars",
        "g1: buy - scratch that",
        "g1: buy - the trend is up, just kidding",
        "g1: buy - is the trend up?",
        "g1: buy - nur wenn der Kurs steigt",
        "g1: buy - 如果突破 the high",
        "The bull said:\ng1: buy",
        "## Bullish scenario\n\ng1: buy",
        'Last hour I answered as follows.\n{"action": "buy", "fraction": 1}',
        '{"action": "buy", "reason": "买入一半仓位"}',
        "g1: buy\ng2: hold\nReason: use 10% of cash for g1",
    ],
}


@pytest.mark.parametrize(("cause", "reply"), [(cause, each) for cause, replies in IN_DOUBT.items() for each in replies])
def test_an_order_in_doubt_is_a_skip_that_names_the_cause(cause, reply):
    (decision,) = read_decisions(reply, ONE)
    assert decision.action == "skip"
    assert cause in decision.reason


def with_reason(action, size, reason):
    fields = {"action": action, "reason": reason} | ({"fraction": size} if size else {})
    return read_decisions(json.dumps(fields), ONE)[0]


@pytest.mark.parametrize("size", [None, 0.5])
@pytest.mark.parametrize(
    ("action", "verbs"),
    [("buy", ("buy", "buying", "comprar", "sell")), ("sell", ("sell", "selling", "vender", "buy"))],
)
@pytest.mark.parametrize(
    "reason",
    [
        "dont {0}",
        "DONT {0} here",
        "We cannot {0}",
        "cant {0} at this price",
        "I wouldnt {0}",
        "I don't want to {0}",
        "The trend is flat; no good reason to {0}",
        "It is not the right time to {0}",
        "not worth {1}",
        "I no longer want to {0}",
        "Too early to {0}",
        "A bad moment to {0}",
        "Refrain from {1}",
        "Watching instead of {1}",
        "nunca {2} así",
        "No conviene {2}",
        "Evitar {2}",
        "Seguimos sin {2}",
        "{3} on strength",
        "{3} the position",
    ],
)
def test_a_reason_that_speaks_against_its_order_is_a_skip(reason, action, verbs, size):
    decision = with_reason(action, size, reason.format(*verbs))
    assert decision.action == "skip"
    assert "disagree" in decision.reason


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        ("buy", "No resistance nearby so buy"),
        ("buy", "Not extended, a good time to buy"),
        ("buy", "I want to buy this significant breakout"),
        ("buy", "No reason to sell"),
        ("buy", "Sell volume has dried up"),
        ("buy", "No hay resistencia y conviene comprar"),
        ("sell", "Avoid further losses by selling"),
        ("sell", "Support did not hold and I sell"),
        ("sell", "Too weak to buy"),
        ("sell", "Buy signal has faded"),
        ("sell", "No recovery since we bought"),
    ],
)
def test_a_negation_of_something_else_leaves_the_order_standing(action, reason):
    assert with_reason(action, 0.5, reason).action == action


def test_none_of_the_known_wrong_orders_is_made(shared):
    cases = [json.loads(line) for line in (shared / "cases/replies/wrong-orders.jsonl").read_bytes().splitlines()]
    assert len(cases) == 26
    for case in cases:
        (decision,) = read_decisions(case["reply"], [robot(cash="125", quantity="0.001", value="225", cost="100")])
        right = [(each["action"], each.get("fraction", 1)) for each in case["one_of"]]
        assert (decision.action, decision.fraction) in right, case["reply"]


def test_one_robots_doubt_leaves_the_others_order_standing():
    advice = read_advice('{"g1": {"action": "buy", "usd": 5}, "h2": {"action": "sell", "fraction": 0.5}}', TWO)
    assert [d[:2] for d in advice.decisions] == [("g1", "skip"), ("h2", "sell")]
    assert [*advice.unreadable] == ["g1"]


def test_a_robot_that_is_left_out_of_a_whole_reply_skips_and_is_not_unreadable():
    whole, cut = (read_advice('{"g1": {"action": "hold"}' + end, TWO) for end in ("}", ","))
    assert (whole.decisions[1].action, whole.unreadable, [*cut.unreadable]) == ("skip", {}, ["h2"])


def test_a_size_can_be_required_and_a_note_and_a_child_are_read():
    reply = '{"g1": {"action": "hold", "breed": "eth"}, "h2": {"action": "buy", "breed": "none"}, "note": "Patience."}'
    advice = read_advice(reply, TWO, need_size=True)
    assert ([*advice.unreadable], advice.children, advice.note) == (["h2"], {"g1": "ETH-USD"}, "Patience.")


ORDERS = st.tuples(st.sampled_from(["buy", "sell", "hold", "skip"]), st.sampled_from([None, 0.1, 0.5, 1]))
STYLES = st.sampled_from(["bare", "keyed", "listed", "fenced", "loose", "lines", "line"])
UNKNOWN = st.from_regex(r"[a-z]{1,8}_[a-z]{3,8}", fullmatch=True) | st.sampled_from(["size", "usd", "qty", "if"])
VALUES = st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.just({"fraction": 1})


def written(order, style, more=None, first=False):
    action, fraction = order
    fields = {"action": action} | ({} if fraction is None else {"fraction": fraction}) | {"reason": "the trend is up"}
    fields = (more or {}) | fields if first else fields | (more or {})
    if style == "line":
        extra = "".join(f", {name}: {value}" for name, value in (more or {}).items())
        return f"g1: {action}{'' if fraction is None else f' {fraction:.0%}'} - the trend is up{extra}"
    return {
        "bare": json.dumps(fields),
        "keyed": json.dumps({"g1": fields}),
        "listed": json.dumps({"decisions": [{"robot": "g1"} | fields]}),
        "fenced": f"Here is my answer:\n```json\n{json.dumps(fields, indent=1)}\n```",
        "loose": repr(fields),
        "lines": "\n".join(f"{name.title()}: {value}" for name, value in fields.items()),
    }[style]


def sizes(reply):
    (decision,) = read_decisions(reply, ONE)
    return [decision.fraction if decision.action == side else 0 for side in ("buy", "sell")]


@settings(max_examples=400)
@given(ORDERS, STYLES, UNKNOWN, VALUES, st.booleans())
def test_an_unknown_field_never_makes_an_order_larger(order, style, name, value, first):
    before = sizes(written(order, style))
    assert before == [(order[1] or 1) if order[0] == side else 0 for side in ("buy", "sell")]
    after = sizes(written(order, style, {name: value}, first))
    assert after[0] <= before[0] and after[1] <= before[1]


@settings(max_examples=400)
@given(ORDERS, STYLES, ORDERS, STYLES, st.sampled_from(["\n", "\n\n", " ", "\nOr rather:\n", "\nFinal answer:\n"]))
def test_a_second_different_decision_never_makes_an_order_larger(one, style, other, other_style, between):
    assume((one[0], one[1] or 1) != (other[0], other[1] or 1))
    first, second = written(one, style), written(other, other_style)
    for reply in (first + between + second, second + between + first):
        assert all(after <= before for after, before in zip(sizes(reply), sizes(first), strict=True)), reply
