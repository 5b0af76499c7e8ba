"""Times as files spell them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import pairwise
from operator import attrgetter

from app.candles.reader.options import Unreadable, find_zone

DAY_SECONDS = 86_400
ROUNDED_SECONDS = 1000  # a Unix time that a spreadsheet has cut to seven digits or fewer is a multiple of this
_LAST = 4_102_444_800  # 2100-01-01
_UNIX_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_MONTH_NAMES = (
    "january enero|february febrero|march marzo|april abril|may mayo|june junio|july julio|august agosto|"
    "september septiembre setiembre|october octubre|november noviembre|december diciembre"
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES.split("|"), 1)
    for name in names.split()
    for length in (3, 4, len(name))
}
_CLOCK = (
    r"(?P<hour>\d{1,2})(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,](?P<part>\d{1,9}))?)?)?"
    r"[ -]?(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<zone>z|(?:utc|gmt)? ?[+-]\d{1,2}(?::?\d\d)?|utc|gmt)?(?: utc| \(.*\))?"
)
_DATE = (
    r"(?:[a-z]{3,9}\.?,? )??(?:(?P<compact>(?:19|20)\d{6})"
    r"|(?P<first>\d{4}|\d{1,2}|[a-z]{3,10})(?:st|nd|rd|th)?(?:[-/.]|\.? (?:de )?)"
    r"(?P<middle>\d{1,2}|[a-z]{3,10})(?:st|nd|rd|th)?(?:\.?[-/]|\.|\.?,? (?:de )?)(?P<last>\d{4}|\d{1,2}))"
)
_STAMP = re.compile(rf"{_DATE}(?:(?:t|,? |_| - | at |(?<=\d{{8}})){_CLOCK})?", re.ASCII)
_TIME_OF_DAY = re.compile(_CLOCK, re.ASCII)
_ISO_COLUMN = re.compile(
    r"(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-](?:0\d|1[0-3]):[0-5]\d)?)?;)+", re.ASCII
)
_PLAIN_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_GROUPED = re.compile(r"\d{1,3}([,. '])\d{3}(?:\1\d{3}){2,5}", re.ASCII)
_NUMBER = re.compile(r"\d{1,19}(?:[.,]\d{1,15})?(?:e\+?\d{1,2})?", re.ASCII)


def fold_text(text: str) -> str:
    """Lower case, without accents, and with single spaces."""
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return " ".join(text.lower().split())


def _tidy(cell: str) -> str:
    return fold_text(cell[:80]).strip("'")


def is_text_time(cell: str) -> bool:
    return any(_from_text(_tidy(cell), day_first) for day_first in (False, True))


def is_date_only(cell: str) -> bool:
    match = _STAMP.fullmatch(_tidy(cell))
    return match is not None and not any(int(match[part] or 0) for part in ("hour", "minute")) and not match["zone"]


def is_time_of_day(cell: str, *, bare_digits: bool) -> bool:
    text = _tidy(cell)
    return (bare_digits and text.isdigit() and len(text) <= 6) or (
        bool(_TIME_OF_DAY.fullmatch(text)) and bool(re.search("[:m]", text))
    )


def is_epoch(cell: str) -> bool:
    return _from_epoch(_tidy(cell)) is not None


def is_day_count(cell: str) -> bool:
    """A spreadsheet's own number for a date, which it saves when a cell has lost its format."""
    return _from_day_count(_tidy(cell)) is not None


