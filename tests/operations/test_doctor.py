import json
import shutil
from collections import namedtuple
from datetime import UTC, datetime, timedelta

import pytest

from app.operations import doctor
from app.operations.processes.launch import Launch
from app.system.clock import HandClock
from tests.support.authority import LocalAuthority
from tests.support.commands import league
from tests.support.operations import IDLE_MACHINE, Inbox, venue_now, write_machines
from tests.support.postgres import free_port
from tests.support.seasons import START, Game, idle, wild_market


def results(findings):
    return {finding.check: finding.result for finding in findings}


def test_each_failure_is_found_with_its_remedy_and_hides_no_other(home, tmp_path, monkeypatch):
    Game(wild_market(1, 1), {"idle": idle}).live(home, START)
    home.key_file("live").chmod(0o644)
    home.high_water_file.unlink()
    agents = write_machines(tmp_path / "agents", sound=IDLE_MACHINE, broken="raise SystemExit(3)")
    nowhere = f"127.0.0.1:{free_port()}"
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(1 << 20))
    with venue_now(HandClock(datetime.now(UTC) + timedelta(minutes=30))) as venue, Inbox(500, 500) as inbox:
        venue.product_changes["ETH-USD"] = {"limit_only": True}
        settings = {
            "LEAGUE_VENUE_URL": venue.url,
            "LEAGUE_COINS": "BTC,ETH",
            "LEAGUE_ALERT_URLS": inbox.alert_url,
            "LEAGUE_HEARTBEAT_URL": inbox.url,
            "LEAGUE_SECOND_COPY": tmp_path / "unmounted" / "copy",
            "LEAGUE_MODELS_FILE": tmp_path / "models.toml",
        }
        (tmp_path / "models.toml").write_text(f'[machine.sound]\nmodel = "m"\nurl = "http://{nowhere}"\n')
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))
        findings = list(doctor.examine(Launch(home=home, agents=agents)))
    failed = {each.check: f"{each.detail} {each.remedy}" for each in findings if each.result == "failed"}
    remedies = {
        "database": "league restore",
        "keys": "chmod 600",
        "disk": "Free at least",
        "clock": "behind the venue. Keep the host on network time",
        "venue": "ETH-USD. Correct LEAGUE_COINS",
        "machine broken": "league agent check",
        "model of sound": "[machine.sound]",
        "alerts": "LEAGUE_ALERT_URLS",
        "heartbeat": "LEAGUE_HEARTBEAT_URL",
        "second copy": "LEAGUE_SECOND_COPY",
    }
    assert failed.keys() == remedies.keys()
    assert [check for check, remedy in remedies.items() if remedy not in failed[check]] == []
    assert results(findings)["machine sound"] == "ok" and "secret-path" not in repr(findings)


@pytest.mark.full
def test_a_sound_league_passes_with_real_calls_and_nothing_is_written(home, tmp_path):
    with venue_now() as venue, Inbox() as inbox, Inbox() as monitor, LocalAuthority(tmp_path / "stamps") as authority:
        settings = {"LEAGUE_ALERT_URLS": inbox.alert_url, "LEAGUE_HEARTBEAT_URL": monitor.url}
        settings |= {"LEAGUE_STAMP_URLS": authority.url, "LEAGUE_STAMP_ROOTS": authority.root_file}
        done = league("doctor", "--home", home.path, "--json", LEAGUE_VENUE_URL=venue.url, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    passed = [each["check"] for each in json.loads(done.stdout)["checks"] if each["result"] == "ok"]
    assert {"settings", "database", "clock", "venue", "alerts", "heartbeat", "time-stamps"} <= set(passed)
    assert sum(check.startswith("machine ") for check in passed) == 5
    assert (len(inbox.requests), len(monitor.requests), home.path.exists()) == (1, 1, False)


@pytest.mark.full
def test_a_wrong_setting_is_a_finding_and_exit_1(home):
    done = league("doctor", "--home", home.path, LEAGUE_LANGUAGE="fr")
    assert done.returncode == 1 and done.stdout.count("LEAGUE_LANGUAGE") == 1 and "Traceback" not in done.stderr


@pytest.mark.parametrize(("text", "result"), [("LEAGUE_PORT=1", "ok"), ("OPENAI_API_KEY=sesame-open", "failed")])
def test_a_readable_env_file_fails_only_if_it_holds_a_secret(home, tmp_path, monkeypatch, text, result):
    (tmp_path / ".env").write_text(text)
    (tmp_path / ".env").chmod(0o644)
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
    assert next(each for each in doctor.examine(Launch(home=home)) if each.check == "keys").result == result
