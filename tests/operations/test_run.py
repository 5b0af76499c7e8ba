"""`league run`: its checks, its processes and their secrets."""

import json
import os
import shutil
import signal
import sys
import threading
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from app.installation.home import Home
from app.installation.liveness import RefereeLiveness, read_liveness, write_liveness
from app.ledger import notices
from app.ledger.high_water import WouldFork
from app.ledger.league import League
from app.ledger.store import Store
from app.operations.processes.launch import Launch, misspelled_settings
from app.operations.processes.refereeing import home_guard
from app.operations.processes.secrets import environment_for
from app.operations.processes.stack import Rereader
from app.operations.processes.supervisor import Child, Supervisor
from app.rules.book import HOUR
from app.system.clock import HandClock, iso, whole_hour
from app.system.errors import BadInput
from tests.support.commands import assert_refused, league
from tests.support.operations import Inbox, get, is_gone, running, venue_now, wait_for, write_machines
from tests.support.postgres import free_port
from tests.support.seasons import START, Game, idle, wild_market

GAME = Game(wild_market(1, 2), {"idle": idle})


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
    return tmp_path / ".env"


@pytest.mark.parametrize(
    ("setting", "value", "allowed"),
    [
        ("LEAGUE_LANGUAGE", "fr", "'en' or 'es'"),
        ("LEAGUE_LOG_FORMAT", "xml", "'json'"),
        ("LEAGUE_BACKUPS_KEPT", "0", "greater than or equal to 1"),
        ("LEAGUE_FEE", "0.6", "0.1"),
        ("LEAGUE_HEARTBEAT_URL", "example.org", "https://"),
        ("LEAGUE_COINS", "ETH", "BTC-USD"),
        ("LEAGUE_ALERT_URLS", "nonsense", "tgram://"),
        ("LEAGUE_MIRROR_KEY_NAME", "a-name", "LEAGUE_MIRROR_KEY_SECRET"),
    ],
)
def test_a_wrong_setting_is_named_with_what_is_allowed(home, env_file, setting, value, allowed):
    env_file.write_bytes(f'\ufeff{setting}="{value}"\r\n'.encode())
    with pytest.raises(BadInput) as refusal:
        Launch(home=home).check_settings()
    assert setting in str(refusal.value) and allowed in str(refusal.value)


def test_a_misspelled_setting_is_pointed_out(env_file):
    env_file.write_text("LEAGUE_ALERT_URL=x\nLEAGUE_OPENAI_KEY=y\n")
    typo, unused = misspelled_settings()
    assert typo == "LEAGUE_ALERT_URL is not a setting. Did you mean LEAGUE_ALERT_URLS?"
    assert unused.startswith("LEAGUE_OPENAI_KEY is not a setting. Did you mean LEAGUE_")
    env_file.with_name("models.toml").write_text(
        '[machine.a]\nmodel = "m"\nurl = "http://127.0.0.1:1"\nkey_setting = "LEAGUE_OPENAI_KEY"\n'
    )
    assert list(misspelled_settings()) == [typo]


def test_a_bad_roster_stops_the_start_before_anything_is_written(home, tmp_path):
    (tmp_path / "agents" / "hollow").mkdir(parents=True)
    assert_refused(league("run", "--home", home.path, "--agents", tmp_path / "agents"), "agent.toml")
    assert not home.path.exists()


def test_practice_trial_and_live_homes_are_kept_apart(tmp_path):
    practice, trial, live = (Home(tmp_path / name) for name in ("practice", "trial", "live"))
    Game(wild_market(1, 1), {"idle": idle}, type(GAME.rules)(days=1)).replay(practice)
    Launch(home=trial, trial=True).open_league().store.close()
    GAME.live(live, START)
    for home, is_trial, cause in ((practice, False, "practice store"), (trial, False, "a trial"), (live, True, "live")):
        with pytest.raises(BadInput, match=cause):
            Launch(home=home, trial=is_trial).check_home()
    assert Launch(home=live).check_home().season == 1
    assert not practice.key_file("live").exists()


def test_a_lost_home_does_not_become_a_new_league_beside_its_backups(home, tmp_path, monkeypatch):
    (tmp_path / "league-20250101T000000Z.scheduled.secret.zip").touch()
    monkeypatch.setenv("LEAGUE_BACKUP_FOLDER", str(tmp_path))
    with pytest.raises(BadInput, match="league restore"):
        Launch(home=home).check_home()


def test_a_referee_whose_home_was_deleted_stops_even_if_a_restore_has_filled_it_again(home, tmp_path):
    GAME.live(home, START)
    with League.open(home, "live") as opened:
        check = home_guard(opened)
        check()
        home.path.rename(tmp_path / "deleted")
        with pytest.raises(WouldFork, match="deleted or replaced"):
            check()
        shutil.copytree(tmp_path / "deleted", home.path)
        with pytest.raises(WouldFork, match="deleted or replaced"):
            check()


