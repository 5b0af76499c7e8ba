"""The worked season of predictions, whose answers come from a separate program."""

import json

import pytest

from tests.support.commands import league, league_json

pytestmark = pytest.mark.full


def as_far_as(expected, found):
    """`found`, without the fields that `expected` doesn't have."""
    if isinstance(expected, dict):
        return {key: as_far_as(expected[key], found[key]) for key in expected}
    if isinstance(expected, list):
        return [as_far_as(*pair) for pair in zip(expected, found, strict=True)]
    return found


def test_the_command_and_the_verifier_give_the_answers_to_six_places(shared, home, tmp_path):
    case = shared / "cases" / "predictions"
    expected = json.loads((case / "predictions.json").read_text())
    options = "--data", shared / "market", "--start", "2025-10-10", "--days", 30, "--agents", case / "machines"
    league_json("replay", *options, "--home", home.path)
    assert as_far_as(expected, league_json("predictions", "--home", home.path)) == expected

    assert league("export", "--home", home.path, "--out", tmp_path / "out").returncode == 0
    assert as_far_as(expected, league_json("verify", tmp_path / "out")["predictions"]) == expected
    printed = " ".join(league("predictions", "--home", home.path).stdout.split())
    assert "peeker is right about direction 64% of the time (60 to 69)." in printed
    assert league_json("predictions", "--home", home.path, "--career")["up"]["machines"] == []
