"""A machine's state on disk: one JSON object a line, `{"version": 1, ...}`, of which the last whole one counts.

Appending is far cheaper than replacing a file each hour, and a kill can only tear the last line.
"""

import json
import os
from io import BufferedWriter
from typing import Any

FILE_NAME = "league_sdk.state.jsonl"
_COMPACT_AT_BYTES = 1 << 20
_ENCODER = json.JSONEncoder(separators=(",", ":"))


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
        try:
            line = _ENCODER.encode({"version": 1, **parts}).encode() + b"\n"
        except TypeError as error:
            raise TypeError(f"`state` can hold only text, numbers, lists and dicts: {error}") from None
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
