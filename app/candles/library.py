"""Adding candles to a `--data` folder, from a file or from the venue."""

import heapq
import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import islice
from operator import itemgetter
from pathlib import Path

from app.candles.listing import candle_files
from app.candles.reader import CandleFile, read_candle_file
from app.candles.reader.ordering import spelled
from app.candles.reader.source import MAX_BYTES, MAX_ROWS
from app.candles.reader.times import DAY_SECONDS
from app.rules.money import plain, trimmed
from app.rules.series import HOUR_SECONDS, Series
from app.system.clock import Clock
from app.system.errors import BadInput
from app.system.file_lock import Held, take_lock
from app.system.files import durable_file
from app.system.retries import retry
from app.venues.base import PAGE_CANDLES, Venue, VenueError

_HEADER = "time,open,high,low,close,volume\n"
_WAIT_SECONDS = 600
_DONE = "# done up to "
_RETRY_SECONDS = (1, 2, 4, 8, 16)

Dated = Iterable[tuple[int, str]]
"""Rising times, each with its five figures in their shortest spelling."""


def file_for(folder: Path, coin: str, interval: int) -> Path:
    path = folder / f"{coin}-{'1h' if interval == HOUR_SECONDS else f'{interval // 60}m'}.csv"
    other = candle_files(folder).get(coin, {}).get(interval, path) if folder.is_dir() else path
    if other != path:
        raise BadInput(
            f"{other} already holds such candles. Choose another folder, or move that file out and import it too."
        )
    return path


def _dated(candles: Series) -> Dated:
    for time, candle in candles.items():
        figures = (candle.open, candle.high, candle.low, candle.close, candle.volume)
        yield time, ",".join(map(plain, map(trimmed, figures)))


@lru_cache(maxsize=1440)
def _clock(seconds: int) -> str:
    return spelled(seconds)[10:]


@lru_cache(maxsize=1)
def _date(days: int) -> str:
    return spelled(days * DAY_SECONDS)[:10]


def _line(time: int, figures: str) -> str:
    return f"{_date(time // DAY_SECONDS)}{_clock(time % DAY_SECONDS)},{figures}\n"


def _merged(path: Path, old: Dated, new: Dated, replace: bool) -> Dated:
    previous = 0, ""
    # Of two candles for one time, the new one comes first.
    for row in heapq.merge(new, old, key=itemgetter(0)):
        if row[0] != previous[0]:
            yield (previous := row)
        elif row != previous and not replace:
            raise BadInput(
                f"{path} already has another candle for {spelled(row[0])}, and was left as it is. Give "
                "--replace to overwrite."
            )


def _turn_to_write(folder: Path) -> ExitStack:
    """Each writer reads a file, merges and replaces it, so of two at once, the later would undo the earlier."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return take_lock(folder / ".lock", _WAIT_SECONDS)
    except Held:
        raise BadInput(f"Another import has been writing to {folder} for ten minutes. Nothing was added.") from None
    except OSError as error:
        raise BadInput(f"{folder} can't be written: {error}.") from None


def _add(drafts: ExitStack, path: Path, interval: int, new: Dated, replace: bool) -> int:
    """The file gets `new` in it when `drafts` closes without an error. Gives its count of candles."""
    old = read_candle_file(path, named_interval=interval) if path.exists() else None
    if old and old.interval != interval:
        raise BadInput(f"{path} holds candles of another length than its name says. Move it away.")
    file, count = drafts.enter_context(durable_file(path)), 0
    file.write(_HEADER.encode())
    for time, figures in _merged(path, old.rows(), new, replace) if old else new:
        file.write(_line(time, figures).encode())
        count += 1
    if count > MAX_ROWS or file.tell() > MAX_BYTES:
        raise BadInput(
            f"{path} would be over the limit of {MAX_ROWS:,} candles or {MAX_BYTES >> 30} GB, and was left as it is. "
            "Choose another folder."
        )
    file.flush()  # a full disk must show before any other file is replaced
    return count


def import_file(file: CandleFile, coin: str, folder: Path, *, replace: bool = False) -> dict[Path, int]:
    """Write its hours, and its finer candles too if they can give quotes. Return each file's count of candles."""
    hours = file.hours()
    if not hours:
        raise BadInput(f"{file.path} doesn't cover one whole hour. Download more of it.")
    parts: dict[int, Dated] = {HOUR_SECONDS: _dated(file.hourly(hours))}
    if file.interval and file.interval % 60 == 0 and file.interval <= 720:
        parts[file.interval] = file.rows()
    paths = {interval: file_for(folder, coin, interval) for interval in parts}
    with _turn_to_write(folder), ExitStack() as drafts:
        return {path: _add(drafts, path, interval, parts[interval], replace) for interval, path in paths.items()}


