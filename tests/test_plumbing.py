"""The shared retry helper and file lock."""

import sqlite3
from contextlib import closing
from itertools import islice

import pytest

from app.system.file_lock import Held, take_lock
from app.system.retries import doubling, retry


def outcomes(*each):
    left = list(each)

    def call():
        if isinstance(outcome := left.pop(0), Exception):
            raise outcome
        return outcome

    return call


def test_a_pause_is_drawn_only_after_a_failure():
    slept, pauses = [], iter([1, 2, 3])
    call = outcomes(KeyError(), "bad", "good")
    assert retry(call, pauses, slept.append, errors=KeyError, failed=lambda result: result == "bad") == "good"
    assert (slept, list(pauses)) == ([1, 2], [3])


def test_the_last_outcome_is_the_callers_and_other_errors_are_not_retried():
    slept = []
    assert retry(outcomes(1, 2), [5], slept.append, failed=bool) == 2
    with pytest.raises(KeyError, match="last"):
        retry(outcomes(KeyError(), KeyError("last")), [6], slept.append, errors=KeyError)
    with pytest.raises(ValueError):
        retry(outcomes(ValueError()), [7], slept.append, errors=KeyError)
    assert slept == [5, 6]
    assert list(islice(doubling(1, 5), 5)) == [1, 2, 4, 5, 5]


def test_the_lock_and_that_of_the_first_release_keep_each_other_out(tmp_path):
    with closing(sqlite3.connect(tmp_path / "lock", timeout=0, isolation_level=None)) as former:
        with take_lock(tmp_path / "lock", 0), pytest.raises(sqlite3.OperationalError, match="locked"):
            former.execute("BEGIN EXCLUSIVE")
        former.execute("BEGIN EXCLUSIVE")
        with pytest.raises(Held):
            take_lock(tmp_path / "lock", 0)
    with pytest.raises(OSError, match="unable to open"):
        take_lock(tmp_path / "missing" / "lock", 0)
