"""A machine's `agent.toml`."""

import json
import tomllib
from decimal import Decimal
from typing import Annotated, Any

import msgspec

from app.ledger.blobs import Blob
from app.machines.base import HISTORY_CANDLES
from app.machines.enrolment.snapshot import read_file
from app.rules.money import within_limits
from app.rules.records import Backtest
from app.system.errors import BadInput
from app.system.files import decode_text
from league_sdk._history import MAX_HOURS
from league_sdk._parameters import Value

FILE_NAME = "agent.toml"
MAX_EVERY_HOURS = 168
_EXAMPLE = 'It needs a line such as: command = ["python", "agent.py"]'
_Count = Annotated[int, msgspec.Meta(ge=0, le=10**9)]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    command: Annotated[tuple[Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")], ...], msgspec.Meta(min_length=1)]
    author: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    description: Annotated[str, msgspec.Meta(max_length=2000)] | None = None
    requirements: str | None = None
    lookback_hours: _Count | None = None
    trials: _Count | None = None
    backtest: Backtest | None = None
    outside_score: Decimal | None = None
    history_hours: Annotated[int, msgspec.Meta(ge=1, le=MAX_HOURS)] = HISTORY_CANDLES
    every_hours: Annotated[int, msgspec.Meta(ge=1, le=MAX_EVERY_HOURS)] = 1  # the pace at which it predicts
    parameters: Any = None  # a table; the key was once free for a machine's own use, so nothing in it is refused

    @property
    def table(self) -> dict[str, object]:
        table = self.parameters if isinstance(self.parameters, dict) else {}
        return {name: float(value) if isinstance(value, Decimal) else value for name, value in table.items()}

    @property
    def values(self) -> dict[str, Value]:
        return {name: value for name, value in self.table.items() if isinstance(value, Value)}

    @property
    def history_candles(self) -> int:
        return max(self.history_hours, HISTORY_CANDLES)

    @property
    def environment(self) -> dict[str, str]:
        """What the machine is told of it."""
        return {"LEAGUE_PARAMETERS": json.dumps(self.values), "LEAGUE_HISTORY_HOURS": str(self.history_candles)}


def manifest_in(files: Blob, where: str) -> Manifest:
    return parse_manifest(read_file(files, FILE_NAME) or b"", where)


def parse_manifest(data: bytes, where: str) -> Manifest:
    try:
        document = tomllib.loads(decode_text(data), parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{where} is not TOML: {error}. Correct that line.") from None
    try:
        manifest = msgspec.convert(document, Manifest)
    except msgspec.ValidationError as error:
        raise BadInput(f"{where}{_explained(error, document)}") from None
    backtest = manifest.backtest
    declared = (manifest.outside_score or Decimal(0), backtest.sharpe if backtest else Decimal(0))
    if not all(map(within_limits, declared)) or (
        backtest and not (0 < backtest.days < 10**6 and len(backtest.hash) <= 200)
    ):
        raise BadInput(f"{where}: `outside_score` or `backtest` holds a value that is out of range. Correct it.")
    return manifest


def _explained(error: msgspec.ValidationError, document: dict[str, Any]) -> str:
    problem, _, path = str(error).partition(" - at `$.")
    key, _, inner = path.removesuffix("`").partition(".")
    tables = [name for name, value in document.items() if isinstance(value, dict)]
    if key in tables:
        return f", [{key}]: {problem}{f' at `{inner}`' if inner else ''}."
    if key.startswith("command"):
        return f': {problem} at `{key}`. Write it as a list of words, such as ["python", "agent.py"].'
    if key:
        return f": {problem} at `{key}`."
    if holder := next((name for name in tables if "command" in document[name]), None):
        return f": `command` is in the table [{holder}]. Move it above the first table."
    return f": {problem}. {_EXAMPLE}"
