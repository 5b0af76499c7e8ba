"""The store on both databases: what it keeps, and what it refuses to anyone."""

import os
import socket
import sqlite3
import threading
import time
from contextlib import closing, suppress
from datetime import timedelta
from decimal import Decimal

import psycopg
import pytest
from alembic.script import ScriptDirectory

from app.installation.home import Home
from app.ledger import codec, tables
from app.ledger.blobs import Blob
from app.ledger.database import REVISIONS, Unavailable
from app.ledger.league import League
from app.ledger.lock import AlreadyRunning, RefereeLock
from app.ledger.store import Stale, Store
from app.rules.book import HOUR
from app.rules.entries import Seal
from app.system.errors import BadInput
from app.system.files import bundled
from tests.support.postgres import free_port
from tests.support.seasons import START, generated_game

REFUSED = (sqlite3.IntegrityError, psycopg.IntegrityError)


def raw_connection(home):
    """With none of the league's own settings."""
    if home.database_url:
        return closing(psycopg.connect(home.database_url, autocommit=True))
    return closing(sqlite3.connect(home.sqlite_file, isolation_level=None))


def contents(connection):
    return {table.name: connection.execute(f"SELECT * FROM {table.name}").fetchall() for table in tables.ALL}


@pytest.fixture
def filled(any_home):
    """A live store with a row in every table."""
    generated_game(0).live(any_home, START + HOUR / 2)
    with Store.open(any_home) as store, store.database.writing() as connection:
        connection.execute(tables.blobs.insert().values(hash="00", kind="stamp", data=b"x"))
        connection.execute(tables.cosignatures.insert().values(season=1, size=1, witness="w", line="l"))
        connection.execute(tables.mirror_events.insert().values(seq=0, body=b"{}"))
        connection.execute(tables.league_cosignatures.insert().values(size=1, witness="w", line="l"))
    return any_home


def test_the_worked_example_of_an_entry():
    line = codec.encode(Seal(seq=7, hour=START, at=START + timedelta(seconds=7)))
    assert line == b'{"at":"2025-01-01T00:00:07Z","hour":"2025-01-01T00:00:00Z","kind":"seal","seq":7}'
    assert line.decode() in codec.__doc__


@pytest.mark.parametrize(
    ("number", "text"), [("1E-8", "0.00000001"), ("1E+3", "1000"), ("-0.0", "0.0"), ("-0.5", "-0.5")]
)
def test_a_decimal_has_one_spelling(number, text):
    assert codec.encode({"b": Decimal(number), "a": "1"}) == f'{{"a":"1","b":"{text}"}}'.encode()


def test_an_entry_of_an_unknown_kind_or_format_stops_the_reader():
    opening = codec.encode(generated_game(0).plan("replay").opening(1, None))
    for line in (b'{"kind":"bonus","seq":1}', opening.replace(b'"format":2', b'"format":3')):
        with pytest.raises(BadInput, match="upgrade"):
            codec.decode(line)


def test_a_stored_season_is_the_one_that_was_played(any_home):
    game = generated_game(1, days=2)
    season = game.replay(any_home)
    with Store.open(any_home) as store:
        assert store.fold(1) == season
        assert list(store.lines(1, 1)) == [codec.encode(entry) for entry in game.in_memory()[1][1:]]


def test_postgres_holds_the_same_bytes_as_sqlite(cluster, tmp_path):
    """The quick tier's one Postgres test, so that a machine without it is told what it is missing."""
    logs = []
    for home in (Home(tmp_path), Home(tmp_path, cluster.new_database())):
        generated_game(2, days=1).replay(home)
        with Store.open(home) as store:
            logs.append((list(store.lines(1)), store.checkpoints(1)))
    assert logs[0] == logs[1]


def test_the_database_itself_refuses_every_change(filled):
    with raw_connection(filled) as connection:
        before = contents(connection)
        for table in tables.ALL:
            name, column = table.name, table.c.keys()[-1]
            assert before[name], name
            last = f"TRUNCATE {name} CASCADE" if filled.database_url else f"REPLACE INTO {name} SELECT * FROM {name}"
            for statement in (f"UPDATE {name} SET {column} = {column}", f"DELETE FROM {name}", last):
                with pytest.raises(REFUSED, match="append-only"):
                    connection.execute(statement)
        for seq in (-1, 3, len(before["entries"]) + 1):
            with pytest.raises(REFUSED):
                connection.execute(f"INSERT INTO entries VALUES (1, {seq}, 'x')")
        assert contents(connection) == before


def test_a_commit_is_durable_by_its_settings(any_home):
    with Store.open(any_home) as store, store.database.writing() as connection:
        asked = ["SHOW synchronous_commit"] if any_home.database_url else ["PRAGMA journal_mode", "PRAGMA synchronous"]
        answers = [connection.exec_driver_sql(question).scalar() for question in asked]
    assert answers == (["on"] if any_home.database_url else ["wal", 2])


