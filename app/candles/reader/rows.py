"""Reading a source's rows by its layout, a batch at a time."""

import operator
import re
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import chain, compress, islice

from app.candles.reader.figures import Figures
from app.candles.reader.layout import Layout, find_layout
from app.candles.reader.names import column_roles
from app.candles.reader.numbers import is_missing, looks_numeric, parse_column, parse_number
from app.candles.reader.options import PRICES, Options, Unreadable
from app.candles.reader.source import MAX_ROWS, Source
from app.candles.reader.tables import Row
from app.candles.reader.volumes import Volume
from app.rules.money import plain
from app.rules.records import Candle
from app.rules.series import candle_problem

_MAX_SKIPPED = 10_000
_HEAD = 5000  # rows from which the layout is worked out
_BATCH = 250  # few enough to stay in the processor's cache, and to be gone before the garbage collector comes by
_TOTALS = re.compile(r"total|sum|average|mean|media|promedio|highest|lowest", re.IGNORECASE)


@dataclass
class Rows:
    """Candles in the file's order."""

    seconds: "array[float]" = field(default_factory=lambda: array("d"))
    lines: "array[int]" = field(default_factory=lambda: array("q"))
    opens: "array[float]" = field(default_factory=lambda: array("f"))  # roughly, to notice a leap
    closes: "array[float]" = field(default_factory=lambda: array("f"))
    figures: Figures = field(default_factory=Figures)
    remarks: Counter[str] = field(default_factory=Counter)
    first_line_of: dict[str, int] = field(default_factory=dict)
    symbols: set[str] = field(default_factory=set)
    has_unix_times: bool = False

    def remark(self, what: str, line: int, count: int = 1) -> None:
        self.remarks[what] += count
        self.first_line_of.setdefault(what, line)


def read_rows(source: Source, options: Options, into: Rows, notes: list[str]) -> Layout:
    first, batch = len(into.figures), list(islice(source.rows, _HEAD))
    layout = find_layout(batch, source.separator, options, notes)
    rows = chain(batch[layout.first_row :], source.rows)
    while batch := list(islice(rows, _BATCH)):
        if not _read_batch(batch, layout, into):
            for line, cells in batch:
                _read_row(line, cells, layout, into)
        if len(into.figures) > MAX_ROWS:
            raise Unreadable(f"it is over the limit of {MAX_ROWS:,} candles. Split it by year")
    into.has_unix_times |= layout.time.kind == "epoch"
    if layout.volume and layout.volume.in_dollars:
        into.figures.to_coin_volumes(first)
        notes.append("Its only volume is in dollars, so each was divided by its close. If not, give --columns.")
    return layout


_OUTSIDE = "open or close outside their high and low, and were kept"
_NO_PRICES = "have a time but no prices, and count as holes"
_NO_VOLUME = "have no volume, which counts as 0"
_TEXT = "hold only text or totals, and were passed over"
_SWAPPED = "have their volumes in coins and in dollars in each other's columns, and the coins were taken"
TOO_LARGE = "have volumes so large that they seem to be in dollars, though machines will take them for coins"
MOST_TRADED = 10**12  # dollars in a candle


def _read_batch(batch: Sequence[Row], layout: Layout, into: Rows) -> bool:
    """The same checks as `_read_row`, a column at a time. False, with nothing taken, at the least doubt."""
    lines, rows = zip(*batch, strict=True)
    if set(map(len, rows)) != {layout.width}:
        return False
    columns = list(zip(*rows, strict=True))
    volumes = ("0",) * len(rows) if layout.volume is None else columns[layout.volume.at]
    texts, numbers = [], []
    for cells in (*(columns[at] for at in layout.prices), volumes):
        if (column := parse_column(cells, layout.mark)) is None:
            return False
        texts.append(column[0])
        numbers.append(column[1])
    opens, highs, lows, closes, _ = numbers
    in_range = (
        all(map(operator.le, *pair)) for pair in ((lows, opens), (lows, closes), (opens, highs), (closes, highs))
    )
    if min(lows) <= 0 or not all(in_range):
        return False
    # Floats can hide a high that is under the low in its seventeenth digit.
    flat = compress(zip(texts[1], texts[2], strict=True), map(operator.eq, highs, lows))
    if any(high != low and Decimal(high) < Decimal(low) for high, low in flat):
        return False
    if layout.volume and not _are_coins(layout.volume, columns, numbers, layout.mark):
        return False
    time = layout.time
    seconds = layout.read_time.read_all(columns[time.at] if time.clock_at is None else list(map(time.cell, rows)))
    if seconds is None:
        return False
    into.seconds.extend(seconds)
    into.lines.extend(lines)
    into.opens.extend(opens)
    into.closes.extend(closes)
    into.figures.extend(texts)
    return True


