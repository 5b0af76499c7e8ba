import logging
import signal
import threading
from contextlib import closing
from datetime import datetime

from app.cli.common import AgentsOption, HomeOption, HostOption, PortOption, command, tell
from app.clock import RealClock, iso
from app.home import live_home
from app.ledger.league import League
from app.ledger.lock import RefereeLock
from app.machines.roster import enrol, machine_folders
from app.market.base import coin_list
from app.market.coinbase import CoinbaseMarket
from app.market.venue import Venue
from app.market.venue_clock import VenueClock
from app.referee.live import LiveLeague, World
from app.referee.plan import Plan
from app.referee.schedule import Driver, run_until_stopped
from app.rules.book import STANDARD
from app.settings import Settings
from app.web.server import serve

app = command()


@app.command()
def run(home: HomeOption = None, agents: AgentsOption = None, port: PortOption = None, host: HostOption = None) -> None:
    """Run the live league and its site."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    settings, place, real = Settings.load(), live_home(home), RealClock()
    venue = Venue(settings.venue_url)
    clock = VenueClock(real, venue)

    def plan(start: datetime) -> Plan:
        return Plan(
            mode="live",
            start=start,
            coins=coin_list(settings.coins, "LEAGUE_COINS", STANDARD.guardian_coin),
            roster=enrol(machine_folders(agents), STANDARD),
            venue=venue.name,
            language=settings.language,
            address=settings.public_url,
        )

    plan(real.now())
    world = World(
        clock=clock,
        market=CoinbaseMarket(venue, clock),
        plan=plan,
        on_upcoming=lambda coming: tell(f"The next season opens at {iso(coming.start)}."),
    )
    with (
        League.open(place, "live", settings.public_url) as league,
        RefereeLock(league.store.database) as lock,
        closing(LiveLeague(league, world)) as live,
    ):
        signal.signal(signal.SIGTERM, lambda *_: real.stopping.set())
        address = host or settings.host, settings.port if port is None else port
        threading.Thread(target=serve, args=(place, *address), daemon=True).start()
        run_until_stopped(Driver(live, lock, clock), real)
