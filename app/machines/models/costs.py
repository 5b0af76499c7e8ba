"""What a replay's models will cost, and what they did."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from math import ceil

from app.ledger.store import Store
from app.machines.models.entrants import ModelEntrant
from app.machines.models.models_file import models_file
from app.machines.models.recorded import calls_of

TYPICAL_INPUT_TOKENS = 2000
TYPICAL_OUTPUT_TOKENS = 400
THINKING_TOKENS = 3000


@dataclass(frozen=True)
class Estimate:
    """Dollars are None for a model with no prices."""

    calls: int  # at its pace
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


def estimate(entrant: ModelEntrant, days: int, *, from_midnight: bool = True) -> Estimate:
    """Budgets go by the UTC day, and a season that starts at another hour touches one more of those."""
    budgets = days + (not from_midnight)
    calls, most_calls = (
        min(ceil(24 * days / entrant.every_hours), entrant.daily_calls * days),
        entrant.daily_calls * budgets,
    )
    one = entrant.cost(TYPICAL_INPUT_TOKENS, min(TYPICAL_OUTPUT_TOKENS, entrant.max_tokens))
    if one is None:
        return Estimate(calls, None, most_calls, None)
    dearest = max(entrant.cost(entrant.daily_tokens, 0) or 0, entrant.cost(0, entrant.daily_tokens) or 0)
    most = Decimal(min(entrant.dollar_cap, dearest)) * budgets
    return Estimate(calls, min(one * calls, most), most_calls, most)


def thinking_cost(entrant: ModelEntrant) -> Decimal | None:
    """Of one call in which it thinks at length."""
    return entrant.cost(TYPICAL_INPUT_TOKENS, THINKING_TOKENS + TYPICAL_OUTPUT_TOKENS)


def outlook(entrant: ModelEntrant, days: int, *, from_midnight: bool) -> list[str]:
    """What a season may cost, and a warning if the caps would stop a reasoning model before the day is out."""
    name, every_hours = entrant.name, entrant.every_hours
    guess = estimate(entrant, days, from_midnight=from_midnight)
    one = thinking_cost(entrant)
    pace = "one an hour" if every_hours == 1 else f"one every {every_hours} hours"
    about, most = "at no stated price", f" and {entrant.daily_tokens * days:,} tokens"
    if one is not None and guess.dollars is not None and guess.most_dollars is not None:
        dearer = min(one * guess.calls, guess.most_dollars)
        about = f"about ${guess.dollars:,.2f}, or ${dearer:,.2f} if it thinks for {THINKING_TOKENS:,} tokens each time"
        most = f" and ${guess.most_dollars:,.2f}"
    line = (
        f"Estimate for {name} ({entrant.model}): {guess.calls:,} calls at {pace}, {about}. "
        f"Its caps allow at most {guess.most_calls:,} calls{most}."
    )
    return [line, *cap_warnings(entrant)]


def cap_warnings(entrant: ModelEntrant) -> list[str]:
    thought, one = THINKING_TOKENS + TYPICAL_OUTPUT_TOKENS, thinking_cost(entrant)
    allowed = {
        "max_tokens": 0 if entrant.max_tokens < thought else 24,
        "daily_calls": entrant.daily_calls,
        "daily_tokens": entrant.daily_tokens // (TYPICAL_INPUT_TOKENS + thought),
        "daily_dollars": int(entrant.dollar_cap // one) if one else 24,
    }
    cap, wanted = min(allowed, key=lambda each: allowed[each]), ceil(24 / entrant.every_hours)
    warning = (
        f"warning: if {entrant.name} thinks for {THINKING_TOKENS:,} tokens, its `{cap}` lets it answer only "
        f"{allowed[cap]} of a day's {wanted} asks. Raise that under {entrant.heading} in {models_file()}."
    )
    return [warning] if allowed[cap] < wanted else []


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
