"""The end of a season: final values, points, the five gates and the champion."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from app.rules.book import Rules
from app.rules.days import close_day
from app.rules.entries import SeasonClose, SeasonStop
from app.rules.money import ZERO, divide_down, exact
from app.rules.records import Gates, MachineResult
from app.rules.season import Machine, Season
from app.rules.step import Step


@exact
def gates(machine: Machine, benchmark: Decimal, rules: Rules) -> Gates:
    return Gates(
        profit=machine.value >= rules.stake + rules.gate_margin,
        trades=machine.trades.closed >= rules.gate_trades,
        profit_factor=machine.trades.meets(rules.gate_profit_factor),
        drawdown=machine.drawdown.trough >= (1 - rules.gate_drawdown) * machine.drawdown.peak,
        beats_btc=machine.value >= benchmark + rules.gate_margin,
    )


@exact
def rank(machines: Sequence[Machine], benchmark: Decimal, rules: Rules) -> tuple[MachineResult, ...]:
    """The results if the season closed on these values, best first and ties by name."""
    ordered = sorted(machines, key=lambda machine: (-machine.value, machine.name))
    values = [machine.value for machine in ordered]
    results = []
    for machine in ordered:
        ahead, tied = values.index(machine.value), values.count(machine.value)
        passed = gates(machine, benchmark, rules)
        results.append(
            MachineResult(
                machine=machine.name,
                rank=ahead + 1,
                points=divide_down(Decimal(sum(rules.points[ahead : ahead + tied])), Decimal(tied)),
                value=machine.value,
                gates=passed,
                graduated=passed.passed,
            )
        )
    return tuple(results)


def champion(season: Season, results: Sequence[MachineResult]) -> str | None:
    graduates = [
        (result.rank, season.machines[result.machine].drawdown.share, result.machine)
        for result in results
        if result.graduated
    ]
    return min(graduates)[2] if graduates else None


def close_if_sold_out(step: Step) -> None:
    machines = step.season.machines
    if step.season.benchmark.quantity or any(r.quantity for m in machines.values() for r in m.robots.values()):
        return
    close_day(step, {name: sum((r.cash for r in machine.robots.values()), ZERO) for name, machine in machines.items()})
    season = step.season
    results = rank(list(season.machines.values()), season.benchmark.cash, season.rules)
    step.record(
        SeasonClose(
            hour=step.hour,
            results=results,
            champion=champion(season, results),
            benchmark=season.benchmark.cash,
            covered_hours=season.covered_hours,
            counted_hours=season.counted_hours,
            written_off=season.written_off,
        )
    )


def stop(season: Season, reason: str, at: datetime) -> Step:
    """End the season early, at any point between two steps."""
    step = Step(season, "reading", "decisions", "fills")
    step.record(SeasonStop(hour=step.hour, at=at, reason=reason))
    return step
