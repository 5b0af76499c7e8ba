"""A machine's days, by how Bitcoin had moved over the 30 days before each."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.evidence.figures import Figure, known, missing, short_of
from app.evidence.record import Tape, Track, too_gappy
from app.evidence.scorecard import exposure_by_mark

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


def day_regimes(tape: Tape, earlier_closes: Mapping[int, float]) -> list[RegimeName | None]:
    """`earlier_closes` are Bitcoin's before the season, by negative hours. A day that they don't reach has None."""
    closes = {**earlier_closes, **tape.closes}
    hours = sorted(closes)

    def close_at(hour: int) -> float | None:
        place = bisect_right(hours, hour)
        return closes[hours[place - 1]] if place and hour - hours[place - 1] < 24 else None

    ends = ((close_at(24 * day - LOOK_BACK_HOURS), close_at(24 * day)) for day in range(tape.days))
    return [regime_of(now / then - 1) if then and now else None for then, now in ends]


def regimes(tape: Tape, track: Track, of_days: list[RegimeName | None]) -> tuple[Regime, ...]:
    exposure, found = exposure_by_mark(tape, track), []
    for name in NAMES:
        days = [day for day, regime in enumerate(of_days) if regime == name]
        if reason := short_of("days", len(days), MIN_DAYS) or too_gappy(len(tape.closes), tape.hours):
            found.append(Regime(name, len(days), *[missing(reason)] * 3))
            continue
        held = np.concatenate([exposure[24 * day : 24 * day + 24] for day in days])
        means = (known(float(each.mean())) for each in (track.returns[days], tape.market_returns[days], held))
        found.append(Regime(name, len(days), *means))
    return tuple(found)
