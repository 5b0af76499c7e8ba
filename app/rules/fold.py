"""Folding entries into a season. Entries record outcomes, so nothing here judges one again."""

from collections.abc import Callable, Iterable
from decimal import Decimal, getcontext
from typing import Any, TypeVar

from msgspec.structs import replace

from app.rules import entries as kinds
from app.rules.book import DAY, HOUR
from app.rules.entries import Entry, SeasonOpen
from app.rules.money import EXACT, ZERO, down, exact
from app.rules.records import ModelCall, RobotRef
from app.rules.season import Account, Drawdown, Machine, Robot, Season, Today, Trades

E = TypeVar("E", bound=Entry)
_HANDLERS: dict[type[Entry], Callable[[Season, Any], Season]] = {}


class BrokenSequence(Exception):
    """Entries that cannot be one season's log."""


@exact
def fold(entries: Iterable[Entry], season: Season | None = None) -> Season:
    """The state after `entries`, which start the season or follow on from `season`."""
    for entry in entries:
        season = begin(entry) if season is None else apply(season, entry)
    if season is None:
        raise BrokenSequence("a season has at least one entry")
    return season


@exact
def begin(opening: Entry) -> Season:
    if not isinstance(opening, SeasonOpen) or opening.seq != 0:
        raise BrokenSequence("a season's log starts with season_open")
    rules = opening.rules
    stake = down(rules.stake)
    stakes = {desk: down(stake * share) for desk, share in enumerate(rules.desk_shares, 1)}
    guardians = {
        f"g{desk}": Robot(id=f"g{desk}", desk=desk, coin=rules.guardian_coin, cash=cash, baseline=cash)
        for desk, cash in stakes.items()
    }
    level = Drawdown(peak=stake, trough=stake)
    return Season(
        opening=opening,
        rules=rules,
        end=opening.start + rules.days * DAY,
        size=1,
        hour=opening.start,
        phase="reading",
        machines={
            name: Machine(name=name, robots=guardians, value=stake, day_open=stake, peak=stake, drawdown=level)
            for name in sorted(entrant.name for entrant in opening.machines)
        },
        closes={},
        benchmark=Account(cash=stake),
        benchmark_value=stake,
    )


def apply(season: Season, entry: Entry) -> Season:
    if getcontext() is not EXACT:  # a step has set it already, and `@exact` would cost every entry a further call
        return _apply_exactly(season, entry)
    if entry.seq != season.size:
        raise BrokenSequence(f"entry {entry.seq} arrived where {season.size} was due")
    handler = _HANDLERS.get(type(entry))
    if handler is None or season.ending is not None:
        raise BrokenSequence(f"entry {entry.seq} ({type(entry).__name__}) cannot follow the entries before it")
    return replace(handler(season, entry), size=season.size + 1)


_apply_exactly = exact(apply)


def _on(kind: type[E]) -> Callable[[Callable[[Season, E], Season]], Callable[[Season, E], Season]]:
    def register(handler: Callable[[Season, E], Season]) -> Callable[[Season, E], Season]:
        _HANDLERS[kind] = handler
        return handler

    return register


def _put(season: Season, machine: Machine, *robots: Robot, **changes: object) -> Season:
    if robots:
        machine = replace(machine, robots=machine.robots | {robot.id: robot for robot in robots})
    return replace(season, machines=season.machines | {machine.name: machine}, **changes)


def _subject(season: Season, entry: kinds.RobotEntry) -> tuple[Machine, Robot]:
    machine = season.machines[entry.machine]
    return machine, machine.robots[entry.robot]


def _told(machine: Machine, entry: Entry, **changes: object) -> Machine:
    return replace(machine, results=(*machine.results, entry), **changes)


def _noted(season: Season, what: str, machine: Machine, robot: Robot) -> Today:
    ref = RobotRef(machine=machine.name, robot=robot.id, coin=robot.coin)
    return replace(season.today, **{what: (*getattr(season.today, what), ref)})


def _valued(machine: Machine, value: Decimal) -> Machine:
    """The machine after one more point on its curve."""
    peak, worst = value if value > machine.peak else machine.peak, machine.drawdown
    may_be_worse = value < worst.trough or peak != worst.peak
    if may_be_worse and value * worst.peak < worst.trough * peak:
        worst = Drawdown(peak=peak, trough=value)
    return replace(machine, value=value, peak=peak, drawdown=worst)


@_on(kinds.Reading)
def _reading(season: Season, entry: kinds.Reading) -> Season:
    return replace(
        season,
        phase="decisions" if entry.hour < season.end else "fills",
        read_at=entry.hour,
        with_candle=frozenset(entry.candles),
        values=entry.values,
        closes=season.closes | {coin: candle.close for coin, candle in entry.candles.items()},
        machines={
            name: _valued(machine, sum(entry.values[name].values(), ZERO)) for name, machine in season.machines.items()
        },
        benchmark_value=entry.benchmark,
    )


