"""Machines that ask a model, in replays and live."""

import json
import threading
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from functools import partial

import pytest

from app.ledger.league import League
from app.ledger.store import Store
from app.machines.models.recorded import NOT_RECORDED, RecordedBroker
from app.machines.processes import pool
from app.machines.start import start_machines
from app.referee.live import LiveLeague, LiveSetup
from app.rules.book import HOUR, Rules
from app.rules.entries import Answer, Fault, Fill
from app.system.clock import HandClock
from tests.support.commands import assert_refused, league
from tests.support.fake_models import HANG, KEY, FakeModels, assigned_models
from tests.support.machines import Played, calm_market, need_sandbox, plan_for, play, wait_until, write_machine
from tests.support.seasons import START, BookMarket, run_until, write_candles

OBEDIENT = 'return [{"robot": "g1", "action": ask(f"Hour {hour}?")["text"], "reason": "as told"}]'


@pytest.fixture
def fake():
    with FakeModels() as server:
        yield server


@pytest.fixture
def assign(fake, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_MODELS_FILE", str(tmp_path / "models.toml"))

    def write(*names, **fields):
        (tmp_path / "models.toml").write_text("".join(fake.entry(name, **fields) for name in names))
        return assigned_models()

    return write


def test_a_machine_is_told_of_its_model_and_only_its_words_reach_the_provider(home, tmp_path, fake, assign):
    body = "return say([start['model'], ask(tools=[1], model='other'), ask(max_tokens='many')]) if hour == 0 else []"
    played = play(
        home, [write_machine(tmp_path / name, body) for name in "ab"], models=assign("a", cutoff="2024-01-01")
    )
    model, answer, refused = played.said("a")[0]
    assert (model, answer) == ({"name": "fake"}, {"type": "answer", "text": "Hold."})
    assert "max_tokens" in refused["error"]
    assert played.said("b")[0][:2] == [None, {"type": "answer", "error": "the operator gave this machine no model"}]
    (request,) = fake.requests
    assert (request.body["model"], "tools" in request.body) == ("fake", False)
    assert played.season.opening.machines[0].model.cutoff == "2024-01-01"


def test_a_call_is_on_the_record_even_if_the_machine_then_dies(home, tmp_path, assign):
    body = "if hour == 1: send(type='ask', messages=[{'role': 'user', 'content': 'Last words'}]); os._exit(1)"
    (fault,) = play(home, [write_machine(tmp_path / "a", body)], models=assign("a")).of("a", Fault)
    with Store.open(home) as store:
        assert json.loads(store.blob(fault.calls[0].conversation).data)["messages"][0]["content"] == "Last words"


def test_models_are_called_at_once(home, tmp_path, fake, assign):
    both = threading.Barrier(2, timeout=100)
    fake.reply = lambda request: str(both.wait())
    folders = [write_machine(tmp_path / name, "return say(ask()['text']) if hour == 0 else []") for name in "ab"]
    played = play(home, folders, models=assign("a", "b"))
    assert {played.said(name)[0] for name in "ab"} == {"0", "1"}


@pytest.mark.full
def test_a_replays_deadline_stands_still_while_the_model_thinks(home, tmp_path, fake, assign):
    fake.reply = lambda request: HANG
    folder = write_machine(tmp_path / "a", "return say(ask()) if hour == 1 else []")
    played = play(home, [folder], models=assign("a", timeout_seconds=7), deadline=6)
    assert played.said("a") == {1: {"type": "answer", "error": "the model did not answer in time"}}


def test_a_broker_that_raises_costs_an_answer_and_not_the_hour(home, tmp_path, assign, caplog):
    class Broken:
        def answer(self, ask):
            raise ValueError(KEY)

    played = play(home, [write_machine(tmp_path / "a", "return say(ask())")], models=assign("a"), broker=Broken())
    assert played.said("a")[23]["error"] == "the league failed to call the model"
    assert KEY not in caplog.text


def live_hours(home, plan, clock, until, **options):
    machines, market = partial(start_machines, **options), BookMarket(calm_market())
    world = LiveSetup(clock=clock, market=market, plan=lambda start: plan, machines=machines)
    with League.open(home, "live") as league, closing(LiveLeague(league, world)) as live:
        run_until(live, clock, until)
        return Played(home, live.season, list(league.store.entries(1)))


def test_live_a_silent_model_is_an_error_inside_the_deadline(home, tmp_path, fake, assign, monkeypatch):
    # The machine asks when it is told the hour, with all but a moment of it set aside for deciding.
    monkeypatch.setattr(pool, "DECIDING_SECONDS", Rules().answers_by_seconds - 3)
    fake.reply = lambda request: HANG
    folder = write_machine(tmp_path / "a", "return say(ask()['error'])")
    plan = plan_for([folder], calm_market(), mode="live", models=assign("a", timeout_seconds=600))
    said = live_hours(home, plan, HandClock(START - HOUR / 2), START).said("a")
    assert said[0] in ("the model did not answer in time", "too little of the hour is left to call the model")


def test_live_a_budget_outlasts_the_referee(home, tmp_path, fake, assign):
    folder, alerts = write_machine(tmp_path / "a", "return say(ask().get('error'))"), []
    plan = replace(plan_for([folder], calm_market(), models=assign("a", daily_calls=2)), mode="live")
    clock = HandClock(START - HOUR / 2)
    live_hours(home, plan, clock, START + HOUR * 1.5, on_alert=alerts.append)
    played = live_hours(home, plan, clock, START + HOUR * 2.5, on_alert=alerts.append)
    assert played.said("a") == {0: None, 1: None, 2: "today's budget of calls is spent"}
    wait_until(lambda: len(alerts) == 2)


def test_recorded_answers_are_given_only_for_the_same_ask(home, tmp_path, fake, assign):
    fake.reply = lambda request: f"Answer {len(fake.requests)}"
    twice = "return say([ask().get('text'), ask(%r).get('text', %r)]) if hour == 0 else []"
    models = assign("a")
    first = play(home, [write_machine(tmp_path / "a", twice % ("Buy?", ""))], models=models)
    with Store.open(home) as store:
        again = play(home, [tmp_path / "a"], models=models, broker=RecordedBroker(store, 1))
        write_machine(tmp_path / "a", twice % ("Sell?", "none"))
        changed = play(home, [tmp_path / "a"], models=models, broker=RecordedBroker(store, 1))
    assert first.said("a") == again.said("a") == {0: ["Answer 1", "Answer 2"]}
    assert changed.said("a") == {0: ["Answer 1", "none"]}
    assert changed.of("a", Answer)[0].calls[1].error == NOT_RECORDED
    assert len(fake.requests) == 2


@pytest.mark.full
def test_replay_estimates_first_shows_the_cost_hides_the_key_and_can_reuse(home, tmp_path, fake, assign, monkeypatch):
    need_sandbox()
    monkeypatch.setenv("LEAGUE_TEST_KEY", KEY)
    fake.key, fake.reply = KEY, lambda request: ["buy", "hold", "sell"][len(fake.requests) % 3]
    assign("a", key_setting="LEAGUE_TEST_KEY", input_price=2, output_price=10)
    write_machine(tmp_path / "agents/a", OBEDIENT, "print(os.environ, file=sys.stderr)")
    options = "--data", write_candles(calm_market(), tmp_path / "data"), "--agents", tmp_path / "agents"
    replay = "replay", *options, "--start", "2025-01-01", "--days", 1, "--deadline", 200, "--home", home.path

    assert_refused(league(*replay), "24    $0.19", "$1.00", "at most 100 calls", "--yes")
    assert fake.requests == []
    paid = league(*replay, "--yes")
    assert "24 asks, 1,200 tokens, cost $0.0043" in paid.stderr
    (tmp_path / "models.toml").unlink()
    assert league(*replay, "--reuse", 1).returncode == 0
    assert len(fake.requests) == 1 + 24  # with the sample

    with Store.open(home) as store:
        first, again = (Played(home, store.fold(number), list(store.entries(number))) for number in (1, 2))
    assert first.of("a", Fill) == again.of("a", Fill) != []
    conversations = [[answer.calls[0].conversation for answer in played.of("a", Answer)] for played in (first, again)]
    assert conversations[0] == conversations[1]
    assert [played.season.machines["a"].model_cost for played in (first, again)] == [Decimal("0.00432"), 0]
    assert not any(KEY.encode() in path.read_bytes() for path in home.path.rglob("*") if path.is_file())
    assert KEY not in paid.stdout + paid.stderr
