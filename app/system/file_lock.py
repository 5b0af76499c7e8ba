"""A lock against other threads and processes, which goes when its process does."""

import sqlite3
from contextlib import ExitStack
from pathlib import Path


class Held(Exception):
    """Another has the lock."""


def take_lock(path: Path, wait_seconds: float) -> ExitStack:
    """Close the result to let go. Raise `Held`, or `OSError` if the file can't be used.

    It is an open transaction on an empty SQLite file. filelock's `flock` would not see the lock of a 1.0.0 process
    that is still running, and there would be two referees or two mirrors.
    """
    try:
        with ExitStack() as stack:
            file = sqlite3.connect(path, timeout=wait_seconds, isolation_level=None, check_same_thread=False)
            stack.callback(file.close)
            file.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            return stack.pop_all()
    except sqlite3.Error as error:
        raise (Held() if error.sqlite_errorcode == sqlite3.SQLITE_BUSY else OSError(str(error))) from None