class Download:
    """One coin's closed candles from `start` up to `end`. Pages gather in a side file, so that it can be resumed."""

    def __init__(self, folder: Path, coin: str, interval: int, start: datetime, end: datetime) -> None:
        self.path = file_for(folder, coin, interval)
        self._coin, self._interval = coin, interval
        first, last = int(start.timestamp()), (int(end.timestamp()) // interval - 1) * interval
        self._side = self.path.with_name(f".{self.path.name}.from-{first}")
        done = self._tidy_side_file()
        old = read_candle_file(self.path, named_interval=interval) if self.path.exists() else None
        self._have = old.times if old else ()
        self.begins: datetime | None = None  # the file's first candle, once it has run
        span = PAGE_CANDLES * interval
        pages = (
            range(at, min(at + span, last + 1), interval) for at in range(max(first, done + interval), last + 1, span)
        )
        self.pages = [page for page in pages if len(self._held(page)) < len(page)]

    def _held(self, page: range) -> Sequence[int]:
        return self._have[bisect_left(self._have, page[0]) : bisect_right(self._have, page[-1])]

    def run(self, venue: Venue, clock: Clock, on_page: Callable[[], None]) -> int:
        """Return how many candles were added."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._side.open("a", newline="") as side:
            for page in self.pages:
                candles, held = self._fetch(venue, clock, page), set(self._held(page))
                side.write("".join(_line(time, figures) for time, figures in _dated(candles) if time not in held))
                side.write(f"{_DONE}{page[-1]}\n")
                side.flush()
                on_page()
        added = sum(1 for _ in self._gathered())
        earliest = [*self._have[:1], *(time for time, _ in islice(self._gathered(), 1))]
        self.begins = datetime.fromtimestamp(min(earliest), UTC) if earliest else None
        if added:
            with _turn_to_write(self.path.parent), ExitStack() as drafts:
                _add(drafts, self.path, self._interval, self._gathered(), replace=True)
        self._side.unlink()
        return added

    def _fetch(self, venue: Venue, clock: Clock, page: range) -> Series:
        fetch = partial(venue.candles, self._coin, page[0], page[-1], self._interval)
        return retry(fetch, _RETRY_SECONDS, clock.sleep, errors=VenueError)

    def _gathered(self) -> Dated:
        with self._side.open() as side:
            for line in side:
                if not line.startswith(_DONE):
                    time, figures = line.rstrip().split(",", 1)
                    yield int(datetime.fromisoformat(time).timestamp()), figures

    def _tidy_side_file(self) -> int:
        """Drop a page that was being written when the last run ended, and return how far that run got."""
        kept = self._side.read_bytes() if self._side.exists() else b""
        kept = kept[: kept.rfind(b"\n") + 1]
        mark = kept.rfind(_DONE.encode())
        end = kept.index(b"\n", mark) + 1 if mark >= 0 else 0
        if self._side.exists():
            os.truncate(self._side, end)
        return int(kept[mark + len(_DONE) : end]) if end else 0
