"""Answering a machine's ask: finding its model, holding it to its budget, and keeping the record."""

import logging
import re
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from app.machines.models.asks import Ask, Completion, Outcome, not_sent, outcome, was_refused
from app.machines.models.budget import Budget
from app.machines.models.entrants import DEFAULT_MAX_TOKENS, Entrants, ModelEntrant, entry_for
from app.machines.models.listing import with_listing
from app.machines.models.models_file import models_file
from app.machines.models.remedies import price_remedy, remedy_for
from app.machines.models.server_queue import ServerQueues, TooLate, Turn
from app.rules.records import ModelCall
from app.system.errors import BadInput
from app.system.text import excerpt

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


def is_itself(entrant: ModelEntrant, served_by: str) -> bool:
    """Whether that is the model's own name or alias, or a dated version of one."""

    def plain(name: str) -> str:
        return re.sub(r"[^a-z0-9]", "", re.sub(r":(latest|free|nitro|floor|exacto)$|-latest$", "", name.lower()))

    served = plain(served_by.rpartition("/")[2])
    names = (plain(name.rpartition("/")[2]) for name in (entrant.model, *entrant.listed.names))
    return any(re.fullmatch(rf"{name}(\d{{3,8}})?", served) for name in names)


def _cost(entrant: ModelEntrant, billed: Completion) -> Decimal | None:
    return entrant.cost(billed.input_tokens, billed.output_tokens) if billed.cost is None else billed.cost