def test_an_append_is_all_or_nothing(filled):
    def blobs():
        yield Blob("stamp", b"token")
        raise RuntimeError("the write fails at its last row")

    with Store.open(filled) as store, raw_connection(filled) as connection:
        before = contents(connection)
        with pytest.raises(RuntimeError):
            store.append(1, store.size(1), [b"a", b"b"], blobs())
        with pytest.raises(Stale):
            store.append(1, store.size(1) - 1, [b"a"])
        assert contents(connection) == before


def test_competing_writers_leave_a_dense_log(filled):
    def write(name):
        with Store.open(filled) as store:
            done = 0
            while done < 10:
                try:
                    store.append(1, store.size(1), [f"{name}{done}".encode()])
                    done += 1
                except Stale:
                    pass

    with Store.open(filled) as store:
        first = store.size(1)
        writers = [threading.Thread(target=write, args=(name,)) for name in "abc"]
        for writer in writers:
            writer.start()
        for writer in writers:
            writer.join()
        assert sorted(store.lines(1, first)) == [f"{name}{n}".encode() for name in "abc" for n in range(10)]


def test_a_replay_can_never_write_into_a_live_league(filled):
    game = generated_game(0, days=1)
    with pytest.raises(BadInput, match="live store"):
        game.replay(filled)
    with Store.open(filled) as store, pytest.raises(BadInput, match="live store"):
        store.append(2, 0, [codec.encode(game.plan("replay").opening(2, None))])
    with raw_connection(filled) as connection, pytest.raises(REFUSED):
        connection.execute("INSERT INTO seasons VALUES (2, 'replay', 'live')")


def test_a_live_league_refuses_a_practice_store(any_home):
    generated_game(0, days=1).replay(any_home)
    with pytest.raises(BadInput, match="practice store"):
        League.open(any_home, "live")


def test_a_snapshot_is_not_public(any_home):
    code, talk = Blob("snapshot", b"code"), Blob("conversation", b"talk")
    with Store.open(any_home) as store:
        store.add_blobs([code, talk, talk])
        assert (store.blob(code.hash), store.blob(code.hash, private_too=True), store.blob(talk.hash)) == (
            None,
            code,
            talk,
        )


def test_a_database_from_a_newer_release_is_refused_untouched(filled):
    with raw_connection(filled) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        before = contents(connection)
        with pytest.raises(BadInput, match="newer release"):
            Store.open(filled)
        assert contents(connection) == before
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("9999",)]


def test_the_list_of_revisions_is_the_folders():
    scripts = ScriptDirectory(str(bundled("migrations")))
    assert tuple(script.revision for script in scripts.walk_revisions())[::-1] == REVISIONS


def test_only_one_referee_holds_the_lock(any_home):
    with Store.open(any_home) as first, Store.open(any_home) as second:
        with RefereeLock(first.database) as held:
            with pytest.raises(AlreadyRunning):
                RefereeLock(second.database).hold()
            held.hold()
        with RefereeLock(second.database), pytest.raises(AlreadyRunning):
            held.hold()


def test_two_databases_cannot_share_one_homes_key(tmp_path):
    with Store.open(Home(tmp_path)) as first, Store.open(Home(tmp_path / "moved")) as second:  # noqa: SIM117
        with RefereeLock(first.database, tmp_path), pytest.raises(AlreadyRunning):
            RefereeLock(second.database, tmp_path).hold()


@pytest.mark.full
def test_a_lock_that_its_own_broken_session_still_holds_is_waited_for(cluster, tmp_path):
    with Store.open(Home(tmp_path, cluster.new_database())) as store, RefereeLock(store.database) as lock:
        # The client loses its end of the connection, and the server's end stays open.
        with socket.socket(fileno=os.dup(lock._session.connection.dbapi_connection.fileno())) as ghost:
            broken = socket.socket()
            os.dup2(broken.detach(), lock._session.connection.dbapi_connection.fileno())
            with pytest.raises(Unavailable, match="lock back"):
                lock.hold()
            ghost.shutdown(socket.SHUT_RDWR)
        for _ in range(600):
            with suppress(Unavailable):
                return lock.hold()
            time.sleep(0.1)
        pytest.fail("the lock never came back")


def test_an_unreachable_database_is_named_without_its_password(tmp_path):
    with pytest.raises(Unavailable, match="LEAGUE_DATABASE_URL") as raised:
        Store.open(Home(tmp_path, f"postgresql://me:hunter2@127.0.0.1:{free_port()}/league?password=hunter2"))
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_no_database_is_left_as_it_is(home):
    home.create()
    home.sqlite_file.write_bytes(b"my notes " * 200)
    with pytest.raises(Unavailable, match="not a database"):
        Store.open(home)
    assert home.sqlite_file.read_bytes() == b"my notes " * 200
