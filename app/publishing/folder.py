"""The folder that readers are served from. An update is made beside it, and moved in when it is whole."""

import io
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from filecmp import cmp
from pathlib import Path
from typing import Any, BinaryIO

from app.installation.published_folders import PUBLISHERS_OWN
from app.system.disk import require_room
from app.system.errors import BadInput
from app.system.file_lock import Held, take_lock
from league_verify.published import CONTENTS_FILE

OWN = PUBLISHERS_OWN
_HOSTS_OWN = {"CNAME"}  # besides hidden files


class _LeavingRoom(io.FileIO):
    def write(self, data: Any, /) -> int:
        require_room(os.path.dirname(self.name), len(data), "the update")
        return super().write(data)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._staged, self._whole = path / OWN / "staged", path / OWN / "whole"
        self._made: set[Path] = set()

    def has(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.path, name))

    @contextmanager
    def staging(self, name: str) -> Iterator[BinaryIO]:
        path = self._staged / name
        if path.parent not in self._made:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._made.add(path.parent)
        with io.BufferedWriter(_LeavingRoom(str(path), "wb")) as file:
            yield file

    def stage(self, name: str, data: bytes) -> None:
        with self.staging(name) as file:
            file.write(data)

    @contextmanager
    def scratch(self, write: Callable[[BinaryIO], None]) -> Iterator[Path]:
        """A file that is not to be published."""
        with self.staging("scratch") as file:
            write(file)
        yield self._staged / "scratch"
        (self._staged / "scratch").unlink()

    def commit(self) -> int:
        """Move in what was staged, and give how many public files are new or changed."""
        self._staged.mkdir(exist_ok=True)
        self._staged.rename(self._whole)  # from here on, an update that is cut short is finished by the next
        self._made.clear()
        return self._move_in()

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):  # unless it holds more
                os.removedirs((self.path / name).parent)

    def names_in(self, folder: str) -> Iterator[str]:
        return _names(self.path, self.path / folder)

    def take_back(self) -> None:
        shutil.rmtree(self._staged, ignore_errors=True)

    def recover(self) -> None:
        self.take_back()
        if self._whole.exists():
            self._move_in()

    def _move_in(self) -> int:
        def turn(name: str) -> tuple[bool, bool, bool]:
            """Nothing links to a new file until a front page or a replaced one does, so no link is ever broken."""
            return name.startswith(OWN), name == CONTENTS_FILE, name.startswith("index.") or self.has(name)

        moved, folders = 0, set[str]()
        for name in sorted(_names(self._whole, self._whole), key=turn):
            new, old = os.path.join(self._whole, name), os.path.join(self.path, name)
            if os.path.exists(old) and cmp(new, old, shallow=False):
                continue  # it keeps its date, so that no one uploads or downloads it again
            if (parent := os.path.dirname(old)) not in folders:
                os.makedirs(parent, exist_ok=True)
                folders.add(parent)
            os.replace(new, old)
            moved += not name.startswith(OWN)
        shutil.rmtree(self._whole)
        return moved


@contextmanager
def own_folder(path: Path) -> Iterator[Folder]:
    """For one publisher at a time. It never takes a folder that holds someone's other files."""
    if path.exists() and not (path / OWN).is_dir():
        others = sorted(name for name in os.listdir(path) if not name.startswith(".") and name not in _HOSTS_OWN)
        if others:
            raise BadInput(f"{path} holds other files, such as {others[0]}. Publish to a new or empty folder.")
    (path / OWN).mkdir(parents=True, exist_ok=True)
    try:
        lock = take_lock(path / OWN / "lock", wait_seconds=0)
    except Held:
        raise BadInput(f"Another `league publish` is writing to {path}. Wait for it to end.") from None
    with lock:
        folder = Folder(path)
        folder.recover()
        try:
            yield folder
        finally:
            folder.take_back()


def _names(root: Path, folder: Path) -> Iterator[str]:
    for parent, _, files in os.walk(folder):
        start = Path(parent).relative_to(root).as_posix()
        yield from files if start == "." else (f"{start}/{name}" for name in files)
