"""The one place where a replay is put together."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from app.ledger.league import League
from app.machines.base import Machines, Translator
from app.machines.enrolment.roster import Roster
from app.machines.launch import Program, lay_out
from app.machines.models.broker import Broker
from app.machines.models.entrants import Entrants
from app.machines.processes.pool import ProcessPool
from app.market.stored import StoredMarket
from app.referee.plan import Plan
from app.referee.replay import DEADLINE_SECONDS, Progress, replay, replay_in_memory
from app.reports.labels import PLANTED_VENUE
from app.rules.book import STANDARD, Rules
from app.rules.entries import Entry
from app.rules.season import Season
from app.system.clock import HandClock
from app.system.errors import BadInput


def check_deadline(seconds: float) -> None:
    if not 0 < seconds <= 86_400:
        raise BadInput("--deadline must be a number of seconds above 0, and at most a day.")


@dataclass(frozen=True, kw_only=True)
class Replay:
    roster: Roster
    market: StoredMarket
    start: datetime
    rules: Rules = STANDARD
    seed: int = 0
    language: str = "en"
    deadline_seconds: float = DEADLINE_SECONDS
    entrants: Entrants = field(default_factory=dict)  # those of the roster whose models are to be called
    broker: Broker | None = None
    translator: Translator | None = None

    @property
    def plan(self) -> Plan:
        return Plan(
            mode="synthetic" if self.market.name in ("synthetic", PLANTED_VENUE) else "replay",
            start=self.start,
            coins=tuple(self.market.hourly),
            roster=self.roster,
            venue=self.market.name,
            rules=self.rules,
            seed=self.seed,
            language=self.language,
        )

    def play_signed(self, league: League, progress: Progress | None = None) -> Season:
        """As the league's next season, with each machine a process."""
        return replay(
            league,
            self.plan,
            self.market,
            deadline_seconds=self.deadline_seconds,
            progress=progress,
            broker=self.broker,
            translator=self.translator,
        )

    def play_in_memory(self, start_machines: Callable[[HandClock], Machines]) -> tuple[Season, list[Entry]]:
        """With nothing stored or signed. The machines are closed at the end."""
        clock = HandClock(self.start)
        with closing(start_machines(clock)) as machines:
            return replay_in_memory(self.plan, self.market, machines, clock)

    def programs(self, folder: Path, private: Sequence[Path] = ()) -> list[Program]:
        """Unpacks the machines into `folder`."""
        return lay_out(self.roster, folder, private)

    def processes(self, programs: Sequence[Program], clock: HandClock) -> ProcessPool:
        return ProcessPool(programs, clock, self.deadline_seconds, broker=self.broker, translator=self.translator)
