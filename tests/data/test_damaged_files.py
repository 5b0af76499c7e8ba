"""Whatever is done to a file, it is read soundly or refused, and the quick way agrees with the careful one."""

from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.candles.reader import read_candle_file, rows
from app.rules.series import candle_problem
from app.system.errors import BadInput
from tests.data.test_reader import FORMS

PIECES = [
    b"",
    b",",
    b";",
    b"\n",
    b'"',
    b"\0",
    b"-",
    b".",
    b"e9",
    b"9" * 25,
    b"[",
    b"{",
    b"\xff",
    b" ",
    b":",
    b"/",
    b"0",
    b"null",
]
edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 40), st.sampled_from(PIECES) | st.binary(max_size=6)), max_size=5
)


def outcome(path):
    try:
        file = read_candle_file(path)
    except BadInput as error:
        return str(error)
    assert list(file.times) == sorted(set(file.times))
    assert not any(map(candle_problem, file.series().values()))
    with suppress(BadInput):
        file.hourly(file.hours())
    return file.series(), list(file.rows()), list(file.gaps()), file.notes


def assert_read_or_refused(folder, form, keep, changes):
    data = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    data = data[:keep]
    for where, length, piece in changes:
        at = int(where**2 * len(data))  # most often near the top, where the layout is decided
        data = data[:at] + piece + data[at + length // 4 :]
    (path := folder / "fuzzed").write_bytes(data)
    with patch.object(rows, "_read_batch", return_value=False):
        row_by_row = outcome(path)
    with patch.object(rows, "_BATCH", 7):
        assert outcome(path) == row_by_row


fuzzed = given(form=st.sampled_from(list(FORMS)), keep=st.sampled_from([None, 150, 400]), changes=edits)


@settings(max_examples=100)
@fuzzed
def test_a_damaged_file_is_read_soundly_or_refused(tmp_path, form, keep, changes):
    assert_read_or_refused(tmp_path, form, keep, changes)


@pytest.mark.soak
@settings(max_examples=10_000)
@fuzzed
def test_the_same_for_long(tmp_path, form, keep, changes):
    assert_read_or_refused(tmp_path, form, keep, changes)
