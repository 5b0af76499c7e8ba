"""The last checkpoint that a live key signed, kept outside the database and its backups.

A database restored from an old backup looks sound from the inside. Appending to it and signing would publish a second
history, which nobody could tell from fraud. This record is what notices.
"""

from pathlib import Path

from app.errors import LeagueError
from app.files import write_durably
from app.ledger.checkpoints import Checkpoint
from app.ledger.store import Store


class WouldFork(LeagueError):
    """Going on could sign two histories."""


class HighWater:
    def __init__(self, path: Path) -> None:
        self.path = path

    def begin(self) -> None:
        """For a key that is about to be made: an empty record says that it has signed nothing."""
        if not self.path.exists():
            write_durably(self.path, b"")

    def last(self) -> Checkpoint | None:
        try:
            note = self.path.read_bytes()
            return Checkpoint.parse(note) if note else None
        except (FileNotFoundError, ValueError):
            raise WouldFork(
                f"{self.path}, the record of what this league's key last signed, is missing or damaged, so the "
                "database may be behind what was published. Nothing will be signed until `league restore` has run."
            ) from None

    def check(self, store: Store) -> None:
        last = self.last()
        if last is None or last == self.abandoned():
            return
        size = store.size(last.season)
        if size < last.size:
            problem = f"holds {size} entries of season {last.season}, but {last.size} were signed"
        elif store.root(last.season, last.size) != last.root:
            problem = f"disagrees with the checkpoint signed at {last.size} entries of season {last.season}"
        else:
            return
        raise WouldFork(f"The database {problem}. Nothing will be signed until `league restore` has caught it up.")

    def raise_to(self, checkpoint: Checkpoint) -> None:
        last = self.last()
        if last is None or (checkpoint.season, checkpoint.size) > (last.season, last.size):
            write_durably(self.path, checkpoint.note)

    def abandon(self, checkpoint: Checkpoint) -> None:
        """Give up the season of `checkpoint`, the last one known to be signed. Nothing is appended to it again."""
        write_durably(self._abandoned_file, checkpoint.note)
        write_durably(self.path, checkpoint.note)

    def abandoned(self) -> Checkpoint | None:
        return Checkpoint.parse(self._abandoned_file.read_bytes()) if self._abandoned_file.exists() else None

    @property
    def _abandoned_file(self) -> Path:
        return self.path.with_suffix(".abandoned")