@_on(kinds.Gap)
def _gap(season: Season, entry: kinds.Gap) -> Season:
    return replace(season, phase="fills")


@_on(kinds.Brake)
def _brake(season: Season, entry: kinds.Brake) -> Season:
    machine, robot = _subject(season, entry)
    robot = replace(robot, status="cooling", unsettled=True, cooled_at=entry.hour)
    today = _noted(season, "brakes", machine, robot)
    return _put(season, _told(machine, entry, brakes=machine.brakes + 1), robot, today=today)


@_on(kinds.Death)
def _death(season: Season, entry: kinds.Death) -> Season:
    machine, robot = _subject(season, entry)
    robot = replace(robot, status="dead", unsettled=True)
    today = _noted(season, "deaths", machine, robot)
    return _put(season, _told(machine, entry, deaths=machine.deaths + 1), robot, today=today)


@_on(kinds.Resume)
def _resume(season: Season, entry: kinds.Resume) -> Season:
    machine, robot = _subject(season, entry)
    return _put(season, machine, replace(robot, status="active", cooled_at=None))


def _charged(machine: Machine, calls: tuple[ModelCall, ...]) -> Machine:
    for call in calls:
        cost = None if machine.model_cost is None or call.cost is None else machine.model_cost + call.cost
        machine = replace(machine, model_calls=machine.model_calls + 1, model_cost=cost)
    return machine


@_on(kinds.Answer)
def _answer(season: Season, entry: kinds.Answer) -> Season:
    machines = season.machines.copy()
    machine = _charged(machines[entry.machine], entry.calls) if entry.calls else machines[entry.machine]
    machines[entry.machine] = replace(
        machine, decisions=entry.decisions, decided_at=entry.hour, results=(), faults_in_a_row=0
    )
    return replace(season, machines=machines, hour_decisions=season.hour_decisions + len(entry.decisions))


@_on(kinds.Fault)
def _fault(season: Season, entry: kinds.Fault) -> Season:
    machine = _charged(season.machines[entry.machine], entry.calls)
    until = entry.hour + entry.sit_out_hours * HOUR
    machine = replace(machine, faults=machine.faults + 1, faults_in_a_row=entry.in_a_row, sits_out_until=until)
    return _put(season, machine, timed_out=season.timed_out or entry.cause == "late")


@_on(kinds.SitOut)
def _sit_out(season: Season, entry: kinds.SitOut) -> Season:
    return season


@_on(kinds.Refusal)
def _refusal(season: Season, entry: kinds.Refusal) -> Season:
    return _put(season, _told(season.machines[entry.machine], entry))


@_on(kinds.Expiry)
def _expiry(season: Season, entry: kinds.Expiry) -> Season:
    machine = season.machines[entry.machine]
    return _put(season, _told(machine, entry, expiries=machine.expiries + 1))


@_on(kinds.GuestJoin)
def _guest_join(season: Season, entry: kinds.GuestJoin) -> Season:
    name = entry.entrant.name
    guests = dict(sorted((season.guests | {name: entry.entrant}).items()))
    former = {other: entrant for other, entrant in season.former_guests.items() if other != name}
    return replace(season, guests=guests, former_guests=former)


@_on(kinds.GuestLeave)
def _guest_leave(season: Season, entry: kinds.GuestLeave) -> Season:
    guests = {name: entrant for name, entrant in season.guests.items() if name != entry.guest}
    former = season.former_guests | {entry.guest: season.guests[entry.guest]}
    return replace(season, guests=guests, former_guests=former)


@_on(kinds.GuestAnswer)
def _guest_answer(season: Season, entry: kinds.GuestAnswer) -> Season:
    return season


@_on(kinds.Seal)
def _seal(season: Season, entry: kinds.Seal) -> Season:
    return replace(season, phase="fills", sealed_size=entry.seq + 1)


@_on(kinds.Stamp)
def _stamp(season: Season, entry: kinds.Stamp) -> Season:
    return replace(season, stamped=True)


@_on(kinds.Quotes)
def _quotes(season: Season, entry: kinds.Quotes) -> Season:
    sought, closing = entry.sought_at is not None, entry.hour >= season.end
    following = entry.hour + HOUR
    return replace(
        season,
        hour=following,
        phase="reading" if following <= season.end else "fills",
        sealed_size=None,
        stamped=False,
        hour_decisions=0,
        covered_hours=season.covered_hours + (sought and season.sealed_size is not None),
        counted_hours=season.counted_hours + (not closing or not sought),
        closing_tries=season.closing_tries + (closing and sought),
        decisions=season.decisions + season.hour_decisions,
        attested_decisions=season.attested_decisions + season.hour_decisions * season.stamped,
    )


