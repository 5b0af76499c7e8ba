"""`league agent forge`, through the real client, against a provider on loopback."""

import json

import pytest

from app.authoring.check import check
from tests.support.authoring import example
from tests.support.commands import assert_refused, league
from tests.support.fake_models import FakeModels, completion, error
from tests.support.machines import need_sandbox


def forge(provider, folder, *arguments):
    models = folder / "models.toml"
    models.write_text(provider.entry("forge", cutoff="2024-06-01", max_tokens=8000))
    return league("agent", "forge", "dips", *arguments, cwd=folder, LEAGUE_MODELS_FILE=models)


def test_a_bad_draft_is_sent_back_and_the_good_one_plays_without_a_model(tmp_path):
    need_sandbox()
    drafts = iter([example("json").replace('"rsi"', '"moon"'), f"Sorry!\n```json\n{example('json')}```"])
    with FakeModels(lambda request: next(drafts)) as provider:
        done = forge(provider, tmp_path, "--idea", "Buy {dips}")
        assert done.returncode == 0, done.stderr
        assert_refused(forge(provider, tmp_path), "already exists")
    first, second = provider.requests
    assert "Buy {dips}" in first.prompt and first.body["max_tokens"] == 8000
    assert "`indicator` must be one of" in second.prompt

    folder = tmp_path / "dips"
    assert json.loads((folder / "strategy.json").read_bytes()) == json.loads(example("json"))
    assert len(json.loads((folder / "design.json").read_bytes())["conversation"]) == 4
    assert "by fake (training cutoff: 2024-06-01)" in (folder / "agent.toml").read_text()
    found = {finding.check: finding.status for finding in check(folder, days=5, deadline=200).findings}
    assert found == dict.fromkeys(
        ("sandbox", "protocol", "time", "orders", "predictions", "determinism", "restart"), "ok"
    )


@pytest.mark.full
@pytest.mark.parametrize(
    ("reply", "calls", "words"),
    [
        (lambda request: "Buy low.", 3, "no valid strategy"),
        (lambda request: error(request, 401, "No"), 1, "not answer"),
        (lambda request: error(request, 404, "Pull the model first"), 1, "Pull the model first"),
        (lambda request: completion(request, example("json")[:99], stop="length"), 1, "Raise `max_tokens`"),
        (lambda request: completion(request, "rsi,\n" * 500 + "\x1b", stop="length"), 1, "rsi, rsi, \ufffd"),
    ],
)
def test_without_a_valid_design_nothing_is_written(tmp_path, reply, calls, words):
    with FakeModels(reply) as provider:
        done = forge(provider, tmp_path)
        assert_refused(forge(provider, tmp_path, "--model", "other"), "[machine.other]")
    assert (done.returncode, len(provider.requests)) == (1, calls)
    assert words in done.stderr
    assert not (tmp_path / "dips").exists()
