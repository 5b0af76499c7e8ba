"""Three sums, and the interval that they give. It may be looked at every hour, and ever misses at most 1% of the time.

For `x ≥ -1` and `0 ≤ λ < 1`, `exp(λx - ψ(λ)x²) ≤ 1 + λx`, where `ψ(λ) = -ln(1 - λ) - λ` (Fan, Grama and Liu). So by
Ville's inequality each of seven such bounds, on each side, ever fails with a chance of at most 1 in 1,400.
"""

import math
from collections.abc import Collection
from operator import mul
from typing import Literal

from msgspec import Struct

Verdict = Literal["better", "worse", "not_shown"]

_LAMBDAS = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64)
BOUNDS = [((-math.log1p(-each) - each) / each, math.log(1400) / each) for each in _LAMBDAS]


class Sums(Struct, frozen=True, array_like=True):
    """Of hourly observations. Those of two seasons add up."""

    hours: int = 0
    total: float = 0
    squares: float = 0

    @classmethod
    def of(cls, observations: Collection[float]) -> "Sums":
        return cls(len(observations), math.fsum(observations), math.fsum(map(mul, observations, observations)))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.hours + other.hours, self.total + other.total, self.squares + other.squares)

    def __neg__(self) -> "Sums":
        return Sums(self.hours, -self.total, self.squares)

    @property
    def mean(self) -> float:
        return self.total / self.hours if self.hours else 0

    @property
    def margin(self) -> float:
        return min(slope * self.squares + least for slope, least in BOUNDS)

    @property
    def verdict(self) -> Verdict:
        return "not_shown" if abs(self.total) <= self.margin else "better" if self.total > 0 else "worse"

    @property
    def hit_rates(self) -> tuple[float, float, float]:
        """The share that was right, and the low and high ends of its interval. No answer counts as half right."""
        if not self.hours:
            return 0.5, 0.0, 1.0
        middle, half_width = 0.5 + self.mean / 2, self.margin / (2 * self.hours)
        return middle, max(middle - half_width, 0.0), min(middle + half_width, 1.0)
