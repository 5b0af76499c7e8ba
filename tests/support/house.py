"""Machines written with the SDK, played by the real referee in this process: the same messages, without the pipes."""

import importlib.util
import json
import math
import sys
from functools import cache
from random import Random

from app.machines import messages
from app.machines.base import HISTORY_CANDLES, Replies
from app.machines.replies import parse_decisions, parse_line
from app.market.stored import StoredMarket
from app.market.synthetic import price
from app.referee.replay import replay_in_memory
from app.rules.book import Rules
from app.rules.records import Answered, Candle
from app.system.clock import HandClock, iso, whole_second
from app.system.files import bundled
from tests.support.seasons import START, Game

HOUSE = ("committee", "factors", "learner", "reversion", "trend")


def load(folder, class_name):
    spec = importlib.util.spec_from_file_location(f"machine_{folder.name}", folder / "agent.py")
    module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(folder))
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(str(folder))
    return getattr(module, class_name)


@cache
def house(name):
    return load(bundled("agents") / name, name.title())


def variant(base, **attributes):
    return type(base.__name__, (base,), attributes)


class Model:
    """Stands in for the league's side of an `ask`. `reply` takes the message and returns the answer's fields."""

    def __init__(self, reply):
        self.reply, self.asked = reply, []

    def send(self, message):
        self.asked.append(json.loads(json.dumps(message)))

    def receive(self):
        return {"type": "answer", **self.reply(self.asked[-1])}


class InProcess:
    def __init__(self, classes, clock, model=None, scratch=None, restart_every=None):
        self.classes, self.clock, self.model = classes, clock, model
        self.scratch, self.restart_every = scratch, restart_every
        self.running, self.hours = {}, 0

    def ask(self, question):
        season, replies = question.season, Replies()
        self.hours += 1
        if self.restart_every and self.hours % self.restart_every == 0:
            self.close()
        candles = messages.candles_part(season, question.candles)
        for name in question.names:
            machine = self.running.get(name) or self._start(name, question)
            answer = machine.answer_hour(json.loads(messages.hour(season, name, candles)))
            decisions = parse_decisions(parse_line(json.dumps(answer).encode()), iso(season.hour), season.rules)
            replies.by_machine[name] = Answered(at=whole_second(self.clock.now()), decisions=decisions)
        return replies

    def _start(self, name, question):
        start = json.loads(
            messages.start(question.season, name, messages.history_part(question.history(HISTORY_CANDLES)))
        )
        start["model"] = self.model and {"name": "stand-in"}
        if self.scratch:
            (self.scratch / name).mkdir(parents=True, exist_ok=True)
        machine = self.running[name] = self.classes[name]()
        machine.answer_start(start, self.model, self.scratch and str(self.scratch / name))
        return machine

    def close(self):
        while self.running:
            if journal := self.running.popitem()[1]._journal:
                journal.close()


def play(classes, market, days, *, start=START, seed=0, language="en", **options):
    """The closed season and its entries. `classes` maps names to subclasses of `Machine`."""
    clock = HandClock(start)
    plan = Game(market, classes, Rules(days=days), start).plan("replay", seed=seed, language=language)
    machines = InProcess(classes, clock, **options)
    try:
        return replay_in_memory(plan, market, machines, clock)
    finally:
        machines.close()


def of_kind(entries, kind, machine=None):
    return [e for e in entries if type(e) is kind and machine in (None, e.machine)]


def frozen(base):
    """A copy that learns from the opening history, and no more."""
    return variant(base, learn=lambda self, history: base.learn(self, history) if self.time is None else None)


def planted_market(seed, days, swing, period=96, coins=("BTC-USD",)):
    """A fair random walk. From the season's start it also drifts up and down, by up to `swing` an hour.

    With no `period`, it instead falls for 4 hours in every 60, and then recovers.
    """
    random, first, hourly = Random(seed), int(START.timestamp()), {}
    for coin in coins:
        hourly[coin], last = {}, 100.0
        for hour in range(-1001, days * 24 + 1):
            shape = math.sin(hour * math.tau / period) if period else -2 * (hour % 60 < 4) + (4 <= hour % 60 < 12)
            opened, last = last, last * (1 + swing * shape * (hour > 0) + random.gauss(0, 0.005))
            row = opened, max(opened, last), min(opened, last), last, random.lognormvariate(0, 0.4)
            hourly[coin][first + hour * 3600] = Candle(*map(price, row))
    return StoredMarket("synthetic", hourly)
