"""What is refused before a season opens, and what a season records of those that are let in."""

import os
import tempfile
from pathlib import Path

import pytest

from app.machines.enrolment import snapshot
from app.machines.enrolment.roster import enrol, machine_folders, readmit
from app.machines.sandbox import support
from app.machines.sandbox.grants import grants_for
from app.rules.book import STANDARD
from app.rules.entries import Answer
from app.rules.records import Model
from app.system.errors import BadInput
from app.system.files import bundled
from tests.support.commands import assert_refused, league
from tests.support.machines import TRADER, calm_market, need_sandbox, play, write_folder, write_machine
from tests.support.seasons import write_candles

RUNS = 'command = ["python", "agent.py"]\n'


def refusal(*folders, **options):
    with pytest.raises(BadInput) as caught:
        enrol(folders, STANDARD, **{"no_sandbox": not support.isolation().available} | options)
    return str(caught.value)


def entrant(folder, **options):
    return enrol([folder], STANDARD, no_sandbox=True, **options).entrants[0]


@pytest.fixture
def no_kernel_support(monkeypatch):
    monkeypatch.setattr(support, "isolation", lambda: support.Isolation("none", "this is a Mac", "Use Linux."))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "command"),
        ("command = [", "agent.toml"),
        ("command = []", "command"),
        ('command = "python agent.py"', "command"),
        ('command = ["python agent.py"]', "each word"),
        ('command = ["no-such-program"]', "'no-such-program' is not there"),
        ('command = [""]', "is not there"),
        ('command = ["python", "other.py"]', "'other.py' is not in the machine's folder"),
        ('command = ["python", "../b/agent.py"]', "is not in the machine's folder"),
        ('command = ["../b/agent.py"]', "is not there"),
        ('command = ["agent.py"]', "interpreter in front"),
        (RUNS + 'requirements = "../b/agent.py"', "`requirements` names"),
        (RUNS + "trials = -1", "trials"),
        (RUNS + "outside_score = nan", "out of range"),
    ],
)
def test_a_broken_manifest_is_refused_by_its_path(tmp_path, text, words):
    folder = write_machine(tmp_path / "a")
    (write_machine(tmp_path / "b") / "agent.py").chmod(0o755)
    (folder / "agent.toml").write_text(text)
    message = refusal(folder)
    assert words in message
    assert str(folder / "agent.toml") in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_manifest_is_read_as_windows_saves_it(tmp_path, encoding):
    folder = write_machine(tmp_path / "a")
    (folder / "agent.toml").write_text(RUNS + 'author = "Iñaki"\n', encoding, newline="\r\n")
    assert entrant(folder).author == "Iñaki"


@pytest.mark.parametrize("name", ["<b>", "a b", "-a", "é", "a\n", "x" * 41])
def test_a_name_must_be_safe_in_a_path_and_a_page(tmp_path, name):
    assert "Rename the folder" in refusal(write_machine(tmp_path / name))


def test_two_names_may_not_differ_by_case_alone(tmp_path):
    assert "same name" in refusal(write_machine(tmp_path / "x/bot"), write_machine(tmp_path / "y/Bot"))


@pytest.mark.parametrize("target", ["../secret", "..", "nowhere", "link"])
def test_a_link_that_leads_out_is_refused(tmp_path, target):
    folder = write_machine(tmp_path / "a")
    (tmp_path / "secret").touch()
    (folder / "link").symlink_to(target)
    assert str(folder / "link") in refusal(folder)


def test_a_link_inside_the_folder_is_copied(tmp_path):
    folder = write_machine(tmp_path / "a")
    (folder / "link").symlink_to("agent.py")
    assert snapshot.read_file(snapshot.take(folder), "link") == (folder / "agent.py").read_bytes()


def test_a_folder_that_is_too_large_or_odd_is_refused(tmp_path):
    large, piped, deep = (write_machine(tmp_path / name) for name in "abc")
    with (large / "weights").open("wb") as file:
        file.truncate(1 << 40)
    os.mkfifo(piped / "pipe")
    (deep / "/".join("d" * 40)).mkdir(parents=True)
    assert "100 MB" in refusal(large)
    assert "not an ordinary file" in refusal(piped)
    assert "nested" in refusal(deep)
    assert "has no agent.toml" in refusal(tmp_path)
    assert "limit of 50" in refusal(*[large] * 51)


@pytest.mark.parametrize("held", ["data", ".env", "rival", "xdg/ai-trading-league/live"])
def test_a_folder_that_holds_something_private_is_refused(tmp_path, monkeypatch, held):
    folder = write_machine(tmp_path / "a")
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(folder / ".env"))
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "xdg"))
    write_machine(folder / held)
    rivals = [folder / held] if held == "rival" else []
    assert f"holds {folder / held}" in refusal(folder, *rivals, private=[folder / held] * (held == "data"))


