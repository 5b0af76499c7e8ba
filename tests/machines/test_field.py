"""The field: models that enter as machines under one prompt, against a fake provider through the real client."""

import json
import os
import signal
import subprocess
import threading
import time
from decimal import Decimal
from functools import partial

import msgspec
import pytest

from app.installation.home import Home
from app.ledger.store import Store
from app.machines.enrolment.roster import enrol, machine_folders
from app.machines.field.check import check_field
from app.machines.field.entries import read_entrants
from app.machines.field.folders import seated
from app.machines.field.sample import try_models
from app.machines.models.listing import with_listings
from app.operations import doctor
from app.operations.monitoring.news import News
from app.operations.processes.launch import Launch
from app.operations.processes.secrets import environment_for
from app.reports.readability import failed_share, unreadable_share
from app.rules.book import HOUR, STANDARD
from app.rules.entries import Answer, Fill
from app.rules.records import Decision, ModelCall
from app.system.errors import BadInput
from league_sdk import read_decisions
from tests.support import sdk
from tests.support.commands import LEAGUE, assert_refused, environment, league
from tests.support.fake_models import HANG, KEY, FakeModels, after_thinking, assigned_models, error
from tests.support.machines import calm_market, wait_until, write_machine
from tests.support.postgres import free_port
from tests.support.seasons import START, write_candles

FIVE = ["acme/alpha", "acme/beta:8b", "other/gamma", "delta", "epsilon"]
PRICING = {"prompt": "0.000003", "completion": "0.000015"}


def trade(request):
    """Buys with half of the cash, or sells everything, in the shape that the schema asks for."""
    robots = request.body["response_format"]["json_schema"]["schema"]["properties"]
    sells = "g1" in robots and "sell" in robots["g1"]["properties"]["action"]["enum"]
    order = {"action": "sell" if sells else "buy", "fraction": 1 if sells else 0.5, "reason": "Up."}
    coins = robots.get("predictions", {}).get("properties", ())
    rest = {"note": "I sold." * sells, "predictions": {coin: {"up": 0.6, "wider": 0.3} for coin in coins}}
    return json.dumps({name: rest.get(name, order) for name in robots})


@pytest.fixture
def fake(monkeypatch, tmp_path):
    with FakeModels(lambda request: after_thinking(request, trade(request)), key=KEY) as server:
        server.listed = [{"id": model, "pricing": PRICING} for model in FIVE]
        monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
        monkeypatch.setenv("LEAGUE_FIELD", ",".join(FIVE))
        monkeypatch.setenv("LEAGUE_FIELD_URL", server.url)
        monkeypatch.setenv("LEAGUE_FIELD_KEY", KEY)
        yield server


@pytest.fixture
def replay(tmp_path, home):
    data = write_candles(calm_market(), tmp_path / "data")
    return "replay", "--data", data, "--start", "2025-01-01", "--days", 1, "--deadline", 200, "--home", home.path


def test_five_models_that_think_play_and_trade_in_one_command_on_default_settings(fake, replay, home, monkeypatch):
    for name in ("LEAGUE_FIELD", "LEAGUE_FIELD_URL"):
        monkeypatch.delenv(name)
    done = league(*replay, "--field", ",".join(FIVE), "--field-url", fake.url, "--yes")
    assert done.returncode == 0, done.stderr
    assert "If it thinks Its caps Time alpha 24 $0.29 $1.37 $5.00 4 min" in " ".join(done.stderr.split())
    assert "lets it answer only" not in done.stderr
    assert len(fake.requests) == 5 * (1 + 24)  # each first makes a sample decision
    with Store.open(home) as store:
        season, last = store.fold(1), list(store.entries_of(Answer, 1))[-1]
        conversation = json.loads(store.blob(last.calls[0].conversation).data)
    assert [*season.machines] == ["alpha", "beta-8b", "delta", "epsilon", "gamma"]
    assert len({entrant.snapshot for entrant in season.opening.machines}) == 1
    # 1,200 tokens in at $3 and 3,200 out at $15, from the provider's list
    assert {(m.trades.closed, m.model_cost) for m in season.machines.values()} == {(48, 24 * Decimal("0.0516"))}
    assert last.predictions["BTC-USD"] == {"up": Decimal("0.6"), "wider": Decimal("0.3")}
    assert conversation["reasoning"].startswith("Hm.")
    assert "Closed trades 44. " in conversation["messages"][0]["content"]
    assert not list(home.path.glob("unfinished-replays/*"))


