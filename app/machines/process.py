"""One machine's process and its three pipes. Nothing here ever waits on the machine."""

import os
import selectors
import signal
import subprocess
from contextlib import suppress
from datetime import datetime

from app.machines.launch import Program
from app.machines.replies import Misbehaved

MAX_LINE_BYTES = 1 << 20
MAX_STDERR_BYTES = 1 << 20  # for each answer
MAX_LOG_BYTES = 4 << 20  # the log is then moved aside, once
_CHUNK = 1 << 16


class Process:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.ready = False
        self.last_hour: datetime | None = None
        try:
            self._child = subprocess.Popen(
                program.argv,
                cwd=program.folder,
                env=program.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise Misbehaved("start_failed", f"its command can't be run: {error.strerror}") from None
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._pipes = self._child.stdin, self._child.stdout, self._child.stderr
        self._stdin, self._stdout, self._stderr = (pipe.fileno() for pipe in self._pipes)
        for pipe in self._pipes:
            os.set_blocking(pipe.fileno(), False)
        self._unsent = b""
        self._heard = bytearray()
        self._stderr_bytes = 0
        self._stdout_open = self._stderr_open = True

    def new_hour(self, hour: datetime) -> None:
        self.last_hour, self._stderr_bytes = hour, 0

    def send(self, data: bytes) -> None:
        self._unsent += data
        self._write()

    def waits_for(self) -> list[tuple[int, int]]:
        waits = [(self._stdout, selectors.EVENT_READ)]
        if self._stderr_open:
            waits.append((self._stderr, selectors.EVENT_READ))
        if self._unsent:
            waits.append((self._stdin, selectors.EVENT_WRITE))
        return waits

    def on_ready(self, pipe: int) -> None:
        if pipe == self._stdin:
            self._write()
        elif pipe == self._stderr:
            self._keep_stderr()
            if self._stderr_bytes > MAX_STDERR_BYTES:
                raise Misbehaved("stderr_flood", f"over {MAX_STDERR_BYTES >> 20} MB on standard error in one hour")
        else:
            data = os.read(pipe, _CHUNK)
            self._heard += data
            self._stdout_open = bool(data)

    def next_line(self) -> bytes | None:
        """The next line that isn't blank, or None if it has not all arrived."""
        if self._heard[:1].isspace():
            self._heard = self._heard.lstrip()
        end = self._heard.find(b"\n")
        if end > MAX_LINE_BYTES or (end < 0 and len(self._heard) > MAX_LINE_BYTES):
            raise Misbehaved("line_too_long", f"a line is over the limit of {MAX_LINE_BYTES >> 20} MB")
        if end >= 0:
            line = bytes(self._heard[:end])
            del self._heard[: end + 1]
            return line
        if not self._stdout_open:
            raise Misbehaved("crash", self._how_it_ended())
        return None

    def end(self, grace_seconds: float = 0) -> None:
        """Leave nothing of it running."""
        self._pipes[0].close()
        if grace_seconds:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(grace_seconds)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        while self._stderr_bytes <= MAX_STDERR_BYTES and self._keep_stderr():
            pass
        for pipe in self._pipes:
            pipe.close()

    def _how_it_ended(self) -> str:
        try:
            code = self._child.wait(0.5)
        except subprocess.TimeoutExpired:
            return "it closed its standard output"
        return f"it was ended by signal {-code}" if code < 0 else f"it exited with code {code}"

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent = b""  # its standard output tells what became of it

    def _keep_stderr(self) -> bool:
        try:
            data = os.read(self._stderr, _CHUNK)
        except BlockingIOError:
            return False
        self._stderr_open = bool(data)
        self._stderr_bytes += len(data)
        log = self.program.log
        # A full disk must not cost the machine its hour.
        with suppress(OSError):
            if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
                log.replace(log.with_suffix(".old.log"))
            with log.open("ab") as file:
                file.write(data)
        return self._stderr_open
