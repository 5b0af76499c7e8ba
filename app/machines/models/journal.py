"""Model answers, saved as they arrive, so that a replay or a study that starts again pays for none of them twice.

A journal is an SQLite file, format 1 (`user_version`), with one row for each ask: its key, the ledger's record of the
call, and the conversation.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from app.ledger.blobs import Blob
from app.machines.models.asks import Ask, Conversation, Outcome, not_sent
from app.machines.models.broker import Broker, ProviderBroker
from app.rules.records import ModelCall
from app.system.clock import iso
from app.system.errors import BadInput, CheckFailed, LeagueError

MAX_FAILURES = 10  # in a row; a study of a model that is down would measure nothing
_OVER_BUDGET = "today's budget"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise BadInput(
                "Another replay or `league lab` is making the same model calls. Wait for it, or stop it."
            ) from None
        raise BadInput(f"{path} can't be used: {error}. If it is damaged, delete it.") from None


def _connect(path: Path) -> sqlite3.Connection:
    """The file stays locked until it is closed."""
    with _explained(path):
        database = sqlite3.connect(path, timeout=1, check_same_thread=False)
        try:
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; PRAGMA user_version = 1;"
                "CREATE TABLE IF NOT EXISTS answers (ask TEXT PRIMARY KEY, call BLOB, conversation BLOB); COMMIT;"
            )
        except sqlite3.Error:
            database.close()
            raise
    return database


def count(path: Path) -> int:
    return len(_asks(path))


def count_hours(path: Path) -> int:
    """An hour may have had several asks."""
    return len({ask.partition(" ")[0] for ask in _asks(path)})


def _asks(path: Path) -> list[str]:
    if not path.exists():
        return []
    with closing(_connect(path)) as database, _explained(path):
        return [ask for (ask,) in database.execute("SELECT ask FROM answers")]


def conversations(path: Path) -> dict[str, Conversation]:
    """By the hash that the ledger names each with."""
    with closing(_connect(path)) as database, _explained(path):
        rows = database.execute("SELECT conversation FROM answers").fetchall()
    return {Blob("conversation", data).hash: msgspec.json.decode(data, type=Conversation) for (data,) in rows}


class JournalBroker:
    """For one machine. Its caller looks at `problem` between asks, since a broker's thread can't raise to it."""

    def __init__(self, path: Path, provider: Broker, *, gives_up: bool = True) -> None:
        self._gives_up = gives_up
        self.gave_up = False
        self.problem: LeagueError | None = None
        self._path, self._provider, self._database = path, provider, _connect(path)
        self._calling = threading.Lock()
        self._closed = self._answered = False
        self._unsaved: list[tuple[str, bytes, bytes]] = []
        self._failures = 0
        self._last_failure = ""

    def answer(self, ask: Ask) -> Outcome:
        with self._calling:
            if not self._closed and self.problem is None:
                try:
                    with _explained(self._path):
                        key = f"{iso(ask.hour)} {ask.number} {ask.request.hash}"
                        return self._recall(key, ask) or self._call(key, ask)
                except BadInput as error:
                    self.problem = error
            return not_sent(ask, "its model had stopped answering" if self.gave_up else "the league is stopping")

    def check(self, *, finished: bool = False) -> None:
        if self.problem:
            raise self.problem
        if finished and self.never_answered:
            raise self._given_up()

    @property
    def never_answered(self) -> bool:
        return self._failures > 0 and not self._answered

    @property
    def stopped_answering(self) -> bool:
        """Its model answered, and its latest calls failed at no cost, as when the credit runs out."""
        return self._answered and bool(self._unsaved)

    def close(self) -> None:
        """Waits for a call that is under way, as it has been paid for."""
        with self._calling:
            self._closed = True
            self._database.close()

    def _recall(self, key: str, ask: Ask) -> Outcome | None:
        row = self._database.execute("SELECT call, conversation FROM answers WHERE ask = ?", (key,)).fetchone()
        if row is None:
            return None
        call, said = msgspec.json.decode(row[0], type=ModelCall), msgspec.json.decode(row[1], type=Conversation)
        self._answered |= said.error is None
        if isinstance(self._provider, ProviderBroker):
            self._provider.charge_earlier(ask, call)
        return Outcome.of(said, call, Blob("conversation", row[1]))

    def _call(self, key: str, ask: Ask) -> Outcome:
        outcome = self._provider.answer(ask)
        self._unsaved.append((key, msgspec.json.encode(outcome.call), outcome.blob.data))
        failed = outcome.error is not None and not outcome.error.startswith(_OVER_BUDGET)
        self._answered |= outcome.error is None
        self._failures = self._failures + 1 if failed else 0
        # A failure that cost nothing is kept only once the job has gone past it. Until then it may be tried again.
        if not failed or outcome.call.input_tokens or outcome.call.output_tokens:
            with self._database:
                self._database.executemany("INSERT INTO answers VALUES (?, ?, ?)", self._unsaved)
            self._unsaved.clear()
        if failed:
            self._last_failure = f"{ask.machine}'s model keeps failing: {outcome.error}"
            if self._gives_up and self._failures >= MAX_FAILURES:
                self.problem, self.gave_up = self._given_up(), True
        return outcome

    def _given_up(self) -> CheckFailed:
        return CheckFailed(f"{self._last_failure}. Run `league field check`, then this command again: it will resume.")
