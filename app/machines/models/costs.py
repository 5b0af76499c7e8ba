"""What a replay's models will cost, and what they did."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

from app.ledger.store import Store
from app.machines.models.assignments import Assignment
from app.machines.models.recorded import calls_of

TYPICAL_INPUT_TOKENS = 1500
TYPICAL_OUTPUT_TOKENS = 300


@dataclass(frozen=True)
class Estimate:
    """Dollars are None for a model with no prices."""

    calls: int  # at one an hour
    dollars: Decimal | None
    most_calls: int  # that the caps allow
    most_dollars: Decimal | None


@dataclass
class Spending:
    calls: int = 0
    tokens: int = 0
    dollars: Decimal = Decimal(0)
    unpriced: int = 0  # calls whose cost is unknown
    errors: Counter[str] = field(default_factory=Counter)


def estimate(assignment: Assignment, days: int, *, from_midnight: bool = True) -> Estimate:
    """Budgets go by the UTC day, and a season that starts at another hour touches one more of those."""
    budgets = days + (not from_midnight)
    calls, most_calls = min(24, assignment.daily_calls) * days, assignment.daily_calls * budgets
    one = assignment.cost(TYPICAL_INPUT_TOKENS, min(TYPICAL_OUTPUT_TOKENS, assignment.max_tokens))
    if one is None:
        return Estimate(calls, None, most_calls, None)
    dearest = max(assignment.cost(assignment.daily_tokens, 0) or 0, assignment.cost(0, assignment.daily_tokens) or 0)
    most = Decimal(min(assignment.dollar_cap, dearest)) * budgets
    return Estimate(calls, min(one * calls, most), most_calls, most)


def spending(store: Store, season: int) -> dict[str, Spending]:
    """By machine, for those that asked."""
    by_machine: dict[str, Spending] = {}
    for machine, _, call in calls_of(store, season):
        spent = by_machine.setdefault(machine, Spending())
        spent.calls += 1
        spent.tokens += call.input_tokens + call.output_tokens
        spent.dollars += call.cost or 0
        spent.unpriced += call.cost is None
        if call.error:
            spent.errors[call.error] += 1
    return by_machine
