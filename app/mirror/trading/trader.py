"""Turning one book's tasks into orders, each placed once.

An order's id comes from its task and attempt, and its intent is on disk before it is sent. From then on it may exist,
so it is looked up before any buy or any other order for its coin goes out, and sent again only under the same id. A new
attempt, with a new id, follows only when the venue has said that the last is over: its silence is never enough.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from uuid import UUID

from msgspec.structs import replace

from app.mirror import events
from app.mirror.broker import Offer, currency, to_step
from app.mirror.events import AnyEvent, BookName, Task
from app.mirror.journal import Journal
from app.mirror.trading.book import Book, Order
from app.mirror.trading.brakes import DUST_DOLLARS, QuoteWatch
from app.mirror.trading.collar import limit_price, sized
from app.rules.book import STANDARD
from app.rules.money import ZERO, divide_down, down, exact
from app.system.clock import Clock
from app.venues.account import UNAVAILABLE, Account, Balance, KeyRefused, Limit, OrdersWithheld, Placed, Rejected
from app.venues.base import Product, VenueError

BUY_DELAY = timedelta(seconds=STANDARD.mirror_buy_delay_seconds)
NEVER_ARRIVED = timedelta(minutes=5)
"""An order that is no longer wanted is given up if the venue doesn't list it this long after its last sending."""

STUCK = timedelta(minutes=5)
_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=2), timedelta(minutes=1)


def id_prefix(league_key: str | None) -> str:
    """Every order of this league's mirror starts with it, so they can be told from the owner's own."""
    return sha256(f"mirror {league_key}".encode()).hexdigest()[:8]


def order_id(league_key: str | None, book: BookName, task: Task) -> str:
    prefix = "00000000" if book == "check" else id_prefix(league_key)
    digest = sha256(f"{league_key} {book} {task.source} {task.attempts}".encode()).hexdigest()
    return str(UUID(prefix + digest[:24], version=4))


def booking(book: BookName, placed: Placed) -> events.Booked:
    return events.Booked(
        book=book,
        id=placed.id,
        venue_id=placed.venue_id,
        quantity=placed.quantity,
        value=placed.value,
        fee=placed.fee,
        time=placed.time,
    )


