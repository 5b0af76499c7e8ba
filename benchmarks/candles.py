"""Ten years of one-minute candles through `league data import`, whose hours must equal an independent sum.

It needs 1 GB of free disk. Years and forms can be named: `python -m benchmarks.candles 19 exchange european`.
"""

import gzip
import shutil
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from io import TextIOWrapper
from pathlib import Path
from random import Random
from typing import IO

from benchmarks._measure import LEAGUE, measure

FIRST_HOUR = 1_420_070_400  # 2015-01-01
HOURS_A_YEAR = 8766
Figures = tuple[int, ...]  # four prices in cents, and a volume in satoshis


def walk() -> Iterator[Figures]:
    """Ten weeks around $30,000, which repeat. A prime count of minutes falls into different hours each time."""
    random, close = Random(0), 3_000_000
    for _ in range(100_003):
        opened, close = close, close + random.randint(-2000, 2000)
        high, low = max(opened, close) + random.randrange(900), min(opened, close) - random.randrange(900)
        yield opened, high, low, close, random.randrange(5 * 10**9)


WALK = list(walk())


def hours(years: int) -> Iterator[tuple[int, dict[int, int]]]:
    """Each hour's open time, and its minutes' places in the walk. One hour in seventeen lacks a minute."""
    for hour in range(years * HOURS_A_YEAR):
        places = {minute: (60 * hour + minute) % len(WALK) for minute in range(60)}
        if hour % 17 == 8 and hour % HOURS_A_YEAR != HOURS_A_YEAR - 1:
            del places[hour % 60]
        yield FIRST_HOUR + 3600 * hour, places


def spelled(template: str, figures: Figures) -> str:
    return template.format(*(cents / 100 for cents in figures[:4]), figures[4] / 1e8)


@dataclass(frozen=True)
class Form:
    ending: str
    times: Callable[[int], list[str]]  # of an hour's sixty minutes
    rest: Callable[[Figures], str]
    head: str = ""
    tail: str = ""


def clock(date: str, after: str = "") -> Callable[[int], list[str]]:
    minutes = [f"{minute:02}{after}" for minute in range(60)]
    return lambda hour: list(map(time.strftime(date, time.gmtime(hour)).__add__, minutes))


def unix(before: str, after: str) -> Callable[[int], list[str]]:
    return lambda hour: [f"{before}{at}{after}" for at in range(hour, hour + 3600, 60)]


def usual(figures: Figures) -> str:
    return spelled(",{:.2f},{:.2f},{:.2f},{:.2f},{:.8f}", figures)


def plain(ending: str) -> Form:
    return Form(ending, clock("%Y-%m-%dT%H:", ":00Z"), lambda f: usual(f) + "\n", "time,open,high,low,close,volume\n")


FORMS = {
    "csv": plain("csv"),
    "gzip": plain("csv.gz"),
    "zip": plain("zip"),
    "json": Form("json", unix(",[", "000"), lambda figures: usual(figures) + "]", "[", "]"),
    "exchange": Form(
        "csv",
        unix("", "000"),
        lambda f: spelled(",{:.8f}" * 5, f) + f",0,{f[3] * f[4] / 1e10:.8f},{f[4] % 997},{f[4] / 2e8:.8f},0\n",
    ),
    "european": Form(
        "csv",
        clock("%d/%m/%Y;%H:"),
        lambda figures: spelled(";{:,.2f}" * 4 + ";{:.8f}\r\n", figures).translate(str.maketrans(",.", ".,")),
        "Fecha;Hora;Apertura;Máximo;Mínimo;Cierre;Volumen\r\n",
    ),
}


def write(file: IO[bytes] | gzip.GzipFile, form: Form, years: int) -> None:
    rests = list(map(form.rest, WALK))
    with TextIOWrapper(file, "utf-8", newline="") as text:
        text.write(form.head)
        for hour, places in hours(years):
            times = form.times(hour)
            rows = "".join([times[minute] + rests[place] for minute, place in places.items()])
            text.write(rows.removeprefix(",") if hour == FIRST_HOUR else rows)
        text.write(form.tail)


def make(folder: Path, form: Form, years: int) -> Path:
    path = folder / f"BTC-USD-1m.{form.ending}"
    if form.ending == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            write(archive.open("minutes.csv", "w"), form, years)
    else:
        with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
            write(file, form, years)
    return path


def sums(years: int) -> Iterator[tuple[str, list[int]]]:
    """In whole numbers, with none of the reader's code."""
    for hour, places in hours(years):
        opens, highs, lows, closes, volumes = zip(*map(WALK.__getitem__, places.values()), strict=True)
        opened = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(hour))
        yield opened, [opens[0], max(highs), min(lows), closes[-1], sum(volumes)]


def check_hours(path: Path, expected: list[tuple[str, list[int]]]) -> None:
    for line, due in zip(path.read_text().splitlines()[1:], expected, strict=True):
        opened, *cells = line.split(",")
        if (opened, [Decimal(cell).scaleb(places) for cell, places in zip(cells, (2, 2, 2, 2, 8), strict=True)]) != due:
            sys.exit(f"{path} has {line}, but the minutes add up to {due}")


def report(*arguments: str | Path) -> None:
    run = measure([*LEAGUE, "data", *arguments])
    print(f"  {arguments[0]}: {run.seconds:.1f} s ({run.cpu_seconds:.1f} s of CPU), {run.megabytes:.0f} MB at peak")


def main() -> None:
    years, forms = int(sys.argv[1]) if sys.argv[1:] else 10, sys.argv[2:] or ["csv", "gzip", "json"]
    expected = list(sums(years))
    with tempfile.TemporaryDirectory() as name:
        for form in forms:
            path, imported = make(Path(name), FORMS[form], years), Path(name) / "imported"
            print(f"{form}, {path.stat().st_size / 2**20:.0f} MB", flush=True)
            if form == "csv":
                report("check", path)
            report("import", path, "--out", imported)
            check_hours(imported / "BTC-USD-1h.csv", expected)
            print(f"  All {len(expected):,} hours are the sums of their minutes.", flush=True)
            path.unlink()
            shutil.rmtree(imported)


if __name__ == "__main__":
    main()
