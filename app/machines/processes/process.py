"""One machine's process and its three pipes. Only `end` ever waits on the machine."""

import os
import signal
import subprocess
import threading
from contextlib import ExitStack, suppress
from datetime import datetime
from io import RawIOBase

from app.machines import folders
from app.machines.launch import Program
from app.machines.processes import pipes
from app.machines.replies import Misbehaved
from app.machines.sandbox.confine import COULD_NOT_START
from app.machines.sandbox.meter import Meter, scratch_excess
from app.rules.records import Failed

MAX_LINE_BYTES = 1 << 20
MAX_STDERR_BYTES = 1 << 20  # for each answer
MAX_LOG_BYTES = 4 << 20  # the log is then moved aside, once
_DYING_SECONDS = 5.0
_LAST_WORDS_SECONDS = 0.2


class Process:
    def __init__(self, program: Program) -> None:
        if obstacle := program.obstacle():
            raise Misbehaved("start_failed", obstacle)
        self.program = program
        self.ready = False
        self.last_hour: datetime | None = None
        self.excess: str | None = None  # the limit that it was ended for passing
        self._child = _spawn(program)
        self.pid = self._child.pid
        self._meter = program.sandbox and Meter(self.pid, program.sandbox.scratch, program.sandbox.limits)
        self._stdin, self._stdout, self._stderr = pipes.open_pipes(self._child)
        self.stdin, self.stdout, self.stderr = self._stdin.fileno(), self._stdout.fileno(), self._stderr.fileno()
        self.unsent = b""
        self.stderr_open = self._stdout_open = True
        self._heard = bytearray()
        self._stderr_bytes = 0
        self._exit_code: int | None = None  # if it ended by itself
        self._ended = False
        self._ending = threading.Lock()  # once it is reaped its id may be another's, so no thread may signal it

    @property
    def has_spoken(self) -> bool:
        """Whether anything that it said has yet to be taken."""
        return bool(self._heard)

    def new_hour(self, hour: datetime) -> None:
        self.last_hour, self._stderr_bytes = hour, 0

    def send(self, data: bytes) -> None:
        self.unsent += data
        self._write()

    def on_ready(self, pipe: int) -> None:
        if pipe == self.stdout:
            data = _read(self._stdout)
            self._heard += data or b""
            self._stdout_open = data != b""
        elif pipe == self.stdin:
            self._write()
        else:
            self._keep_stderr()
            if self._stderr_bytes > MAX_STDERR_BYTES:
                raise Misbehaved("stderr_flood", f"over {MAX_STDERR_BYTES >> 20} MB on standard error in one hour")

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
            raise Misbehaved("crash", "it closed its standard output")
        return None

    def enforce_limits(self, *, thorough: bool = False) -> None:
        """From any thread."""
        if self._meter and not self.excess and (excess := self._meter.excess(self.last_hour, thorough=thorough)):
            self.excess = excess
            self.kill()

    def kill(self) -> None:
        with self._ending:
            if not self._ended:
                self._kill()

    def end(self, grace_seconds: float = 0) -> None:
        """Leave nothing of it running."""
        self._stdin.close()
        with self._ending:
            self._ended = True
        with suppress(subprocess.TimeoutExpired):
            self._exit_code = self._child.wait(grace_seconds)
        self._kill()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_DYING_SECONDS)
        while self.stderr_open and self._stderr_bytes <= MAX_STDERR_BYTES:
            if not pipes.wait([self.stderr], [], _LAST_WORDS_SECONDS):
                break
            self._keep_stderr()
        self._stdout.close()
        self._stderr.close()

    def explain(self, fault: Misbehaved) -> Failed:
        """After `end`, when more is known of a crash."""
        code = self._exit_code
        if self.excess:
            return Failed(cause="over_limit", detail=self.excess)
        if fault.cause != "crash" or code is None:
            return Failed(cause=fault.cause, detail=fault.detail)
        if code == COULD_NOT_START and not self.ready:
            return Failed(cause="start_failed", detail="its command can't be run")
        return Failed(
            cause="crash", detail=f"it was ended by signal {-code}" if code < 0 else f"it exited with code {code}"
        )

    def _kill(self) -> None:
        with suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self.pid, signal.SIGKILL)
            else:
                self._child.kill()

    def _write(self) -> None:
        try:
            self.unsent = self.unsent[self._stdin.write(self.unsent) or 0 :]
        except OSError:
            self.unsent = b""  # its standard output tells what became of it

    def _keep_stderr(self) -> None:
        data = _read(self._stderr)
        self.stderr_open = data != b""
        if not data:
            return
        self._stderr_bytes += len(data)
        log = self.program.log
        # A full disk must not cost the machine its hour.
        with suppress(OSError):
            if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
                log.replace(log.with_suffix(".old.log"))
            with log.open("ab") as file:
                file.write(data)


def _read(pipe: RawIOBase) -> bytes | None:
    try:
        return pipe.read(pipes.CHUNK)
    except ConnectionError:
        return b""


def _spawn(program: Program) -> "subprocess.Popen[bytes]":
    argv, inherited = list(program.argv), []
    with ExitStack() as stack:
        if sandbox := program.sandbox:
            if scratch_excess(sandbox.scratch, sandbox.limits):
                folders.empty(sandbox.scratch)
            argv, ruleset = stack.enter_context(sandbox.around(argv))
            inherited.append(ruleset)
        return subprocess.Popen(
            argv,
            cwd=program.folder,
            env=program.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            pass_fds=inherited,
            start_new_session=True,
        )
