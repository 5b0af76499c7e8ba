"""A folder frozen as bytes: a tar file with no times or owners in it, so that the same files give the same hash."""

import io
import os
import re
import shutil
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from app.ledger.blobs import Blob
from app.system.errors import BadInput

MAX_BYTES = 100 << 20
MAX_FILES = 5000
MAX_DEPTH = 32
MAX_PATH_BYTES = 1000  # leaves room for the home in front of it
_LEFT_OUT = ("__pycache__", ".git", ".pytest_cache")
_IMPORTS_MACHINE = re.compile(rb"league_sdk\.Machine\b|from league_sdk import\s+(\*|\([^)]*\bMachine\b|.*\bMachine\b)")
_SETTLED_NS = 3 * 10**9  # a file's times are coarse, so a second edit may not show until they are this old

_Listing = list[tuple[str, bool, tuple[int, ...]]]
_taken: dict[Path, tuple[_Listing, Blob]] = {}


def take(folder: Path, leave_out: Callable[[Path], bool] = lambda _: False) -> Blob:
    """The files are read again only if one may have changed. `leave_out` is asked of each file and folder."""
    files: _Listing = []
    total = newest = 0
    try:
        for count, path in enumerate(_files(folder, folder.resolve(), 0, leave_out), 1):
            status = path.stat()
            total, newest = total + status.st_size, max(newest, status.st_ctime_ns, status.st_mtime_ns)
            if total > MAX_BYTES or count > MAX_FILES:
                raise BadInput(
                    f"{folder} is over the limit of {MAX_BYTES >> 20} MB or {MAX_FILES} files. Slim it down."
                )
            version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            name = path.relative_to(folder).as_posix()
            if len(os.fsencode(name)) > MAX_PATH_BYTES:
                raise BadInput(f"{folder} holds a path of over {MAX_PATH_BYTES} bytes, {name[:60]!r}…. Shorten it.")
            files.append((name, bool(status.st_mode & 0o100), version))
        known = _taken.pop(folder, None)
        blob = known[1] if known and known[0] == files else _pack(folder, files)
    except OSError as error:
        raise BadInput(f"{error.filename or folder} can't be read: {error.strerror}.") from None
    if time.time_ns() - newest > _SETTLED_NS:
        _taken[folder] = files, blob
    return blob


def _pack(folder: Path, files: _Listing) -> Blob:
    return _tar((name, executable, (folder / name).read_bytes()) for name, executable, _ in files)


def _tar(files: Iterable[tuple[str, bool, bytes]]) -> Blob:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name, executable, data in files:
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o555 if executable else 0o444
            archive.addfile(member, io.BytesIO(data))
    return Blob("snapshot", buffer.getvalue())


def contents(snapshot: Blob, ending: str = "") -> Iterator[tuple[str, bool, bytes]]:
    """Each file whose name has that ending: its name, whether it can be run, and its bytes."""
    with tarfile.open(fileobj=io.BytesIO(snapshot.data)) as archive:
        for member in archive:
            if member.name.endswith(ending) and (file := archive.extractfile(member)):
                yield member.name, bool(member.mode & 0o100), file.read()


def imports_machine(snapshot: Blob) -> bool:
    """Whether it is written with the SDK's `Machine`, which speaks the protocol for it."""
    return any(_IMPORTS_MACHINE.search(code) for _, _, code in contents(snapshot, ".py"))


def with_file(snapshot: Blob, changed: str, new: bytes) -> Blob:
    return _tar((name, executable, new if name == changed else data) for name, executable, data in contents(snapshot))


def read_file(snapshot: Blob, name: str) -> bytes | None:
    with tarfile.open(fileobj=io.BytesIO(snapshot.data)) as archive:
        file = archive.extractfile(name) if name in archive.getnames() else None
        return file.read() if file else None


def unpack(snapshot: Blob, folder: Path) -> None:
    """Replace whatever is in `folder`."""
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    with tarfile.open(fileobj=io.BytesIO(snapshot.data)) as archive:
        for member in archive:
            path, file = folder / member.name, archive.extractfile(member)
            if file is None or not path.resolve().is_relative_to(folder.resolve()):
                raise BadInput(f"The snapshot {snapshot.hash} is damaged: {member.name!r} is not a file inside it.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.read())
            if os.name == "posix":
                path.chmod(member.mode)


def is_environment(path: Path) -> bool:
    return os.path.isfile(path / "pyvenv.cfg")


def _leads_out(path: Path, root: Path) -> bool:
    return path.is_symlink() and not (path.is_file() and path.resolve().is_relative_to(root))


def _files(folder: Path, root: Path, depth: int, leave_out: Callable[[Path], bool]) -> Iterator[Path]:
    if depth > MAX_DEPTH:
        raise BadInput(f"{root} holds folders nested over {MAX_DEPTH} deep. Flatten them.")
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.name in _LEFT_OUT or leave_out(path):
            continue
        # Only one with such links, which no snapshot has ever held: leaving out any other would change a hash.
        if is_environment(path) and any(_leads_out(each, root) for each in (path, path / "lib64", *path.glob("bin/*"))):
            continue
        if _leads_out(path, root):
            raise BadInput(f"{path} is a link that doesn't lead to a file in the machine's folder. Copy the file in.")
        if path.is_dir():
            yield from _files(path, root, depth + 1, leave_out)
        elif path.is_file():
            yield path
        else:
            raise BadInput(f"{path} is not an ordinary file. Remove it from the machine's folder.")