def test_each_process_gets_its_own_secrets_and_no_others(home, env_file, monkeypatch):
    env_file.write_text(
        "LEAGUE_MIRROR_KEY_SECRET=s-venue\nLEAGUE_ALERT_URLS=s-alert\nLEAGUE_HEARTBEAT_URL=s-beat\nMY_MODEL=s-model\n"
        "LEAGUE_DB_OWNER_PASSWORD=s-owner\nLEAGUE_LANGUAGE=es\nOTHER_PROGRAM=s-other\n"
    )
    env_file.with_name("models.toml").write_text(
        '[machine.a]\nmodel = "m"\nurl = "http://127.0.0.1:1"\nkey_setting = "MY_MODEL"\n'
    )
    monkeypatch.setenv("OPENAI_API_KEY", "s-shell")
    monkeypatch.setenv("LEAGUE_MIRROR_KEY_FILE", "s-file")
    expected = {
        "referee": {"s-alert", "s-beat", "s-model"},
        "site": set(),
        "mirror": {"s-alert", "s-file", "s-venue"},
        "backup": {"s-alert"},
    }
    for process, secrets in expected.items():
        given = environment_for(process, home)
        assert {value for value in given.values() if value.startswith("s-")} == secrets
        assert given["LEAGUE_LANGUAGE"] == "es" and not os.path.exists(given["LEAGUE_ENV_FILE"])


def test_changed_settings_reach_the_referee_between_seasons_and_only_if_sound(home, env_file):
    home.create()
    now, restarted = START + HOUR / 2, []
    children = {name: Child(name, [], environment_for(name, home)) for name in ("referee", "mirror")}
    rereader = Rereader(Launch(home=home), children, restarted.append)

    def look(settings, between_seasons, time=now):
        env_file.write_text(settings)
        write_liveness(home, RefereeLiveness(at=time, started_at=now, between_seasons=between_seasons))
        rereader.reread(time)
        return [child.environment.get("LEAGUE_SEASON_DAYS") for child in restarted]

    assert look("", True) == []
    assert look("LEAGUE_SEASON_DAYS=30", False) == []
    assert look("LEAGUE_SEASON_DAYS=30", True, START) == []
    assert look("LEAGUE_SEASON_DAYS=never", True) == []
    assert look("LEAGUE_SEASON_DAYS=30", True) == look("LEAGUE_SEASON_DAYS=30", True) == ["30"]
    assert Launch(home=home).plan(START).rules.days == 30


def test_in_mid_season_only_an_added_model_reaches_the_referee(home, env_file):
    home.create()
    server, restarted = "LEAGUE_FIELD_URL=http://127.0.0.1:9/v1\n", []
    env_file.write_text(f"{server}LEAGUE_FIELD=a,b")
    children = {name: Child(name, [], environment_for(name, home)) for name in ("referee", "site")}
    rereader = Rereader(Launch(home=home), children, restarted.append)

    def look(settings, minute=30):
        env_file.write_text(server + settings)
        now = START + minute * HOUR / 60
        write_liveness(home, RefereeLiveness(at=now, started_at=now, between_seasons=False))
        rereader.reread(now)
        return [(child.name, child.environment["LEAGUE_FIELD"]) for child in restarted]

    assert look("LEAGUE_FIELD=a") == look("LEAGUE_FIELD=a,c") == look("LEAGUE_FIELD=a,b,c", minute=12) == []
    assert look("LEAGUE_FIELD=a,b,c\nLEAGUE_FIELD_EVERY=6\nLEAGUE_SEASON_DAYS=30") == [("referee", "a,b,c")]
    assert not {"LEAGUE_FIELD_EVERY", "LEAGUE_SEASON_DAYS"} & children["referee"].environment.keys()


def test_a_child_is_restarted_with_growing_pauses_until_a_vital_one_gives_up(tmp_path):
    failures, pauses = [], {}
    failing = Child("site", ["sh", "-c", "sleep 600 & echo $! >> $0; exit 2", tmp_path / "pids"], os.environ)
    vital = Child(
        "referee", ["sh", "-c", "until [ -e $0 ]; do sleep 0.1; done; exit 2", tmp_path / "end"], os.environ, True
    )

    def meanwhile():
        if failing.process is None:
            pauses[failing.failures] = failing.start_at - failing.started_at
        if failing.failures == 3:
            (tmp_path / "end").touch()

    supervisor = Supervisor([failing, vital], failures.append, 0.1)
    assert supervisor.run(threading.Event(), meanwhile) is vital
    supervisor.stop(supervisor.children)
    assert failures == ["The site ended with exit code 2."] and pauses[3] >= 0.4
    for pid in map(int, (tmp_path / "pids").read_text().split()):
        wait_for(lambda pid=pid: not psutil.pid_exists(pid) or is_gone(psutil.Process(pid)))


def in_mid_season(home, agents):
    """Gives a clock for the venue, on which the league's next hour has just closed. The referee goes by it."""
    start = whole_hour(datetime.now(UTC)) + HOUR
    game = Game(wild_market(1, 2, start=start), {"idle": idle}, start=start)
    plan = game.plan("live", coins=("BTC-USD", "ETH-USD"), roster=Launch(home=home, agents=agents).plan(start).roster)
    game.live(home, start + HOUR / 2, plan=lambda _: plan)
    return HandClock(start + HOUR + timedelta(seconds=31))


