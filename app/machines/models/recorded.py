"""Answers taken from an earlier season's ledger: exactly the same, and at no cost."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

import msgspec

from app.ledger.store import Store
from app.machines.models.asks import Ask, Conversation, Outcome, not_sent
from app.rules.entries import SeasonOpen
from app.rules.records import Model, ModelCall

NOT_RECORDED = "no answer to this ask was recorded"


def recorded_models(store: Store, season: int) -> dict[str, Model]:
    opening = next(store.entries(season, 0, 1))
    assert isinstance(opening, SeasonOpen)
    return {entrant.name: entrant.model for entrant in opening.machines if entrant.model}


def calls_of(store: Store, season: int) -> Iterator[tuple[str, datetime, ModelCall]]:
    """Each with its machine and hour."""
    for entry in store.entries_with_calls(season):
        yield from ((entry.machine, entry.hour, call) for call in entry.calls)


class RecordedBroker:
    """An ask gets what the same machine got for the same words in the same hour. Any other gets an error."""

    def __init__(self, store: Store, season: int) -> None:
        self._store = store
        self._unused: dict[tuple[str, datetime], list[ModelCall]] = {}
        for machine, hour, call in calls_of(store, season):
            self._unused.setdefault((machine, hour), []).append(call)

    def answer(self, ask: Ask) -> Outcome:
        calls = self._unused.get((ask.machine, ask.hour), [])
        for call in calls:
            if blob := self._store.blob(call.conversation):
                conversation = msgspec.json.decode(blob.data, type=Conversation)
                # The SDK of release 1.0.0 added a `max_tokens` of its own.
                as_then = msgspec.structs.replace(
                    ask.request, max_tokens=ask.request.max_tokens or conversation.max_tokens
                )
                if conversation.request == as_then.hash:
                    calls.remove(call)
                    free = msgspec.structs.replace(call, cost=Decimal(0))
                    return Outcome.of(conversation, free, blob)
        return not_sent(ask, NOT_RECORDED)
