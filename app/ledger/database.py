"""Connections to SQLite or Postgres, set up so that a commit is durable and writers take turns."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError

from app.installation.home import DATABASE_SETTING, Home
from app.system.errors import BadInput, LeagueError
from app.system.files import bundled

REVISIONS = ("0001", "0002")
"""Every migration, oldest first. Knowing the last saves loading Alembic at each start."""

_WRITE_LOCK = 0x4C454147  # any number will do, if all writers use the same
_BUSY_SECONDS = 30


class Unavailable(LeagueError):
    """The database failed. Whether a commit that was under way took effect is unknown until it is read again."""


class Database:
    def __init__(self, home: Home) -> None:
        url = _address(home)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = str(url.database) if self.is_sqlite else url.set(query={}).render_as_string(hide_password=True)
        self._remedy = "Check the disk and the file" if self.is_sqlite else f"Check the server and {DATABASE_SETTING}"
        if self.is_sqlite and not os.access(Path(self.name).parent, os.W_OK):
            self._remedy = "Its folder is read-only, and SQLite keeps working files there even to read"
        if self.is_sqlite:
            self.engine = sql.create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, hide_parameters=True)
            sql.event.listen(self.engine, "connect", _set_up_sqlite)
        else:
            self.engine = sql.create_engine(
                url,
                isolation_level="READ COMMITTED",  # a writer must see what was committed while it waited for the lock
                pool_pre_ping=True,
                hide_parameters=True,
                connect_args={"connect_timeout": 5, "tcp_user_timeout": 30_000},
            )

    @contextmanager
    def reading(self) -> Iterator[sql.Connection]:
        with self._failures(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sql.Connection]:
        """One transaction, committed durably unless the block raises, with no other writer beside it."""
        with self._failures(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql("SET LOCAL synchronous_commit = on")
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_BUSY_SECONDS}s'")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            yield connection

    def revision(self) -> str | None:
        """None for an empty database. One from a newer release is refused."""
        with self.reading() as connection:
            if not sql.inspect(connection).has_table("alembic_version"):
                return None
            found: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if found is not None and found not in REVISIONS:
            raise BadInput(
                f"The database {self.name} was written by a newer release (schema {found}), and has not been touched. "
                "Upgrade the league."
            )
        return found

    def migrate(self) -> None:
        if self.revision() == REVISIONS[-1]:
            return
        from alembic import command
        from alembic.config import Config

        if self.is_sqlite:
            self._prepare_sqlite_file()
        config = Config()
        config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
        try:
            with self.writing() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except ProgrammingError as error:
            raise BadInput(
                f"The tables of {self.name} can't be made or upgraded: {_first_line(error)}. "
                f"Set {DATABASE_SETTING} to a database of the league's own, as its owner."
            ) from None

    def close(self) -> None:
        self.engine.dispose()

    def _prepare_sqlite_file(self) -> None:
        # Changing the journal ignores the busy time-out, so two first starts must take turns by hand.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                with self.reading() as connection:
                    connection.exec_driver_sql("PRAGMA page_size = 16384")  # a reading then fits in one page
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
                return
            except Unavailable as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise
        except DBAPIError as error:
            raise Unavailable(
                f"The database {self.name} can't be used: {_first_line(error)}. {self._remedy}."
            ) from None


def _first_line(error: DBAPIError) -> str:
    return str(error.orig).strip().partition("\n")[0].rstrip(".")


def _address(home: Home) -> sql.URL:
    if home.database_url is None:
        home.create()
        return sql.URL.create("sqlite", database=str(home.sqlite_file))
    try:
        url = sql.make_url(home.database_url)
    except (ArgumentError, ValueError):
        url = None
    if url is not None and url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url is not None and url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise BadInput(f"{DATABASE_SETTING} must look like postgresql://user:password@host/database, or be left unset.")


def _set_up_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # `writing` opens each transaction itself
    for pragma in ("synchronous = FULL", "recursive_triggers = ON", "foreign_keys = ON", "temp_store = MEMORY"):
        connection.execute(f"PRAGMA {pragma}")
