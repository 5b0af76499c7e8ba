"""Only one referee at a time writes to a live league. The lock goes when its process does."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy.exc import DBAPIError

from app.ledger.database import Database, Unavailable
from app.system.errors import LeagueError
from app.system.file_lock import Held, take_lock

_REFEREE_LOCK = 0x4C454152
_OWN_GHOST_SECONDS = 300


class AlreadyRunning(LeagueError):
    pass


class RefereeLock:
    def __init__(self, database: Database, home: Path | None = None) -> None:
        """With `home`, it also keeps out a referee that has the same key and another database."""
        self._database = database
        self._paths = [Path(database.name).resolve()] if database.is_sqlite else []
        self._paths += [home / "home"] if home else []
        self._files: dict[Path, ExitStack] = {}
        self._session: sql.Connection | None = None
        self._was_held = False
        self._refused_since: float | None = None

    def hold(self) -> None:
        """Take the lock, or make sure that it is still held: Postgres forgets it when it restarts."""
        if all(map(self._hold_file, self._paths)) and (self._database.is_sqlite or self._hold_session()):
            self._was_held, self._refused_since = True, None
            return
        self._refused_since = self._refused_since or time.monotonic()
        # After a broken connection the holder may be our own old session, until Postgres notices that it is dead.
        if self._was_held and time.monotonic() - self._refused_since < _OWN_GHOST_SECONDS:
            raise Unavailable(f"The database {self._database.name} has not given the referee its lock back yet.")
        self.release()
        raise AlreadyRunning(f"Another referee is already running on {self._database.name}. Stop it first.")

    def release(self) -> None:
        while self._files:
            self._files.popitem()[1].close()
        self._drop_session()
        self._was_held = False

    def __enter__(self) -> "RefereeLock":
        self.hold()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _hold_file(self, beside: Path) -> bool:
        path = Path(f"{beside}.referee-lock")
        try:
            if beside not in self._files:
                self._files[beside] = take_lock(path, 0.2)
        except Held:
            return False
        except OSError as error:
            raise Unavailable(f"The lock {path} can't be taken: {error}.") from None
        return True

    def _drop_session(self) -> None:
        if self._session is not None:
            self._session.invalidate()  # back in the pool, the session would keep the lock
            self._session.close()
        self._session = None

    def _hold_session(self) -> bool:
        if self._session is not None:
            with suppress(DBAPIError):
                self._session.exec_driver_sql("SELECT 1")
                return True
            self._drop_session()
        try:
            self._session = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            # Without these, a referee whose host vanished would hold the lock for hours.
            self._session.exec_driver_sql("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10")
            held = self._session.exec_driver_sql(f"SELECT pg_try_advisory_lock({_REFEREE_LOCK})").scalar()
        except DBAPIError:
            self._drop_session()
            raise Unavailable(f"The database {self._database.name} can't be reached.") from None
        if not held:
            self._drop_session()
        return bool(held)
