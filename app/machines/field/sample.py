"""One real decision from each model, on made-up prices, before anything depends on it. It goes into no ledger."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from multiprocessing.pool import ThreadPool
from typing import Any, Literal

import msgspec

from app.machines.field.check import checked
from app.machines.field.folders import prompt_in
from app.machines.field.program.agent import Briefing
from app.machines.models.asks import Ask, Completion, Outcome, Request
from app.machines.models.broker import ProviderBroker, is_itself
from app.machines.models.entrants import Entrants, ModelEntrant
from app.machines.models.remedies import explained, remedy_for
from app.machines.models.server_queue import takes_turns
from app.rules.book import STANDARD
from app.system.errors import BadInput
from app.system.text import excerpt
from league_sdk import Advice, Candle, History, ModelError, Robot
from league_sdk._advising import Question, advice_of

MODELS_SECONDS = 230.0
"""What a live hour leaves for the models."""
USUAL_COINS = tuple(f"{coin}-USD" for coin in ("BTC", "ETH", "SOL", "XRP", "ADA", "DOGE", "LINK", "LTC"))
_NOW = datetime.fromtimestamp(800 * 3600, UTC)


@dataclass(frozen=True)
class Sample:
    machine: str
    model: str
    result: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str | None = None
    seconds: float = 0
    shared_server: str | None = None  # on which it takes turns

    def __str__(self) -> str:
        return " ".join(filter(None, (f"{self.machine} ({self.model}): {self.detail}", self.remedy)))


def try_models(
    entrants: Entrants, tell: Callable[[str], None], coins: Sequence[str] = USUAL_COINS, *, live: bool = False
) -> None:
    """Raises if any can't decide, naming each."""
    if entrants:
        tell("Trying a sample decision with each model.")
    samples = sample_decisions(entrants, coins, live=live)
    if failed := [str(sample) for sample in samples if sample.result == "failed"]:
        raise BadInput("\n".join(["A model can't play, so nothing was started.", *failed]))
    for sample in samples:
        if sample.result == "warning":
            tell(f"warning: {sample}")
    for server, seconds in turns_taken(samples).items() if live else ():
        if sum(seconds) > MODELS_SECONDS:
            tell(f"warning: the models on {server} took {sum(seconds):.0f} s, so some will miss hours in turn.")


def sample_decisions(entrants: Entrants, coins: Sequence[str] = USUAL_COINS, *, live: bool = True) -> list[Sample]:
    """In their order. Copies share one. A `live` one has only the time that an hour would leave it."""
    groups: dict[str, dict[ModelEntrant, list[str]]] = {}  # those of a group are called one after another
    for name, entrant in entrants.items():
        group = groups.setdefault(entrant.base if takes_turns(entrant, entrants) else entrant.heading or name, {})
        group.setdefault(msgspec.structs.replace(entrant, name=""), []).append(name)

    def try_each(group: str) -> list[Sample]:
        shared = group if "://" in group else None
        found = ((_sample(entrants[names[0]], coins, live), names) for names in groups[group].values())
        return [replace(sample, machine=name, shared_server=shared) for sample, names in found for name in names]

    with ThreadPool(8) as threads:  # its threads are daemons, so Ctrl-C waits for no call
        by_machine = {sample.machine: sample for samples in threads.imap(try_each, groups) for sample in samples}
    return [by_machine[name] for name in entrants]


def turns_taken(samples: Sequence[Sample]) -> dict[str, list[float]]:
    """By server, the seconds of each model that takes turns on it."""
    seconds: dict[str, list[float]] = {}
    for sample in samples:
        if sample.shared_server:
            seconds.setdefault(sample.shared_server, []).append(sample.seconds)
    return seconds


