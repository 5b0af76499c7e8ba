"""Seasons whose evidence is known, and a walk over every figure of a report."""

import math
from dataclasses import fields, is_dataclass, replace
from decimal import Decimal

import numpy as np
from msgspec.structs import replace as with_fields

from app.evidence.figures import Amount, Figure
from app.evidence.record import Move, Performance, Prices, SeasonFacts
from app.evidence.reports.report import Background, evidence_of
from app.machines.enrolment.roster import Roster
from app.market import synthetic
from app.market.stored import StoredMarket
from app.referee.replay import replay_in_memory
from app.rules.book import HOUR, Rules
from app.rules.records import Candle, Decision, Entrant
from app.system.clock import HandClock
from tests.support.seasons import BTC, START, Game, Scripted, idle

R = [each / 100 for each in (2, -1, 3, -2, 0, 1, -3, 2, 1, -1)]
B = [each / 100 for each in (3, -2, 4, -1, 1, 1, -5, 2, 3, -2)]
WORDS = [first + second for first in "abcdefgh" for second in ("ar", "ex", "il", "on", "us")]


def hour_of(season):
    return (season.hour - season.start) // HOUR


def market_of(price_at, days, missing=()):
    """Bitcoin alone. The close and the mid of hour `h` are both `price_at(h)`."""
    first, hourly, finer = int(START.timestamp()), {}, {}
    for hour in range(24 * days + 1):
        if hour not in missing:
            price = synthetic.price(price_at(hour))
            hourly[first + (hour - 1) * 3600] = Candle(price, price, price, price, Decimal(1))
            finer[first + hour * 3600 + 600] = price
    return StoredMarket("synthetic", {BTC: hourly}, {BTC: finer})


def walk(days, seed=1, volatility=0.006):
    prices = 100 * np.exp(np.cumsum(np.random.default_rng(seed).normal(0, volatility, 24 * days + 30)))
    return prices.__getitem__


def say(action, robot="g1", reason="why not", **more):
    return Decision(robot=robot, action=action, reason=reason, **{k: Decimal(str(v)) for k, v in more.items()})


def by_hour(decide):
    return lambda season, name: decide(hour_of(season)) or ()


def foreseeing(price_at, days):
    """Takes the best eight hours of each half day, says how the next day will go, and skips in between."""
    starts = {
        max(range(first, first + 4), key=lambda hour: price_at(hour + 8) / price_at(hour))
        for first in range(0, 24 * days, 12)
    }
    starts = {hour for hour in starts if price_at(hour + 8) > 1.014 * price_at(hour)}

    def decide(hour):
        reason = " ".join(np.random.default_rng(hour).choice(WORDS[:22], 6))
        action = "buy" if hour in starts else "sell" if hour - 8 in starts else "skip"
        return [say(action, reason=reason, forecast=0.9 if price_at(hour + 24) > price_at(hour) else 0.2)]

    return by_hour(decide)


def varied_game(days=40):
    price_at = walk(days, volatility=0.012)
    scripts = {
        "seer": foreseeing(price_at, days),
        "churner": by_hour(lambda hour: [say("sell" if hour % 24 else "buy", "g2")] if hour % 12 == 0 else ()),
        "holder": by_hour(lambda hour: [say("buy", fraction=0.1)] if hour == 0 else ()),
        "idle": idle,
    }
    return Game(market_of(price_at, days), scripts, Rules(days=days))


def play(game, mode="replay", **declared):
    """The game's entries, with each machine's declarations by its name."""
    clock, plan = HandClock(game.start), game.plan(mode)
    entrants = tuple(with_fields(each, **declared.get(each.name, {})) for each in plan.roster.entrants)
    plan = replace(plan, roster=Roster(entrants, ()))
    return replay_in_memory(plan, game.market, Scripted(game.scripts, clock), clock)[1]


def judged(entries, **background):
    return evidence_of(entries, "00" * 32, Background(**background))


def by_hand(mids, fills, half_spread=0.1):
    """A running season of these marks, and a machine whose fills are `(mark, quantity)`, negative for a sale."""
    mid = np.array(mids, dtype=float)
    performance = Performance(Entrant(name="a"), Decimal(500), {0: 500.0}, [500.0])
    for mark, quantity in fills:
        price = mid[mark] + math.copysign(half_spread, quantity)
        fee = abs(quantity) * price * 0.006
        performance.moves.append(Move(mark, "g1", BTC, Decimal(str(quantity)), price, fee, -quantity * price - fee))
    facts = SeasonFacts(
        opening=Game(market_of(lambda hour: 1, 0), {"a": idle}).plan("replay").opening(1, None),
        size=1,
        closed=False,
        stopped=False,
        marked=True,
        last_mark=len(mid) - 1,
        hours=len(mid),
        prices={BTC: Prices(mid - half_spread, mid + half_spread, np.ones(len(mid), bool))},
        closes=dict(enumerate(mids)),
        day_closes=mid[::24],
        unsealed_hours=0,
        benchmark=performance,
    )
    return facts, performance


def assert_sound(value):
    """Every number is finite, and every figure has a value or a reason, never both or neither."""
    if isinstance(value, Figure | Amount):
        assert (value.value is None) != (value.reason is None), value
    if isinstance(value, float):
        assert type(value) is float and math.isfinite(value)
    elif isinstance(value, str):
        assert value.lower().lstrip("-") not in ("nan", "infinity")
    elif is_dataclass(value):
        for field in fields(value):
            assert_sound(getattr(value, field.name))
    elif isinstance(value, tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            assert_sound(each)
