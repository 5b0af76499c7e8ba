"""Reading one candle file: `time,open,high,low,close,volume`, with `time` the candle's open."""

import csv
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from pathlib import Path

from app.errors import BadInput
from app.files import decode_text
from app.market.base import Series, candle_problem
from app.rules.money import trimmed
from app.rules.records import Candle

_COLUMNS = ("time", "open", "high", "low", "close", "volume")


def read_candles(path: Path, interval_seconds: int) -> Series:
    try:
        rows = csv.reader(decode_text(path.read_bytes()).split("\n"))
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror}.") from None
    header = [name.strip().lower() for name in next(rows)]
    if missing := [name for name in _COLUMNS if name not in header]:
        raise BadInput(f"{path}, line 1: no column is called {missing[0]}. The header is {','.join(_COLUMNS)}.")
    time_at, *numbers_at = (header.index(name) for name in _COLUMNS)
    series: Series = {}
    for row in rows:
        if not any(row):
            continue
        try:
            time = datetime.fromisoformat(row[time_at].strip())
            candle = Candle(*(Decimal(row[at]) for at in numbers_at))
        except (ValueError, InvalidOperation, IndexError):
            raise BadInput(f"{path}, line {rows.line_num}: this is not a time and five numbers. Correct it.") from None
        opened = int((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp())
        problem = candle_problem(candle)
        if opened % interval_seconds:
            problem = f"the time is not a multiple of {interval_seconds} seconds"
        elif not problem and series.get(opened, candle) != candle:
            problem = "an earlier line has another candle for this time"
        if problem:
            raise BadInput(f"{path}, line {rows.line_num}: {problem}. Correct or remove that line.")
        series[opened] = Candle(*map(trimmed, (candle.open, candle.high, candle.low, candle.close, candle.volume)))
    if not series:
        raise BadInput(f"{path} holds no candles. Download it again, or remove it.")
    return dict(sorted(series.items()))
