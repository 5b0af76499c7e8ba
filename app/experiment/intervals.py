"""Student's intervals over windows. The window is the unit: runs on the same prices are not more of the market."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, stdev

from scipy.special import stdtrit

from app.lab.periods import Window

ALPHA, POWER = 0.05, 0.8
MOST_WINDOWS = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def mean_of(values: Sequence[float], *, among: int = 1) -> Estimate:
    """At 95%, for all of `among` such intervals at once (Bonferroni)."""
    mean, half_width = fmean(values), _critical(len(values), among) * stdev(values) / math.sqrt(len(values))
    return Estimate(mean, mean - half_width, mean + half_width)


def smallest_shown(deviation: float, windows: int, among: int) -> float:
    """The mean difference that so many windows would show four times in five."""
    return (_critical(windows, among) + float(stdtrit(windows - 1, POWER))) * deviation / math.sqrt(windows)


def windows_needed(differences: Sequence[float], among: int) -> int | None:
    """To show their mean, if it is the true one. None if that is over `MOST_WINDOWS`."""
    gap, deviation = abs(fmean(differences)), stdev(differences)
    more = range(len(differences) + 1, MOST_WINDOWS + 1)
    return next((windows for windows in more if smallest_shown(deviation, windows, among) < gap), None)


def usual_deviation(windows: Sequence[Window]) -> float:
    """Of the difference between two traders of whom, for half of the time, only one holds Bitcoin."""
    variances = []
    for window in windows:
        first = window.start.timestamp()
        series = window.market.hourly[window.rules.guardian_coin].items()
        closes = [float(candle.close) for time, candle in series if 0 <= time - first < window.rules.days * 86_400]
        variances.append(sum(math.log(after / before) ** 2 for before, after in pairwise(closes)))
    return math.sqrt(fmean(variances) / 2)


def _critical(windows: int, among: int) -> float:
    return float(stdtrit(windows - 1, 1 - ALPHA / among / 2))
