"""One season as a witness holds it.

    ledger.jsonl, checkpoints.jsonl, checkpoint, blobs/    as in an export
    cosignatures.jsonl                                     as in an export, but this witness's alone
    seen.jsonl                                             {"note": …, "received": "2025-01-01T00:03:07Z", "size": 17}

Entries are held from the moment that their checkpoint is in checkpoints.jsonl. A note goes into seen.jsonl as soon as
it is first received as the latest, so it is kept even if the site then withholds its entries.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec

from app.system.errors import BadInput
from app.system.files import append_lines, write_durably
from app.witness.alarm import Alarm, both
from app.witness.lines import keep_first, read_lines
from league_verify.notes import Checkpoint, Key, NoteError, open_checkpoint
from league_verify.tree import Tree

Time = Annotated[datetime, msgspec.Meta(tz=True)]


class NoteRow(msgspec.Struct, kw_only=True, omit_defaults=True):
    note: str
    received: Time | None = None
    size: int


class SeasonRecord:
    def __init__(self, folder: Path, season: int, league_key: Key) -> None:
        """Reads what is there, trusting none of it, and writes nothing."""
        self.season, self.key = season, league_key.named(f"{league_key.name}/{season}")
        self.path = folder / str(season)
        self.ledger, self.blobs = self.path / "ledger.jsonl", self.path / "blobs"
        self.tree = Tree()
        self.latest: Checkpoint | None = None  # the one that the entries reach
        self.signed: dict[int, Checkpoint] = {}  # every note known, those beyond the entries too
        self.received: dict[int, datetime] = {}

        held = [checkpoint for checkpoint, _ in self._notes("checkpoints.jsonl")]
        self.signed = {checkpoint.size: checkpoint for checkpoint in held}
        self.latest = max(held, key=lambda checkpoint: checkpoint.size, default=None)
        size = self.latest.size if self.latest else 0
        roots = _grow(self.tree, islice(read_lines(self.ledger), size), self.signed)
        if any(roots.get(checkpoint.size) != checkpoint.root for checkpoint in held):
            raise BadInput(f"{self.ledger} is damaged: it does not give its checkpoints. Restore it from a copy.")
        for checkpoint, received in self._notes("seen.jsonl"):
            self.admit([checkpoint])
            if received:
                self.received.setdefault(checkpoint.size, received)

    def lines(self) -> Iterator[bytes]:
        return islice(read_lines(self.ledger), self.tree.size)

    def root_at(self, size: int) -> bytes:
        """Of that many of the entries that are held."""
        known = self.signed.get(size)
        return known.root if known else _grow(Tree(), islice(self.lines(), size), [size])[size]

    def mend(self) -> None:
        """Drop what a crash left half written."""
        keep_first(self.ledger, self.lines())
        for name in ("checkpoints.jsonl", "seen.jsonl", "cosignatures.jsonl"):
            keep_first(self.path / name, read_lines(self.path / name))
        if self.latest:
            write_durably(self.path / "checkpoint", self.latest.note.encode())

    def admit(self, checkpoints: Iterable[Checkpoint]) -> None:
        """Check signed notes against all that is held, and remember them. `Alarm` if they can't be one history."""
        new: dict[int, Checkpoint] = {}
        for checkpoint in checkpoints:
            known = self.signed.get(checkpoint.size) or new.get(checkpoint.size)
            if known is None:
                new[checkpoint.size] = checkpoint
            elif known.root != checkpoint.root:
                message = f"The league signed two histories of season {self.season}, each of {known.size} entries."
                raise Alarm("fork", message, both(known, checkpoint))
        if self.latest and (within := {size: each for size, each in new.items() if size <= self.tree.size}):
            self._compare(_grow(Tree(), islice(self.lines(), max(within)), within), within, self.latest)
        self.signed |= new

    def see(self, checkpoint: Checkpoint, received: datetime) -> None:
        """An admitted note, which the site gave as its latest."""
        if checkpoint.size not in self.received:
            row = NoteRow(note=checkpoint.note, received=received, size=checkpoint.size)
            append_lines(self.path / "seen.jsonl", [msgspec.json.encode(row)])
            self.received[checkpoint.size] = received

    def extend(self, download: Path, latest: Checkpoint, between: Sequence[Checkpoint]) -> None:
        """Add the entries in `download`, which lead to `latest`, and every checkpoint on the way."""
        self.admit([*between, latest])
        reached = {size: self.signed[size] for size in sorted(self.signed) if self.tree.size < size <= latest.size}
        tree = self.tree.copy()
        try:
            self._compare(_grow(tree, read_lines(download), reached), reached, latest)
        except Alarm as alarm:
            alarm.evidence["new-entries.jsonl"] = download
            raise
        append_lines(self.ledger, read_lines(download))
        rows = (msgspec.json.encode(NoteRow(note=each.note, size=each.size)) for each in reached.values())
        append_lines(self.path / "checkpoints.jsonl", rows)
        write_durably(self.path / "checkpoint", latest.note.encode())
        self.tree, self.latest = tree, latest

    def _compare(self, roots: dict[int, bytes], claims: dict[int, Checkpoint], latest: Checkpoint) -> None:
        for size, checkpoint in claims.items():
            if roots.get(size) != checkpoint.root:
                raise Alarm(
                    "fork",
                    f"The league signed two histories of season {self.season}: its checkpoint of {size} entries is "
                    f"no part of that of {latest.size}.",
                    both(latest, checkpoint),
                )

    def _notes(self, name: str) -> Iterator[tuple[Checkpoint, datetime | None]]:
        for number, line in enumerate(read_lines(self.path / name), 1):
            try:
                row = msgspec.json.decode(line, type=NoteRow)
                known = self.signed.get(row.size)
                yield known if known and known.note == row.note else open_checkpoint(row.note, self.key), row.received
            except (msgspec.DecodeError, NoteError, UnicodeError, RecursionError):
                raise BadInput(
                    f"{self.path / name}, line {number}, is not a checkpoint that this league signed. "
                    "Restore the file from a copy."
                ) from None


def _grow(tree: Tree, lines: Iterable[bytes], sizes: Collection[int]) -> dict[int, bytes]:
    """Append `lines`, and return the root at each of `sizes` that is passed."""
    roots = {tree.size: tree.root()}
    for line in lines:
        tree.append(line)
        if tree.size in sizes:
            roots[tree.size] = tree.root()
    return roots
