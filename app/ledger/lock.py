"""Only one referee at a time writes to a live league. The lock goes when its process does."""

import sqlite3
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy.exc import DBAPIError

from app.errors import LeagueError
from app.ledger.database import Database, Unavailable

_REFEREE_LOCK = 0x4C454152


class AlreadyRunning(LeagueError):
    pass


class RefereeLock:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._file: sqlite3.Connection | None = None
        self._session: sql.Connection | None = None

    def hold(self) -> None:
        """Take the lock, or make sure that it is still held: Postgres forgets it when it restarts."""
        if not (self._hold_file() if self._database.is_sqlite else self._hold_session()):
            raise AlreadyRunning(f"Another referee is already running on {self._database.name}. Stop it first.")

    def release(self) -> None:
        if self._file is not None:
            self._file.close()
        if self._session is not None:
            self._session.invalidate()  # back in the pool, the session would keep the lock
            self._session.close()
        self._file = self._session = None

    def __enter__(self) -> "RefereeLock":
        self.hold()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _hold_file(self) -> bool:
        # An open transaction on an empty SQLite file is a lock that works on every system.
        if self._file is None:
            path = f"{Path(self._database.name).resolve()}.referee-lock"
            try:
                self._file = sqlite3.connect(path, timeout=0.2, isolation_level=None, check_same_thread=False)
                self._file.execute("PRAGMA journal_mode = OFF").close()
                self._file.execute("BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                self.release()
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise Unavailable(f"The lock {path} can't be taken: {error}.") from None
        return self._file is not None

    def _hold_session(self) -> bool:
        if self._session is not None:
            with suppress(DBAPIError):
                self._session.exec_driver_sql("SELECT 1")
                return True
            self.release()
        try:
            self._session = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            # Without these, a referee whose host vanished would hold the lock for hours.
            self._session.exec_driver_sql("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10")
            held = self._session.exec_driver_sql(f"SELECT pg_try_advisory_lock({_REFEREE_LOCK})").scalar()
        except DBAPIError:
            self.release()
            raise Unavailable(f"The database {self._database.name} can't be reached.") from None
        if not held:
            self.release()
        return bool(held)
