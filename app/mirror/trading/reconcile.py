"""Holding the journal against the real account: at the start, hourly, and when a sale can't find its coins."""

from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

from app.mirror import events
from app.mirror.broker import currency
from app.mirror.events import AnyEvent, BookName, Task
from app.mirror.journal import Journal
from app.mirror.state import REAL
from app.mirror.trading.trader import booking, id_prefix
from app.rules.book import HOUR
from app.rules.money import exact
from app.system.clock import Clock
from app.venues.account import Account, Balance, KeyRefused, Placed
from app.venues.base import VenueError

CONFIRM_AFTER = timedelta(seconds=20)
"""A balance can lag behind a fill, and one wrong reply must not write coins off. A shortfall is seen twice."""

CASH_TOLERANCE = Decimal(1)  # the venue rounds its balances
_COIN_TOLERANCE_DOLLARS = Decimal("0.01")
_LOOK_BACK = timedelta(hours=2)
_ASK_AGAIN = timedelta(minutes=1)


class Reconciler:
    def __init__(self, journal: Journal, account: Account, clock: Clock) -> None:
        self._journal, self._account, self._clock = journal, account, clock
        self._key_checked_at: datetime | None = None
        self._counted_at: datetime | None = None
        self._short_since: datetime | None = None
        self._searched = False

    @property
    def is_sure(self) -> bool:
        """Whether the account is known to hold what the journal says."""
        return self._counted_at is not None and self._short_since is None

    def distrust_key(self) -> None:
        self._key_checked_at = None

    def check_key(self) -> None:
        """Before any other use of the account, and hourly."""
        now, state = self._clock.now(), self._journal.state
        if self._key_checked_at and abs(now - self._key_checked_at) < HOUR:
            return
        try:
            identity = self._account.identity()
        except VenueError:
            if self._key_checked_at is None:
                raise
            self._key_checked_at = now - HOUR + _ASK_AGAIN  # it was good, and a sale must not wait for this
            return
        in_use = (
            book for name, book in state.books.items() if name in REAL and (name == state.mode or not book.is_flat)
        )
        if any(book.account not in (None, identity) for book in in_use):
            raise KeyRefused("key_other_account")
        with suppress(VenueError):  # the last one known will do
            if (fee := self._account.fee()) != state.fee or not state.knows_fee:
                self._journal.record(events.FeeRead(fee=fee))
        self._key_checked_at = now

    def run(self, *, overdue_sale: bool) -> None:
        """With open orders settled first."""
        now, state = self._clock.now(), self._journal.state
        pause = CONFIRM_AFTER if self._short_since or overdue_sale else HOUR
        if self._counted_at and abs(now - self._counted_at) < pause and not state.is_behind:
            return
        known_until = state.orders_known_until
        if known_until and (not self._searched or state.is_behind or now - known_until >= HOUR):
            self._adopt_strays(known_until)
        if not any(self._journal.state.books[name].orders for name in REAL):  # else the balances are in motion
            self._count(now)

    def _adopt_strays(self, since: datetime) -> None:
        """Book the orders of ours that traded, or still may, and that the journal lacks or had given up."""
        journal, state = self._journal, self._journal.state
        listed = self._account.orders_since(since - _LOOK_BACK, id_prefix(state.key))
        intended, settled = set(), set(state.books["live"].orders)
        for _, event in journal.history:
            if isinstance(event, events.Intent):
                intended.add(event.id)
            elif isinstance(event, events.Booked) or (isinstance(event, events.Voided) and event.why == "abandoned"):
                settled.add(event.id)
        strays = [placed for placed in listed if placed.id not in settled and (placed.quantity or not placed.final)]
        found: list[AnyEvent] = list(map(_intent_of, strays))
        if strays and state.cause != "restored":
            # An id that the journal never saw shows it to be an old one, unless that is known and the owner has acted.
            if not state.is_behind and any(placed.id not in intended for placed in strays):
                found.append(events.Restored(published=0, since=since))
            else:
                found.append(
                    events.Halted(cause="stray_order") if state.mode == "live" else events.SellingOff(book="live")
                )
        for placed in strays:
            accepted = events.Accepted(book="live", id=placed.id, venue_id=placed.venue_id)
            found.append(booking("live", placed) if placed.final else accepted)
        journal.record(*found, events.Reconciled())
        self._searched = True

    @exact
    def _count(self, now: datetime) -> None:
        balances, state = self._account.balances(), self._journal.state
        if not balances and state.has_money_out:  # no account is that empty, so nothing is written off for it
            raise VenueError("The venue lists no balances at all")
        missing = [event for name in REAL for event in self._missing_coins(name, balances)]
        lacks_cash = state.books["live"].room - balances.get("USD", Balance()).total > CASH_TOLERANCE
        self._counted_at = now
        if not missing and not (state.mode == "live" and lacks_cash):
            self._short_since = None
        elif self._short_since is None:
            self._short_since = now
        else:
            self._journal.record(*missing, *([events.Halted(cause="shortfall")] if state.mode == "live" else []))
            self._short_since = None

    def _missing_coins(self, name: BookName, balances: dict[str, Balance]) -> list[AnyEvent]:
        book = self._journal.state.books[name]
        found: list[AnyEvent] = []
        for coin, held in book.holdings().items():
            short = held - balances.get(currency(coin), Balance()).total
            if short * book.bids[coin] < _COIN_TOLERANCE_DOLLARS:
                continue
            found.append(events.Note(book=name, what="missing", coin=coin, amount=short))
            for key, lot in book.lots.items():
                if lot.coin == coin and short > 0:
                    found.append(events.Released(book=name, lot=key, quantity=min(short, lot.quantity)))
                    short -= lot.quantity
        return found


def _intent_of(placed: Placed) -> events.Intent:
    task = Task(source=f"found {placed.id}", side=placed.side, lot=placed.coin, coin=placed.coin, time=placed.time)
    return events.Intent(book="live", id=placed.id, task=task, size=placed.size)
