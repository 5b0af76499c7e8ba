"""What a person is told before a replay's models are paid."""

from datetime import UTC, datetime

from app.machines.field.check import warnings
from app.machines.models import costs
from app.machines.models.server_queue import takes_turns
from app.replay import plan_table
from app.replay.plan_table import Spend
from app.replay.recipe import Replay
from app.replay.remarks import Tell


def plan_of(recipe: Replay) -> list[Spend]:
    """Models are asked side by side, but for those that take turns on their server."""
    spends = []
    for name, entrant in recipe.entrants.items():
        spend = Spend(name, entrant.model, entrant.base if takes_turns(entrant, recipe.entrants) else name)
        guess = costs.estimate(entrant, recipe.rules.days, from_midnight=recipe.start.hour == 0)
        spend.add(entrant, guess, guess.calls)
        spends.append(spend)
    return spends


def state_estimates(recipe: Replay, tell: Tell) -> bool:
    """Whether its models may cost anything."""
    spends, entrants = plan_of(recipe), recipe.entrants.values()
    tell("\n".join([plan_table.as_text(spends), *(line for each in entrants for line in costs.cap_warnings(each))]))
    for model, cutoff in dict.fromkeys((each.model, each.cutoff) for each in entrants):
        if cutoff is None:
            tell(f"warning: {model} has no `cutoff`, so it may remember these prices.")
        elif cutoff >= recipe.start.date():
            tell(f"warning: {model} was trained up to {cutoff}, so it may remember these prices.")
    for warning in warnings(entrants, until=datetime.now(UTC).date(), days=recipe.rules.days):
        tell(f"warning: {warning}")
    return any(spend.most_dollars for spend in spends)
