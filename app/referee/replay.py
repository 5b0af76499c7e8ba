"""A whole season as fast as it will go, on a clock that jumps to whatever is due."""

from collections.abc import Callable
from contextlib import closing

from app.ledger.league import League
from app.ledger.log import DailyLog, Log, MemoryLog
from app.ledger.store import Stale
from app.machines.base import Machines, Translator
from app.machines.folders import remove_tree
from app.machines.models.broker import Broker
from app.machines.start import start_machines
from app.market.base import Market
from app.referee.dead_replays import end_dead_replays, playing
from app.referee.plan import Plan
from app.referee.referee import Referee
from app.rules.entries import Entry
from app.rules.fold import begin
from app.rules.season import Season
from app.system.clock import HandClock

DEADLINE_SECONDS = 10.0

Progress = Callable[[Season], None]
"""Called after each day."""


def play(
    season: Season, log: Log, clock: HandClock, market: Market, machines: Machines, progress: Progress | None
) -> Season:
    referee = Referee(season, log=log, clock=clock, market=market, machines=machines)
    days = season.days_closed
    while (due := referee.due()) is not None:
        clock.advance_to(due)
        referee.step()
        if progress and referee.season.days_closed != days:
            days = referee.season.days_closed
            progress(referee.season)
    return referee.season


def replay(
    league: League,
    plan: Plan,
    market: Market,
    *,
    deadline_seconds: float = DEADLINE_SECONDS,
    progress: Progress | None = None,
    broker: Broker | None = None,
    translator: Translator | None = None,
) -> Season:
    """Play `plan` as the league's next season, with each machine a process."""
    end_dead_replays(league.home)
    season = _open(league, plan)
    number, clock = season.opening.season, HandClock(plan.start)
    log, folder = league.log(number), league.home.machines / str(number)
    with playing(league, number):
        remove_tree(folder)  # a scratch folder starts each season empty
        machines = start_machines(league, season, clock, deadline_seconds, broker=broker, translator=translator)
        with closing(machines), closing(DailyLog(log)) as daily:
            return play(season, daily, clock, market, machines, progress)


def replay_in_memory(plan: Plan, market: Market, machines: Machines, clock: HandClock) -> tuple[Season, list[Entry]]:
    """The same referee with nothing stored or signed. `machines` must tell the time by `clock`."""
    log, opening = MemoryLog(), plan.opening(1, None)
    log.append([opening])
    return play(begin(opening), log, clock, market, machines, None), log.entries


def _open(league: League, plan: Plan) -> Season:
    while True:
        opening = plan.opening(max(league.store.seasons(), default=0) + 1, league)
        log = league.log(opening.season)
        try:
            log.append([opening], plan.roster.blobs)
        except Stale:
            continue  # another replay in this home took the number
        log.publish()
        return begin(opening)
