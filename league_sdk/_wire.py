"""The pipe to the league. Whatever else is written to standard output goes to the machine's log instead."""

import io
import json
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from league_sdk._parameters import plain

PRINT_BYTES = 256 << 10
"""An hour's worth. Well under what the league allows a log, so that printing never costs an hour."""


def _number(value: Any) -> object:
    """For numpy's scalars, and Decimals."""
    return float(value) if (number := plain(value)) is value else number


encode = json.JSONEncoder(separators=(",", ":"), default=_number).encode
_DECODE = json.JSONDecoder().raw_decode


class _Log(io.RawIOBase):
    room = PRINT_BYTES

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        kept = bytes(data[: self.room])
        if self.room:
            self.room -= len(kept)
            os.write(2, kept if self.room else kept + b"\n[the rest of this hour's output is left out]\n")
        return len(data)


class Wire:
    def __init__(self) -> None:
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        sys.stdout.flush()  # after the switch, so that earlier prints reach the log too
        self._log = _Log()
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(self._log), "utf-8", "backslashreplace", line_buffering=True)
        sys.stderr = sys.stdout
        sys.excepthook = self._last_words

    def _last_words(self, *exception: Any) -> None:
        self._log.room = PRINT_BYTES
        sys.__excepthook__(*exception)

    def send(self, message: dict[str, Any]) -> None:
        sys.stdout.flush()
        self._out.write(encode(message).encode() + b"\n")
        self._out.flush()

    def receive(self) -> dict[str, Any]:
        line = sys.stdin.buffer.readline().lstrip()
        message: dict[str, Any] = _DECODE(line.decode())[0] if line else {"type": "end"}
        if message["type"] == "hour":
            self._log.room = PRINT_BYTES
        return message


class FunctionChannel:
    """In place of the pipe, in a test or in the author's own process: a function answers for the model."""

    def __init__(self, model: Callable[[list[dict[str, str]]], str] | None) -> None:
        self._model = model

    def send(self, message: dict[str, Any]) -> None:
        self._asked = json.loads(encode(message))["messages"]  # what a pipe would refuse is refused

    def receive(self) -> dict[str, Any]:
        if self._model is None:
            return {"type": "answer", "error": "the operator gave this machine no model"}
        return {"type": "answer", "text": self._model(self._asked)}


@cache
def wire() -> Wire:
    return Wire()


# Under the league, from the moment of import: a machine may print long before it runs.
if "LEAGUE_SCRATCH" in os.environ:
    wire()
