"""A run's result depends neither on the runs before it, nor on whether it is played in the sandbox."""

import json
import os
import subprocess
import sys
import warnings
from random import Random

import pytest

import league_lab
from league_lab import LeagueWarning
from league_sdk import Machine, parameter
from league_sdk._journal import Journal
from tests.support.authoring import machine
from tests.support.sdk import hour, start
from tests.support.workbench import Clockwork, prices

CANDLES = league_lab.load(prices(0, 2))
SOURCE = """
import collections, dataclasses, functools, random, threading
import numpy as np
import pandas as pd
from league_sdk import Machine, parameter

class Box:
    def __init__(self, lock=None):
        self.count, self.lock = 0, lock

    def add(self):
        self.count += 1
        return self.count

def add(counts):
    counts[0] += 1
    return counts[0]

{outside}

class Counting(Machine):
    every = parameter(5)
    {inside}

    def decide_all(self, robots):
        return [robots[0].buy(f"{{{count}}}", dollars=5 + self.every) if self.time.hour % self.every == 0 else None]
"""
# Where the state is, the expression that moves it on, and the name that a warning gives.
PLACES = {
    "an array": ("", "counts = np.zeros(1)", "add(self.counts)", None),
    "a Series": ("", "counts = pd.Series([0])", "add(self.counts)", None),
    "a helper": ("", "box = Box()", "self.box.add()", None),
    "a tuple of lists": ("", "both = [0], [0]", "add(self.both[1])", None),
    "one list by two names": ("", "one = other = [0]", "add(self.one) + self.other[0]", None),
    "a generator of numpy's": ("", "dice = np.random.default_rng(1)", "self.dice.random()", None),
    "a cache": ("@functools.cache\ndef box(): return Box()", "", "box().add()", None),
    "a helper with a lock": ("", "box = Box(threading.Lock())", "self.box.add()", "Counting.box"),
    "the class by its name": ("", "counts = [0]", "add(Counting.counts)", "Counting.counts"),
    "an inner class": ("", "class Inner: counts = [0]", "add(self.Inner.counts)", "Inner.counts"),
    "a module's array": ("COUNTS = np.zeros(1)", "", "add(COUNTS)", "COUNTS"),
    "a module's number": ("N = 0\ndef step():\n global N\n N += 1\n return N", "", "step()", "N"),
    "a default": ("", "def step(self, counts=[0]): return add(counts)", "self.step()", "a default argument of step"),
    "a closure": ("step = (lambda box: lambda: box.add())(Box())", "", "step()", "box"),
    "a property": ("BOX = Box()", "step = property(lambda self: BOX.add())", "self.step", "BOX"),
    "a static method": ("BOX = Box()", "step = staticmethod(lambda: BOX.add())", "self.step()", "BOX"),
    "the random module": ("random.seed(1)", "", "random.random()", "random"),
    "numpy's random module": ("np.random.seed(1)", "", "np.random.random()", "numpy.random"),
}


def counting(place):
    """As a new process would make it."""
    outside, inside, count, _ = PLACES[place]
    exec(SOURCE.format(outside=outside, inside=inside, count=count), module := {"__name__": "notebook"})
    return module["Counting"]


def play(machine, day=1, **values):
    with warnings.catch_warnings(action="ignore", category=LeagueWarning):
        return league_lab.replay(league_lab.with_parameters(machine, **values), CANDLES, f"2025-01-0{day}", 1)


@pytest.mark.parametrize("place", PLACES)
def test_a_result_does_not_depend_on_the_runs_before_it(place):
    random, named = Random(place), PLACES[place][3]
    runs = [{"day": random.randint(1, 2), "every": random.randint(2, 9)} for _ in range(3)]
    alone = [list(play(counting(place), **run).decisions.reason) for run in runs]
    used = counting(place)
    for run, expected in zip(runs, alone, strict=True):
        result = play(used, **run)
        assert list(result.decisions.reason) == expected and len(set(expected)) > 2
        assert [f"for the next in {named}." in note for note in result.warnings] == [True] * bool(named)


def test_state_that_cannot_be_copied_is_named_every_time():
    numbers = (number for number in range(10**6))

    class Drawing(Machine):
        def decide(self, robot, history):
            return robot.hold(str(next(numbers)))

    assert all("for the next in numbers." in play(Drawing).warnings[0] for _ in range(2))


