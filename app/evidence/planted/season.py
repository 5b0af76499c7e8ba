"""One planted season, through the real referee, with its machines in this process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np

from app.evidence import grade
from app.evidence.planted import player
from app.evidence.planted.kinds import KINDS, Foresight, Orders
from app.evidence.record import Performance, read_season
from app.evidence.statistics import claims, twins
from app.evidence.statistics.stats import floats
from app.machines.base import Question, Replies
from app.machines.enrolment.roster import Roster
from app.market import synthetic
from app.market.stored import StoredMarket
from app.referee.plan import Plan
from app.replay.recipe import Replay
from app.rules.book import HOUR, STANDARD
from app.rules.entries import Entry, SeasonClose
from app.rules.records import Answered, Decision, Entrant, Gates
from app.system.clock import HandClock

START = datetime(2025, 1, 1, tzinfo=UTC)
FIELD = 5
"""Many machines share a season to save time. They are graded in fields of this size, as a real league's are."""
LINE_UP = tuple(name for name, kind in KINDS.items() for _ in range(kind.a_season))
_COIN = STANDARD.guardian_coin


@dataclass(frozen=True, slots=True)
class Outcome:
    """One machine-season: enough to grade it under any thresholds without playing it again."""

    kind: str
    gates: Gates
    grounds: grade.Grounds
    dsr: float | None
    trades: int
    mean_net_return: float  # of its trades


@dataclass(frozen=True)
class Planting:
    seed: int
    market: StoredMarket
    kinds: dict[str, str]  # by name, in a random order: each five in a row are a field
    orders: dict[str, Orders]

    def plan(self, roster: Roster) -> Plan:
        return self.recipe(roster).plan

    def recipe(self, roster: Roster) -> Replay:
        return Replay(roster=roster, market=self.market, start=START, seed=self.seed)


def plant(seed: int, line_up: Sequence[str] = LINE_UP) -> Planting:
    # A coin that follows a leader swings more, so that even a calm season holds every return that is drawn.
    generated = synthetic.generate(START, STANDARD.days, seed, {"leader": 1, _COIN: synthetic.FIRST_PRICES[_COIN]})
    market = StoredMarket(generated.name, {_COIN: generated.hourly[_COIN]})
    quotes = [market.quote(START + hour * HOUR, _COIN, STANDARD) for hour in range(24 * STANDARD.days)]
    bid, ask = floats([float(side) for quote in quotes if quote for side in (quote.bid, quote.ask)]).reshape(-1, 2).T
    future, random = Foresight(bid, ask), np.random.default_rng(seed)
    kinds = {f"m{place:02}": line_up[index] for place, index in enumerate(random.permutation(len(line_up)))}
    return Planting(seed, market, kinds, {name: KINDS[kind].plan(random, future) for name, kind in kinds.items()})


class _InProcess:
    def __init__(self, orders: Mapping[str, Orders], clock: HandClock) -> None:
        self._orders, self._clock = orders, clock
        self._players = {name: player.Player() for name in orders}

    def ask(self, question: Question) -> Replies:
        season, now = question.season, self._clock.now()
        hour = (season.hour - season.start) // HOUR
        replies = Replies(dict.fromkeys(question.names, Answered(at=now)))
        for name in question.names:
            if orders := self._orders[name].get(hour):
                desks = [
                    player.Desk(
                        robot.id,
                        robot.status == "active",
                        robot.quantity > 0,
                        *map(float, (robot.cash, season.value_of(robot), robot.baseline)),
                    )
                    for robot in season.machines[name].robots.values()
                ]
                decisions = tuple(
                    Decision(
                        robot=robot,
                        action="buy" if action == "buy" else "sell",
                        fraction=Decimal(fraction),
                        reason=player.REASON,
                    )
                    for robot, action, fraction in self._players[name].decide(orders, desks)
                )
                replies.by_machine[name] = Answered(at=now, decisions=decisions)
        return replies

    def close(self) -> None:
        pass


def play_in_process(planting: Planting) -> list[Entry]:
    roster = Roster(tuple(Entrant(name=name) for name in planting.kinds), ())
    return planting.recipe(roster).play_in_memory(lambda clock: _InProcess(planting.orders, clock))[1]


def _mean_net_return(performance: Performance) -> float:
    return float(np.mean([float(trade.result or 0) / float(trade.spent) for trade in performance.trades]))


def judge(planting: Planting, entries: Sequence[Entry]) -> list[Outcome]:
    """By the same functions that grade a real season."""
    close, names, outcomes = entries[-1], list(planting.kinds), []
    assert isinstance(close, SeasonClose)
    gates = {result.machine: result.gates for result in close.results}
    facts, performances = read_season(entries)
    for first in range(0, len(names), FIELD):
        field = names[first : first + FIELD]
        alone = [twins.matched_null(facts, performances[name]).p for name in field]
        variance = claims.field_variance(facts, [performances[name] for name in field])
        for name, p, holm_p in zip(field, alone, twins.adjusted(alone), strict=True):
            performance = performances[name]
            grounds = grade.grounds(facts, performance, grade.gaming(performance.trades), p, holm_p)
            dsr = claims.deflated(facts, performance, len(field), variance).dsr.value
            outcomes.append(
                Outcome(
                    planting.kinds[name],
                    gates[name],
                    grounds,
                    dsr,
                    len(performance.trades),
                    _mean_net_return(performance),
                )
            )
    return outcomes


def play_season(seed: int, line_up: Sequence[str] = LINE_UP) -> list[Outcome]:
    planting = plant(seed, line_up)
    return judge(planting, play_in_process(planting))
