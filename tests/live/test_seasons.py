"""Seasons that follow each other, restarts, and a database that fails."""

import json
import os
import stat
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction

import pytest
import sqlalchemy as sql

from app.installation.home import Home
from app.ledger import notices
from app.ledger.league import League
from app.ledger.store import Store
from app.machines.enrolment.roster import enrol
from app.referee.live import LiveLeague, LiveSetup
from app.referee.operator_requests import change_requests
from app.rules.book import DAY, HOUR, Rules
from app.rules.entries import Answer, DayClose, Expiry, Fill, Gap, Quotes, SeasonStop
from app.system.clock import HandClock, iso
from tests.live.test_venue import assert_ordinary, game
from tests.support import postgres
from tests.support.commands import assert_refused, league, league_json
from tests.support.live import Stage
from tests.support.needs import need
from tests.support.seasons import START, BookMarket, generated_game, idle, run_until

MINUTE = timedelta(minutes=1)


def seasons_of(home):
    with Store.open(home) as store:
        return [store.fold(number) for number in store.seasons()]


def down(home, up_to, back_at, until):
    """The referee runs to one time and is back at another."""
    played = game()
    played.live(home, START + up_to)
    played.live(home, START + until, HandClock(START + back_at))
    with Store.open(home) as store:
        return store.fold(1), list(store.entries(1))


def of(kind, entries):
    return [entry for entry in entries if isinstance(entry, kind)]


def test_a_season_is_announced_and_opens_at_the_next_whole_hour(home):
    announced = []
    game().live(home, START - MINUTE, on_upcoming=announced.append)
    with Store.open(home) as store:
        assert (store.seasons(), notices.upcoming(store).start, len(announced)) == ([], START, 1)
    assert game().live(home, START + MINUTE, HandClock(START + MINUTE)).start == START


def test_a_season_never_starts_in_the_past(home):
    assert game().live(home, START + HOUR, HandClock(START + timedelta(seconds=1))).start == START + HOUR


def test_a_plan_that_is_slow_to_read_just_before_the_hour_does_not_put_the_season_off(home):
    played, clock = game(), HandClock(START - timedelta(seconds=0.1))
    played.live(home, START - MINUTE)

    def slow_plan(start):
        clock.sleep(0.2)
        return played.plan("live")

    assert played.live(home, START + MINUTE, clock, plan=slow_plan).start == START


def test_an_archive_that_is_damaged_is_written_again(home):
    game().live(home, START + DAY + 30 * MINUTE)
    archive = home.archives / "season-1.zip"
    whole = archive.read_bytes()
    archive.unlink()
    archive.write_bytes(whole[:100])
    (home.archives / ".season-1.zip.cut_short").write_bytes(whole[:100])
    game().live(home, START + DAY + 40 * MINUTE, HandClock(START + DAY + 30 * MINUTE))
    assert (archive.read_bytes(), list(home.archives.glob(".*"))) == (whole, [])


def test_the_operator_can_put_it_off(home):
    change_requests(home, not_before=START + 3 * HOUR)
    assert game().live(home, START + 3 * HOUR).start == START + 3 * HOUR


def test_the_next_season_opens_clean_an_hour_after_the_close_and_the_last_is_archived(any_home):
    played = generated_game(0, days=1, seasons=2)
    played.live(any_home, START + DAY + HOUR + 5 * MINUTE)
    first, second = seasons_of(any_home)
    archive = any_home.archives / "season-1.zip"
    with Store.open(any_home) as store, zipfile.ZipFile(archive) as files:
        assert files.read("ledger.jsonl").split(b"\n")[:-1] == list(store.lines(1))
        assert files.read("checkpoint").decode() == second.opening.previous.checkpoint
    assert not stat.S_IMODE(archive.stat().st_mode) & 0o222
    assert (second.start, second.opening.previous.ending) == (first.end + HOUR, "closed")
    assert {machine.value for machine in second.machines.values()} == {500}


