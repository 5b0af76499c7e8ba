"""Telling the owner that real coins are left with no brakes. The terminal may be gone, so it is an alert."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from app.installation.alerts import Alerts
from app.installation.home import Home, legible_live_path
from app.mirror.files import Files
from app.mirror.journal import Journal
from app.mirror.words import say
from app.system.clock import RealClock
from app.system.errors import LeagueError

_PATIENCE_SECONDS = 8  # Docker kills a container 10 s after it asks it to stop
_REPEAT_SECONDS = 3600
_STEADY_SECONDS = 60

log = logging.getLogger(__name__)


def may_hold_coins(files: Files) -> bool:
    try:
        state = Journal(files.journal, RealClock()).state
    except LeagueError:
        return files.has_run  # a journal that can't be read may hold anything
    return state.has_money_out or state.is_behind


def tell_of_stop(files: Files) -> None:
    if may_hold_coins(files):
        _tell(files, "stopped")


@contextmanager
def telling_of_failure(home: Path | None) -> Iterator[None]:
    """Around all of a start, since the settings themselves may be what is refused."""
    try:
        yield
    except (Exception, SystemExit) as error:
        files = Files.of(Home(legible_live_path(home)))
        with suppress(LeagueError, OSError):
            if may_hold_coins(files) and not files.is_running:
                _tell(files, "not_started", str(error))
        raise


class Resumption:
    """Takes the alert back, once the mirror has run for longer than a start that is refused would."""

    def __init__(self, files: Files, alerts: Alerts) -> None:
        self._files, self._alerts, self._due = files, alerts, time.monotonic() + _STEADY_SECONDS

    def look(self) -> None:
        if time.monotonic() >= self._due:
            self._due = float("inf")
            with suppress(OSError):
                self._files.unwatched.unlink()
                self._alerts.send(say("mirror", self._alerts.language), say("heard_again", self._alerts.language))


def _tell(files: Files, what: str, reason: str = "") -> None:
    log.warning("%s", say("unwatched"))
    if reason and _was_told_lately(files, reason):  # systemd and Compose try a refused start again and again
        return
    alerts = Alerts.despite_bad_settings()
    title = f"{say('mirror', alerts.language)}: {say(what, alerts.language)}"
    alerts.send(title, f"{say('unwatched', alerts.language)} {reason}".strip())
    alerts.close(_PATIENCE_SECONDS)
    if alerts.addresses and not alerts.failures:
        with suppress(OSError):
            files.unwatched.write_text(_digest(reason))


def _was_told_lately(files: Files, reason: str) -> bool:
    try:
        age = time.time() - files.unwatched.stat().st_mtime
        return abs(age) < _REPEAT_SECONDS and files.unwatched.read_text() == _digest(reason)
    except OSError:
        return False


def _digest(reason: str) -> str:
    return sha256(ascii(reason).encode()).hexdigest()
