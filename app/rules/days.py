"""Days: each one's winner and loser, and what happened in it."""

from decimal import Decimal
from fractions import Fraction

from app.rules.book import DAY
from app.rules.entries import DayClose
from app.rules.step import Step


def change(before: Decimal, after: Decimal) -> Fraction:
    return Fraction(after) / Fraction(before) - 1 if before else Fraction(0)


def close_finished_day(step: Step) -> None:
    """Close the day that ends with this hour's reading or gap. The last day waits for the closing sale."""
    season = step.season
    day = season.days_closed + 1
    if day < season.rules.days and step.hour >= season.start + day * DAY:
        close_day(step, {name: machine.value for name, machine in season.machines.items()})


def close_day(step: Step, values: dict[str, Decimal]) -> None:
    season = step.season
    changes = {name: change(machine.day_open, values[name]) for name, machine in season.machines.items()}
    best, worst = max(changes.values()), min(changes.values())
    step.record(
        DayClose(
            hour=step.hour,
            day=season.days_closed + 1,
            values=values,
            winners=tuple(name for name, moved in changes.items() if moved == best != worst),
            losers=tuple(name for name, moved in changes.items() if moved == worst != best),
            trades=season.today.trades,
            births=season.today.births,
            deaths=season.today.deaths,
            brakes=season.today.brakes,
        )
    )