class Trader:
    def __init__(
        self,
        name: BookName,
        journal: Journal,
        account: Account,
        quotes: QuoteWatch,
        clock: Clock,
        switched_off: Callable[[], bool],
    ) -> None:
        self._name, self._journal, self._account = name, journal, account
        self._quotes, self._clock, self._switched_off = quotes, clock, switched_off
        self._pauses: dict[str, tuple[datetime, timedelta]] = {}  # by source
        self._absent: set[str] = set()  # orders that the last look-up did not find
        self._troubles: dict[str, VenueError] = {}  # by coin, in this turn
        self._withheld: OrdersWithheld | None = None

    @property
    def _book(self) -> Book:
        return self._journal.state.books[self._name]

    def settle(self) -> None:
        """Look up every open order."""
        self._troubles, self._withheld = {}, None
        for order in self._book.orders.values():
            # One that is known to exist can't be placed twice, so it holds up no sale.
            with suppress(VenueError) if order.exists else self._confined_to(order.coin):
                self._look_up(order)

    def work(self, *, may_buy: bool, reconciled: bool = True) -> None:
        """After `settle`. Sales go first, since they free cash; a robot's own tasks keep their order.

        A coin that met a `VenueError` waits for the next turn. The error is raised once the others have had theirs.
        """
        self._resend_absent(may_buy)
        for side in ("sell", "buy", "sell"):
            self._work_on(side, may_buy=may_buy and reconciled)
        self._forget_finished()
        if error := self._withheld or next(iter(self._troubles.values()), None):
            raise error

    def _resend_absent(self, may_buy: bool) -> None:
        for order in self._book.orders.values():
            if order.id in self._absent and order.coin not in self._troubles and self._worth_resending(order, may_buy):
                self._journal.record(events.Resent(book=self._name, id=order.id))
                with self._confined_to(order.coin):
                    self._send(order, first=False)

    def _work_on(self, side: str, *, may_buy: bool) -> None:
        for task in self._book.tasks:
            if task.side != side or task.coin in self._troubles or self._switched_off() or not self._is_ready(task):
                continue
            with self._confined_to(task.coin):
                if side == "sell":
                    self._sell(task)
                elif may_buy and not self._book.orders:  # an open order may yet spend the cash
                    self._buy(task)

    def _forget_finished(self) -> None:
        open_sources = {task.source for task in (*self._book.tasks, *(o.task for o in self._book.orders.values()))}
        self._pauses = {source: pause for source, pause in self._pauses.items() if source in open_sources}

    @contextmanager
    def _confined_to(self, coin: str) -> Iterator[None]:
        try:
            yield
        except VenueError as error:
            self._troubles[coin] = error

    def _is_ready(self, task: Task) -> bool:
        book = self._book
        is_next = next(other for other in book.tasks if other.lot == task.lot).source == task.source
        # A robot's share depends on its open orders. Selling everything off waits only for its own.
        awaited = [o for o in self._open_on(task) if task.lot != task.coin or o.task.source == task.source]
        return is_next and not self._is_paused(task) and not awaited

    def _open_on(self, task: Task) -> list[Order]:
        return [order for order in self._book.orders.values() if order.task.lot == task.lot]

    def _is_wanted(self, order: Order) -> bool:
        """A sale is, even once a sell-off has replaced its task: another id could sell the same coins twice."""
        book, task = self._book, order.task
        if task.side == "buy":
            return book.task(task.source) is not None and not is_late(task, self._clock.now())
        return not book.keeping and task.lot in book.lots and order.size <= book.lots[task.lot].quantity

    def _is_paused(self, task: Task) -> bool:
        since, pause = self._pauses.get(task.source, (None, _FIRST_PAUSE))
        return since is not None and abs(self._clock.now() - since) < pause

    def _pause(self, task: Task) -> None:
        last = self._pauses.get(task.source)
        self._pauses[task.source] = self._clock.now(), min(2 * last[1], _LONGEST_PAUSE) if last else _FIRST_PAUSE

    def _offer(self, task: Task) -> Offer | None:
        offer = self._quotes.fetch(task.coin)
        if offer is None:
            self._pause(task)
        elif task.side == "buy" and offer.quote.time - task.time > BUY_DELAY:
            return None  # late by the venue's clock, whatever this host's says
        return offer

    def _worth_resending(self, order: Order, may_buy: bool) -> bool:
        task = order.task
        if order.exists or not self._is_wanted(order) or self._is_paused(task):
            return False
        if not (may_buy if task.side == "buy" else self._journal.state.cause != "restored"):
            return False
        return not self._switched_off() and self._offer(task) is not None

    @exact
    def _buy(self, task: Task) -> None:
        if (offer := self._offer(task)) is None:
            return
        if limit_price(task, offer) < offer.quote.ask:
            self._finish(task, self._note("over_limit", task, task.dollars, dropped=True))
            return
        room = min(self._book.room, self._account.balances().get("USD", Balance()).available)
        dollars, limit = sized(task, offer, room, self._journal.state.fee)
        if not _meets_minimum(limit.quantity, offer.quote.ask, offer.product):
            self._finish(task, self._note("under_minimum", task, dollars, dropped=True))
        elif dollars < to_step(task.dollars, offer.product.quote_step):
            self._place(task, dollars, self._note("cut", task, task.dollars - dollars), limit=limit)
        else:
            self._place(task, dollars, limit=limit)

    @exact
    def _sell(self, task: Task) -> None:
        lot, others = self._book.lots.get(task.lot), self._open_on(task)
        if others:
            self._sell_beside(task, others)
            return
        if lot is None or task.owed == 0:
            unheld = not task.attempts and task.paper_price is not None
            self._finish(task, *([self._note("not_held", task, None, dropped=True)] if unheld else []))
            return
        share = lot.quantity if task.sold == task.held else divide_down(lot.quantity * task.sold, task.held)
        owed, offer = min(share if task.owed is None else task.owed, lot.quantity), self._offer(task)
        if offer is None and owed * self._book.bids[task.coin] >= DUST_DOLLARS:
            return
        if offer is None or not _is_sellable(owed, offer):
            # A robot's remainder goes with its next sale. When everything is sold off, it is left to the owner.
            left: list[AnyEvent] = [self._note("remainder", task, owed, dropped=not task.attempts)]
            if task.lot == task.coin:
                left.append(events.Released(book=self._name, lot=task.lot, quantity=lot.quantity))
            elif offer and task.attempts and owed < offer.product.base_step:
                left = []  # only rounding
            self._finish(task, *left)
            return
        # A sell-off is of whatever the lot holds at each attempt.
        self._sell_up_to(task if task.lot == task.coin else replace(task, owed=owed), owed, offer)

    def _sell_beside(self, task: Task, others: list[Order]) -> None:
        """Sell off what no open order has a claim on. The task stays, for whatever those orders bring or leave."""
        lot = self._book.lots.get(task.lot)
        free = (lot.quantity if lot else ZERO) - sum(order.size for order in others if order.task.side == "sell")
        if free > 0 and (offer := self._offer(task)):
            self._sell_up_to(task, free, offer)

    def _sell_up_to(self, task: Task, quantity: Decimal, offer: Offer) -> None:
        product = offer.product
        with suppress(VenueError):  # the journal sets the limit; the balance only spares a refusal
            if balances := self._account.balances():
                quantity = min(quantity, balances.get(currency(task.coin), Balance()).available)
        if _is_sellable(quantity, offer):
            most = min(product.base_max, divide_down(product.quote_max, offer.quote.bid))
            self._place(task, to_step(min(quantity, most), product.base_step))
        else:
            self._pause(task)  # on hold, or gone: reconciling tells which

    def _place(self, task: Task, size: Decimal, *notes: events.Note, limit: Limit | None = None) -> None:
        task = replace(task, attempts=task.attempts + 1)
        id = order_id(self._journal.state.key, self._name, task)
        self._journal.record(events.Intent(book=self._name, id=id, task=task, size=size, limit=limit), *notes)
        self._send(self._book.orders[id], first=True)

    def _send(self, order: Order, *, first: bool) -> None:
        """Only a first sending can be known to have failed. A later one may be refused because the first worked."""
        task = order.task
        self._pause(task)
        self._absent.discard(order.id)
        # The last look, with nothing slow between it and the order.
        if self._switched_off() or (task.side == "buy" and is_late(task, self._clock.now())):
            if first:
                self._journal.record(events.Voided(book=self._name, id=order.id, why="withheld"))
            return
        try:
            answer = self._account.place(order)
        except KeyRefused:
            if first:
                self._journal.record(events.Voided(book=self._name, id=order.id, why="key"))
            raise
        if not isinstance(answer, Rejected):
            self._journal.record(events.Accepted(book=self._name, id=order.id, venue_id=answer))
            self._look_up(self._book.orders[order.id])
        elif first:
            note = self._note("unavailable" if answer.why == UNAVAILABLE else "refused", task, order.size)
            notes = [replace(note, reason=answer.reason)] if task.attempts == 1 else []
            voided = events.Voided(book=self._name, id=order.id, why=answer.why, reason=answer.reason)
            self._journal.record(voided, *notes)

    @exact
    def _look_up(self, order: Order) -> None:
        asked_at, task = self._clock.now(), order.task
        try:
            placed = self._account.find(order)
        except OrdersWithheld as error:  # sending it again under its id is then the only way to learn of it
            self._absent.add(order.id)
            self._withheld = error
            return
        self._absent.discard(order.id)
        given_up = not order.exists and not self._is_wanted(order) and asked_at - order.last_sent >= NEVER_ARRIVED
        if placed is None and given_up:
            self._journal.record(events.Voided(book=self._name, id=order.id, why="never_arrived"))
        elif placed is None:
            self._absent.add(order.id)
        elif not placed.final:
            if order.venue_id is None:
                self._journal.record(events.Accepted(book=self._name, id=order.id, venue_id=placed.venue_id))
        elif task.side == "sell" or not placed.quantity:
            self._journal.record(booking(self._name, placed))  # the task stays, for whatever is left of it
            if placed.quantity:
                self._pauses.pop(task.source, None)
        else:
            notes = [self._note("partial", task, unfilled)] if (unfilled := _unfilled(order, placed)) else []
            self._finish(task, booking(self._name, placed), *notes)

    def _note(self, what: str, task: Task, amount: Decimal | None, *, dropped: bool = False) -> events.Note:
        return events.Note(
            book=self._name, what=what, coin=task.coin, source=task.source, amount=amount, dropped=dropped
        )

    def _finish(self, task: Task, *also: AnyEvent) -> None:
        self._journal.record(*also, events.Done(book=self._name, source=task.source))


