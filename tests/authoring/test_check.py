import pytest

from app.authoring import scaffold
from app.authoring.check import check
from tests.support.authoring import example, machine
from tests.support.commands import league
from tests.support.machines import need_sandbox
from tests.support.needs import need_program

SDK = """\
import os, time
from league_sdk import Machine
class Mine(Machine):
    hours = 0
    def decide(self, robot, history):
        self.hours += 1
        {}
Mine().run()
"""


@pytest.fixture(autouse=True)
def _sandbox():
    need_sandbox()


def findings(folder, days=1, deadline=200):
    report = check(folder, days=days, deadline=deadline)
    return report, {finding.check: finding for finding in report.findings}


def assert_flawless(folder, days):
    report, found = findings(folder, days)
    assert report.passed
    assert {finding.status for finding in report.findings} == {"ok"}, report
    assert {"sandbox", "protocol", "time", "orders", "determinism", "restart"} <= found.keys()
    return found


@pytest.mark.parametrize("kind", ["rules", "model"])
def test_a_new_machine_trades_and_passes(tmp_path, kind):
    scaffold.create(tmp_path / "mine", kind)
    assert ("model" in assert_flawless(tmp_path / "mine", 3)) == (kind == "model")


def test_the_manuals_python_example(tmp_path):
    assert_flawless(machine(tmp_path / "dips", example("python")), 5)


def test_the_manuals_javascript_example_runs_in_the_sandbox(tmp_path):
    need_program("node", "nodejs")
    folder = tmp_path / "breakout"
    folder.mkdir()
    (folder / "agent.toml").write_text(example("toml"))
    (folder / "agent.cjs").write_text(example("js"))
    assert "landlock" in assert_flawless(folder, 3)["sandbox"].detail


@pytest.mark.parametrize(
    ("code", "failed", "words", "in_log"),
    [
        (SDK.format("1 / (9 - self.hours)"), "protocol", "At hour 3 it stopped", "ZeroDivisionError"),
        (SDK.format("open('notes.txt', 'w')"), "protocol", "LEAGUE_SCRATCH", "PermissionError"),
        ("import numpy", "protocol", "requirements", "No module named 'numpy'"),
        (SDK.format("pass").replace(".run()", ""), "protocol", ".run()", ""),
        ("print('hello', flush=True); input(); input()", "protocol", "standard error", ""),
        (SDK.format("float(self.ask('How much?'))"), "protocol", "stand-in", "ValueError"),
        (SDK.format("return robot.hold('')"), "protocol", "`reason` is required", ""),
        (SDK.format("return robot.hold(os.urandom(8).hex())"), "determinism", "2025-01-01T00:00:00Z", ""),
    ],
    ids=["crash", "forbidden", "package", "never runs", "chatter", "trusting", "malformed", "random"],
)
def test_each_flaw_is_named(tmp_path, code, failed, words, in_log):
    report, found = findings(machine(tmp_path / "mine", code))
    assert not report.passed
    assert [finding.check for finding in report.findings if finding.status == "failed"] == [failed]
    assert words in found[failed].detail
    assert in_log in report.log


def test_a_machine_that_never_answers_fails_on_time(tmp_path):
    report, found = findings(machine(tmp_path / "mine", SDK.format("time.sleep(600)")), deadline=0.2)
    assert (report.passed, found["time"].status) == (False, "failed")


def test_forgetting_and_refusals_only_warn(tmp_path):
    code = SDK.format("return robot.buy('once', dollars=1) if self.hours == 1 else None")
    report, found = findings(machine(tmp_path / "mine", code))
    assert report.passed
    assert {name for name, finding in found.items() if finding.status == "warning"} == {"orders", "refusals", "restart"}


def test_the_command_shows_the_traceback_and_nothing_that_a_terminal_obeys(tmp_path):
    folder = machine(tmp_path / "mine", SDK.format("raise ValueError('\\x1b[2Joops')"))
    done = league("agent", "check", ".", "--deadline", 200, cwd=folder)
    assert done.returncode == 1
    assert 'File "agent.py", line 7, in decide' in done.stdout
    assert "mine did not pass" in done.stdout
    assert "\x1b" not in done.stdout