@pytest.mark.full
def test_a_paid_replay_that_is_killed_resumes_without_paying_twice(fake, replay, home, monkeypatch, tmp_path):
    monkeypatch.setenv("LEAGUE_FIELD", "delta")
    fake.reply = lambda request: HANG if len(fake.requests) == 11 else after_thinking(request, trade(request))
    assert_refused(league(*replay), "$5.00", "at most 100 calls", "--yes")
    command = [*LEAGUE, *map(str, replay), "--yes"]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL, start_new_session=True) as first:
        wait_until(lambda: len(fake.requests) == 11)
        os.killpg(first.pid, signal.SIGKILL)
    done = league(*replay, "--yes")
    assert "9 answers were saved" in done.stderr
    assert len(fake.requests) == 24 + 3  # two samples, and the one that was cut off
    with Store.open(home) as store:
        assert sum(fill.machine == "delta" for fill in store.entries_of(Fill, 2)) == 4 * 24
    assert league("export", "--home", home.path, "--out", tmp_path / "export").returncode == 0
    assert league("verify", tmp_path / "export").returncode == 0


@pytest.mark.full
def test_a_replay_that_runs_out_of_credit_does_not_pay_twice(fake, replay, home, monkeypatch):
    monkeypatch.setenv("LEAGUE_FIELD", "delta")
    usual = fake.reply
    fake.reply = lambda request: usual(request) if len(fake.requests) <= 1 + 12 else error(request, 402, "No credit")
    assert "no model was answering delta" in league(*replay, "--yes").stderr
    fake.reply, fake.requests = usual, []
    assert "12 answers were saved" in league(*replay, "--yes").stderr
    assert len(fake.requests) == 1 + 12
    assert not list(home.path.glob("unfinished-replays/*"))


@pytest.mark.full
def test_the_lab_studies_a_model_of_the_field(fake, replay, monkeypatch):
    monkeypatch.delenv("LEAGUE_FIELD")
    options = *replay[1:], "--field", "delta", "--machine", "delta", "--runs", 1, "--workers", 1
    assert_refused(league("lab", "repeat", *options), "delta       24", "--yes")
    done = league("lab", "repeat", *options, "--yes")
    assert done.returncode == 0, done.stderr
    assert len(fake.requests) == 1 + 24


@pytest.mark.parametrize(
    ("models", "names"),
    [
        ("llama3.2:latest, qwen3:8b", ["llama3.2", "qwen3-8b"]),
        ("a/chat;b/chat openai/gpt-5", ["a-chat", "b-chat", "gpt-5"]),
        ("hf.co/x/" + "Long-" * 9 + "Model-GGUF:Q4_K_M", ["Long-Long-Long-Long-Long-del-GGUF-Q4_K_M"]),
    ],
)
def test_each_machine_is_named_after_its_model(monkeypatch, models, names):
    monkeypatch.setenv("LEAGUE_FIELD", models)
    assert [*read_entrants(need_servers=False)] == names


def test_the_house_fills_the_seats_that_are_left_and_no_guest_loses_one(fake, monkeypatch, tmp_path):
    def names(*folders, **options):
        return [folder.name for folder in seated(machine_folders(*folders, **options), read_entrants())]

    guests = [write_machine(tmp_path / "agents" / name, "return []") for name in "abcd"]
    monkeypatch.setenv("LEAGUE_FIELD", "x,trend")
    assert names(None) == ["committee", "factors", "learner", "trend", "x"]
    assert names(None, extra=guests[:2]) == ["a", "b", "committee", "trend", "x"]
    assert names(tmp_path / "agents") == ["a", "b", "c", "d", "trend", "x"]


