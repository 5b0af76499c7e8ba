"""The verifier's own books. Nothing in them is copied from the ledger but prices and decisions."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from league_verify.amounts import ZERO, down
from league_verify.encoding import DAY, Entry
from league_verify.opening import Opening


@dataclass(slots=True)
class Trade:
    opened: str
    first_seq: int
    reason: str
    spent: Decimal = ZERO
    returned: Decimal = ZERO
    fees: Decimal = ZERO


@dataclass(slots=True)
class Record:
    """Of closed trades."""

    trades: int = 0
    won: Decimal = ZERO
    lost: Decimal = ZERO

    def add(self, result: Decimal) -> None:
        self.trades += 1
        self.won += max(result, ZERO)
        self.lost += max(-result, ZERO)

    def has_profit_factor(self, threshold: Decimal) -> bool:
        return self.won > 0 and self.won >= threshold * self.lost


@dataclass(slots=True)
class Robot:
    id: str
    desk: int
    coin: str
    cash: Decimal
    baseline: Decimal
    hunter: bool = False
    probation: bool = False
    quantity: Decimal = ZERO
    status: str = "active"  # or "cooling", or "dead"
    unsettled: bool = False  # from a brake or a death until its `baseline` or `transfer`
    cools_until: int = 0
    trade: Trade | None = None
    record: Record = field(default_factory=Record)
    births_by_day: Counter[int] = field(default_factory=Counter)


@dataclass(slots=True)
class Machine:
    name: str
    robots: dict[str, Robot]
    value: Decimal  # at the latest reading, or the final one
    day_start_value: Decimal
    peak: Decimal
    worst_fall: tuple[Decimal, Decimal]  # what was lost, and from which peak
    fees: Decimal = ZERO
    record: Record = field(default_factory=Record)
    counts: Counter[str] = field(default_factory=Counter)  # births, deaths, brakes and faults
    faults_in_a_row: int = 0
    sits_out_until: int = -1
    decisions: dict[str, Entry] = field(default_factory=dict)  # this hour's, by robot

    def mark(self, value: Decimal) -> None:
        self.value, self.peak = value, max(self.peak, value)
        if (self.peak - value) * self.worst_fall[1] > self.worst_fall[0] * self.peak:
            self.worst_fall = self.peak - value, self.peak

    @property
    def drawdown(self) -> Fraction:
        return Fraction(self.worst_fall[0]) / Fraction(self.worst_fall[1])


@dataclass(slots=True)
class Day:
    trades: int = 0
    events: dict[str, list[Entry]] = field(default_factory=lambda: {"births": [], "deaths": [], "brakes": []})


@dataclass(slots=True)
class Seal:
    hour: int
    size: int
    decisions: int
    stamped: bool = False
    quoted: bool = False


class Season:
    def __init__(self, opening: Opening) -> None:
        self.opening, self.rules = opening, opening.rules
        stake, coin = self.rules.stake, self.rules.guardian_coin
        stakes = list(enumerate((down(stake * share) for share in self.rules.desk_shares), 1))
        self.machines = [
            Machine(
                name,
                {f"g{desk}": Robot(f"g{desk}", desk, coin, cash, cash) for desk, cash in stakes},
                value=stake,
                day_start_value=stake,
                peak=stake,
                worst_fall=(ZERO, stake),
            )
            for name in opening.machines
        ]
        self.benchmark = Robot("benchmark", 0, coin, stake, stake)
        self.benchmark_bought = False
        self.benchmark_value = stake
        self.hour = opening.start
        self.closes: dict[str, Decimal] = {}
        self.candles: dict[str, Entry] = {}  # this hour's
        self.guests: dict[str, Entry] = {}  # the entrants that are asked now, by name
        self.former_guests: dict[str, Entry] = {}
        self.predictions: dict[str, Entry] = {}  # this hour's, of each machine and guest that gave any
        self.today = Day()
        self.diary: list[Entry] = []
        self.seals: list[Seal] = []
        self.closing_tries = 0
        self.covered_hours = self.counted_hours = 0
        self.mishaps: Counter[str] = Counter()  # what rests on the operator's word, by kind
        self.written_off = False
        self.state = "open"  # or "closed", or "stopped"

    @property
    def ended(self) -> bool:
        return self.hour >= self.opening.end

    @property
    def day(self) -> int:
        return (self.hour - self.opening.start) // DAY + 1

    def value_of(self, robot: Robot) -> Decimal:
        if not robot.quantity:
            return robot.cash
        return down(robot.cash + robot.quantity * self.closes[robot.coin] * (1 - self.rules.fee))

    def note_event(self, kind: str, machine: Machine, robot: Robot) -> None:
        machine.counts[kind] += 1
        self.today.events[kind].append({"machine": machine.name, "robot": robot.id, "coin": robot.coin})
