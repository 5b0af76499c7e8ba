"""Plots, as coordinates for the report's SVG. Across, they are percentages, so that text keeps its size on a phone."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

_MAX_POINTS = 360


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]  # each one's place and text

    def place(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def _short(tick: str) -> str:
    return re.sub(r"\.0+(?!\d)", "", tick).replace("+0%", "0%")


def axis(values: Sequence[float], style: str) -> Axis:
    """A little wider than `values`, with ticks at round numbers."""
    low, high = min(values, default=0), max(values, default=0)
    margin = (high - low) * 0.06 if high - low > 1e-9 else max(abs(high) * 0.05, 0.01)
    bare = Axis(low - margin, high + margin, [])
    rough = (bare.high - bare.low) / 5
    step = next(size for factor in (1, 2, 5, 10) if (size := factor * 10 ** math.floor(math.log10(rough))) >= rough)
    ticks = (count * step for count in range(math.ceil(bare.low / step), math.floor(bare.high / step) + 1))
    return Axis(bare.low, bare.high, [(bare.place(tick), _short(style.format(tick))) for tick in ticks])


@dataclass(frozen=True)
class Strip:
    name: str
    values: Sequence[float]
    interval: tuple[float | None, float | None] = None, None


@dataclass(frozen=True)
class Dots:
    """A row of dots for each name, on one scale that takes in 0."""

    kind: ClassVar[str] = "dots"
    caption: str
    strips: Sequence[Strip]
    style: str

    @property
    def x(self) -> Axis:
        values = (value for strip in self.strips for value in (*strip.values, *strip.interval) if value is not None)
        return axis([0, *values], self.style)


@dataclass(frozen=True)
class Line:
    name: str  # lines of one name share a colour
    points: Sequence[tuple[float, float]]


def curve(name: str, hourly: Sequence[float]) -> Line:
    hours = [*range(0, len(hourly) - 1, len(hourly) // _MAX_POINTS + 1), len(hourly) - 1]
    return Line(name, [(hour / 24, hourly[hour]) for hour in hours])


@dataclass(frozen=True)
class Plot:
    """Curves; or, where each line is one point, a scatter."""

    kind: ClassVar[str] = "plot"
    caption: str
    lines: Sequence[Line]
    x_style: str = "{:g}"
    y_style: str = "${:,.5g}"

    @property
    def x(self) -> Axis:
        return axis([x for line in self.lines for x, _ in line.points], self.x_style)

    @property
    def y(self) -> Axis:
        return axis([y for line in self.lines for _, y in line.points], self.y_style)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(line.name for line in self.lines))


Chart = Dots | Plot
