"""Real coins are never left without brakes in silence, and never because of a model."""

import signal
import socket
from contextlib import closing, suppress

import pytest

from app.cli.main import main
from app.installation.alerts import Alerts
from app.installation.liveness import RefereeLiveness, read_liveness
from app.ledger.league import League
from app.mirror import unwatched
from app.mirror.words import say
from app.operations.processes.secrets import environment_for
from app.system.errors import BadInput
from tests.support.commands import assert_refused, league
from tests.support.fake_account import LIMIT_ONLY
from tests.support.mirrors import BTC
from tests.support.operations import Inbox, running, wait_for, write_machines

TYPO = '[machine.a\nmodel = "m"\nkey_setting = "MY_MODEL"\n'


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    with Inbox() as inbox:
        (tmp_path / ".env").write_text(f"LEAGUE_ALERT_URLS={inbox.alert_url}\n")
        monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
        yield inbox


@pytest.fixture
def holding(holding):
    """By the real clock its season is over, so only a market that takes no sale leaves it its coins."""
    holding.venue.answers[BTC] = LIMIT_ONLY
    return holding


@pytest.fixture
def silent_server():
    """It takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/v1"


def warnings(inbox, language="en"):
    return [body for _, body in inbox.alerts if say("unwatched", language) in body]


def refuse(home, reason="The port is taken."):
    with suppress(BadInput), unwatched.telling_of_failure(home.path):
        raise BadInput(reason)


def test_a_refused_start_is_told_with_its_reason_and_not_at_every_retry(holding, inbox):
    for reason in ("The port is taken.", "The port is taken.", "The disk is gone."):
        refuse(holding.home, reason)
    assert warnings(inbox) == [f"{say('unwatched')} {each}" for each in ("The port is taken.", "The disk is gone.")]


def test_nothing_is_told_with_no_coins_or_beside_a_running_mirror(live, inbox):
    refuse(live.home)
    unwatched.tell_of_stop(live.world.files)
    live.copy("buy", 100)
    with live.world.files.locked("mirror", 0):
        refuse(live.home)
    assert inbox.alerts == []


@pytest.mark.parametrize(
    "mistake", ["this is no setting", "LEAGUE_LOG_FORMAT=xml", "LEAGUE_PORT=x", "LEAGUE_MIRROR_KEY_FILE=gone.json"]
)
def test_the_alert_goes_out_when_the_settings_are_what_is_refused(holding, inbox, tmp_path, monkeypatch, mistake):
    monkeypatch.delenv("LEAGUE_HOME", raising=False)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    urls = f"LEAGUE_ALERT_URLS={inbox.alert_url}" + (",nonsense://x" if "PORT" in mistake else "")
    (tmp_path / ".env").write_text(f"{mistake}\nLEAGUE_HOME={holding.home.path}\nLEAGUE_LANGUAGE=es\n{urls}\n")
    with pytest.raises(SystemExit) as ended:
        main(["mirror", "serve"])
    assert ended.value.code == 2 and len(warnings(inbox, "es")) == 1


def test_a_damaged_journal_is_taken_to_hold_coins(live, inbox):
    live.world.files.journal.write_bytes(b"x" + live.world.files.journal.read_bytes())
    refuse(live.home)
    assert len(warnings(inbox)) == 1


def test_the_alert_is_taken_back_once_the_mirror_runs_again(holding, inbox, monkeypatch):
    monkeypatch.setattr(unwatched, "_STEADY_SECONDS", 0)
    unwatched.tell_of_stop(holding.world.files)
    with closing(Alerts.from_settings()) as alerts:
        for _ in range(2):
            unwatched.Resumption(holding.world.files, alerts).look()
    assert [body for _, body in inbox.alerts] == [say("unwatched"), say("heard_again")]


def test_a_typo_in_the_models_file_still_gives_their_keys_to_the_referee_alone(home, inbox, tmp_path):
    (tmp_path / ".env").write_text("MY_MODEL=s-model\nLEAGUE_FIELD_KEY=s-field\n")
    (tmp_path / "models.toml").write_text(TYPO)
    for process, keys in (("referee", {"s-model", "s-field"}), ("mirror", set()), ("site", set())):
        assert {value for value in environment_for(process, home).values() if value.startswith("s-")} == keys


@pytest.mark.full
def test_a_league_that_cannot_start_says_that_real_coins_are_unwatched(holding, inbox, tmp_path):
    settings = holding.venue.settings | {"LEAGUE_COINS": "ETH", "LEAGUE_ENV_FILE": tmp_path / ".env"}
    assert_refused(league("run", "--home", holding.home.path, **settings), "LEAGUE_COINS", "nothing watches its brakes")
    (warning,) = warnings(inbox)
    assert "LEAGUE_COINS" in warning


@pytest.mark.full
@pytest.mark.parametrize(
    ("trouble", "ending"), [("typo", signal.SIGHUP), ("hang", signal.SIGTERM), ("typo", signal.SIGKILL)]
)
def test_no_model_holds_up_the_brakes_and_their_end_is_told(holding, inbox, tmp_path, silent_server, trouble, ending):
    home, files = holding.home, holding.world.files
    League.open(home, "live").store.close()
    settings = holding.venue.settings | {"LEAGUE_ENV_FILE": tmp_path / ".env"}
    if trouble == "typo":
        (tmp_path / "models.toml").write_text(TYPO)
    else:
        settings |= {"LEAGUE_FIELD": "slow", "LEAGUE_FIELD_URL": silent_server}
    arguments = "run", "--home", home.path, "--port", 0, "--agents", write_machines(tmp_path / "agents")
    with running(tmp_path / "log", *arguments, **settings) as run:
        run.wait_for(lambda: run.started("referee"))
        assert "did not answer" not in run.output.partition("Started the referee")[0]
        assert run.output.index("Started the mirror") < run.output.index("  Home")
        run.wait_for(lambda: files.heartbeat.exists() and read_liveness(home, RefereeLiveness))
        if trouble == "typo":
            run.wait_for(lambda: any("models.toml" in body for _, body in inbox.alerts))
        assert warnings(inbox) == []
        run.process.send_signal(ending)
        run.process.wait(60)
        wait_for(lambda: not files.is_running, 60)
    assert len(warnings(inbox)) == 1 and "Traceback" not in run.output


@pytest.mark.full
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP], ids=lambda each: each.name)
def test_a_mirror_run_alone_tells_of_its_end(holding, inbox, tmp_path, ending):
    settings = holding.venue.settings | {"LEAGUE_ENV_FILE": tmp_path / ".env"}
    with running(tmp_path / "log", "mirror", "serve", "--home", holding.home.path, **settings) as run:
        run.wait_for(holding.world.files.heartbeat.exists)
        run.process.send_signal(ending)
        assert run.process.wait(60) == 0
    assert len(warnings(inbox)) == 1


@pytest.mark.full
def test_a_first_start_that_waits_for_a_model_says_so_and_hears_ctrl_c(home, tmp_path, silent_server):
    field = "--field", "slow", "--field-url", silent_server
    arguments = "run", "--home", home.path, "--port", 0, "--agents", write_machines(tmp_path / "agents"), *field
    with running(tmp_path / "log", *arguments) as run:
        run.says("Waiting for the models")
        run.process.send_signal(signal.SIGINT)
        assert run.process.wait(60) == 0
    assert not home.key_file("live").exists()
