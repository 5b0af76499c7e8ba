"""A mirror to test: the real engine, journal and ccxt against the fake account, on a hand-written ledger."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from argon2 import PasswordHasher
from msgspec import structs

from app.ledger.database import Unavailable
from app.market.stored import StoredMarket
from app.mirror import events
from app.mirror.engine import Mirror, MirrorSetup
from app.mirror.files import Files
from app.mirror.owner.requests import Owner
from app.mirror.owner.verification import Verification
from app.mirror.owner.wire import Request
from app.mirror.trading.prices import LivePrices
from app.mirror.view import CheckedSeason, Deal, Point, Turn
from app.mirror.words import Refused
from app.rules.book import DAY, HOUR, STANDARD
from app.rules.entries import Fill, SeasonClose, SeasonOpen, SeasonStop
from app.rules.records import Entrant, Gates, MachineResult, Previous
from app.system.clock import HandClock, whole_hour
from app.venues.account import Key
from app.venues.coinbase.account import CoinbaseAccount
from app.venues.coinbase.public import CoinbaseVenue
from tests.support.fake_account import KEY_NAME, FakeAccount, pem
from tests.support.seasons import START

BTC, ETH = "BTC-USD", "ETH-USD"
PIN = "493817"
PASSED = Gates(profit=True, trades=True, profit_factor=True, drawdown=True, beats_btc=True)


class Crash(BaseException):
    """The process dies here."""


def hash_of(name):
    return name.encode().hex().zfill(64)


@contextmanager
def refused(code):
    with pytest.raises(Refused) as caught:
        yield
    assert caught.value.code == code


@contextmanager
def fake_account():
    with FakeAccount(StoredMarket("fake", {BTC: {}, ETH: {}}), HandClock(START)) as venue:
        yield venue


@cache
def _clients(venue):
    """Once for each venue: a ccxt client is slow to make."""
    clock = SimpleNamespace(now=lambda: venue.clock.now())
    public = CoinbaseVenue(venue.url, rate_limit=False, timeout=60)
    return public, LivePrices(public, clock), account_at(venue)


@cache
def account_at(venue, currency="USD"):
    return CoinbaseAccount(venue.url, Key(KEY_NAME, pem(venue.key)), timeout=60, currency=currency)


class HandLedger:
    def __init__(self, clock, venue):
        self.clock, self.venue = clock, venue
        self.seasons, self.changes, self.failure = [], [], None
        self.verified = True

    def read(self, key, copying):
        if self.failure:
            raise self.failure
        return Turn.of(self.seasons[-2:])

    def published(self):
        if isinstance(self.failure, Unavailable):
            raise self.failure
        return self.changes[-1].number if self.changes else 0

    def publish(self, changes):
        last = self.published()
        self.changes += [change for change in changes if change.number > last]

    def verify(self, season):
        return Verification(self.verified)

    peek = verify

    def open(self, hashes=None, **changes):
        number, start, last = len(self.seasons) + 1, whole_hour(self.clock.now()), self.seasons[-1:]
        machines = tuple(Entrant(name=name, hash=(hashes or {}).get(name, hash_of(name))) for name in ("ace", "bob"))
        ending = "closed" if last and isinstance(last[0].ending, SeasonClose) else "stopped"
        opening = SeasonOpen(
            format=1,
            season=number,
            mode="live",
            origin=f"bench/0/{number}",
            key="the key",
            rules=STANDARD,
            start=start,
            coins=(BTC, ETH),
            machines=machines,
            venue=self.venue,
            seed=0,
            previous=Previous(season=number - 1, checkpoint=last[0].note, ending=ending) if last else None,
        )
        self.seasons.append(
            CheckedSeason(structs.replace(opening, **changes), start + 90 * DAY, 1, note=f"note {number}")
        )
        self.reading(500)

    def close(self, champion, **changes):
        results = tuple(
            MachineResult(machine=name, rank=1, points=Decimal(0), value=Decimal(600), gates=PASSED, graduated=True)
            for name in ("ace", "bob")
        )
        fields = {"covered_hours": 2160, "counted_hours": 2160, "written_off": False} | changes
        self._end(SeasonClose(hour=START, results=results, champion=champion, benchmark=Decimal(500), **fields))

    def stop(self):
        self._end(SeasonStop(hour=START, at=START, reason="by hand"))

    def _end(self, ending):
        self._seq()
        self.seasons[-1].ending = ending

    def _seq(self):
        self.seasons[-1].size += 1
        return self.seasons[-1].size - 1

    def reading(self, value):
        values = dict.fromkeys(("ace", "bob"), Decimal(value))
        self.seasons[-1].points.append(Point(self._seq(), whole_hour(self.clock.now()), values))

    def quotes(self):
        self.seasons[-1].quoted.append((self._seq(), self.clock.now()))

    def fill(self, side, size, *, robot="g1", coin=BTC, machine="ace", price=50_000, late=0):
        """`size` is a buy's dollars, or the share of its holding that a sale sells. Returns the fill's source."""
        size, now, held = Decimal(str(size)), self.clock.now(), Decimal("0.001")
        fill = Fill(
            seq=self._seq(),
            hour=whole_hour(now),
            machine=machine,
            robot=robot,
            coin=coin,
            time=now - timedelta(seconds=late),
            side=side,
            price=Decimal(price),
            quantity=size / price if side == "buy" else size * held,
            fee=Decimal(0),
            amount=size,
            reason="by hand",
            forced=None,
            result=None,
        )
        self.seasons[-1].deals.append(Deal(fill, held))
        return f"{len(self.seasons)}/{fill.seq}"


class Scenario:
    """Season 1 is over, and `ace` won it, unless `close` says otherwise. Bitcoin costs $50,000 and Ether $2,000."""

    def __init__(self, home, venue, *, champion="ace", opening=None, **close):
        self.home, self.venue, self.clock, self.alerts = home, venue, HandClock(START), []
        venue.reset()
        venue.clock, venue.prices = self.clock, {BTC: Decimal(50_000), ETH: Decimal(2000)}
        public, prices, account = _clients(venue)
        prices._products.clear()
        self.ledger = HandLedger(self.clock, prices.name)
        self.ledger.open(**opening or {})
        self.ledger.close(champion, **close)
        self.ledger.open()
        self.world = MirrorSetup(
            files=Files.of(home),
            clock=self.clock,
            ledger=self.ledger,
            prices=prices,
            venue=public,
            verifier=self.ledger,
            account=account,
            alert=lambda title, body: self.alerts.append(f"{title}. {body}"),
        )
        self.restart()
        with patch("app.mirror.owner.access._HASHER", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)):
            self.owner.access.set_pin(PIN)  # cheap to check, thousands of times
        self.token = self.owner.access.pair(self.owner.access.invite("phone"))

    @property
    def state(self):
        return self.mirror.state

    @property
    def book(self):
        return self.state.books["live"]

    def restart(self, **changes):
        self.world = replace(self.world, **changes)
        self.mirror = Mirror(self.world)
        self.owner = Owner(self.mirror)

    def tick(self, seconds=0, times=1):
        for _ in range(times):
            self.clock.sleep(seconds)
            self.mirror.tick()
            assert not [text for text in self.mirror.notifier.failures.values() if "bug" in text]

    def ask(self, action, **fields):
        return self.owner.handle(Request(action=action, **{"token": self.token, "pin": PIN} | fields))

    def rehearse(self, hours=24):
        """Without the rest of each turn, which would only cost time."""
        self.mirror.catch_up()
        for _ in range(hours):
            self.clock.advance_to(self.clock.now() + HOUR)
            self.ledger.quotes()
            self.mirror.catch_up()
        return self

    def sign(self, capital=1000, machine="ace", **changes):
        fields = {"machine": machine, "hash": hash_of(machine), "capital": str(capital), "key_is_restricted": True}
        self.ask("approve", **fields | changes)
        self.tick()
        return self

    def crown(self, champion, traded=0):
        """The season ends, and the next opens. The champion made $100 on paper, and traded that much besides."""
        if traded:
            self.ledger.fill("buy", traded, machine=champion, robot="g9", late=3600)  # too late to be copied
        self.ledger.close(champion)
        self.clock.advance_to(whole_hour(self.clock.now()) + HOUR)
        self.ledger.open()

    def copy(self, side, size, **fields):
        source = self.ledger.fill(side, size, **fields)
        self.tick()
        return source

    def events(self, kind, book="live"):
        return [e for _, e in self.mirror.journal.history if isinstance(e, kind) and getattr(e, "book", book) == book]

    def notes(self, book="live"):
        return [note.what for note in self.events(events.Note, book)]

    def sent(self):
        """Each order that the venue placed: its side and its size."""
        return [(order["side"], self.venue.size_of(order)) for order in self.venue.orders]

    def assert_books_agree(self):
        """Order for order, and to the last digit."""
        booked = [*self.events(events.Booked), *self.events(events.Booked, "check")]
        names = ("filled_size", "filled_value", "total_fees")
        placed = [(o["client_order_id"], *(Decimal(o[name]) for name in names)) for o in self.venue.orders]
        assert sorted((e.id, e.quantity, e.value, e.fee) for e in booked) == sorted(placed)
        assert self.venue.violations == []
