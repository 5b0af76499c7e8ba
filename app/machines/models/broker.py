"""Answering a machine's ask: finding its model, holding it to its budget, and keeping the record."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from app.machines.models.asks import Ask, Outcome, not_sent, outcome, was_refused
from app.machines.models.assignments import DEFAULT_MAX_TOKENS, Assignment, entry_for, models_file
from app.machines.models.budget import Budget
from app.machines.models.listing import priced_assignments
from app.machines.models.server_queue import ServerQueue, TooLate
from app.rules.records import ModelCall
from app.system.errors import BadInput

if TYPE_CHECKING:
    from app.machines.models.client import Client

MIN_CALL_SECONDS = 1.0
_LEAST_TOKENS = 1024
_NO_TIME = "too little of the hour is left to call the model"
_FRAMING_TOKENS = 200  # a chat template, and the wording around a schema
_log = logging.getLogger(__name__)


class Broker(Protocol):
    def answer(self, ask: Ask) -> Outcome:
        """Blocks, in a thread of the ask's own. A machine has one ask at a time."""


def takes_turns(assignment: Assignment, every: Mapping[str, Assignment]) -> bool:
    """A server can answer several calls to one model together, but must swap between different models."""
    if assignment.take_turns is not None:
        return assignment.take_turns
    shared = any(other.base == assignment.base and other.model != assignment.model for other in every.values())
    return assignment.is_local and shared


class ProviderBroker:
    def __init__(
        self,
        assignments: Callable[[], Mapping[str, Assignment]] = priced_assignments,
        *,
        journal: Path | None = None,
        on_alert: Callable[[str], None] | None = None,
    ) -> None:
        """`assignments` is read at each ask, so caps and keys can change during a season. `journal` keeps budgets."""
        self._load, self._journal, self._on_alert = assignments, journal, on_alert
        self._assignments: Mapping[str, Assignment] = {}
        self._budgets: dict[str, Budget] = {}
        self._clients: dict[tuple[str, Assignment], Client] = {}
        self._queues: dict[str, ServerQueue] = {}
        self._thinkers: set[str] = set()  # machines whose own `max_tokens` went on thinking

    def answer(self, ask: Ask) -> Outcome:
        until = None if ask.seconds is None else time.monotonic() + ask.seconds
        self._open_budget(ask.machine)
        try:
            assignment = self._assignment(ask)
            key = assignment.key()
        except BadInput as error:
            self._alert(ask, "unusable", f"can't use its model. {error}")
            return not_sent(ask, "its model is not set up on this server")
        queue = self._queues.setdefault(assignment.base, ServerQueue())
        wait = None if until is None else until - time.monotonic() - MIN_CALL_SECONDS
        try:
            with (
                queue.turn(ask.machine, ask.number, wait)
                if takes_turns(assignment, self._assignments)
                else nullcontext()
            ):
                if until is not None and until - time.monotonic() < MIN_CALL_SECONDS:
                    return not_sent(ask, _NO_TIME)
                left = assignment.timeout_seconds if until is None else until - time.monotonic()
                return self._call(ask, assignment, key, min(assignment.timeout_seconds, left))
        except TooLate:
            return not_sent(ask, "its server was busy with other models until the deadline")

    def charge_earlier(self, ask: Ask, call: ModelCall) -> None:
        """For a call that was made before an interruption, so that resuming doesn't renew the day's budget."""
        if not was_refused(call):
            tokens = call.input_tokens + call.output_tokens
            self._open_budget(ask.machine).charge(ask.hour.date(), 1, tokens, call.cost or Decimal(0))

    def close(self) -> None:
        """Asks that are waiting for their turn are not sent."""
        for queue in list(self._queues.values()):
            queue.close()

    def _open_budget(self, machine: str) -> Budget:
        return self._budgets.setdefault(machine, Budget(self._journal and self._journal / f"{machine}.json"))

    def _call(self, ask: Ask, assignment: Assignment, key: str | None, seconds: float) -> Outcome:
        from app.machines.models.client import Client  # httpx is slow to load, and most seasons never get here

        budget, day = self._budgets[ask.machine], ask.hour.date()
        most_in = len(ask.request.encoded) + _FRAMING_TOKENS  # no token is shorter than a byte
        most_out = self._reply_tokens(ask, assignment, most_in)
        most_dollars = assignment.cost(most_in, most_out) or Decimal(0)
        if cap := budget.passed(day, assignment, most_in + most_out, most_dollars):
            self._alert(ask, "spent", f"has spent today's budget of model {cap}. Raise it in {models_file()}.")
            return not_sent(ask, f"today's budget of {cap} is spent")
        budget.charge(day, 1, most_in + most_out, most_dollars)

        client = self._clients.setdefault((ask.machine, assignment), Client(assignment))
        completion = client.complete(ask.request, most_out, key, seconds)
        if completion.unaccounted:
            completion = replace(completion, input_tokens=most_in, output_tokens=most_out, estimated=True)
        cost = completion.cost
        cost = assignment.cost(completion.input_tokens, completion.output_tokens) if cost is None else cost
        if completion.truncated and (completion.reasoning or completion.error):
            self._thinkers.add(ask.machine)
        tokens = completion.input_tokens + completion.output_tokens
        budget.charge(day, 0, tokens - most_in - most_out, (cost or Decimal(0)) - most_dollars)
        if completion.for_operator:
            _log.info("%s: %s: %s", ask.machine, completion.error, completion.for_operator)
        if completion.needs_operator:
            self._alert(ask, "unusable", f"can't use its model: {completion.error}. Run `league doctor`.")
        if low := budget.running_low(day, assignment):
            self._alert(ask, "low", f"is running low on today's model budget: {low} are used.")
        return outcome(ask, completion, cost)

    def _reply_tokens(self, ask: Ask, assignment: Assignment, most_in: int) -> int:
        """A machine may ask for fewer than the operator allows, unless its model needs them to think."""
        thinks = ask.machine in self._thinkers or assignment.reasoning_effort not in (None, "none")
        tokens = min((not thinks and ask.request.max_tokens) or assignment.max_tokens, assignment.max_tokens)
        # The default leaves room to think, which must not keep the last of a small budget from being used.
        while assignment.max_tokens == DEFAULT_MAX_TOKENS and tokens > _LEAST_TOKENS:
            dollars = assignment.cost(most_in, tokens) or Decimal(0)
            if not self._budgets[ask.machine].passed(ask.hour.date(), assignment, most_in + tokens, dollars):
                break
            tokens = max(tokens - _LEAST_TOKENS, _LEAST_TOKENS)
        return tokens

    def _assignment(self, ask: Ask) -> Assignment:
        try:
            self._assignments = self._load()
        except BadInput as error:
            if not self._assignments:
                raise
            self._alert(ask, "file", f"goes on with its last good model settings. {error}")
        if entry := entry_for(ask.machine, ask.model, self._assignments):
            return entry
        raise BadInput(f"It entered with {ask.model.name}, which is no longer in the field or in {models_file()}.")

    def _alert(self, ask: Ask, kind: str, what: str) -> None:
        if self._on_alert and self._budgets[ask.machine].is_first(ask.hour.date(), kind):
            # In the background: a slow alert service must not use up the machine's hour.
            threading.Thread(target=self._on_alert, args=(f"{ask.machine} {what}",)).start()
