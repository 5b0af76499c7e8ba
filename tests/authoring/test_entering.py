import stat
import subprocess
import sys
import zipfile

import pytest
from fastapi.testclient import TestClient

from app.authoring import scaffold, sources
from app.authoring.check import check
from app.authoring.packing import pack
from app.authoring.sources import machine_from
from app.ledger.league import League
from app.machines.enrolment import snapshot
from app.system.errors import BadInput
from app.web.application import create_app
from tests.support.authoring import machine
from tests.support.commands import assert_refused, league
from tests.support.site import Page


@pytest.fixture
def mine(tmp_path):
    scaffold.create(tmp_path / "mine", "rules")
    return tmp_path / "mine"


def zipped(path, members, comment=b""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = comment
        for name, data in members:
            archive.writestr(name, data)
    return str(path)


@pytest.mark.parametrize("kind", ["rules", "model"])
def test_a_new_machines_own_test_passes_and_leaves_its_hash_alone(tmp_path, kind):
    scaffold.create(folder := tmp_path / "mine", kind)
    before = snapshot.take(folder).hash
    quick = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, env=quick, capture_output=True, text=True)
    assert ("1 passed" in done.stdout, snapshot.take(folder).hash) == (True, before), done.stdout


def test_a_packed_machine_is_entered_as_it_was_and_the_site_lists_it(mine, home, monkeypatch):
    (mine / "data").mkdir()
    (mine / "data" / "año.sh").write_text("")
    (mine / "data" / "año.sh").chmod(0o755)
    (mine / "agent.toml").write_text('command = ["python", "agent.py"]\nauthor = "<i>Iñaki</i>"')
    assert snapshot.take(mine).hash in league("agent", "pack", mine).stdout
    assert league("agent", "add", mine.with_suffix(".zip"), "--home", home.path, "--name", "dips").returncode == 0
    assert snapshot.take(home.path / "roster" / "dips") == snapshot.take(mine)

    League.open(home, "live").store.close()
    monkeypatch.setenv("LEAGUE_CONTACT", "liga@example.org")
    with TestClient(create_app(home)) as client:
        page = Page(client.get("/enter?lang=es"))
        assert all(words in page.text for words in ("Cómo participar", "dips", "<i>Iñaki</i>", "committee"))
        assert "mailto:liga@example.org" in page.links
        league("agent", "remove", "dips", "--home", home.path)
        assert "dips" not in client.get("/enter").text


def test_a_machine_that_fails_is_not_packed(tmp_path):
    assert league("agent", "pack", machine(tmp_path / "bad", "1 / 0")).returncode == 1
    assert_refused(league("agent", "pack", tmp_path / "bad", "--out", tmp_path / "bad" / "a.zip"), "inside")
    assert not list(tmp_path.rglob("*.zip"))


def test_a_machine_is_checked_without_the_files_that_are_left_out(mine):
    (mine / ".env").write_text("LEVEL=3\n")
    code = (mine / "agent.py").read_text()
    (mine / "agent.py").write_text(f"open('.env').close()\n{code}")
    assert check(mine, days=1).passed
    done = league("agent", "pack", mine)
    assert (done.returncode, mine.with_suffix(".zip").exists()) == (1, False)
    assert "left out" in done.stderr and "No such file or directory: '.env'" in done.stdout


@pytest.mark.parametrize("setting", ["LEAGUE_HOME", "LEAGUE_ENV_FILE"])
def test_a_folder_that_holds_the_leagues_secrets_is_not_packed(mine, monkeypatch, setting):
    (mine / "secret").mkdir() if setting == "LEAGUE_HOME" else (mine / "secret").write_text("")
    monkeypatch.setenv(setting, str(mine / "secret"))
    with pytest.raises(BadInput, match="no machine may read"):
        pack(mine, mine.with_suffix(".zip"))
    assert not mine.with_suffix(".zip").exists()


def test_the_env_file_in_use_is_left_out_like_any_other(mine, monkeypatch):
    (mine / ".env").write_text("")
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(mine / ".env"))
    pack(mine, packed := mine.with_suffix(".zip"))
    with machine_from(str(packed)) as folder:
        assert (folder / "agent.py").exists() and not (folder / ".env").exists()


def test_a_fault_in_a_folder_to_pack_is_named_by_its_own_path(mine):
    (mine / "agent.toml").write_text("command = ")
    assert_refused(league("agent", "pack", mine), str(mine / "agent.toml"))
    assert_refused(league("agent", "pack", mine.with_name("none")), "is not a folder")


