"""A machine that takes too much loses its own hour, and nobody else's."""

import os
import subprocess

import msgspec
import pytest

from app.installation.home import Home
from app.machines.folders import remove_tree
from app.rules.entries import Fault
from tests.support import commands
from tests.support.machines import TRADER, calm_market, is_running, need_sandbox, play, wait_until, write_machine
from tests.support.needs import need
from tests.support.seasons import write_candles

LIMITS = {"SCRATCH_MB": 4, "SCRATCH_FILES": 50, "THREADS": 8, "CPU_SECONDS": 1, "MEMORY_MB": 400}
# Each does its deed at hour 2. Under the sandbox it then stays busy until it is ended.
GREED = {
    "bytes": ("[open(f'{scratch}/{n}', 'wb').write(bytes(1 << 20)) for n in range(8)]", "over 4 MB"),
    "files": ("[open(f'{scratch}/{n}', 'w').close() for n in range(500)]", "over 50 files"),
    "depth": ("os.makedirs(scratch + '/d' * 30)", "over 16 deep"),
    "deleted": (
        "kept = [tempfile.TemporaryFile() for n in range(8)]; [file.write(bytes(1 << 20)) for file in kept]",
        "over 4 MB",
    ),
    "mapped": (
        "for n in range(8): file = tempfile.TemporaryFile(); file.truncate(1 << 20); "
        "ctypes.CDLL(None).mmap(None, ctypes.c_size_t(4096), 1, 1, file.fileno(), ctypes.c_long(0)); file.close()",
        "over 4 MB",
    ),
    "threads": (
        "[threading.Thread(target=time.sleep, args=(500,), daemon=True).start() for n in range(12)]",
        "over 8 threads",
    ),
    "time": ("while time.process_time() < 1.5: pass", "over 1 s of processor time"),
}


def greedy(folder, deed, then):
    body = f"if hour == 2:\n    {deed}\n    {then}\nreturn say(os.listdir(scratch)[:3])"
    return write_machine(folder, body, "import ctypes, tempfile, threading")


@pytest.fixture(scope="module")
def seasons(tmp_path_factory):
    need_sandbox()
    folder = tmp_path_factory.mktemp("greedy")
    honest = write_machine(folder / "honest", TRADER)
    hog = greedy(folder / "memory", "kept = bytes(600 << 20)", "pass")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in LIMITS.items():
            patch.setenv(f"LEAGUE_MACHINE_{name}", str(value))
        busy = "while True: time.sleep(0.01); sum(range(20000))"
        folders = [greedy(folder / name, deed, busy) for name, (deed, _) in GREED.items()]
        inside = play(Home(folder / "home"), [honest, hog, *folders])
        folders = [greedy(folder / name, deed, "pass") for name, (deed, _) in GREED.items()]
        outside = play(Home(folder / "home"), [honest, hog, *folders], no_sandbox=True)
    return inside, outside, play(Home(folder / "home"), [honest])


@pytest.mark.parametrize("name", GREED)
def test_passing_a_limit_costs_the_hour_only_in_the_sandbox(seasons, name):
    inside, outside, _ = seasons
    assert inside.faults(name) == [(2, "over_limit")]
    assert GREED[name][1] in inside.of(name, Fault)[0].detail
    assert inside.said(name)[3] == []  # it plays on, with its scratch folder emptied
    assert outside.faults(name) == []


def test_memory_is_capped(seasons):
    inside, outside, _ = seasons
    assert inside.faults("memory") == [(2, "crash")]
    assert "MemoryError" in inside.log("memory")
    assert outside.faults("memory") == []


def test_an_honest_machine_plays_as_if_it_were_alone(seasons):
    beside, _, alone = ([msgspec.structs.replace(e, seq=0) for e in played.of("honest")] for played in seasons)
    assert beside == alone
    assert len(alone) > 24


def test_a_scratch_folder_that_is_filled_just_before_the_answer_is_found(home, tmp_path, monkeypatch):
    need_sandbox()
    monkeypatch.setenv("LEAGUE_MACHINE_SCRATCH_MB", "4")
    played = play(home, [write_machine(tmp_path / "a", f"if hour == 0: {GREED['bytes'][0]}")])
    assert played.faults("a") == [(0, "over_limit")]


def test_many_busy_threads_get_no_more_of_the_processor_than_a_few(home, tmp_path):
    need_sandbox()
    need(os.getpriority(os.PRIO_PROCESS, 0) < 19, "needs to be run with less niceness")
    # Hashing lets go of the interpreter's lock, so these threads really run at once.
    body = """
        if hour == 0:
            for _ in range(16):
                threading.Thread(target=hashlib.pbkdf2_hmac, args=("sha1", b"", b"", 10**9), daemon=True).start()
            while os.getpriority(os.PRIO_PROCESS, 0) == at_first:
                time.sleep(0.01)
            os._exit(7)
    """
    before = "import hashlib, threading; at_first = os.getpriority(os.PRIO_PROCESS, 0)"
    (fault,) = play(home, [write_machine(tmp_path / "a", body, before)]).of("a", Fault)
    assert fault.detail == "it exited with code 7"


def test_a_tree_of_any_depth_and_modes_is_removed(tmp_path):
    (tmp_path / "tree").mkdir()
    here = os.open(tmp_path / "tree", os.O_RDONLY)
    for _ in range(2500):
        os.mkdir("d", dir_fd=here)
        here, above = os.open("d", os.O_RDONLY, dir_fd=here), here
        os.close(above)
    os.mkdir("shut", 0, dir_fd=here)
    os.symlink(tmp_path / "kept", "link", dir_fd=here)
    os.close(here)
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/file").touch()
    remove_tree(tmp_path / "tree")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "kept"]


STAY = "open(os.environ['LEAGUE_SCRATCH'] + '/pid', 'w').write(str(os.getpid())); time.sleep(300)"


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]], ids=["sandbox", "no-sandbox"])
def test_no_machine_outlives_a_referee_that_is_killed(home, tmp_path, flags):
    need_sandbox()
    write_machine(tmp_path / "agents/deaf", STAY)
    # The kernel forgets its signal for a parent's death when a second thread calls exec.
    command = ["python", "-S", "-c", f"import os, time; {STAY}"]
    again = f"threading.Thread(target=os.execv, args=(sys.executable, {command!r})).start(); time.sleep(300)"
    write_machine(tmp_path / "agents/sly", again, "import threading")
    data = write_candles(calm_market(), tmp_path / "data")
    options = ["--data", data, "--agents", tmp_path / "agents", "--home", home.path, "--start", "2025-01-01"]
    command = [*commands.LEAGUE, "replay", *options, "--days", "1", "--deadline", "300", *flags]
    files = [home.machines / "1" / name / "scratch/pid" for name in ("deaf", "sly")]
    with subprocess.Popen(command, env=commands.environment()) as referee:
        try:
            wait_until(lambda: all(file.exists() and file.read_text() for file in files))
            pids = [int(file.read_text()) for file in files]
            assert all(map(is_running, pids))
        finally:
            referee.kill()
    wait_until(lambda: not any(map(is_running, pids)))
