"""The ledger as the mirror needs it, and whose turn it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Protocol

from app.mirror.events import Pick, Title
from app.mirror.state import Change, Copying
from app.rules.book import STANDARD
from app.rules.entries import Fill, SeasonClose, SeasonOpen, SeasonStop
from app.rules.money import ZERO, down, exact
from app.rules.records import MachineResult


class Forged(Exception):
    """The entries are not what the league's key signed, or not what it signed before."""


@dataclass(frozen=True, slots=True)
class Point:
    """The machines' values at one reading."""

    seq: int
    hour: datetime
    values: dict[str, Decimal]


@dataclass(frozen=True, slots=True)
class Deal:
    fill: Fill
    held: Decimal  # by its robot, just before


@dataclass
class CheckedSeason:
    """Only what a checked checkpoint covers."""

    opening: SeasonOpen
    end: datetime
    size: int = 0
    root: str = ""
    note: str = ""
    points: list[Point] = field(default_factory=list)
    deals: list[Deal] = field(default_factory=list)
    quoted: list[tuple[int, datetime]] = field(default_factory=list)  # each hour's `quotes`: its seq, and when sought
    ending: SeasonClose | SeasonStop | None = None
    coverage: float = 1.0
    expiries: int = 0  # of all machines' orders

    @property
    def number(self) -> int:
        return self.opening.season

    def pick(self, name: str | None) -> Pick | None:
        return next((Pick(machine=name, hash=m.hash) for m in self.opening.machines if name and m.name == name), None)

    def result(self, name: str) -> MachineResult:
        assert isinstance(self.ending, SeasonClose)
        return next(result for result in self.ending.results if result.machine == name)

    @exact
    def profit_at(self, name: str, fee: Decimal) -> Decimal:
        """The same quantities at the same prices, with `fee` on each fill in place of the league's."""
        fills = (deal.fill for deal in self.deals if deal.fill.machine == name)
        traded, rules = sum((fill.quantity * fill.price for fill in fills), ZERO), self.opening.rules
        return down(self.result(name).value - rules.stake - traded * (fee - rules.fee))

    def value(self, name: str) -> Decimal:
        return self.points[-1].values[name] if self.points else self.opening.rules.stake


@dataclass(frozen=True)
class Turn:
    playing: CheckedSeason | None = None
    judged: CheckedSeason | None = None  # the latest season that is over

    @classmethod
    def of(cls, seasons: Sequence[CheckedSeason]) -> "Turn":
        if not seasons or seasons[-1].ending:
            return cls(None, seasons[-1] if seasons else None)
        previous = seasons[-1].opening.previous
        # Only the very season that this one names: one that was abandoned has no champion, whatever came before it.
        named = (s for s in seasons[:-1] if previous and previous.ending == "closed" and s.note == previous.checkpoint)
        return cls(seasons[-1], next(named, None))

    @property
    def title(self) -> Title | None:
        judged = self.judged
        if judged is None or judged.opening.mode != "live" or not isinstance(judged.ending, SeasonClose):
            return None
        pick = judged.pick(judged.ending.champion)
        return Title(season=judged.number, pick=pick) if pick else None

    @exact
    def objections(self, venue: str) -> list[str]:
        """Why the champion may not be copied with money at `venue`, as keys of `words`."""
        seasons = [season.opening for season in (self.judged, self.playing) if season]
        if any(opening.mode != "live" for opening in seasons):
            return ["not_live"]
        if self.title is None:
            return ["no_champion_yet"]
        assert self.judged and isinstance(self.judged.ending, SeasonClose)
        close, pick = self.judged.ending, self.title.pick
        faults = {
            "rules_changed": any(opening.rules.changed() for opening in seasons),
            "low_coverage": close.covered_hours < STANDARD.mirror_coverage * close.counted_hours,
            "written_off": close.written_off,
            "other_venue": any(opening.venue != venue for opening in seasons),
            "hash_changed": self.playing is not None and self.playing.pick(pick.machine) != pick,
        }
        return [name for name, found in faults.items() if found]


class Ledger(Protocol):
    """Any call may raise `Unavailable`."""

    def read(self, key: str | None, copying: Copying | None) -> Turn:
        """Raises `Forged` unless all of it is signed by `key`, and extends what `copying` has seen."""

    def published(self) -> int:
        """The number of the last public change."""

    def publish(self, changes: Sequence[Change]) -> None: ...