ECHO = """import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        known = max(candle[0] for candle in message["history"]["BTC-USD"])
        print('{"type": "ready"}', flush=True)
    elif message["type"] == "hour":
        reason = f"VERSION {message['candles']['BTC-USD'][0] - known}"
        known = message["candles"]["BTC-USD"][0]
        decisions = [{"robot": "g1", "action": "buy", "fraction": 0.1, "reason": reason}]
        print(json.dumps({"type": "decisions", "time": message["time"], "decisions": decisions}), flush=True)
"""


class TestRealMachines:
    """Its reason gives its version, and how far each candle is from the last that it knew."""

    def write(self, folder, version):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "agent.toml").write_text('command = ["python", "agent.py"]')
        (folder / "agent.py").write_text(ECHO.replace("VERSION", version))

    @pytest.fixture
    def running(self, home, tmp_path):
        played, clock, agents = game(), HandClock(START - HOUR / 2), tmp_path / "agents"
        self.write(agents / "echo", "first")
        # Gates that anyone passes.
        rules = Rules(
            days=1, gate_trades=1, gate_margin=-Rules().stake, fee=Rules().fee * 0, gate_profit_factor=Rules().fee
        )
        for series in played.market.hourly.values():
            end = int((START + DAY).timestamp())
            series[end] = type(series[end])(*[series[end].open * 2] * 5)

        def plan(start):
            return played.plan("live", rules=rules, roster=enrol(sorted(agents.iterdir()), rules))

        world = LiveSetup(clock=clock, market=BookMarket(played.market), plan=plan)
        with League.open(home, "live") as opened, closing(LiveLeague(opened, world)) as live:
            run_until(live, clock, START + HOUR / 2)
            yield live, clock, agents

    def reasons(self, home, season):
        with Store.open(home) as store:
            return {
                answer.decisions[0].reason for answer in of(Answer, store.entries(season)) if answer.machine == "echo"
            }

    def test_history_is_caught_up_after_missed_hours(self, running, home):
        live, clock, _ = running
        clock.advance_to(START + 5 * HOUR + 30 * MINUTE)
        run_until(live, clock, START + 8 * HOUR)
        assert self.reasons(home, 1) == {"first 3600"}

    @pytest.mark.parametrize(("keep", "version"), [(True, "first"), (False, "second")])
    def test_edits_count_from_the_next_season_but_a_champion_keeps_its_snapshot(self, running, home, keep, version):
        live, clock, agents = running
        self.write(agents / "echo", "second")
        self.write(agents / "newcomer", "third")
        if not keep:
            assert league("season", "schedule", "--no-champion", "--home", home.path).returncode == 0
        run_until(live, clock, START + DAY + 2 * HOUR)
        first, second = seasons_of(home)
        assert (first.ending.champion, list(second.machines)) == ("echo", ["echo", "newcomer"])
        assert (self.reasons(home, 1), self.reasons(home, 2)) == ({"first 3600"}, {f"{version} 3600"})
        assert (second.opening.machines[0].hash == first.opening.machines[0].hash) is keep


def test_the_season_command_shows_points_and_ends_a_season_early(home):
    played = replace(game(), scripts={"a": idle, "b": game().scripts["a"]})
    now = START + DAY + HOUR + 5 * MINUTE
    played.live(home, now)
    assert league("season", "end", "--reason", "moving house", "--home", home.path, stdin="n\n").returncode == 1
    assert league("season", "--home", home.path, "end", "--reason", "moving house", "--yes").returncode == 0
    played.live(home, now + 50 * MINUTE, HandClock(now))
    assert (seasons_of(home)[1].ending, seasons_of(home)[1].coverage) == (None, 1)  # the sealed hour gets its fills
    played.live(home, now + 2 * HOUR, HandClock(now + 50 * MINUTE))

    _, stopped, third = seasons_of(home)
    assert (type(stopped.ending), stopped.ending.reason) == (SeasonStop, "moving house")
    assert third.opening.previous.ending == "stopped"
    shown = league_json("season", "--home", home.path)
    assert [each["state"] for each in shown["seasons"]] == ["closed", "stopped", "running"]
    assert [(row["points"], row["seasons"]) for row in shown["all_time"]] == [(10, 1), (7, 1)]
    with zipfile.ZipFile(home.archives / "season-2.zip") as files:
        assert json.loads(files.read("standings.json"))["stopped"]


