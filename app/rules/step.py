"""One step of the hour: the entries that must be appended together, or not at all."""

from msgspec.structs import replace

from app.rules.entries import Entry
from app.rules.fold import apply
from app.rules.season import Phase, Robot, Season


class OutOfTurn(Exception):
    """The referee asked for a step that the rules do not allow now. A bug, never bad input."""


class Step:
    def __init__(self, season: Season, *phases: Phase) -> None:
        if season.phase not in phases:
            raise OutOfTurn(f"the season is waiting for {season.phase}, not {' or '.join(phases)}")
        self.season = season
        self.hour = season.hour
        self.entries: list[Entry] = []

    def record(self, entry: Entry) -> None:
        entry = replace(entry, seq=self.season.size)
        self.season = apply(self.season, entry)
        self.entries.append(entry)

    def robot(self, machine: str, robot: str) -> Robot:
        return self.season.machines[machine].robots[robot]
