"""A second copy of the ledger in another place, brought up to date before each checkpoint is signed.

    FORMAT                        "league second copy 1"
    <season>/ledger.jsonl         as in an export, but also what is not signed yet
    <season>/checkpoints.jsonl    as in an export
    <season>/pledge               see `tail_signature`
    <season>/blobs/<hash>         every blob that its entries name, the machines' snapshots too
    league-log.jsonl, league-checkpoint, league-cosignatures.jsonl    as in an export, but of every season

Lines are only ever added. A copy that disagrees with the database is reported and left as it is: it may be the truth.
"""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from app.installation.published_folders import SECOND_COPY_FORMAT, refuse_if_published
from app.ledger import codec
from app.ledger.checkpoints import Checkpoint
from app.ledger.high_water import WouldFork
from app.ledger.league import League
from app.ledger.league_log import LeagueLog
from app.recovery.catch_up import named_blobs, own_checkpoint
from app.recovery.league_log import LogCopy
from app.recovery.tail_signature import sign_tail
from app.reports.league_log_files import LEAVES
from app.system.background_task import BackgroundTask
from app.system.disk import require_room, share_room
from app.system.errors import BadInput, LeagueError
from app.system.files import append_lines, write_durably

FORMAT = SECOND_COPY_FORMAT
PATIENCE_SECONDS = 5.0

log = logging.getLogger(__name__)


class Disagrees(LeagueError):
    pass


@dataclass
class _Copied:
    """How much of a season is in the copy, and the lengths that its files then had."""

    entries: int = 0
    ledger_bytes: int = 0
    signed: int = 0
    checkpoint_bytes: int = 0
    tail_is_signed: bool = False


class SecondCopy:
    def __init__(
        self,
        league: League,
        folder: Path,
        on_change: Callable[[str | None], None] = lambda problem: None,
        patience_seconds: float = PATIENCE_SECONDS,
    ) -> None:
        """`on_change` hears when copying starts to fail, and hears None when it works again."""
        self.problem: str | None = None
        self._league, self._folder, self._on_change, self._patience = league, folder, on_change, patience_seconds
        self._copied: dict[int, _Copied] = {}
        self._log = LogCopy(LeagueLog(league.store), folder)
        self._is_slow = False
        self._task = BackgroundTask("second copy", self._try_to_copy)

    def update_soon(self) -> None:
        self._task.ask()

    def update(self) -> None:
        """Waits a few seconds at most, and never raises: a failing copy must not cost an hour."""
        if self._is_slow:
            self.update_soon()
        elif not self._task.ask(self._patience):
            self._is_slow = True
            self._report(f"{self._folder} does not answer.")

    def close(self) -> None:
        self.update()
        self._task.close()

    def _report(self, problem: str | None) -> None:
        before, self.problem = self.problem, problem
        if problem not in (None, before):
            log.error("The second copy is failing: %s The league goes on without it.", problem)
        if (problem is None) != (before is None):
            self._on_change(problem)

    def _try_to_copy(self) -> None:
        problem = None
        try:
            self._copy()
        except OSError as error:
            problem = f"{self._folder} can't be written: {error.strerror}."
        except Exception as error:
            problem = str(error) if isinstance(error, LeagueError) else f"{error!r}."
        self._is_slow = False
        self._report(problem)

    def _copy(self) -> None:
        if not (self._folder / "FORMAT").exists():
            refuse_if_published(self._folder, "The second copy")
            self._folder.mkdir(mode=0o700, exist_ok=True)  # not its parents: they may be a disk that isn't mounted
            write_durably(self._folder / "FORMAT", FORMAT)
            self._copied.clear()
        seasons, disagreements = self._league.store.seasons(), []
        # Newest first, and one season's trouble stops no other.
        for season in reversed(seasons):
            if season in seasons[-2:] or season not in self._copied:
                try:
                    self._copy_season(season, is_latest=season == seasons[-1])
                except Disagrees as error:
                    disagreements.append(error)
        if disagreements:
            raise disagreements[0]
        if not self._log.update():
            raise Disagrees(f"{self._folder / LEAVES} holds leaves that the database doesn't. Use `league restore`.")

    def _copy_season(self, season: int, is_latest: bool) -> None:
        store, folder = self._league.store, self._folder / str(season)
        ledger, notes = folder / "ledger.jsonl", folder / "checkpoints.jsonl"
        copied = self._copied.pop(season, None)
        if copied is None or (copied.ledger_bytes, copied.checkpoint_bytes) != (_length(ledger), _length(notes)):
            copied = self._survey(season, ledger, notes, is_latest)
        checkpoints, size = store.checkpoints(season, copied.signed), store.size(season)
        if size > copied.entries or (size == copied.entries and not copied.tail_is_signed):
            lines = list(store.lines(season, copied.entries, size))
            folder.mkdir(exist_ok=True)  # fails if the disk has gone
            # Blobs before the entries that name them, and entries before what vouches for them.
            for digest in named_blobs(map(codec.decode, lines)):
                if not (folder / "blobs" / digest).exists() and (blob := store.blob(digest, private_too=True)):
                    self._leave_room(len(blob.data))
                    write_durably(folder / "blobs" / digest, blob.data, mode=0o600)
            self._leave_room(sum(map(len, lines)))
            copied.ledger_bytes, copied.entries = append_lines(ledger, lines), size
            origin = self._league.origin(season)
            write_durably(folder / "pledge", sign_tail(self._league.signer, origin, size, store.root(season, size)))
            copied.tail_is_signed = True
        if checkpoints:
            rows = [codec.encode({"size": each.size, "note": each.note.decode()}) for each in checkpoints]
            copied.checkpoint_bytes, copied.signed = append_lines(notes, rows), checkpoints[-1].size
        self._copied[season] = copied

    def _leave_room(self, needed_bytes: int) -> None:
        """A first copy of a long league is large, and the referee needs the home's disk more."""
        if share_room(self._folder, self._league.home.path):
            require_room(self._folder, needed_bytes, "it")

    def _survey(self, season: int, ledger: Path, notes: Path, is_latest: bool) -> _Copied:
        """Compare what is there with the database, and cut off a line that a crash left half written."""
        theirs, rows = whole_lines(ledger), whole_lines(notes)
        # An abandoned season may be longer in the copy than in the database.
        is_ahead = is_latest and len(theirs) > self._league.store.size(season)
        ours = self._league.store.lines(season, 0, len(theirs))
        if is_ahead or any(mine != line for mine, line in zip(ours, theirs, strict=False)):
            raise Disagrees(f"{ledger} holds entries that the database doesn't. Find out why, then move it away.")
        copied = _Copied(entries=len(theirs), signed=_last_note(rows).size if rows else 0)
        copied.ledger_bytes, copied.checkpoint_bytes = (sum(len(line) + 1 for line in each) for each in (theirs, rows))
        for path, length in ((ledger, copied.ledger_bytes), (notes, copied.checkpoint_bytes)):
            if _length(path) > length:
                os.truncate(path, length)
        return copied


