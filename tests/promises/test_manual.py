"""A program that follows a release's manual keeps working. `manual.txt` lists the names that the manuals show."""

import re
import subprocess
from pathlib import Path

import pytest

import league_sdk
from app.cli import standings
from app.market.synthetic import generate
from league_sdk.testing import make_history, make_robot, start_machine
from tests.promises.surface import surface
from tests.support.commands import ROOT, league
from tests.support.needs import need
from tests.support.releases import LAST_OF_FORMAT_1
from tests.support.seasons import START, write_candles

LINES = [line for line in Path(__file__).with_name("manual.txt").read_text().splitlines() if not line.startswith("#")]


def broken(home):
    offered, gone = surface(home), set()
    for name, _, parts in (line.partition(":") for line in LINES):
        gone |= {f"{name} {part}" for part in set(parts.split()) - offered[name]} if name in offered else {name}
    return gone


def test_every_name_that_the_manual_shows_is_there(home):
    assert broken(home) == set()


def test_a_flag_or_a_python_name_that_goes_is_missed(home, monkeypatch):
    monkeypatch.setattr(standings.app.registered_commands[0], "callback", lambda: None)
    monkeypatch.delattr(league_sdk.History, "rsi")
    assert {"league standings --json", "league_sdk.History rsi"} <= broken(home)


def python_in(page):
    """As release 1.1.0's manual has it, whatever today's says."""
    shown = subprocess.run(["git", "show", f"{LAST_OF_FORMAT_1}:docs/{page}"], cwd=ROOT, capture_output=True, text=True)
    need(shown.returncode == 0, "needs this repository's whole history: git fetch --unshallow")
    return re.findall(r"(?ms)^```python\n(.*?)^```", shown.stdout)


@pytest.mark.full
def test_the_released_manuals_machines_still_play(tmp_path):
    programs = [code for page in ("machines.md", "models.md") for code in python_in(page) if ").run()" in code]
    assert programs
    for number, code in enumerate(programs):
        (folder := tmp_path / f"example{number}").mkdir()
        (folder / "agent.py").write_text(code)
        (folder / "agent.toml").write_text('command = ["python", "agent.py"]')
        done = league("agent", "check", folder, "--days", 2, "--deadline", 200)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.full
def test_the_released_manuals_workbench_still_runs(tmp_path, monkeypatch):
    write_candles(generate(START, 91, 0, {"BTC-USD": 90_000}, history=61 * 24), tmp_path / "candles")
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": "__main__"}
    for code in python_in("workbench.md"):
        exec(code, scope)
    assert len(scope["result"].trades) and (scope["search"].trials, len(scope["comparison"].windows)) == (4, 3)


def test_a_method_that_an_author_called_predict_is_still_its_own():
    class Older(league_sdk.Machine):
        def predict(self, history):
            raise AssertionError("only its author calls this")

        def decide(self, robot, history):
            return robot.hold("as before")

    machine = start_machine(Older, make_history([100, 101]))
    hour = {
        "time": "2025-01-01T01:00:00Z",
        "candles": {"BTC-USD": [1735689600, 1, 1, 1, 1, 1]},
        "robots": [make_robot()],
    }
    assert machine.answer_hour(hour).keys() == {"type", "time", "decisions"}
