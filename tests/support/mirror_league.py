"""A real live league on a hand clock, with standard rules, and a real mirror that follows it to the fake account."""

from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from decimal import Decimal

from app.ledger.league import League
from app.ledger.store import Store
from app.market.stored import StoredMarket
from app.mirror.checked_ledger import CheckedLedger
from app.mirror.engine import Mirror, MirrorSetup
from app.mirror.files import Files
from app.mirror.owner.verification import StoreVerifier
from app.mirror.service import Service
from app.mirror.trading.prices import LivePrices
from app.referee.live import LiveLeague
from app.rules.book import DAY, HOUR, STANDARD
from app.rules.records import Candle, Decision
from app.system.clock import HandClock, whole_hour
from app.venues.account import Key
from app.venues.coinbase.account import CoinbaseAccount
from app.venues.coinbase.client import venue_name
from app.venues.coinbase.public import CoinbaseVenue
from tests.support.fake_account import KEY_NAME, FakeAccount, pem
from tests.support.seasons import BTC, START, Game, run_until

GUARDIANS = ("g1", "g2", "g3", "g4")
AFTER_THE_FILLS = timedelta(minutes=10)


class Arena:
    """`ace` and `bob` do only as they are told. Bitcoin stays at $50,000 unless it is moved."""

    def __init__(self, stack, home, rules, rate_limit):
        self.home, self.clock, self._orders = home, HandClock(START - HOUR / 2), {}
        self.market = market = StoredMarket("", {BTC: {}})
        self.venue = venue = stack.enter_context(FakeAccount(market, self.clock))
        market.name, venue.prices[BTC] = venue_name(venue.url), Decimal(50_000)
        self.set_price(START - HOUR, 50_000, hours=2 * 91 * 24 + 48)
        game = Game(market, dict.fromkeys(("ace", "bob"), self._script), rules)
        self.league = stack.enter_context(League.open(home, "live"))
        self.referee = stack.enter_context(closing(LiveLeague(self.league, game.world(self.clock))))
        ledger = stack.enter_context(closing(CheckedLedger(lambda: Store.open(home))))
        self.alerts = []
        public = CoinbaseVenue(venue.url, rate_limit=rate_limit, timeout=60)
        world = MirrorSetup(
            files=Files.of(home),
            clock=self.clock,
            ledger=ledger,
            prices=LivePrices(public, self.clock),
            venue=public,
            verifier=StoreVerifier(lambda: ledger.store),
            account=CoinbaseAccount(venue.url, Key(KEY_NAME, pem(venue.key)), timeout=60),
            alert=lambda title, body: self.alerts.append(f"{title}. {body}"),
        )
        self.mirror = Mirror(world)
        self.service = Service(self.mirror)
        stack.enter_context(self.service.listening(world.files.socket))

    @property
    def next_hour(self):
        return whole_hour(self.clock.now()) + HOUR

    def _script(self, season, name):
        return self._orders.get((season.hour, name), ())

    def set_price(self, hour, price, hours=1):
        """In the league's own market. The account's is `venue.prices`."""
        first, price = int(hour.timestamp()), Decimal(price)
        for time in range(first, first + hours * 3600, 3600):
            self.market.hourly[BTC][time] = Candle(price, price, price, price, Decimal(1))

    def order(self, name, action, robots=("g1",), fraction="1", hour=None):
        decisions = [Decision(robot=r, action=action, fraction=Decimal(fraction), reason="as told") for r in robots]
        self._orders[hour or self.next_hour, name] = decisions

    def make_graduate(self, name):
        """64 winning trades, over the next 32 hours."""
        for trip in range(16):
            hour = self.next_hour + 2 * trip * HOUR
            self.set_price(hour + HOUR, 52_000)
            self.order(name, "buy", GUARDIANS, hour=hour)
            self.order(name, "sell", GUARDIANS, hour=hour + HOUR)

    def play(self, hours=1, mirror=True):
        """Through the next hour's fills, that many times."""
        for _ in range(hours):
            run_until(self.referee, self.clock, self.next_hour + AFTER_THE_FILLS)
            if mirror:
                self.mirror.tick()

    def play_to(self, hour):
        """With the mirror down."""
        run_until(self.referee, self.clock, hour + AFTER_THE_FILLS)

    def crown(self, name):
        """Through the first season, which `name` wins, and the first hour of the second."""
        self.make_graduate(name)
        self.play_to(START + STANDARD.days * DAY + HOUR)
        self.mirror.tick()


@contextmanager
def arena(home, rules=STANDARD, rate_limit=False):
    with ExitStack() as stack:
        yield Arena(stack, home, rules, rate_limit)
