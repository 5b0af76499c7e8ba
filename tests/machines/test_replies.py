"""Whatever a machine sends as a decision, the ledger can hold what comes of it."""

import json
from decimal import Decimal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.ledger import codec
from app.machines.replies import parse_decisions, parse_line
from app.rules.book import STANDARD
from app.rules.records import Decision, Malformed

TEXT = st.text(st.characters(exclude_categories=()), max_size=8)
NUMBER = st.from_regex(r"-?(0|[1-9][0-9]{0,3})(\.[0-9]{1,40})?(e-?[0-9]{1,20})?", fullmatch=True)
VALUE = NUMBER | st.one_of(NUMBER, TEXT, st.floats(), st.booleans(), st.none(), st.lists(TEXT)).map(json.dumps)


def read(fields):
    sent = {"robot": '"g1"', "action": '"buy"', "reason": '"why"'} | fields
    decision = ", ".join(f'"{name}": {value}' for name, value in sent.items())
    (result,) = parse_decisions(parse_line(f'{{"time": "T", "decisions": [{{{decision}}}]}}'.encode()), "T", STANDARD)
    return result


@given(
    st.dictionaries(st.sampled_from(["robot", "action", "reason", "fraction", "forecast", "breed"]), VALUE, max_size=2)
)
def test_any_decision_is_malformed_or_survives_the_ledger(fields):
    result = read(fields)
    assert msgspec.json.decode(codec.encode(result), type=type(result)) == result
    assert isinstance(result, Malformed) or 0 < result.fraction <= 1


@pytest.mark.parametrize(
    ("fraction", "taken"),
    [("1", "1"), ('" 0.50 "', "0.5"), ("1e-30", "1e-30"), ("1e-31", None), ("1.0000001", None), ("9" * 5000, None)],
    ids=range(6),
)
def test_a_fraction_on_either_side_of_its_limits(fraction, taken):
    result = read({"fraction": fraction})
    assert (result.fraction if isinstance(result, Decision) else None) == (taken and Decimal(taken))
