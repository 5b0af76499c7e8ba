"""No setting, flag or link puts a secret in a published folder."""

import shutil
from datetime import UTC, datetime

import pytest

from app.cli.main import main
from app.installation.home import Home
from app.installation.published_folders import check_secrets_are_private, refuse_secrets
from app.ledger.league import League
from app.operations import doctor
from app.operations.processes.launch import Launch
from app.recovery import backups
from app.system.errors import BadInput

SETTINGS = ["LEAGUE_BACKUP_FOLDER", "LEAGUE_SECOND_COPY"]


@pytest.fixture
def site(home, tmp_path, monkeypatch):
    League.open(home, "live").store.close()
    monkeypatch.setenv("LEAGUE_HOME", str(home.path))
    monkeypatch.setenv("LEAGUE_PUBLISH_FOLDER", str(tmp_path / "site"))
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "site").mkdir()
    (tmp_path / "elsewhere").mkdir()
    return tmp_path / "site"


@pytest.fixture(params=["inside", "itself", "by a link to it", "by a link in it", "linked from it", "by dots"])
def served(request, site):
    """A folder that the site's host would serve."""
    outside = site.with_name("elsewhere")
    match request.param:
        case "by a link to it":
            (outside / "link").symlink_to(site)
            return outside / "link" / "private"
        case "by a link in it" | "linked from it":
            (site / ".link").symlink_to(outside)
            return (outside if request.param == "linked from it" else site / ".link") / "private"
    return {"inside": site / "a" / "private", "itself": site, "by dots": outside / ".." / "site" / "b"}[request.param]


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    assert ended.value.code == 2
    return capsys.readouterr().err


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_command_refuses_a_setting_that_would_publish_a_secret(site, served, monkeypatch, capsys, setting):
    monkeypatch.setenv(setting, str(served))
    for command in (["run", "--referee-only"], ["backup"], ["backup", "--scheduled"], ["restore"]):
        said = refusal(capsys, *command)
        assert setting in said and f"published folder {site}" in said
    assert f"would make {served} public" in refusal(capsys, "publish")
    assert not list(site.parent.rglob("*.zip")) and not list(site.parent.rglob("FORMAT"))


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_doctor_fails(home, site, monkeypatch, setting):
    monkeypatch.setenv(setting, str(site / "private"))
    for check in ("_venue", "_machines", "_authorities"):
        monkeypatch.setattr(doctor, check, lambda launch: iter(()))
    failed = {finding.check for finding in doctor.examine(Launch(home=home)) if finding.result == "failed"}
    assert failed == {"settings", "keys", "backups" if "BACKUP" in setting else "second copy"}


def test_a_backup_by_hand_is_refused(site, served, capsys):
    for out in (served, served / "mine.zip"):
        assert "published folder" in refusal(capsys, "backup", "--out", out)
    assert not list(site.parent.rglob("*.zip"))


def test_a_folder_that_was_published_by_hand_is_known_without_the_setting(site, monkeypatch, capsys):
    monkeypatch.delenv("LEAGUE_PUBLISH_FOLDER")
    (site / ".publishing").mkdir()
    assert "published folder" in refusal(capsys, "backup", "--out", site / "b")
    assert "published folder" in refusal(capsys, "run", "--referee-only", "--home", site / "home")
    assert "published folder" in refusal(capsys, "mirror", "report", "--csv", site / "fills.csv")
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(site / ".env"))
    assert "published folder" in refusal(capsys, "init", "--yes")
    assert [path.name for path in site.iterdir()] == [".publishing"]


@pytest.mark.parametrize("secret", ["backup", "key", "settings", "second copy", "home", "keys", "journal", "above"])
def test_a_secret_that_was_put_there_or_linked_stops_the_publisher(home, site, secret):
    (deep := site / "static" / "old").mkdir(parents=True)
    check_secrets_are_private(home)
    match secret:
        case "backup":
            backups.make_backup(home, site.with_name("b.zip"), datetime.now(UTC)).rename(deep / "photos.zip")
        case "key":
            shutil.copy(home.key_file("live"), deep)
        case "settings":
            (deep / ".env.before-1").touch()
        case "second copy":
            (deep / "FORMAT").write_text("league second copy 1\n")
        case _:
            inner = {"home": ".", "keys": "keys", "journal": "mirror/journal.jsonl", "above": ".."}[secret]
            (deep / "link").symlink_to(home.path / inner)
    for check in (lambda: refuse_secrets(site, home), lambda: check_secrets_are_private(home)):
        with pytest.raises(BadInput, match=r"public|published"):
            check()


def test_what_is_only_near_a_published_folder_is_allowed(home, site, monkeypatch):
    (site / "loop").symlink_to(site)
    (site / "archives").symlink_to(home.archives)
    (site / "broken.zip").write_text("no zip")
    for folder in (site.with_name("site-backups"), site / ".." / "backups", site.parent):
        monkeypatch.setenv("LEAGUE_BACKUP_FOLDER", str(folder))
        check_secrets_are_private(home)
    refuse_secrets(home.path / "site", Home(home.path))
