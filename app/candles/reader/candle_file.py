"""A file's candles in order, each under the time at which it opened."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from app.candles.reader.figures import Figures
from app.candles.reader.options import Options, Unreadable
from app.candles.reader.ordering import RoundedTimes, in_order, length_name, spelled
from app.candles.reader.rows import TOO_LARGE, Rows, read_rows
from app.candles.reader.source import UNPACKING_ERRORS, Source, sources
from app.candles.reader.symbols import (
    SeveralSymbols,
    Table,
    best_symbol,
    doubt_about,
    other_quote,
    stablecoin_note,
    stated_symbol,
)
from app.candles.reader.times import DAY_SECONDS
from app.rules.records import Candle
from app.rules.series import HOUR_SECONDS, Series
from app.system.errors import BadInput
from app.system.text import printable

_BATCH = 5000

Opener = Callable[[Path], Iterator[Source]]


@dataclass(frozen=True)
class Gap:
    first: int  # the opens of the first and last candles that are missing
    last: int
    missing: int


@dataclass(frozen=True)
class CandleFile:
    path: Path
    times: Sequence[int]  # opens, in Unix seconds, rising
    figures: Figures
    interval: int | None  # None for months, or for a single candle
    notes: tuple[str, ...]  # what was assumed or passed over, for the person to check
    symbol: str | None = None  # what the file itself calls its coin

    def candle(self, index: int) -> Candle:
        return self.figures.candle(index % len(self.times))

    def between(self, first: int, last: int) -> range:
        """The indexes of the candles that open from `first` to `last`."""
        return range(bisect_left(self.times, first), bisect_right(self.times, last))

    def series(self, first: int = 0, last: int = 1 << 40) -> Series:
        span, series = self.between(first, last), dict[int, Candle]()
        for start in span[::_BATCH]:
            stop = min(start + _BATCH, span.stop)
            series.update(zip(self.times[start:stop], self.figures.candles(start, stop), strict=True))
        return series

    def rows(self) -> Iterator[tuple[int, str]]:
        """Each time, with its figures as a folder's files have them."""
        for start in range(0, len(self.times), _BATCH):
            times = self.times[start : start + _BATCH]
            yield from zip(times, self.figures.shortest(start, start + len(times)), strict=True)

    def gaps(self) -> Iterator[Gap]:
        if step := self.interval:
            for earlier, later in pairwise(self.times):
                if later - earlier > step and (missing := round((later - earlier) / step) - 1):
                    yield Gap(earlier + step, later - step, missing)

    def opens(self, first: int, last: int) -> dict[int, Decimal]:
        span = self.between(first, last)
        opens = self.figures.cells(span.start, span.stop)[::5]
        return dict(zip(self.times[span.start : span.stop], map(Decimal, opens), strict=True))

    def why_not_playable(self) -> str | None:
        if len(self.times) < 2 and self.interval is None:
            return "it has one candle, which doesn't show how long a candle is"
        if self.interval is None or self.interval > HOUR_SECONDS:
            return f"the league decides every hour, and {length_name(self.interval)} candles can't be split into hours"
        if HOUR_SECONDS % self.interval or self.times[0] % self.interval:
            return f"its candles don't add up to whole hours of UTC: one opens at {spelled(self.times[0])}"
        return None

    def hours(self) -> Sequence[int]:
        """The hours that it has candles for, less a first or last one that finer candles cover only in part."""
        if reason := self.why_not_playable():
            raise BadInput(f"{self.path} can be checked but not played: {reason}. Download hourly or finer candles.")
        if self.interval == HOUR_SECONDS:
            return self.times
        hours, at, ends = [], 0, self.times[-1] + (self.interval or 0)
        while at < len(self.times):
            hour = self.times[at] - self.times[at] % HOUR_SECONDS
            if self.times[0] <= hour <= ends - HOUR_SECONDS:
                hours.append(hour)
            at = bisect_left(self.times, hour + HOUR_SECONDS, at)
        return hours

    def hourly(self, hours: Sequence[int]) -> Series:
        """The candles of a run of `hours()`, summed from finer ones where need be."""
        if self.interval == HOUR_SECONDS and hours:
            return self.series(hours[0], hours[-1])
        spans = {hour: self.between(hour, hour + HOUR_SECONDS - 1) for hour in hours}
        return {hour: self.figures.summed(span.start, span.stop) for hour, span in spans.items()}


class SeveralCoins(BadInput):
    def __init__(self, path: Path, symbols: set[str], wanted: str | None) -> None:
        self.symbols = sorted(symbols)
        listed = ", ".join(map(repr, self.symbols[:8])) + (" and more" if len(symbols) > 8 else "")
        advice = f"None of them is {wanted}" if wanted else "Choose one with --coin"
        super().__init__(f"{path}: it holds several coins or instruments: {listed}. {advice}.")


def read_candle_file(path: Path, options: Options | None = None, named_interval: int | None = None) -> CandleFile:
    """`named_interval` is the length that the file's name gives, which counts where its times fit it."""
    return read_candle_files([path], options, named_interval)


def read_candle_files(
    paths: Sequence[Path], options: Options | None = None, named_interval: int | None = None, opener: Opener = sources
) -> CandleFile:
    """As one file. `opener` may give sources that are no files, and then the paths only name them."""
    options = options or Options()
    with suppress(SeveralSymbols):
        return _read(paths, opener, options, named_interval, None)
    symbols: set[str] = set()
    for path in paths:
        with _blaming(path):
            symbols.update(*(Table(source).symbols() for source in opener(path)))
    if options.coin is None or (symbol := best_symbol(symbols, options.coin)) is None:
        raise SeveralCoins(paths[0], symbols, options.coin)
    return _read(paths, opener, options, named_interval, symbol)


