"""Working out, from a file's first rows, where its data starts and what each column holds."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from itertools import chain, islice, pairwise

from app.candles.reader import times
from app.candles.reader.names import column_headings, column_roles, in_capitals, is_other_time, is_plain_time, says_utc
from app.candles.reader.numbers import decimal_mark, is_missing, looks_numeric, parse_number
from app.candles.reader.options import PRICES, Options, Unreadable, find_zone
from app.candles.reader.prices import choose_prices
from app.candles.reader.source import MAX_COLUMNS
from app.candles.reader.tables import Row
from app.candles.reader.times import ROUNDED_SECONDS, TimeReader
from app.candles.reader.volumes import Volume, choose_volume

MAX_TITLE_ROWS = 200
_SAMPLE = 100  # rows enough to tell what a column holds
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00)?$")
_STATED_ZONE = re.compile(
    r"(?<![A-Za-z])(?:(?i:UTC|GMT) ?[+-]\d{1,2}(?::?\d\d)?"
    r"|(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific|US)/[\w/-]+)"
)
_VAGUE_ZONE = re.compile(r"\b([ECMP][SD]?T|[CEW]ES?T|BST|IST|JST|MSK|[Ll]ocal [Tt]ime|[Hh]ora [Ll]ocal)\b")
# Over the times themselves a word is a zone in any case. In a title, "est" or "local" may be anything.
_ZONE_WORD = re.compile(
    r"\b([ECMP][SD]?T|[CEW]ES?T|[BIJK]ST|MSK|HKT|SGT|AE[SD]T|LOCAL(TIME)?|EASTERN|CENTRAL|PACIFIC|NYC?|NEW YORK|"
    r"CHICAGO|LONDON|MADRID|BERLIN|PARIS|TOKYO)\b"
)


@dataclass(frozen=True)
class TimeColumn:
    at: int
    kind: str
    clock_at: int | None = None  # the time of day, where it stands apart from the date
    clock_digits: int = 0  # when that is bare digits, how many a full one has
    is_close: bool = False

    def cell(self, cells: Sequence[str]) -> str:
        if self.clock_at is None:
            return cells[self.at]
        date = cells[self.at].strip()
        date = _MIDNIGHT.sub("", date) if ":" in date else date
        return f"{date} {cells[self.clock_at].strip().zfill(self.clock_digits)}"

    def heading(self, headings: Sequence[str]) -> str:
        return " ".join(headings[at] for at in (self.at, self.clock_at) if at is not None)


@dataclass(frozen=True)
class Layout:
    first_row: int  # among the rows that were looked at
    width: int
    names: list[set[str]]
    time: TimeColumn
    read_time: TimeReader
    prices: tuple[int, ...]
    volume: Volume | None
    mark: str


def first_data_row(rows: Sequence[list[str]]) -> int | None:
    return next((at for at, cells in enumerate(rows[:MAX_TITLE_ROWS]) if _is_data(cells)), None)


def find_layout(head: Sequence[Row], separator: str, options: Options, notes: list[str]) -> Layout:
    rows = [cells for _, cells in head]
    start = first_data_row(rows)
    if start is None:
        raise Unreadable("no row holds a time and four prices" if rows else "it is empty")
    sample, width = _sample_of(rows[start:])
    names = _given_names(options.columns, width) if options.columns else column_roles(rows[:start], width)

    headings = column_headings(rows[:start], width)
    time = _choose_time(sample, names, headings, options, notes)
    if not options.columns and any("homeNotional" in cells for cells in rows[:start]):
        time = replace(time, is_close=True)  # BitMEX dates a candle by its close, under the heading `timestamp`
    body = [cells for cells in rows[start:] if len(cells) >= width]
    read_time = _time_reader(time, body, rows[:start], time.heading(headings), options, notes)
    if options.shuns_unix_times and time.kind != "epoch":
        _check_against_unix_times(time, read_time, body, names)
    # A first candle that is damaged must be refused, not passed over as a title.
    while start and _is_damaged_data(rows[start - 1], time, width):
        start -= 1
    numeric = _numeric_columns(sample, body, names, time)
    mark = options.decimal or _decimal_mark(rows[start:], numeric, names, separator)
    in_order = _oldest_first(sample, time, read_time.day_first)
    prices, volume = _choose_figures(in_order, numeric, names, headings, mark, options, notes)
    return Layout(start, width, names, time, read_time, prices, volume, mark)


def _sample_of(rows: Sequence[list[str]]) -> tuple[list[list[str]], int]:
    """The first rows of the usual width, and that width."""
    sample = [cells for cells in rows[:_SAMPLE] if _is_data(cells)]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise Unreadable(f"it has over {MAX_COLUMNS} columns")
    return [cells for cells in sample if len(cells) == width], width


def _oldest_first(sample: list[list[str]], time: TimeColumn, day_first: bool) -> list[list[str]]:
    dated = {when: cells for cells in sample if (when := TimeReader(time.kind, day_first).read(time.cell(cells)))}
    return [dated[when] for when in sorted(dated)] or sample


def _numeric_columns(
    sample: Sequence[list[str]], body: Sequence[list[str]], names: Sequence[set[str]], time: TimeColumn
) -> list[int]:
    def is_time(at: int) -> bool:
        return at in (time.at, time.clock_at) or "time" in names[at] or _is_second_time(sample, at)

    def holds_numbers(at: int) -> bool:
        # A volume may be missing for long, but the prices are in the sample.
        return _holds_numbers(sample[:30] if names[at] & {*PRICES, "price"} else chain(sample, body), at)

    numeric = [at for at in range(len(names)) if not is_time(at) and holds_numbers(at)]
    volumes = [at for at, name in enumerate(names) if "volume" in name]
    if any(at in numeric and "derived" not in names[at] for at in volumes):
        return numeric
    # It may start later still.
    return sorted({*numeric, *(at for at in volumes if all(is_missing(cells[at]) for cells in body))})


def _decimal_mark(rows: Sequence[list[str]], numeric: list[int], names: Sequence[set[str]], separator: str) -> str:
    telling = [at for at in numeric if names[at] & {*PRICES, "price", "volume"}] or numeric
    return decimal_mark((cells[at] for cells in rows if len(cells) >= len(names) for at in telling), separator)


def _choose_figures(
    rows: Sequence[list[str]],
    numeric: Sequence[int],
    names: list[set[str]],
    headings: Sequence[str],
    mark: str,
    options: Options,
    notes: list[str],
) -> tuple[tuple[int, ...], Volume | None]:
    if given := options.columns:
        return tuple(map(given.index, PRICES)), Volume(given.index("volume")) if "volume" in given else None
    figures = {at: [float(parse_number(cells[at], mark) or 0) for cells in rows] for at in numeric}
    prices = choose_prices(figures, names, notes)
    return prices, choose_volume(figures, names, prices, headings, notes)


def _is_data(cells: Sequence[str]) -> bool:
    numbers = sum(map(looks_numeric, cells[:MAX_COLUMNS]))
    if numbers < 4:
        return False
    return any(
        times.is_text_time(cell) or (numbers > 4 and (times.is_epoch(cell) or times.is_day_count(cell)))
        for cell in cells[:MAX_COLUMNS]
    )


def _is_damaged_data(cells: Sequence[str], time: TimeColumn, width: int) -> bool:
    if len(cells) <= time.at or 2 * sum(bool(cell.strip()) for cell in cells) <= width:
        return False
    is_numbered_heading = [cell.strip() for cell in cells if cell.strip()] == [
        str(at) for at in range(sum(map(bool, cells)))
    ]
    return not is_numbered_heading and (_KINDS[time.kind](cells[time.at]) or sum(map(looks_numeric, cells)) >= 4)


def _given_names(columns: Sequence[str], width: int) -> list[set[str]]:
    if len(columns) > width:
        raise Unreadable(f"--columns names {len(columns)} columns, but it has {width}")
    special = {"date": {"time"}, "close_time": {"time", "close"}, "-": set()}
    return [special.get(name, {name}) for name in (*columns, *"-" * (width - len(columns)))]


def _mostly(test: Callable[[str], bool], sample: Sequence[list[str]], at: int) -> bool:
    return sum(test(cells[at]) for cells in sample[:30]) > 0.7 * len(sample[:30])


def _holds_numbers(rows: Iterable[list[str]], at: int) -> bool:
    return _mostly(looks_numeric, list(islice((cells for cells in rows if not is_missing(cells[at])), 30)), at)


_KINDS: dict[str, Callable[[str], bool]] = {
    "text": times.is_text_time,
    "epoch": times.is_epoch,
    "day count": times.is_day_count,
}


def _choose_time(
    sample: Sequence[list[str]], names: Sequence[set[str]], headings: Sequence[str], options: Options, notes: list[str]
) -> TimeColumn:
    given = options.columns is not None
    columns = (_as_times(at, sample, names) for at, name in enumerate(names) if "time" in name or not given)
    ranked = [
        (rank, column)
        for column in filter(None, columns)
        if (rank := _rank(column, sample, names[column.at], "" if given else headings[column.at]))
    ]
    if not ranked:
        raise Unreadable("no column holds a time. If one does, name it with --columns")
    _, chosen = min(ranked, key=lambda pair: (options.shuns_unix_times and pair[1].kind == "epoch", pair[0]))
    if len(ranked) > 1 and not given and not is_plain_time(heading := headings[chosen.at]):
        notes.append(f"Of its columns of times, {heading!r} was taken for the candles'. If not, give --columns.")
    return chosen


def _as_times(at: int, sample: Sequence[list[str]], names: Sequence[set[str]]) -> TimeColumn | None:
    name = names[at]
    kind = next((kind for kind, test in _KINDS.items() if _mostly(test, sample, at)), None)
    may_be_a_price = kind == "day count" and "time" not in name and bool(at or name)
    if kind is None or name & {"high", "low", "volume"} or may_be_a_price:
        return None
    return _with_clock(TimeColumn(at, kind, is_close="close" in name), sample, names)


def _rank(column: TimeColumn, sample: Sequence[list[str]], name: set[str], heading: str) -> tuple[float, ...] | None:
    """The least is the likeliest to date the candles. None if it holds no times after all."""
    for day_first in (False, True):
        reader = TimeReader(column.kind, day_first)
        if seconds := [when for cells in sample if (when := reader.read(column.cell(cells)))]:
            break
    # A volume or a price can pass for a time, but doesn't step like one.
    may_be_a_figure = column.at > 0 and looks_numeric(sample[0][column.at]) and "time" not in name
    if not seconds or (may_be_a_figure and not _steps_evenly(seconds)):
        return None
    repeats, is_plain = len(set(seconds)) < len(seconds) / 2, is_plain_time(heading)
    unfit = repeats, is_other_time(heading), not _steps_evenly(seconds), column.is_close
    doubts = not (is_plain and "open" in name), reader.saw_no_zone and not says_utc(heading), not is_plain
    # The earliest is the last resort: too early a date would show machines the future.
    return *unfit, *doubts, min(seconds)


def _check_against_unix_times(
    time: TimeColumn, read_time: TimeReader, rows: Sequence[list[str]], names: Sequence[set[str]]
) -> None:
    """Dates that stand in for rounded Unix times may be local ones. The times that are intact show it."""
    dates, unix = TimeReader(time.kind, read_time.day_first, read_time.zone), TimeReader("epoch")
    for at in (at for at, name in enumerate(names) if name == names[time.at] or at == 0):
        pairs = ((unix.read(cells[at]), dates.read(time.cell(cells))) for cells in rows)
        shifts = Counter(round(date - exact) for exact, date in pairs if exact and date and exact % ROUNDED_SECONDS)
        if shifts and (shift := shifts.most_common(1)[0][0]) and shift % 900 == 0:
            raise Unreadable(
                f"a spreadsheet has rounded some of its Unix times, and its dates are {shift / 3600:+g} hours from "
                "the others. Name the dates' zone with --timezone"
            )


def _is_second_time(sample: Sequence[list[str]], at: int) -> bool:
    reader = TimeReader("epoch")
    seconds = [when for cells in sample[:30] if (when := reader.read(cells[at]))]
    return len(seconds) == len(sample[:30]) and _steps_evenly(seconds)


def _steps_evenly(seconds: Sequence[float]) -> bool:
    steps = Counter(round(abs(later - earlier)) for earlier, later in pairwise(seconds))
    return sum(count for step, count in steps.items() if step and step % 60 == 0) > steps.total() / 2


def _with_clock(column: TimeColumn, sample: Sequence[list[str]], names: Sequence[set[str]]) -> TimeColumn:
    if column.kind != "text" or not _mostly(times.is_date_only, sample, column.at):
        return column
    for at in sorted(range(len(names)), key=lambda at: (abs(at - column.at), -at))[1:]:
        bare = "time" in names[at]
        if _mostly(lambda cell: times.is_time_of_day(cell, bare_digits=bare), sample, at):  # noqa: B023
            longest = max(len(cells[at].strip()) for cells in sample)
            digits = longest + longest % 2 if sample[0][at].strip().isdigit() else 0
            return TimeColumn(column.at, column.kind, at, digits, column.is_close or "close" in names[at])
    return column


def _time_reader(
    column: TimeColumn,
    rows: Sequence[list[str]],
    titles: Sequence[list[str]],
    heading: str,
    options: Options,
    notes: list[str],
) -> TimeReader:
    cells = [column.cell(row) for row in rows]
    day_first = bool(options.day_first)
    if options.day_first is None and column.kind == "text" and times.needs_day_order(cells[:_SAMPLE]):
        day_first = times.choose_day_order(cells, notes)
    probe = TimeReader(column.kind, day_first)
    seconds = [when for cell in cells[:_SAMPLE] if (when := probe.read(cell))]
    falls = sum(later < earlier for earlier, later in pairwise(seconds))
    zone = options.zone or (_stated_zone(titles, heading, notes) if probe.saw_no_zone else None)
    if probe.saw_no_zone and zone is not UTC and says_utc(heading):
        notes.append(f"Its times are headed {heading!r}, and were read in {zone} all the same, as --timezone says.")
    return TimeReader(column.kind, day_first, zone, newest_first=2 * falls >= len(seconds))


def _stated_zone(titles: Sequence[list[str]], heading: str, notes: list[str]) -> tzinfo | None:
    """The times' own heading counts before any other, and before a title."""
    if says_utc(heading):
        return UTC
    text = " ".join(cell for cells in titles for cell in cells).replace("_ET", " ET")
    if (stated := _STATED_ZONE.search(f"{heading} {text}")) and (zone := find_zone(stated[0])):
        notes.append(f"Its times were read in {stated[0]}, as its heading says. If not, give --timezone.")
        return zone
    if vague := _VAGUE_ZONE.search(text) or _ZONE_WORD.search(in_capitals(heading)):
        raise Unreadable(
            f"its heading says that times are in {vague[0]!r}. Name that zone with --timezone, such as America/New_York"
        )
    return None
