"""`league init`, as a founder meets it."""

import os
import pty
import stat
import subprocess

import pexpect
import pytest

from app.cli.main import main
from app.installation import environment as settings
from app.installation.logs import LogSettings
from app.installation.settings import Settings
from app.operations import first_settings
from app.operations.settings import OperationSettings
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
    assert (kept.read_text(), settings.from_file()) == (
        "LEAGUE_FEE=0.001",
        {"LEAGUE_NAME": "New", "LEAGUE_FEE": "0.001"},
    )


@pytest.fixture
def init(env_file, monkeypatch, tmp_path):
    """In this process, and without the doctor, who would call the servers that the settings name."""
    monkeypatch.setattr("app.cli.init.doctor", lambda: None)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def run(*flags):
        with pytest.raises(SystemExit) as ended:
            main(["init", "--yes", "--overwrite", *flags])
        return ended.value.code

    return run


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((word, None) for word in ("no", "No.", "n", "none", "off", "ninguna")),
        *((path, "backups") for path in ("$HOME/backups", "${HOME}/backups", "~/backups", "'~/backups'", "backups")),
        ('"$HOME/my backups"', "my backups"),
    ],
)
def test_a_folder_is_what_was_meant(init, tmp_path, typed, meant):
    assert init("--backups", typed) == 0
    assert settings.from_file().get("LEAGUE_BACKUP_FOLDER") == (meant and str(tmp_path / meant))


@pytest.mark.parametrize("typed", ["yes", "$NO_SUCH_THING/backups", "~nobody-at-all/backups"])
def test_what_is_no_folder_is_refused(init, env_file, typed):
    assert init("--backups", typed) == 2 and not env_file.exists()


def test_a_folder_written_by_hand_is_read_as_a_shell_would(env_file, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    env_file.write_text("LEAGUE_BACKUP_FOLDER=$HOME/backups")
    assert OperationSettings.load().backup_folder == tmp_path / "backups"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_replacing_the_file_keeps_what_was_not_asked_or_not_changed(init, env_file, tmp_path, encoding):
    others = (
        f"# Mine\nLEAGUE_HOME={tmp_path}/liga\nexport LEAGUE_SECOND_COPY='/mnt/año 2'\n"
        'LEAGUE_MIRROR_KEY_SECRET="-----BEGIN\nKEY-----"\nMY_MODEL=k # the key'
    )
    text = f"league_name=Old\nLEAGUE_LANGUAGE=es\nnot a setting\n{others}"
    env_file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert init("--name", "New") == init("--name", "New") == 0
    assert env_file.read_text().partition("\n")[2].endswith(f"{others}\n")
    assert (settings.from_file()["LEAGUE_NAME"], settings.from_file()["LEAGUE_LANGUAGE"]) == ("New", "es")
    assert env_file.read_text().count("# The league's") == 1


def test_a_mistyped_setting_is_not_dropped_in_silence(init, env_file):
    env_file.write_text("LEAGUE_NAME: Old\nLEAGUE_HOME: /mnt/liga\n")
    assert init("--name", "New") == 0
    assert env_file.read_text().splitlines()[1:] == ["LEAGUE_NAME=New", "LEAGUE_HOME: /mnt/liga"]


def test_a_key_is_kept_for_its_own_server_only(init, env_file):
    env_file.write_text("LEAGUE_FIELD=m\nLEAGUE_FIELD_URL=http://127.0.0.1:1/v1\nLEAGUE_FIELD_KEY=the-first-key")
    assert init("--field", "n2") == 0 and settings.from_file()["LEAGUE_FIELD_KEY"] == "the-first-key"
    assert init("--field", "n2", "--field-url", "http://127.0.0.1:2/v1") == 0
    assert "LEAGUE_FIELD_KEY" not in settings.from_file()


@pytest.mark.full
def test_a_terminal_edits_the_line_and_offers_what_the_file_had(env_file):
    env_file.write_text("LEAGUE_LANGUAGE=es\nLEAGUE_BACKUP_FOLDER=/mnt/old\nLEAGUE_FEE=0.001\n")
    with pexpect.spawn(LEAGUE[0], [*LEAGUE[1:], "init"], env=environment(TERM="xterm"), timeout=120) as terminal:
        typed = {"keep a copy": "y", "name": "Lia\x1b[Dg", "[es]": "", "public address": "", "reach you": "no"}
        typed |= {"exchange": "", "language models": "no", "alerts": "no", "witnesses": "", "[/mnt/old]": "no"}
        for question, answer in typed.items():
            terminal.expect_exact(question)
            terminal.expect(r": $")
            terminal.sendline(answer)
        terminal.expect_exact("Wrote")
    kept = {"LEAGUE_LANGUAGE": "es", "LEAGUE_VENUE": "coinbase", "LEAGUE_FEE": "0.001"}
    assert settings.from_file() == {"LEAGUE_NAME": "Liga"} | kept


@pytest.mark.full
def test_it_asks_on_a_terminal_asks_again_after_a_wrong_answer_and_ends_with_the_doctor(env_file, tmp_path):
    with FakeModels(key=KEY) as fake:
        fake.listed = [{"id": "m"}]
        typed = ["Mi liga", "fr", "ES", "", "", "", fake.url, "m", "", str(tmp_path / "backups")]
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
