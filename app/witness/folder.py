"""A witness's folder. It holds no secret, so all of it can be published.

witness.json    {"format": 1, "url": …, "key": the league's verifier key}
visits.json     the last few sizes that the log had, and the last moment at which it still had each
gaps.jsonl      {"from": …, "to": …, "cause": …} for each time that the site was silent
alarm.json      {"kind": …, "message": …, "at": …, "evidence": a folder under evidence/}
league-*        see `league_record`
<season>/       see `record`
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

import msgspec

from app.system.clock import iso
from app.system.errors import BadInput
from app.system.file_lock import Held, take_lock
from app.system.files import append_lines, decode_text, write_durably
from app.witness.alarm import Alarm
from app.witness.record import Time
from league_verify.notes import Key, NoteError, parse_key

FORMAT = 1
_VISITS_KEPT = 8  # more than the checkpoints between a seal and its fills
_MAX_FILE_BYTES = 1 << 16

T = TypeVar("T")


class _Pin(msgspec.Struct):
    format: int
    url: str = ""
    key: str = ""


class Visit(msgspec.Struct, frozen=True):
    """At `at`, asked afresh, the site had published nothing beyond this."""

    season: int
    size: int
    at: Time


class RaisedAlarm(msgspec.Struct):
    kind: str
    message: str
    at: Time
    evidence: str


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.download = path / ".download"
        self.url: str | None = None
        self.key: Key | None = None
        if pin := self._read("witness.json", _Pin):
            if pin.format > FORMAT:
                raise BadInput(f"{path} was written by a newer release, and has not been touched. Upgrade the league.")
            try:
                self.url, self.key = pin.url, parse_key(pin.key)
            except NoteError as error:
                raise BadInput(f"{path / 'witness.json'} is damaged: {error}. Restore it from a copy.") from None
        self.visits = self._read("visits.json", list[Visit]) or []

    def seasons(self) -> list[int]:
        names = (each.name for each in self.path.iterdir() if each.is_dir())
        return sorted(int(name) for name in names if name.isascii() and name.isdigit() and name[0] != "0")

    def pin(self, url: str, key: Key) -> None:
        self._write("witness.json", _Pin(FORMAT, url, str(key)))
        self.url, self.key = url, key

    def visited(self, visit: Visit) -> None:
        others = [each for each in self.visits if (each.season, each.size) != (visit.season, visit.size)]
        self.visits = [*others, visit][-_VISITS_KEPT:]
        self._write("visits.json", self.visits)

    def last_without(self, season: int, seq: int) -> Visit | None:
        """The latest visit at which that entry had not been published."""
        before = (visit for visit in self.visits if (visit.season, visit.size) <= (season, seq))
        return max(before, key=lambda visit: visit.at, default=None)

    def note_gap(self, start: datetime, end: datetime, cause: str) -> None:
        row = {"cause": cause, "from": iso(start), "to": iso(end)}
        append_lines(self.path / "gaps.jsonl", [msgspec.json.encode(row)])

    def raised(self) -> RaisedAlarm | None:
        return self._read("alarm.json", RaisedAlarm)

    def keep(self, alarm: Alarm, at: datetime) -> RaisedAlarm:
        (self.path / "evidence").mkdir(exist_ok=True)
        place = Path(mkdtemp(dir=self.path / "evidence", prefix=f"{at:%Y%m%dT%H%M%SZ}-{alarm.kind}-"))
        place.chmod(0o755)
        for name, content in alarm.evidence.items():
            if isinstance(content, Path):
                content.replace(place / name)
            else:
                write_durably(place / name, content.encode() if isinstance(content, str) else content)
        raised = RaisedAlarm(alarm.kind, str(alarm), at, f"evidence/{place.name}")
        self._write(f"{raised.evidence}/visits.json", self.visits)
        self._write(f"{raised.evidence}/alarm.json", raised)
        self._write("alarm.json", raised)
        self._write("visits.json", [])  # so that a witness whose own clock was at fault can go on
        return raised

    def _write(self, name: str, value: object) -> None:
        write_durably(self.path / name, msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")

    def _read(self, name: str, kind: type[T]) -> T | None:
        if not (self.path / name).is_file():
            return None
        with (self.path / name).open("rb") as file:
            text = decode_text(file.read(_MAX_FILE_BYTES))
        try:
            return msgspec.json.decode(text, type=kind)
        except (msgspec.DecodeError, RecursionError):
            raise BadInput(f"{self.path / name} is damaged. Restore it from a copy.") from None


@contextmanager
def own_folder(path: Path) -> Iterator[Folder]:
    """For writing, by one witness at a time. The lock goes when the process does."""
    path.mkdir(parents=True, exist_ok=True)
    if not (path / "witness.json").exists() and any(not each.name.startswith(".") for each in path.iterdir()):
        raise BadInput(f"--dir: {path} holds other files, and no witness.json. Choose an empty folder.")
    try:
        lock = take_lock(path / ".lock", 0.2)
    except Held:
        raise BadInput(f"Another witness is using {path}. Stop it, or choose another --dir.") from None
    except OSError:
        raise BadInput(f"--dir: {path} can't be written. Choose another folder.") from None
    with lock:
        yield Folder(path)
