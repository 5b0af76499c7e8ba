"""Which of a folder's files hold which candles, by their names."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from app.candles.reader.symbols import DOLLARS, PAIR, coin_of, pair_of
from app.rules.series import HOUR_SECONDS
from app.system.errors import BadInput

UNSTATED = 0
"""In place of a candle's seconds, where a file's name gives none."""

_MAX_FILES = 50_000
_NAME = re.compile(
    rf"(?P<source>[A-Z]+[-_ ])??{PAIR}(?:[-_ ](?P<count>[1-9]\d{{0,3}}(?!-\d\d\.))?(?P<unit>M|MIN|MO|H|D|W)?)??"
    r"(?P<date>[-_]20\d\d(?:[-_]\d\d){0,2})?(?:\.(?:CSV|TSV|TXT|JSONL?|FEATHER|ARROW|PARQUET|XLSX|GZ|ZIP))+"
)
_UNIT_SECONDS = {"M": 60, "MIN": 60, "H": HOUR_SECONDS, "D": 86_400, "W": 7 * 86_400, "MO": 30 * 86_400}


@dataclass(frozen=True)
class Named:
    path: Path
    pair: str
    seconds: int
    is_plain: bool  # named as `league data` names its own

    @property
    def rank(self) -> tuple[bool, int]:
        return self.seconds == UNSTATED, DOLLARS.index(self.pair.rpartition("-")[2])


@dataclass(frozen=True)
class Listing:
    files: dict[str, dict[int, list[Named]]]  # by coin, then by a candle's seconds; a list's files are joined
    passed_over: dict[Path, str]  # with the reason


def _named(path: Path) -> Named | None:
    match = _NAME.fullmatch(path.name.upper())
    if match is None:
        return None
    count, unit = match["count"], match["unit"]
    seconds = int(count or 1) * _UNIT_SECONDS[unit or "M"] if count or unit else UNSTATED  # Kraken counts minutes
    is_plain = bool(count and unit and path.name.upper().startswith((f"{match['coin']}-USD", f"{match['coin']}_USD")))
    return Named(path, pair_of(match), seconds, is_plain and match["dollar"] == "USD" and not match["date"])


def candle_files(folder: Path) -> dict[str, dict[int, Path]]:
    """Those with names such as BTC-USD-1h.csv: by coin, then by the seconds that the name gives a candle."""
    files: dict[str, dict[int, Path]] = {}
    for named in filter(None, map(_named, sorted(folder.iterdir()))):
        if (
            named.is_plain
            and (other := files.setdefault(named.pair, {}).setdefault(named.seconds, named.path)) != named.path
        ):
            raise BadInput(
                f"{other} and {named.path.name} are for the same candles. Remove one, or join them with `league "
                "data import`."
            )
    return files


def list_folder(folder: Path, needed: str) -> Listing:
    """The folders inside it are searched only if it has no file of its own for the coin `needed`."""
    listing = _choose(path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    if needed in listing.files:
        return listing
    found = list(islice(_files_under(folder), _MAX_FILES + 1))
    if len(found) > _MAX_FILES:
        raise BadInput(f"{folder} holds over {_MAX_FILES:,} files. Give the folder that holds the candles.")
    return _choose(sorted(found))


def _files_under(folder: Path) -> Iterable[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _choose(paths: Iterable[Path]) -> Listing:
    listing, by_coin = Listing({}, {}), dict[str, list[Named]]()
    for path in paths:
        if named := _named(path):
            by_coin.setdefault(coin_of(named.pair), []).append(named)
        else:
            listing.passed_over[path] = "not named as candles against the dollar are, such as BTC-USD-1h.csv"
    for coin, files in sorted(by_coin.items()):
        # Files that can be played come first, so that a daily file in dollars doesn't hide an hourly one in USDT.
        best = min(files, key=lambda named: (named.seconds > HOUR_SECONDS, named.rank))
        plain = {named.seconds for named in files if named.is_plain}
        for named in files:
            if named.rank == best.rank and (named.is_plain or named.seconds not in plain):
                listing.files.setdefault(coin, {}).setdefault(named.seconds, []).append(named)
            else:
                listing.passed_over[named.path] = "another file is preferred for that coin"
    return listing
