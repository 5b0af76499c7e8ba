"""A season's public files, as a folder or as one archive. `docs/reference/ledger.md` defines them."""

import zipfile
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cached_property
from glob import glob
from pathlib import Path
from typing import IO

import sqlalchemy as sql

from app.ledger import codec, tables
from app.ledger.checkpoints import Checkpoint
from app.ledger.store import Store
from app.reports import league_log_files, sheets
from app.reports.diary import diary
from app.reports.labels import MODE_LABELS, demo_labels, notice
from app.reports.pretty import pretty_json
from app.reports.standings import standings
from app.rules.entries import WITH_CALLS, DayClose, Entry, Fill, Reading, SeasonOpen, Stamp, WithCalls, WriteOff
from app.system.errors import BadInput
from app.system.files import durable_file

_BLOBS = "blobs"
_LOG_FILES = (league_log_files.LEAVES, league_log_files.CHECKPOINT, league_log_files.COSIGNATURES)


class ExportFile(StrEnum):
    """Every file of an export but its blobs and the league's log."""

    LEDGER = "ledger.jsonl"
    CHECKPOINT = "checkpoint"
    CHECKPOINTS = "checkpoints.jsonl"
    COSIGNATURES = "cosignatures.jsonl"
    STANDINGS = "standings.json"
    DIARY = "diary.json"
    DIARY_TEXT = "diary.txt"
    FILLS = "fills.csv"
    TRADES = "trades.csv"
    READINGS = "readings.csv"


_GROWING = (ExportFile.LEDGER, ExportFile.FILLS, ExportFile.TRADES, ExportFile.READINGS)


def public_blob_hashes(entries: Iterable[Entry]) -> list[str]:
    return list(_blob_hashes(entries))


def _blob_hashes(entries: Iterable[Entry]) -> Iterator[str]:
    seen: set[bytes] = set()
    for entry in entries:
        named: Iterable[str | None] = ()
        if isinstance(entry, WithCalls):
            named = (call.conversation for call in entry.calls)
        elif isinstance(entry, Stamp):
            named = entry.token, entry.certificate
        for digest in filter(None, named):
            if (short := bytes.fromhex(digest)) not in seen:
                seen.add(short)
                yield digest