LINK = zipfile.ZipInfo("a/link")
LINK.external_attr = (stat.S_IFLNK | 0o777) << 16


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ([("a/../../b", "")], "outside"),
        ([("a\\..\\..\\b", "")], "outside"),
        ([("/b", "")], "outside"),
        ([("C:/b", "")], "outside"),
        ([(LINK, "..")], "is a link"),
        ([("b/c", "")], "nothing beside it"),
        ([("a/agent.toml", "")], "two files of one name"),
        ([("a/agent.toml/b", "")], "two files of one name"),
        ([("a/big", "0" * 2000)], "past the limit"),
        ([(f"a/{number}", "") for number in range(10)], "past the limit"),
        ([("a/" + "b/" * 40 + "c", "")], "too long a path"),
    ],
)
def test_a_packed_file_that_leaves_its_folder_or_the_limits_is_refused(tmp_path, monkeypatch, extra, words):
    monkeypatch.setattr(snapshot, "MAX_BYTES", 1000)
    monkeypatch.setattr(snapshot, "MAX_FILES", 10)
    with pytest.raises(BadInput, match=words), machine_from(zipped(tmp_path / "a.zip", [("a/agent.toml", ""), *extra])):
        pass


def test_a_file_that_was_changed_or_cut_is_refused_and_a_plain_zip_is_taken(mine, tmp_path):
    pack(mine, packed := tmp_path / "a.zip")
    comment = zipfile.ZipFile(packed).comment
    packed.write_bytes(packed.read_bytes()[:-200])
    for source, words in (
        (str(packed), "damaged"),
        (zipped(tmp_path / "b.zip", [("b/agent.toml", "")], comment), "changed"),
    ):
        with pytest.raises(BadInput, match=words), machine_from(source):
            pass
    with machine_from(zipped(tmp_path / "loose.zip", [("agent.toml", ""), ("__MACOSX/._a", "")])) as folder:
        assert (folder.name, [path.name for path in folder.iterdir()]) == ("loose", ["agent.toml"])


def test_secrets_and_tools_stay_out_of_a_pack_and_only_a_linked_environment_out_of_a_snapshot(mine, capsys):
    clean = snapshot.take(mine)
    (mine / ".venv" / "bin").mkdir(parents=True)
    (mine / ".venv" / "pyvenv.cfg").write_text("")
    (mine / ".venv" / "bin" / "python").symlink_to(sys.executable)
    assert snapshot.take(mine) == clean

    private = [".env", ".env.local", ".ipynb_checkpoints/a.ipynb", "copied/pyvenv.cfg", "data/prod.env"]
    for name in private:
        (mine / name).parent.mkdir(exist_ok=True)
        (mine / name).write_text("KEY=1")
    assert set(private) < {name for name, _, _ in snapshot.contents(snapshot.take(mine))}  # as seasons in play have it
    assert pack(mine, mine.with_suffix(".zip")) == clean.hash
    assert ".env, .env.local, .ipynb_checkpoints, .venv, copied, data/prod.env." in capsys.readouterr().err
    with machine_from(str(mine.with_suffix(".zip"))) as folder:
        assert snapshot.take(folder) == clean


def test_a_git_address_gives_the_branch_that_it_names(mine, monkeypatch):
    def git(*arguments):
        who = "-c", "user.name=a", "-c", "user.email=a@example.org"
        subprocess.run(["git", "-C", mine, *who, *arguments], check=True, capture_output=True)

    first = snapshot.take(mine)
    git("init")
    git("add", ".")
    git("commit", "-m", "One")
    git("tag", "v1")
    git("rm", "agent.toml")
    git("commit", "-m", "Two")
    with machine_from(f"{mine.as_uri()}#v1") as folder:
        assert (folder.name, snapshot.take(folder)) == ("mine", first)
    for address, words in ((mine.as_uri(), "no agent.toml"), (f"{mine.as_uri()}#v2", "can't be cloned.*v2")):
        with pytest.raises(BadInput, match=words), machine_from(address):
            pass
    monkeypatch.setattr(sources, "CLONE_SECONDS", 0)
    with pytest.raises(BadInput, match="not cloned within"), machine_from(mine.as_uri()):
        pass


@pytest.mark.full
def test_a_slow_start_is_called_one(tmp_path):
    folder = machine(tmp_path / "slow", "from league_sdk import Machine\nimport time\ntime.sleep(60)")
    detail = check(folder, days=1, deadline=0.1).findings[-1].detail
    assert "still starting after 3 s" in detail and "flush" not in detail
