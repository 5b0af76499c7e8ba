"""The process that keeps the evidence cache current, at the lowest priority, so that no page request computes any.

It reads its home from standard input, where a database's password is not on show, and ends when that input closes:
so it can't outlive its parent, however the parent ends.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.installation.home import Home
from app.system.parent import wait_for_parent_to_end

POLL_SECONDS = 3.0
RETRY_SECONDS = 300.0
RESTART_SECONDS = 5.0
_STOP_SECONDS = 5.0

log = logging.getLogger("app.evidence.worker")


class Worker:
    """Starts the process, and starts it again if it dies."""

    def __init__(self, home: Home, restart_seconds: float = RESTART_SECONDS) -> None:
        self._home, self._restart_seconds = home, restart_seconds
        self._stopping = threading.Event()
        self.process = self._start()
        self._watcher = threading.Thread(target=self._watch, name="evidence", daemon=True)
        self._watcher.start()

    def _start(self) -> subprocess.Popen[bytes]:
        # One thread for numpy: the referee and the site come first.
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "app.evidence.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=environment,
            bufsize=0,
        )
        assert process.stdin is not None
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps([str(self._home.path), self._home.database_url]).encode() + b"\n")
        return process

    def _watch(self) -> None:
        while not self._stopping.wait(self._restart_seconds):
            if (code := self.process.poll()) is not None:
                log.warning("The evidence worker ended with code %s, and is started again.", code)
                self._end()
                with suppress(OSError):
                    self.process = self._start()

    def _end(self) -> None:
        assert self.process.stdin is not None
        self.process.stdin.close()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def stop(self) -> None:
        self._stopping.set()
        self._watcher.join()
        self._end()


@contextmanager
def running(home: Home, restart_seconds: float = RESTART_SECONDS) -> Iterator[Worker]:
    worker = Worker(home, restart_seconds)
    try:
        yield worker
    finally:
        worker.stop()


def _keep_current(home: Home) -> None:
    from app.evidence import cache
    from app.ledger.store import Store
    from app.system.errors import LeagueError

    resting: dict[int | None, float] = {}  # a season that failed, or None for the store, and when to try it again

    @contextmanager
    def surviving(season: int | None) -> Iterator[None]:
        """One bad season must not hold up the others, nor fill the log."""
        try:
            yield
        except Exception as error:
            if time.monotonic() >= resting.get(season, 0):
                what = "The ledger can't be read" if season is None else f"Season {season}'s evidence failed"
                log.error("%s: %s", what, error, exc_info=not isinstance(error, LeagueError | OSError))
                resting[season] = time.monotonic() + RETRY_SECONDS

    while True:
        with surviving(None), Store.open(home) as store:
            while True:
                for season in reversed(store.seasons()):
                    if time.monotonic() >= resting.get(season, 0):
                        with surviving(season):
                            cache.update(home, store, season)
                time.sleep(POLL_SECONDS)
        time.sleep(POLL_SECONDS)


def _end_with_parent() -> None:
    wait_for_parent_to_end()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_STOP_SECONDS)  # for the temporary files to be removed
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if hasattr(os, "nice"):
        os.nice(19)
    if line := sys.stdin.buffer.readline():
        threading.Thread(target=_end_with_parent, daemon=True).start()
        from app.installation import logs

        logs.configure("evidence")
        path, database_url = json.loads(line)
        _keep_current(Home(Path(path), database_url))


if __name__ == "__main__":
    main()