def _are_coins(volume: Volume, columns: Sequence[Sequence[str]], numbers: Sequence[list[float]], mark: str) -> bool:
    """Whether each row's volume is plainly what its column is taken for."""
    _, highs, lows, closes, amounts = numbers
    if not volume.in_dollars and max(map(operator.mul, amounts, closes)) > MOST_TRADED:
        return False
    if volume.beside is None:
        return True
    beside = parse_column(columns[volume.beside], mark)
    trial = replace(volume)  # the rows are judged again, from the first, if one is swapped
    if beside is None or any(map(trial.judge, amounts, beside[1], lows, highs)):
        return False
    volume.is_swapped = False
    return True


def _volume_cell(line: int, cells: list[str], prices: Sequence[Decimal], layout: Layout, into: Rows) -> str:
    if (volume := layout.volume) is None:
        return ""
    cell = cells[volume.at]
    if volume.beside is not None:
        own, beside = (float(parse_number(each, layout.mark) or 0) for each in (cell, cells[volume.beside]))
        if volume.judge(own, beside, float(prices[2]), float(prices[1])):
            cell = cells[volume.beside]
            into.remark(_SWAPPED, line)
    if is_missing(cell):
        into.remark(_NO_VOLUME, line)
    return cell


def _read_row(line: int, cells: list[str], layout: Layout, into: Rows) -> None:
    given = len(cells)
    cells = cells + [""] * (layout.width - given)
    seconds = layout.read_time.read(layout.time.cell(cells))
    if seconds is None:
        _pass_over(line, cells, layout, into)
        return
    if all(is_missing(cells[at]) for at in layout.prices):
        into.remark(_NO_PRICES, line)
        return
    volume_at = layout.volume.at if layout.volume else 0
    is_short = given <= max(*layout.prices, volume_at) - (volume_at == layout.width - 1)
    if is_short or any(map(looks_numeric, cells[layout.width :])):
        raise Unreadable(f"it has {given} cells where the other rows have {layout.width}. Correct or remove it", line)
    numbers = [_number(cells[at], name, layout, line) for name, at in zip(PRICES, layout.prices, strict=True)]
    volume = _volume_cell(line, cells, numbers, layout, into)
    candle = Candle(*numbers, Decimal(0) if is_missing(volume) else _number(volume, "volume", layout, line))  # type: ignore[call-arg]
    if problem := candle_problem(candle):
        raise Unreadable(f"{problem}. Correct or remove it", line)
    if not (candle.low <= candle.open <= candle.high and candle.low <= candle.close <= candle.high):
        if given < layout.width:
            raise Unreadable("it seems to have been cut short. Correct or remove it", line)
        into.remark(_OUTSIDE, line)
    if layout.volume and not layout.volume.in_dollars and candle.volume * candle.close > MOST_TRADED:
        into.remark(TOO_LARGE, line)
    into.seconds.append(seconds)
    into.lines.append(line)
    into.opens.append(float(candle.open))
    into.closes.append(float(candle.close))
    into.figures.extend([plain(number)] for number in (*numbers, candle.volume))


def _number(cell: str, name: str, layout: Layout, line: int) -> Decimal:
    number = parse_number(cell, layout.mark)
    if number is None:
        mark = "point" if layout.mark == "." else "comma"
        what = f"has no decimal {mark}, as the other numbers have" if looks_numeric(cell) else "is not a number"
        raise Unreadable(f"the {name}, {cell.strip()[:40]!r}, {what}. Correct or remove it", line)
    return number


def _pass_over(line: int, cells: list[str], layout: Layout, into: Rows) -> None:
    """A row with no time may be a heading, a title or a footer. With prices in it, it is a candle that is damaged."""
    time = layout.time.cell(cells).strip()
    if any(looks_numeric(cells[at]) for at in layout.prices) and not any(
        _TOTALS.match(cell.strip()) for cell in cells[:2]
    ):
        raise Unreadable(f"{time[:40]!r} is not a time like the others. Correct or remove it", line)
    names = column_roles([cells], layout.width)
    if any(names[at] & set(PRICES) and name not in names[at] for name, at in zip(PRICES, layout.prices, strict=True)):
        raise Unreadable("this heading puts the prices in another order. Save each download in a file of its own", line)
    into.remark(_TEXT, line)
    if into.remarks[_TEXT] > _MAX_SKIPPED:
        raise Unreadable(f"over {_MAX_SKIPPED:,} rows are not candles", line)
