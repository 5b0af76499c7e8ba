"""One set of holdings, with what is due and what is on its way. No dict in here is changed in place."""

from datetime import date, datetime
from decimal import Decimal

from msgspec import field
from msgspec.structs import replace

from app.mirror import events
from app.mirror.events import Task
from app.rules.money import ZERO, divide_down, down, exact
from app.rules.records import Record, Side
from app.system.clock import iso
from app.venues.account import Limit


class Lot(Record, frozen=True, kw_only=True):
    coin: str
    quantity: Decimal = ZERO
    cost: Decimal = ZERO


class Order(Record, frozen=True, kw_only=True):
    """One whose outcome is not booked yet."""

    id: str
    task: Task
    size: Decimal
    limit: Limit | None = None
    first_sent: datetime
    last_sent: datetime
    exists: bool = False  # the venue has said so
    venue_id: str | None = None

    @property
    def coin(self) -> str:
        return self.task.coin

    @property
    def side(self) -> Side:
        return self.task.side


class Book(Record, frozen=True, kw_only=True):
    capital: Decimal = ZERO
    cash: Decimal = ZERO
    account: str | None = None
    machine: str | None = None
    lots: dict[str, Lot] = field(default_factory=dict)
    tasks: tuple[Task, ...] = ()
    orders: dict[str, Order] = field(default_factory=dict)
    bids: dict[str, Decimal] = field(default_factory=dict)
    keeping: bool = False  # the owner takes the coins
    kept: Decimal = ZERO  # what they were worth then
    kept_earlier: Decimal = ZERO  # likewise, under the signatures that this one goes on from
    day: date | None = None
    day_open: Decimal = ZERO
    valued_at: datetime | None = None

    @property
    def is_flat(self) -> bool:
        return not (self.lots or self.tasks or self.orders)

    @property
    @exact
    def cost(self) -> Decimal:
        return sum((lot.cost for lot in self.lots.values()), ZERO)

    @property
    @exact
    def kept_worth(self) -> Decimal:
        """It is no longer the mirror's, and it is not lost."""
        return self.kept + self.kept_earlier

    @property
    @exact
    def room(self) -> Decimal:
        """The most that it may spend now."""
        return max(min(self.cash, self.capital - self.cost), ZERO)

    @exact
    def holdings(self) -> dict[str, Decimal]:
        held: dict[str, Decimal] = {}
        for lot in self.lots.values():
            held[lot.coin] = held.get(lot.coin, ZERO) + lot.quantity
        return held

    @exact
    def value(self, bids: dict[str, Decimal], fee: Decimal) -> Decimal:
        """As if it sold now. A coin without a bid keeps its last."""
        known = self.bids | bids
        return down(self.cash + sum((held * known[coin] for coin, held in self.holdings().items()), ZERO) * (1 - fee))

    def task(self, source: str) -> Task | None:
        return next((task for task in self.tasks if task.source == source), None)


@exact
def pooled(book: Book) -> Book:
    """Nothing is due any more, and robots no longer matter: there is one lot a coin."""
    lots: dict[str, Lot] = {}
    for lot in book.lots.values():
        pool = lots.get(lot.coin, Lot(coin=lot.coin))
        lots[lot.coin] = replace(pool, quantity=pool.quantity + lot.quantity, cost=pool.cost + lot.cost)
    orders = {id: replace(order, task=replace(order.task, lot=order.task.coin)) for id, order in book.orders.items()}
    return replace(book, lots=lots, orders=orders, tasks=())


def selling_off(book: Book, at: datetime, serial: int) -> Book:
    """A sale is due for all that it holds, and for all that an order on its way may bring."""
    book = pooled(book)
    coins = sorted({*book.lots, *(order.task.coin for order in book.orders.values())})
    sales = (Task(source=f"all {coin} {iso(at)} {serial}", side="sell", lot=coin, coin=coin, time=at) for coin in coins)
    return book if book.keeping else replace(book, tasks=tuple(sales))


@exact
def apply(book: Book, event: events.BookEvent, at: datetime) -> Book:
    match event:
        case events.Valued():
            day_open = book.day_open if book.day == at.date() else event.value
            return replace(book, bids=book.bids | event.bids, day=at.date(), day_open=day_open, valued_at=at)
        case events.Intent():
            order = Order(id=event.id, task=event.task, size=event.size, limit=event.limit, first_sent=at, last_sent=at)
            return _with_order(_with_task(book, event.task), order)
        case events.Resent():
            return _with_order(book, replace(book.orders[event.id], last_sent=at))
        case events.Accepted():
            return _with_order(book, replace(book.orders[event.id], exists=True, venue_id=event.venue_id))
        case events.Booked():
            return _without_order(_booked(book, event), event.id)
        case events.Voided():
            return _without_order(book, event.id)
        case events.Done():
            return replace(book, tasks=tuple(task for task in book.tasks if task.source != event.source))
        case events.Released():
            return _reduced(replace(book, kept=book.kept + event.worth), event.lot, event.quantity)
    return book


def _with_task(book: Book, changed: Task) -> Book:
    return replace(book, tasks=tuple(changed if task.source == changed.source else task for task in book.tasks))


def _with_order(book: Book, order: Order) -> Book:
    return replace(book, orders=book.orders | {order.id: order})


def _without_order(book: Book, id: str) -> Book:
    return replace(book, orders={other: order for other, order in book.orders.items() if other != id})


def _booked(book: Book, fill: events.Booked) -> Book:
    task = book.orders[fill.id].task
    if not fill.quantity:
        return book
    book = replace(book, bids=book.bids | {task.coin: _price(fill)})
    if task.side == "buy":
        lot, paid = book.lots.get(task.lot, Lot(coin=task.coin)), fill.value + fill.fee
        lot = replace(lot, quantity=lot.quantity + fill.quantity, cost=lot.cost + paid)
        return replace(book, cash=book.cash - paid, lots=book.lots | {task.lot: lot})
    if task.owed is not None:
        book = _with_task(book, replace(task, owed=max(task.owed - fill.quantity, ZERO)))
    return _reduced(replace(book, cash=book.cash + fill.value - fill.fee), task.lot, fill.quantity)


def _price(fill: events.Booked) -> Decimal:
    # To 20 places, since some coins cost a millionth of a dollar.
    return divide_down(fill.value.scaleb(12), fill.quantity).scaleb(-12)


def _reduced(book: Book, name: str, quantity: Decimal) -> Book:
    lots = dict(book.lots)
    lot = lots.pop(name, None)
    if lot and (left := lot.quantity - quantity) > 0:
        lots[name] = replace(lot, quantity=left, cost=divide_down(lot.cost * left, lot.quantity))
    return replace(book, lots=lots)
