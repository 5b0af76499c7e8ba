"""`league init`, as a founder meets it."""

import os
import pty
import stat
import subprocess

import pytest

from app.installation import environment as settings
from app.installation.logs import LogSettings
from app.installation.settings import Settings
from app.operations import first_settings
from tests.support.commands import LEAGUE, assert_refused, environment, league
from tests.support.fake_models import KEY, FakeModels


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
    monkeypatch.setenv("LEAGUE_HOME", str(tmp_path / "home"))
    return tmp_path / ".env"


@pytest.mark.parametrize("name", ["Ana's $HOME #1", 'La "Liga" de Año', "back\\slash\\", "a=b", "${PATH}"])
def test_any_answer_is_read_back_as_it_was_given(env_file, name):
    first_settings.write(env_file, {"LEAGUE_NAME": name, "LEAGUE_FIELD": ""}, overwrite=False)
    assert settings.from_file() == {"LEAGUE_NAME": name}
    assert stat.S_IMODE(env_file.stat().st_mode) == 0o600


def test_letter_case_in_a_value_does_not_matter(env_file):
    env_file.write_text("LEAGUE_LANGUAGE=ES\nLEAGUE_VENUE=Coinbase\nLEAGUE_LOG_LEVEL=Debug\nLEAGUE_NAME=La Liga\n")
    given = Settings.load()
    assert (given.language, given.venue, given.name, LogSettings.load().log_level) == (
        "es",
        "coinbase",
        "La Liga",
        "debug",
    )


def test_a_wrong_answer_or_a_file_that_is_there_writes_nothing(env_file):
    assert_refused(league("init", "--language", "fr"), "LEAGUE_LANGUAGE", "'en' or 'es'")
    assert_refused(league("init", "--name", "a\nLEAGUE_FEE=0"), "one line")
    assert not env_file.exists()
    env_file.write_text("LEAGUE_FEE=0.001")
    assert_refused(league("init", "--yes"), "already there", "--overwrite")
    assert env_file.read_text() == "LEAGUE_FEE=0.001"
    kept = first_settings.write(env_file, {"LEAGUE_NAME": "New"}, overwrite=True)
    assert (kept.read_text(), settings.from_file()) == ("LEAGUE_FEE=0.001", {"LEAGUE_NAME": "New"})


@pytest.mark.full
def test_it_asks_on_a_terminal_asks_again_after_a_wrong_answer_and_ends_with_the_doctor(env_file, tmp_path):
    with FakeModels(key=KEY) as fake:
        fake.listed = [{"id": "m"}]
        typed = ["Mi liga", "fr", "ES", "", "", fake.url, "m", "", str(tmp_path / "backups")]
        ours, theirs = pty.openpty()
        given = environment(LEAGUE_FIELD_KEY=KEY, LEAGUE_ALERT_URLS=f"json://{fake.url.split('/')[2]}")
        os.write(ours, "".join(f"{line}\n" for line in typed).encode())
        done = subprocess.run([*LEAGUE, "init"], stdin=theirs, env=given, capture_output=True, text=True, timeout=500)
    os.close(ours), os.close(theirs)
    assert "'en' or 'es'" in done.stderr
    written = settings.from_file()
    assert (written["LEAGUE_NAME"], written["LEAGUE_FIELD"], written["LEAGUE_FIELD_KEY"]) == ("Mi liga", "m", KEY)
    assert written["LEAGUE_BACKUP_FOLDER"] == str(tmp_path / "backups")
    assert "model of m" in done.stdout and "Failures:" in done.stdout
    assert KEY not in done.stdout + done.stderr
