"""One pass over a season's entries, into the series that every method reads.

Hours count from the season's start. A mark is an hour's fill time; `SeasonFacts.last_mark` is the H of the formulas.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.evidence.figures import Reason, short_of
from app.evidence.statistics.stats import Floats, changes, floats
from app.reports.readability import failure_of, is_usable
from app.reports.trades import Trade, TradeBook
from app.rules import entries as kinds
from app.rules.book import HOUR
from app.rules.entries import Entry, SeasonOpen
from app.rules.money import ZERO, exact
from app.rules.records import Decision, Entrant

MIN_DAYS = 30
MIN_TRADES = 20
MIN_COVERAGE = 0.95
"""With prices for less of the season than this, returns pile up after each gap and no test of them can be trusted."""


@dataclass(frozen=True)
class Prices:
    """One coin at each mark. A missing quote repeats the last; before the first, a close stands in, or else NaN."""

    bid: Floats
    ask: Floats
    quoted: NDArray[np.bool_]

    @cached_property
    def mid(self) -> Floats:
        return (self.bid + self.ask) / 2


class Move(NamedTuple):
    """A fill or a write-off. Quantity and cash are signed as the machine's holding and cash change."""

    mark: int
    robot: str
    coin: str
    quantity: Decimal
    price: float
    fee: float
    cash: float


class Said(NamedTuple):
    hour: int
    coin: str
    flat: bool  # the robot held nothing
    decision: Decision


@dataclass
class Performance:
    """What one machine did."""

    entrant: Entrant
    value: Decimal  # at the latest reading, or final
    readings: dict[int, float] = field(default_factory=dict)
    day_values: list[float] = field(default_factory=list)  # from the stake
    moves: list[Move] = field(default_factory=list)
    trades: list[Trade] = field(default_factory=list)  # closed
    said: list[Said] = field(default_factory=list)
    refused_orders: list[int] = field(default_factory=list)  # their hours
    hours: Counter[str] = field(default_factory=Counter)  # order, skip, hold, error or pause
    model_calls: int = 0
    model_cost: Decimal | None = ZERO
    known_model_cost: Decimal = ZERO  # of the calls that have one

    @cached_property
    def returns(self) -> Floats:
        return changes(self.day_values)


@dataclass(frozen=True)
class SeasonFacts:
    """What all of a season's machines shared."""

    opening: SeasonOpen
    size: int
    closed: bool
    stopped: bool  # ended early, so it will never close
    marked: bool  # some hour has had its fills
    last_mark: int
    hours: int  # that were due a reading so far
    prices: dict[str, Prices]
    closes: dict[int, float]  # Bitcoin's, at the readings that had one
    day_closes: Floats  # Bitcoin's, from the start
    unsealed_hours: int  # with no decision and no fault
    benchmark: Performance

    @property
    def stake(self) -> float:
        return float(self.opening.rules.stake)

    @property
    def fee(self) -> float:
        return float(self.opening.rules.fee)

    @property
    def bitcoin(self) -> Prices:
        return self.prices[self.opening.rules.guardian_coin]

    @property
    def days(self) -> int:
        return len(self.day_closes) - 1

    @cached_property
    def market_returns(self) -> Floats:
        return changes(self.day_closes)

    def hour_of(self, time: datetime) -> int:
        return (time - self.opening.start) // HOUR

    def thin(self, days: int = MIN_DAYS) -> Reason | None:
        """Why the daily returns can't be relied on, if they can't."""
        return short_of("days", self.days, days) or too_gappy(len(self.closes), self.hours)

    def curve(self, performance: Performance) -> Floats:
        """The value at each hour, and then the final one. A gap repeats the last reading."""
        values = np.full(max(self.hours, self.last_mark + 1), np.nan)
        values[0] = self.stake
        values[list(performance.readings)] = list(performance.readings.values())
        return floats(np.append(carried(values), [float(performance.value)] * self.closed))


