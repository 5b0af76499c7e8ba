"""The kinds of event in the private journal. They record outcomes, and last for ever: add fields with defaults only."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from app.rules.money import ZERO
from app.rules.records import Record, Side
from app.venues.account import Limit

BookName = Literal["rehearsal", "live", "check"]
"""Three sets of holdings that share nothing. `check` is the owner's trial round trip."""

Mode = Literal["off", "rehearsal", "live", "halted"]
Brake = Literal["total_loss", "daily_loss", "machine_total_loss", "machine_daily_loss"]
HaltCause = Literal[Brake, "lapse", "champion_changed", "shortfall", "stray_order", "key", "ledger", "no_room"]


class Pick(Record, frozen=True, kw_only=True):
    machine: str
    hash: str


class Title(Record, frozen=True, kw_only=True):
    """A champion, and the season that it won."""

    season: int
    pick: Pick


class Task(Record, frozen=True, kw_only=True):
    """Something to buy or sell."""

    source: str  # `<season>/<seq>` of the fill that it copies, or why else it is due
    side: Side
    lot: str  # a robot's id; or the coin, for holdings that are to be sold off
    coin: str
    time: datetime
    dollars: Decimal = ZERO  # of a buy, scaled
    sold: Decimal = Decimal(1)  # a sale is `sold / held` of the lot
    held: Decimal = Decimal(1)
    paper_price: Decimal | None = None
    attempts: int = 0
    owed: Decimal | None = None  # what is left of a sale, once its first order has fixed the quantity


class Event(Struct, frozen=True, kw_only=True, tag_field="kind"):
    pass


class Pinned(Event, frozen=True, kw_only=True, tag="pinned"):
    key: str  # the league's verifier key


class Crowned(Event, frozen=True, kw_only=True, tag="crowned"):
    title: Title | None


class Rehearsing(Event, frozen=True, kw_only=True, tag="rehearsing"):
    pick: Pick
    capital: Decimal
    by_owner: bool
    not_renewed: bool = False  # the champion won again, but with a loss at the account's fee


class Signed(Event, frozen=True, kw_only=True, tag="signed"):
    pick: Pick
    capital: Decimal
    account: str  # the venue and the portfolio
    checkpoint: str  # the last of the season that was verified
    device: str
    cash: Decimal | None = None  # what it starts with. Before 2.0.0 that counted coins which the owner had kept


class CheckSigned(Event, frozen=True, kw_only=True, tag="check_signed"):
    account: str
    coin: str
    dollars: Decimal
    device: str


class Scaled(Event, frozen=True, kw_only=True, tag="scaled"):
    """Copying starts in a season, after its first `size` entries."""

    season: int
    size: int
    stake: Decimal  # the scale is `stake / machine_value`
    machine_value: Decimal
    end: datetime
    renews: bool = False  # a signature goes on into another season


class Followed(Event, frozen=True, kw_only=True, tag="followed"):
    size: int
    root: str
    tasks: tuple[Task, ...]
    hours: int  # whose fills were seen in time to copy them


class SeasonEnded(Event, frozen=True, kw_only=True, tag="season_ended"):
    pass


class Halted(Event, frozen=True, kw_only=True, tag="halted"):
    cause: HaltCause


class Stopped(Event, frozen=True, kw_only=True, tag="stopped"):
    cause: Literal["switched_off", "no_champion"]
    keep: bool = False


class Restored(Event, frozen=True, kw_only=True, tag="restored"):
    """The journal is older than what happened."""

    published: int  # the number of the last public change
    since: datetime | None  # from when the venue may hold orders that it lacks


class FeeRead(Event, frozen=True, kw_only=True, tag="fee_read"):
    fee: Decimal


class Reconciled(Event, frozen=True, kw_only=True, tag="reconciled"):
    pass


class BookEvent(Event, frozen=True, kw_only=True):
    book: BookName


class Valued(BookEvent, frozen=True, kw_only=True, tag="valued"):
    value: Decimal
    bids: dict[str, Decimal]


class Intent(BookEvent, frozen=True, kw_only=True, tag="intent"):
    """Durable before the order is sent, so from here on the order may exist."""

    id: str
    task: Task
    size: Decimal  # dollars to buy with, or the quantity to sell
    limit: Limit | None = None


class Resent(BookEvent, frozen=True, kw_only=True, tag="resent"):
    id: str


class Accepted(BookEvent, frozen=True, kw_only=True, tag="accepted"):
    id: str
    venue_id: str | None  # None: the venue only said that it has the order already


class Booked(BookEvent, frozen=True, kw_only=True, tag="booked"):
    """The order is final. These are the venue's own figures, and may all be 0."""

    id: str
    venue_id: str
    quantity: Decimal
    value: Decimal  # before the fee
    fee: Decimal
    time: datetime


class Voided(BookEvent, frozen=True, kw_only=True, tag="voided"):
    """The order was never placed, as far as can be told; or, if `abandoned`, it is left to the owner."""

    id: str
    why: str
    reason: str = ""  # the venue's own, if it refused


class SellingOff(BookEvent, frozen=True, kw_only=True, tag="selling_off"):
    """With no change of state."""


class Done(BookEvent, frozen=True, kw_only=True, tag="done"):
    source: str


class Released(BookEvent, frozen=True, kw_only=True, tag="released"):
    """Coins leave the mirror's books unsold."""

    lot: str
    quantity: Decimal
    worth: Decimal = ZERO  # of coins that the owner keeps, so that keeping them is no loss


class Note(BookEvent, frozen=True, kw_only=True, tag="note"):
    """What was skipped, cut or left. `what` is a key of `words`."""

    what: str
    coin: str
    source: str = ""
    amount: Decimal | None = None
    dropped: bool = False  # no order was placed for the source
    reason: str = ""  # the venue's own


AnyEvent = (
    Pinned
    | Crowned
    | Rehearsing
    | Signed
    | CheckSigned
    | Scaled
    | Followed
    | SeasonEnded
    | Halted
    | Stopped
    | Restored
    | FeeRead
    | Reconciled
    | Valued
    | Intent
    | Resent
    | Accepted
    | Booked
    | Voided
    | SellingOff
    | Done
    | Released
    | Note
)
