"""One message a day that tells the operator that all is well, or what isn't."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from app.installation.alerts import Alerts
from app.installation.home import Home
from app.ledger.store import Store
from app.operations.monitoring.news import say
from app.reports.status import Status, StatusReader
from app.rules.book import DAY
from app.system.clock import iso
from app.system.files import write_durably

LOW_DISK_BYTES = 2 << 30
FEW_HOURS_TO_SPARE = 12
_MINUTE = 20  # the hour's work is over by then

_Line = tuple[bool, str]
"""Whether it is well, and what to say."""
_Say = Callable[..., str]


class MorningMessage:
    def __init__(self, home: Home, store: Store, alerts: Alerts, hour: int, backup_every_hours: int) -> None:
        self._home, self._store, self._alerts = home, store, alerts
        self._time, self._backup_every = timedelta(hours=hour, minutes=_MINUTE), timedelta(hours=backup_every_hours)
        self._file = home.path / "run" / "morning"  # so that a restart neither repeats one nor loses one
        self._sent: str | None = None
        with suppress(OSError, ValueError):
            self._sent = self._file.read_text()

    def poll(self, now: datetime) -> None:
        morning = (now - self._time).date().isoformat()
        if self._sent is not None and self._sent >= morning:
            return
        is_first_start, self._sent = self._sent is None, morning
        with suppress(OSError):  # a full disk is just what it must tell of
            self._file.parent.mkdir(exist_ok=True)
            write_durably(self._file, morning.encode())
        if self._alerts.addresses and not is_first_start:
            self._alerts.send(*self.compose(now))

    def compose(self, now: datetime) -> tuple[str, str]:
        """Its title and body, with what needs the operator first."""
        status, words = StatusReader(self._home, self._store).status(now), partial(say, language=self._alerts.language)
        free = shutil.disk_usage(self._home.path).free
        lines = [
            *_season(status, words),
            _witnesses(status, words),
            *self._backups(status, words),
            (free >= LOW_DISK_BYTES, words("disk", gigabytes=f"{free / (1 << 30):.1f}")),
            *self._models(status, words),
        ]
        body = "\n".join(
            f"{'✓' if well else '⚠'} {text.strip()}" for well, text in sorted(lines, key=lambda line: line[0])
        )
        return words("all_well" if all(well for well, _ in lines) else "not_well"), body

    def _backups(self, status: Status, words: _Say) -> Iterator[_Line]:
        backups = status.backups
        if not self._backup_every:
            yield True, words("backups_off")
        elif backups and backups.last_backup_at and not backups.problem:
            recent = status.now - backups.last_backup_at < 2 * self._backup_every
            yield recent, words("backup", time=iso(backups.last_backup_at))
        else:
            yield False, words("no_backup", detail=(backups and backups.problem) or "")
        if status.referee and status.referee.second_copy_problem:
            yield False, f"{words('copy_failing')}: {status.referee.second_copy_problem}"

    def _models(self, status: Status, words: _Say) -> Iterator[_Line]:
        season = day = Decimal(0)
        calls, answered, unpriced = Counter[str](), Counter[str](), 0
        for entry in self._store.entries_with_calls(status.season) if status.season else ():
            cost = sum(call.cost or 0 for call in entry.calls)
            season += cost
            if status.now - entry.hour < DAY:
                day += cost
                calls[entry.machine] += len(entry.calls)
                answered[entry.machine] += sum(call.error is None for call in entry.calls)
                unpriced += sum(call.cost is None for call in entry.calls)
        if calls or season:
            unknown = words("unpriced", count=unpriced) if unpriced else ""
            yield True, f"{words('spending', day=f'{day:.2f}', season=f'{season:.2f}')} {unknown}"
        if failing := sorted(name for name in calls if 2 * answered[name] < calls[name]):
            yield False, words("unanswered", machines=", ".join(failing))


def _season(status: Status, words: _Say) -> Iterator[_Line]:
    problem = status.referee and status.referee.problem
    if problem or not status.ready:
        yield False, words("overdue", detail=problem or "")
    if status.hours_to_spare is None or status.coverage is None:
        yield True, words("no_season")
        return
    spare = status.hours_to_spare
    figures = {"number": status.season, "day": status.day, "coverage": f"{status.coverage:.1%}", "spare": spare}
    well = spare >= FEW_HOURS_TO_SPARE or (spare >= 0 and not status.hours_lost)
    yield well, words("coverage" if spare >= 0 else "coverage_lost", **figures)


def _witnesses(status: Status, words: _Say) -> _Line:
    report = status.referee and status.referee.witnesses
    if not report:
        return True, words("no_witnesses")
    counts = {"listed": report.listed, "missed": report.seals_unwitnessed, "seals": report.seals}
    text = words("witnesses", answering=report.listed - len(report.problems), **counts)
    return not (report.problems or report.paused), f"{text} {report.paused or ''}"
