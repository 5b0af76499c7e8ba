"""A folder frozen as bytes: a tar file with no times or owners in it, so that the same files give the same hash."""

import io
import os
import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path

from app.errors import BadInput
from app.ledger.blobs import Blob

MAX_BYTES = 100 << 20
MAX_FILES = 5000
_LEFT_OUT = ("__pycache__", ".git")


def take(folder: Path) -> Blob:
    buffer, total = io.BytesIO(), 0
    try:
        with tarfile.open(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT) as archive:
            for count, path in enumerate(_files(folder, folder.resolve()), 1):
                status = path.stat()
                total += status.st_size
                if total > MAX_BYTES or count > MAX_FILES:
                    raise BadInput(
                        f"{folder} is over the limit of {MAX_BYTES >> 20} MB or {MAX_FILES} files. Slim it down."
                    )
                data = path.read_bytes()
                member = tarfile.TarInfo(path.relative_to(folder).as_posix())
                member.size, member.mode = len(data), 0o555 if status.st_mode & 0o100 else 0o444
                archive.addfile(member, io.BytesIO(data))
    except OSError as error:
        raise BadInput(f"{error.filename or folder} can't be read: {error.strerror}.") from None
    return Blob("snapshot", buffer.getvalue())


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


def _files(folder: Path, root: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.name in _LEFT_OUT:
            continue
        if path.is_symlink() and not (path.is_file() and path.resolve().is_relative_to(root)):
            raise BadInput(f"{path} is a link that doesn't lead to a file in the machine's folder. Copy the file in.")
        if path.is_dir():
            yield from _files(path, root)
        elif path.is_file():
            yield path
        else:
            raise BadInput(f"{path} is not an ordinary file. Remove it from the machine's folder.")
