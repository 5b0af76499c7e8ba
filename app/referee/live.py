"""A live league: season after season, working out what is due from the ledger and the clock alone."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from app.ledger import notices
from app.ledger.league import League
from app.machines.base import Machines, Question, Replies
from app.machines.enrolment.roster import Roster
from app.machines.folders import remove_tree
from app.machines.start import start_machines
from app.market.base import Market
from app.referee import succession
from app.referee.archiver import Archiver
from app.referee.operator_requests import read_requests
from app.referee.plan import Plan
from app.referee.recorded import RecordedMarket
from app.referee.referee import Referee, Stamper
from app.referee.succession import Succession
from app.rules.book import HOUR
from app.rules.entries import Entry, SeasonOpen
from app.rules.fold import begin
from app.rules.season import Season
from app.system.clock import Clock, whole_hour, whole_second
from app.system.errors import BadInput

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class LiveSetup:
    """All that a live league is given. Tests hand in a fast clock and a fake venue."""

    clock: Clock
    market: Market
    plan: Callable[[datetime], Plan]  # given the start; reads the roster and the settings as they are now
    machines: Callable[[League, Season, Clock], Machines] = start_machines
    stamper: Callable[[SeasonOpen], Stamper | None] = lambda opening: None
    before_signing: Callable[[int], None] | None = None
    on_entries: Callable[[Season, Sequence[Entry]], None] | None = None
    on_upcoming: Callable[[Plan], None] | None = None
    after_signing: Callable[[], None] | None = None
    on_archive_failure: Callable[[str], None] | None = None
    next_roster: Callable[[], Roster | None] | None = None  # whose newcomers join as guests; it must not keep the hour


class _LazyMachines:
    """A season's machines, started when first asked: by then the season and its snapshots are in the store."""

    def __init__(self, start: Callable[[Season], Machines]) -> None:
        self._start = start
        self._machines: Machines | None = None

    def prepare(self, season: Season) -> Machines:
        self._machines = self._machines or self._start(season)
        return self._machines

    def ask(self, question: Question) -> Replies:
        return self.prepare(question.season).ask(question)

    def close(self) -> None:
        machines, self._machines = self._machines, None
        if machines:
            machines.close()


class LiveLeague:
    """The caller holds the `RefereeLock`. After an exception, call `tick` again: it goes on from the ledger."""

    def __init__(self, league: League, setup: LiveSetup) -> None:
        self._league, self._setup = league, setup
        self._machines = _LazyMachines(lambda season: setup.machines(league, season, setup.clock))
        self._archiver = Archiver(league, setup.on_archive_failure)
        self._referee: Referee | None = None
        self._next = Succession()
        self._announced: notices.Upcoming | None = None
        self._in_step_with_ledger = False

    @property
    def season(self) -> Season | None:
        """The one being played."""
        return self._referee.season if self._referee else None

    def tick(self) -> datetime:
        """Do everything that is due, and return when something next is."""
        if not self._in_step_with_ledger:
            self._load()
        self._in_step_with_ledger = False
        while (due := self._play() if self._referee else self._wait_for_opening()) is None:
            pass
        self._in_step_with_ledger = True
        self._archiver.retry(self._setup.clock.now())
        return due

    def close(self) -> None:
        self._machines.close()

    def _load(self) -> None:
        store = self._league.store
        if self._league.high_water:
            self._league.high_water.check(store)
        self._archiver.owe_the_missing()
        abandoned, numbers = succession.after_abandoning(self._league), store.seasons()
        if abandoned or not numbers:
            self._referee, self._next = None, abandoned or Succession()
            return
        season = store.fold(numbers[-1])
        if self._referee is None or self._referee.season.opening != season.opening:
            self._referee = self._new_referee(season)
        self._referee.resume(season)

    def _new_referee(self, season: Season) -> Referee:
        setup, number = self._setup, season.opening.season
        self._machines.close()
        return Referee(
            season,
            log=replace(
                self._league.log(number), before_signing=setup.before_signing, after_signing=setup.after_signing
            ),
            clock=setup.clock,
            market=RecordedMarket(setup.market, self._league.store, number),
            machines=self._machines,
            stamper=setup.stamper(season.opening),
            on_entries=setup.on_entries,
            next_roster=setup.next_roster,
        )

    def _play(self) -> datetime | None:
        """One step. None when there may be more to do at once."""
        referee = self._referee
        assert referee is not None
        season, due = referee.season, referee.due()
        if due is None:
            self._finish(season)
        elif due > self._setup.clock.now():
            if season.phase == "reading":
                self._machines.prepare(season)  # now, while there is time to spare
            return due
        elif reason := self._reason_to_stop(season):
            referee.stop(reason)
        else:
            referee.step()
        return None

    def _reason_to_stop(self, season: Season) -> str | None:
        """Only in place of a step that is due, so that a restore can tell by the clock when nothing was signed."""
        if season.phase != "reading" and season.hour <= season.end:
            return None  # an hour that is under way gets its fills
        try:
            stop = read_requests(self._league.home).stop
        except (BadInput, OSError) as error:
            log.warning("%s", error)  # a damaged request must not cost the hour
            return None
        return stop.reason if stop and stop.season == season.opening.season else None

    def _finish(self, season: Season) -> None:
        home, number = self._league.home, season.opening.season
        self._machines.close()
        self._archiver.write(number, self._setup.clock.now())
        remove_tree(home.machines / str(number - 1))  # the latest season's logs stay
        self._next, self._referee = succession.after(self._league, season), None

    def _wait_for_opening(self) -> datetime | None:
        setup, requests = self._setup, read_requests(self._league.home)
        now = setup.clock.now()
        plan = self._next.applied_to(setup.plan(now), requests)
        window = timedelta(seconds=plan.rules.reading_by_seconds)
        # A season opens only at an hour that was announced before it came.
        announced = self._announced or notices.upcoming(self._league.store)
        start = announced.start if announced and announced.season == self._next.number else None
        if start is None or setup.clock.now() >= start + window:
            start = whole_hour(setup.clock.now()) + HOUR
        elif start > now:
            start = min(start, whole_hour(now) + HOUR)  # the operator may no longer want to wait
        plan = replace(plan, start=max(filter(None, (start, self._next.earliest, requests.not_before))))
        if plan.start <= now:
            self._announce(plan)  # in case a machine has been left out since
            if self._open(plan, plan.start + window):
                return None
            plan = replace(plan, start=plan.start + HOUR)
        self._announce(plan)
        return plan.start

    def _open(self, plan: Plan, until: datetime) -> bool:
        candles = self._setup.market.candles(plan.start, plan.coins, until)
        now = whole_second(self._setup.clock.now())
        if plan.rules.guardian_coin not in candles or not plan.start <= now <= until:
            return False
        remove_tree(self._league.home.machines / str(self._next.number))
        self._referee = self._new_referee(begin(plan.opening(self._next.number, self._league)))
        self._referee.open_with(candles, now, plan.roster.blobs)
        return True

    def _announce(self, plan: Plan) -> None:
        opening = plan.opening(self._next.number, self._league)
        notice = notices.Upcoming(
            season=opening.season,
            mode=opening.mode,
            start=opening.start,
            days=opening.rules.days,
            rules=opening.rules,
            coins=opening.coins,
            machines=opening.machines,
            key=opening.key,
            previous=opening.previous,
            left_out=tuple(
                name for name, _ in plan.roster.left_out if name not in {each.name for each in opening.machines}
            ),
        )
        if notice != self._announced:
            notices.announce(self._league.store, notice)
            self._announced = notice
            if self._setup.on_upcoming:
                self._setup.on_upcoming(plan)
