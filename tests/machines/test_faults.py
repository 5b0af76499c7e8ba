"""Whatever a machine does wrong costs it that hour, is recorded with its cause, and touches nobody else."""

import json
import os
import threading
from contextlib import closing

import msgspec
import pytest

from app.installation.home import Home
from app.ledger.league import League
from app.machines.launch import log_tail
from app.machines.processes import pipes
from app.machines.processes.process import MAX_STDERR_BYTES
from app.machines.start import start_machines
from app.referee.live import LiveLeague, LiveSetup
from app.rules.book import HOUR
from app.rules.decisions import machine_seed
from app.rules.entries import Answer, Fault, Refusal, SitOut
from app.system.clock import HandClock
from tests.support.machines import TRADER, Played, calm_market, plan_for, play, write_machine
from tests.support.seasons import START, BookMarket, run_until

FAULTS = {
    "raises": ("1 / 0", "crash", "exited with code 1"),
    "exits": ("sys.exit(0)", "crash", "exited with code 0"),
    "aborts": ("os.abort()", "crash", "signal 6"),
    "prints": ("print('hello <b>')", "nonsense", "hello <b>"),
    "binary": ("os.write(1, b'\\xff\\xfe\\n')", "nonsense", "not a JSON object"),
    "list": ("print([1])", "nonsense", "not a JSON object"),
    "nested": ("print('[' * 100000)", "nonsense", "not a JSON object"),
    "ready": ("send(type='ready')", "nonsense", "`decisions` was due"),
    "stale": ("send(type='decisions', time='2020-01-01T00:00:00Z', decisions=[])", "nonsense", "not this hour's"),
    "no-list": ("return {'robot': 'g1'}", "nonsense", "not a list"),
    "many": ("return [{}] * 257", "over_limit", "limit of 256"),
    "endless": ("while True: os.write(1, b'x' * 65536)", "line_too_long", "1 MB"),
    "flood": ("while True: os.write(2, b'x' * 65536)", "stderr_flood", "1 MB"),
    "asks": ("while True: send(type='ask')", "over_limit", "256 asks"),
}


def without_seq(entries):
    return [msgspec.structs.replace(entry, seq=0) for entry in entries]