def test_a_log_is_written_once_a_model_is_asked_once_and_neither_is_warned_of():
    log, asked = [], []

    class Logging(Machine):
        def decide_all(self, robots):
            log.append(self.time)
            return [robots[0].hold(self.ask("Well?"))]

    for run in (1, 2):
        model = {"Logging": lambda messages: asked.append(1) or str(len(asked))}
        assert league_lab.replay(Logging, CANDLES, "2025-01-01", 1, models=model).warnings == []
        assert len(log) == len(asked) == 24 * run


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.full)])
def test_a_sweeps_variants_know_nothing_of_each_other_or_of_an_earlier_replay(tmp_path, workers):
    def peaks():
        highest = {}

        class Peaks(Machine):
            hold = parameter(1)

            def decide_all(self, robots):
                robot, close = robots[0], self.histories["BTC-USD"].close
                is_new, highest["close"] = close > highest.get("close", 0), max(close, highest.get("close", 0))
                if robot.holding:
                    return [robot.sell("Out.")] if robot.hours_held > self.hold else []
                return [robot.buy("A new high.", fraction=0.1)] if is_new else []

        return Peaks

    def returns(machine, grid):
        options = {"days": 15, "workers": workers, "home": tmp_path, "progress": False, "fresh": True}
        with pytest.warns(LeagueWarning, match="for the next in highest"):
            return league_lab.sweep(machine, {"hold": grid}, candles, "2025-01-01", **options).variants.total_return

    candles = league_lab.load(prices(0, 60))
    play(used := peaks())
    assert returns(used, [2, 9])[9] == returns(peaks(), [9])[9] != 0


class Deaf(Clockwork):
    unused = parameter(1)

    def decide_all(self, robots):
        return super().decide_all(robots[:1])


def test_a_sweep_names_no_best_for_a_parameter_that_changed_nothing(tmp_path):
    def sweep(grid):
        with pytest.warns(LeagueWarning, match="`unused` changed nothing"):
            return league_lab.sweep(
                Deaf, grid, candles, "2025-01-01", days=15, workers=1, home=tmp_path, progress=False
            )

    candles = league_lab.load(prices(0, 60))
    alone, beside = sweep({"unused": [2, 1], "hold": [5]}), sweep({"unused": [2, 1], "hold": [5, 9]})
    assert (alone.best, alone.machine.values, "unused" in repr(alone)) == ({}, {}, False)
    assert "no best variant" in alone.to_html() and "changed nothing" in alone.warnings[0]
    assert list(beside.best) == list(beside.machine.values) == ["hold"]
    assert sum("changed nothing" in note for note in beside.warnings) == 1


def test_a_parameter_that_is_read_from_the_class_is_warned_of():
    class Named(Machine):
        low = parameter(1)

        def decide(self, robot, history):
            return robot.hold(str(Named.low))

    assert (play(Named).warnings, "Write `self.low`" in play(Named, low=2).warnings[0]) == ([], True)


def test_a_short_history_is_warned_of_in_every_result():
    class Month(Machine):
        def decide(self, robot, history):
            return robot.hold(str(history.change(720)))

    for _ in range(2):
        with pytest.warns(LeagueWarning, match="has 24 candles so far, and an indicator spans 721"):
            assert len(league_lab.replay(Month, CANDLES, "2025-01-01", 1).warnings) == 1


NUMPY = """
from decimal import Decimal
import numpy as np
from league_sdk import Machine

class Notes(Machine):
    def decide_all(self, robots):
        robot = robots[0]
        if self.time.hour == 2:
            self.state = {"a": [np.bool_(True), np.float32(0.5)], np.int64(3): {"b": np.int8(1)}, "c": KEPT}
            return [robot.buy("In.", dollars=Decimal("50.25"), forecast=np.float32(0.5))]
        self.state = {}
        orders = {
            4: lambda: robot.sell("Less.", dollars=np.float32(10)),
            6: lambda: robot.target(Decimal("0.5"), "More.", tolerance=Decimal("0.01")),
            8: lambda: robot.sell("Out.", fraction=Decimal(1)),
        }
        return [orders[self.time.hour]()] if self.time.hour in orders else []

Notes().run()
"""


def test_numpys_scalars_and_decimals_are_taken_in_process_and_by_a_process_that_saves_its_state(tmp_path):
    folder = machine(tmp_path / "notes", NUMPY.replace("KEPT", "np.str_('a')"))
    here = play(folder)
    assert len(here.fills) == 4 and here.fills.amount[0] == pytest.approx(50.25, abs=0.01)
    told = "".join(f"{json.dumps(message)}\n" for message in (start(), hour(2)))
    environment = os.environ | {"LEAGUE_SCRATCH": str(tmp_path)}
    said = subprocess.check_output([sys.executable, folder / "agent.py"], input=told, env=environment, text=True)
    assert json.loads(said.splitlines()[1])["decisions"][0]["fraction"] == here.decisions.fraction[0]
    assert Journal(str(tmp_path)).load()["state"] == {"a": [True, 0.5], "3": {"b": 1}, "c": "a"}


@pytest.mark.parametrize("kept", ["np.zeros(2)", "{1}", "self.time", "np.datetime64(1, 'ns')", "{(1, 2): 3}"])
def test_state_that_a_season_could_not_save_fails_in_that_hour(tmp_path, kept):
    with pytest.raises(TypeError, match=r"(?s)`state` can hold only.*T02:00"):
        play(machine(tmp_path / "notes", NUMPY.replace("KEPT", kept)))
