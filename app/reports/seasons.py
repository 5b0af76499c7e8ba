"""A league's seasons at a glance, from the first and last public entry of each."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from app.ledger import notices
from app.ledger.store import Store
from app.rules.book import DAY
from app.rules.entries import Entry, SeasonClose, SeasonOpen, SeasonStop
from app.rules.records import Mode

State = Literal["running", "closed", "stopped", "abandoned"]


@dataclass(frozen=True)
class SeasonSummary:
    season: int
    mode: Mode
    start: datetime
    end: datetime
    state: State
    champion: str | None


def ends_of_seasons(store: Store) -> list[tuple[SeasonOpen, Entry]]:
    ends = []
    for number in store.seasons():
        size = max(store.published_size(number), 1)
        opening, last = (next(store.entries(number, seq, seq + 1)) for seq in (0, size - 1))
        assert isinstance(opening, SeasonOpen)
        ends.append((opening, last))
    return ends


def summaries(store: Store) -> list[SeasonSummary]:
    ends, coming = ends_of_seasons(store), notices.upcoming(store)
    links = [opening.previous for opening, _ in ends] + [coming.previous if coming else None]
    abandoned = {link.season for link in links if link and link.ending == "abandoned"}
    return [
        SeasonSummary(
            season=opening.season,
            mode=opening.mode,
            start=opening.start,
            end=opening.start + opening.rules.days * DAY,
            state="abandoned" if opening.season in abandoned else _state(last),
            champion=last.champion if isinstance(last, SeasonClose) else None,
        )
        for opening, last in ends
    ]


def _state(last: Entry) -> State:
    return "closed" if isinstance(last, SeasonClose) else "stopped" if isinstance(last, SeasonStop) else "running"
