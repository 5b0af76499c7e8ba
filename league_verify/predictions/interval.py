"""An interval that holds however often it is looked at: it ever misses with a chance of at most 1%."""

import math
from collections.abc import Collection
from operator import mul

from league_verify.encoding import Entry

_BETS = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64)
_ONE_IN = 1400  # for each of the seven bounds, on each side


def _margin_of(observations: Collection[float]) -> float:
    squares = math.fsum(map(mul, observations, observations))
    return min(((-math.log(1 - bet) - bet) * squares + math.log(_ONE_IN)) / bet for bet in _BETS)


def verdict_on(observations: Collection[float]) -> str:
    total, margin = math.fsum(observations), _margin_of(observations)
    return "better" if total > margin else "worse" if total < -margin else "not_shown"


def hit_rate_of(observations: Collection[float]) -> Entry:
    if not observations:
        return {"hit_rate": 0.5, "low": 0.0, "high": 1.0}
    total, margin = math.fsum(observations), _margin_of(observations)
    sums = {"hit_rate": total, "low": total - margin, "high": total + margin}
    return {name: min(max(round(0.5 + each / (2 * len(observations)), 6), 0.0), 1.0) for name, each in sums.items()}
