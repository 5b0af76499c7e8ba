"""A season as the site holds it: its fold, and an index that finds any hour, machine or trade without a scan."""

import math
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from datetime import datetime
from typing import Self, TypeVar

from app.ledger.checkpoints import Checkpoint
from app.ledger.store import Store
from app.predictions.scoreboard import Scoreboard
from app.reports.coin_gains import CoinGains, coin_gains
from app.reports.model_use import ModelUse
from app.reports.standings import standings
from app.reports.trades import Trade, TradeBook
from app.rules import entries as kinds
from app.rules.book import DAY, HOUR
from app.rules.entries import Entry, SeasonOpen
from app.rules.fold import apply, begin
from app.rules.records import Entrant

E = TypeVar("E", bound=Entry)
LifeEvent = kinds.Birth | kinds.Death | kinds.Brake | kinds.ProbationEnd


class MachineIndex:
    def __init__(self, entrant: Entrant, colour: int) -> None:
        self.entrant, self.colour = entrant, colour
        self.curve = array("d")  # its value at each of the view's `curve_hours`
        self.seqs = array("q")  # every entry about it
        self.answers = array("q")
        self.talks = array("q")  # the entries that record calls to its model
        self.trades = array("q")  # each trade's first fill
        self.life: list[LifeEvent] = []
        self.eventful = array("q")  # the hours in which it said something, or something befell it
        self.malformed = 0  # decisions refused as such: the ledger holds only the referee's word for them
        self.model_use = ModelUse()  # counted here, so that no page reads every answer


