"""Asking a machine again, hour by hour. It is always shown the ledger's accounts, whatever it answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from app.machines.base import Machines, Question
from app.market.base import Market
from app.rules import decisions
from app.rules.entries import Answer, Entry, Fault, GuestAnswer, Reading, Refusal, SitOut, WithCalls
from app.rules.fold import apply, begin
from app.rules.money import plain, trimmed
from app.rules.records import Answered, Candle, Decision, Failed, Predictions, Reply
from app.rules.season import Season


@dataclass(frozen=True)
class Difference:
    hour: datetime
    seq: int
    ledger: str
    rerun: str


@dataclass
class Comparison:
    hours: int = 0  # in which the ledger has its answer
    hours_matched: int = 0
    orders: int = 0
    first_difference: Difference | None = None
    faults: int = 0
    silenced: list[int] = field(default_factory=list)  # the seq of each fault in whose hour it placed orders here


def compare(
    entries: Iterable[Entry], market: Market, starters: Mapping[str, Callable[[], Machines]]
) -> dict[str, Comparison]:
    """`starters` is by machine. Each gives a new process, with the scratch folder that the last one left."""
    found = {name: Comparison() for name in starters}
    running: dict[str, Machines] = {}
    season = begin(next(entries := iter(entries)))
    asked, candles = season, dict[str, Candle]()
    try:
        for entry in entries:
            if isinstance(entry, WithCalls) and (name := entry.machine) in starters:
                machines = running[name] = running.get(name) or starters[name]()
                _note(found[name], entry, asked, _ask(machines, name, asked, candles, market))
                if _is_fault(entry):  # after which the league started it again
                    running.pop(name).close()
            season = apply(season, entry)
            if isinstance(entry, Reading):
                candles = dict(entry.candles)
            # Machines are asked together, after the reading and its brakes.
            if season.phase == "decisions" and not isinstance(entry, WithCalls | Refusal | SitOut):
                asked = season
    finally:
        for machines in running.values():
            machines.close()
    return found


def _ask(machines: Machines, name: str, season: Season, candles: Mapping[str, Candle], market: Market) -> Reply:
    due, coins = season.after_close(season.rules.answers_by_seconds), season.opening.coins
    history = cache(lambda count: market.history(season.hour, coins, count, due))
    in_order = {coin: candles[coin] for coin in coins if coin in candles}
    return machines.ask(Question(season, [name], in_order, history, due)).by_machine[name]


def _is_fault(entry: WithCalls) -> bool:
    return isinstance(entry, Fault) or (isinstance(entry, GuestAnswer) and entry.fault is not None)


def _note(found: Comparison, entry: WithCalls, season: Season, reply: Reply) -> None:
    answered = reply if isinstance(reply, Answered) else Answered(at=season.hour)
    orders = [] if isinstance(entry, GuestAnswer) else _orders(_standing(season, entry.machine, answered))
    if isinstance(entry, Fault) or _is_fault(entry):
        found.faults += 1
        found.silenced += [entry.seq] * bool(orders)
        return
    recorded = _orders(entry.decisions) if isinstance(entry, Answer) else []
    found.hours, found.orders = found.hours + 1, found.orders + len(recorded)
    predicted = (answered.predictions or {}) if season.opening.takes_predictions else {}
    if isinstance(reply, Failed):
        difference = _in_words(recorded), f"a fault ({reply.cause}: {reply.detail})"
    elif orders != recorded:
        difference = _in_words(recorded), _in_words(orders)
    elif predicted != (entry.predictions or {}):
        difference = _first_unlike(entry.predictions or {}, predicted)
    else:
        found.hours_matched += 1
        return
    found.first_difference = found.first_difference or Difference(entry.hour, entry.seq, *difference)


def _first_unlike(recorded: Predictions, again: Predictions) -> tuple[str, str]:
    coin = min(coin for coin in recorded.keys() | again.keys() if recorded.get(coin) != again.get(coin))

    def in_words(predictions: Predictions) -> str:
        answers = [f"{question} {plain(chance)}" for question, chance in sorted(predictions.get(coin, {}).items())]
        return f"the prediction {', '.join(answers)} for {coin}" if answers else f"no prediction for {coin}"

    return in_words(recorded), in_words(again)


def _standing(season: Season, name: str, reply: Answered) -> Iterable[Decision]:
    """Those that the rules would not have refused."""
    replies = dict.fromkeys([*season.machines, *season.guests], Answered(at=season.hour, decisions=()))
    replies[name] = Answered(at=season.hour, decisions=reply.decisions)
    sealed = decisions.seal(season, replies, season.hour).entries
    return next(entry.decisions for entry in sealed if isinstance(entry, Answer) and entry.machine == name)


def _orders(standing: Iterable[Decision]) -> list[str]:
    """All that moves money. Reasons and forecasts may differ."""
    orders = []
    for each in standing:
        if each.action in ("buy", "sell"):
            orders.append(f"{each.robot} {each.action} {plain(trimmed(each.fraction))}")
        if each.breed:
            orders.append(f"{each.robot} breed {each.breed}")
    return sorted(orders)


def _in_words(orders: list[str]) -> str:
    return ", ".join(orders) or "no order"
