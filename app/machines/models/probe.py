"""Calls outside any season: they count against no budget, and go into no ledger."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec

from app.clock import whole_hour
from app.errors import BadInput
from app.machines.models.asks import Ask, BadAsk, Message, Outcome, Request, outcome, parse_request
from app.machines.models.assignments import Assignment, load_assignments, models_file

PROBE_SECONDS = 60.0
_GREETING = Request(messages=(Message("user", "Reply with the one word: ready"),))


@dataclass(frozen=True)
class Probe:
    machine: str
    model: str
    ok: bool
    detail: str
    remedy: str | None = None


def probe_models() -> list[Probe]:
    """One real, small call for each entry of the models file. A file that can't be read is `BadInput`."""
    assignments = load_assignments()
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(_probe, assignments, assignments.values()))


def ask_once(
    assignment: Assignment,
    messages: Sequence[Mapping[str, str]],
    *,
    schema: Mapping[str, Any] | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
) -> Outcome:
    from app.machines.models.client import Client

    fields = {"messages": messages, "schema": schema, "max_tokens": max_tokens, "temperature": temperature}
    try:
        request = parse_request(msgspec.json.encode(fields))
    except BadAsk as error:
        raise BadInput(f"The model can't be asked: {error}.") from None
    most = min(max_tokens or assignment.max_tokens, assignment.max_tokens)
    completion = Client(assignment).complete(request, most, assignment.key(), assignment.timeout_seconds)
    cost = None if completion.unaccounted else assignment.cost(completion.input_tokens, completion.output_tokens)
    return outcome(Ask("", whole_hour(datetime.now(UTC)), 0, assignment.record, request), completion, cost)


def _probe(machine: str, assignment: Assignment) -> Probe:
    from app.machines.models.client import Client

    try:
        key = assignment.key()
    except BadInput as error:
        return Probe(machine, assignment.model, False, "its key is missing or mistyped", str(error))
    seconds = min(assignment.timeout_seconds, PROBE_SECONDS)
    reply = Client(assignment).complete(_GREETING, min(assignment.max_tokens, 256), key, seconds)
    # A reasoning model may spend all of so few tokens on thinking, which shows that it works all the same.
    if reply.error is None or reply.truncated:
        return Probe(machine, assignment.model, True, f"it answered, in {reply.output_tokens} tokens")
    detail = f"{reply.error}: {reply.for_operator}" if reply.for_operator else reply.error
    remedy = (
        f"Check `url`, `model` and the key under [machine.{machine}] in {models_file()}, and the provider's account."
    )
    return Probe(machine, assignment.model, False, detail, remedy)
