"""Candles in JSON, as rows of text. Numbers stay as they were spelled, so that no digit is lost."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec

from app.market.reader.options import Unreadable

_VALUES: msgspec.json.Decoder[Any] = msgspec.json.Decoder(float_hook=str)
# Each level stays as bytes until it is needed: as objects, years of candles would take gigabytes.
_LEVEL: msgspec.json.Decoder[Any] = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw])
_MAX_DEPTH = 6


def json_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Field names, where there are any, come first, as record 0."""
    try:
        found = _find(_top_level(text), 0)
        if found is None:
            raise Unreadable("the JSON holds no list of candles")
        yield from _rows(*found)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise Unreadable(f"it is not valid JSON ({error}). Download it again") from None


def _top_level(text: str) -> Any:
    try:
        return _LEVEL.decode(text)
    except msgspec.DecodeError as error:
        if "trailing characters" not in str(error):
            raise
    # JSON Lines: a candle on each line, or a page of them.
    lines = [msgspec.Raw(line.encode()) for line in text.split("\n") if line.strip()]
    first = _VALUES.decode(lines[0])
    is_page = isinstance(first, list) and first and isinstance(first[0], list | dict)
    return [record for line in lines for record in _LEVEL.decode(line)] if is_page else lines


def _is_container(raw: msgspec.Raw) -> bool:
    return bytes(memoryview(raw)[:20]).lstrip()[:1] in (b"[", b"{")


def _is_record(raw: msgspec.Raw) -> bool:
    if not _is_container(raw) or len(raw) > 20_000:
        return False
    value = _VALUES.decode(raw)
    return (
        sum(not isinstance(cell, list | dict) for cell in (value.values() if isinstance(value, dict) else value)) >= 4
    )


def _find(level: Any, depth: int) -> tuple[list[str], Iterable[Any]] | None:
    """Field names if they stand apart, and the records."""
    if isinstance(level, list):
        return ([], map(_VALUES.decode, level)) if level and _is_record(level[0]) else None
    inner = {key: raw for key, raw in level.items() if _is_container(raw)}
    if inner and all(key[:1].isdigit() for key in inner) and _is_record(next(iter(inner.values()))):
        return [], (_with_time(key, _VALUES.decode(raw)) for key, raw in inner.items())
    if depth < _MAX_DEPTH:
        tables = (_find(_LEVEL.decode(raw), depth + 1) for raw in inner.values() if len(raw) > 20)
        found = [table for table in tables if table is not None]
        if len(found) > 1:
            raise Unreadable("the JSON holds several lists of candles. Save each coin in a file of its own")
        if found and "columns" in inner:  # pandas, orient="split"
            names, records = [str(name) for name in _VALUES.decode(inner["columns"])], found[0][1]
            times = _VALUES.decode(inner["index"]) if "index" in inner else None
            if times is None:
                return names, records
            return ["index", *names], (_with_time(*pair) for pair in zip(times, records, strict=False))
        if found:
            return found[0]
    return _by_column({key: _VALUES.decode(raw) for key, raw in inner.items()}) if len(inner) >= 4 else None


def _with_time(time: object, record: Any) -> Any:
    if isinstance(record, dict):
        return {"index": time} | record
    return [time, *record] if isinstance(record, list) else record


def _by_column(columns: dict[str, Any]) -> tuple[list[str], Iterable[Any]] | None:
    values = list(columns.values())
    if all(isinstance(column, dict) for column in values):
        return ["index", *columns], ([time, *(column.get(time) for column in values)] for time in values[0])
    if all(isinstance(column, list) and len(column) == len(values[0]) for column in values):
        return list(columns), map(list, zip(*values, strict=True))
    return None


def _rows(names: list[str], records: Iterable[Any]) -> Iterator[tuple[int, list[str]]]:
    records = iter(records)
    first = next(records, None)
    if first is None:
        return
    names = list(first) if isinstance(first, dict) else names
    if names:
        yield 0, names
    for number, record in enumerate(chain([first], records), 1):
        if not isinstance(record, list | dict):
            raise Unreadable("it is neither a list nor an object", number)
        cells = [record.get(name) for name in names] if isinstance(record, dict) else record
        yield number, ["" if cell is None else str(cell) for cell in cells]
