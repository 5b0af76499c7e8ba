"""The commonest DataFrame, read without being written out as text: rising times, and columns that say what they are.

It gives what the reader would give for its CSV file. At the least doubt it gives nothing, and the reader decides.
"""

from array import array
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from app.candles.reader import CandleFile, Options
from app.candles.reader.candle_file import file_of
from app.candles.reader.figures import Figures
from app.candles.reader.options import PRICES
from app.candles.reader.rows import MOST_TRADED, Rows
from app.candles.reader.times import TimeReader, needs_day_order

_TIME_HEADINGS = ("time", "date", "datetime", "timestamp", "open_time")
_FIRST_EPOCH = 3e8  # a smaller number is no time
_LEAST_ROWS = 100  # a smaller table takes no time anyway
_PLAIN_NUMBERS = 1e-4, 1e15  # others are written with an exponent


class _Floats(Figures):
    """Spelt out only when they are asked for, since a season plays few of a long table's rows."""

    def __init__(self, rows: NDArray[np.float64]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def reordered(self, order: Iterable[int]) -> Figures:
        return _Floats(self._rows[list(order)])

    def cells(self, start: int, stop: int) -> list[str]:
        numbers = self._rows[start:stop].ravel().tolist()
        return msgspec.json.encode(numbers).decode()[1:-1].split(",") if numbers else []


def counts_rows(index: pd.Index) -> bool:
    return pd.api.types.is_integer_dtype(index) and not (len(index) and index.min() >= _FIRST_EPOCH)


def read_plain(frame: pd.DataFrame, path: Path, options: Options) -> CandleFile | None:
    if len(frame) < _LEAST_ROWS or options.zone or options.columns or options.decimal:
        return None
    columns = {str(name).lower(): column for name, column in frame.items()}
    if len(columns) < frame.shape[1] or frame.columns.name is not None:
        return None
    if not counts_rows(frame.index):
        if (heading := str(frame.index.name or "time").lower()) in columns:
            return None
        columns[heading] = frame.index.to_series()
    figures = _figures([columns.pop(name, None) for name in (*PRICES, "volume")])
    if figures is None or len(columns) != 1 or (heading := min(columns)) not in _TIME_HEADINGS:
        return None
    seconds, no_zone = _seconds(columns[heading])
    if seconds is None or not (np.diff(seconds) > 0).all():
        return None
    rows = Rows(
        seconds=array("d", seconds.tobytes()),
        lines=array("q", np.arange(2, len(frame) + 2, dtype=np.int64).tobytes()),
        opens=array("f", figures[:, 0].astype(np.float32).tobytes()),
        closes=array("f", figures[:, 3].astype(np.float32).tobytes()),
        figures=_Floats(figures),
    )
    return file_of(rows, path, options, no_zone=no_zone)


def _figures(columns: list[pd.Series | None]) -> NDArray[np.float64] | None:
    present = [column for column in columns if column is not None and column.dtype in (np.float64, np.int64)]
    if len(present) < len(columns):
        return None
    figures = np.column_stack(present).astype(np.float64)
    opens, highs, lows, closes, volumes = figures.T
    least, most = _PLAIN_NUMBERS
    are_plain = (((figures >= least) & (figures < most)) | ((figures == 0) & ~np.signbit(figures))).all()
    if not are_plain:
        return None
    are_sound = (lows > 0) & (lows <= np.minimum(opens, closes)) & (np.maximum(opens, closes) <= highs)
    # With the open and the close in each other's columns, a candle would open far from the last one's close.
    are_in_step = np.abs(opens[1:] - closes[:-1]).sum() <= np.abs(closes[1:] - opens[:-1]).sum()
    return figures if are_sound.all() and are_in_step and (volumes * closes).max() <= MOST_TRADED else None


def _seconds(times: pd.Series) -> tuple[NDArray[np.float64] | None, bool]:
    """And whether they state no zone."""
    if times.hasnans:
        return None, False
    if pd.api.types.is_datetime64_any_dtype(times):
        index = pd.DatetimeIndex(times)
        seconds = (index.tz_convert(None) if index.tz else index).to_numpy().astype("datetime64[ms]").astype(np.int64)
        is_in_range = index.min().year > 1970 and index.max().year < 2100
        return seconds / 1000 if is_in_range else None, index.tz is None
    if not pd.api.types.is_string_dtype(times) or needs_day_order((cells := times.tolist())[:_LEAST_ROWS]):
        return None, False
    found = (reader := TimeReader("text")).read_all(cells)
    return None if found is None else np.array(found), reader.saw_no_zone
