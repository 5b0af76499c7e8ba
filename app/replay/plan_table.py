"""The plan that comes before any model is paid: calls, dollars and time, for each entrant and in all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from app.machines.models import costs
from app.machines.models.entrants import ModelEntrant
from app.system.text import printable

SECONDS_A_CALL = 10


@dataclass
class Spend:
    """Dollars are None for a model with no prices."""

    machine: str
    model: str
    server: str = ""  # entrants with the same one share its calls in flight
    in_flight: int = 1
    calls: int = 0  # a run is taken to make one at each hour of its pace
    dollars: Decimal | None = None
    thinking_dollars: Decimal | None = None  # if it thinks at length before each answer
    most_calls: int = 0  # that the caps allow
    most_dollars: Decimal | None = None
    seconds: float = 0

    def add(self, entrant: ModelEntrant, guess: costs.Estimate, calls: int) -> None:
        """One run, of which that many calls are still to be made. They come one after another."""
        self.calls += calls
        self.most_calls += guess.most_calls
        self.seconds = SECONDS_A_CALL * max(self.calls / self.in_flight, calls, self.seconds / SECONDS_A_CALL)
        if guess.dollars is not None and guess.most_dollars is not None:
            thinking = min((costs.thinking_cost(entrant) or 0) * calls, guess.most_dollars)
            self.dollars = (self.dollars or Decimal(0)) + guess.dollars * calls / max(guess.calls, 1)
            self.thinking_dollars = (self.thinking_dollars or Decimal(0)) + thinking
            self.most_dollars = (self.most_dollars or Decimal(0)) + guess.most_dollars


def in_all(spends: Sequence[Spend]) -> Spend:
    """Its dollars are those of the models that have prices."""

    def total(amounts: list[Decimal | None]) -> Decimal | None:
        known = [amount for amount in amounts if amount is not None]
        return sum(known, Decimal(0)) if known else None

    by_server: defaultdict[str, float] = defaultdict(float)
    for spend in spends:
        by_server[spend.server] += SECONDS_A_CALL * spend.calls / spend.in_flight
    return Spend(
        "In all",
        "",
        calls=sum(spend.calls for spend in spends),
        dollars=total([spend.dollars for spend in spends]),
        thinking_dollars=total([spend.thinking_dollars for spend in spends]),
        most_calls=sum(spend.most_calls for spend in spends),
        most_dollars=total([spend.most_dollars for spend in spends]),
        seconds=max([*by_server.values(), *(spend.seconds for spend in spends)], default=0),
    )


def duration(seconds: float) -> str:
    return f"{max(round(seconds / 60), 1)} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def as_text(spends: Sequence[Spend]) -> str:
    if not any(spend.calls for spend in spends):
        return "No model call is needed."
    rows = [["Entrant", "Calls", "Dollars", "If it thinks", "Its caps", "Time"]]
    for spend in (*spends, in_all(spends)):
        amounts = (spend.dollars, spend.thinking_dollars, spend.most_dollars)
        dollars = ("no price" if amount is None else f"${amount:,.2f}" for amount in amounts)
        rows.append([printable(spend.machine), f"{spend.calls:,}", *dollars, duration(spend.seconds)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    basis = (
        f"These are estimates, at {costs.TYPICAL_INPUT_TOKENS:,} tokens in, {costs.TYPICAL_OUTPUT_TOKENS} out "
        f"({costs.THINKING_TOKENS:,} more if it thinks) and {SECONDS_A_CALL} s for each call. "
        f"The caps allow at most {in_all(spends).most_calls:,} calls."
    )
    if len({spend.dollars is None for spend in spends}) > 1:
        basis += " The dollars in all leave out the models with no price."
    return "\n".join([*lines, basis])
