"""Points added up over live seasons."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from app.rules.entries import Entry, SeasonClose, SeasonOpen


@dataclass(frozen=True)
class AllTimeRow:
    name: str
    rank: int
    points: float
    seasons: int
    championships: int


def all_time(seasons: Iterable[tuple[SeasonOpen, Entry | None]]) -> tuple[AllTimeRow, ...]:
    """From each season's first and last entries. Only a live season that ran to its close counts."""
    closes = [last for opening, last in seasons if opening.mode == "live" and isinstance(last, SeasonClose)]
    won: dict[str, list[Decimal]] = {}
    for close in closes:
        for result in close.results:
            won.setdefault(result.machine, []).append(result.points)
    # Shared points are rounded down in the ledger, so three thirds must not come to less than one.
    totals = {name: round(sum(points, Decimal(0)), 4) for name, points in won.items()}
    return tuple(
        AllTimeRow(
            name=name,
            rank=1 + sum(other > totals[name] for other in totals.values()),
            points=float(totals[name]),
            seasons=len(won[name]),
            championships=sum(close.champion == name for close in closes),
        )
        for name in sorted(totals, key=lambda name: (-totals[name], name))
    )
