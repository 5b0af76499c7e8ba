"""The last checkpoint that a live key signed, kept outside the database and its backups.

A database restored from an old backup looks sound from the inside. Appending to it and signing would publish a second
history, which nobody could tell from fraud. This record is what notices.
"""

from pathlib import Path

from app.ledger.checkpoints import Checkpoint
from app.ledger.store import Store
from app.system.errors import LeagueError
from app.system.files import write_durably

_NOTHING_SIGNED = b"nothing has been signed\n"  # not empty, which is how a damaged file looks


class WouldFork(LeagueError):
    """Going on could sign two histories."""


class HighWater:
    def __init__(self, path: Path) -> None:
        self.path = path

    def begin(self) -> None:
        """For a key that is about to be made."""
        if not self.path.exists():
            write_durably(self.path, _NOTHING_SIGNED)

    def last(self) -> Checkpoint | None:
        try:
            note = self.path.read_bytes()
            return None if note == _NOTHING_SIGNED else Checkpoint.parse(note)
        except (FileNotFoundError, ValueError):
            raise WouldFork(
                f"{self.path}, the record of what this league's key last signed, is missing or damaged, so the "
                "database may be behind what was published. Nothing will be signed until `league restore` has run."
            ) from None

    def check(self, store: Store) -> None:
        # The database first: the record is always raised before it, so in this order it can't seem to lag.
        stored = next(filter(None, map(store.checkpoint, reversed(store.seasons()))), None)
        last = self.last()
        problem = None if last is None or last == self.abandoned() else _disagreement(store, last)
        if problem:
            raise WouldFork(f"The database {problem}. Nothing will be signed until `league restore` has caught it up.")
        if stored is not None and (last is None or _place(stored) > _place(last)):
            raise WouldFork(
                f"{self.path} is older than the database, so it can't say what was last signed. "
                "Nothing will be signed until `league restore` has run."
            )

    def permit(self, season: int, size: int) -> None:
        """Before signing: never behind the record, and never again for a season that was given up."""
        last, lost = self.last(), self.abandoned()
        if (last and (season, size) < _place(last)) or (lost and season <= lost.season):
            raise WouldFork(f"Season {season} can't be signed at {size} entries: the league has gone past that.")

    def raise_to(self, checkpoint: Checkpoint) -> None:
        last = self.last()
        if last is None or _place(checkpoint) > _place(last):
            write_durably(self.path, checkpoint.note)
        elif checkpoint != last:
            raise WouldFork(f"Something else has signed {last.size} entries of season {last.season} with this key.")

    def abandon(self, checkpoint: Checkpoint) -> None:
        """Give up the season of `checkpoint`, the last one known to be signed. Nothing is appended to it again."""
        write_durably(self._abandoned_file, checkpoint.note)
        write_durably(self.path, checkpoint.note)

    def abandoned(self) -> Checkpoint | None:
        return Checkpoint.parse(self._abandoned_file.read_bytes()) if self._abandoned_file.exists() else None

    def last_of_log(self) -> Checkpoint | None:
        """Of the league's log. Its leaves follow from the seasons, which `check` guards, so it may be missing."""
        try:
            return Checkpoint.parse(self.log_file.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def raise_log_to(self, checkpoint: Checkpoint) -> None:
        write_durably(self.log_file, checkpoint.note)

    def witness_ahead(self) -> str | None:
        """The key of a witness which said that it holds more of the league's log than was signed here."""
        return self._witness_file.read_text("utf-8") if self._witness_file.exists() else None

    def note_witness_ahead(self, key: str | None) -> None:
        if key is None:
            self._witness_file.unlink(missing_ok=True)
        else:
            write_durably(self._witness_file, key.encode())

    @property
    def log_file(self) -> Path:
        return self.path.with_suffix(".log")

    @property
    def _witness_file(self) -> Path:
        return self.path.with_suffix(".witness")

    @property
    def _abandoned_file(self) -> Path:
        return self.path.with_suffix(".abandoned")


def _place(checkpoint: Checkpoint) -> tuple[int, int]:
    return checkpoint.season, checkpoint.size


def _disagreement(store: Store, last: Checkpoint) -> str | None:
    size = store.size(last.season)
    if size < last.size:
        return f"holds {size} entries of season {last.season}, but {last.size} were signed"
    if store.root(last.season, last.size) != last.root:
        return f"disagrees with the checkpoint signed at {last.size} entries of season {last.season}"
    return None
