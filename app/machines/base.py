"""What the referee asks of a season's machines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from app.ledger.blobs import Blob
from app.rules.records import Candle, Reply
from app.rules.season import Season

HISTORY_CANDLES = 1000

History = Mapping[str, Mapping[int, Candle]]
"""By coin, then by open time in Unix seconds, oldest first."""


@dataclass(frozen=True, slots=True)
class Question:
    season: Season  # after this hour's reading and brakes
    names: Sequence[str]
    candles: Mapping[str, Candle]
    history: Callable[[int], History]  # of that many candles; fetched only if some machine has to be started
    due: datetime


@dataclass(slots=True)
class Replies:
    by_machine: dict[str, Reply] = field(default_factory=dict)
    blobs: list[Blob] = field(default_factory=list)


class Machines(Protocol):
    def ask(self, question: Question) -> Replies:
        """Ask all of `question.names` at once. Each gets a reply, if only a `Failed` one."""

    def close(self) -> None: ...


class Translator(Protocol):
    """Stands between the league and its machines, for a study that masks what they are told."""

    def to_machine(self, name: str, line: bytes) -> bytes:
        """A `start` or an `hour`, with its line break."""

    def from_machine(self, name: str, line: bytes) -> bytes:
        """Any line at all, without its line break."""
