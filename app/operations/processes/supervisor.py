"""Starting the league's processes, starting them again when they end, and leaving none behind."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

GRACE_SECONDS = 20
"""From being asked to stop to being killed."""

MAX_PAUSE_SECONDS = 30
_STEADY_SECONDS = 120  # a process that ran this long starts its back-off afresh
_LOOK_SECONDS = 0.2

log = logging.getLogger(__name__)


@dataclass
class Child:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str]
    vital: bool = False  # when it exits with 2, no restart can help, and everything stops
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    start_at: float = 0
    failures: int = 0


def league_command(*arguments: str) -> list[str]:
    # -P: the current folder must not supply modules.
    return [sys.executable, "-P", "-m", "app.cli.supervised", *arguments]


class Supervisor:
    def __init__(
        self,
        children: Sequence[Child],
        on_failure: Callable[[str], None] = lambda message: None,
        first_pause_seconds: float = 1,
    ) -> None:
        """`on_failure` hears of the first failure in each run of them."""
        self.children, self._on_failure, self._first_pause = children, on_failure, first_pause_seconds

    def run(self, stopping: threading.Event, meanwhile: Callable[[], None] = lambda: None) -> Child | None:
        """Until `stopping` is set, or a vital child gives up. Gives that child. The caller then stops them all."""
        while not stopping.is_set():
            for child in self.children:
                if not self._tend(child):
                    return child
            meanwhile()
            stopping.wait(_LOOK_SECONDS)
        return None

    def stop(self, children: Sequence[Child]) -> None:
        """While `run` goes on, they are then started again."""
        running = [child.process for child in children if child.process]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for process in running:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
            _clear_away(process)
        for child in children:
            child.process = None

    def _tend(self, child: Child) -> bool:
        if child.process is None:
            if time.monotonic() >= child.start_at:
                self.start(child)
        elif (code := child.process.poll()) is not None:
            _clear_away(child.process)
            child.process = None
            if child.vital and code == 2:
                return False
            self._put_off(child, f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}")
        return True

    def start(self, child: Child) -> None:
        child.started_at = time.monotonic()
        try:
            # It watches its standard input, which closes however this process ends. In a session of its own,
            # it doesn't hear Ctrl-C, and whatever it starts can be found again.
            child.process = subprocess.Popen(
                child.command, env=child.environment, stdin=subprocess.PIPE, start_new_session=True
            )
        except OSError as error:
            self._put_off(child, f"could not be started ({error.strerror})")
        else:
            log.info("Started the %s.", child.name, extra={"child": child.name, "pid": child.process.pid})

    def _put_off(self, child: Child, cause: str) -> None:
        now = time.monotonic()
        child.failures = 1 if now - child.started_at > _STEADY_SECONDS else child.failures + 1
        pause = min(self._first_pause * 2 ** min(child.failures - 1, 16), MAX_PAUSE_SECONDS)
        child.start_at = now + pause
        log.error("The %s %s. It starts again in %.0f s.", child.name, cause, pause)
        if child.failures == 1:
            self._on_failure(f"The {child.name} {cause}.")


def _clear_away(process: subprocess.Popen[bytes]) -> None:
    """End it, and whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
    process.wait()
    if process.stdin:
        process.stdin.close()
