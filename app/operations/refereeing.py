"""The referee's process: the live league, wired to the real clock, the venue and the watchman."""

import logging
from contextlib import ExitStack, closing
from datetime import datetime
from functools import partial

from app.clock import RealClock, iso
from app.errors import LeagueError
from app.ledger import notices
from app.ledger.league import League
from app.ledger.lock import RefereeLock
from app.machines.start import start_machines
from app.market.coinbase import CoinbaseMarket
from app.market.venue import Venue
from app.market.venue_clock import VenueClock
from app.operations import frozen
from app.operations.launch import Launch
from app.operations.watchman import Watchman
from app.referee.live import LiveLeague, World
from app.referee.plan import Plan
from app.referee.schedule import Driver, run_until_stopped
from app.referee.stamps import stamper_for
from app.settings import Settings

log = logging.getLogger(__name__)


def referee(launch: Launch, host: RealClock) -> None:
    """Until `host.stopping` is set."""
    operations = launch.operations()
    venue = Venue(Settings.load().venue_url)
    clock = VenueClock(host, venue)
    with ExitStack() as stack:
        alerts = stack.enter_context(closing(launch.alerts()))
        league = stack.enter_context(launch.open_league())
        lock = stack.enter_context(RefereeLock(league.store.database))
        watchman = stack.enter_context(
            Watchman(
                league,
                alerts,
                heartbeat_url=operations.heartbeat_url,
                second_copy=operations.second_copy,
                clock_offset_seconds=lambda: clock.offset.total_seconds(),
            )
        )
        world = World(
            clock=clock,
            market=CoinbaseMarket(venue, clock),
            plan=launch.plan,
            machines=partial(start_machines, on_alert=partial(watchman.alert, "model")),
            stamper=lambda opening: stamper_for(opening, clock),
            before_signing=watchman.before_signing,
            on_entries=watchman.on_entries,
            on_upcoming=partial(_announce, league),
        )
        live = stack.enter_context(closing(LiveLeague(league, world)))

        def on_tick(due: datetime) -> None:
            watchman.on_tick(live.season)

        try:
            run_until_stopped(Driver(live, lock, clock, watchman.on_problem, on_tick), host)
        except LeagueError as error:
            watchman.alert("halted", str(error))
            raise


def _announce(league: League, plan: Plan) -> None:
    notice = notices.latest(league.store)
    assert notice is not None
    what = frozen.as_text(plan.opening(notice.season, league))
    log.info("Season %d opens at %s, with:\n%s", notice.season, iso(plan.start), what)
