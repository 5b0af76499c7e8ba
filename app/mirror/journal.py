r"""The private journal, format 1: a file that only grows, and is on disk before anything is done about it.

A line is one step, whole or absent: 16 hex digits, a space, a JSON object and `\n`. The digits open the SHA-256 of the
line before's digits followed by this line's JSON, so a line that was changed, moved or removed shows.

    57d69fb63cb0ed87 {"at":"2025-01-01T00:00:00Z","events":[{"fee":"0.012","kind":"fee_read"}],"format":1}

A last line without its `\n` was cut short by a crash. Nothing was done about it, so it is dropped.
"""

import os
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from pathlib import Path

import msgspec

from app.ledger import codec
from app.mirror.events import AnyEvent, Event
from app.mirror.reserve import Reserve
from app.mirror.state import State, apply
from app.rules.records import Record
from app.system.clock import Clock
from app.system.errors import BadInput
from app.system.files import sync_folder

FORMAT = 1
_DIGITS = 16

History = list[tuple[datetime, Event]]


class _Version(Record, frozen=True):
    format: int


class _Line(_Version, frozen=True, kw_only=True):
    at: datetime
    events: tuple[AnyEvent, ...]


class Journal:
    """Only the holder of the mirror's lock may record. Anyone may read, and `state` is never changed in place."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self._path, self._clock = path, clock
        self.reserve = Reserve(path.with_name("reserve"))
        self.state = State()
        self.history: History = []
        self._length, self._link = 0, b""
        for line in self._lines():
            self.state = _after(self.state, line)
            self.history += ((line.at, event) for event in line.events)

    def record(self, *events: AnyEvent) -> None:
        line = _Line(format=FORMAT, at=self._clock.now(), events=events)
        state = _after(self.state, line)  # first: what can't be folded must never be written
        body = codec.encode(line)
        link = _link(self._link, body)
        data = b"%s %s\n" % (link, body)
        self.reserve.make_room_for(lambda: self._write(data))
        self.history += ((line.at, event) for event in events)  # first, so that a reader finds all of a state's
        self.state, self._link, self._length = state, link, self._length + len(data)

    def _write(self, data: bytes) -> None:
        with open(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            if file.seek(0, os.SEEK_END) < self._length:
                raise SystemExit(f"{self._path} was cut or replaced while the mirror ran. Start the mirror again.")
            file.truncate(self._length)  # what a crash or a full disk left of a line
            file.seek(self._length)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not self._length:
            sync_folder(self._path.parent)

    def _lines(self) -> Iterator[_Line]:
        try:
            data = self._path.read_bytes()
        except FileNotFoundError:
            return
        except OSError as error:
            raise BadInput(f"The mirror's journal {self._path} can't be read: {error.strerror}.") from None
        for number, raw in enumerate(data.split(b"\n")[:-1], 1):
            link, _, body = raw.partition(b" ")
            if link != _link(self._link, body):
                raise BadInput(
                    f"{self._path}, line {number}, is damaged, so the mirror won't trade. "
                    "Look at the account at the venue. Then stop the league, move this file aside, "
                    "and run `league restore BACKUP --overwrite`."
                )
            try:
                if msgspec.json.decode(body, type=_Version).format > FORMAT:
                    raise msgspec.DecodeError
                yield msgspec.json.decode(body, type=_Line)
            except msgspec.DecodeError:
                raise BadInput(f"{self._path}, line {number}, is from a newer release. Upgrade the league.") from None
            self._length, self._link = self._length + len(raw) + 1, link


def _link(previous: bytes, body: bytes) -> bytes:
    return sha256(previous + body).hexdigest()[:_DIGITS].encode()


def _after(state: State, line: _Line) -> State:
    for event in line.events:
        state = apply(state, event, line.at)
    return state
