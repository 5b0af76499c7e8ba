"""Whether the gap in money between two machines could be luck: Student's interval on their daily differences."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, pairwise
from statistics import NormalDist, fmean
from typing import Literal

from app.reports.standings import dollars
from app.rules.money import cents

MIN_DAYS = 10
ERROR_RATE = 0.05
"""Shared among all the pairs, or the widest of ten chance gaps would often pass for a real one."""

Verdict = Literal["level", "too_early", "could_be_luck", "beyond_luck"]


@dataclass(frozen=True)
class MoneyGap:
    ahead: str
    behind: str
    gap: str
    low: str | None  # null with too few days
    high: str | None
    verdict: Verdict


def money_gaps(values: Mapping[str, Sequence[Decimal]]) -> list[MoneyGap]:
    """For each pair. `values` is in rank order, and has the stake and then a value for each day."""
    pairs, gaps = list(combinations(values, 2)), []
    changes = {name: [float(after - before) for before, after in pairwise(own)] for name, own in values.items()}
    for ahead, behind in pairs:
        gap = cents(values[ahead][-1]) - cents(values[behind][-1])
        margin = _margin([one - other for one, other in zip(changes[ahead], changes[behind], strict=True)], len(pairs))
        verdict: Verdict = "too_early" if margin is None else "beyond_luck" if gap > margin else "could_be_luck"
        low, high = (None, None) if margin is None else (dollars(gap - margin), dollars(gap + margin))
        gaps.append(MoneyGap(ahead, behind, dollars(gap), low, high, verdict if gap else "level"))
    return gaps


def _margin(differences: list[float], pairs: int) -> Decimal | None:
    if (days := len(differences)) < MIN_DAYS:
        return None
    mean = fmean(differences)
    variance = sum((each - mean) ** 2 for each in differences) / (days - 1)
    return cents(Decimal(_t_quantile(1 - ERROR_RATE / 2 / pairs, days - 1) * math.sqrt(variance * days)))


def _t_quantile(chance: float, freedom: int) -> float:
    """By Fisher's series (Abramowitz and Stegun, 26.7.5), since loading SciPy would slow each hour's publishing."""
    z = NormalDist().inv_cdf(chance)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + math.fsum(term / freedom**power for power, term in enumerate(terms, 1))
