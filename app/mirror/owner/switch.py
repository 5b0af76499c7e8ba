"""The off switch: an empty file. Pulling it needs no process, no lock, no database and no venue."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from app.mirror.files import Files
from app.system.files import sync_folder


class Switch:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._unwritten: list[Path] = []
        self._cleared: frozenset[Path] = frozenset()

    def pull(self, *, keep: bool) -> None:
        """If the file can't be made this process still obeys, and the OSError says that a restart would not."""
        path = self._files.private / f"stop-{secrets.token_hex(8)}.{'keep' if keep else 'sell'}"
        try:
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            sync_folder(path.parent)
        except OSError:
            self._unwritten.append(path)
            raise

    def pulls(self) -> list[Path]:
        """Those that the journal doesn't hold yet."""
        names = os.listdir(self._files.private) if self._files.private.exists() else []
        return [*self._unwritten, *(self._files.private / name for name in names if name.startswith("stop-"))]

    def every_pull(self) -> frozenset[Path]:
        """Since this process started, obeyed or not."""
        return frozenset(self.pulls()) | self._cleared  # in this order: `clear` moves them from the one to the other

    def clear(self, pulls: list[Path]) -> None:
        self._cleared |= set(pulls)
        for path in pulls:
            path.unlink(missing_ok=True)
            with suppress(ValueError):
                self._unwritten.remove(path)
        sync_folder(self._files.private)


def keeps_coins(pulls: list[Path]) -> bool:
    return any(path.suffix == ".keep" for path in pulls)
