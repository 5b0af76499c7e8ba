"""A bad prediction is refused alone, and a ledger that tampers with one fails."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.ledger import codec
from app.machines.replies import parse_answer, parse_line, parse_predictions
from app.rules import decisions, reading
from app.rules.book import Rules
from app.rules.fold import begin
from app.rules.records import Answered, ModelCall
from league_sdk import Machine
from league_sdk.testing import make_history, predictions_of, start_machine
from tests.support.exports import encoded, fault_of, replayed
from tests.support.predictions import peeker
from tests.support.seasons import BTC, START, Game, idle, wild_market

MARKET = wild_market(0, 1)
GAME = Game(MARKET, {"a": peeker(MARKET)}, Rules(days=1))
BUY = {"robot": "g1", "action": "buy", "reason": "because"}


def sealed(predictions, **opening):
    """The entries of an hour in which the machine buys, and sends that JSON as its predictions."""
    first = GAME.plan("replay").opening(1, None)
    season = begin(type(first)(**{name: getattr(first, name) for name in first.__struct_fields__} | opening))
    season = reading.read(season, MARKET.candles(START, first.coins, START), START).season
    line = f'{{"time": "t", "decisions": [{json.dumps(BUY)}], "predictions": {predictions}}}'
    return decisions.seal(season, {"a": parse_answer(parse_line(line.encode()), "t", season, START)}, START).entries


@pytest.mark.parametrize(
    "bad", ["1.01", "-0.1", "NaN", "Infinity", "true", '"likely"', '"55%"', "[0.5]", "{}", "1e999999999999", "9" * 5000]
)
def test_a_probability_that_is_none_is_refused_alone(bad):
    answer, refusal, _ = sealed(f'{{"BTC-USD": {{"up": {bad}, "wider": 0.25}}}}')
    assert (answer.predictions, answer.decisions[0].action) == ({BTC: {"wider": Decimal("0.25")}}, "buy")
    assert (refusal.of, refusal.detail) == ("prediction", "`up` for BTC-USD must be a number from 0 to 1")


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ('{"DOGE-USD": {"up": 1}, "BTC-USD": {"up": 1}}', "'DOGE-USD' is not a coin"),
        ('{"BTC-USD": {"higher": 1, "up": 1}}', "'higher' is not a question"),
        ('{"ETH-USD": 0.5, "BTC-USD": {"up": "1.0"}}', "ETH-USD needs an object"),
    ],
)
def test_an_unknown_coin_or_question_is_refused_alone(sent, words):
    answer, refusal, _ = sealed(sent)
    assert answer.predictions == {BTC: {"up": 1}} and words in refusal.detail


def test_a_probability_keeps_its_side_of_one_half_in_eight_places():
    kept, refused = parse_predictions({BTC: {"up": "0.5000000000001", "wider": "0.4999999999999"}}, {BTC})
    assert (kept, refused) == ({BTC: {"up": Decimal("0.50000001"), "wider": Decimal("0.49999999")}}, None)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(st.characters(), max_size=300),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from([BTC, "up", "wider"]) | st.text(st.characters()), inner)
    ),
)


@given(ANY_JSON)
@settings(max_examples=60, derandomize=True, deadline=None)
def test_whatever_is_sent_costs_no_order_and_few_bytes(sent):
    answer, *rest = entries = sealed(json.dumps(sent))
    assert [decision.action for decision in answer.decisions] == ["buy"] and len(rest) <= 2
    assert sum(len(codec.encode(entry)) for entry in entries) < 2500


def test_thousands_of_bad_predictions_are_counted():
    _, refusal, _ = sealed(json.dumps({"\U000e0001" * 500 + str(number): {} for number in range(3000)}))
    assert refusal.detail.endswith("; and 2997 more") and len(refusal.detail) < 2000


def test_a_season_of_format_1_records_nothing_of_them():
    answer, _ = sealed('{"BTC-USD": {"up": 0.7, "wider": 7}}', format=1)
    assert json.loads(codec.encode(answer)).keys() == {"at", "calls", "decisions", "hour", "kind", "machine", "seq"}


@pytest.mark.parametrize(
    ("error", "claimed", "recorded"),
    [("no", None, "call_failed"), (None, "cut_off", "cut_off"), (None, "unreadable", "unreadable"), (None, None, None)],
)
def test_why_a_models_hour_gave_nothing_is_a_field(error, claimed, recorded):
    season = begin(Game(MARKET, {"a": idle}).plan("replay").opening(1, None))
    season = reading.read(season, MARKET.candles(START, [BTC], START), START).season
    reply = Answered(at=START, calls=(ModelCall(conversation="0" * 64, error=error),), model_failure=claimed)
    assert (
        json.loads(codec.encode(decisions.seal(season, {"a": reply}, START).entries[0])).get("model_failure")
        == recorded
    )


def test_the_testing_helpers_give_a_machines_predictions_and_name_a_bad_one():
    class Wide(Machine):
        chance = Decimal("0.3")

        def predict_candle(self, history):
            last = history.candles[-1]
            return {"wider": self.chance if last.high - last.low > 5 else 0.7, "up": None}

    assert predictions_of(start_machine(Wide, make_history([100] * 3))) == {BTC: {"wider": 0.7}}
    machine = start_machine(Wide, make_history([100] * 3, wicks=[3]))
    assert predictions_of(machine) == {BTC: {"wider": 0.3}}
    machine.chance = 30
    with pytest.raises(ValueError, match="from 0 to 1"):
        predictions_of(machine)


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    return replayed(GAME, tmp_path_factory.mktemp("honest"))


def test_a_changed_prediction_fails(honest, tmp_path):
    copy = honest.copy(tmp_path / "copy")
    ledger = copy.path / "ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b'"up":"0.8"', b'"up":"0.2"', 1))
    assert fault_of(copy.path)[0] == "tree"


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"predictions": {BTC: {"up": "1.5"}}}, "decision"),
        ({"predictions": {BTC: {"up": "0.123456789"}}}, "decision"),
        ({"predictions": {BTC: {"higher": "1"}}}, "decision"),
        ({"predictions": {"DOGE-USD": {"up": "1"}}}, "prediction"),
        ({"model_failure": "sulking"}, "decision"),
    ],
)
def test_a_signed_prediction_that_the_league_would_refuse_fails(honest, tmp_path, change, rule):
    seq = honest.first("answer")["seq"]
    lines = [encoded(entry | change if entry["seq"] == seq else entry) for entry in honest.entries]
    assert fault_of(honest.copy(tmp_path / "copy").sign(lines)) == (rule, seq)


def test_a_signed_prediction_after_its_seal_fails(honest, tmp_path):
    entries, seal = honest.entries, honest.first("seal")["seq"]
    entries.insert(seal + 1, honest.first("answer"))
    lines = [encoded(entry | {"seq": seq}) for seq, entry in enumerate(entries)]
    assert fault_of(honest.copy(tmp_path / "copy").sign(lines)) == ("decision", seal + 1)


def test_a_prediction_in_a_ledger_of_format_1_fails(honest, tmp_path):
    lines = [encoded(honest.entries[0] | {"format": 1}), *honest.lines[1:]]
    assert fault_of(honest.copy(tmp_path / "copy").sign(lines)) == ("encoding", honest.first("answer")["seq"])
