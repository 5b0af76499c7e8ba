"""What the owner is shown. Unlike the public state, it has balances."""

from collections.abc import Collection
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise

from msgspec import field
from msgspec.structs import replace

from app.mirror.doubt.record import ChampionDoubt
from app.mirror.events import BookName, Mode, Pick, Scaled, Signed, Stopped, Title
from app.mirror.journal import History, Journal
from app.mirror.owner.money import Movement, left_to_owner, movements, pretend_movements
from app.mirror.report import Report, latest_signature, live_cash_change, report
from app.mirror.state import REAL, State, apply
from app.mirror.trading.collar import COLLAR
from app.rules.book import STANDARD
from app.rules.money import ZERO, down, exact
from app.rules.records import Gates, Record
from app.venues.account import Wallet


class BookStatus(Record, frozen=True, kw_only=True):
    machine: str | None
    capital: Decimal
    value: Decimal
    result: Decimal  # on this capital
    cash: Decimal
    holdings: dict[str, Decimal]
    report: Report  # for `live`, of all time
    worth: dict[str, Decimal] = field(default_factory=dict)  # of each holding, at the bid
    fee_to_sell: Decimal = ZERO
    kept_worth: Decimal = ZERO  # of coins that the owner kept, at the time. It is in the result, and not in the value
    # For `live` only:
    signed_at: datetime | None = None
    signature_report: Report | None = None
    all_time_result: Decimal | None = None


class Ending(Record, frozen=True, kw_only=True):
    """Of the last signature."""

    machine: str | None
    cause: str
    at: datetime


class Status(Record, frozen=True, kw_only=True):
    state: Mode
    cause: str
    since: datetime | None
    machine: str | None
    hash: str | None
    champion: Title | None
    rehearsed_hours: int
    rehearsal_hours: int = STANDARD.mirror_rehearsal_hours
    sales_owed: int  # real ones, as are the orders
    open_orders: int
    holds_coins: bool
    books: dict[BookName, BookStatus]
    pretend: bool = False  # the state is a rehearsal, or the halt of one
    ended: Ending | None = None  # unless the state itself says it
    renewed: bool = False  # the signature went on from an earlier season
    money: tuple[Movement, ...] = ()
    pretend_money: tuple[Movement, ...] = ()
    left_to_owner: tuple[Movement, ...] = ()
    running: bool = False
    demo_pin: str | None = None  # set only in the demo, where nothing is real
    machines: tuple[str, ...] = ()  # that can be rehearsed
    warnings: tuple[str, ...] = ()  # keys of `words`
    problems: tuple[str, ...] = ()  # for the operator, in English

    @property
    def may_hold_coins(self) -> bool:
        return self.holds_coins or "catching_up" in self.warnings

    @property
    def had_nothing_to_sell(self) -> bool:
        stopped = self.state in ("off", "halted") and self.cause != "never_started"
        is_real = self.ended is not None or (stopped and not self.pretend)
        return is_real and not (self.money or self.pretend_money or self.may_hold_coins)

    @property
    def left_earlier(self) -> tuple[Movement, ...]:
        """What `money` doesn't tell already."""
        return () if set(self.left_to_owner) <= set(self.money) else self.left_to_owner


class Terms(Record, frozen=True, kw_only=True):
    """What signing for one capital would mean."""

    capital: Decimal
    cash: Decimal  # less than the capital if it goes on from a loss, or from coins that were kept
    available: Decimal | None = None  # in the account; None if that could not be read
    obstacle: str | None = None  # a key of `words`: why this capital can't be signed for
    has_alerts: bool = True
    collar: Decimal = COLLAR
    thin_books: dict[str, Decimal]  # by coin: the dollars on offer within `collar`, where that is under the capital
    unread_books: tuple[str, ...]


