"""The standings, in the shape that `--json`, the API and exports share."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

import msgspec

from app.reports.labels import notice
from app.rules.closing import rank
from app.rules.entries import SeasonClose, SeasonStop
from app.rules.money import cents, plain
from app.rules.records import MachineResult, Mode
from app.rules.season import Machine, Season


@dataclass(frozen=True)
class GateChecks:
    profit: bool
    trades: bool
    profit_factor: bool
    drawdown: bool
    beats_btc: bool


@dataclass(frozen=True)
class MachineStanding:
    name: str
    rank: int
    points: float  # 0 until the season closes
    value: str
    exact_value: str
    fees: str
    closed_trades: int
    profit_factor: float | None
    no_losses: bool  # a win and no loss: the profit factor is null, and passes
    max_drawdown: float
    births: int
    deaths: int
    brakes: int
    faults: int
    gates: GateChecks  # progress, until the season closes
    graduated: bool


@dataclass(frozen=True)
class Standings:
    season: int
    mode: Mode
    start: datetime
    end: datetime
    closed: bool
    stopped: bool  # ended early: no points and no champion
    size: int  # the entries that these standings are the fold of
    coverage: float
    attested: float | None  # the share of decisions with a time-stamp; null in a replay, or with no decisions
    repeatable: bool | None  # false for a replay with a time-out; null when live
    written_off: bool
    benchmark: str
    champion: str | None
    machines: tuple[MachineStanding, ...]
    notice: str


def dollars(amount: Decimal) -> str:
    return plain(cents(amount))


def has_traded(machine: Machine) -> bool:
    return machine.trades.closed > 0 or any(robot.quantity for robot in machine.robots.values())


def standings(season: Season) -> Standings:
    close = season.ending if isinstance(season.ending, SeasonClose) else None
    results = close.results if close else rank(list(season.machines.values()), season.benchmark_value, season.rules)
    return Standings(
        season=season.opening.season,
        mode=season.opening.mode,
        start=season.start,
        end=season.end,
        closed=close is not None,
        stopped=isinstance(season.ending, SeasonStop),
        size=season.size,
        coverage=float(season.coverage),
        attested=season.attested_decisions / season.decisions if season.is_live and season.decisions else None,
        repeatable=None if season.is_live else not season.timed_out,
        written_off=season.written_off,
        benchmark=dollars(season.benchmark_value),
        champion=close.champion if close else None,
        machines=tuple(_standing(season.machines[result.machine], result, close is not None) for result in results),
        notice=notice(season.opening.mode),
    )


def _standing(machine: Machine, result: MachineResult, closed: bool) -> MachineStanding:
    trades = machine.trades
    return MachineStanding(
        name=machine.name,
        rank=result.rank,
        points=float(result.points) if closed else 0,
        value=dollars(result.value),
        exact_value=plain(result.value),
        fees=dollars(machine.fees),
        closed_trades=trades.closed,
        profit_factor=None if trades.profit_factor is None else round(trades.profit_factor, 4),
        no_losses=trades.won > 0 and not trades.lost,
        max_drawdown=float(round(machine.drawdown.share, 5)),
        births=machine.births,
        deaths=machine.deaths,
        brakes=machine.brakes,
        faults=machine.faults,
        gates=GateChecks(**msgspec.structs.asdict(result.gates)),
        graduated=closed and result.graduated,
    )
