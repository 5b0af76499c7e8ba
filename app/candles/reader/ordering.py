"""Putting a file's rows in order of time, and finding how long its candles are."""

import operator
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import compress, groupby, islice

from app.candles.reader.figures import Figures
from app.candles.reader.options import Unreadable
from app.candles.reader.rows import Rows
from app.candles.reader.times import DAY_SECONDS, ROUNDED_SECONDS
from app.rules.series import HOUR_SECONDS
from app.system.clock import iso

_MONTH_SECONDS = range(28 * DAY_SECONDS - HOUR_SECONDS, 31 * DAY_SECONDS + HOUR_SECONDS + 1)
_MIXED_RUN = 24  # this many equal, longer steps in a row are candles of another length, not holes
_LEAP = 3.0

Where = Callable[[int], str]


def spelled(seconds: float) -> str:
    return iso(datetime.fromtimestamp(seconds, UTC))


def length_name(interval: int | None) -> str:
    units = (("week", 7 * DAY_SECONDS), ("day", DAY_SECONDS), ("hour", HOUR_SECONDS), ("minute", 60), ("second", 1))
    return (
        "month"
        if interval is None
        else next(f"{interval // size}-{unit}" for unit, size in units if interval % size == 0)
    )


class RoundedTimes(Unreadable):
    pass


def in_order(
    rows: Rows, where: Where, is_close: bool, named_interval: int | None, no_zone: bool, notes: list[str]
) -> tuple[Sequence[int], Figures, int | None]:
    if all(each % 60 >= 59 for each in rows.seconds):  # the last instant of a candle
        is_close, seconds = True, array("q", (int(each) + 1 for each in rows.seconds))
    else:
        seconds = array("q", map(round, rows.seconds))
    del rows.seconds[:]
    try:
        return _ordered(rows, seconds, where, is_close, named_interval, no_zone, notes)
    except Unreadable:
        if not rows.has_unix_times or (first := _first_rounded(seconds)) is None:
            raise
    raise RoundedTimes(f"a spreadsheet has rounded its times, as in {where(first)}. Use the original download")


def _first_rounded(seconds: Sequence[int]) -> int | None:
    """Round times that are off the minute, or are given to many rows, where the other times are neither."""
    others = [each for each in seconds if each % ROUNDED_SECONDS]
    if any(0 < each % 60 < 59 for each in others) or len(others) >= 2 * len(set(others)) > 0:
        return None
    counts = Counter(each for each in seconds if each % 100_000 == 0)
    rounded = (each % ROUNDED_SECONDS == 0 and (each % 60 or counts[each] > 3) for each in seconds)
    return next(compress(range(len(seconds)), rounded), None)


def _ordered(
    rows: Rows,
    seconds: Sequence[int],
    where: Where,
    is_close: bool,
    named_interval: int | None,
    no_zone: bool,
    notes: list[str],
) -> tuple[Sequence[int], Figures, int | None]:
    order: Sequence[int] = range(len(seconds))
    figures = rows.figures
    if not all(map(operator.lt, seconds, islice(seconds, 1, None))):
        newest_first = all(map(operator.gt, seconds, islice(seconds, 1, None)))
        order = order[::-1] if newest_first else _without_repeats(seconds, figures, where, no_zone, notes)
        seconds, figures = array("q", map(seconds.__getitem__, order)), figures.reordered(order)
    notes += _leaps(rows, order, where)
    try:
        interval = _interval(seconds, named_interval, lambda index: where(order[index]))
    except _OutOfStep as error:
        kept = _without_shifted_runs(seconds, error.step)
        if not 0.75 * len(seconds) <= len(kept) < len(seconds):
            raise
        first = where(order[next((at for at, index in enumerate(kept) if at != index), len(kept))])
        notes.append(
            f"{len(seconds) - len(kept)} of its rows are out of step, and count as holes: the first is {first}."
        )
        seconds, figures = array("q", map(seconds.__getitem__, kept)), figures.reordered(kept)
        interval = _interval(seconds, named_interval, lambda index: where(order[kept[index]]))
    if is_close:
        if interval is None and len(seconds) < 2:
            raise Unreadable("its one time is a closing time, and nothing shows when that candle opened")
        notes.append("Its times are those at which candles close. Each candle was dated by its open.")
        seconds = array("q", (time - interval if interval else _month_before(time) for time in seconds))
    return seconds, figures, interval


def _leaps(rows: Rows, order: Sequence[int], where: Where) -> list[str]:
    """Two coins that nothing names, one after the other, show only as a leap in the price."""
    opens, closes = map(rows.opens.__getitem__, islice(order, 1, None)), map(rows.closes.__getitem__, order)
    leapt = (opened > _LEAP * closed or closed > _LEAP * opened for opened, closed in zip(opens, closes, strict=False))
    found = array("q", compress(islice(order, 1, None), leapt))
    del rows.opens[:], rows.closes[:]
    if not found:
        return []
    return [
        f"{len(found)} of its rows open over {_LEAP:.0f} times above or below the close before: the first is "
        f"{where(found[0])}. Check that it holds one coin, in one currency."
    ]


