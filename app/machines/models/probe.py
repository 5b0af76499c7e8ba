"""Calls outside any season: they count against no budget, and go into no ledger."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec

from app.machines.models.asks import BadAsk, Completion, parse_request
from app.machines.models.assignments import Assignment, heading, models_file
from app.machines.models.broker import takes_turns
from app.machines.models.listing import priced_assignments
from app.system.errors import BadInput

PROBE_SECONDS = 230.0
"""What a live hour leaves for the models."""


@dataclass(frozen=True)
class Probe:
    machine: str
    model: str
    ok: bool
    detail: str
    remedy: str | None = None
    readable: bool = True
    seconds: float = 0
    shared_server: str | None = None  # on which it takes turns


def probe_models() -> list[Probe]:
    """A real decision from each model, on made-up prices. A models file that can't be read is `BadInput`."""
    assignments = priced_assignments()
    groups: dict[tuple[str | None, str | None], list[str]] = {}  # those of a group are called one after another
    for name, assignment in assignments.items():
        groups.setdefault((assignment.base, None) if takes_turns(assignment, assignments) else (None, name), []).append(
            name
        )

    def try_each(group: tuple[str | None, str | None]) -> list[Probe]:
        return [replace(_probe(name, assignments[name]), shared_server=group[0]) for name in groups[group]]

    with ThreadPoolExecutor(4) as threads:
        found = {probe.machine: probe for probes in threads.map(try_each, groups) for probe in probes}
    return [found[name] for name in assignments]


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
    from app.machines.field import sample
    from app.machines.models.client import Client

    try:
        key = assignment.key()
    except BadInput as error:
        return Probe(machine, assignment.model, False, "its key is missing or mistyped", str(error))
    request, began, where = sample.question(), time.monotonic(), f"under {heading(machine)} in {models_file()}"
    limit = min(assignment.timeout_seconds, PROBE_SECONDS)
    reply = Client(assignment).complete(request, assignment.max_tokens, key, limit)
    done = partial(Probe, machine, assignment.model, seconds=time.monotonic() - began)
    if reply.text is None:
        if reply.truncated:
            return done(False, explained(reply), f"Raise `max_tokens`, or lower `reasoning_effort`, {where}.")
        return done(False, explained(reply), f"Check its address, name and key, in the field's settings or {where}.")
    took = f"{time.monotonic() - began:.0f} s and {reply.output_tokens:,} tokens"
    if why := sample.why_unreadable(reply.text):
        return done(True, f"it answered in {took}, but its robots would skip: {why}", readable=False)
    return done(True, f"it gave a decision for each robot, in {took}")