class SeasonView:
    """Never changed once it is handed out, so requests read it without a lock. Its floats are for charts alone."""

    def __init__(self, opening: SeasonOpen, checkpoint: Checkpoint) -> None:
        self.opening, self.checkpoint, self.number = opening, checkpoint, opening.season
        self.season = begin(opening)
        self.standings = standings(self.season)
        self.machines = {entrant.name: MachineIndex(entrant, place) for place, entrant in enumerate(opening.machines)}
        self.hours = array("q")  # the first entry of each hour
        self.readings = array("q")
        self.answers = array("q")
        self.curve_hours = array("d")  # since the start
        self.benchmark = array("d")
        self.prices = {coin: array("d") for coin in opening.coins}  # NaN without a candle
        self.days: list[kinds.DayClose] = []
        self.day_starts: list[CoinGains] = []  # at the first reading, and as each day closed
        self.day_fills: Counter[int] = Counter()
        self.gaps: dict[int, kinds.Gap] = {}  # by hour
        self.trades: dict[int, Trade] = {}  # by first fill
        self.trade_seqs = array("q")
        self.trade_of_fill: dict[int, int] = {}
        self.scoreboard = Scoreboard(opening)
        self._latest: dict[type[Entry], Entry] = {}
        self._open_trades: dict[tuple[str, str], Trade] = {}

    def advanced(self, entries: Iterable[Entry], checkpoint: Checkpoint) -> Self:
        """The view after the entries that lead from this one to `checkpoint`."""
        view = _copied(self)
        view.machines = {name: _copied(index) for name, index in self.machines.items()}
        view.prices = {coin: closes[:] for coin, closes in self.prices.items()}
        view.scoreboard = self.scoreboard.copied()
        book = TradeBook()
        book.open = view._open_trades
        for entry in entries:
            view.season = apply(view.season, entry)
            view._index(entry)
            view.scoreboard.add(entry)
            if trade := book.add(entry):
                view._index_trade(trade)
        view.checkpoint, view.standings = checkpoint, standings(view.season)
        return view

    @property
    def size(self) -> int:
        return self.season.size

    @property
    def is_over(self) -> bool:
        """Closed or stopped: nothing more can be added to it."""
        return self.season.ending is not None

    @property
    def day(self) -> int:
        """The latest day that anything has happened in."""
        return self.season.day_of(self.opening.start + max(len(self.hours) - 1, 0) * HOUR)

    def latest(self, kind: type[E]) -> E | None:
        entry = self._latest.get(kind)
        return entry if isinstance(entry, kind) else None

    def hour_number(self, hour: datetime) -> int:
        return (hour - self.opening.start) // HOUR

    def day_start(self, day: int) -> datetime:
        return self.opening.start + (day - 1) * DAY

    def span(self, first_hour: int, stop_hour: int) -> range:
        """The entries of the hours from `first_hour` up to `stop_hour`."""
        start, stop = (self.hours[hour] if hour < len(self.hours) else self.size for hour in (first_hour, stop_hour))
        return range(start, stop)

    def day_hours(self, day: int) -> range:
        """Those played so far, counted from 0. The closing sale belongs to the last day."""
        played = len(self.hours)
        return range(24 * (day - 1), played if day == self.season.rules.days else min(24 * day, played))

    def day_span(self, day: int) -> range:
        hours = self.day_hours(day)
        return self.span(hours.start, hours.stop)

    def day_gaps(self, day: int) -> list[kinds.Gap]:
        return [self.gaps[hour] for hour in self.day_hours(day) if hour in self.gaps]

    def _index(self, entry: Entry) -> None:
        assert isinstance(entry, kinds.HourEntry)
        self._latest[type(entry)] = entry
        while len(self.hours) <= self.hour_number(entry.hour):
            self.hours.append(entry.seq)
        if isinstance(entry, kinds.MachineEntry):
            self._index_for_machine(entry, self.machines[entry.machine])
        elif isinstance(entry, kinds.Reading):
            self.readings.append(entry.seq)
            self.day_starts = self.day_starts or [coin_gains(self.season)]
            self._plot(self.hour_number(entry.hour), {coin: float(c.close) for coin, c in entry.candles.items()})
        elif isinstance(entry, kinds.DayClose):
            self.days.append(entry)
            self.day_starts.append(coin_gains(self.season))
        elif isinstance(entry, kinds.Gap):
            self.gaps[self.hour_number(entry.hour)] = entry
        elif isinstance(entry, kinds.SeasonClose):
            self._plot(self.hour_number(entry.hour) + self.season.rules.fills_from_seconds / 3600, {})

    def _index_for_machine(self, entry: kinds.MachineEntry, index: MachineIndex) -> None:
        index.seqs.append(entry.seq)
        hour, silent = self.hour_number(entry.hour), isinstance(entry, kinds.Answer) and not entry.decisions
        if not silent and hour not in index.eventful[-1:]:
            index.eventful.append(hour)
        if isinstance(entry, kinds.Answer):
            index.answers.append(entry.seq)
            self.answers.append(entry.seq)
        if isinstance(entry, kinds.Answer | kinds.Fault) and entry.calls:
            index.talks.append(entry.seq)
            index.model_use = index.model_use.after(entry, self.opening.format)
        if isinstance(entry, kinds.Refusal) and entry.cause == "malformed":
            index.malformed += 1
        if isinstance(entry, LifeEvent):
            index.life.append(entry)

    def _index_trade(self, trade: Trade) -> None:
        first = trade.opening.seq
        if not trade.later:
            self.trade_seqs.append(first)
            self.machines[trade.opening.machine].trades.append(first)
        self.trades[first] = trade
        self.day_fills[self.season.day_of(trade.fills[-1].hour)] += 1
        self.trade_of_fill[trade.fills[-1].seq] = first

    def _plot(self, hour: float, closes: dict[str, float]) -> None:
        self.curve_hours.append(hour)
        self.benchmark.append(float(self.season.benchmark_value))
        for name, machine in self.season.machines.items():
            self.machines[name].curve.append(float(machine.value))
        for coin, prices in self.prices.items():
            prices.append(closes.get(coin, math.nan))


def caught_up(store: Store, number: int, view: SeasonView | None = None, size: int | None = None) -> SeasonView | None:
    """The season at its latest checkpoint, or that of `size`, if it has one. Only what is newer than `view` is read."""
    checkpoint = store.checkpoint(number, size)
    if checkpoint is None:
        return None
    if view and view.checkpoint == checkpoint:
        return view
    if view is None or view.size >= checkpoint.size:  # the database was put back to an earlier state
        opening = next(store.entries(number, 0, 1))
        assert isinstance(opening, SeasonOpen)
        view = SeasonView(opening, checkpoint)
    return view.advanced(store.entries(number, view.size, checkpoint.size), checkpoint)


T = TypeVar("T")


def _copied(owner: T) -> T:
    """With containers of its own, which share their frozen contents."""
    twin = copy(owner)
    vars(twin).update({name: copy(part) for name, part in vars(owner).items() if isinstance(part, array | list | dict)})
    return twin


def within(seqs: Sequence[int], span: range) -> Sequence[int]:
    return seqs[bisect_left(seqs, span.start) : bisect_left(seqs, span.stop)]
