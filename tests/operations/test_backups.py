import json
import shutil
import sqlite3
import subprocess
import threading
import zipfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
import sqlalchemy as sql

from app.installation.alerts import Alerts
from app.installation.home import Home
from app.installation.liveness import BackupLiveness, read_liveness
from app.ledger import tables
from app.ledger.blobs import Blob
from app.ledger.high_water import WouldFork
from app.ledger.league import League
from app.ledger.lock import RefereeLock
from app.ledger.store import Store
from app.machines.enrolment import next_roster, snapshot
from app.mirror.files import Files
from app.operations.processes.backup_schedule import BackupSchedule
from app.operations.settings import OperationSettings
from app.recovery import backups
from app.recovery.completeness import OutsideKnowledge as Said
from app.recovery.restore import Request, restore
from app.recovery.second_copy import SecondCopy
from app.recovery.transfer import check_trees
from app.rules.book import HOUR, Rules
from app.system.clock import HandClock
from app.system.disk import share_room
from app.system.errors import BadInput, CheckFailed
from tests.support.commands import LEAGUE, assert_refused, environment, league
from tests.support.exports import archive_bytes
from tests.support.needs import need
from tests.support.operations import Inbox, wait_for, write_machines
from tests.support.seasons import START, Game, erratic, wild_market

GAME = Game(wild_market(1, 3), {"erratic": erratic(1)}, Rules(days=1))
LATER = START + 1.5 * HOUR


def rows(home):
    with Store.open(home) as store, store.database.reading() as connection:
        assert {*sql.inspect(connection).get_table_names()} == {"alembic_version", *(each.name for each in tables.ALL)}
        return {table.name: sorted(map(tuple, connection.execute(sql.select(table)))) for table in tables.ALL}


def fill_other_tables(home):
    with Store.open(home) as store:
        store.add_blobs([Blob("snapshot", bytes(range(256)) * 99)])
        with store.database.writing() as connection:
            connection.execute(tables.cosignatures.insert().values(season=1, size=4, witness="w", line="— é"))
            connection.execute(tables.mirror_events.insert().values(seq=0, body=b"\0\xff"))


def test_a_backup_holds_the_league_but_neither_the_record_nor_the_owners_access(any_home, tmp_path):
    GAME.live(any_home, LATER)
    fill_other_tables(any_home)
    machine = write_machines(tmp_path / "agents") / "idle"
    (machine / "agent.py").chmod(0o755)
    next_roster.add(any_home, None, machine)
    for name in ("archives/season-0.zip", "mirror/journal.jsonl", "mirror/access.json", "cache/x", "reports/r/a"):
        (any_home.path / name).parent.mkdir(parents=True, exist_ok=True)
        (any_home.path / name).write_text("{}\n")

    path = backups.make_backup(any_home, tmp_path / backups.name_for(LATER), LATER)
    assert "secret" in path.name and path.stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("backup.json"))["secret"] is True
        assert sorted(archive.namelist()) == [
            *("SECRET.txt", "archives/season-0.zip", "backup.json", "keys/live.pem", "league.sqlite3"),
            *("mirror/journal.jsonl", "reports/r/a", "roster/idle/agent.py", "roster/idle/agent.toml"),
        ]
    new = Home(tmp_path / "new")
    outcome = restore(new, Request(backup=path, outside=Said(stopped_by=LATER)), LATER)
    assert rows(new) == rows(any_home) and (new.path / "reports/r/a").read_text() == "{}\n"
    assert new.key_file("live").stat().st_mode & 0o777 == 0o600
    assert snapshot.take(new.path / "roster" / "idle").hash == snapshot.take(machine).hash
    assert Files.of(new).restored.exists() and "mirror starts halted" in outcome.warnings[0]


def test_backups_made_while_the_referee_writes_are_each_whole(any_home, tmp_path):
    GAME.live(any_home, START)
    made, sizes, written = [], set(), threading.Semaphore(0)

    def keep_playing():
        GAME.live(any_home, START + 6 * HOUR, HandClock(START), on_entries=lambda *_: written.release())

    referee = threading.Thread(target=keep_playing)
    referee.start()
    for number in range(3):
        assert written.acquire(timeout=240)
        made.append(backups.make_backup(any_home, tmp_path / f"{number}.zip", START))
    referee.join()
    for path in made:
        (folder := path.with_suffix("")).mkdir()
        backups.unpack(path, folder)
        with Store.open(Home(folder)) as copy, Store.open(any_home) as store:
            check_trees(copy)
            assert list(copy.lines(1)) == list(store.lines(1, 0, copy.size(1)))
            sizes.add(copy.fold(1).size)
    assert min(sizes) > 4


def test_a_damaged_database_is_not_backed_up(home, tmp_path):
    GAME.live(home, LATER)
    with closing(sqlite3.connect(home.sqlite_file)) as connection, connection:
        connection.execute("DROP TRIGGER entries_no_update")
        connection.execute("UPDATE entries SET body = x'00' WHERE seq = 2")
    with pytest.raises(CheckFailed, match="damaged: season 1"):
        backups.make_backup(home, tmp_path / "out" / "backup.zip", LATER)
    assert list((tmp_path / "out").iterdir()) == []


def test_a_backup_goes_neither_over_a_file_nor_among_the_public_archives(home):
    GAME.live(home, START)
    for path in (home.high_water_file, home.archives / "backup.zip"):
        with pytest.raises(BadInput):
            backups.make_backup(home, path, LATER)


