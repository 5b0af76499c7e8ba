"""`make test-model`: real language models play as a field, through a real Ollama and a real llama.cpp."""

import json

import pytest

from app.ledger.store import Store
from app.machines.models.asks import Message, Request
from app.machines.models.client import Client
from app.machines.models.entrants import ModelEntrant
from app.machines.models.listing import with_listing
from app.market.synthetic import generate
from app.reports.readability import is_usable
from app.rules.entries import Answer, Fill
from tests.support.commands import assert_refused, league
from tests.support.ollama import MODELS, serving, serving_on_llama_cpp
from tests.support.seasons import START, write_candles

pytestmark = pytest.mark.model
SMALLEST = min(MODELS)


@pytest.fixture(scope="module")
def servers():
    with serving() as ollama, serving_on_llama_cpp(SMALLEST) as llama_cpp:
        yield {"ollama": ollama, "llama.cpp": llama_cpp}


def orders_in(store, answer):
    """Read without the SDK, so that a fill is traced to the model's own words."""
    replies = (json.loads(store.blob(call.conversation).data)["text"] for call in answer.calls if not call.error)
    said = (part for reply in replies for part in json.loads(reply).items() if part[0] not in ("note", "predictions"))
    return {(robot, decision["action"]) for robot, decision in said}


@pytest.mark.parametrize(("server", "models"), [("ollama", [*MODELS]), ("llama.cpp", [SMALLEST])])
def test_a_field_plays_a_day_and_its_answers_can_be_reused(servers, server, models, home, tmp_path):
    data = write_candles(generate(START, 1, 0), tmp_path / "data")
    replay = "replay", "--data", data, "--start", "2025-01-01", "--days", 1, "--home", home.path, "--deadline", 120
    field = "--coins", "BTC,ETH", "--field", ",".join(models)
    done = league(*replay, *field, "--field-url", servers[server], timeout=None)
    print(done.stderr, done.stdout)
    assert done.returncode == 0
    assert league(*replay, *field, "--reuse", 1).returncode == 0

    with Store.open(home) as store:
        assert list(store.entries_of(Fill, 2)) == list(store.entries_of(Fill, 1))
        for name in models:
            answers = {answer.hour: answer for answer in store.entries_of(Answer, 1) if answer.machine == name}
            chosen = [fill for fill in store.entries_of(Fill, 1) if fill.machine == name and not fill.forced]
            whole = sum(not answer.model_failure for answer in answers.values())
            print(f"{name}: {whole} of {len(answers)} hours were read whole.")
            assert len(answers) == 24
            assert any(is_usable(answer) and answer.predictions for answer in answers.values())
            assert all((fill.robot, fill.side) in orders_in(store, answers[fill.hour]) for fill in chosen)


@pytest.mark.parametrize(("server", "remedy"), [("ollama", "only 8,192 tokens"), ("llama.cpp", "--ctx-size")])
def test_a_prompt_past_the_context_is_caught(servers, server, remedy, tmp_path):
    (prompt := tmp_path / "long.txt").write_text("Rule 17: never buy. " * 2000 + "{market}")
    done = league("field", "check", "--field", SMALLEST, "--field-url", servers[server], "--field-prompt", prompt)
    print(done.stdout)
    assert done.returncode == 1 and "context" in done.stdout and remedy in done.stdout


def test_a_reply_that_fills_ollamas_context_is_cut_off_and_drops_none_of_the_prompt(servers):
    entrant = with_listing(ModelEntrant(name="a", model=SMALLEST, url=servers["ollama"], context_tokens=256))
    endless = {"type": "array", "items": {"type": "integer"}, "minItems": 500}
    reply = Client(entrant).complete(
        Request(messages=(Message("user", "Count. " * 110),), schema=endless), 999, None, 600
    )
    assert reply.truncated and 250 <= reply.input_tokens + reply.output_tokens <= 257


def test_a_model_that_ollama_lacks_is_named_and_one_that_does_not_think_needs_no_effort(servers):
    assert_refused(
        league(
            "replay", "--data", ".", "--start", "2025-01-01", "--field", "smollm2-1t", "--field-url", servers["ollama"]
        ),
        "ollama pull",
        "135m",
    )
    entrant = ModelEntrant(
        name="a", model=SMALLEST, url=servers["ollama"], reasoning_effort="low", effort_is_shared=True
    )
    reply = Client(with_listing(entrant)).complete(Request(messages=(Message("user", "Hi"),)), 3, None, 600)
    assert reply.text and "think" not in reply.sent