def _sample(entrant: ModelEntrant, coins: Sequence[str], live: bool) -> Sample:
    done = partial(Sample, entrant.name, entrant.model)
    try:
        entrant = checked(entrant)
    except BadInput as error:
        return done("failed", str(error))
    began = time.monotonic()
    advice, outcomes = _decide(entrant, coins if entrant.in_field else (), MODELS_SECONDS if live else None)
    seconds, last = time.monotonic() - began, outcomes[-1].completion or Completion()
    done = partial(done, seconds=seconds)
    took = f"{seconds:.0f} s and {sum(each.call.output_tokens for each in outcomes):,} tokens"
    read_nothing = len(advice.unreadable) == len(advice.decisions) or advice.failure == "call_failed"
    if read_nothing and outcomes[-1].error:
        # A machine with a folder has a prompt and a length of its own, and one with no budget was stopped on purpose.
        may_be_the_sample = not entrant.in_field and (last.truncated or last.cause in ("context", "budget"))
        return done("warning" if may_be_the_sample else "failed", f"{explained(last)}.", remedy_for(entrant, last))
    if advice.unreadable:
        why = next(iter(advice.unreadable.values()))
        result = "failed" if read_nothing and entrant.in_field else "warning"
        detail = f"it gave {len(advice.unreadable)} of {len(advice.decisions)} robots no decision"
        said = f"Its reply ended: {excerpt(' '.join((last.text or '').split())[-120:], 130)}"
        return done(result, f"{detail}: {why}. {said}", "Use a stronger model, or a server that holds it to a schema.")
    if last.served_by and not is_itself(entrant, last.served_by):
        detail = f"it was answered by {excerpt(last.served_by, 100)}."
        return done("warning", detail, "Check that this is the model that you meant.")
    if entrant.in_field and not advice.predictions:
        return done("warning", f"it gave a decision for each robot in {took}, but no predictions.")
    return done("ok", f"it gave a decision for each robot, in {took}.")


def _decide(entrant: ModelEntrant, coins: Sequence[str], seconds: float | None) -> tuple[Advice, list[Outcome]]:
    """As the field's program asks, and under the model's caps."""
    broker, robots, outcomes = ProviderBroker(lambda: {entrant.name: entrant}), _robots(), list[Outcome]()

    def ask(messages: Sequence[Mapping[str, str]], schema: dict[str, Any]) -> str:
        if outcomes and not entrant.in_field:
            raise ModelError  # it will be asked in its machine's own words, so one call shows all that can be shown
        request = msgspec.convert({"messages": messages, "schema": schema}, Request)
        outcomes.append(done := broker.answer(Ask(entrant.name, _NOW, len(outcomes), entrant.record, request, seconds)))
        if done.text is None:
            raise ModelError(done.error, cut_off=done.cut_off)
        return done.text

    briefing = Briefing(
        book=msgspec.to_builtins(STANDARD),
        time=_NOW,
        histories={coin: _history(coin) for coin in {STANDARD.guardian_coin, *coins}},
        coins=coins,
        accounts=robots,
        asked=robots,
        standing=None,
        every_hours=entrant.every_hours,
    )
    prompt = briefing.fill(prompt_in(entrant.prompt_file))
    return advice_of(ask, prompt, Question(robots, detailed=True, coins=coins), "en"), outcomes


def _history(coin: str) -> History:
    closes = [60_000 + 5 * hour + 900 * math.sin(hour / 17 + len(coin)) for hour in range(801)]
    candles = (
        Candle(3600 * hour, a, max(a, b) + 90, min(a, b), b, 100) for hour, (a, b) in enumerate(pairwise(closes))
    )
    return History(coin, candles)


def _robots() -> list[Robot]:
    empty = {"coin": STANDARD.guardian_coin, "parent": None, "status": "active", "quantity": 0, "cost": 0}
    unused = {"opened_at": None, "closed_trades": 0, "profit_factor": None, "probation": False, "may_breed": False}
    accounts = (
        {"id": f"g{desk}", "desk": desk} | dict.fromkeys(("cash", "value", "baseline"), STANDARD.stake * share)
        for desk, share in enumerate(STANDARD.desk_shares, 1)
    )
    return [Robot(account | empty | unused, _NOW) for account in accounts]