def test_the_prompt_the_pace_and_the_model_are_each_part_of_the_hash(fake, monkeypatch, tmp_path):
    def hashes():
        return {each.hash for each in enrol(seated([], read_entrants()), STANDARD, models=assigned_models()).entrants}

    standard = hashes()
    assert len(standard) == 5
    assert hashes() == standard
    monkeypatch.setenv("LEAGUE_FIELD_EVERY", "4")
    slower = hashes()
    (tmp_path / "mine.txt").write_text("Sé prudente.\r\n{market}\r\n{robots}", "utf-16")
    monkeypatch.setenv("LEAGUE_FIELD_PROMPT", str(tmp_path / "mine.txt"))
    assert len(standard | slower | hashes()) == 15
    assert (seated([], read_entrants())[0] / "prompt.txt").read_text("utf-8").startswith("Sé prudente.")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"LEAGUE_FIELD": "delta,zeta"}, "has no model zeta. It has acme/alpha"),
        ({"LEAGUE_FIELD_KEY": "sk-wrong-key"}, "refused the key in LEAGUE_FIELD_KEY"),
        ({"LEAGUE_FIELD_KEY": ""}, "needs a key"),
        ({"LEAGUE_FIELD_URL": "dead"}, "can't be reached"),
        ({"LEAGUE_FIELD_URL": ""}, "needs its server's address"),
        ({"LEAGUE_FIELD_URL": "localhost:11434"}, "must start with http"),
        ({"LEAGUE_FIELD": "delta,epsilon,delta"}, "delta twice"),
        ({"LEAGUE_FIELD": "delta,Delta:latest"}, "twice"),
        ({"LEAGUE_FIELD": "delta:online"}, "browses"),
        ({"LEAGUE_FIELD_EVERY": "0"}, "LEAGUE_FIELD_EVERY"),
        ({"LEAGUE_FIELD_PROMPT": 'Go.\n{"a": {market}} {prices}'}, r"line 2: \{prices\} is not a placeholder"),
        ({"LEAGUE_FIELD_PROMPT": "{{ market.close }}"}, "not a placeholder"),
        ({"LEAGUE_FIELD_PROMPT": " \n"}, "empty"),
        ({"LEAGUE_FIELD_PROMPT": "x" * 50_001}, "over the limit"),
    ],
)
def test_what_would_keep_the_field_from_playing_is_named_and_nothing_is_spent(
    fake, monkeypatch, tmp_path, settings, words
):
    for name, value in settings.items():
        if name == "LEAGUE_FIELD_PROMPT":
            (tmp_path / "prompt").write_text(value)
            value = str(tmp_path / "prompt")
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}" if value == "dead" else value)
    with pytest.raises(BadInput, match=words):
        check_field(read_entrants())
    assert fake.requests == []


@pytest.mark.parametrize("has_list", [True, False])
def test_a_wrong_key_is_found_where_the_list_is_public_or_missing(fake, monkeypatch, has_list):
    fake.list_is_public, fake.listed = True, fake.listed if has_list else None
    monkeypatch.setenv("LEAGUE_FIELD_KEY", "sk-wrong-key")
    with pytest.raises(BadInput, match=r"acme/alpha.*refused the key.*into LEAGUE_FIELD_KEY"):
        try_models(read_entrants(), print)


def test_run_and_replay_refuse_a_bad_field_before_any_season(fake, replay, home):
    assert_refused(league(*replay, "--field", "zeta"), "has no model zeta")
    assert_refused(league("run", "--home", home.path, "--port", 0, "--field", "zeta"), "has no model zeta")
    assert not home.has_database


