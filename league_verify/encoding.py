"""Strict JSON, and the format's types as predicates on parsed values."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from league_verify.faults import shown
from league_verify.limits import MAX_DEPTH, MAX_INTEGER

Entry = dict[str, Any]
Shape = Callable[[Any], object]

HOUR = 3600
DAY = 24 * HOUR
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T(?:[01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}Z")


def parse_entry(line: bytes) -> Entry:
    """Raises ValueError, with the cause, unless the bytes are an entry's."""
    entry, text = _decode(_ENTRY_DECODER, line)
    if "\t" in text or "\r" in text or (" " in text and " " in _outside_strings(text)):
        raise ValueError("it has white space between its values")
    if text.count("{") + text.count("[") > MAX_DEPTH:
        _check_depth(entry)
    return entry


def _outside_strings(text: str) -> str:
    return _JSON_STRING.sub("", text) if "\\" in text else "".join(text.split('"')[::2])


def parse_document(raw: bytes) -> Entry:
    """Any other JSON object, which may have floats and white space."""
    document = _decode(_DOCUMENT_DECODER, raw)[0]
    _check_depth(document)
    return document


def _decode(decoder: json.JSONDecoder, raw: bytes) -> tuple[Entry, str]:
    try:
        text = raw.decode()
        value = decoder.decode(text)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error.msg}, character {error.pos})") from None
    except RecursionError:
        raise ValueError(f"it nests more than {MAX_DEPTH} deep") from None
    if type(value) is not dict:
        raise ValueError("it is not a JSON object")
    return value, text


def _check_depth(value: Entry) -> None:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) is dict or type(inner) is list
        ]
        if not level:
            return
    raise ValueError(f"it nests more than {MAX_DEPTH} deep")


def _unique_keys(pairs: list[tuple[str, Any]]) -> Entry:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError("it has a key twice")
    return value


def _sorted_keys(pairs: list[tuple[str, Any]]) -> Entry:
    previous = None
    for key, _ in pairs:
        if not key.isascii() or (previous is not None and key <= previous):
            _unique_keys(pairs)
            raise ValueError("its keys are not ASCII and sorted")
        previous = key
    return dict(pairs)


def _small_integer(text: str) -> int:
    if len(text) > 17 or text == "-0" or abs(int(text)) > MAX_INTEGER:
        raise ValueError("it has an integer outside ±(2^53 − 1)")
    return int(text)


def _no_float(text: str) -> None:
    raise ValueError("it has a number that is not an integer")


_ENTRY_DECODER = json.JSONDecoder(
    object_pairs_hook=_sorted_keys, parse_int=_small_integer, parse_float=_no_float, parse_constant=_no_float
)
_DOCUMENT_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_int=_small_integer, parse_constant=_no_float)


@lru_cache(maxsize=256)
def seconds_of(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp())


def time_text(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def is_time(value: Any) -> bool:
    return type(value) is str and len(value) == 20 and _is_time_text(value)


@lru_cache(maxsize=256)
def _is_time_text(text: str) -> bool:
    try:
        return _TIME.fullmatch(text) is not None and seconds_of(text) >= 0
    except ValueError:
        return False


def is_text(value: Any) -> bool:
    return type(value) is str


def matching(pattern: str) -> Shape:
    match = re.compile(pattern, re.DOTALL).fullmatch
    return lambda value: type(value) is str and match(value)


def integer(least: int = 0, most: int = MAX_INTEGER) -> Shape:
    return lambda value: type(value) is int and least <= value <= most


def one_of(*words: str) -> Shape:
    return words.__contains__


def optional(shape: Shape) -> Shape:
    return lambda value: value is None or shape(value)


def list_of(shape: Shape, least: int = 0, most: int = MAX_INTEGER) -> Shape:
    return lambda value: type(value) is list and least <= len(value) <= most and all(map(shape, value))


def map_of(shape: Shape) -> Shape:
    return lambda value: type(value) is dict and all(map(shape, value.values()))


def record(**shapes: Shape) -> Shape:
    """An object with exactly these fields."""
    fields = tuple(shapes.items())

    def fits(value: Any) -> bool:
        if type(value) is not dict or len(value) != len(fields):
            return False
        for name, shape in fields:  # noqa: SIM110 - `all` takes half as long again, for every candle and decision
            if name not in value or not shape(value[name]):
                return False
        return True

    return fits


def misfit(value: Entry, shapes: Mapping[str, Shape]) -> str | None:
    """The first field that is missing, or does not have its shape."""
    for name, shape in shapes.items():
        if name not in value or not shape(value[name]):
            return name
    return None


def differences(found: Any, due: Any, path: str) -> Iterator[str]:
    """Each place where two JSON values differ, in words. Unlike `==`, it tells `true` from 1."""
    if type(found) is dict and type(due) is dict:
        for name in due:
            if name in found:
                yield from differences(found[name], due[name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is missing"
        yield from (f"{path} should not have {shown(name)}" for name in found if name not in due)
    elif type(found) is list and type(due) is list and len(found) == len(due):
        for index, pair in enumerate(zip(found, due, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif type(found) is not type(due) or found != due:
        yield f"{path} is {shown(found)}, but should be {shown(due)}"


is_decimal = matching(r"(?:0|[1-9][0-9]{0,29})(?:\.[0-9]{1,30})?")  # no decimal that a ledger takes in is negative
is_hash = matching(r"[0-9a-f]{64}")
