"""Careers: each machine's results and predictions over a league's seasons.

A season that can no longer change is summed up once, in `cache/careers/N.json` in the home, which can be made again.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

import msgspec

from app.installation.home import Home
from app.ledger.store import Store
from app.predictions.table import PredictionTable, table_of
from app.predictions.tally import Tally, added
from app.reports.season_view import SeasonView, caught_up
from app.rules.records import QUESTIONS, Entrant, Mode, Question
from app.system.files import write_durably

_VERSION = 1


class Appearance(msgspec.Struct, frozen=True, kw_only=True):
    """One machine's part in one season. A guest has no rank and no value."""

    season: int
    mode: Mode
    start: datetime
    closed: bool
    name: str
    model: str | None
    hash: str
    rank: int | None = None
    value: Decimal | None = None
    points: float = 0
    graduated: bool = False
    champion: bool = False
    left: bool = False  # a guest that is no longer asked


class _Summary(msgspec.Struct, frozen=True):
    version: int
    checkpoint: str
    appearances: list[Appearance]
    tallies: dict[Question, Tally] | None  # None if it joins no career: a replay, or a season of format 1


@dataclass(frozen=True)
class Career:
    """Of one name with one model."""

    label: str
    """Its name in the table of predictions: with the model's, if the name has played with several."""
    name: str
    model: str | None
    hashes: tuple[str, ...]
    retired: bool
    seasons: tuple[Appearance, ...]


@dataclass(frozen=True)
class Careers:
    machines: tuple[Career, ...]
    predictions: PredictionTable


def careers(home: Home, store: Store, latest: SeasonView | None) -> Careers:
    """`latest` is the last season that is public."""
    earlier = (_kept(home, store, number) for number in store.seasons() if latest and number < latest.number)
    summaries = [*filter(None, earlier), *([_summary(latest)] if latest else [])]
    by_career: dict[tuple[str, str | None], list[Appearance]] = {}
    for appearance in (each for summary in summaries for each in summary.appearances):
        by_career.setdefault((appearance.name, appearance.model), []).append(appearance)

    def label(name: str, model: str | None) -> str:
        has_namesake = sum(other == name for other, _ in by_career) > 1
        return f"{name} ({model})" if has_namesake and model else name

    machines = [
        Career(
            label(name, model),
            name,
            model,
            hashes=tuple(dict.fromkeys(each.hash for each in seasons)),
            retired=seasons[-1].left or latest is None or seasons[-1].season != latest.number,
            seasons=tuple(seasons),
        )
        for (name, model), seasons in by_career.items()
    ]
    counted = [
        (summary.tallies, {each.name: label(each.name, each.model) for each in summary.appearances})
        for summary in summaries
        if summary.tallies
    ]
    tallies = {question: added((own[question], labels) for own, labels in counted) for question in QUESTIONS}
    return Careers(tuple(sorted(machines, key=lambda career: career.label)), table_of(tallies))


def _summary(view: SeasonView) -> _Summary:
    opening, season, standings = view.opening, view.season, view.standings

    def appearance(entrant: Entrant) -> Appearance:
        return Appearance(
            season=view.number,
            mode=opening.mode,
            start=opening.start,
            closed=standings.closed,
            name=entrant.name,
            model=entrant.model.name if entrant.model else None,
            hash=entrant.hash,
            left=entrant.name in season.former_guests,
        )

    played = [
        msgspec.structs.replace(
            appearance(season.entrant(row.name)),
            rank=row.rank,
            value=Decimal(row.value),
            points=row.points,
            graduated=row.graduated,
            champion=row.name == standings.champion,
        )
        for row in standings.machines
    ]
    guests = map(appearance, (season.guests | season.former_guests).values())
    counts = season.is_live and opening.takes_predictions
    tallies = view.scoreboard.tallies() if counts else None
    return _Summary(_VERSION, view.checkpoint.note.decode(), [*played, *guests], tallies)


def _kept(home: Home, store: Store, number: int) -> _Summary | None:
    path, checkpoint = home.path / "cache" / "careers" / f"{number}.json", store.checkpoint(number)
    with suppress(OSError, msgspec.DecodeError):
        kept = msgspec.json.decode(path.read_bytes(), type=_Summary)
        if checkpoint and (kept.version, kept.checkpoint) == (_VERSION, checkpoint.note.decode()):
            return kept
    if (view := caught_up(store, number)) is None:
        return None
    summary = _summary(view)
    with suppress(OSError):
        # Under sudo it would leave a folder in which the league can't write.
        if os.name != "posix" or os.geteuid() != 0 or home.path.stat().st_uid == 0:
            write_durably(path, msgspec.json.encode(summary))
    return summary
