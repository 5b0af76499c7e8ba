"""Two versions of a machine on the same days."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from app.evidence.figures import Figure, known
from app.evidence.record import MIN_DAYS
from app.evidence.statistics import bootstrap, stats
from app.evidence.statistics.claims import Label
from app.lab.charts import Dots, Strip
from app.lab.jobs import digest
from app.lab.periods import Window
from app.lab.report import CHANGE, SMALL_CHANGE, Report, Section, Table, written
from app.lab.search.variants import Trial
from app.system.errors import BadInput

_METHOD = (
    "Both versions play the same windows. The figure is the mean of each day's return of the second less that of the "
    "first, so that what the market did cancels out. Its interval is from the stationary bootstrap, and is approximate."
)
_SENTENCES = {
    "second_better": "The second version is better",
    "first_better": "The first version is better",
    "cannot_tell": "These days can't tell the two apart",
}


@dataclass(frozen=True)
class Pair:
    start: datetime
    first: float
    second: float


@dataclass(frozen=True)
class Difference:
    verdict: Literal["second_better", "first_better", "cannot_tell"]
    sentence: str
    daily_difference: Figure
    days: int
    windows: list[Pair]


def check_enough(windows: Sequence[Window]) -> None:
    if (days := sum(window.rules.days for window in windows)) < MIN_DAYS:
        raise BadInput(f"A comparison needs {MIN_DAYS} days, and the windows have {days}. Give more data.")


def difference(windows: Sequence[Window], first: Sequence[Trial], second: Sequence[Trial]) -> Difference:
    gaps = np.concatenate([np.subtract(two.returns, one.returns) for one, two in zip(first, second, strict=True)])
    resampled = gaps[bootstrap.resample(digest(*(window.digest for window in windows)), len(gaps))]
    low, high = bootstrap.interval(resampled.mean(axis=1))
    verdict: Literal["second_better", "first_better", "cannot_tell"] = (
        "second_better" if low > 0 else "first_better" if high < 0 else "cannot_tell"
    )
    mean = known(gaps.mean(), (low, high))
    pairs = [
        Pair(window.start, stats.total_return(one.returns), stats.total_return(two.returns))
        for window, one, two in zip(windows, first, second, strict=True)
    ]
    sentence = f"{_SENTENCES[verdict]}: the second less the first is {written(mean, SMALL_CHANGE)} a day."
    return Difference(verdict, sentence, mean, len(gaps), pairs)


def report(first: str, second: str, found: Difference, label: Label, settings: dict[str, object]) -> Report:
    mean = found.daily_difference
    chart = Dots(
        "The second less the first, a day", [Strip("mean", [mean.value or 0], (mean.low, mean.high))], SMALL_CHANGE
    )
    rows = [
        [f"{pair.start:%Y-%m-%d}", *map(CHANGE.format, (pair.first, pair.second, pair.second - pair.first))]
        for pair in found.windows
    ]
    table = Table(("Window", "First", "Second", "Difference"), rows)
    section = Section(f"First: {first}. Second: {second}", label, found.sentence, [chart], [table])
    return Report("compare", "Two versions compared", _METHOD, settings, vars(found), [section])
