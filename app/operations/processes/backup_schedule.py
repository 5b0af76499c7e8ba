"""Scheduled backups. They have a process of their own, so that a slow or failing one never touches an hour."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from app.installation.alerts import Alerts
from app.installation.home import Home
from app.installation.liveness import BackupLiveness, write_liveness
from app.operations.monitoring.news import say
from app.operations.settings import OperationSettings
from app.recovery import backups
from app.system.errors import LeagueError

QUIET_MINUTES = range(16, 55)
"""After the fills, and well before the next close."""

_RETRY = timedelta(minutes=15)

log = logging.getLogger(__name__)


class BackupSchedule:
    """What is due comes from the files in the folder, so a restart forgets nothing."""

    def __init__(self, home: Home, settings: OperationSettings, alerts: Alerts) -> None:
        self._home, self._settings, self._alerts = home, settings, alerts
        self._folder = settings.backups_of(home)
        self._problem: str | None = None
        self._failed_at: datetime | None = None
        self._last: datetime | None = None

    def tick(self, now: datetime) -> None:
        try:
            self._last = max((time for time, _ in self._made() if time <= now), default=None)
            if self._is_due(now):
                self._back_up(now)
        except (LeagueError, OSError) as error:
            if self._problem is None:
                self._alerts.send(say("backup_failed", self._alerts.language), str(error))
            self._problem, self._failed_at = str(error), now
            log.error("%s It will be tried again.", error)

    def speak(self, now: datetime, *, stopped: bool = False) -> None:
        with suppress(OSError):
            write_liveness(
                self._home, BackupLiveness(at=now, stopped=stopped, problem=self._problem, last_backup_at=self._last)
            )

    def _made(self) -> list[tuple[datetime, Path]]:
        """Another league may back up to the same folder."""
        found = backups.listed(self._folder, scheduled_only=True)
        return [(time, path) for time, path in found if not backups.is_anothers(path, self._home)]

    def _is_due(self, now: datetime) -> bool:
        every = timedelta(hours=self._settings.backup_every_hours)
        if not every or (self._failed_at and abs(now - self._failed_at) < _RETRY):
            return False
        if self._last is None:
            return self._home.key_file("live").exists()  # at once: until then the key is in one place only
        # A little early is better than sliding later each day.
        return now - self._last > every - timedelta(minutes=1) and now.minute in QUIET_MINUTES

    def _back_up(self, now: datetime) -> None:
        path = backups.make_backup(self._home, self._folder / backups.name_for(now, scheduled=True), now)
        self._last, self._problem, self._failed_at = now, None, None
        log.info("Backed up to %s.", path)
        older = [each for _, each in self._made() if each != path]
        for old in older[: max(len(older) + 1 - self._settings.backups_kept, 0)]:
            old.unlink()