def test_the_models_file_refines_the_field_and_no_key_goes_to_another_server(fake, tmp_path):
    (tmp_path / "models.toml").write_text(
        '[defaults]\nreasoning_effort = "low"\ndaily_calls = 30\n'
        '[machine."acme/alpha"]\ndaily_calls = 40\ninput_price = 1\noutput_price = 2\n'
        '[machine.delta]\nurl = "http://127.0.0.1:1"\n'
        '[machine.committee]\nurl = "http://127.0.0.1:1"\nmodel = "m"\n'
    )
    fake.listed[2] |= {"pricing": {"prompt": "-1", "completion": "-1"}, "top_provider": {"max_completion_tokens": 4096}}
    given = with_listings(read_entrants())
    assert {each.reasoning_effort for each in given.values()} == {"low"}
    assert [(given[name].daily_calls, given[name].output_price) for name in ("alpha", "beta-8b")] == [(40, 2), (30, 15)]
    assert (given["gamma"].output_price, given["gamma"].listed.reply_tokens) == (None, 4096)
    assert [given[name].key() for name in ("alpha", "delta", "committee")] == [KEY, None, None]
    holders = [each for each in ("referee", "site", "mirror") if KEY in environment_for(each, Home(tmp_path)).values()]
    assert holders == ["referee"]


def test_anthropics_address_is_spoken_to_in_its_own_dialect(monkeypatch):
    monkeypatch.setenv("LEAGUE_FIELD", "claude")
    monkeypatch.setenv("LEAGUE_FIELD_URL", "https://api.anthropic.com")
    assert read_entrants()["claude"].endpoint == "https://api.anthropic.com/v1/messages"


def test_the_start_says_when_the_caps_would_stop_a_reasoning_model(fake, replay, monkeypatch):
    monkeypatch.setenv("LEAGUE_FIELD", "delta")
    fake.listed[3]["pricing"] = {"prompt": "0.000015", "completion": "0.000075"}
    assert_refused(league(*replay), "its `daily_dollars` lets it answer only 17 of a day's 24 asks", "Nothing was")


def answer(hour, reply, language="en"):
    (read,) = read_decisions(
        f'{{"action": "{reply}"}}' if reply in ("hold", "skip") else "Hm.", [sdk.robot()], language
    )
    call = ModelCall(conversation="", error=None if reply else "the model did not answer in time")
    decision = Decision(robot="g1", action=read.action, reason=read.reason)
    return Answer(seq=hour, hour=START + hour * HOUR, machine="a", at=START, decisions=(decision,), calls=(call,))


def test_the_unreadable_share_counts_replies_in_either_language_and_no_failed_call():
    hours = [answer(0, "hold"), answer(1, "Hm."), answer(2, "Hm.", "es"), answer(3, "skip"), answer(4, None)]
    assert (unreadable_share(hours, 1), unreadable_share(hours[4:], 1), failed_share(hours)) == (0.5, None, 0.2)
    said = [*hours[:3], msgspec.structs.replace(hours[3], model_failure="cut_off")]
    assert unreadable_share(said, 2) == 0.25  # by the field alone


def test_three_hours_in_a_row_without_a_usable_answer_raise_one_alert():
    news, told = News("en"), []
    for hour, reply in enumerate([None, "Hm.", "hold", None, "Hm.", None, None, "Hm."]):
        news.add(1, [answer(hour, reply)])
        told += [(hour, *alert) for alert in news.take()]
    ((hour, title, body),) = told
    assert (hour, title) == (5, "A machine's model")
    assert body.endswith("a has had no usable answer from its model for 3 hours. the model did not answer in time")


def test_the_doctor_tries_a_decision_with_each_in_turn_and_says_whether_they_fit(fake, home, monkeypatch):
    busy = threading.Lock()

    def one_at_a_time(request):
        if not busy.acquire(blocking=False):
            return ""
        time.sleep(0.02)
        busy.release()
        return "Who knows?" if request.body["model"] == "delta" else trade(request)

    fake.reply = one_at_a_time
    found = {finding.check: finding for finding in doctor._models(Launch(home=home))}
    assert [finding.result for finding in found.values()] == ["ok", "ok", "ok", "failed", "ok", "ok"]
    assert "They fit" in found["models' time"].detail
    monkeypatch.setattr(doctor, "MODELS_SECONDS", 0.05)
    assert "don't fit" in list(doctor._models(Launch(home=home)))[-1].detail


