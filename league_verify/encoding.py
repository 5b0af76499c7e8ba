"""Strict JSON, and the format's types as predicates on parsed values."""

import json
import re
import time
from array import array
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from itertools import accumulate
from typing import Any

from league_verify.faults import shown
from league_verify.limits import MAX_DEPTH, MAX_INTEGER

Entry = dict[str, Any]
Shape = Callable[[Any], object]

HOUR = 3600
DAY = 24 * HOUR
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # 1 and -1
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T(?:[01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}Z")


def parse_entry(line: bytes) -> Entry:
    """Raises ValueError, with the cause, unless the bytes are an entry's."""
    entry = _decode(_ENTRY_DECODER, line)
    if b"\t" in line or b"\r" in line or (b" " in line and b" " in _outside_strings(line)):
        raise ValueError("it has white space between its values")
    return entry


def parse_document(raw: bytes) -> Entry:
    """Any other JSON object, which may have floats and white space."""
    return _decode(_DOCUMENT_DECODER, raw)


def _decode(decoder: json.JSONDecoder, raw: bytes) -> Entry:
    # Before parsing, so that no input can take the parser to the end of the stack.
    if len(raw.translate(None, _NOT_BRACKETS)) > 2 * MAX_DEPTH + 1 and _depth(raw) > MAX_DEPTH:
        raise ValueError(f"it nests more than {MAX_DEPTH} deep")
    try:
        value = decoder.decode(raw.decode())
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error.msg}, character {error.pos})") from None
    if type(value) is not dict:
        raise ValueError("it is not a JSON object")
    return value


def _outside_strings(raw: bytes) -> bytes:
    if b"\\" in raw:
        raw = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    return b"".join(raw.split(b'"')[::2])


def _depth(raw: bytes) -> int:
    return max(accumulate(array("b", _outside_strings(raw).translate(_DEPTH_STEPS, _NOT_BRACKETS))), default=0)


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
