"""What the journal folds to."""

from datetime import date, datetime
from decimal import Decimal

from msgspec import field
from msgspec.structs import replace

from app.mirror import events
from app.mirror.events import BookName, Event, Mode, Pick, Task, Title
from app.mirror.trading import book as books
from app.mirror.trading.book import Book
from app.rules.book import STANDARD
from app.rules.money import ZERO, divide_up, exact
from app.rules.records import Record
from app.system.clock import iso

REAL: tuple[BookName, ...] = ("live", "check")


class Change(Record, frozen=True, kw_only=True):
    """A change of state, as the public sees it. These are the bytes in `mirror_events`."""

    format: int = 1
    number: int
    at: datetime
    state: Mode
    cause: str
    machine: str | None
    hash: str | None
    champion: bool
    pretend: bool = False  # no real money is concerned


def is_pretend(state: Mode, cause: str, before: Mode | None) -> bool:
    """A rehearsal, or its halt. A restored journal may hold real coins, whatever it was doing."""
    return state == "rehearsal" or (state == "halted" and before == "rehearsal" and cause != "restored")


class Copying(Record, frozen=True, kw_only=True):
    season: int
    size: int  # entries dealt with
    root: str | None = None  # of the tree over them
    stake: Decimal
    machine_value: Decimal
    end: datetime


class Rehearsed(Record, frozen=True, kw_only=True):
    """Of the reigning champion."""

    since: datetime
    hours: int = 0


class State(Record, frozen=True, kw_only=True):
    size: int = 0  # events so far
    mode: Mode = "off"
    cause: str = "never_started"
    pick: Pick | None = None
    copying: Copying | None = None
    books: dict[BookName, Book] = field(default_factory=lambda: {"live": Book(), "rehearsal": Book(), "check": Book()})
    changes: tuple[Change, ...] = ()
    key: str | None = None
    title: Title | None = None
    rehearsed: Rehearsed | None = None
    signature: events.Signed | None = None  # the latest; it stands only while the mode is `live`
    signed_on: int | None = None  # the winning season on which the signature was given, or last renewed
    braked_on: date | None = None  # no signature on this UTC day
    lost_capital: Decimal | None = None  # no signature for this capital
    fee: Decimal = STANDARD.fee  # the account's, once it has been read
    knows_fee: bool = False
    gave_up_at: datetime | None = None  # when a real order was last voided
    is_behind: bool = False  # restored, and not yet caught up with the venue's orders
    orders_known_until: datetime | None = None  # the journal has every order of ours that the venue took before this

    @property
    def active(self) -> BookName | None:
        return self.mode if self.mode == "rehearsal" or self.mode == "live" else None

    @property
    def has_money_out(self) -> bool:
        return not all(self.books[name].is_flat for name in REAL)

    @property
    def copies_champion(self) -> bool:
        return self.title is not None and self.title.pick == self.pick

    @property
    def awaits_renewal(self) -> bool:
        """The champion has won again since it was signed for."""
        return self.mode == "live" and self.title is not None and self.title.season != self.signed_on


@exact
def apply(state: State, event: Event, at: datetime) -> State:
    return replace(_applied(state, event, at), size=state.size + 1)


def _applied(state: State, event: Event, at: datetime) -> State:
    match event:
        case events.BookEvent():
            return _booked(state, event, at)
        case events.Pinned():
            return replace(state, key=event.key)
        case events.Crowned():
            return _crowned(state, event.title)
        case events.Rehearsing():
            return _rehearsing(state, event, at)
        case events.Signed():
            return _changed(_signed(state, event, at), "live", "signed", at)
        case events.CheckSigned():
            return _check_signed(state, event, at)
        case events.Scaled():
            return _scaled(state, event, at)
        case events.Followed():
            return _followed(state, event)
        case events.SeasonEnded():
            assert state.active
            return replace(_sell_off(state, state.active, at), copying=None)
        case events.Halted():
            return _halted(state, event, at)
        case events.Stopped():
            return _stopped(state, event, at)
        case events.Restored():
            return _restored(state, event, at)
        case events.FeeRead():
            return replace(state, fee=event.fee, knows_fee=True)
        case events.Reconciled():
            return replace(state, orders_known_until=at, is_behind=False)
    raise AssertionError(event)


def _booked(state: State, event: events.BookEvent, at: datetime) -> State:
    if isinstance(event, events.SellingOff):
        return _sell_off(state, event.book, at)
    if isinstance(event, events.Voided) and event.book == "live":
        state = replace(state, gave_up_at=at)
    return _put(state, event.book, books.apply(state.books[event.book], event, at))


def _crowned(state: State, title: Title | None) -> State:
    is_same = state.title and title and state.title.pick == title.pick
    return replace(state, title=title, rehearsed=state.rehearsed if is_same else None)


def _rehearsing(state: State, event: events.Rehearsing, at: datetime) -> State:
    fresh = Book(capital=event.capital, cash=event.capital, machine=event.pick.machine)
    cause = "owner_rehearses" if event.by_owner else "not_renewed" if event.not_renewed else "new_champion"
    return _changed(_put(replace(state, pick=event.pick), "rehearsal", fresh), "rehearsal", cause, at)


