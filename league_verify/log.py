"""The signed log: hands out entries one by one, and holds their bytes to every checkpoint on the way."""

from collections.abc import Iterator
from itertools import islice

from league_verify.encoding import Entry, integer, is_text, parse_entry, record
from league_verify.faults import Fault
from league_verify.notes import Checkpoint, Key, NoteError, open_checkpoint, split_note
from league_verify.sources import Source
from league_verify.tree import Tree

_AHEAD = 64
_is_checkpoint_row = record(note=is_text, size=integer(1))


def claimed_size(note: bytes) -> int:
    """Unchecked: the key is in the first entry, and a site must be told how many entries to send."""
    try:
        return max(1, int(split_note(note)[0].split("\n")[1][:19]))
    except (ValueError, IndexError) as error:
        why = error if isinstance(error, NoteError) else "it states no size"
        raise Fault("signature", None, f"the latest checkpoint does not open: {why}") from None


def opened(note: str | bytes, key: Key, what: str) -> Checkpoint:
    try:
        return open_checkpoint(note, key)
    except NoteError as error:
        raise Fault("signature", None, f"{what} does not open with the ledger's key: {error}") from None


def entry_in(line: bytes, seq: int) -> Entry:
    try:
        entry = parse_entry(line)
    except ValueError as error:
        raise Fault("encoding", seq, f"the entry is unreadable: {error}") from None
    if type(entry.get("seq")) is not int or entry["seq"] != seq or type(entry.get("kind")) is not str:
        raise Fault("encoding", seq, f"the entry does not have a kind and the seq {seq}")
    return entry


def _listed_checkpoints(rows: Iterator[Entry], key: Key) -> Iterator[tuple[int, Checkpoint]]:
    """Signatures are a third quicker to check in a run than singly between entries. A fault still waits its turn."""
    while True:
        run = []
        try:
            for row in islice(rows, _AHEAD):
                if not _is_checkpoint_row(row):
                    raise Fault("checkpoint", None, "a line in the list of checkpoints is not a note and a size")
                run.append((row["size"], opened(row["note"], key, f"the checkpoint of size {row['size']}")))
        except Fault:
            yield from run
            raise
        if not run:
            return
        yield from run


class Log:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._latest_note = source.latest_note()
        self._lines = source.entries(claimed_size(self._latest_note))
        self._tree = Tree()
        self.checkpoints: dict[int, Checkpoint] = {}
        self.roots_wanted: dict[int, bytes | None] = {}
        """Put a size here, and its root is kept."""
        self.first_line = next(self._lines, b"")
        if not self.first_line:
            raise Fault("tree", 0, "the ledger is empty")

    def start(self, key: Key) -> None:
        """With the key that the first entry names."""
        self.latest = opened(self._latest_note, key, "the latest checkpoint")
        self._listed = _listed_checkpoints(self._source.rows("checkpoints", self.latest.size), key)
        self.vouched = 0
        """How many entries are known to be the signed ones."""
        self._due = self._next_checkpoint()
        self._signed = self._signed_lines()
        next(self._signed)

    def next_entry(self) -> Entry | None:
        line = next(self._signed, None)
        return None if line is None else entry_in(line, self._tree.size - 1)

    def confirm(self, seq: int) -> None:
        """Read on to the checkpoint over an entry. Only then is a fault in it the operator's, rather than damage."""
        while self.vouched <= seq and next(self._signed, None) is not None:
            pass

    def _signed_lines(self) -> Iterator[bytes]:
        tree, size = self._tree, self.latest.size
        line: bytes | None = self.first_line
        while line is not None:
            if self._due is None:
                raise Fault("tree", size, f"the ledger goes on after the {size:,} entries that its checkpoint signs")
            if not line.endswith(b"\n"):
                raise Fault("tree", tree.size, "the ledger is cut off within this entry")
            tree.append(line := line[:-1])
            if tree.size in self.roots_wanted:
                self.roots_wanted[tree.size] = tree.root()
            if tree.size == self._due.size:
                self._pass(self._due)
            yield line
            line = next(self._lines, None)
        if tree.size < size:
            raise Fault("tree", tree.size, f"the ledger has {tree.size:,} entries, and its checkpoint signs {size:,}")

    def _pass(self, checkpoint: Checkpoint) -> None:
        if self._tree.root() != checkpoint.root:
            span = f"{self.vouched} to {checkpoint.size - 1}"
            raise Fault("tree", self.vouched, f"entries {span} are not those that the league signed")
        self.vouched = checkpoint.size
        self.checkpoints[checkpoint.size] = checkpoint
        self._due = self._next_checkpoint()

    def _next_checkpoint(self) -> Checkpoint | None:
        size, checkpoint = next(self._listed, (0, None))
        if checkpoint is None:
            if self.vouched != self.latest.size or not self.vouched:
                raise Fault("checkpoint", None, "the list of checkpoints does not reach the latest one")
            return None
        if checkpoint.size != size or not self.vouched < size <= self.latest.size:
            raise Fault("checkpoint", None, f"the checkpoint listed with size {size} is out of place")
        if checkpoint.size == self.latest.size and checkpoint.root != self.latest.root:
            raise Fault("fork", None, f"the league signed two different ledgers of {checkpoint.size:,} entries")
        return checkpoint
