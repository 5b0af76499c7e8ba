"""One machine's sandbox. The rules are built here, in the referee, and `confine.py` applies them in the child."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from app.machines.runtime import PYTHON
from app.machines.sandbox import confine
from app.machines.sandbox.grants import STANDARD_LIBRARY
from app.machines.sandbox.limits import Limits


@dataclass(frozen=True)
class Sandbox:
    readable: frozenset[str]
    scratch: Path
    limits: Limits

    @contextmanager
    def around(self, argv: Sequence[str]) -> Iterator[tuple[list[str], int]]:
        """The command that runs `argv` inside, and the file descriptor that it must inherit."""
        from landlockpy import AccessFS, Ruleset, Scope

        from app.machines.sandbox import syscalls

        file = AccessFS.READ_FILE | AccessFS.EXECUTE
        folder = file | AccessFS.READ_DIR
        write = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
        arrange = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR | AccessFS.REFER
        with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
            for path in self.readable:
                with suppress(FileNotFoundError, PermissionError):
                    rules.allow_path(path, folder if os.path.isdir(path) else file)
            rules.allow_path(STANDARD_LIBRARY, AccessFS.READ_DIR)
            rules.allow_path(os.devnull, write)
            rules.allow_path(self.scratch, write | arrange | AccessFS.READ_DIR)
            limits = self.limits.memory_mb << 20, self.limits.scratch_mb << 20, self.limits.open_files
            arguments = os.getpid(), rules.fileno(), syscalls.program().hex(), *limits, *argv
            yield [PYTHON, "-I", "-S", "-B", confine.__file__, *map(str, arguments)], rules.fileno()