def _from_epoch(text: str) -> datetime | None:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by size: one download can change between them."""
    if _GROUPED.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text.replace(",", "."))
    while number >= _LAST:
        number /= 1000
    return datetime.fromtimestamp(float(number), UTC) if number >= 3e8 else None


def _from_day_count(text: str) -> datetime | None:
    days = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else 0
    return _SPREADSHEET_EPOCH + timedelta(minutes=round(days * 1440)) if 30_000 < days < 73_000 else None


def _date_parts(match: re.Match[str], day_first: bool) -> tuple[str, str, str]:
    """The year, the month and the day."""
    if compact := match["compact"]:
        return compact[:4], compact[4:6], compact[6:]
    first, middle, last = match["first"], match["middle"], match["last"]
    if len(first) == 4 and first.isdigit():
        return first, middle, last
    if middle.isalpha() or (day_first and first.isdigit()):
        return last, middle, first
    return last, first, middle


def _from_text(text: str, day_first: bool) -> datetime | None:
    match = _STAMP.fullmatch(text)
    if match is None:
        return None
    year, month, day = _date_parts(match, day_first)
    hour, zone = int(match["hour"] or 0), find_zone(match["zone"]) if match["zone"] else None
    is_impossible = (match["half"] and hour > 12) or (match["zone"] and zone is None) or len(year) == 1
    if is_impossible:
        return None
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "p")
    try:
        full_year = int(year) if len(year) == 4 else int(year) + (2000 if int(year) < 70 else 1900)
        midnight = datetime(full_year, _MONTHS.get(month) or int(month), int(day), tzinfo=zone)
        if hour == 24 and not int(match["minute"] or 0):
            return midnight + timedelta(days=1)
        micro = int((match["part"] or "").ljust(6, "0")[:6])
        return midnight.replace(
            hour=hour, minute=int(match["minute"] or 0), second=int(match["second"] or 0), microsecond=micro
        )
    except (ValueError, OverflowError):
        return None


def needs_day_order(cells: Sequence[str]) -> bool:
    matches = (_STAMP.fullmatch(_tidy(cell)) for cell in cells)
    return any(m and m["first"] and len(m["first"]) < 3 and m["middle"].isdigit() for m in matches)


def choose_day_order(cells: Sequence[str], notes: list[str]) -> bool:
    """Whether the day comes first: by dates that exist in only one order, or else by which order leaves no holes."""
    month_first, day_first = ([_from_text(_tidy(cell), order) for cell in cells] for order in (False, True))
    if month_first.count(None) != day_first.count(None) or month_first == day_first:
        return day_first.count(None) < month_first.count(None)
    by_month, by_day = _density(month_first), _density(day_first)
    example = next(cell for cell, one, other in zip(cells, month_first, day_first, strict=True) if one != other).strip()
    if max(by_month, by_day) < 3 * min(by_month, by_day):
        raise Unreadable(f"in {example!r} the day could come first or second. Give --day-first or --month-first")
    order, option = ("day/month", "--month-first") if by_day > by_month else ("month/day", "--day-first")
    notes.append(
        f"Dates such as {example!r} were read as {order}, which leaves the fewest holes. If not, give {option}."
    )
    return by_day > by_month


def _density(times: Sequence[datetime | None]) -> float:
    seconds = sorted({time.replace(tzinfo=UTC).timestamp() for time in times if time})
    steps = [later - earlier for earlier, later in pairwise(seconds)]
    return min(steps) * len(steps) / sum(steps) if steps else 1.0


def _whole_epochs(cells: Sequence[str]) -> list[float] | None:
    cells = [cell.removesuffix(".0") for cell in cells] if cells[0].endswith(".0") else cells
    digits = "".join(cells)
    if not (digits.isascii() and digits.isdigit() and all(cells) and max(map(len, cells)) <= 19):
        return None
    scale = 1000 ** max((len(cells[0]) - 8) // 3, 0)
    seconds = [each / scale for each in map(int, cells)]
    return seconds if min(seconds) >= 3e8 and max(seconds) < _LAST else None


def _iso_times(cells: Sequence[str]) -> list[datetime] | None:
    """`fromisoformat` alone is too lenient: it takes 10:00,30 for a third of a second past ten."""
    if _ISO_COLUMN.fullmatch(joined := ";".join(cells) + ";") and joined.count(";") == len(cells):
        with suppress(ValueError):
            return list(map(datetime.fromisoformat, cells))
    return None


def _dates_and_clocks(cells: Sequence[str], day_first: bool) -> list[datetime] | None:
    """Minutes share their dates, so each date is parsed once."""
    dates, _, clocks = zip(*(cell.rpartition(" ") for cell in cells), strict=True)
    midnights, since = {}, {}
    for clock in set(clocks):
        if (match := _PLAIN_CLOCK.fullmatch(clock)) is None:
            return None
        since[clock] = timedelta(0, int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0))
    for date in set(dates):
        if (midnight := _from_text(_tidy(f"{date} 00:00:00"), day_first)) is None or midnight.tzinfo or len(date) > 60:
            return None
        midnights[date] = midnight
    return [midnights[date] + since[clock] for date, clock in zip(dates, clocks, strict=True)]


@dataclass
class TimeReader:
    """One column's cells as Unix seconds."""

    kind: str  # "text", "epoch" or "day count"
    day_first: bool = False
    zone: tzinfo | None = None
    newest_first: bool = False
    saw_no_zone: bool = False
    _repeated: Counter[datetime] = field(default_factory=Counter)

    def read_all(self, cells: Sequence[str]) -> list[float] | None:
        """What `read` gives for each, but sooner. None, with nothing noted, if one of them is no time."""
        if self.kind == "epoch" and (seconds := _whole_epochs(cells)):
            return seconds
        quick = self.kind == "text" and (_iso_times(cells) or _dates_and_clocks(cells, self.day_first))
        times = quick or list(filter(None, map(self._parse, cells)))
        years = set(map(attrgetter("year"), times))
        if len(times) < len(cells) or not 1970 < min(years) <= max(years) < 2100:
            return None
        if all(map(attrgetter("tzinfo"), times)):
            return list(map(datetime.timestamp, times))
        if self.zone in (None, UTC) and not any(map(attrgetter("tzinfo"), times)):
            self.saw_no_zone = True
            return [(time - _UNIX_EPOCH).total_seconds() for time in times]
        return list(map(self._seconds, times))

    def read(self, cell: str) -> float | None:
        time = self._parse(cell)
        return self._seconds(time) if time and 1970 < time.year < 2100 else None

    def _parse(self, cell: str) -> datetime | None:
        text = _tidy(cell)
        if self.kind == "text":
            return _from_text(text, self.day_first)
        return _from_epoch(text) if self.kind == "epoch" else _from_day_count(text)

    def _seconds(self, time: datetime) -> float:
        if time.tzinfo is not None:
            return time.timestamp()
        self.saw_no_zone = True
        local = time.replace(tzinfo=self.zone or UTC)
        if self.zone is not None and local.utcoffset() != local.replace(fold=1).utcoffset():
            # When the clocks go back an hour comes twice, and only the order of the rows says which is which.
            local = local.replace(fold=(self._repeated[time] + self.newest_first) % 2)
            self._repeated[time] += 1
        return local.timestamp()
