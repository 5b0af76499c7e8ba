"""A machine's days, by how Bitcoin had moved over the 30 days before each."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from app.evidence.figures import Figure, known, missing, short_of
from app.evidence.record import Performance, SeasonFacts, too_gappy
from app.evidence.statistics.scorecard import exposure_by_mark

RegimeName = Literal["up", "sideways", "down"]
NAMES: tuple[RegimeName, ...] = ("up", "sideways", "down")
LOOK_BACK_HOURS = 30 * 24
MOVE = 0.10
MIN_DAYS = 10


@dataclass(frozen=True, slots=True)
class Regime:
    name: RegimeName
    days: int
    mean_return: Figure  # a day
    mean_bitcoin_return: Figure
    exposure: Figure


def regime_of(change: float) -> RegimeName:
    return "up" if change > MOVE else "down" if change < -MOVE else "sideways"


def day_regimes(facts: SeasonFacts, earlier_closes: Mapping[int, float]) -> list[RegimeName | None]:
    """`earlier_closes` are Bitcoin's before the season, by negative hours. A day that they don't reach has None."""
    closes = {**earlier_closes, **facts.closes}
    hours = sorted(closes)

    def close_at(hour: int) -> float | None:
        place = bisect_right(hours, hour)
        return closes[hours[place - 1]] if place and hour - hours[place - 1] < 24 else None

    ends = ((close_at(24 * day - LOOK_BACK_HOURS), close_at(24 * day)) for day in range(facts.days))
    return [regime_of(now / then - 1) if then and now else None for then, now in ends]


def regimes(seasons: Iterable[tuple[SeasonFacts, Performance, Sequence[RegimeName | None]]]) -> tuple[Regime, ...]:
    """Pooled over the seasons, each given with its days' regimes."""
    days: dict[RegimeName, list[tuple[float, float, float]]] = {name: [] for name in NAMES}
    gappy = None
    for facts, performance, of_days in seasons:
        exposure, gappy = exposure_by_mark(facts, performance), gappy or too_gappy(len(facts.closes), facts.hours)
        for day, name in enumerate(of_days):
            if name:
                days[name].append(
                    (performance.returns[day], facts.market_returns[day], exposure[24 * day :][:24].mean())
                )
    found = []
    for name, rows in days.items():
        reason = short_of("days", len(rows), MIN_DAYS) or gappy
        means = [missing(reason)] * 3 if reason else [known(fmean(column)) for column in zip(*rows, strict=True)]
        found.append(Regime(name, len(rows), *means))
    return tuple(found)
