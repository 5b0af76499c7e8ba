"""Where a restore finds the entries that came after the backup. Nothing read here is trusted yet."""

import codecs
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from app.ledger.cosignatures import Cosignature
from app.ledger.league_log import Leaf
from app.reports import league_log_files
from app.system.errors import BadInput

MAX_FILE_BYTES = 1 << 30
LEDGER = "ledger.jsonl"


T = TypeVar("T")


class _NoteRow(msgspec.Struct):
    note: str


@dataclass(frozen=True)
class SeasonFiles:
    """One season, or the league's log, or both, from an export, an archive, a second copy or a witness."""

    name: str
    read: Callable[[str], bytes | None]

    def lines(self) -> list[bytes]:
        """A last line that was cut short is covered by no checkpoint, and so is never taken."""
        return self._text(LEDGER).removesuffix(b"\n").split(b"\n")

    def notes(self) -> list[bytes]:
        # A witness's seen.jsonl may go beyond its entries, and then shows that more was signed.
        rows = [*self._rows("checkpoints.jsonl", _NoteRow), *self._rows("seen.jsonl", _NoteRow)]
        return list(dict.fromkeys(filter(None, [*(row.note.encode() for row in rows), self._text("checkpoint")])))

    def cosignatures(self) -> list[Cosignature]:
        return list(self._rows("cosignatures.jsonl", Cosignature))

    def pledge(self) -> bytes:
        return self._text("pledge")

    def log_note(self) -> bytes:
        return self._text(league_log_files.CHECKPOINT)

    def log_leaves(self) -> Iterator[Leaf]:
        return self._rows(league_log_files.LEAVES, Leaf)

    def log_cosignatures(self) -> Iterator[Cosignature]:
        return self._rows(league_log_files.COSIGNATURES, Cosignature)

    def _rows(self, name: str, kind: type[T]) -> Iterator[T]:
        rows = self._text(name).split(b"\n")
        for number, row in enumerate(rows, 1):
            try:
                if row.strip():
                    yield msgspec.json.decode(row, type=kind)
            except (msgspec.DecodeError, UnicodeError):
                if number < len(rows):  # the last may be half written
                    raise BadInput(f"--from: line {number} of {name} in {self.name} is damaged.") from None

    def _text(self, name: str) -> bytes:
        # No entry holds a bare carriage return, so what a copy through Windows added can be taken off again.
        return (self.read(name) or b"").removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def seasons_in(source: Path, *, may_be_empty: bool = False) -> list[SeasonFiles]:
    try:
        found = list(_find(source))
    except OSError as error:
        raise BadInput(f"--from: {error.filename or source} can't be read: {error.strerror}.") from None
    if not found and not may_be_empty:
        raise BadInput(f"--from: {source} holds no {LEDGER}. Give a second copy, an export, an archive or a witness.")
    return found


def _find(source: Path) -> Iterator[SeasonFiles]:
    if source.is_file() and source.name == LEDGER:
        source = source.parent
    if source.is_file():
        yield from _in_archive(source)
        return
    children = sorted(source.iterdir())
    for folder in (source, *children):
        names = (LEDGER, league_log_files.CHECKPOINT)
        if not folder.name.startswith("lost+") and any((folder / name).is_file() for name in names):
            yield SeasonFiles(str(folder), partial(_read_file, folder))
    for path in children:
        if path.match("season-*.zip"):
            yield from _in_archive(path)


def _read_file(folder: Path, name: str) -> bytes | None:
    path = folder / name
    try:
        _check_size(str(path), path.stat().st_size)
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadInput(f"--from: {path} can't be read: {error.strerror}.") from None


def _in_archive(path: Path) -> Iterator[SeasonFiles]:
    try:
        archive = zipfile.Path(path).root  # it closes its file when it is let go
    except zipfile.BadZipFile:
        raise BadInput(f"--from: {path} is not a zip file, or is damaged.") from None

    def read(prefix: str, name: str) -> bytes | None:
        try:
            _check_size(f"{name} in {path}", archive.getinfo(prefix + name).file_size)
            return archive.read(prefix + name)
        except KeyError:
            return None
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise BadInput(f"--from: {path} is damaged ({error}).") from None

    # People zip an export with its folder around it.
    for name in archive.namelist():
        if name.rpartition("/")[2] == LEDGER:
            yield SeasonFiles(str(path), partial(read, name.removesuffix(LEDGER)))


def _check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadInput(f"--from: {name} is over the limit of 1 GB.")