def test_the_fields_prompt_and_folder_can_be_written_out(fake, tmp_path):
    (tmp_path / "prompt.txt").write_text(league("field", "prompt").stdout)
    assert league("field", "folder", tmp_path / "copy", "--field-prompt", tmp_path / "prompt.txt").returncode == 0
    snapshots = {each.snapshot for each in enrol([tmp_path / "copy", *seated([], read_entrants())], STANDARD).entrants}
    assert len(snapshots) == 1


def test_from_the_models_file_alone_two_prompts_three_copies_and_two_servers_play(
    fake, replay, home, tmp_path, monkeypatch
):
    for name in ("LEAGUE_FIELD", "LEAGUE_FIELD_URL"):
        monkeypatch.delenv(name)
    (tmp_path / "bold.txt").write_text("Be bold.\n{market}\n{robots}")
    with FakeModels(trade) as other:
        (tmp_path / "models.toml").write_text(
            f'[defaults]\nurl = "{fake.url}"\nevery_hours = 6\n'
            '[entrant.plain]\nmodel = "delta"\nreasoning_effort = "Low"\n'
            '[entrant.bold]\nmodel = "delta"\nprompt = "bold.txt"\ntemperature = 0.9\nextra = { top_k = 5 }\n'
            f'[entrant.small]\nmodel = "m"\nurl = "{other.url}"\ncopies = 3\nevery_hours = 12\n'
        )
        done = league(*replay, "--yes")
    assert done.returncode == 0, done.stderr
    with Store.open(home) as store:
        season = store.fold(1)
    entrants = {each.name: each for each in season.opening.machines}
    assert {name: (each.pace, season.machines[name].model_calls) for name, each in entrants.items()} == {
        **{"bold": (6, 4), "plain": (6, 4)},
        **{f"small-{copy}": (12, 2) for copy in (1, 2, 3)},
    }
    assert len({each.hash for each in entrants.values()}) == 3
    assert entrants["bold"].model.settings == '{"extra":{"top_k":5},"temperature":0.9}'
    sent = {
        (each.prompt[:8], each.body.get("temperature"), each.body.get("reasoning_effort")) for each in fake.requests
    }
    assert sent == {("Be bold.", 0.9, None), ("You comp", None, "low")}
    assert len(other.requests) == 1 + 3 * 2 and not any("authorization" in each.headers for each in other.requests)


def test_two_prompts_for_the_field_are_an_error(fake, replay):
    assert_refused(league(*replay, "--field-prompt", "a", "--field-prompt", "b"), "given twice", "[entrant.NAME]")


def test_a_model_that_cannot_decide_is_refused_with_the_providers_cause(fake, replay, home):
    usual = fake.reply
    fake.reply = lambda r: error(r, 402, "Buy credits") if r.body["model"] == "delta" else usual(r)
    assert_refused(league(*replay, "--yes"), "delta (delta)", "Buy credits", "Add credit")
    assert not home.has_database
    checked = league("field", "check", "--json")
    results = [each["result"] for each in json.loads(checked.stdout)["models"]]
    assert (checked.returncode, results) == (1, ["ok", "ok", "ok", "failed", "ok"])


def test_a_slow_replay_tells_of_each_call(fake, replay, monkeypatch):
    monkeypatch.setenv("LEAGUE_FIELD", "delta")
    fake.reply = lambda request: time.sleep(0.5 * (len(fake.requests) == 3)) or trade(request)
    assert "Hour 13 of 24: delta answered in" in league(*replay, "--yes", "--field-every", 12).stderr


@pytest.mark.full
def test_ctrl_c_waits_for_no_sample(fake):
    fake.reply = lambda request: HANG
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen([*LEAGUE, "field", "check"], env=environment(), preexec_fn=as_in_a_terminal) as checking:
        try:
            wait_until(lambda: fake.requests)
            checking.send_signal(signal.SIGINT)
            assert checking.wait(100) == 130
        finally:
            checking.kill()