def test_the_season_command_refuses_the_past_and_keeps_a_future_start(home):
    assert_refused(league("season", "schedule", "--start", "2020-01-01", "--home", home.path), "--start", "has passed")
    assert league("season", "schedule", "--start", "2999-01-01", "--home", home.path).returncode == 0
    game().live(home, START + HOUR)
    with Store.open(home) as store:
        assert iso(notices.upcoming(store).start) == "2999-01-01T00:00:00Z"


class TestRestarts:
    @pytest.mark.parametrize(("back_at", "kind"), [(14 * MINUTE, Fill), (15 * MINUTE, Expiry)])
    def test_between_the_seal_and_the_fills(self, home, back_at, kind):
        season, entries = down(home, 5 * MINUTE, back_at, 30 * MINUTE)
        assert [type(entry) for entry in of(Fill | Expiry, entries)] == [kind]
        assert season.coverage == (kind is Fill)

    @pytest.mark.parametrize(("seconds", "gaps"), [(120, 0), (121, 1)])
    def test_just_after_the_close(self, home, seconds, gaps):
        _, entries = down(home, 30 * MINUTE, HOUR + timedelta(seconds=seconds), 90 * MINUTE)
        assert (len(of(Gap, entries)), len(of(Fill, entries))) == (gaps, 2 - gaps)

    def test_a_season_that_ended_meanwhile_closes_at_the_next_real_quote(self, home):
        season, entries = down(home, 90 * MINUTE, DAY + 150 * MINUTE, DAY + 200 * MINUTE)
        assert [gap.cause for gap in of(Gap, entries)] == ["missed"] * 23
        assert of(Fill, entries)[-1].time == START + DAY + 190 * MINUTE
        assert (len(of(DayClose, entries)), season.coverage) == (1, Fraction(2, 27))


class TestADatabaseThatFails:
    @pytest.mark.parametrize(
        ("fills_up", "has_room", "gaps"), [(30, 61, []), (65, 80, []), (30, 66, ["missed"])], ids=str
    )
    def test_a_full_disk(self, home, fills_up, has_room, gaps):
        """SQLite's own limit on the file gives the very error of a full disk."""
        with Stage(game(), home) as stage:
            full = stage.during(fills_up, has_room)

            @sql.event.listens_for(stage.league.store.database.engine, "before_cursor_execute")
            def fill_the_disk(connection, cursor, statement, *_):
                if statement.startswith("INSERT INTO nodes") and full():
                    cursor.execute("PRAGMA max_page_count = 1")
                    try:
                        cursor.execute("INSERT INTO blobs VALUES ('x', 'stamp', ?)", [os.urandom(1 << 20)])
                    finally:
                        cursor.execute("PRAGMA max_page_count = 1000000")

            stage.run_to(2, 20)
            assert [gap.cause for gap in stage.entries(Gap)] == gaps
            assert len(stage.problems) == 1
            assert "disk is full" in stage.problems[0]
            assert all(quotes.sought_at for quotes in stage.entries(Quotes))
            for hour in (2,) if gaps else (1, 2):
                assert_ordinary(stage, hour)

    @pytest.mark.full
    @pytest.mark.parametrize(("stops", "starts", "lost"), [(30, 40, 0), (59.9, 61, 0), (65, 72, 0), (30, 100, 1)])
    def test_postgres_restarts(self, tmp_path, stops, starts, lost):
        need(postgres.find_programs(), "needs Postgres: apt-get install postgresql")
        with postgres.Cluster() as own, Stage(game(), Home(tmp_path, own.new_database())) as stage:
            stage.at(own.stop, minutes=stops)
            stage.at(own.start, minutes=starts)
            stage.run_to(2, 20)
            assert stage.problems
            assert (len(stage.entries(Gap)), len(stage.entries(Fill))) == (lost, 3 - lost)
            assert_ordinary(stage, hour=2)
