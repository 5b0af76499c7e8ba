"""The league's lifelong log, as a witness holds it.

    league-log.jsonl, league-checkpoint    as in an export, but of every season
    league-cosigned                        the latest checkpoint that the league sent to be cosigned

The site's leaves and the checkpoints that are sent arrive in different threads, and each is held to the other.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

import msgspec

from app.ledger.league_log import Leaf
from app.reports.league_log_files import CHECKPOINT, LEAVES
from app.system.errors import BadInput
from app.system.files import append_lines, write_durably
from app.witness.alarm import Alarm, NoUsableAnswer, both
from app.witness.lines import keep_first, read_lines
from app.witness.record import SeasonRecord
from app.witness.remote import Remote
from league_verify.doubt.league_log import read_leaf
from league_verify.notes import Checkpoint, Key, NoteError, open_checkpoint
from league_verify.tree import Tree

_COSIGNED = "league-cosigned"


class LeagueRecord:
    def __init__(self, folder: Path, key: Key) -> None:
        self.key, self._folder = key, folder
        self.lock = threading.Lock()
        self.latest, self.cosigned = self._note(CHECKPOINT), self._note(_COSIGNED)
        self._tree, self._roots = Tree(), [Tree().root()]  # by size
        self._unread: list[str] = []
        self._waiting: list[tuple[int, int, bytes]] = []  # the season, size and root of leaves beyond the entries held
        self._season = 0  # of the last leaf read
        rows = list(islice(read_lines(folder / LEAVES), self.latest.size if self.latest else 0))
        try:
            self._grow([msgspec.json.decode(row, type=Leaf).body for row in rows])
        except (msgspec.DecodeError, UnicodeError):
            self._roots.clear()
        if self.latest and self._roots[-1:] != [self.latest.root]:
            raise BadInput(f"{folder / LEAVES} is damaged: it does not give its checkpoint. Restore it from a copy.")
        keep_first(folder / LEAVES, rows)

    def follow(self, remote: Remote) -> None:
        """Bring the leaves up to the site's latest checkpoint."""
        shown, held = remote.league_checkpoint(self.key), self._tree.size
        if shown is None:
            return
        if shown.size <= held:
            self.require_held(shown)
            return
        leaves = remote.league_leaves(held, shown.size)
        if _root_after(self._tree.copy(), leaves) != shown.root:
            raise self._explain(shown, remote.league_leaves(0, shown.size))
        with self.lock:
            append_lines(self._folder / LEAVES, _rows(leaves, held))
            write_durably(self._folder / CHECKPOINT, shown.note.encode())
            self.latest = shown
            self._grow(leaves)
            if self.cosigned:
                self.require_held(self.cosigned)

    def require_held(self, checkpoint: Checkpoint) -> None:
        """`Alarm` if it contradicts the leaves, or the checkpoint that was last cosigned."""
        if self.latest and checkpoint.size < len(self._roots) and self._roots[checkpoint.size] != checkpoint.root:
            raise _fork(self.latest, checkpoint)
        if (cosigned := self.cosigned) and cosigned.size == checkpoint.size and cosigned.root != checkpoint.root:
            raise _fork(cosigned, checkpoint)

    def keep_cosigned(self, checkpoint: Checkpoint) -> None:
        write_durably(self._folder / _COSIGNED, checkpoint.note.encode())
        self.cosigned = checkpoint

    def check_leaves(self, season: Callable[[int], SeasonRecord | None]) -> None:
        """Each leaf must be a checkpoint of the one history that is held. Those beyond the entries wait for them."""
        evidence = {"shown.checkpoint": self.latest.note} if self.latest else {}
        unread, self._unread = self._unread, []
        for body in unread:
            try:
                self._waiting.append(leaf := read_leaf(body, self.key.name))
                if leaf[0] < self._season:
                    raise NoteError(f"it goes back from season {self._season} to season {leaf[0]}")
            except NoteError as error:
                message = f"The league's log has a leaf that no honest league signs: {error}."
                raise Alarm("bad_leaf", message, {**evidence, "shown.leaf": body}) from None
            self._season = leaf[0]
        waiting, self._waiting = self._waiting, []
        for number, size, root in waiting:
            record = season(number)
            if record is None or size > record.tree.size:
                self._waiting.append((number, size, root))
            elif record.root_at(size) != root:
                message = f"The league's log holds another history of season {number}, at {size} entries."
                raise Alarm("fork", message, evidence)

    def _grow(self, leaves: Iterable[str]) -> None:
        for body in leaves:
            self._tree.append(body.encode())
            self._roots.append(self._tree.root())
            self._unread.append(body)

    def _explain(self, shown: Checkpoint, leaves: Sequence[str]) -> Alarm | NoUsableAnswer:
        """All of the site's leaves tell a rewritten log from a bad download."""
        held = self.latest
        if held and _root_after(Tree(), leaves) == shown.root and _root_after(Tree(), leaves[: held.size]) != held.root:
            evidence = {**both(held, shown), f"shown.{LEAVES}": b"\n".join([*_rows(leaves, 0), b""]).decode()}
            return Alarm("rewrite", "The league rewrote the past of its lifelong log, and signed it.", evidence)
        return NoUsableAnswer("does not give the leaves of the league's log that it signed")

    def _note(self, name: str) -> Checkpoint | None:
        path = self._folder / name
        try:
            return open_checkpoint(path.read_bytes(), self.key) if path.exists() else None
        except NoteError:
            raise BadInput(f"{path} is not a checkpoint that this league signed. Restore it from a copy.") from None


def _rows(leaves: Iterable[str], after: int) -> list[bytes]:
    return [msgspec.json.encode(Leaf(body, size)) for size, body in enumerate(leaves, after + 1)]


def _root_after(tree: Tree, leaves: Iterable[str]) -> bytes:
    for body in leaves:
        tree.append(body.encode())
    return tree.root()


def _fork(held: Checkpoint, shown: Checkpoint) -> Alarm:
    message = f"The league signed two histories of its lifelong log, which differ by leaf {shown.size - 1}."
    return Alarm("fork", message, both(held, shown))