@pytest.mark.full
@pytest.mark.skipif(sys.platform != "linux", reason="reads other processes' environments")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_the_whole_league_plays_an_hour_and_leaves_nothing_behind(home, tmp_path, ending):
    agents, port = write_machines(tmp_path / "agents"), free_port()
    clock = in_mid_season(home, agents)
    with venue_now(clock) as venue, Inbox() as inbox, Inbox() as monitor, Store.open(home) as store:
        settings = {"LEAGUE_VENUE_URL": venue.url, "LEAGUE_ENV_FILE": tmp_path / ".env"}
        (tmp_path / ".env").write_text(
            f"LEAGUE_ALERT_URLS={inbox.alert_url}\nLEAGUE_HEARTBEAT_URL={monitor.url}\nLEAGUE_SECOND_COPY={tmp_path}/copy"
            f"\nLEAGUE_PUBLISH_FOLDER={tmp_path}/site"
        )
        arguments = ["run", "--home", home.path, "--port", port]
        # The roster is broken by now, but the season runs from its snapshots.
        (agents / "idle" / "agent.toml").unlink()
        with running(tmp_path / "log", *arguments, "--agents", agents, **settings) as run:
            run.wait_for(lambda: store.fold(1).phase == "fills" and monitor.requests)
            assert "Season 1 goes on" in run.output
            run.wait_for(lambda: (reply := get(f"http://127.0.0.1:{port}/metrics")) and "referee_up 1" in reply.text)
            run.wait_for(lambda: list(home.path.glob("backups/*.zip")) and (home.path / "mirror-socket").exists())
            run.wait_for(lambda: (tmp_path / "site" / "published.json").exists())
            environments = [run.child(name).environ() for name in ("site", "publisher")]
            assert "secret-path" not in json.dumps(environments) + run.output

            if ending == signal.SIGTERM:
                assert_refused(league(*arguments, **settings), "Another referee is already running")
                first = run.child("referee")
                machines = first.children(recursive=True)
                first.kill()
                hour = store.fold(1).hour + HOUR
                clock.advance_to(hour + timedelta(seconds=31))
                run.wait_for(lambda: "A process ended, and is being restarted" in dict(inbox.alerts))
                run.wait_for(lambda: len(run.started("referee")) == 2 and all(map(is_gone, machines)))
                run.wait_for(lambda: (season := store.fold(1)).hour == hour and season.sealed_size)
            run.wait_for(lambda: any("agent.py" in each.cmdline() for each in run.family() if not is_gone(each)))

            family = run.family()
            run.process.send_signal(ending)
            assert run.process.wait(240) == (-ending if ending == signal.SIGKILL else 0)
            wait_for(lambda: all(map(is_gone, family)))
            assert "Traceback" not in run.output
    assert read_liveness(home, RefereeLiveness).stopped
    League.open(home, "live").store.close()


@pytest.mark.full
def test_a_trial_prints_what_is_frozen_and_touches_nothing_of_the_live_league(home, tmp_path):
    start, scratch = whole_hour(datetime.now(UTC)) + 5 * HOUR, tmp_path / "tmp"
    scratch.mkdir()
    with venue_now() as venue, Inbox() as inbox:
        settings = {
            "LEAGUE_VENUE_URL": venue.url,
            "LEAGUE_HOME": home.path,
            "LEAGUE_DATABASE_URL": f"postgresql://nobody@127.0.0.1:{free_port()}/live",
            "LEAGUE_SECOND_COPY": tmp_path / "copy",
            "LEAGUE_BACKUP_FOLDER": tmp_path / "backups",
            "LEAGUE_PUBLISH_FOLDER": tmp_path / "site",
            "LEAGUE_HEARTBEAT_URL": inbox.url,
            "LEAGUE_ALERT_URLS": inbox.alert_url,
            "TMPDIR": scratch,
        }
        with running(tmp_path / "log", "run", "--trial", "--port", 0, "--start", iso(start), **settings) as run:
            run.says("Last signed")
            run.says("The site is at")
            with Store.open(Home(next(scratch.glob("league-trial-*")))) as store:
                coming = notices.upcoming(store)
        assert (coming.mode, coming.start, len(coming.coins), len(coming.machines)) == ("trial", start, 8, 5)
        printed = run.output.partition('{"time"')[0]
        assert all(word in printed for word in (iso(start), coming.key, "LTC-USD", "Time-stamps", "no model"))
    assert inbox.requests == [] and not list(scratch.glob("league-trial-*"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log", "tmp"]


@pytest.mark.full
def test_with_no_network_it_says_so_once_and_keeps_trying(home, tmp_path):
    with running(tmp_path / "log", "run", "--home", home.path, "--referee-only") as run:
        run.says("make demo")
        assert league("status", "--home", home.path, "--alive", "referee").returncode == 0
    assert run.process.returncode == 0 and run.output.count("make demo") == 1
    assert league("status", "--home", home.path, "--alive", "referee").returncode == 1
