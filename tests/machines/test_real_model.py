"""`make test-model`: the house's committee, in the sandbox, with a real language model in the chair."""

import json
from collections import Counter

import pytest

from app.ledger.store import Store
from app.market.synthetic import generate
from app.rules.entries import Answer, Fill
from tests.support.commands import league
from tests.support.real_model import MODEL, serving
from tests.support.seasons import START, write_candles

DAYS = 2


def said_by(text):
    """Read without the SDK, so that a fill is traced to the model's own words."""
    try:
        return {robot: said["action"] for robot, said in json.loads(text).items()}
    except (TypeError, ValueError):
        return {}


@pytest.mark.model
def test_a_real_model_plays_two_days_and_its_answers_can_be_reused(home, tmp_path):
    data, models = write_candles(generate(START, DAYS, 0), tmp_path / "data"), tmp_path / "models.toml"
    replay = "replay", "--data", data, "--start", "2025-01-01", "--days", DAYS, "--home", home.path, "--deadline", 120
    with serving() as url:
        models.write_text(f'[machine.committee]\nurl = "{url}"\nmodel = "{MODEL}"\ntimeout_seconds = 600\n')
        done = league(*replay, LEAGUE_MODELS_FILE=models, timeout=None)
    print(done.stderr, done.stdout)
    assert done.returncode == 0
    assert league(*replay, "--reuse", 1).returncode == 0  # with the server gone

    with Store.open(home) as store:
        played, again = ([e for e in store.entries(n) if getattr(e, "machine", None) == "committee"] for n in (1, 2))
        answers = [entry for entry in played if isinstance(entry, Answer)]
        texts = {a.hour: json.loads(store.blob(a.calls[0].conversation).data)["text"] for a in answers}
    fills = [entry for entry in played if isinstance(entry, Fill)]
    said = {hour: said_by(text) for hour, text in texts.items()}
    chosen = [fill for fill in fills if not fill.forced]
    actions = Counter(action for by_robot in said.values() for action in by_robot.values())
    print(f"{MODEL}: {sum(map(bool, said.values()))} of {len(texts)} replies gave a decision: {dict(actions)}.")
    print(f"{len(chosen)} fills came of them: {dict(Counter(fill.side for fill in chosen))}.")
    print(f"Its first reply: {texts[START]}")

    assert len(answers) == 24 * DAYS
    assert chosen
    assert all(said[fill.hour][fill.robot] == fill.side for fill in chosen)
    assert [entry for entry in again if isinstance(entry, Fill)] == fills