def test_the_schedule_keeps_to_quiet_minutes_prunes_its_own_and_alerts_once(home, tmp_path):
    GAME.live(home, START)
    folder, minutes = tmp_path / "backups", lambda count: START + timedelta(minutes=count)
    by_hand = backups.make_backup(home, folder / backups.name_for(START - HOUR), START)
    settings = OperationSettings(backup_folder=folder, backup_every_hours=1, backups_kept=2)
    with Inbox() as inbox, closing(Alerts([inbox.alert_url])) as alerts:
        for minute in (2, 30, 63, 75, 76, 77, 136):
            BackupSchedule(home, settings, alerts).tick(minutes(minute))
        assert [time for time, _ in backups.listed(folder)] == [START - HOUR, minutes(76), minutes(136)]
        assert by_hand.exists()

        schedule = BackupSchedule(home, settings, alerts)
        home.key_file("live").rename(tmp_path / "key")
        for minute in (200, 220):
            schedule.tick(minutes(minute))
        schedule.speak(minutes(220))
        assert read_liveness(home, BackupLiveness).problem and len(backups.listed(folder)) == 3
        (tmp_path / "key").rename(home.key_file("live"))
        schedule.tick(minutes(260))
        assert backups.listed(folder)[-1][0] == minutes(260)
        wait_for(lambda: inbox.requests)
    assert [title for title, _ in inbox.alerts] == ["The backup failed"]


def test_the_schedule_neither_counts_nor_deletes_another_leagues_backups(home, tmp_path):
    other, folder = Home(tmp_path / "other"), tmp_path / "backups"
    for minute, place in enumerate((other, home)):
        League.open(place, "live").store.close()
        settings = OperationSettings(backup_folder=folder, backups_kept=1)
        BackupSchedule(place, settings, Alerts()).tick(START + timedelta(minutes=minute))
    assert [backups.is_anothers(path, home) for _, path in backups.listed(folder)] == [True, False]


FILLING = """
export LEAGUE_HOME="$0/home"; cp -r "$1" "$LEAGUE_HOME"; shift
for count in $(seq 40); do "$@" backup --out "$0/$count.zip" || break; done
ls -A "$0"; df -k --output=avail "$0" | tail -1
"""


@pytest.mark.parametrize(("free_there", "is_shared"), [(10**10 + 4096, True), (10**11, False)])
def test_two_devices_may_be_one_disk_as_subvolumes_are(tmp_path, monkeypatch, free_there, is_shared):
    free = {tmp_path: 10**10, Path("/dev"): free_there}
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free[path]))
    assert share_room(*free) == is_shared


def test_a_second_copy_waits_for_room_on_the_homes_disk(home, tmp_path, monkeypatch):
    GAME.live(home, LATER)
    usage, ledger = SimpleNamespace(total=10**11, free=10**8), tmp_path / "copy/1/ledger.jsonl"
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with (
        League.open(home, "live") as opened,
        closing(SecondCopy(opened, tmp_path / "copy", patience_seconds=300)) as copy,
    ):
        copy.update()
        assert "would leave under 256 MB free" in copy.problem and not ledger.exists()
        usage.free = 10**10
        copy.update()
        assert copy.problem is None and ledger.exists()


@pytest.mark.full
def test_backups_stop_while_the_homes_disk_still_has_room(home, tmp_path):
    League.open(home, "live").store.close()
    home.archives.mkdir(exist_ok=True)
    (home.archives / "season-1.zip").write_bytes(Random(1).randbytes(2 << 20))
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=9m none "$0" && exec "$@"', disk]
    can_mount = shutil.which("unshare") and subprocess.run([*mounted, "true"], capture_output=True).returncode == 0
    need(can_mount, "needs to mount a tmpfs")
    command = [*mounted, "sh", "-c", FILLING, disk, home.path, *LEAGUE]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    *names, free_kilobytes = done.stdout.split()
    assert "would leave under 2 MB free" in done.stderr and "1.zip" in names and int(free_kilobytes) > 2304
    assert not any(name.startswith(".") for name in names)


@pytest.mark.full
def test_a_league_moves_to_postgres_in_mid_season_with_every_byte(home, cluster, tmp_path):
    paused = START + 26.5 * HOUR
    GAME.live(home, paused)
    fill_other_tables(home)
    moved = Home(home.path, cluster.new_database())
    settings = {"LEAGUE_HOME": home.path, "LEAGUE_DATABASE_URL": moved.database_url}
    with Store.open(home) as store, RefereeLock(store.database):
        assert_refused(league("database", "move", **settings), "already running")
        archive = archive_bytes(store, 1)

    done = league("database", "move", **settings)
    assert done.returncode == 0, done.stderr
    assert rows(moved) == rows(home)
    with Store.open(moved) as store:
        assert archive_bytes(store, 1) == archive
    season = GAME.live(moved, paused + 2 * HOUR, HandClock(paused))
    assert (season.opening.season, season.covered_hours, season.counted_hours) == (2, 4, 4)
    with pytest.raises(WouldFork):
        League.open(home, "live")

    other = Home(tmp_path / "other")
    GAME.live(other, LATER)
    before = rows(moved)
    clash = league("database", "move", **settings | {"LEAGUE_HOME": other.path})
    assert clash.returncode == 1 and "another history" in clash.stderr and rows(moved) == before
