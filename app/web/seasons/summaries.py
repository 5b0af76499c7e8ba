"""Every season at a glance, from its first and last entries alone."""

from dataclasses import dataclass
from datetime import datetime

from app.ledger.notices import Upcoming
from app.reports.all_time import AllTimeRow, all_time
from app.rules.book import DAY
from app.rules.entries import Entry, SeasonClose, SeasonOpen, SeasonStop
from app.rules.records import Mode
from app.web.follower import opening_of
from app.web.public import Public, Status


@dataclass(frozen=True)
class SeasonSummary:
    season: int
    mode: Mode
    status: Status
    start: datetime
    end: datetime
    size: int
    champion: str | None
    winners: tuple[str, ...]  # first by final value, whether or not they graduated
    stopped_at: datetime | None
    stop_reason: str | None


@dataclass(frozen=True)
class Seasons:
    seasons: list[SeasonSummary]
    all_time: tuple[AllTimeRow, ...]
    upcoming: Upcoming | None


def summary(public: Public, opening: SeasonOpen, last: Entry | None, size: int) -> SeasonSummary:
    close = last if isinstance(last, SeasonClose) else None
    stop = last if isinstance(last, SeasonStop) else None
    return SeasonSummary(
        season=opening.season,
        mode=opening.mode,
        status=public.status(opening.season, last),
        start=opening.start,
        end=opening.start + opening.rules.days * DAY,
        size=size,
        champion=close.champion if close else None,
        winners=tuple(result.machine for result in close.results if result.rank == 1) if close else (),
        stopped_at=stop.at if stop else None,
        stop_reason=stop.reason if stop else None,
    )


def seasons(public: Public) -> Seasons:
    store, ends, summaries = public.site.store, [], []
    for number in store.seasons():
        if number <= (public.head.season or 0) and (size := store.published_size(number)):
            ends.append((opening_of(store, number), next(store.entries(number, size - 1, size))))
            summaries.append(summary(public, *ends[-1], size))
    return Seasons(summaries, all_time(ends), public.head.upcoming)