def too_gappy(with_prices: int, hours: int) -> Reason | None:
    return short_of("gaps", with_prices, ceil(MIN_COVERAGE * hours))


def carried(values: Floats) -> Floats:
    """Each NaN replaced by the last number before it."""
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]


@exact
def read_season(entries: Iterable[Entry]) -> tuple[SeasonFacts, dict[str, Performance]]:
    """`entries` start at the season's first, and end between two steps."""
    remaining = iter(entries)
    opening = next(remaining)
    assert isinstance(opening, SeasonOpen)
    reader = _Reader(opening)
    for entry in remaining:
        reader.add(entry)
    return reader.facts(), reader.performances


class _Reader:
    def __init__(self, opening: SeasonOpen) -> None:
        self.opening, rules = opening, opening.rules
        self.performances = {entrant.name: self._performance(entrant) for entrant in opening.machines}
        self.benchmark = self._performance(Entrant(name=rules.guardian_coin))
        self.book = TradeBook()
        self.hunters: dict[tuple[str, str], str] = {}
        self.active = dict.fromkeys(self.performances, len(rules.desk_shares))
        self.held_in_silence: set[str] = set()  # this hour, with no decision that stands
        self.quotes: dict[str, dict[int, tuple[float, float]]] = {coin: {} for coin in opening.coins}
        self.early_closes: dict[str, dict[int, float]] = {coin: {} for coin in opening.coins}
        self.closes: dict[int, float] = {}
        self.day_closes: list[float] = []
        self.hour = self.last_mark = self.hours = self.last_seq = self.unsealed_hours = 0
        self.closed = self.stopped = self.marked = False

    def _performance(self, entrant: Entrant) -> Performance:
        stake = self.opening.rules.stake
        return Performance(entrant, stake, day_values=[float(stake)])

    def add(self, entry: Entry) -> None:
        self.last_seq = entry.seq
        match entry:
            case kinds.Answer():
                self._answer(entry)
            case kinds.Reading():
                self._reading(entry)
            case kinds.Quotes():
                self.last_mark, self.marked = self._index(entry), True
                for coin, quote in entry.quotes.items():
                    self.quotes[coin][self.last_mark] = float(quote.bid), float(quote.ask)
            case kinds.Fill() | kinds.WriteOff():
                performance = self.performances[entry.machine]
                performance.moves.append(self._move(entry, entry.robot, entry.coin))
                if (trade := self.book.add(entry)) and entry.result is not None:
                    performance.trades.append(trade)
            case kinds.Benchmark():
                self.benchmark.moves.append(self._move(entry, "benchmark", self.opening.rules.guardian_coin))
            case kinds.Gap():
                self.hours = self._index(entry) + 1
                self.unsealed_hours += self.hours <= 24 * self.opening.rules.days
            case kinds.Fault():
                self.performances[entry.machine].hours["error"] += 1
                self._charge(entry)
            case kinds.SitOut():
                self.performances[entry.machine].hours["pause"] += 1
            case kinds.Refusal():
                self._refusal(entry)
            case kinds.Brake() | kinds.Death():
                self.active[entry.machine] -= 1
            case kinds.Resume():
                self.active[entry.machine] += 1
            case kinds.Birth():
                self.active[entry.machine] += 1
                self.hunters[entry.machine, entry.robot] = entry.coin
            case kinds.DayClose():
                for name, value in entry.values.items():
                    self.performances[name].value = value
                    self.performances[name].day_values.append(float(value))
                self.benchmark.day_values.append(float(self.benchmark.value))
                self.day_closes.append(next(reversed(self.closes.values())))
            case kinds.SeasonClose():
                self.closed = True
                self.benchmark.value, self.benchmark.day_values[-1] = entry.benchmark, float(entry.benchmark)
            case kinds.SeasonStop():
                self.stopped = True

    def _index(self, entry: kinds.HourEntry) -> int:
        return (entry.hour - self.opening.start) // HOUR

    def _move(self, entry: kinds.Fill | kinds.WriteOff | kinds.Benchmark, robot: str, coin: str) -> Move:
        sign = 1 if not isinstance(entry, kinds.WriteOff) and entry.side == "buy" else -1
        cash = -sign * float(entry.amount)
        return Move(self.last_mark, robot, coin, sign * entry.quantity, float(entry.price), float(entry.fee), cash)

    def _reading(self, entry: kinds.Reading) -> None:
        self.hour = hour = self._index(entry)
        self.hours = hour + 1
        self.held_in_silence.clear()
        for name, values in entry.values.items():
            performance = self.performances[name]
            performance.value = sum(values.values(), ZERO)
            performance.readings[hour] = float(performance.value)
        self.benchmark.value, self.benchmark.readings[hour] = entry.benchmark, float(entry.benchmark)
        for coin, candle in entry.candles.items():
            if not self.quotes[coin]:
                self.early_closes[coin][hour] = float(candle.close)
        if bitcoin := entry.candles.get(self.opening.rules.guardian_coin):
            self.closes[hour] = float(bitcoin.close)

    def _answer(self, entry: kinds.Answer) -> None:
        name, performance = entry.machine, self.performances[entry.machine]
        if entry.calls:
            self._charge(entry)
        actions = {decision.action for decision in entry.decisions}
        failure = failure_of(entry, self.opening.format)
        if failure and not is_usable(entry) and not actions & {"buy", "sell"}:
            performance.hours["error"] += 1  # its model failed it, which is no choice to wait
            return
        if not entry.decisions:
            performance.hours["hold" if self.active[name] else "pause"] += 1
            if self.active[name]:
                self.held_in_silence.add(name)
            return
        performance.hours["order" if actions & {"buy", "sell"} else "skip" if "skip" in actions else "hold"] += 1
        for decision in entry.decisions:
            if failure and decision.action == "skip":
                continue
            robot = name, decision.robot
            coin = self.hunters.get(robot, self.opening.rules.guardian_coin)
            performance.said.append(Said(self.hour, coin, robot not in self.book.open, decision))

    def _refusal(self, entry: kinds.Refusal) -> None:
        performance = self.performances[entry.machine]
        if entry.of == "order":
            performance.refused_orders.append(self.last_mark)
        elif entry.of == "decision" and entry.machine in self.held_in_silence:
            # All that it sent was refused. That is no choice to wait.
            self.held_in_silence.remove(entry.machine)
            performance.hours.update(hold=-1, error=1)

    def _charge(self, entry: kinds.Answer | kinds.Fault) -> None:
        performance = self.performances[entry.machine]
        for call in entry.calls:
            performance.model_calls += 1
            performance.known_model_cost += call.cost or ZERO
            performance.model_cost = (
                None if performance.model_cost is None or call.cost is None else performance.model_cost + call.cost
            )

    def _prices(self, coin: str) -> Prices:
        sides = np.full((self.last_mark + 1, 2), np.nan)
        for hour, close in self.early_closes[coin].items():
            sides[hour : hour + 1] = close
        quoted = np.zeros(len(sides), dtype=np.bool_)
        if quotes := self.quotes[coin]:
            sides[list(quotes)], quoted[list(quotes)] = list(quotes.values()), True
        return Prices(carried(sides[:, 0]), carried(sides[:, 1]), quoted)

    def facts(self) -> SeasonFacts:
        return SeasonFacts(
            opening=self.opening,
            size=self.last_seq + 1,
            closed=self.closed,
            stopped=self.stopped,
            marked=self.marked,
            last_mark=self.last_mark,
            hours=self.hours,
            prices={coin: self._prices(coin) for coin in self.opening.coins},
            closes=self.closes,
            day_closes=floats([self.closes.get(0, np.nan), *self.day_closes]),
            unsealed_hours=self.unsealed_hours,
            benchmark=self.benchmark,
        )
