"""The league's log in a second copy, and back from one, from an export or from a witness."""

import os
from contextlib import suppress
from pathlib import Path

from app.ledger import codec, merkle
from app.ledger.checkpoints import Signer
from app.ledger.cosignatures import Cosignature
from app.ledger.database import REVISIONS
from app.ledger.league_log import TREE, LeagueLog
from app.ledger.store import Store
from app.recovery.sources import SeasonFiles
from app.reports.league_log_files import CHECKPOINT, COSIGNATURES, LEAVES
from app.system.errors import CheckFailed
from app.system.files import append_lines, write_durably
from league_verify.limits import MAX_INTEGER
from league_verify.notes import NoteError, open_cosignature, parse_witness_key

_STILL_ARRIVING = 10  # sizes: a witness is only ever sent the latest checkpoint, and has seconds to answer


class LogCopy:
    """Lines are only ever added, so cosignatures stand in the order in which they came."""

    def __init__(self, log: LeagueLog, folder: Path) -> None:
        self._log, self._folder = log, folder
        self._lengths: tuple[int, ...] | None = None  # of its two files, when they were last written
        self._leaves = 0
        self._recent: set[bytes] = set()  # the cosignatures that are there, of sizes above `_settled`
        self._settled = 0

    def update(self) -> bool:
        """False if the copy holds leaves that the database doesn't. It is then left as it is."""
        leaves, cosignatures = self._folder / LEAVES, self._folder / COSIGNATURES
        if (latest := self._log.checkpoint()) is None:
            return True
        lengths, self._lengths = self._lengths, None
        if lengths != _lengths(leaves, cosignatures):
            held = _mended_lines(leaves)
            if held != [codec.encode(leaf) for leaf in self._log.leaves(0, len(held))]:
                return False
            self._leaves, self._recent, self._settled = len(held), set(_mended_lines(cosignatures)), 0
            write_durably(self._folder / CHECKPOINT, latest.note)
        if new := self._log.leaves(self._leaves, latest.size - self._leaves):
            append_lines(leaves, map(codec.encode, new))
            write_durably(self._folder / CHECKPOINT, latest.note)
            self._leaves = latest.size
        rows = {codec.encode(each): each.size for each in self._log.cosignatures(self._settled, latest.size)}
        if missing := [row for row in rows if row not in self._recent]:
            append_lines(cosignatures, missing)
        self._settled = max(latest.size - _STILL_ARRIVING, 0)
        self._recent = {row for row, size in rows.items() if size > self._settled}
        self._lengths = _lengths(leaves, cosignatures)
        return True


def _lengths(*paths: Path) -> tuple[int, ...]:
    return tuple(path.stat().st_size if path.exists() else 0 for path in paths)


def _mended_lines(path: Path) -> list[bytes]:
    """A last line that a crash left half written is cut off."""
    *lines, rest = path.read_bytes().split(b"\n") if path.exists() else [b""]
    if rest:
        os.truncate(path, path.stat().st_size - len(rest))
    return lines


def catch_up_log(store: Store, signer: Signer, files: SeasonFiles) -> None:
    """Take the leaves that the league's own signature vouches for, and the cosignatures that are good."""
    log, note = LeagueLog(store), files.log_note()
    if not note:
        return
    signed = signer.own_checkpoint(note)
    if signed is None:
        raise CheckFailed(f"{files.name} holds a league's log that this league's key did not sign.")
    leaves = [leaf.body.encode() for leaf in files.log_leaves()][: signed.size]
    held = log.size()
    if merkle.root_of(leaves) != signed.root:
        raise CheckFailed(f"{files.name} has been changed: its {LEAVES} doesn't give the signed root.")
    if merkle.root_of(leaves[:held]) != log.root(min(held, len(leaves))):
        raise CheckFailed(f"{files.name} and the database hold different histories of the league's log.")
    log.append(held, leaves[held:], signer)
    known = {(each.size, each.witness) for each in log.cosignatures(0, MAX_INTEGER)}
    new = (each for each in files.log_cosignatures() if (each.size, each.witness) not in known)
    log.add_cosignatures([each for each in new if _is_good(each, log)])


def check_log(store: Store) -> None:
    """Its leaves must still give its signed root, and its stored tree."""
    log = LeagueLog(store)
    if store.database.revision() != REVISIONS[0] and (latest := log.checkpoint()):  # release 1.0.0 kept none
        with suppress(KeyError):
            leaves = [leaf.body.encode() for leaf in log.leaves(0, latest.size)]
            if merkle.root_of(leaves) == latest.root == store.root(TREE, latest.size):
                return
        raise CheckFailed(f"{store.database.name} is damaged: the league's log no longer gives its signed root.")


def _is_good(cosignature: Cosignature, log: LeagueLog) -> bool:
    checkpoint = log.checkpoint(cosignature.size) if 0 < cosignature.size < MAX_INTEGER else None
    try:
        key = parse_witness_key(cosignature.witness)
        return checkpoint is not None and open_cosignature(cosignature.line, checkpoint.body.decode(), key) > 0
    except NoteError:
        return False
