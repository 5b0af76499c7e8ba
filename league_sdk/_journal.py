"""A machine's state on disk: one JSON object a line, `{"version": 1, ...}`, of which the last whole one counts.

Appending is far cheaper than replacing a file each hour, and a kill can only tear the last line.
"""

import json
import os
from contextlib import suppress
from io import BufferedWriter
from typing import Any

from league_sdk._parameters import plain

FILE_NAME = "league_sdk.state.jsonl"
_COMPACT_AT_BYTES = 1 << 20


def _scalar(value: object) -> object:
    if (number := plain(value)) is value:
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    return number


def _with_plain_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {plain(key): _with_plain_keys(inner) for key, inner in value.items()}
    return list(map(_with_plain_keys, value)) if isinstance(value, list | tuple) else value


_ENCODE = json.JSONEncoder(separators=(",", ":"), default=_scalar).encode


def encoded(state: Any) -> str:
    with suppress(TypeError):  # JSON's encoder has no hook for keys
        return _ENCODE(state)
    try:
        return _ENCODE(_with_plain_keys(state))
    except TypeError as error:
        raise TypeError(f"`state` can hold only text, numbers, lists and dicts: {error}") from None


class Journal:
    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, FILE_NAME)
        self._file: BufferedWriter | None = None
        self._last = b""
        self._size = 0

    def load(self) -> dict[str, Any]:
        try:
            with open(self._path, "rb") as file:
                lines = file.read().splitlines()
        except FileNotFoundError:
            return {}
        for line in reversed(lines):
            try:
                saved = json.loads(line)
            except ValueError:
                continue
            if isinstance(saved, dict):
                return saved
        return {}

    def save(self, parts: dict[str, Any]) -> None:
        line = encoded({"version": 1, **parts}).encode() + b"\n"
        if line == self._last:
            return
        if self._file is None or self._size > _COMPACT_AT_BYTES:
            self._start_afresh(line)
        else:
            self._file.write(line)
            self._file.flush()
        self._last, self._size = line, self._size + len(line)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _start_afresh(self, line: bytes) -> None:
        self.close()
        with open(self._path + ".new", "wb") as draft:
            draft.write(line)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(self._path + ".new", self._path)
        self._file, self._size = open(self._path, "ab"), 0  # noqa: SIM115