def newest_checkpoint(folder: Path) -> Checkpoint | None:
    """The newest in a second copy, unchecked. None if it has none, or can't be read in time."""
    found: list[Checkpoint] = []

    def look() -> None:
        try:
            for season in sorted((path for path in folder.iterdir() if path.name.isdecimal()), key=_number)[::-1]:
                if rows := whole_lines(season / "checkpoints.jsonl"):
                    found.append(_last_note(rows))
                    return
        except (OSError, ValueError, LookupError, TypeError):
            return

    task = BackgroundTask("second copy", look)
    task.ask(PATIENCE_SECONDS)
    task.close()
    return found[0] if found else None


def check_not_ahead(league: League, folder: Path) -> None:
    """A whole disk put back from an image has an old high-water record too. Then only the copy knows better."""
    newest = newest_checkpoint(folder)
    if newest is None:
        return
    if own_checkpoint(league.signer, newest.note) is None:
        log.warning("%s holds another league's ledger.", folder)
        return
    store, given_up = league.store, league.high_water and league.high_water.abandoned()
    if newest.season < max(store.seasons(), default=0) or (given_up and newest.season <= given_up.season):
        return
    if store.size(newest.season) < newest.size or store.root(newest.season, newest.size) != newest.root:
        raise WouldFork(
            f"The second copy, {folder}, holds a checkpoint of season {newest.season} that the database has not "
            "reached. Nothing will be signed until `league restore` has caught it up."
        )


def check_is_unused(folder: Path) -> None:
    """Before a new key is made: a home that was lost must not quietly become a new league."""
    if newest := newest_checkpoint(folder):
        raise BadInput(
            f"This home has no signing key, but LEAGUE_SECOND_COPY ({folder}) holds a league, {newest.origin}. "
            "Bring it back with `league restore`, or choose another folder to start a new one."
        )


def whole_lines(path: Path) -> list[bytes]:
    try:
        return path.read_bytes().split(b"\n")[:-1]
    except FileNotFoundError:
        return []


def _number(path: Path) -> int:
    return int(path.name)


def _last_note(rows: list[bytes]) -> Checkpoint:
    return Checkpoint.parse(str(msgspec.json.decode(rows[-1])["note"]).encode())


def _length(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
