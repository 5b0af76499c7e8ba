"""How a league is doing now: from its ledger, the clock, and its processes' liveness files."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from app.installation.home import Home
from app.installation.liveness import BackupLiveness, RefereeLiveness, read_liveness
from app.ledger import notices
from app.ledger.store import Store
from app.rules import entries as kinds
from app.rules.book import HOUR, STANDARD
from app.rules.entries import Entry
from app.rules.fold import apply, begin
from app.rules.season import Season

_GRACE = timedelta(seconds=30)  # for writing what was done on the deadline

State = Literal["none", "playing", "closed", "stopped", "abandoned"]


@dataclass(frozen=True)
class LastHour:
    hour: datetime
    gap: str | None
    quotes_sought: bool
    stamped: bool
    decisions: int
    fills: int
    expiries: int
    faults: tuple[str, ...]
    sat_out: tuple[str, ...]
    brakes: int
    deaths: int
    births: int


@dataclass(frozen=True)
class Next:
    step: Literal["opening", "reading", "decisions", "fills"]
    season: int
    at: datetime
    by: datetime


@dataclass(frozen=True)
class Status:
    now: datetime
    ready: bool
    overdue_seconds: int
    next: Next | None
    referee_running: bool
    referee: RefereeLiveness | None
    backups: BackupLiveness | None
    # Of the latest season
    season: int | None = None
    mode: str | None = None
    state: State = "none"
    day: int | None = None
    days: int | None = None
    entries: int = 0
    signed_entries: int = 0
    last_hour: LastHour | None = None
    coverage: float | None = None
    hours_lost: int = 0
    hours_to_spare: int | None = None  # below zero, the season can no longer reach the coverage that copying needs


class StatusReader:
    """Keeps the latest season folded, so that each look reads only what is new."""

    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store
        self._lock = threading.Lock()
        self.season: Season | None = None
        self._last_hour: list[Entry] = []
        self._this_hour: list[Entry] = []

    def status(self, host_now: datetime) -> Status:
        with self._lock:
            self._catch_up()
            season, last_hour = self.season, _summary(self._last_hour)
        referee = read_liveness(self._home, RefereeLiveness)
        running = referee is not None and referee.is_alive(host_now)
        offset = timedelta(seconds=referee.clock_offset_seconds if referee and running else 0)
        now = (host_now + offset).replace(microsecond=0)
        coming = _next(season, notices.upcoming(self._store))
        overdue = max(int((now - coming.by - _GRACE).total_seconds()), 0) if coming else 0
        common = (now, not overdue, overdue, coming, running, referee, read_liveness(self._home, BackupLiveness))
        if season is None:
            return Status(*common)

        number, hours = season.opening.season, 24 * season.rules.days
        playing = coming is not None and coming.step != "opening"
        # Hours that a referee which is down has yet to record are lost all the same.
        unrecorded = _hours_past_saving(season, now) if playing else 0
        counted = season.counted_hours + unrecorded
        lost = counted - season.covered_hours
        return Status(
            *common,
            season=number,
            mode=season.opening.mode,
            state=_state(season, playing),
            day=season.day_of(season.hour),
            days=season.rules.days,
            entries=season.size,
            signed_entries=self._store.published_size(number),
            last_hour=last_hour,
            coverage=season.covered_hours / counted if counted else 1.0,
            hours_lost=lost,
            hours_to_spare=math.floor(hours * (1 - season.rules.mirror_coverage)) - lost if playing else None,
        )

    def _catch_up(self) -> None:
        for number in self._store.seasons()[-1:]:
            if self.season is not None and self.season.opening.season != number:
                self.season, self._last_hour, self._this_hour = None, [], []
            for entry in self._store.entries(number, self.season.size if self.season else 0):
                self.season = apply(self.season, entry) if self.season else begin(entry)
                if isinstance(entry, kinds.HourEntry):
                    self._file(entry)

    def _file(self, entry: kinds.HourEntry) -> None:
        # An hour counts as played from its quotes on; its fills come after them.
        if isinstance(entry, kinds.Quotes):
            self._last_hour, self._this_hour = [*self._this_hour, entry], []
        elif self._this_hour or isinstance(entry, kinds.Reading | kinds.Gap):
            self._this_hour.append(entry)
        else:
            self._last_hour.append(entry)


def _state(season: Season, playing: bool) -> State:
    if season.ending is None:
        return "playing" if playing or not season.is_live else "abandoned"
    return "closed" if isinstance(season.ending, kinds.SeasonClose) else "stopped"


def _next(season: Season | None, upcoming: notices.Upcoming | None) -> Next | None:
    to_seal = timedelta(seconds=STANDARD.seal_by_seconds)
    if upcoming is not None and (season is None or upcoming.season > season.opening.season):
        return Next("opening", upcoming.season, upcoming.start, upcoming.start + to_seal)
    if season is None or not season.is_live:
        return None
    number, rules = season.opening.season, season.rules
    if season.phase == "over":
        assert season.ending is not None
        return Next("opening", number + 1, season.ending.hour + HOUR, season.ending.hour + HOUR + to_seal)
    if season.phase == "fills":
        return Next("fills", number, *map(season.after_close, (rules.fills_from_seconds, rules.fills_until_seconds)))
    return Next(season.phase, number, season.hour, season.after_close(rules.seal_by_seconds))


def _hours_past_saving(season: Season, now: datetime) -> int:
    rules = season.rules
    this_one = now > season.after_close(rules.fills_until_seconds if season.phase == "fills" else rules.seal_by_seconds)
    return this_one + max((now - season.after_close(rules.seal_by_seconds)) // HOUR, 0)


def _summary(entries: Sequence[Entry]) -> LastHour | None:
    quotes = next((entry for entry in entries if isinstance(entry, kinds.Quotes)), None)
    if quotes is None:
        return None

    def count(kind: type[Entry]) -> int:
        return sum(isinstance(entry, kind) for entry in entries)

    return LastHour(
        hour=quotes.hour,
        gap=next((entry.cause for entry in entries if isinstance(entry, kinds.Gap)), None),
        quotes_sought=quotes.sought_at is not None,
        stamped=count(kinds.Stamp) > 0,
        decisions=sum(len(entry.decisions) for entry in entries if isinstance(entry, kinds.Answer)),
        fills=count(kinds.Fill),
        expiries=count(kinds.Expiry),
        faults=tuple(f"{entry.machine} ({entry.cause})" for entry in entries if isinstance(entry, kinds.Fault)),
        sat_out=tuple(entry.machine for entry in entries if isinstance(entry, kinds.SitOut)),
        brakes=count(kinds.Brake),
        deaths=count(kinds.Death),
        births=count(kinds.Birth),
    )
