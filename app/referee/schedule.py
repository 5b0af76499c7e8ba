"""Driving a live league on the real clock.

APScheduler wakes the referee once a minute, and remembers nothing: what is due comes from the ledger. A step that falls
within the coming minute is waited for, so the hour keeps the venue's time even where the host's minutes are off.
"""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger

from app.ledger.high_water import WouldFork
from app.ledger.lock import AlreadyRunning, RefereeLock
from app.market.venue_clock import TimeUnknown, VenueClock
from app.referee.live import LiveLeague
from app.system.clock import RealClock, Stopped
from app.system.errors import LeagueError

_LOOK_AHEAD_SECONDS = 75
_MAX_RETRY_SECONDS = 10

log = logging.getLogger(__name__)


class Driver:
    """Does what is due within the coming minute, and tries again after any failure that can pass."""

    def __init__(
        self,
        live: LiveLeague,
        lock: RefereeLock,
        clock: VenueClock,
        on_problem: Callable[[str], None] = lambda message: None,
        on_tick: Callable[[datetime], None] = lambda due: None,
    ) -> None:
        """`on_problem` hears of each new problem once. `on_tick` hears when the next step is, if all is well."""
        self._live, self._lock, self._clock = live, lock, clock
        self._on_problem, self._on_tick = on_problem, on_tick
        self._problem: str | None = None

    def wake(self) -> None:
        pause = 1
        while True:
            try:
                self._lock.hold()
                self._clock.synchronise()
                due = self._live.tick()
                wait = (due - self._clock.now()).total_seconds()
            except (AlreadyRunning, WouldFork):
                raise
            except Exception as error:
                self._report(error)
                wait, pause = pause, min(2 * pause, _MAX_RETRY_SECONDS)
            else:
                if self._problem is not None:
                    log.info("The league is running again.")
                self._problem, pause = None, 1
                self._on_tick(due)
                if wait > _LOOK_AHEAD_SECONDS:
                    return
            self._clock.sleep(max(wait, 0))

    def _report(self, error: Exception) -> None:
        expected = isinstance(error, LeagueError | OSError)
        message = str(error) if expected else f"The referee hit a bug: {error!r}."
        message += " The league keeps trying."
        if isinstance(error, TimeUnknown):
            message += " With no network, `make demo` plays a season offline."
        if message != self._problem:
            self._problem = message
            log.error("%s", message, exc_info=None if expected else error)
            self._on_problem(message)


def run_until_stopped(driver: Driver, host: RealClock) -> None:
    """Return when `host.stopping` is set. Raise what no retry can mend."""
    fatal: list[Exception] = []
    finished_at: float | None = None

    def job() -> None:
        nonlocal finished_at
        finished_at = None
        try:
            driver.wake()
        except Stopped:
            pass
        except Exception as error:
            fatal.append(error)
            host.stopping.set()
        finished_at = time.monotonic()

    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a run skipped while the last goes on is expected
    scheduler = BackgroundScheduler(executors={"default": ThreadPoolExecutor(1)}, timezone=UTC)
    minutely = scheduler.add_job(
        job, CronTrigger(second=0, timezone=UTC), misfire_grace_time=None, next_run_time=datetime.now(UTC)
    )
    scheduler.start()
    try:
        while not host.stopping.wait(1):
            # When the host's clock jumps back, the scheduler would sleep until it had caught up.
            if finished_at is not None and time.monotonic() - finished_at > 65:
                minutely.modify(next_run_time=datetime.now(UTC))
    finally:
        host.stopping.set()
        scheduler.shutdown(wait=True)
    if fatal:
        raise fatal[0]
