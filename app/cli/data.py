from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from app.candles.library import import_file
from app.candles.reader import CandleFile, Options, read_candle_file
from app.candles.reader.ordering import length_name, spelled
from app.candles.reader.symbols import coin_named, pair_in
from app.cli.common import JsonOption, command, print_json, progress_bar, tell
from app.rules.book import DAY
from app.rules.money import plain
from app.rules.series import HOUR_SECONDS
from app.system.clock import iso, parse_hour
from app.system.errors import BadInput

app = command()

FileArgument = Annotated[Path, typer.Argument(help="CSV or JSON, plain or in a zip or gzip; xlsx, Feather or Parquet.")]
OutOption = Annotated[Path, typer.Option("--out", "--data", help="The folder to write to, for `league replay --data`.")]
ZoneOption = Annotated[
    str | None, typer.Option("--timezone", help="Of times that state none: Europe/Madrid, or +02:00.")
]
ColumnsOption = Annotated[
    str | None, typer.Option("--columns", help="The columns in order, such as time,low,high,open,close,-,volume.")
]
DayOption = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2025.")]
DecimalOption = Annotated[str | None, typer.Option("--decimal", help="`point` or `comma`.")]

_INTERVALS = {"1h": HOUR_SECONDS, "5m": 300, "1m": 60}
_GAPS_SHOWN = 5


@app.callback()
def data() -> None:
    """Check, import and fetch candle files."""


def _read(path: Path, options: Options) -> CandleFile:
    file = read_candle_file(path, options)
    for note in file.notes:
        tell(f"warning: {path}: {note}")
    return file


def _shown(file: CandleFile, index: int) -> dict[str, str]:
    candle = file.candle(index)
    return {"time": spelled(file.times[index])} | {
        name: plain(getattr(candle, name)) for name in candle.__struct_fields__
    }


@app.command()
def check(
    file: FileArgument,
    timezone: ZoneOption = None,
    columns: ColumnsOption = None,
    day_first: DayOption = None,
    decimal: DecimalOption = None,
    as_json: JsonOption = False,
    coin: Annotated[str | None, typer.Option(help="The one to take, if it holds several.")] = None,
) -> None:
    """Read a candle file in any usual form, and say what it holds."""
    read = _read(file, Options.parse(timezone, columns, day_first, decimal, coin))
    gaps = [{"first": spelled(gap.first), "last": spelled(gap.last), "missing": gap.missing} for gap in read.gaps()]
    ends, obstacle = {"first": _shown(read, 0), "last": _shown(read, -1)}, read.why_not_playable()
    if as_json:
        summary = {"rows": len(read.times), "interval_seconds": read.interval, **ends, "gaps": gaps}
        print_json(summary | {"playable": obstacle is None, "warnings": read.notes})
        if obstacle:
            tell(f"note: it can be checked but not played: {obstacle}.")
        return
    print(f"{len(read.times):,} {length_name(read.interval)} candles." if len(read.times) > 1 else "One candle.")
    for name, candle in ends.items():
        print(f"{name:>5}: opens {candle.pop('time')}  {'  '.join(f'{key} {value}' for key, value in candle.items())}")
    print(f"{len(gaps)} gap{'s' * (len(gaps) != 1)}{':' if gaps else '.'}")
    for gap in islice(gaps, _GAPS_SHOWN):
        print(f"  {gap['missing']} missing, from {gap['first']}")
    if len(gaps) > _GAPS_SHOWN:
        print("  and more: --json lists them all.")
    print(
        f"It can be checked but not played: {obstacle}." if obstacle else "It can be played: see `league data import`."
    )


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"--out: {error.filename or folder} can't be written: {error.strerror}.") from None


@app.command("import")
def import_(
    file: FileArgument,
    out: OutOption,
    coin: Annotated[str | None, typer.Option(help="Such as BTC. Default: from the file's name.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite candles that differ.")] = False,
    timezone: ZoneOption = None,
    columns: ColumnsOption = None,
    day_first: DayOption = None,
    decimal: DecimalOption = None,
) -> None:
    """Add a file's candles to a data folder, summing finer ones into hours."""
    named = coin or pair_in(file.name)
    product = named and coin_named(named, "--coin")
    read = _read(file, Options.parse(timezone, columns, day_first, decimal, product))
    if not product:
        raise BadInput(f"The name {file.name!r} doesn't say which coin it holds. Give --coin, such as --coin BTC.")
    with _writing(out):
        for path, candles in import_file(read, product, out, replace=replace).items():
            print(f"{path} now holds {candles:,} candles.")


@app.command()
def fetch(
    out: OutOption,
    start: Annotated[str, typer.Option(help="The first candle's date or hour.")],
    end: Annotated[str | None, typer.Option(help="Stop before this date or hour. Default: now.")] = None,
    coins: Annotated[str | None, typer.Option(help="Such as BTC,ETH. Default: the league's.")] = None,
    interval: Annotated[str, typer.Option(help="1h; or 5m or 1m, which give a replay real quotes.")] = "1h",
) -> None:
    """Download the venue's history. Run it again to resume, or to bring a folder up to date."""
    from app.candles.fetching import Fetcher

    if interval not in _INTERVALS:
        raise BadInput(f"--interval must be one of {', '.join(_INTERVALS)}.")
    first, last = parse_hour(start, "--start"), end and parse_hour(end, "--end")
    fetcher = Fetcher(None if coins is None else coins.split(","))
    venue, last = fetcher.venue, min(last or fetcher.now, fetcher.now)
    if first >= last:
        raise BadInput("--start must come before --end, and before now.")
    with _writing(out):
        fetched = fetcher.fetch(out, _INTERVALS[interval], first, last, progress_bar)
    for download, candles in fetched:
        if download.path.exists():
            print(f"{download.path}: {candles:,} new candles.")
            if download.begins and download.begins - first > DAY:
                print(f"  It begins at {iso(download.begins)}: {venue.name} has nothing earlier.")
        else:
            print(f"{download.path} was not written: {venue.name} has no such candles for those dates.")