def _scaled(state: State, event: events.Scaled, at: datetime) -> State:
    copying = Copying(
        season=event.season, size=event.size, stake=event.stake, machine_value=event.machine_value, end=event.end
    )
    rehearsed = state.rehearsed or (Rehearsed(since=at) if state.copies_champion else None)
    return replace(state, copying=copying, rehearsed=rehearsed, signed_on=state.title.season if state.title else None)


def _stopped(state: State, event: events.Stopped, at: datetime) -> State:
    for name, book in state.books.items():
        state = _sell_off(_put(state, name, replace(book, keeping=book.keeping or event.keep)), name, at)
    return _changed(replace(state, pick=None), "off", event.cause, at)


def _restored(state: State, event: events.Restored, at: datetime) -> State:
    frozen = {name: replace(books.pooled(book), keeping=False) for name, book in state.books.items()}
    state = replace(state, books=frozen, orders_known_until=event.since, is_behind=event.since is not None)
    return _changed(state, "halted", "restored", at, after=event.published)


def _put(state: State, name: BookName, book: Book) -> State:
    return replace(state, books=state.books | {name: book})


def _sell_off(state: State, name: BookName, at: datetime) -> State:
    return _put(state, name, books.selling_off(state.books[name], at, state.size))


def _changed(state: State, mode: Mode, cause: str, at: datetime, after: int = 0) -> State:
    change = Change(
        number=max(state.changes[-1].number if state.changes else 0, after) + 1,
        at=at.replace(microsecond=0),
        state=mode,
        cause=cause,
        machine=state.pick.machine if state.pick else None,
        hash=state.pick.hash if state.pick else None,
        champion=state.copies_champion,
        pretend=is_pretend(mode, cause, state.mode),
    )
    return replace(state, mode=mode, cause=cause, copying=None, changes=(*state.changes, change))


def _goes_on(state: State, pick: Pick, capital: Decimal) -> bool:
    """Signing again for the same champion and capital goes on with what is left, so that no loss is forgotten."""
    return state.signature is not None and (state.signature.pick, state.signature.capital) == (pick, capital)


def starting_cash(state: State, pick: Pick, capital: Decimal) -> Decimal:
    return state.books["live"].cash if _goes_on(state, pick, capital) else capital


def _signed(state: State, signature: events.Signed, at: datetime) -> State:
    old, cash = state.books["live"], starting_cash(state, signature.pick, signature.capital)
    kept = old.kept_worth if _goes_on(state, signature.pick, signature.capital) else ZERO
    if signature.cash is None:  # an earlier release drew the worth of the kept coins from the account again
        cash, kept = cash + kept, ZERO
    # Switching off and signing again doesn't start the day afresh: the share lost so far is carried over.
    left = old.cash + old.kept
    lost_today = old.day == at.date() and ZERO < left < old.day_open
    book = Book(
        capital=signature.capital,
        cash=cash,
        kept_earlier=kept,
        account=signature.account,
        machine=signature.pick.machine,
        day=at.date(),
        day_open=divide_up(cash * old.day_open, left) if lost_today else cash,
    )
    rehearsal = state.books["rehearsal"]  # only its result is kept
    result = Book(
        capital=rehearsal.capital, cash=rehearsal.value({}, state.fee), kept=rehearsal.kept, machine=rehearsal.machine
    )
    return replace(
        _put(_put(state, "live", book), "rehearsal", result),
        pick=signature.pick,
        signature=signature,
        signed_on=state.title.season if state.title else None,
        lost_capital=None,
        orders_known_until=at,
    )


def _check_signed(state: State, check: events.CheckSigned, at: datetime) -> State:
    buy = Task(
        source=f"check {iso(at)} {state.size}",
        side="buy",
        lot=check.coin,
        coin=check.coin,
        time=at,
        dollars=check.dollars,
    )
    sale = replace(buy, source=f"{buy.source} back", side="sell", dollars=ZERO)
    budget = 2 * check.dollars  # room for the fee; the task alone says what is spent
    book = Book(capital=budget, cash=budget, account=check.account, tasks=(buy, sale))
    return replace(_put(state, "check", book), orders_known_until=at)


def _followed(state: State, event: events.Followed) -> State:
    assert state.copying and state.active
    book, rehearsed = state.books[state.active], state.rehearsed
    if rehearsed and state.mode == "rehearsal" and state.copies_champion:
        rehearsed = replace(rehearsed, hours=rehearsed.hours + event.hours)
    copying = replace(state.copying, size=event.size, root=event.root)
    state = _put(state, state.active, replace(book, tasks=(*book.tasks, *event.tasks)))
    return replace(state, copying=copying, rehearsed=rehearsed)


def _halted(state: State, event: events.Halted, at: datetime) -> State:
    assert state.active
    if state.mode == "live" and event.cause.endswith("daily_loss"):
        state = replace(state, braked_on=at.date())
    if state.mode == "live" and event.cause.endswith("total_loss"):
        state = replace(state, lost_capital=state.books["live"].capital)
    assert state.active
    return _changed(_sell_off(state, state.active, at), "halted", event.cause, at)