class _OutOfStep(Unreadable):
    def __init__(self, problem: str, step: int) -> None:
        super().__init__(problem)
        self.step = step


def _without_shifted_runs(seconds: Sequence[int], step: int) -> Sequence[int]:
    """After an outage an exchange may count its candles from when it came back. A lone row out of step is damage."""
    kept = array("q")
    for shift, run in groupby(range(len(seconds)), key=lambda index: seconds[index] % step):
        indices = list(run)
        if not shift or len(indices) == 1:
            kept.extend(indices)
    return kept


def _without_repeats(
    seconds: Sequence[int], figures: Figures, where: Where, no_zone: bool, notes: list[str]
) -> Sequence[int]:
    kept, earlier, later = array("q"), array("q"), array("q")
    for index in sorted(range(len(seconds)), key=seconds.__getitem__):
        if not kept or seconds[kept[-1]] != seconds[index]:
            kept.append(index)
        elif figures.differ(index, kept[-1]):
            earlier.append(kept[-1])
            later.append(index)
    if later:
        low, high = sorted(figures.candle(at).close for at in (earlier[0], later[0]))
        if 4 * high > 5 * low:
            advice = "If it holds several coins, head a column `symbol`, or save each in a file of its own"
        else:
            advice = _way_out(earlier, later, where) + ". If the clocks went back then, give --timezone" * no_zone
        first = f"{where(earlier[0])} and {where(later[0])}"
        raise Unreadable(f"{first} give different candles for {spelled(seconds[later[0]])}. {advice}")
    if len(kept) < len(seconds):
        notes.append(f"{len(seconds) - len(kept)} of its rows repeat others, and were counted once.")
    return kept


def _way_out(earlier: Sequence[int], later: Sequence[int], where: Where) -> str:
    """From rows that give other candles for the same times."""
    if len(later) == 1:
        return "Remove the wrong one: a download's last candle is often unfinished"
    one, other = (f"from {where(min(rows))} to {where(max(rows))}" for rows in (earlier, later))
    are_apart = max(earlier) < min(later)
    return (
        f"In all, {len(later):,} rows repeat a time with other figures, as when two downloads overlap. "
        + (f"Remove the repeats {one}, or those {other}" if are_apart else "Remove duplicates by the column of times")
        + ". Or save each download in a file of its own, and add each with `league data import --replace`"
    )


def _interval(seconds: Sequence[int], named: int | None, where: Where) -> int | None:
    steps = array("q", map(operator.sub, islice(seconds, 1, None), seconds))
    counts: Counter[int] = Counter(steps)
    if not steps or (named and _fits(named, counts)):
        return named
    least = min(counts)
    if least in _MONTH_SECONDS:
        return None
    if least >= DAY_SECONDS - HOUR_SECONDS:
        return round(least / DAY_SECONDS) * DAY_SECONDS  # a local day can be 23 or 25 hours long
    # Where candles are sparse, holes are commoner than neighbours.
    is_sparse = not any(other % least for other in counts) and (len(steps) < 10 or 20 * counts[least] > len(steps))
    step = least if is_sparse else min(counts, key=lambda step: (-counts[step], step))
    if any(other % step for other in counts):
        at = next(at for at, other in enumerate(steps, 1) if other % step)
        raise _OutOfStep(
            f"{where(at)}, at {spelled(seconds[at])}, is out of step with its {length_name(step)} candles. "
            "Correct or remove it",
            step,
        )
    _check_one_length(steps, counts, step, where)
    return step


def _fits(named: int, steps: Counter[int]) -> bool:
    may_be_neighbours = named < HOUR_SECONDS or named in steps or steps.total() < 3
    return may_be_neighbours and not any(step % named for step in steps)


def _check_one_length(steps: Sequence[int], counts: Counter[int], step: int, where: Where) -> None:
    if all(count < _MIXED_RUN for other, count in counts.items() if other != step):
        return
    at = 0
    for other, run in groupby(steps):
        length = sum(1 for _ in run)
        if other != step and length >= _MIXED_RUN:
            raise Unreadable(
                f"it has {length_name(step)} candles, and from {where(at)} {length_name(other)} ones. Save each "
                "kind in a file of its own"
            )
        at += length


def _month_before(time: int) -> int:
    closed = datetime.fromtimestamp(time - DAY_SECONDS // 2, UTC)
    return int(closed.replace(day=1, hour=0, minute=0, second=0).timestamp())
