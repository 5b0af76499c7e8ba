"""A machine's hour as a person reads it: each decision beside what came of it."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import msgspec

from app.ledger.store import Store
from app.reports.readability import failure_of
from app.reports.season_view import SeasonView, within
from app.rules.entries import Answer, Entry, Expiry, Fault, Fill, MachineEntry, Refusal
from app.rules.records import Decision, ModelCall, ModelFailure


class Message(msgspec.Struct):
    role: str
    content: str


class Conversation(msgspec.Struct):
    model: str | None = None
    messages: list[Message] = []
    text: str | None = None
    error: str | None = None
    reasoning: str | None = None
    served_by: str | None = None
    host: str | None = None
    truncated: bool = False
    estimated: bool = False
    sent: dict[str, object] | None = None  # with the messages

    @property
    def settings(self) -> str | None:
        return msgspec.json.encode(self.sent).decode() if self.sent else None

    @property
    def answer(self) -> str | None:
        """Its text, without the thinking that some servers leave in it."""
        thought, tag, rest = (self.text or "").partition("</think>")
        repeats_thinking = tag and self.reasoning and self.reasoning[:200].strip() in thought
        return rest.strip() if repeats_thinking else self.text


@dataclass(frozen=True)
class Move:
    decision: Decision
    outcome: Fill | Expiry | Refusal | None  # None for a hold or a skip, and for an order until its fills


@dataclass(frozen=True)
class MachineHour:
    hour: datetime
    moves: list[Move]  # orders first
    events: list[MachineEntry]  # whatever else happened to the machine
    calls: list[tuple[int, int, ModelCall]]  # the entry that records each, and its place there
    model_failure: ModelFailure | None


def read_conversation(store: Store, call: ModelCall) -> Conversation | None:
    """None if the store lacks its text, or can't read it."""
    blob = store.blob(call.conversation)
    try:
        return msgspec.json.decode(blob.data, type=Conversation) if blob else None
    except ValueError:
        return None


def latest_hours(store: Store, view: SeasonView, name: str, count: int, before: int | None = None) -> list[MachineHour]:
    """Hours in which every robot held without a word are passed over."""
    index = view.machines[name]
    hours = index.eventful if before is None else index.eventful[: bisect_left(index.eventful, before)]
    seqs = [seq for hour in hours[-count:] for seq in within(index.seqs, view.span(hour, hour + 1))]
    return machine_hours(store.entries_at(view.number, seqs))


def machine_hours(entries: Iterable[Entry]) -> list[MachineHour]:
    """From one machine's entries, in order. The latest hour comes first."""
    own = (entry for entry in entries if isinstance(entry, MachineEntry))
    return [_hour(hour, list(group)) for hour, group in groupby(own, lambda entry: entry.hour)][::-1]


def _hour(hour: datetime, entries: list[MachineEntry]) -> MachineHour:
    outcomes = {
        entry.robot: entry
        for entry in entries
        if isinstance(entry, Expiry)
        or (isinstance(entry, Fill) and not entry.forced)
        or (isinstance(entry, Refusal) and entry.of == "order")
    }
    moves = [
        Move(decision, outcomes.get(decision.robot))
        for entry in entries
        if isinstance(entry, Answer)
        for decision in entry.decisions
    ]
    told = {move.outcome.seq for move in moves if move.outcome}
    return MachineHour(
        hour=hour,
        moves=sorted(moves, key=lambda move: move.decision.action not in ("buy", "sell")),
        events=[entry for entry in entries if entry.seq not in told and not isinstance(entry, Answer)],
        calls=[
            (entry.seq, place, call)
            for entry in entries
            if isinstance(entry, Answer | Fault)
            for place, call in enumerate(entry.calls)
        ],
        model_failure=next((_failure(entry) for entry in entries if isinstance(entry, Answer)), None),
    )


def _failure(answer: Answer) -> ModelFailure | None:
    return failure_of(answer, ledger_format=1 if answer.model_failure is msgspec.UNSET else 2)
