"""Calls outside any season: they count against no budget, and go into no ledger."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import msgspec

from app.errors import BadInput
from app.machines.models.asks import BadAsk, Completion, Message, Request, parse_request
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
    assignment: Assignment, messages: Sequence[Mapping[str, str]], *, schema: Mapping[str, Any] | None = None
) -> Completion:
    from app.machines.models.client import Client

    try:
        request = parse_request(msgspec.json.encode({"messages": messages, "schema": schema}))
    except BadAsk as error:
        raise BadInput(f"The model can't be asked: {error}.") from None
    return Client(assignment).complete(request, assignment.max_tokens, assignment.key(), assignment.timeout_seconds)


def explained(failure: Completion) -> str:
    """With the provider's own words, so it is for the operator alone."""
    return ": ".join(filter(None, (failure.error, failure.for_operator)))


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
    remedy = (
        f"Check `url`, `model` and the key under [machine.{machine}] in {models_file()}, and the provider's account."
    )
    return Probe(machine, assignment.model, False, explained(reply), remedy)