class ProviderBroker:
    def __init__(
        self,
        entrants: Callable[[], Entrants],
        *,
        journal: Path | None = None,
        on_alert: Callable[[str], None] | None = None,
        queues: ServerQueues | None = None,
    ) -> None:
        """`entrants` is read at each ask, so that addresses, keys and caps can change. `journal` keeps budgets."""
        self._load, self._journal, self._on_alert = entrants, journal, on_alert
        self._queues, self._owns_queues = queues or ServerQueues(), queues is None
        self._entrants: Entrants = {}
        self._budgets: dict[str, Budget] = {}
        self._clients: dict[tuple[str, ModelEntrant], Client] = {}
        self._thinkers: set[str] = set()  # machines whose own `max_tokens` went on thinking

    def answer(self, ask: Ask) -> Outcome:
        until = None if ask.seconds is None else time.monotonic() + ask.seconds
        self._open_budget(ask.machine)
        try:
            entrant = self._entrant(ask)
            key = entrant.key()
        except BadInput as error:
            self._alert(ask, "unusable", f"can't use its model. {error}")
            return not_sent(ask, "its model is not set up on this server")
        if entrant.lacks_prices:
            self._alert(ask, "unpriced", f"plays on, but its cap on dollars may not hold. {price_remedy(entrant)}")
        queue = self._queues.of(entrant, self._entrants)
        at_once = nullcontext(Turn(None if until is None else until - time.monotonic()))
        in_turn = queue.turn(ask.machine, ask.number, until, MIN_CALL_SECONDS, ask.by_guest) if queue else at_once
        try:
            with in_turn as turn:
                if until is not None and until - time.monotonic() < MIN_CALL_SECONDS:
                    return not_sent(ask, _NO_TIME)
                done = self._call(ask, entrant, key, min(entrant.timeout_seconds, turn.seconds or float("inf")))
                turn.ran_out = done.completion is not None and done.completion.cause == "too_slow"
                turn.rate_limited = done.completion is not None and done.completion.rate_limited
                return done
        except TooLate:
            return not_sent(ask, "its server was busy with other models until the deadline")

    def charge_earlier(self, ask: Ask, call: ModelCall) -> None:
        """For a call that was made before an interruption, so that resuming doesn't renew the day's budget."""
        if not was_refused(call):
            tokens = call.input_tokens + call.output_tokens
            self._open_budget(ask.machine).charge(ask.hour.date(), 1, tokens, call.cost or Decimal(0))

    def close(self) -> None:
        """Asks that are waiting for their turn are not sent. Queues that were handed in are their owner's to close."""
        if self._owns_queues:
            self._queues.close()

    def _open_budget(self, machine: str) -> Budget:
        return self._budgets.setdefault(machine, Budget(self._journal and self._journal / f"{machine}.json"))

    def _call(self, ask: Ask, entrant: ModelEntrant, key: str | None, seconds: float) -> Outcome:
        from app.machines.models.client import Client  # httpx is slow to load, and most seasons never get here

        budget, day = self._budgets[ask.machine], ask.hour.date()
        most_in = len(ask.request.encoded) + _FRAMING_TOKENS  # no token is shorter than a byte
        most_out = self._reply_tokens(ask, entrant, most_in)
        most_dollars = entrant.cost(most_in, most_out) or Decimal(0)
        if cap := budget.passed(day, entrant, most_in + most_out, most_dollars):
            self._alert(ask, "spent", f"has spent today's budget of model {cap}. Raise it in {models_file()}.")
            return not_sent(ask, f"today's budget of {cap} is spent", "budget")
        charged = most_in + most_out, most_dollars
        budget.charge(day, 1, *charged)

        def correct(billed: Completion, more_tokens: int, more_dollars: Decimal) -> None:
            nonlocal charged
            tokens = billed.input_tokens + billed.output_tokens + more_tokens
            dollars = (_cost(entrant, billed) or Decimal(0)) + more_dollars
            if (tokens, dollars) != charged:
                budget.charge(day, 0, tokens - charged[0], dollars - charged[1])
                charged = tokens, dollars

        def affords_another(billed: Completion) -> bool:
            correct(billed, most_in + most_out, most_dollars)
            return not budget.passed(day, entrant, 0, Decimal(0), calls=0)

        client = self._clients.setdefault((ask.machine, entrant), Client(entrant))
        completion = client.complete(ask.request, most_out, key, seconds, affords_another)
        if completion.unaccounted:  # its last try, on top of any that were billed before it
            tokens_in, tokens_out = completion.input_tokens + most_in, completion.output_tokens + most_out
            completion = replace(completion, input_tokens=tokens_in, output_tokens=tokens_out, estimated=True)
        if completion.truncated and (completion.reasoning or completion.error):
            self._thinkers.add(ask.machine)
        correct(completion, 0, Decimal(0))
        if completion.cause == "rate" and not any(charged):  # waiting out a rate limit must not use up the day's calls
            budget.charge(day, -1, 0, Decimal(0))
        self._tell_operator(ask, entrant, completion)
        return outcome(ask, completion, _cost(entrant, completion))

    def _tell_operator(self, ask: Ask, entrant: ModelEntrant, completion: Completion) -> None:
        budget, day = self._budgets[ask.machine], ask.hour.date()
        if completion.for_operator:
            _log.info("%s: %s: %s", ask.machine, completion.error, completion.for_operator)
        if completion.needs_operator:
            what = f"can't use its model: {completion.error}. {remedy_for(entrant, completion)}"
            self._alert(ask, f"unusable: {completion.cause}", what)
        if served_by := completion.served_by:
            before = budget.served_before(day, entrant.model, served_by)
            if before != served_by and (before or not is_itself(entrant, served_by)):
                what = f"was answered by {excerpt(served_by, 100)}, and not by {excerpt(before or entrant.model, 100)}."
                self._alert(ask, "changed", f"{what} Each conversation names the model that served it.")
        if low := budget.running_low(day, entrant):
            self._alert(ask, "low", f"is running low on today's model budget: {low} are used.")

    def _reply_tokens(self, ask: Ask, entrant: ModelEntrant, most_in: int) -> int:
        """A machine may ask for fewer than the operator allows, unless its model needs them to think."""
        thinks = ask.machine in self._thinkers or entrant.reasoning_effort not in (None, "none")
        tokens = min((not thinks and ask.request.max_tokens) or entrant.max_tokens, entrant.max_tokens)
        # The default leaves room to think, which must not keep the last of a small budget from being used.
        while entrant.max_tokens == DEFAULT_MAX_TOKENS and tokens > _LEAST_TOKENS:
            dollars = entrant.cost(most_in, tokens) or Decimal(0)
            if not self._budgets[ask.machine].passed(ask.hour.date(), entrant, most_in + tokens, dollars):
                break
            tokens = max(tokens - _LEAST_TOKENS, _LEAST_TOKENS)
        return tokens

    def _entrant(self, ask: Ask) -> ModelEntrant:
        try:
            self._entrants = self._load()
        except BadInput as error:
            if not self._entrants:
                raise
            self._alert(ask, "file", f"goes on with its last good model settings. {error}")
        if entry := entry_for(ask.machine, ask.model, self._entrants):
            return with_listing(entry)
        raise BadInput(f"It entered with {ask.model.name}, which is no longer in the field or in {models_file()}.")

    def _alert(self, ask: Ask, kind: str, what: str) -> None:
        if self._on_alert and self._budgets[ask.machine].is_first(ask.hour.date(), kind):
            # In the background: a slow alert service must not use up the machine's hour.
            threading.Thread(target=self._on_alert, args=(f"{ask.machine} {what}",)).start()
