"""What every function here takes: machines, candles and dates."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime

import pandas as pd

from app.candles.reader import Options
from app.candles.reader.symbols import coin_named
from app.rules.book import Rules
from app.system.clock import parse_hour
from app.system.errors import BadInput
from app.workbench.contestants import Contestant
from app.workbench.data import Candles, read_data
from league_sdk import Machine

PathLike = str | os.PathLike[str]
AnyMachine = type[Machine] | PathLike | Contestant
Data = PathLike | pd.DataFrame | Mapping[str, pd.DataFrame | PathLike] | Candles
When = str | date | datetime

_MAX_DAYS = 3650
_READING = {
    "--timezone": "timezone=…",
    "--columns": "columns=…",
    "--day-first": "day_first=True",
    "--month-first": "day_first=False",
    "--decimal": "decimal=…",
}


class LeagueWarning(UserWarning):
    """Something was assumed or passed over."""


def in_python_terms(message: str) -> str:
    """The engine names the command line's options."""

    def argument(option: re.Match[str]) -> str:
        return f"league_lab.load(…, {_READING[option[0]]})" if option[0] in _READING else f"`{option[0][2:]}`"

    return re.sub(r"(?<![^\s(])--[a-z][a-z-]+", argument, message)


@contextmanager
def python_terms() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(in_python_terms(str(error))) from None


def warn(notes: Iterable[str]) -> list[str]:
    told = list(map(in_python_terms, notes))
    for note in told:
        warnings.warn(note, LeagueWarning, stacklevel=4)
    return told


def hour(when: When, name: str) -> datetime:
    return parse_hour(str(when), name)


def whole_number(value: int, name: str, least: int = 0, most: int = 2**31 - 1) -> int:
    if not (hasattr(value, "__index__") and least <= value <= most):
        raise BadInput(f"`{name}` must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def rules_for(days: int) -> Rules:
    return Rules(days=whole_number(days, "days", 1, _MAX_DAYS))


@python_terms()
def load(
    data: Data,
    *,
    coins: Sequence[str] | None = None,
    timezone: str | None = None,
    columns: Sequence[str] | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> Candles:
    """Read candles once, to give as `data` again and again. The other arguments settle what the reader asks.

    `data` is a folder, a file, a DataFrame, or a dict of files or DataFrames by coin. A table that names no coin is
    taken for Bitcoin.
    """
    names = coins.split(",") if isinstance(coins, str) else coins
    listed = columns if columns is None or isinstance(columns, str) else ",".join(columns)
    chosen = None if names is None else [coin_named(name, "coins") for name in names]
    return read_data(data, chosen, Options.parse(timezone, listed, day_first, decimal))


def with_parameters(machine: AnyMachine, /, **values: object) -> Contestant:
    """That class or folder with other values, to give wherever a machine is taken. No file is changed."""
    return Contestant.of(machine).with_values(values)
