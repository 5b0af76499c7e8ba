"""Noticing that the process which started this one has gone."""

import os
import sys
import time


def wait_for_parent_to_end() -> None:
    """The parent holds the other end of standard input, which closes however it ends."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        # While a thread is blocked reading the pipe, loading a library that looks at it, as numpy's do, blocks too.
        try:
            while True:
                _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0), 0)
                time.sleep(0.5)
        except OSError:
            return
    # Unbuffered: a thread that holds the lock of `sys.stdin` would abort the interpreter's exit.
    while os.read(0, 4096):
        pass