def is_late(task: Task, now: datetime) -> bool:
    return task.side == "buy" and now - task.time > BUY_DELAY


def abandon_stuck_orders(journal: Journal, name: BookName, now: datetime) -> None:
    """An owner who keeps the coins takes over an order that never ends, which would otherwise block the mirror."""
    book = journal.state.books[name]
    for order in book.orders.values():
        if book.keeping and now - order.first_sent >= STUCK:
            note = events.Note(book=name, what="abandoned", coin=order.task.coin, amount=order.size)
            journal.record(note, events.Voided(book=name, id=order.id, why="abandoned"))


def _is_sellable(quantity: Decimal, offer: Offer) -> bool:
    return _meets_minimum(to_step(quantity, offer.product.base_step), offer.quote.bid, offer.product)


def _meets_minimum(quantity: Decimal, price: Decimal, product: Product) -> bool:
    return quantity > ZERO and quantity >= product.base_min and quantity * price >= product.quote_min


def _unfilled(order: Order, placed: Placed) -> Decimal:
    """Of a buy, in dollars."""
    if order.limit:
        return divide_down(order.size * max(order.limit.quantity - placed.quantity, ZERO), order.limit.quantity)
    unspent = order.size - placed.value - placed.fee
    return unspent if 100 * unspent > order.size else ZERO


@exact
def tidy(journal: Journal, name: BookName, now: datetime, bids: dict[str, Decimal]) -> None:
    """What needs no venue: drop the buys that are late, and hand over the coins that the owner keeps."""
    book = journal.state.books[name]
    sent = {order.task.source for order in book.orders.values()}
    for task in book.tasks:
        if is_late(task, now) and task.source not in sent:
            note = events.Note(
                book=name, what="late", coin=task.coin, source=task.source, amount=task.dollars, dropped=True
            )
            journal.record(note, events.Done(book=name, source=task.source))
    if book.keeping and not book.orders:
        for key, lot in book.lots.items():
            note = events.Note(book=name, what="kept", coin=lot.coin, amount=lot.quantity)
            worth = down(lot.quantity * (book.bids | bids)[lot.coin] * (1 - journal.state.fee))
            journal.record(note, events.Released(book=name, lot=key, quantity=lot.quantity, worth=worth))
