"""Candles in JSON, as rows of text. Numbers stay as they were spelled, so that no digit is lost."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import Any

import msgspec

from app.candles.reader.options import Unreadable

_VALUES: msgspec.json.Decoder[Any] = msgspec.json.Decoder(float_hook=str)
# Values stay as bytes until they are needed: as objects, years of candles would take gigabytes.
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_WHOLE = msgspec.json.Decoder(msgspec.Raw)
_LINE = re.compile(rb"\S[^\n]*")
_KEYED_BY_TIME = re.compile(rb'\{\s*"\d')
_HOLDS_RECORDS = re.compile(rb'(?:\[|\{\s*"[^"]*"\s*:)\s*[\[{]')
_AFTER_RECORD, _AFTER_VALUE = re.compile(rb"[\]}]\s*,"), re.compile(rb",")
_PIECE = 1 << 15
_MAX_DEPTH = 6
_NAMING_RECORDS = 1000  # the first may lack a field, such as its volume
_LATE_FIELDS = 10
_MAX_RECORD_BYTES = 20_000

Table = tuple[list[str], Iterable[Any]]
"""Field names if they stand apart, and the records."""


def json_rows(text: bytearray) -> Iterator[tuple[int, list[str]]]:
    """Field names, where there are any, come first, as record 0."""
    try:
        found = _top_level(text)
        if found is None:
            raise Unreadable("the JSON holds no list of candles")
        yield from _rows(*found)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise Unreadable(f"it is not valid JSON ({error}). Download it again") from None


def _top_level(text: bytearray) -> Table | None:
    try:
        whole = _WHOLE.decode(text)
    except msgspec.DecodeError as error:
        if "trailing characters" not in str(error):
            raise
    else:
        return _find(whole, 0)
    # JSON Lines: a candle on each line, or a page of them.
    first, lines = _peek(_VALUES.decode(line[0]) for line in _LINE.finditer(text))
    is_page = isinstance(first, list) and first and isinstance(first[0], list | dict)
    return _if_records(
        (record for page in lines for record in (page if isinstance(page, list) else [page])) if is_page else lines
    )


def _peek(values: Iterator[Any]) -> tuple[Any, Iterator[Any]]:
    first = next(values, None)
    return first, chain([first], values)


def _if_records(values: Iterator[Any]) -> Table | None:
    first, values = _peek(values)
    return ([], values) if _is_record(first) else None


def _is_record(value: Any) -> bool:
    cells = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return len(cells) < _MAX_RECORD_BYTES and sum(not isinstance(cell, list | dict) for cell in cells) >= 4


def _bracket(raw: msgspec.Raw) -> bytes:
    return bytes(memoryview(raw)[:1])


def _pieces(raw: msgspec.Raw, decoder: msgspec.json.Decoder[Any]) -> Iterator[Any]:
    """A valid list or object, as smaller ones. A piece that is cut inside a value doesn't parse, and grows."""
    text, start, size = memoryview(raw), 1, _PIECE
    opening, closing = (b"[", b"]") if _bracket(raw) == b"[" else (b"{", b"}")
    comma = _AFTER_RECORD if _HOLDS_RECORDS.match(text) else _AFTER_VALUE
    while cut := comma.search(text, start + size):
        try:
            piece = decoder.decode(opening + text[start : cut.end() - 1] + closing)
        except msgspec.DecodeError:
            size = (cut.end() - start) * 9 // 8
        else:
            yield piece
            start, size = cut.end(), _PIECE
    yield decoder.decode(opening + text[start:])


def _items(raw: msgspec.Raw) -> Iterator[Any]:
    return chain.from_iterable(_pieces(raw, _VALUES))


def _pairs(raw: msgspec.Raw, decoder: msgspec.json.Decoder[Any]) -> Iterator[tuple[str, Any]]:
    pieces = _pieces(raw, decoder) if _KEYED_BY_TIME.match(memoryview(raw)) else [decoder.decode(raw)]
    return chain.from_iterable(piece.items() for piece in pieces)


def _find(raw: msgspec.Raw, depth: int) -> Table | None:
    if _bracket(raw) == b"[":
        return _if_records(_items(raw))
    first, fields = _peek(pair for pair in _pairs(raw, _FIELDS) if _bracket(pair[1]) in b"[{")
    if first is None:
        return None
    if first[0][:1].isdigit() and len(first[1]) <= _MAX_RECORD_BYTES and _is_record(_VALUES.decode(first[1])):
        return [], (_with_time(key, _VALUES.decode(value)) for key, value in fields)
    inner = dict(fields)
    if depth < _MAX_DEPTH and (found := _find_within(inner, depth + 1)):
        return found
    return _by_column(inner) if len(inner) >= 4 else None


def _find_within(fields: dict[str, msgspec.Raw], depth: int) -> Table | None:
    found = list(filter(None, (_find(value, depth) for value in fields.values() if len(value) > 20)))
    if len(found) > 1:
        raise Unreadable("the JSON holds several lists of candles. Save each coin in a file of its own")
    if not found or "columns" not in fields:
        return found[0] if found else None
    names, records = [str(name) for name in _VALUES.decode(fields["columns"])], found[0][1]  # pandas, orient="split"
    if "index" not in fields or _bracket(fields["index"]) != b"[":
        return names, records
    return ["index", *names], (_with_time(*pair) for pair in _in_step([_items(fields["index"]), records]))


def _with_time(time: object, record: Any) -> Any:
    if isinstance(record, dict):
        return {"index": time} | record
    return [time, *record] if isinstance(record, list) else record


def _by_column(columns: dict[str, msgspec.Raw]) -> Table | None:
    brackets = set(map(_bracket, columns.values()))
    if brackets == {b"{"}:
        return ["index", *columns], _joined(*(_pairs(column, _VALUES) for column in columns.values()))
    return (list(columns), map(list, _in_step(map(_items, columns.values())))) if brackets == {b"["} else None


def _joined(first: Iterator[tuple[str, Any]], *others: Iterator[tuple[str, Any]]) -> Iterator[list[Any]]:
    """By key. Columns nearly always share one order, and then nothing has to wait."""
    columns: list[tuple[Iterator[tuple[str, Any]], dict[str, Any]]] = [(pairs, {}) for pairs in others]
    for time, value in first:
        row = [time, value]
        for pairs, waiting in columns:
            while time not in waiting and (pair := next(pairs, None)):
                waiting[pair[0]] = pair[1]
            row.append(waiting.pop(time, None))
        yield row


def _in_step(columns: Iterable[Iterable[Any]]) -> Iterator[tuple[Any, ...]]:
    for row in zip_longest(*columns, fillvalue=...):
        if ... in row:
            raise Unreadable("the JSON's columns are not all of one length")
        yield row


def _rows(names: list[str], records: Iterable[Any]) -> Iterator[tuple[int, list[str]]]:
    records = iter(records)
    head = list(islice(records, _NAMING_RECORDS))
    if not head or head[0] is None:
        return
    if isinstance(head[0], dict):
        fields = dict.fromkeys(name for record in head if isinstance(record, dict) for name in record)
        names = list(fields)[: len(head[0]) + _LATE_FIELDS]
    if names:
        yield 0, names
    for number, record in enumerate(chain(head, records), 1):
        cells = list(map(record.get, names)) if type(record) is dict else record
        if type(cells) is not list:
            raise Unreadable("it is neither a list nor an object", number)
        yield number, ["" if cell is None else str(cell) for cell in cells]
