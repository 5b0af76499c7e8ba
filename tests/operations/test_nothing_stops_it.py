"""Entrants, races and disks that stay within every limit, and must not cost the league a season."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from app.candles import library
from app.candles.reader import read_candle_file
from app.ledger.database import Unavailable
from app.ledger.league import League
from app.ledger.store import Store
from app.machines.enrolment import next_roster
from app.operations.processes.launch import Launch
from app.referee import archiver
from app.referee.dead_replays import DIED, end_dead_replays
from app.referee.live import LiveLeague, LiveSetup
from app.reports.export import Export, export_folder
from app.reports.seasons import summaries
from app.rules.book import HOUR
from app.rules.entries import Answer, Refusal
from app.system.clock import HandClock
from app.system.errors import BadInput
from app.web.application import create_app
from league_verify import verify
from tests.support.commands import LEAGUE, environment, league_json
from tests.support.fake_models import FakeModels, assigned_models, error
from tests.support.machines import calm_market, play, wait_until, write_machine
from tests.support.seasons import START, BookMarket, generated_game, run_until, write_candles

FLOODS = {
    "duplicates": "return [dict(robot='g1', action='hold', reason='Again. ' * 90 * (n > 0)) for n in range(256)]",
    "control characters": "return [dict(robot='\\1' * 40, action='buy', reason='\\1' * 400, breed='\\1' * 9)] * 256",
    "malformed": "return [dict(robot='😀' * 99)] * 256",
    "refused asks": "[ask('x' * 400 + str(n)) for n in range(256)]; return []",
    "long refused asks": "[ask('x' * 20_000 + str(n)) for n in range(20)]; return []",
}


@pytest.mark.parametrize("flood", FLOODS)
def test_what_is_refused_costs_the_ledger_a_few_kilobytes_an_hour(home, tmp_path, monkeypatch, flood):
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
    folder = write_machine(tmp_path / "a", f"if hour != 3: return []\n{FLOODS[flood]}")
    with FakeModels(lambda request: error(request, 400, "No.")) as fake:
        (tmp_path / "models.toml").write_text(fake.entry("a"))
        played = play(home, [folder], models=assigned_models())
    refusals, calls = played.of("a", Refusal), played.of("a", Answer)[3].calls
    with Store.open(home) as store:
        lines = [line for line in store.lines(1) if b'T03:00:00Z","kind":"' in line and b'"machine":"a"' in line]
        assert 200 < sum(map(len, [*lines, *(store.blob(call.conversation).data for call in calls)])) < 4000
        export_folder(store, 1, tmp_path / "export")
    if calls:
        assert len(calls) == len(fake.requests) == 3
    else:
        assert len(refusals) - 1 + int(refusals[-1].detail.split()[0]) == 256 - (flood == "duplicates")
    assert verify(tmp_path / "export").ok


def test_two_imports_at_once_lose_no_candle(tmp_path, monkeypatch):
    header, *rows = (write_candles(calm_market(), tmp_path / "all") / "BTC-USD-1h.csv").read_text().splitlines(True)
    for name, part in (("early", rows[:20]), ("late", rows[20:40])):
        (tmp_path / f"{name}.csv").write_text(header + "".join(part))
    add, both_have_read = library._add, threading.Barrier(2)

    def slow_add(*arguments, **options):
        count = add(*arguments, **options)
        with suppress(threading.BrokenBarrierError):
            both_have_read.wait(0.5)
        return count

    monkeypatch.setattr(library, "_add", slow_add)
    with ThreadPoolExecutor(2) as threads:
        files = (read_candle_file(tmp_path / f"{name}.csv") for name in ("early", "late"))
        list(threads.map(lambda file: library.import_file(file, "BTC-USD", tmp_path / "data"), files))
    assert len(read_candle_file(tmp_path / "data" / "BTC-USD-1h.csv").times) == 40


@pytest.mark.parametrize("failing_rename", [1, 2, 3, None])
def test_a_replaced_machine_is_on_the_roster_at_every_step_and_after_any_failure(
    home, tmp_path, monkeypatch, failing_rename
):
    old, new = (write_machine(tmp_path / age / "mine", f"return []  # {age}") for age in ("old", "new"))
    next_roster.add(home, None, old)
    rename, seen = Path.rename, []

    def entered():
        return "# new" in (next_roster.added(home)["mine"] / "agent.py").read_text()

    def watched(path, target):
        seen.append(entered())
        if len(seen) == failing_rename:
            raise OSError(28, "No space left on device")
        return rename(path, target)

    with monkeypatch.context() as patch, suppress(OSError):
        patch.setattr(Path, "rename", watched)
        next_roster.add(home, None, new, replace=True)
    assert entered() == (failing_rename in (3, None))
    next_roster.add(home, None, new, replace=True)
    assert entered() and [path.name for path in (home.path / "roster").iterdir()] == ["mine"]


def test_a_machine_can_be_added_when_the_last_other_one_is_gone(home, tmp_path):
    (tmp_path / "agents").mkdir()
    with pytest.raises(BadInput, match="no machine"):
        next_roster.folders_for(home, tmp_path / "agents")
    next_roster.add(home, tmp_path / "agents", write_machine(tmp_path / "mine", "return []"))
    assert [folder.name for folder in next_roster.folders_for(home, tmp_path / "agents")] == ["mine"]


def test_a_bad_folder_is_left_out_in_public_and_the_season_opens(home, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_COINS", "BTC")
    for name in ("good", "late"):
        write_machine(tmp_path / "agents" / name, "return []")
    (tmp_path / "agents" / "<hollow>").mkdir()
    launch, clock, told = (
        Launch(home=home, agents=tmp_path / "agents", no_sandbox=True),
        HandClock(START - HOUR / 2),
        [],
    )
    setup = LiveSetup(clock=clock, market=BookMarket(calm_market()), plan=launch.plan, on_upcoming=told.append)
    with launch.open_league() as opened, closing(LiveLeague(opened, setup)) as live:
        live.tick()
        with TestClient(create_app(home, clock)) as site:
            assert "could not use its files: &lt;hollow&gt;." in site.get("/").text
            (tmp_path / "agents" / "late" / "agent.toml").write_text("command = 7")  # after the announcement
            clock.advance_to(START)
            run_until(live, clock, START + HOUR / 2)
            page = site.get("/").text
        assert [*live.season.machines] == ["good"]
    assert "could not use its files: &lt;hollow&gt;, late." in page and str(tmp_path) not in page
    assert "agent.toml" in dict(told[-1].roster.left_out)["late"]


def test_a_read_only_home_is_named_as_the_cause(home, monkeypatch):
    home.create()
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # the tests may run as root, who can write anywhere
    for attempt in (lambda: League.open(home, "practice"), Launch(home=home).check_home):
        with pytest.raises(BadInput, match="is read-only"):
            attempt()


def test_a_replay_that_died_on_a_full_disk_is_ended_once_there_is_room(home, tmp_path, monkeypatch):
    def full(*_):
        raise Unavailable("database or disk is full")

    class Filling:
        def to_machine(self, name, line):
            patch.setattr(Store, "append", full), patch.setattr(Store, "append_signed", full)
            return line

        def from_machine(self, name, line):
            return line

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        play(home, [write_machine(tmp_path / "a", "return []")], translator=Filling())
    with Store.open(home) as store:
        assert summaries(store)[0].state == "running"
        assert league_json("season", "--home", home.path)["seasons"][0]["state"] == "stopped"
        assert store.fold(1).ending.reason == DIED
        export_folder(store, 1, tmp_path / "export")
    assert verify(tmp_path / "export").ok


@pytest.mark.full
def test_a_replay_is_left_alone_while_it_plays_and_ended_once_it_is_killed(home, tmp_path):
    write_machine(tmp_path / "agents" / "a", "import time; time.sleep(600)")
    data = write_candles(calm_market(), tmp_path / "data")
    options = ["--data", data, "--start", "2025-01-01", "--days", 1, "--agents", tmp_path / "agents", "--deadline", 900]
    with subprocess.Popen([*LEAGUE, "replay", *map(str, options), "--home", home.path], env=environment()) as replay:
        wait_until((home.path / "playing" / "1").exists)
        end_dead_replays(home)
        with Store.open(home) as store:
            assert summaries(store)[0].state == "running"
        replay.kill()
    assert league_json("season", "--home", home.path)["seasons"][0]["state"] == "stopped"


@pytest.mark.parametrize("failure", [MemoryError(), OSError(28, "No space left on device"), None])
@pytest.mark.parametrize("restarts", [False, True])
def test_an_archive_that_fails_or_hangs_holds_up_no_season_and_is_written_later(home, monkeypatch, failure, restarts):
    game, clock, told, mended = generated_game(0, days=1, seasons=2), HandClock(START - HOUR / 2), [], threading.Event()

    def failing(export, file):
        if failure and not mended.is_set():
            raise failure
        assert mended.wait(60)
        write_zip(export, file)

    write_zip, archive = Export.write_zip, home.archives / "season-1.zip"
    monkeypatch.setattr(Export, "write_zip", failing)
    monkeypatch.setattr(archiver, "PATIENCE_SECONDS", 60 if failure else 0)
    with League.open(home, "live") as league:
        setup = game.world(clock, on_archive_failure=told.append)
        run_until(live := LiveLeague(league, setup), clock, START + 28 * HOUR)
        assert live.season.opening.start == START + 25 * HOUR and not archive.exists()
        assert told == ([f"season-1.zip: {str(failure) or 'MemoryError'}"] if failure else [])
        wait_until(lambda: not failure or all(thread.name != "archive" for thread in threading.enumerate()))
        mended.set()
        run_until(LiveLeague(league, setup) if restarts else live, clock, START + 30 * HOUR)
        wait_until(lambda: all(thread.name != "archive" for thread in threading.enumerate()))
    assert verify(archive).ok