def _counted(trades: Trades, result: Decimal) -> Trades:
    return Trades(closed=trades.closed + 1, won=trades.won + max(result, ZERO), lost=trades.lost - min(result, ZERO))


def _sold(season: Season, entry: kinds.Fill | kinds.WriteOff) -> Season:
    machine, robot = _subject(season, entry)
    machine = _told(machine, entry, fees=machine.fees + entry.fee)
    cash, quantity = robot.cash + entry.amount, robot.quantity - entry.quantity
    if entry.result is None:
        robot = replace(robot, cash=cash, quantity=quantity, proceeds=robot.proceeds + entry.amount)
        return _put(season, machine, robot)
    trades = _counted(robot.trades, entry.result)
    robot = replace(robot, cash=cash, quantity=quantity, cost=ZERO, proceeds=ZERO, opened_at=None, trades=trades)
    machine = replace(machine, trades=_counted(machine.trades, entry.result))
    return _put(season, machine, robot, today=replace(season.today, trades=season.today.trades + 1))


@_on(kinds.Fill)
def _fill(season: Season, entry: kinds.Fill) -> Season:
    if entry.side == "sell":
        return _sold(season, entry)
    machine, robot = _subject(season, entry)
    robot = replace(
        robot,
        cash=robot.cash - entry.amount,
        quantity=robot.quantity + entry.quantity,
        cost=robot.cost + entry.amount,
        opened_at=robot.opened_at or entry.time,
    )
    return _put(season, _told(machine, entry, fees=machine.fees + entry.fee), robot)


@_on(kinds.WriteOff)
def _write_off(season: Season, entry: kinds.WriteOff) -> Season:
    return replace(_sold(season, entry), written_off=True)


@_on(kinds.Baseline)
def _baseline(season: Season, entry: kinds.Baseline) -> Season:
    machine, robot = _subject(season, entry)
    return _put(season, machine, replace(robot, baseline=entry.baseline, unsettled=False))


@_on(kinds.Transfer)
def _transfer(season: Season, entry: kinds.Transfer) -> Season:
    machine, hunter = _subject(season, entry)
    guardian = machine.robots[entry.guardian]
    hunter = replace(hunter, cash=hunter.cash - entry.amount, baseline=ZERO, unsettled=False)
    guardian = replace(guardian, cash=guardian.cash + entry.amount, baseline=entry.guardian_baseline)
    return _put(season, machine, hunter, guardian)


@_on(kinds.ProbationEnd)
def _probation_end(season: Season, entry: kinds.ProbationEnd) -> Season:
    machine, robot = _subject(season, entry)
    return _put(season, machine, replace(robot, probation=False))


@_on(kinds.Birth)
def _birth(season: Season, entry: kinds.Birth) -> Season:
    machine = season.machines[entry.machine]
    parent = machine.robots[entry.parent]
    bred_on = (*parent.bred_on, season.day_of(entry.hour))
    parent = replace(parent, cash=parent.cash - entry.stake, baseline=entry.parent_baseline, bred_on=bred_on)
    child = Robot(
        id=entry.robot,
        desk=entry.desk,
        coin=entry.coin,
        parent=entry.parent,
        cash=entry.stake,
        baseline=entry.stake,
        probation=True,
    )
    today = _noted(season, "births", machine, child)
    return _put(season, _told(machine, entry, births=machine.births + 1), parent, child, today=today)


@_on(kinds.Benchmark)
def _benchmark(season: Season, entry: kinds.Benchmark) -> Season:
    cash = season.benchmark.cash
    if entry.side == "buy":
        bought = Account(cash=cash - entry.amount, quantity=entry.quantity)
        return replace(season, benchmark=bought, benchmark_bought=True)
    written_off = season.written_off or entry.side == "write_off"
    return replace(season, benchmark=Account(cash=cash + entry.amount), written_off=written_off)


@_on(kinds.DayClose)
def _day_close(season: Season, entry: kinds.DayClose) -> Season:
    # Only the last day's values are new: they are the final values.
    machines = {
        name: replace(_valued(machine, entry.values[name]), day_open=entry.values[name])
        for name, machine in season.machines.items()
    }
    return replace(season, machines=machines, days_closed=entry.day, today=Today())


@_on(kinds.SeasonClose)
def _season_close(season: Season, entry: kinds.SeasonClose) -> Season:
    return replace(season, phase="over", ending=entry, benchmark_value=entry.benchmark)


@_on(kinds.SeasonStop)
def _season_stop(season: Season, entry: kinds.SeasonStop) -> Season:
    return replace(season, phase="over", ending=entry)
