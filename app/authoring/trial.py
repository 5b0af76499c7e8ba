"""One short season for one machine: the real referee and sandbox, generated prices, and a stand-in for a model."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from app.authoring.stand_in import StandIn
from app.installation.home import Home
from app.machines.base import Machines, Question, Replies
from app.machines.enrolment.roster import Roster
from app.machines.launch import log_path, log_tail
from app.market.synthetic import generate
from app.replay.recipe import Replay
from app.rules.book import Rules
from app.rules.entries import Entry
from app.rules.records import Failed
from app.system.clock import HandClock

_START = datetime(2025, 1, 1, tzinfo=UTC)
_MARKET_SEED = 0

_Kind = TypeVar("_Kind", bound=Entry)


@dataclass
class Trial:
    entries: list[Entry] = field(default_factory=list)  # none if it faulted
    seconds: list[float] = field(default_factory=list)  # for each answer, the first with the start
    restarted: bool = False
    asked: bool = False  # a model, which the stand-in answered for
    fault: Failed | None = None
    log: str = ""

    def of_kind(self, kind: type[_Kind]) -> list[_Kind]:
        return [entry for entry in self.entries if isinstance(entry, kind)]


def play_trial(folder: Path, roster: Roster, rules: Rules, deadline: float, *, restart: bool) -> Trial:
    """It ends at the machine's first fault. With `restart`, the machine is started afresh half way."""
    home, stand_in, trial = Home(folder), StandIn(), Trial()
    market = generate(_START, rules.days, _MARKET_SEED, history=roster.history_candles + 1)
    recipe = Replay(roster=roster, market=market, start=_START, rules=rules, deadline_seconds=deadline, broker=stand_in)

    def start(clock: HandClock) -> Machines:
        return recipe.processes(recipe.programs(home.machines / "1"), clock)

    restart_after = rules.days * 12 if restart else None
    with suppress(_Faulted):
        _, trial.entries = recipe.play_in_memory(lambda clock: _Watched(partial(start, clock), trial, restart_after))
    trial.asked = stand_in.asked
    # A traceback names the snapshot, which is about to be deleted; the author needs their own files' names.
    log = log_path(home, 1, roster.entrants[0].name)
    trial.log = re.sub(rf"{re.escape(str(log.parent.resolve()))}[/\\](code|sdk)[/\\]", "", log_tail(log, 40))
    return trial


class _Faulted(Exception):
    pass


class _Watched:
    def __init__(self, start: Callable[[], Machines], trial: Trial, restart_after: int | None) -> None:
        self._start, self._trial, self._restart_after = start, trial, restart_after
        self._machines = start()

    def ask(self, question: Question) -> Replies:
        trial = self._trial
        if len(trial.seconds) == self._restart_after:
            self._machines.close()
            self._machines, trial.restarted = self._start(), True
        began = time.monotonic()
        replies = self._machines.ask(question)
        trial.seconds.append(time.monotonic() - began)
        (reply,) = replies.by_machine.values()
        if isinstance(reply, Failed):
            trial.fault = reply
            raise _Faulted
        return replies

    def close(self) -> None:
        self._machines.close()
