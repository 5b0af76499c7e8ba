"""The league as a stranger gets it: installed by pip, outside the checkout, in a path with spaces and accents."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from app import __version__
from app.system.clock import RealClock
from tests.support.commands import OFFLINE, ROOT
from tests.support.fake_coinbase import FakeCoinbase, generated_around
from tests.support.fake_models import FakeModels, any_answer
from tests.support.postgres import free_port
from tests.support.seasons import wild_market, write_candles
from tests.support.users import IS_ROOT, NOBODY, as_user, python_of

pytestmark = pytest.mark.full

WORKBENCH = """
import league_lab, pandas

result = league_lab.replay("mine", "mis velas", "2025-01-01", 2, house=True)
times = pandas.date_range("2025-01-01", "2025-03-05", freq="10min", tz="UTC")
frame = pandas.Series(range(9000, 9000 + len(times)), times).resample("h").ohlc()
search = league_lab.sweep("mine", {"stake": [0.2, 0.4]}, frame, "2025-01-02", days=15, workers=2)
print(list(result.standings.filter(["mine"], axis=0).index), "Tear sheet" in result.to_html(), search.trials)
"""


def pip(*arguments):
    done = subprocess.run([sys.executable, "-m", "pip", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Installed:
    """Given a `user`, it is they who run it, and they can write to nothing but their own folder."""

    def __init__(self, folder, source, python, user=None):
        self.folder, self.venv, self._user = folder / "mi carpeta", folder / "entorno ñ", user
        subprocess.run([python, "-m", "venv", "--without-pip", self.venv], check=True)
        pip(
            "--python", self.venv / "bin" / "python", "install", "--no-compile", "-c", ROOT / "requirements.txt", source
        )
        self.folder.mkdir()
        if user:
            folder.chmod(0o755)
            os.chown(self.folder, user, user)
        self.strays = self.folder / "strays"
        personal = ("XDG_", "LEAGUE_ENV_FILE")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(personal)} | {
            "HOME": str(self.folder),
            "PYTHONPATH": str(shutil.copytree(OFFLINE, folder / "offline")),
            "TEST_OFFLINE_LOG": str(self.strays),
        }

    def start(self, *arguments, **settings):
        command = [self.venv / "bin" / "league", *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **as_user(self._user)}
        return subprocess.Popen(command, cwd=self.folder, env=self.environment | settings, **streams)

    def run(self, *arguments):
        process = self.start(*arguments)
        output = process.communicate()[0]
        assert process.returncode == 0, output
        return output

    def python(self, code):
        (script := self.folder / "script.py").write_text(code, "utf-8")
        command, streams = [self.venv / "bin" / "python", script], {"capture_output": True, "text": True}
        done = subprocess.run(command, cwd=self.folder, env=self.environment, **streams, **as_user(self._user))
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def serving(self, *arguments, **settings):
        port = free_port()
        process = self.start(*arguments, "--port", port, **settings)
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as site:
                yield site, process
        finally:
            process.send_signal(signal.SIGTERM)
            output = process.communicate(timeout=120)[0]
        assert "Traceback" not in output, output


def wait_for(site, process, path, words):
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if words in (text := site.get(path).text):
                return text
        except httpx.TransportError:
            pass
        time.sleep(0.3)
    pytest.fail(f"{path} never said {words!r}")


def run_an_experiment(league):
    write_candles(wild_market(1, 10, volatility=0.01), league.folder / "más velas")
    with FakeModels(any_answer) as models:
        field = ("--field", "uno", "--field-url", models.url)
        league.run("experiment", *field, "--data", "más velas", "--windows", 3, "--days", 1, "--runs", 1, "--out", "ñ")
    result = json.loads((league.folder / "ñ" / "result.json").read_bytes())
    assert {row["name"] for row in result["entrants"]} == {"uno", "cash", "bitcoin", "random"} and models.requests
    assert "<svg" in (league.folder / "ñ" / "index.html").read_text("utf-8")


def use_as_a_stranger(league):
    assert league.run("--version") == f"league {__version__}\n"

    write_candles(wild_market(1, 2, volatility=0.01), league.folder / "mis velas")
    assert "committee" in league.run("replay", "--data", "mis velas", "--start", "2025-01-01", "--days", 2)
    assert {machine["faults"] for machine in json.loads(league.run("standings", "--json"))["machines"]} == {0}
    league.run("export", "--out", "exportación")
    league.run("verify", "exportación")
    league.run("luck", "--trials", 100)
    league.run("evidence")
    assert list(league.venv.glob("lib/*/site-packages/app/lab/report.html"))
    assert list(league.venv.glob("lib/*/site-packages/league_lab/py.typed"))
    run_an_experiment(league)
    league.run("agent", "new", "mine")
    league.run("agent", "pack", "mine")
    assert league.python(WORKBENCH) == "['mine'] True 2\n"

    with league.serving("demo", "--days", 3) as (site, process):
        page = wait_for(site, process, "/?lang=es", "committee")
        assert 'lang="es"' in page
        assert "sintétic" in page.lower()
        for path in [*re.findall(r'"(/static/[^"]+)"', page), "/verify/league_verify.py", "/rules", "/owner"]:
            assert site.get(path).status_code == 200, path
        league.run("verify", site.base_url)

    clock = RealClock()
    with (
        FakeCoinbase(generated_around(clock.now()), clock) as venue,
        league.serving("run", LEAGUE_VENUE_URL=venue.url) as (site, process),
    ):
        wait_for(site, process, "/", "committee")
    assert not league.strays.exists(), league.strays.read_text()


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(prefix="liga de años ") as path:
        yield Path(path)


@pytest.fixture
def checkout(folder):
    """What git would give a stranger: the tracked files alone."""
    copy = folder / "source"
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    for name in filter(None, listed.split("\0")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    return copy


def test_the_wheel_holds_everything_and_needs_no_privilege(folder, checkout):
    user = NOBODY if IS_ROOT else None
    pip("wheel", "--no-deps", "--wheel-dir", folder, checkout)
    shutil.rmtree(checkout)
    use_as_a_stranger(
        Installed(folder, next(folder.glob("*.whl")), python_of(user, os.path.realpath(sys.executable)), user)
    )


@pytest.mark.soak
def test_a_git_address_installs_it(folder):
    """LEAGUE_TEST_PYTHON names another interpreter to try."""
    python = os.environ.get("LEAGUE_TEST_PYTHON") or sys.executable
    use_as_a_stranger(Installed(folder, f"git+{ROOT.as_uri()}", python))
