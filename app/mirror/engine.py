"""One turn of the mirror, in order. No step's failure keeps the off switch or the brakes from theirs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from app.mirror import events
from app.mirror.broker import Prices, currency
from app.mirror.doubt.record import Doubts
from app.mirror.events import BookName, HaltCause
from app.mirror.files import Files
from app.mirror.journal import Journal
from app.mirror.notifier import Notifier
from app.mirror.owner.switch import Switch, keeps_coins
from app.mirror.owner.verification import SeasonVerifier
from app.mirror.state import REAL, State
from app.mirror.trading import copying
from app.mirror.trading.brakes import QuoteWatch, mirror_brake, watched
from app.mirror.trading.host_clock import HostClockCheck
from app.mirror.trading.paper import PaperAccount
from app.mirror.trading.reconcile import CONFIRM_AFTER, Reconciler
from app.mirror.trading.trader import STUCK, Trader, abandon_stuck_orders, tidy
from app.mirror.view import Forged, Ledger, Turn
from app.rules.book import DAY, HOUR
from app.system.clock import Clock
from app.system.errors import LeagueError
from app.venues.account import Account, KeyRefused, OrdersWithheld
from app.venues.base import MirrorVenue, VenueError

_KEY_PAUSE = timedelta(minutes=1)
_VENUE_PAUSE = timedelta(seconds=2)


@dataclass(frozen=True, kw_only=True)
class MirrorSetup:
    """All that a mirror is given."""

    files: Files
    clock: Clock
    ledger: Ledger
    prices: Prices
    verifier: SeasonVerifier
    venue: MirrorVenue | None = None  # for its time and the depth of its books
    account: Account | None = None  # None without a key
    doubts: Doubts | None = None
    league_key: str | None = None  # else the first that is seen is pinned
    alert: Callable[[str, str], object] = lambda title, body: None
    has_alerts: bool = True  # an address for them
    language: str = "en"
    demo_pin: str | None = None  # in the demo, which needs no pairing and shows its PIN
    wall_clock: Clock | None = None  # for lockouts, where `clock` runs fast


class Mirror:
    """The caller holds the mirror's lock file. Whoever records in the journal holds `lock`."""

    def __init__(self, world: MirrorSetup) -> None:
        world.files.create()
        self.world, self.lock = world, threading.RLock()
        self.journal, self.switch = Journal(world.files.journal, world.clock), Switch(world.files)
        self.quotes = QuoteWatch(world.prices, world.clock)
        self.host_clock = HostClockCheck(world.venue, world.clock)
        self.notifier = Notifier(self.journal, world.alert, world.language)
        self.turn: Turn | None = None  # None while the ledger can't be read, or believed
        self.key_problem: str | None = None
        self._published: int | None = None
        self._failing_since: datetime | None = None
        self._unread_since: datetime | None = None
        self._account_due: tuple[datetime, timedelta] | None = None

        def trader(name: BookName, account: Account) -> Trader:
            return Trader(name, self.journal, account, self.quotes, world.clock, lambda: bool(self.switch.pulls()))

        def rehearsed_coins() -> list[str]:
            return list(map(currency, self.state.books["rehearsal"].holdings()))

        self._rehearser = trader("rehearsal", PaperAccount(world.prices, lambda: self.state.fee, rehearsed_coins))
        self._traders = {name: trader(name, world.account) for name in REAL} if world.account else {}
        self._reconciler = Reconciler(self.journal, world.account, world.clock) if world.account else None

    @property
    def state(self) -> State:
        return self.journal.state

    def tick(self) -> None:
        with self.lock:
            self.catch_up()
            with self._failures("brakes"):
                self._watch_brakes()
            with self._failures("trading"):
                self._trade()
            with self._failures("keeping"):  # after the venue has had its chance to settle them
                for name in REAL:
                    abandon_stuck_orders(self.journal, name, self.world.clock.now())
            with self._failures("rehearsal"):
                self._rehearse()
            with self._failures("clock"):
                self._watch_clock()
            self._obey_switch()
            self.announce()

    def catch_up(self) -> None:
        """All of a turn that doesn't touch the venue."""
        with self.lock:
            self.journal.reserve.refill()
            self._notice_restore()
            self._obey_switch()
            self._watch_disk()
            with self._failures("ledger"):
                self._follow()
            self._go_on_unread()

    def _watch_disk(self) -> None:
        """Real copying ends while half the reserve is still there for its sales."""
        left = self.journal.reserve.share_left
        self.notifier.condition("disk_full", left < 1)
        if left < 0.5 and self.state.mode == "live":
            self._halt("no_room")

    def _watch_clock(self) -> None:
        in_use = self.state.active or self.state.has_money_out
        if self.host_clock.is_wrong or (in_use and self.quotes.failing):
            self.host_clock.ask_if_due()
        self.notifier.condition("wrong_clock", self.host_clock.is_wrong)

    def explained(self, refusal: KeyRefused) -> str:
        """A key of `words`. Each request is signed with the time, so a wrong clock looks like a bad key."""
        return "wrong_clock" if str(refusal) == "key_rejected" and self.host_clock.ask() else str(refusal)

    def _go_on_unread(self) -> None:
        """Without the ledger no sale is copied, so the owner must hear of it; and the season still ends."""
        now, state = self.world.clock.now(), self.state
        self._unread_since = None if self.turn else self._unread_since or now
        self.notifier.condition("no_ledger", bool(state.active) and now - (self._unread_since or now) >= STUCK)
        if self.turn is None and state.copying and copying.has_run_out(state.copying, now):
            self.journal.record(events.SeasonEnded())

    def announce(self) -> None:
        with self._failures("publishing"):
            changes = self.state.changes
            if self._published is not None and changes and changes[-1].number > self._published:
                self.world.ledger.publish(changes)
                self._published = changes[-1].number
        self.notifier.report_news()
        self.notifier.condition("stuck", self._oldest_debt() >= STUCK)

    @contextmanager
    def _failures(self, step: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.notifier.failed(step, error, expected=isinstance(error, LeagueError | OSError | VenueError))
        else:
            self.notifier.succeeded(step)

    def _halt(self, cause: HaltCause) -> None:
        if self.state.active:
            self.journal.record(events.Halted(cause=cause))

    def _obey_switch(self) -> None:
        if pulls := self.switch.pulls():
            self.journal.record(events.Stopped(cause="switched_off", keep=keeps_coins(pulls)))
            self.switch.clear(pulls)
            self._account_due = None

    def _notice_restore(self) -> None:
        """By the marker that a restore leaves, or by public changes that the journal doesn't hold."""
        if self._published is None:
            with self._failures("ledger"):
                self._published = self.world.ledger.published()
        state, marker, published = self.state, self.world.files.restored, self._published or 0
        if marker.exists() or published > (state.changes[-1].number if state.changes else 0):
            since = state.orders_known_until or (self.journal.history[-1][0] if self.journal.history else None)
            self.journal.record(events.Restored(published=published, since=since))
            marker.unlink(missing_ok=True)

    def _follow(self) -> None:
        world = self.world
        try:
            turn = world.ledger.read(world.league_key or self.state.key, self.state.copying)
        except Exception as error:
            self.turn = None
            if not isinstance(error, Forged):
                raise
            self._halt("ledger")
            raise LeagueError(f"The ledger can't be believed: {error}.") from None
        season = turn.playing or turn.judged
        if season and self.state.key is None:
            self.journal.record(events.Pinned(key=world.league_key or season.opening.key))
        if self.state.title and (season is None or season.number < self.state.title.season):
            self.turn = None
            raise LeagueError("The database is behind what the mirror has already seen.")
        self.turn = turn

        def verifies() -> bool:
            return turn.judged is not None and world.verifier.verify(turn.judged).verified

        while steps := copying.next_step(self.state, turn, world.prices.name, world.clock.now(), verifies):
            self.journal.record(*steps)

    def _watch_brakes(self) -> None:
        name = self.state.active
        coins = watched(self.state.books[name], self.quotes.bids) if name else []
        self.quotes.refresh(coins)
        self.notifier.condition("no_quotes", self.quotes.is_silent(coins))
        if name is None:
            return
        book, now = self.state.books[name], self.world.clock.now()
        value = book.value(self.quotes.bids, self.state.fee)
        if book.day != now.date() or book.valued_at is None or now - book.valued_at >= HOUR:
            bids = {coin: bid for coin, bid in self.quotes.bids.items() if coin in book.holdings()}
            self.journal.record(events.Valued(book=name, value=value, bids=bids))
        if brake := mirror_brake(self.state.books[name], value):
            self._halt(brake)

    def _may_buy(self, name: BookName) -> bool:
        if self.journal.reserve.share_left < 1:
            return False
        if name == "check":
            return True
        if self.state.active != name or self.state.copying is None or self.turn is None or self._published is None:
            return False
        book = self.state.books[name]
        # Judged here as well, so that no buy goes out in a turn whose brakes could not be recorded.
        braked = mirror_brake(book, book.value(self.quotes.bids, self.state.fee))
        return not braked and self.quotes.sees(watched(book, self.quotes.bids))

    def _tidy(self, name: BookName) -> None:
        tidy(self.journal, name, self.world.clock.now(), self.quotes.bids)

    def _rehearse(self) -> None:
        self._rehearser.settle()
        self._tidy("rehearsal")
        self._rehearser.work(may_buy=self._may_buy("rehearsal"))

    def _trade(self) -> None:
        now, state = self.world.clock.now(), self.state
        for name in REAL:
            self._tidy(name)
        if self._account_due and abs(now - self._account_due[0]) < self._account_due[1]:
            return
        self._account_due = None
        try:
            self._use_account(
                at_stake=state.mode == "live" or state.is_behind or state.has_money_out or self._gave_up_lately()
            )
        except KeyRefused as refusal:
            self._account_due = now, _KEY_PAUSE
            if self._reconciler:
                self._reconciler.distrust_key()
            if (problem := self.explained(refusal)) != "wrong_clock":
                self.key_problem = problem
                self.notifier.key_refused(problem)
                if self.state.mode == "live":
                    self._halt("key")
        except VenueError as error:
            urgent = state.mode == "live" or state.has_money_out
            self._account_due = now, _VENUE_PAUSE if urgent else _KEY_PAUSE
            if isinstance(error, OrdersWithheld):
                self.notifier.condition("orders_withheld", True)
                return
            self._failing_since = self._failing_since or now
            self.notifier.condition("no_account", urgent and now - self._failing_since >= STUCK)
            raise
        self._failing_since = None
        self.notifier.condition("no_account", False)
        self.notifier.condition("orders_withheld", False)

    def _use_account(self, *, at_stake: bool) -> None:
        reconciler = self._reconciler
        if reconciler is None:
            if self.state.mode == "live" or self.state.has_money_out:
                raise KeyRefused("no_key")
            return
        reconciler.check_key()
        self.key_problem = None
        self.notifier.key_refused(None)
        if not at_stake:
            return
        for trader in self._traders.values():
            trader.settle()
        trouble = None
        try:
            reconciler.run(overdue_sale=self._oldest_debt() >= CONFIRM_AFTER)
        except VenueError as error:
            if self.state.is_behind:
                raise
            trouble = error  # it stops buys, and no sale
        for name, trader in self._traders.items():
            self._tidy(name)
            try:
                trader.work(may_buy=self._may_buy(name), reconciled=reconciler.is_sure and not trouble)
            except VenueError as error:
                trouble = trouble or error
        if trouble:
            raise trouble

    def _gave_up_lately(self) -> bool:
        """An order that was given up may yet turn up, so the account is watched for a day, even when off."""
        last = self.state.gave_up_at
        return last is not None and self.world.clock.now() - last < DAY

    def _oldest_debt(self) -> timedelta:
        """How long a real sale has been owed, or a real order open."""
        books, now = [self.state.books[name] for name in REAL], self.world.clock.now()
        sales = (task.time for book in books for task in book.tasks if task.side == "sell")
        orders = (order.first_sent for book in books for order in book.orders.values())
        return now - min([now, *sales, *orders])
