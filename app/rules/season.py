"""A season's state: what its entries fold to. No dict in here is ever changed in place."""

from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Literal

from msgspec import field

from app.rules.book import DAY, Rules, span
from app.rules.entries import Entry, SeasonClose, SeasonOpen, SeasonStop
from app.rules.money import ZERO, down, exact
from app.rules.records import LIVE_MODES, Decision, Entrant, Record, RobotRef

Status = Literal["active", "cooling", "dead"]
Phase = Literal["reading", "decisions", "fills", "over"]
"""What the season is waiting for."""


class Trades(Record, frozen=True, kw_only=True):
    closed: int = 0
    won: Decimal = ZERO
    lost: Decimal = ZERO  # positive

    @exact
    def meets(self, profit_factor: Decimal) -> bool:
        return self.won > 0 and self.won >= profit_factor * self.lost

    @property
    def profit_factor(self) -> float | None:
        """For display; `meets` judges."""
        return float(self.won) / float(self.lost) if self.lost else None


class Account(Record, frozen=True, kw_only=True):
    cash: Decimal
    quantity: Decimal = ZERO


class Robot(Account, frozen=True, kw_only=True):
    id: str
    desk: int
    coin: str
    baseline: Decimal
    parent: str | None = None
    status: Status = "active"
    probation: bool = False
    trades: Trades = Trades()
    # The open trade
    cost: Decimal = ZERO
    proceeds: Decimal = ZERO
    opened_at: datetime | None = None
    # A brake's or a death's work in the fills is still to be done
    unsettled: bool = False
    cooled_at: datetime | None = None
    bred_on: tuple[int, ...] = ()  # days of the season

    @property
    def is_guardian(self) -> bool:
        return self.parent is None

    @property
    def is_gone(self) -> bool:
        """Dead, sold out and paid to its guardian."""
        return self.status == "dead" and not self.unsettled


class Drawdown(Record, frozen=True, kw_only=True):
    """The worst fall so far."""

    peak: Decimal
    trough: Decimal

    @property
    def share(self) -> Fraction:
        return 1 - Fraction(self.trough) / Fraction(self.peak)


class Machine(Record, frozen=True, kw_only=True):
    name: str
    robots: dict[str, Robot]  # in the order of the fills
    value: Decimal  # at the latest reading, or final
    day_open: Decimal
    peak: Decimal
    drawdown: Drawdown
    trades: Trades = Trades()
    fees: Decimal = ZERO
    brakes: int = 0
    deaths: int = 0
    births: int = 0
    expiries: int = 0
    faults: int = 0
    faults_in_a_row: int = 0
    sits_out_until: datetime | None = None  # the last hour at which it is not asked
    decisions: tuple[Decision, ...] = ()  # of its latest answer
    decided_at: datetime | None = None  # that answer's hour
    results: tuple[Entry, ...] = ()  # what has happened to it since that answer
    model_calls: int = 0
    model_cost: Decimal | None = ZERO  # None once a call had no known price


class Today(Record, frozen=True, kw_only=True):
    trades: int = 0
    births: tuple[RobotRef, ...] = ()
    deaths: tuple[RobotRef, ...] = ()
    brakes: tuple[RobotRef, ...] = ()


class Season(Record, frozen=True, kw_only=True):
    opening: SeasonOpen
    rules: Rules
    end: datetime
    size: int  # entries so far
    hour: datetime  # the hour being played, or next to be
    phase: Phase
    machines: dict[str, Machine]  # by name, sorted
    closes: dict[str, Decimal]  # each coin's last close
    benchmark: Account
    benchmark_value: Decimal
    benchmark_bought: bool = False
    read_at: datetime | None = None  # the hour of the latest reading
    with_candle: frozenset[str] = frozenset()  # the coins in that reading
    values: dict[str, dict[str, Decimal]] = field(default_factory=dict)  # its robots', by machine
    sealed_size: int | None = None  # this hour's seal, until its quotes
    stamped: bool = False
    hour_decisions: int = 0
    days_closed: int = 0
    today: Today = Today()
    covered_hours: int = 0
    counted_hours: int = 0
    decisions: int = 0
    attested_decisions: int = 0
    closing_tries: int = 0
    written_off: bool = False
    timed_out: bool = False
    guests: dict[str, Entrant] = field(default_factory=dict)  # those that are asked now, by name, sorted
    former_guests: dict[str, Entrant] = field(default_factory=dict)
    ending: SeasonClose | SeasonStop | None = None

    @property
    def start(self) -> datetime:
        return self.opening.start

    @property
    def is_live(self) -> bool:
        return self.opening.mode in LIVE_MODES

    @property
    def coverage(self) -> Fraction:
        return Fraction(self.covered_hours, self.counted_hours) if self.counted_hours else Fraction(1)

    def entrant(self, name: str) -> Entrant:
        """A machine, or a guest."""
        return self.guests.get(name) or next(each for each in self.opening.machines if each.name == name)

    def day_of(self, hour: datetime) -> int:
        """The day, from 1, that the hour from `hour` belongs to. The closing sale belongs to the last."""
        return min((hour - self.start) // DAY + 1, self.rules.days)

    def after_close(self, seconds: int) -> datetime:
        return self.hour + span(seconds)

    def value_of(self, robot: Robot) -> Decimal:
        """As if it sold at its coin's last close."""
        return value(robot, self.closes[robot.coin], self.rules) if robot.quantity else robot.cash

    def can_act(self, robot: Robot) -> bool:
        return robot.status == "active" and robot.coin in self.with_candle


@exact
def value(account: Account, close: Decimal, rules: Rules) -> Decimal:
    return down(account.cash + account.quantity * close * (1 - rules.fee))