@contextmanager
def _blaming(path: Path, place: Callable[[], str] = lambda: "line") -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise BadInput(f"{path}{'' if error.line is None else f', {place()} {error.line}'}: {error.problem}.") from None
    except UNPACKING_ERRORS as error:
        raise BadInput(f"{path} is damaged or cut short, and can't be unpacked ({error}). Download it again.") from None
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror or error}.") from None


@dataclass
class _Reading:
    """What has been read so far, from one source or several."""

    rows: Rows = field(default_factory=Rows)
    notes: list[str] = field(default_factory=list)
    starts: list[tuple[int, str]] = field(default_factory=list)  # each source's first row, and how its rows are named
    first_places: dict[str, str] = field(default_factory=dict)  # of each remark
    closing: set[bool] = field(default_factory=set)  # whether a source dates its candles by their closes
    no_zone: bool = False
    place: str = "line"

    def take(self, source: Source, prefix: str, options: Options, symbol: str | None) -> None:
        rows, notes = self.rows, self.notes
        self.place = f"{source.member!r}, {source.unit}" if source.member else source.unit
        # With --columns, the person has said which of several sets of prices to take.
        table = Table(source, by_headings=options.columns is None, coin=options.coin or options.likely_coin)
        if table.beside:
            notes.append(f"Of its sets of prices, that headed {table.beside} was taken. If not, give --columns.")
        if source.member and source.unit == "row" and not table.has_candles:
            notes.append(f"The sheet {source.member!r} holds no candles, and was passed over.")
        elif chosen := table.rows_of(symbol) if symbol else table.only_rows(rows.symbols):
            self.starts.append((len(rows.figures), prefix + self.place))
            layout = read_rows(replace(source, rows=chosen), options, rows, notes)
            self.first_places = dict.fromkeys(rows.remarks, prefix + self.place) | self.first_places
            self.closing.add(layout.time.is_close)
            self.no_zone |= layout.read_time.saw_no_zone and layout.read_time.zone is None

    def where(self, index: int) -> str:
        return f"{next(name for start, name in reversed(self.starts) if start <= index)} {self.rows.lines[index]}"

    def as_file(self, path: Path, options: Options, named_interval: int | None, symbol: str | None) -> CandleFile:
        if not self.rows.figures:
            raise Unreadable("it holds no candles")
        if len(self.closing) > 1:
            raise Unreadable("its files don't all date a candle by the same end")
        is_close = self.closing.pop()
        times, figures, interval = in_order(self.rows, self.where, is_close, named_interval, self.no_zone, self.notes)
        symbol = symbol or min(self.rows.symbols, default=None)
        notes = (*self.notes, *self._remarks(interval), *_about_its_coin(path, symbol, options))
        return CandleFile(path, times, figures, interval, tuple(dict.fromkeys(notes)), symbol)

    def _remarks(self, interval: int | None) -> Iterator[str]:
        if self.no_zone:
            yield "Its times state no zone, so they were read as UTC. If they are local, give --timezone."
        for what, count in self.rows.remarks.items():
            if what != TOO_LARGE or (interval or DAY_SECONDS) <= DAY_SECONDS:
                first = f"{self.first_places[what]} {self.rows.first_line_of[what]}"
                yield f"{count} of its rows {what}: the first is {first}."


def _read(
    paths: Sequence[Path], opener: Opener, options: Options, named_interval: int | None, symbol: str | None
) -> CandleFile:
    reading = _Reading()
    for path in paths:
        with _blaming(path, lambda: reading.place):
            for source in opener(path):
                reading.take(source, f"{path.name}, " if len(paths) > 1 else "", options, symbol)
    path = paths[0] if len(paths) == 1 else paths[0].with_name(f"{paths[0].name} and {len(paths) - 1} more")
    with _blaming(path):
        try:
            return reading.as_file(path, options, named_interval, symbol)
        except RoundedTimes:
            if options.shuns_unix_times:
                raise
            by_dates = _read(paths, opener, replace(options, shuns_unix_times=True), named_interval, symbol)
            note = "A spreadsheet has rounded its Unix times, so its dates were read instead."
            return replace(by_dates, notes=(note, *by_dates.notes))


def file_of(rows: Rows, path: Path, options: Options, *, no_zone: bool) -> CandleFile:
    """Of sound rows that came from no text, each dated by its open."""
    with _blaming(path):
        return _Reading(rows, starts=[(0, "line")], closing={False}, no_zone=no_zone).as_file(path, options, None, None)


def _about_its_coin(path: Path, symbol: str | None, options: Options) -> list[str]:
    if not (coin := options.coin or options.likely_coin):
        return []
    said = stated_symbol(symbol, path.name) or ""
    if not (quote := other_quote(said)) or best_symbol([said], coin):
        return doubt_about(symbol, path.name, coin) + stablecoin_note(said)
    priced = f"says that it holds {printable(said)}, so its prices are in {quote}"
    if not options.coin:
        raise BadInput(f"{path}: it {priced}. The league plays in dollars, so give such candles.")
    return [f"It {priced}. It was taken for {coin} all the same."]
