"""The referee's process: the live league, wired to the real clock, the venue and the monitor."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime
from functools import partial

from app.installation.alerts import Alerts
from app.installation.settings import Settings
from app.ledger import notices
from app.ledger.high_water import WouldFork
from app.ledger.league import League
from app.ledger.lock import RefereeLock
from app.machines.enrolment.announced import announce
from app.machines.start import start_machines
from app.market.live import LiveMarket
from app.market.venue_clock import VenueClock
from app.operations import opening_summary
from app.operations.monitoring.monitor import Monitor, send_alert
from app.operations.monitoring.morning import MorningMessage
from app.operations.monitoring.spectators import SpectatorNews
from app.operations.processes.launch import Launch
from app.referee.live import LiveLeague, LiveSetup
from app.referee.plan import Plan
from app.referee.roster_reader import RosterReader
from app.referee.schedule import Driver, run_until_stopped
from app.referee.stamps import stamper_for
from app.system.clock import RealClock, iso
from app.system.errors import LeagueError
from app.venues.season_venue import SeasonVenue
from app.witness.sender import WitnessSender

log = logging.getLogger(__name__)


def referee(launch: Launch, host: RealClock) -> None:
    """Until `host.stopping` is set."""
    with ExitStack() as stack:
        alerts = stack.enter_context(closing(launch.alerts()))
        public_alerts = stack.enter_context(closing(launch.alerts(public=True)))
        league = stack.enter_context(launch.open_league())
        lock = stack.enter_context(RefereeLock(league.store.database, league.home.path))
        playing = league.store.opening_in_play()
        venue = SeasonVenue(playing.venue if playing else None)
        clock = VenueClock(host, venue)
        alert = partial(send_alert, alerts)
        witnesses = WitnessSender(league, launch.witness_policy(), lambda: host.now() + clock.offset, alert)
        monitor = stack.enter_context(_monitor(launch, league, alerts, public_alerts, clock, witnesses))
        announce(launch.home, launch.agents, launch.field)
        check_home = home_guard(league)

        def before_signing(season: int) -> None:
            check_home()
            monitor.before_signing(season)

        def plan(start: datetime) -> Plan:
            venue.follow_settings()
            return replace(launch.plan(start), venue=venue.name)

        roster = stack.enter_context(closing(RosterReader(lambda: launch.plan(clock.now()).roster)))
        setup = LiveSetup(
            clock=clock,
            market=LiveMarket(venue, clock),
            plan=plan,
            machines=partial(start_machines, entrants=launch.entrants, on_alert=partial(alert, "model")),
            stamper=partial(stamper_for, clock=clock),
            before_signing=before_signing,
            after_signing=witnesses.send,
            on_entries=monitor.on_entries,
            next_roster=roster.latest,
            on_upcoming=partial(_announce, league, monitor),
            on_archive_failure=partial(alert, "archive_failed"),
        )
        live = stack.enter_context(closing(LiveLeague(league, setup)))

        def on_tick(due: datetime) -> None:
            check_home()
            witnesses.on_tick(live.season)
            monitor.on_tick(live.season)

        try:
            with witnesses:
                run_until_stopped(Driver(live, lock, clock, monitor.on_problem, on_tick), host)
        except LeagueError as error:
            alert("halted", str(error))
            raise


def _monitor(
    launch: Launch, league: League, alerts: Alerts, public_alerts: Alerts, clock: VenueClock, witnesses: WitnessSender
) -> Monitor:
    operations, morning = launch.operations(), None
    if (hour := operations.morning_hour) is not None:
        morning = MorningMessage(league.home, league.store, alerts, hour, operations.backup_every_hours)
    return Monitor(
        league,
        alerts,
        heartbeat_url=operations.heartbeat_url,
        second_copy=operations.second_copy,
        morning=morning,
        spectators=SpectatorNews(league.store, public_alerts, Settings.load().name, launch.public_url()),
        clock_offset_seconds=lambda: clock.offset.total_seconds(),
        witness_report=witnesses.report,
    )


def home_guard(league: League) -> Callable[[], None]:
    """SQLite's file and its lock stay usable once deleted, so a restored league could start beside this one."""
    database, record = league.store.database, league.home.high_water_file
    opened = os.stat(database.name) if database.is_sqlite else None

    def check() -> None:
        try:
            record.stat()
            if opened is None or os.path.samestat(opened, os.stat(database.name)):
                return
        except FileNotFoundError:
            pass
        raise WouldFork(f"The league's files in {league.home.path} were deleted or replaced. Use `league restore`.")

    return check


def _announce(league: League, monitor: Monitor, plan: Plan) -> None:
    notice = notices.latest(league.store)
    assert notice is not None
    # `league run` has printed the first season's list already.
    listed = (
        f" These will be frozen:\n{opening_summary.as_text(plan.opening(notice.season, league))}"
        if plan.previous
        else ""
    )
    log.info("Season %d opens at %s.%s", notice.season, iso(plan.start), listed)
    for name, why in (each for each in plan.roster.left_out if each[0] in notice.left_out):
        log.warning("%s is left out of season %d: %s", name, notice.season, why)
        monitor.alert("left_out", f"{name}: {why}")