class Export:
    """A season up to a checkpoint, the latest by default. Each file is read from the store a piece at a time."""

    def __init__(self, store: Store, number: int, checkpoint: Checkpoint | None = None) -> None:
        checkpoint = checkpoint or store.checkpoint(number)
        if checkpoint is None:
            raise BadInput(f"Season {number} has no checkpoint yet. Try again after its first seal.")
        self._store, self._number, self._checkpoint, self._size = store, number, checkpoint, checkpoint.size
        self._opening = next(store.entries_of(SeasonOpen, number, 0, 1))

    def files(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Each one's name and pieces."""
        for name in ExportFile:
            yield name, self.pieces(name)
        yield from league_log_files.log_files(self._store, self._number, self._size)
        for digest in _blob_hashes(self._entries(*WITH_CALLS, Stamp)):
            if blob := self._store.blob(digest):
                yield f"{_BLOBS}/{digest}", [blob.data]

    def pieces(self, name: ExportFile) -> Iterable[bytes]:
        store, number, size, opening = self._store, self._number, self._size, self._opening
        match name:
            case ExportFile.LEDGER:
                return (line + b"\n" for line in store.lines(number, 0, size))
            case ExportFile.CHECKPOINT:
                return [self._checkpoint.note]
            case ExportFile.CHECKPOINTS:
                signed = (each for each in store.checkpoints(number) if each.size <= size)
                return _json_lines({"size": each.size, "note": each.note.decode()} for each in signed)
            case ExportFile.COSIGNATURES:
                return _json_lines(_cosignatures(store, number, size))
            case ExportFile.STANDINGS:
                return [pretty_json(standings(store.fold(number, size)))]
            case ExportFile.DIARY:
                return [pretty_json(diary(self._entries(DayClose)))]
            case ExportFile.DIARY_TEXT:
                days = (day.line for day in diary(self._entries(DayClose)).days)
                heading = " ".join([f"Season {number}. {MODE_LABELS[opening.mode]}.", *demo_labels(opening)])
                return ["\n".join([heading, *days, notice(opening.mode), ""]).encode()]
            case ExportFile.FILLS:
                return sheets.fills_lines(opening, self._entries(Fill, WriteOff))
            case ExportFile.TRADES:
                return sheets.trades_lines(opening, self._entries(Fill, WriteOff))
            case ExportFile.READINGS:
                return sheets.readings_lines(opening, self._entries(Reading))

    def write_zip(self, file: IO[bytes]) -> None:
        """With no times in it, so that the same season always gives the same bytes."""
        with zipfile.ZipFile(file, "w") as archive:
            for name, pieces in self.files():
                member = zipfile.ZipInfo(name)
                member.external_attr, member.compress_type = 0o100444 << 16, zipfile.ZIP_DEFLATED
                # A member's header is written before its size is known, and only the longer form goes past 2 GB.
                is_large = name in _GROWING and self._ledger_bytes > zipfile.ZIP64_LIMIT // 4
                with archive.open(member, "w", force_zip64=is_large) as packed:
                    packed.writelines(pieces)

    @cached_property
    def _ledger_bytes(self) -> int:
        return sum(map(len, self._store.lines(self._number, 0, self._size)))

    def _entries(self, *kinds: type[Entry]) -> Iterator[Entry]:
        return self._store.entries_of(kinds, self._number, 0, self._size)


def export_folder(store: Store, number: int, out: Path) -> None:
    """An earlier export in `out` is replaced. Nobody else's file is."""
    try:
        found = {path.name for path in out.iterdir()} if out.exists() else set()
        if ExportFile.LEDGER not in found and (clash := sorted(found & {*ExportFile, *_LOG_FILES, _BLOBS})):
            raise BadInput(f"--out: {out} holds a {clash[0]} that is not from an export. Choose an empty folder.")
        left_over = {f"{_BLOBS}/{name}" for name in glob("[0-9a-f]" * 64, root_dir=out / _BLOBS)}
        left_over |= found.intersection(_LOG_FILES)
        for name, pieces in Export(store, number).files():
            path = out / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:  # not durably: there may be thousands of blobs, and it can be made again
                file.writelines(pieces)
            left_over.discard(name)
        for name in left_over:
            (out / name).unlink()
    except OSError as error:
        raise BadInput(f"--out: {error.filename or out} can't be written: {error.strerror}.") from None


def archive_name(number: int) -> str:
    return f"season-{number}.zip"


def is_archived(store: Store, number: int, folder: Path) -> bool:
    """Whether its archive is there, with every blob that the store has for it: a restore may have added some since."""
    try:
        with zipfile.ZipFile(folder / archive_name(number)) as archive:
            held = set(archive.namelist())
    except (FileNotFoundError, zipfile.BadZipFile):
        return False
    named = _blob_hashes(store.entries_of((*WITH_CALLS, Stamp), number))
    return not any(store.blob(digest) for digest in named if f"{_BLOBS}/{digest}" not in held)


def write_archive(store: Store, number: int, folder: Path) -> Path:
    path = folder / archive_name(number)
    with durable_file(path, mode=0o444) as file:
        Export(store, number).write_zip(file)
    return path


def _json_lines(rows: Iterable[object]) -> Iterator[bytes]:
    return (codec.encode(row) + b"\n" for row in rows)


def _cosignatures(store: Store, number: int, size: int) -> list[dict[str, object]]:
    column = tables.cosignatures.c
    query = sql.select(column.size, column.witness, column.line).where(column.season == number, column.size <= size)
    with store.database.reading() as connection:
        return [dict(row) for row in connection.execute(query.order_by(column.size, column.witness)).mappings()]
