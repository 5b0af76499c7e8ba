"""Where the money is: what became of the coins since the mirror stopped, and what is still pending."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from decimal import Decimal
from itertools import dropwhile, pairwise, takewhile
from types import UnionType
from typing import Literal

from msgspec.structs import replace

from app.mirror import events
from app.mirror.broker import currency
from app.mirror.events import BookName, Event, Task
from app.mirror.journal import History
from app.mirror.state import REAL, State
from app.mirror.trading.book import Book
from app.mirror.words import say
from app.rules.money import ZERO, divide_down, down, exact
from app.rules.records import Record
from app.venues.account import UNAVAILABLE

Settled = Literal["sold", "kept", "remainder", "missing", "abandoned"]
Pending = Literal["selling", "unquoted", "buying", "held", "refused", "unavailable"]
_NOTED: dict[str, Settled] = {"kept": "kept", "remainder": "remainder", "missing": "missing", "abandoned": "abandoned"}
_STOPS = events.Halted | events.Stopped | events.Restored


class Movement(Record, frozen=True, kw_only=True):
    what: Settled | Pending
    coin: str
    quantity: Decimal = ZERO
    dollars: Decimal = ZERO  # of a sale, after the fee; or of a buy that is on its way
    reason: str = ""  # the venue's own, if it refused the last order
    pretend: bool = False

    def text(self, language: str, number: Callable[[Decimal], str], money: Callable[[Decimal], str]) -> str:
        figures = {"coin": currency(self.coin), "quantity": number(self.quantity), "dollars": money(self.dollars)}
        return say(f"{'pretend' if self.pretend else 'money'}_{self.what}", language).format(**figures)


@exact
def movements(state: State, history: History, unquoted: Collection[str]) -> tuple[Movement, ...]:
    """Of real money, since the last signature. What is pending comes first."""
    since, tasks = _since(history, events.Signed), _tasks(history)
    refusals = _last_refusals(since, tasks)
    pending = [each for name in REAL for each in _pending(state, state.books[name], refusals, unquoted)]
    if state.mode == "live":
        pending += (
            Movement(what="unavailable" if last.why == UNAVAILABLE else "refused", coin=coin, reason=last.reason)
            for coin, last in refusals.items()
            if tasks[last.id].side == "buy"
        )
    checked = _since(history, events.Signed | events.CheckSigned)
    settled = [*_settled(state, "live", since, tasks), *_settled(state, "check", checked, tasks)]
    return (*pending, *_added_up(settled))


@exact
def pretend_movements(state: State, history: History) -> tuple[Movement, ...]:
    """What became of the coins of a rehearsal that has just been stopped."""
    last_active = next((each.state for each in reversed(state.changes) if each.state in ("live", "rehearsal")), None)
    if state.active or last_active != "rehearsal":
        return ()
    settled = _settled(state, "rehearsal", _since(history, events.Rehearsing), _tasks(history))
    found = *_pending(state, state.books["rehearsal"], {}, ()), *_added_up(settled)
    return tuple(replace(each, pretend=True) for each in found if each.what in ("selling", "sold", "kept"))


@exact
def left_to_owner(history: History) -> tuple[Movement, ...]:
    """All the real coins that the mirror ever bought and did not sell. It can't know what became of them later."""
    released = (
        Movement(what=_NOTED[note.what], coin=note.coin, quantity=event.quantity)
        for (_, note), (_, event) in pairwise(history)
        if isinstance(event, events.Released) and event.book in REAL
        if isinstance(note, events.Note) and note.what in ("kept", "remainder")
    )
    return tuple(_added_up(released))


def _since(history: History, opening: type[Event] | UnionType) -> list[Event]:
    """What came after the last event of that kind."""
    newest_first = (event for _, event in reversed(history))
    return list(takewhile(lambda event: not isinstance(event, opening), newest_first))[::-1]


def _tasks(history: History) -> dict[str, Task]:
    return {event.id: event.task for _, event in history if isinstance(event, events.Intent)}


def _last_refusals(since: list[Event], tasks: dict[str, Task]) -> dict[str, events.Voided]:
    """By coin, unless a later order for it was taken."""
    found = {}
    for event in since:
        if isinstance(event, events.Voided) and event.book in REAL and event.reason:
            found[tasks[event.id].coin] = event
        elif isinstance(event, events.Accepted) and event.book in REAL:
            found.pop(tasks[event.id].coin, None)
    return found


def _pending(
    state: State, book: Book, refusals: dict[str, events.Voided], unquoted: Collection[str]
) -> Iterator[Movement]:
    owed: dict[str, Decimal] = defaultdict(Decimal)
    for task in book.tasks:
        if task.side == "sell" and (lot := book.lots.get(task.lot)):
            owed[task.coin] += divide_down(lot.quantity * task.sold, task.held) if task.owed is None else task.owed
    for order in book.orders.values():
        if order.side == "buy":
            yield Movement(what="buying", coin=order.coin, dollars=order.size)
        elif order.coin not in owed:  # it was on its way when the owner chose to keep the rest
            owed[order.coin] = order.size
    for coin, held in book.holdings().items():
        if quantity := down(min(owed[coin], held)):
            reason = refusals[coin].reason if coin in refusals else ""
            yield Movement(
                what="unquoted" if coin in unquoted else "selling", coin=coin, quantity=quantity, reason=reason
            )
        elif state.mode != "live" and not book.keeping and down(held):
            yield Movement(what="held", coin=coin, quantity=down(held))


def _is_a_stop(event: Event) -> bool:
    """Coins are noted as missing just before the halt that they cause."""
    return isinstance(event, _STOPS | events.SeasonEnded) or (
        isinstance(event, events.Note) and event.what == "missing"
    )


def _from_the_stop(since: list[Event]) -> Iterator[Event]:
    """The end of a season is no stop if copying went on in the next."""
    copying = takewhile(lambda event: not isinstance(event, _STOPS | events.Rehearsing), since)
    last_season = max((index for index, event in enumerate(copying) if isinstance(event, events.Scaled)), default=0)
    return dropwhile(lambda event: not _is_a_stop(event), since[last_season:])


def _settled(state: State, name: BookName, since: list[Event], tasks: dict[str, Task]) -> Iterator[Movement]:
    for event in _from_the_stop(since):
        if isinstance(event, events.Booked) and event.book == name and tasks[event.id].side == "sell":
            coin = tasks[event.id].coin
            yield Movement(what="sold", coin=coin, quantity=event.quantity, dollars=event.value - event.fee)
        elif isinstance(event, events.Note) and event.book == name and event.what in _NOTED:
            yield Movement(what=_NOTED[event.what], coin=event.coin, quantity=event.amount or ZERO)
    if (book := state.books[name]).keeping:  # not handed over yet
        for coin, held in book.holdings().items():
            leaving = (order.size for order in book.orders.values() if (order.coin, order.side) == (coin, "sell"))
            yield Movement(what="kept", coin=coin, quantity=held - sum(leaving))


def _added_up(found: Iterable[Movement]) -> Iterator[Movement]:
    alike: dict[tuple[Settled | Pending, str], list[Movement]] = defaultdict(list)
    for each in found:
        alike[each.what, each.coin].append(each)
    for (what, coin), parts in alike.items():
        quantity, dollars = sum((each.quantity for each in parts), ZERO), sum((each.dollars for each in parts), ZERO)
        if down(quantity) > 0:
            yield Movement(what=what, coin=coin, quantity=down(quantity), dollars=down(dollars))
