"""What a person can tell the reader about a file."""

import re
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo

from app.system.errors import BadInput

PRICES = ("open", "high", "low", "close")
COLUMN_NAMES = ("time", "date", "close_time", *PRICES, "volume")
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d{1,2})(?::?([0-5]\d))?", re.IGNORECASE | re.ASCII)


class Unreadable(Exception):
    """Something in a file that can't be read, or can be read in two ways. The caller adds the file's name."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        self.problem, self.line = problem, line


@dataclass(frozen=True, kw_only=True)
class Options:
    zone: tzinfo | None = None  # of times that state none
    columns: tuple[str, ...] | None = None  # one of COLUMN_NAMES for each column, or "-"
    day_first: bool | None = None
    decimal: str | None = None  # "." or ","
    coin: str | None = None  # the one to take from a file that holds several
    likely_coin: str | None = None  # without `coin`, the one that a table which names none will be taken for
    shuns_unix_times: bool = False  # once they have been found rounded

    @classmethod
    def parse(
        cls, zone: str | None, columns: str | None, day_first: bool | None, decimal: str | None, coin: str | None = None
    ) -> "Options":
        found = None if zone is None else find_zone(zone)
        if zone is not None and found is None:
            raise BadInput(f"--timezone: {zone!r} is no time zone. Write it as Europe/Madrid, UTC or +02:00.")
        marks = {None: None, "point": ".", ".": ".", "comma": ",", ",": ","}
        if decimal not in marks:
            raise BadInput("--decimal must be `point` or `comma`.")
        named = None if columns is None else _columns(columns)
        return cls(zone=found, columns=named, day_first=day_first, decimal=marks[decimal], coin=coin)


def find_zone(name: str) -> tzinfo | None:
    name = name.strip()
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(offset if match[1] == "+" else -offset) if offset <= timedelta(hours=14) else None
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def _columns(text: str) -> tuple[str, ...]:
    names = tuple(name.strip().lower() for name in text.split(","))
    names = tuple("-" if name in ("", "_", "skip") else name for name in names)
    used = [name for name in names if name != "-"]
    has_time = not {"time", "date", "close_time"}.isdisjoint(used)
    if not set(PRICES) <= set(used) <= set(COLUMN_NAMES) or len(set(used)) < len(used) or not has_time:
        raise BadInput(
            "--columns names the file's columns in order, such as time,low,high,open,close,volume. It needs a time and "
            f"the four prices, once each. The names are {', '.join(COLUMN_NAMES)}, and - for a column to leave out."
        )
    return names
