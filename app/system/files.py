"""Files: written so that a crash leaves the old or the new, and read as editors save them."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

# Latin-1 stands for the five bytes that Windows-1252 leaves unassigned, so any bytes have a reading.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


@contextmanager
def durable_file(
    path: Path, *, mode: int = 0o644, overwrite: bool = True, drafts: Path | None = None
) -> Iterator[BinaryIO]:
    """What is written appears at `path` when the block ends, whole or not at all.

    Without `overwrite`, an existing file is kept and FileExistsError is raised. Until then it grows beside `path`, or
    in the folder `drafts`, which must be on the same disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=drafts or path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.chmod(draft, mode)
        (os.replace if overwrite else os.link)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(path.parent)


def write_durably(path: Path, data: bytes, *, mode: int = 0o644, overwrite: bool = True) -> None:
    with durable_file(path, mode=mode, overwrite=overwrite) as file:
        file.write(data)


def append_lines(path: Path, lines: Iterable[bytes]) -> int:
    """Give the file's new length. A crash can cut the last line short, and nothing before it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        is_new = file.tell() == 0
        file.writelines(line + b"\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())
        length = file.tell()
    if is_new:
        sync_folder(path.parent)
        sync_folder(path.parent.parent)
    return length


def sync_folder(folder: Path) -> None:
    """Make a new name in `folder`, or a file's bytes, survive a power cut. Windows has no such call."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def text_in(data: bytes) -> "CharsetMatch":
    """Its `encoding`, and as a `str` its text."""
    from charset_normalizer import from_bytes  # slow to load, and `--help` reads no file

    # With no sample to judge, the first encoding that fits wins. Judged by its looks, short UTF-8 is often misread.
    return from_bytes(data, cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False)[0]


def decode_text(data: bytes) -> str:
    """Text as Notepad and its kin save it, without the NULs that UTF-16 leaves when it has lost its mark."""
    return str(text_in(data)).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def bundled(name: str) -> Path:
    """`agents` or `migrations`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name