class Review(Record, frozen=True, kw_only=True):
    """All that the owner sees before signing."""

    season: int
    champion: Pick
    gates: Gates
    isolation: str
    coverage: float
    expired_orders: int  # withholding one coin's quote would cancel an order without lowering the coverage
    verified: bool | None  # None while the verifier is at work
    findings: tuple[str, ...] = ()
    stake: Decimal = STANDARD.stake  # the sums are on this, and not on the owner's capital
    days: int = STANDARD.days
    profit: Decimal
    paper_fee: Decimal = STANDARD.fee
    account_fee: Decimal | None  # None until the account has been read
    profit_at_account_fee: Decimal | None
    obstacles: tuple[str, ...]  # keys of `words`; none if it can be signed
    terms: Terms | None = None  # if a capital was named
    doubt: ChampionDoubt | None = None

    def cautions(self, grade: str | None) -> list[str]:
        """Keys of `words`, each to be acknowledged before the PIN. `grade` is that of the champion's evidence."""
        loses = self.profit_at_account_fee is not None and self.profit_at_account_fee <= 0
        found = {"accept_loss": loses, "accept_no_evidence": grade not in ("weak", "strong")}
        return [caution for caution, holds in found.items() if holds]


class AccountCheck(Record, frozen=True, kw_only=True):
    venue: str
    can_view: bool = True  # any other key is refused
    can_trade: bool = True
    can_transfer: bool = False
    available_usd: Decimal  # in the wallet that is in use
    fee: Decimal
    paper_fee: Decimal = STANDARD.fee
    round_trip_dollars: Decimal | None  # None without a quote
    wallets: tuple[Wallet, ...] = ()


@exact
def status_of(
    journal: Journal,
    switched_off: bool,
    bids: dict[str, Decimal],
    *,
    keep: bool = False,
    unquoted: Collection[str] = (),
) -> Status:
    """From the journal and the switch alone, so it needs no lock and no running mirror."""
    state = journal.state
    history = journal.history[: state.size]
    if switched_off:  # its sales are owed from now, though the journal may be slow to record that, or unable to
        state = apply(state, Stopped(cause="switched_off", keep=keep), datetime.now(UTC))
    real, last = [state.books[name] for name in REAL], state.changes[-1] if state.changes else None
    books = {name: _book_status(state, name, history, bids) for name in state.books}
    return Status(
        state=state.mode,
        cause=state.cause,
        since=last.at if last and not switched_off else None,
        machine=state.pick.machine if state.pick else None,
        hash=state.pick.hash if state.pick else None,
        champion=state.title,
        rehearsed_hours=state.rehearsed.hours if state.rehearsed else 0,
        sales_owed=sum(task.side == "sell" for book in real for task in book.tasks),
        open_orders=sum(len(book.orders) for book in real),
        holds_coins=state.has_money_out,
        books={name: book for name, book in books.items() if book.capital or book.report.fills},
        pretend=last is not None and last.pretend,
        ended=_ending(state),
        renewed=state.mode == "live" and _was_renewed(history),
        money=movements(state, history, unquoted),
        pretend_money=pretend_movements(state, history),
        left_to_owner=left_to_owner(history),
    )


def _ending(state: State) -> Ending | None:
    ends = [(signed, end) for signed, end in pairwise(state.changes) if signed.state == "live"]
    if state.mode == "live" or not ends:
        return None
    signed, end = ends[-1]
    is_told_by_the_state = end is state.changes[-1] and (end.state == "halted" or end.cause == "switched_off")
    cause = "champion_changed" if end.cause == "new_champion" else end.cause
    return None if is_told_by_the_state else Ending(machine=signed.machine, cause=cause, at=end.at)


def _was_renewed(history: History) -> bool:
    latest = next(event for _, event in reversed(history) if isinstance(event, Signed | Scaled))
    return isinstance(latest, Scaled) and latest.renews


def _book_status(state: State, name: BookName, history: History, bids: dict[str, Decimal]) -> BookStatus:
    book = state.books[name]
    value, holdings = book.value(bids, state.fee), book.holdings()
    worth = {coin: down(held * (book.bids | bids)[coin]) for coin, held in holdings.items()}
    status = BookStatus(
        machine=book.machine,
        capital=book.capital,
        value=value,
        result=value + book.kept_worth - book.capital,
        cash=down(book.cash),
        holdings=holdings,
        report=report(history, name),
        worth=worth,
        fee_to_sell=down(sum(worth.values(), ZERO) * state.fee),
        kept_worth=book.kept_worth,
    )
    if name != "live" or not history:
        return status
    signature = latest_signature(history)
    return replace(
        status,
        signed_at=signature[0][0],
        signature_report=report(signature, name),
        all_time_result=down(live_cash_change(history) + value - book.cash),
    )
