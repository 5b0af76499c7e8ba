"""What anyone may know of the mirror: its changes of state, and whether it is alive. No balances."""

import time
from collections.abc import Callable, Sequence
from itertools import zip_longest

import msgspec
import sqlalchemy as sql
from msgspec.structs import replace

from app.installation.home import Home
from app.ledger import codec, tables
from app.ledger.store import Store
from app.mirror.files import Files
from app.mirror.state import Change, is_pretend
from app.mirror.words import say

__all__ = [
    "SILENT_SECONDS",
    "Change",
    "SilenceWatch",
    "demo_history",
    "history",
    "latest",
    "publish",
    "silent_seconds",
]

SILENT_SECONDS = 180


def history(store: Store, limit: int = 100) -> list[Change]:
    """Newest first."""
    column = tables.mirror_events.c
    with store.database.reading() as connection:
        bodies = connection.scalars(sql.select(column.body).order_by(column.seq.desc()).limit(limit + 1)).all()
    changes = [msgspec.json.decode(body, type=Change) for body in bodies]
    return [  # 1.0.0 did not store `pretend`
        replace(change, pretend=is_pretend(change.state, change.cause, before.state if before else None))
        for change, before in zip_longest(changes, changes[1:])
    ][:limit]


def latest(store: Store) -> Change | None:
    return next(iter(history(store, 1)), None)


def demo_history(home: Home) -> list[Change]:
    """That of the demo's mirror, while it runs. Newest first."""
    try:
        return msgspec.json.decode(Files.of(home).demo_changes.read_bytes(), type=list[Change])
    except (OSError, msgspec.DecodeError):
        return []


def publish(store: Store, changes: Sequence[Change]) -> None:
    """Add those that are newer than the latest."""
    last, table = latest(store), tables.mirror_events
    for change in changes:
        if last is None or change.number > last.number:
            seq = sql.select(sql.func.coalesce(sql.func.max(table.c.seq) + 1, 0)).scalar_subquery()
            # One statement that commits itself, outside the writers' lock: a mirror that freezes holds up no referee.
            with store.database.reading() as connection:
                if not store.database.is_sqlite:
                    connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.execute(table.insert().values(seq=seq, body=codec.encode(change)))


def silent_seconds(home: Home) -> float | None:
    """Since the mirror last finished a turn. None if it never has."""
    try:
        return max(time.time() - Files.of(home).heartbeat.stat().st_mtime, 0)
    except OSError:
        return None


class SilenceWatch:
    """Tells the owner once when the mirror goes silent, and once when it is back."""

    def __init__(self, home: Home, send: Callable[[str, str], object], language: str = "en") -> None:
        self._home, self._send, self._language = home, send, language
        self._silent = False

    def poll(self) -> None:
        silent = (silent_seconds(self._home) or 0) > SILENT_SECONDS
        if silent != self._silent:
            self._silent = silent
            self._send(say("mirror", self._language), say("silent" if silent else "heard_again", self._language))
