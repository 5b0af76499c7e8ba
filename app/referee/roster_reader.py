"""Reading the next season's roster for its guests, off the referee's thread: enrolling may have to fetch packages."""

import logging
from collections.abc import Callable

from app.machines.enrolment.roster import Roster
from app.system.background_task import BackgroundTask

WAIT_SECONDS = 3

log = logging.getLogger(__name__)


class RosterReader:
    def __init__(self, read: Callable[[], Roster], wait_seconds: float = WAIT_SECONDS) -> None:
        self._read, self._wait_seconds = read, wait_seconds
        self._roster: Roster | None = None
        self._task = BackgroundTask("roster", self._refresh)

    def latest(self) -> Roster | None:
        """As it is now or, if that takes too long, as it last was. None while it can't be read."""
        self._task.ask(self._wait_seconds)
        return self._roster

    def close(self) -> None:
        self._task.close()

    def _refresh(self) -> None:
        try:
            self._roster = self._read()
        except Exception as error:
            self._roster = None
            log.warning("No guest joins or leaves this hour, since the roster can't be read: %s", error)