@pytest.mark.parametrize("granted", ["data", "home/keys", "settings", "agents/b", "xdg", "/proc", "temp", "checkout"])
def test_a_grant_that_holds_something_private_is_refused(tmp_path, monkeypatch, granted):
    need_sandbox()
    folders = [write_machine(tmp_path / "agents" / name) for name in "ab"]
    path = {"temp": Path(tempfile.gettempdir()), "checkout": bundled("agents").parent}.get(granted, tmp_path / granted)
    path.mkdir(parents=True, exist_ok=True)
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / "settings/.env"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("LEAGUE_MACHINE_READABLE", str(path))
    assert f"allowed to read {path}" in refusal(*folders, private=[tmp_path / "data", tmp_path / "home"])


def test_a_runtime_is_granted_without_its_installed_packages(tmp_path):
    for name in ("bin/ruby3", "bin/other", "lib/ruby/json.rb", "lib/ruby/site-packages/x", "lib/libx.so.1", "lib/y/z"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    granted = grants_for(str(tmp_path / "bin/ruby3")) - grants_for(None)
    assert granted == {str(tmp_path / name) for name in ("bin/ruby3", "lib/ruby/json.rb", "lib/libx.so.1")}


def test_a_bad_limit_names_its_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_MACHINE_MEMORY_MB", "lots")
    assert "LEAGUE_MACHINE_MEMORY_MB" in refusal(write_machine(tmp_path / "a"))


def test_the_hash_covers_the_files_and_the_model_and_not_the_times(tmp_path):
    folder = write_machine(tmp_path / "a")
    first = entrant(folder).hash
    os.utime(folder / "agent.py", (0, 0))
    write_machine(folder / "__pycache__")
    assert entrant(folder).hash == first
    assert entrant(folder, models={"a": Model(provider="openai", name="m")}).hash != first
    assert entrant(write_machine(folder, "pass ")).hash != first


def test_files_are_read_again_only_when_they_change(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "_SETTLED_NS", -(10**12))
    folder = write_machine(tmp_path / "a")
    first = snapshot.take(folder)
    assert snapshot.take(folder) is first
    assert snapshot.take(write_machine(folder, "return []")).hash != first.hash


def test_the_isolation_is_recorded_and_a_champion_gets_todays(tmp_path):
    need_sandbox()
    folder = write_machine(tmp_path / "a")
    sandboxed, bare = enrol([folder], STANDARD), enrol([folder], STANDARD, no_sandbox=True)
    assert [roster.entrants[0].isolation for roster in (sandboxed, bare)] == ["landlock+seccomp", "none"]
    assert readmit(bare, beside=sandboxed) == sandboxed
    assert readmit(sandboxed, beside=bare) == bare


def test_with_no_sandbox_on_offer_only_the_house_plays_unasked(home, tmp_path, no_kernel_support):
    guest = write_machine(tmp_path / "trend")
    assert "--no-sandbox" in refusal(guest, no_sandbox=False)
    played = play(home, [bundled("agents") / "trend"], no_sandbox=False)
    assert [(e.house, e.isolation) for e in played.season.opening.machines] == [(True, "none")]
    assert len(played.of("trend", Answer)) == 24


def test_with_adds_a_machine_or_replaces_its_namesake(tmp_path, monkeypatch):
    mine, trend = write_machine(tmp_path / "mine"), write_machine(tmp_path / "trend")
    monkeypatch.chdir(mine)
    folders = machine_folders(None, extra=[Path("."), trend])
    assert sorted(folder.name for folder in folders) == [
        "committee",
        "factors",
        "learner",
        "mine",
        "reversion",
        "trend",
    ]
    assert {mine, trend} < set(folders)


def test_replay_shows_an_author_the_traceback_and_refuses_before_it_writes(home, tmp_path):
    need_sandbox()
    write_machine(tmp_path / "agents/honest", TRADER)
    options = "--data", write_candles(calm_market(), tmp_path / "data"), "--agents", tmp_path / "agents"
    replay = "replay", *options, "--start", "2025-01-01", "--days", 1, "--deadline", 200, "--home", home.path
    assert_refused(league(*replay, "--with", write_folder(tmp_path / "gone", ["no-such-program"])), "no-such-program")
    assert not home.path.exists()

    done = league(*replay, "--with", write_machine(tmp_path / "mine", "if hour == 3: {}['oops']"))
    assert done.returncode == 0
    for words in ("mine failed once, at 2025-01-01T03:00:00Z", "KeyError: 'oops'", home.machines / "1/mine/stderr.log"):
        assert str(words) in done.stderr
    assert "honest" in done.stdout
