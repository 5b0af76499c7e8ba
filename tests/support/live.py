"""A live league on a fast clock, through real ccxt and the fake venue, driven as `league run` drives it."""

from contextlib import ExitStack, closing
from datetime import timedelta

from app.ledger.league import League
from app.ledger.lock import RefereeLock
from app.market.live import LiveMarket
from app.market.venue_clock import VenueClock
from app.referee.live import LiveLeague
from app.referee.schedule import Driver
from app.rules.book import HOUR
from app.system.clock import HandClock, Stopped
from app.venues.coinbase.public import CoinbaseVenue
from app.venues.unified import UnifiedVenue
from tests.support.fake_coinbase import FakeCoinbase
from tests.support.fake_exchanges import EXCHANGES
from tests.support.seasons import Scripted


class Host:
    """A host's clocks, beside the true time. Its wall clock can be wrong; its steady one stands still in sleep."""

    def __init__(self, truth):
        self.truth, self.error, self.slept = truth, timedelta(0), 0.0
        self.stop_at = None
        self.alarms = []  # (true time, function)

    def now(self):
        return self.truth.now() + self.error

    def steady(self):
        return self.truth.now().timestamp() - self.slept

    def sleep(self, seconds):
        self.truth.sleep(seconds)
        while self.alarms and self.alarms[0][0] <= self.truth.now():
            self.alarms.pop(0)[1]()
        if self.truth.now() >= self.stop_at:
            raise Stopped

    def suspend(self, duration):
        self.truth.sleep(duration.total_seconds())
        self.slept += duration.total_seconds()


class Stage(ExitStack):
    def __init__(self, game, home, timeout=5.0, exchange=None):
        super().__init__()
        self.game, self.home = game, home
        self.truth = HandClock(game.start - HOUR / 2)
        self.host = Host(self.truth)
        self.fake = self.enter_context(EXCHANGES.get(exchange, FakeCoinbase)(game.market, self.truth))
        self.venue = CoinbaseVenue(self.fake.url, rate_limit=False, timeout=timeout)
        if exchange:
            currency = self.fake.stablecoin or "USD"
            self.venue = UnifiedVenue(exchange, exchange, currency, self.fake.url, rate_limit=False)
        self.problems, self.questions = [], []
        self.process = self.enter_context(ExitStack())
        self.restart()

    def restart(self):
        self.process.close()
        self.league = self.process.enter_context(League.open(self.home, "live"))
        clock = VenueClock(self.host, self.venue, self.host.steady)
        stage = self

        class Recorded(Scripted):
            def ask(self, question):
                stage.questions.append((stage.truth.now(), question))
                return super().ask(question)

        world = self.game.world(
            clock,
            market=LiveMarket(self.venue, clock),
            machines=lambda *_: Recorded(self.game.scripts, clock),
        )
        self.live = self.process.enter_context(closing(LiveLeague(self.league, world)))
        lock = self.process.enter_context(RefereeLock(self.league.store.database))
        self.driver = Driver(self.live, lock, clock, self.problems.append)

    def run_to(self, hours=0, minutes=0):
        """Until that long after the start, by the true time. It wakes each minute, skipping those far from a step."""
        self.host.stop_at = self.game.start + timedelta(hours=hours, minutes=minutes)
        try:
            while True:
                self.driver.wake()
                minute = self.truth.now().minute
                self.host.sleep(600 if 15 <= minute < 49 else 420 if minute == 1 else 60)
        except Stopped:
            pass

    def at(self, function, hours=0, minutes=0):
        self.host.alarms.append((self.game.start + timedelta(hours=hours, minutes=minutes), function))

    def during(self, start_minutes, stop_minutes):
        """A condition for `fake.misbehave`, in minutes after the start."""
        return lambda: start_minutes <= (self.truth.now() - self.game.start).total_seconds() / 60 < stop_minutes

    def entries(self, kind, hour=None):
        found = [entry for entry in self.league.store.entries(1) if isinstance(entry, kind)]
        return [entry for entry in found if hour is None or entry.hour == self.game.start + hour * HOUR]
