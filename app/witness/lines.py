"""Files of lines that only grow."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from app.system.errors import BadInput

MAX_LINE_BYTES = 4 << 20


def read_lines(path: Path) -> Iterator[bytes]:
    """Without their line breaks. A last line that has none was cut by a crash, or is still being written."""
    if path.is_file():
        with path.open("rb") as file:
            for line in iter(partial(file.readline, MAX_LINE_BYTES + 1), b""):
                if line.endswith(b"\n"):
                    yield line[:-1]
                elif len(line) > MAX_LINE_BYTES:
                    raise BadInput(f"{path} has a line of over 4 MB, so no witness wrote it.")


def keep_first(path: Path, lines: Iterable[bytes]) -> None:
    """Cut the file after `lines`, which it starts with."""
    length = sum(len(line) + 1 for line in lines)
    if path.is_file() and path.stat().st_size > length:
        os.truncate(path, length)