@pytest.fixture(scope="module", params=["pipes", "as-on-windows"])
def rough(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    folders = [write_machine(folder / name, f"if hour == 2:\n    {deed}") for name, (deed, _, _) in FAULTS.items()]
    honest = write_machine(folder / "honest", TRADER)
    with pytest.MonkeyPatch.context() as patch:
        options = {}
        if request.param == "as-on-windows":
            patch.setattr(pipes, "POLLABLE", False)
            for module, name in ((os, "killpg"), (os, "set_blocking"), (pipes.select, "poll")):
                patch.delattr(module, name)
            options["no_sandbox"] = True
        return play(Home(folder / "home"), [honest, *folders], **options), play(Home(folder / "home"), [honest])


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_recorded_with_its_cause_and_the_machine_plays_on(rough, name):
    played, (_, cause, detail) = rough[0], FAULTS[name]
    assert played.faults(name) == [(2, cause)]
    assert detail in played.of(name, Fault)[0].detail
    assert len(played.of(name, Answer)) == 23


def test_no_fault_touches_another_machine(rough):
    beside, alone = (without_seq(played.of("honest")) for played in rough)
    assert beside == alone
    assert len(alone) > 24


def test_a_traceback_is_kept_for_the_operator_and_is_not_public(rough):
    played = rough[0]
    assert "ZeroDivisionError" in played.log("raises")
    assert "ZeroDivisionError" not in str(played.entries)
    assert len(played.log("flood")) <= MAX_STDERR_BYTES + 2 * pipes.CHUNK


def test_a_machine_that_hangs_or_goes_dumb_loses_only_its_own_hour(home, tmp_path):
    folders = [
        write_machine(tmp_path / "hangs", "if hour == 2: time.sleep(500)"),
        write_machine(tmp_path / "mutters", "while hour == 2: print(flush=True); time.sleep(0.05)"),
        write_machine(tmp_path / "shuts", "if hour == 2: os.close(1); time.sleep(500)"),
        write_machine(tmp_path / "honest", TRADER),
    ]
    played = play(home, folders, deadline=8)
    assert played.faults("hangs") == played.faults("mutters") == [(2, "late")]
    assert [fault.detail for fault in played.of("shuts", Fault)] == ["it closed its standard output"]
    assert [len(played.of(folder.name, Answer)) for folder in folders] == [23, 23, 23, 24]


def test_all_are_asked_at_once(home, tmp_path):
    meet = """
        open(f"{HERE}/{start['machine']}-{hour}", "w").close()
        while not all(os.path.exists(f"{HERE}/{name}-{hour}") for name in "abc"):
            time.sleep(0.001)
    """
    folders = [write_machine(tmp_path / name, meet, f"HERE = {str(tmp_path)!r}") for name in "abc"]
    played = play(home, folders, no_sandbox=True)
    assert [len(played.of(name, Answer)) for name in "abc"] == [24] * 3


def test_a_machine_that_keeps_failing_sits_out_longer_each_time(home, tmp_path):
    played = play(home, [write_machine(tmp_path / "a", before="sys.exit(3)")], days=4)
    assert [hour for hour, _ in played.faults("a")] == [0, 1, 3, 7, 15, 31, 56, 81]
    assert len(played.of("a", SitOut)) == 96 - 8


def test_a_restarted_machine_gets_the_history_that_it_missed_and_keeps_its_scratch(home, tmp_path):
    body = """
        if hour == 5:
            open(scratch + "/note", "w").close()
            sys.exit(1)
        past = start["history"]["BTC-USD"]
        return say([len(past), message["candles"]["BTC-USD"][0] - past[-1][0], os.listdir(scratch), start["seed"]])
    """
    folder = write_machine(tmp_path / "a", body)
    said, seed = play(home, [folder]).said("a"), machine_seed(0, "a")
    assert said[0] == [29, 3600, [], seed]
    assert said[6] == [35, 3600, ["note"], seed]
    assert play(home, [folder]).said("a")[0][2] == []  # each season starts empty


def test_one_bad_decision_is_refused_alone(home, tmp_path):
    bad = [{"action": "buy"}, {"robot": "g2", "action": "short", "reason": "x"}, 7]
    bad += [{"robot": "g2", "action": "buy", "reason": "x", "fraction": value} for value in (0, 1.5, "x", 1e999, True)]
    good = {"robot": "g1", "action": "buy", "reason": "\ud800" + "é" * 600, "fraction": "0.5", "unknown": 1}
    body = f"return json.loads({json.dumps([*bad, good])!r}) if hour == 0 else []"
    played = play(home, [write_machine(tmp_path / "a", body)])
    assert [refusal.cause for refusal in played.of("a", Refusal)] == ["malformed"] * 8
    (decision,) = played.of("a", Answer)[0].decisions
    assert (decision.reason, str(decision.fraction)) == ("\ufffd" + "é" * 499, "0.5")


def test_windows_line_ends_blank_lines_and_a_line_in_pieces_are_read(home, tmp_path):
    send = """
        def send(**message):
            for piece in ("\\r\\n \\n", json.dumps(message)[:9], json.dumps(message)[9:], "\\r\\n\\n"):
                os.write(1, piece.encode())
                time.sleep(0.001)
    """
    assert len(play(home, [write_machine(tmp_path / "a", before=send)]).of("a", Answer)) == 24


def test_a_translator_sees_both_directions(home, tmp_path):
    class Masks:
        def to_machine(self, name, line):
            return line.replace(b'"2025-', b'"1999-')

        def from_machine(self, name, line):
            return line.replace(b'"time": "1999-', b'"time": "2025-')

    played = play(home, [write_machine(tmp_path / "a", "return say(message['time'])")], translator=Masks())
    assert played.said("a")[3] == "1999-01-01T03:00:00Z"


def test_a_live_machine_runs_from_its_snapshot_and_outlives_the_thread_that_asked_it(home, tmp_path):
    folder, market = write_machine(tmp_path / "a", "return say(os.getpid())"), calm_market()
    plan, clock = plan_for([folder], market, mode="live"), HandClock(START - HOUR / 2)
    write_machine(folder, "sys.exit(1)")
    world = LiveSetup(clock=clock, market=BookMarket(market), plan=lambda start: plan, machines=start_machines)
    with League.open(home, "live") as league, closing(LiveLeague(league, world)) as live:
        for hours in range(3):
            thread = threading.Thread(target=run_until, args=(live, clock, START + hours * HOUR))
            thread.start()
            thread.join()
        said = Played(home, live.season, list(league.store.entries(1))).said("a")
    assert len(said) == 3
    assert len(set(said.values())) == 1


def test_a_log_can_not_steer_a_terminal(tmp_path):
    (tmp_path / "log").write_bytes(b"old\n\x1b[2Jcaf\xc3\xa9 \xff\n\tlast\n")
    assert log_tail(tmp_path / "log", 2) == "\ufffd[2Jcafé \ufffd\n\tlast"
    assert log_tail(tmp_path / "none") == ""
