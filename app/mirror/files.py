"""Where the mirror keeps things in a home, and the lock that makes it the only one."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from app.installation.home import Home
from app.system.errors import BadInput, LeagueError
from app.system.file_lock import Held, take_lock
from app.system.files import write_durably


class Busy(LeagueError):
    pass


@dataclass(frozen=True)
class Files:
    private: Path
    shared: Path  # all that the web process needs

    @classmethod
    def of(cls, home: Home) -> "Files":
        return cls(home.path / "mirror", home.path / "mirror-socket")

    @property
    def journal(self) -> Path:
        return self.private / "journal.jsonl"

    @property
    def restored(self) -> Path:
        """Present from a restore until the mirror has halted over it."""
        return self.private / "restored"

    @property
    def unwatched(self) -> Path:
        """Present from an alert that the brakes have stopped until they run again."""
        return self.private / "unwatched"

    @property
    def socket(self) -> Path:
        return self.shared / "socket"

    @property
    def heartbeat(self) -> Path:
        return self.shared / "heartbeat"

    @property
    def demo_changes(self) -> Path:
        """Not in the database, which keeps all that it is given and would show it as real."""
        return self.shared / "demo.json"

    @property
    def has_run(self) -> bool:
        return any(path.exists() for path in (self.journal, self.heartbeat, self.socket))

    @property
    def is_running(self) -> bool:
        if not self._lock_file("mirror").exists():
            return False
        try:
            with self.locked("mirror", 0):
                return False
        except Busy:
            return True

    def require_here(self) -> None:
        """Another service's container has the mirror's heartbeat, beside an empty folder that no mirror reads."""
        if self.heartbeat.exists() and not (self._lock_file("mirror").exists() or self.journal.exists()):
            raise BadInput(
                f"The mirror's own files are not in {self.private}. Run this where the mirror runs: "
                "under Compose, in the `mirror` container."
            )

    def require_own(self) -> None:
        """What root wrote here the mirror could not read, and the phone's off switch would then fail."""
        if os.name == "posix" and os.geteuid() == 0 and self.private.exists() and self.private.stat().st_uid != 0:
            raise BadInput(f"{self.private} is not root's. Run this as the user that runs the league.")

    def create(self) -> None:
        try:
            self.private.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.private.mkdir(exist_ok=True, mode=0o700)
            self.shared.mkdir(exist_ok=True, mode=0o750)
        except OSError as error:
            raise BadInput(f"{error.filename} can't be made: {error.strerror}. Check --home.") from None

    def locked(self, name: str, wait_seconds: float) -> AbstractContextManager[object]:
        self.create()
        try:
            return take_lock(self._lock_file(name), wait_seconds)
        except Held:
            raise Busy(f"Another mirror is already at work in {self.private}.") from None
        except OSError:
            raise BadInput(f"{self.private} can't be written. Run this as the user that runs the league.") from None

    def _lock_file(self, name: str) -> Path:
        return self.private / f"{name}.lock"


def restore_journal(home: Home, data: bytes) -> bool:
    """Put a backup's journal in place, unless the one there already holds all of it. True if it was written."""
    files, whole_lines = Files.of(home), data[: data.rfind(b"\n") + 1]
    with files.locked("mirror", 0):
        present = files.journal.read_bytes() if files.journal.exists() else b""
        if present.startswith(whole_lines):
            return False
        write_durably(files.restored, b"", mode=0o600)
        if present:
            write_durably(files.private / f"journal.replaced-{len(present)}.jsonl", present, mode=0o600)
        write_durably(files.journal, whole_lines, mode=0o600)
        return True
