"""Answering a machine's ask: finding its model, holding it to its budget, and keeping the record."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from app.errors import BadInput
from app.machines.models.asks import Ask, Outcome, not_sent, outcome
from app.machines.models.assignments import Assignment, load_assignments, models_file
from app.machines.models.budget import Budget

if TYPE_CHECKING:
    from app.machines.models.client import Client

MIN_CALL_SECONDS = 1.0
_FRAMING_TOKENS = 200  # a chat template, and the wording around a schema
_log = logging.getLogger(__name__)


class Broker(Protocol):
    def answer(self, ask: Ask) -> Outcome:
        """Blocks, in a thread of the ask's own. A machine has one ask at a time."""


class ProviderBroker:
    def __init__(
        self,
        assignments: Callable[[], Mapping[str, Assignment]] = load_assignments,
        *,
        journal: Path | None = None,
        on_alert: Callable[[str], None] | None = None,
    ) -> None:
        """`assignments` is read at each ask, so caps and keys can change during a season. `journal` keeps budgets."""
        self._load, self._journal, self._on_alert = assignments, journal, on_alert
        self._assignments: Mapping[str, Assignment] = {}
        self._budgets: dict[str, Budget] = {}
        self._clients: dict[tuple[str, Assignment], Client] = {}

    def answer(self, ask: Ask) -> Outcome:
        from app.machines.models.client import Client  # httpx is slow to load, and most seasons never get here

        if ask.machine not in self._budgets:
            self._budgets[ask.machine] = Budget(self._journal and self._journal / f"{ask.machine}.json")
        budget, day = self._budgets[ask.machine], ask.hour.date()
        try:
            assignment = self._assignment(ask)
            key = assignment.key()
        except BadInput as error:
            self._alert(ask, "unusable", f"can't use its model. {error}")
            return not_sent(ask, "its model is not set up on this server")
        seconds = min(assignment.timeout_seconds, assignment.timeout_seconds if ask.seconds is None else ask.seconds)
        if ask.seconds is not None and ask.seconds < MIN_CALL_SECONDS:
            return not_sent(ask, "too little of the hour is left to call the model")

        # No token is shorter than a byte.
        most_in = len(ask.request.encoded) + _FRAMING_TOKENS
        most_out = min(ask.request.max_tokens or assignment.max_tokens, assignment.max_tokens)
        most_dollars = assignment.cost(most_in, most_out) or Decimal(0)
        if cap := budget.passed(day, assignment, most_in + most_out, most_dollars):
            self._alert(ask, "spent", f"has spent today's budget of model {cap}. Raise it in {models_file()}.")
            return not_sent(ask, f"today's budget of {cap} is spent")
        budget.charge(day, 1, most_in + most_out, most_dollars)

        client = self._clients.setdefault((ask.machine, assignment), Client(assignment))
        completion = client.complete(ask.request, most_out, key, seconds)
        if completion.unaccounted:
            completion = replace(completion, input_tokens=most_in, output_tokens=most_out, estimated=True)
        cost = assignment.cost(completion.input_tokens, completion.output_tokens)
        tokens = completion.input_tokens + completion.output_tokens
        budget.charge(day, 0, tokens - most_in - most_out, (cost or Decimal(0)) - most_dollars)
        if completion.for_operator:
            _log.info("%s: %s: %s", ask.machine, completion.error, completion.for_operator)
        if completion.needs_operator:
            self._alert(ask, "unusable", f"can't use its model: {completion.error}. Run `league doctor`.")
        if low := budget.running_low(day, assignment):
            self._alert(ask, "low", f"is running low on today's model budget: {low} are used.")
        return outcome(ask, completion, cost)

    def _assignment(self, ask: Ask) -> Assignment:
        """The model that the season recorded, and no other: the machine's own entry, or else any entry for it."""
        try:
            self._assignments = self._load()
        except BadInput as error:
            if not self._assignments:
                raise
            self._alert(ask, "file", f"goes on with its last good model settings. {error}")
        for entry in (self._assignments.get(ask.machine), *self._assignments.values()):
            if entry and (entry.provider, entry.model) == (ask.model.provider, ask.model.name):
                return entry
        raise BadInput(f"It entered with {ask.model.name}, which {models_file()} no longer has. Add an entry for it.")

    def _alert(self, ask: Ask, kind: str, what: str) -> None:
        if self._on_alert and self._budgets[ask.machine].is_first(ask.hour.date(), kind):
            # In the background: a slow alert service must not use up the machine's hour.
            threading.Thread(target=self._on_alert, args=(f"{ask.machine} {what}",)).start()
