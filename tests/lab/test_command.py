"""Spending, resuming and scaling, and `league lab` as it is typed."""

import json
import signal
import subprocess
import threading
from importlib.util import find_spec

import pytest

from app.cli.main import main
from app.lab.jobs import Run
from app.lab.studies import repeat
from app.machines.models import journal
from app.rules.book import HOUR, Rules
from app.system.errors import BadInput, CheckFailed
from tests.support.commands import LEAGUE, environment, league_json
from tests.support.fake_models import FakeModels, error
from tests.support.lab import ASKER, machine_in, market_of, read, runner_of, window_of, zigzag
from tests.support.machines import TRADER, wait_until
from tests.support.needs import need
from tests.support.seasons import START, Game, idle, write_candles

WINDOW = window_of(market_of(zigzag, 1), 1)


def test_a_model_that_fails_stops_the_study_and_no_answer_is_bought_twice(home):
    working, answered, stated = 5, [], []

    def reply(request):
        if len(answered) >= working:
            return error(request, 401, "No")
        answered.append(request.prompt)
        return "hold"

    with FakeModels(reply) as fake:
        runner = runner_of(home, {"a": ASKER}, fake, approve=lambda spends: stated.append(sum(s.calls for s in spends)))
        runs = [Run(runner.subjects[0], WINDOW, 0)]
        with pytest.raises(CheckFailed, match="keeps failing"):
            runner.play(runs)
        working = 100
        [first] = runner.play(runs)
        assert len(answered) == len(set(answered)) == 24 and not runner.warnings()

        [ledger] = (home.path / "lab" / "runs").iterdir()
        ledger.write_bytes(ledger.read_bytes()[:50])
        assert runner.play(runs)[0].ledger_hash == first.ledger_hash and len(answered) == 24
        runner.fresh = True
        runner.play(runs)
    assert stated == [24, 19, 0, 24] and len(answered) == 48


def test_two_commands_never_share_a_journal(tmp_path):
    first = journal.JournalBroker(tmp_path / "answers", None)
    with pytest.raises(BadInput, match="Another replay or `league lab`"):
        journal.count(tmp_path / "answers")
    first.close()
    assert journal.count(tmp_path / "answers") == 0


@pytest.fixture
def typed(tmp_path):
    """The options for one machine, `a`, on three days of candles."""
    machine_in(tmp_path / "agents" / "a", ASKER)
    data = write_candles(market_of(zigzag, 3), tmp_path / "data")
    return [*map(str, ["--data", data, "--agents", tmp_path / "agents", "--home", tmp_path / "home", "--days", 1])]


def refused(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["lab", *map(str, arguments)])
    assert stopped.value.code == 2
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["repeat", "--start", "soon"], "not a date"),
        (["mask", "--start", "2030-01-01"], "has candles from"),
        (["feedback", "--start", "2025-01-01", "--machine", "b"], "Choose among a"),
        (["wording", "--start", "2025-01-01", "--deadline", "nan"], "--deadline"),
        (["repeat", "--start", "2025-01-01", "--out", __file__], "can't be written"),
        (["windows"], "no 1-day window fits"),
        (["windows", "--start", "2020-01-01"], "Choose a later hour"),
    ],
)
def test_bad_input_names_its_cause(capsys, typed, arguments, words):
    assert words in refused(capsys, *arguments, *typed)


def test_a_live_home_is_refused_and_left_alone(capsys, typed, home):
    Game(market_of(zigzag, 1), {"a": idle}, Rules(days=1)).live(home, START + HOUR)
    assert "live" in refused(capsys, "repeat", "--start", "2025-01-01", *typed)
    assert "live" in refused(capsys, "score", "--from", home.path, "--home", home.path)
    assert not (home.path / "lab").exists()


def test_the_cost_is_stated_and_nothing_is_spent_without_a_yes(capsys, typed, tmp_path, monkeypatch):
    with FakeModels() as fake:
        (tmp_path / "models.toml").write_text(fake.entry("a", input_price=1, output_price=5))
        monkeypatch.setenv("LEAGUE_MODELS_FILE", str(tmp_path / "models.toml"))
        said = refused(capsys, "mask", "--start", "2025-01-01", *typed)
    assert "a 492 $1.97" in " ".join(said.split()) and "--yes" in said and not fake.requests


@pytest.mark.full
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_command_resumes(typed, tmp_path, stop):
    release = threading.Event()

    def reply(request):
        if request.prompt.startswith("Hour: 10\n"):
            release.wait()
        return "buy"

    with FakeModels(reply) as fake:
        (tmp_path / "models.toml").write_text(fake.entry("a"))
        (tmp_path / "live.env").write_text("LEAGUE_DATABASE_URL=postgresql://127.0.0.1:1/never\n")
        settings = {"LEAGUE_MODELS_FILE": tmp_path / "models.toml", "LEAGUE_ENV_FILE": tmp_path / "live.env"}
        arguments = ["lab", "repeat", "--start", "2025-01-01", "--runs", "3", "--workers", "3", *typed]
        with subprocess.Popen([*LEAGUE, *arguments], env=environment(**settings)) as first:
            try:
                wait_until(lambda: len(fake.requests) == 1 + 33 or first.poll() is not None, 400)
                first.send_signal(stop)
                if stop == signal.SIGINT:
                    wait_until(lambda: not any((tmp_path / "home" / "lab").glob("running-*")))
                else:
                    first.wait()
                    for path in (tmp_path / "home" / "lab" / "answers").glob("*.sqlite3"):
                        wait_until(lambda path=path: is_free(path))
            finally:
                release.set()
        assert first.returncode == (130 if stop == signal.SIGINT else -stop) and len(fake.requests) == 1 + 33
        found = league_json(*arguments, "--workers", 1, "--out", tmp_path / "out", **settings)
    # Only a kill loses anything: the call that each run had under way.
    assert len(fake.requests) == 2 + 72 + 3 * (stop == signal.SIGKILL)  # each start makes a sample call
    assert found == json.loads((tmp_path / "out" / "repeat.json").read_text())
    assert found["machines"][0]["repeatable"] and "Replay on" in (tmp_path / "out" / "repeat.html").read_text()


def is_free(path):
    try:
        return journal.count(path) >= 0
    except BadInput:
        return False


@pytest.mark.full
def test_a_cluster_of_two_workers_gives_the_same(home):
    need(find_spec("distributed"), "needs Dask: pip install '.[cluster]'")
    import distributed

    with FakeModels(lambda request: "buy") as fake:
        runner = runner_of(home, {"asker": ASKER, "trader": TRADER}, fake, asking=["asker"])
        here = read(repeat.study(runner, WINDOW, 3))
        options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with distributed.LocalCluster(**options) as cluster:
            address = cluster.scheduler_address
            runner = runner_of(
                home, {"asker": ASKER, "trader": TRADER}, fake, asking=["asker"], scheduler=address, fresh=True
            )
            assert read(repeat.study(runner, WINDOW, 3)) == here
    assert len(fake.requests) == 2 * 72
