"""The list of seasons, with how each ended."""

from dataclasses import dataclass
from datetime import datetime

from app.ledger.notices import Upcoming
from app.reports.all_time import AllTimeRow, all_time
from app.reports.seasons import State, ends_of_seasons, summaries
from app.rules.book import DAY
from app.rules.entries import Entry, SeasonClose, SeasonOpen, SeasonStop
from app.rules.records import Mode
from app.web.public import Public


@dataclass(frozen=True)
class SeasonSummary:
    season: int
    mode: Mode
    state: State
    start: datetime
    end: datetime
    champion: str | None
    winners: tuple[str, ...]  # first by final value, whether or not they graduated
    stopped_at: datetime | None
    stop_reason: str | None


@dataclass(frozen=True)
class Seasons:
    seasons: list[SeasonSummary]
    all_time: tuple[AllTimeRow, ...]
    upcoming: Upcoming | None


def summary(opening: SeasonOpen, last: Entry | None, state: State) -> SeasonSummary:
    close = last if isinstance(last, SeasonClose) else None
    stop = last if isinstance(last, SeasonStop) else None
    return SeasonSummary(
        season=opening.season,
        mode=opening.mode,
        state=state,
        start=opening.start,
        end=opening.start + opening.rules.days * DAY,
        champion=close.champion if close else None,
        winners=tuple(result.machine for result in close.results if result.rank == 1) if close else (),
        stopped_at=stop.at if stop else None,
        stop_reason=stop.reason if stop else None,
    )


def seasons(public: Public) -> Seasons:
    store = public.site.store
    ends = [pair for pair in ends_of_seasons(store) if pair[0].season <= (public.head.season or 0)]
    states = {each.season: each.state for each in summaries(store)}
    listed = [summary(opening, last, states[opening.season]) for opening, last in ends]
    return Seasons(listed, all_time(ends), public.head.upcoming)
