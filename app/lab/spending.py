"""The model calls that a study has yet to make."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from app.lab.jobs import QuestionJob, Run
from app.machines.models import costs


@dataclass
class Spend:
    """Dollars are None for a model with no prices."""

    machine: str
    model: str
    calls: int = 0  # a run is taken to make one at each hour of its pace
    dollars: Decimal | None = None
    most_calls: int = 0  # that the caps allow
    most_dollars: Decimal | None = None

    def __str__(self) -> str:
        about = "at no stated price" if self.dollars is None else f"about ${self.dollars:,.2f}"
        most = "" if self.most_dollars is None else f" and ${self.most_dollars:,.2f}"
        return (
            f"{self.machine} ({self.model}) will make about {self.calls:,} model calls, {about}. "
            f"Its caps allow at most {self.most_calls:,} calls{most}."
        )


def foresee(jobs: Iterable[tuple[Run | QuestionJob, int]]) -> list[Spend]:
    """Each job comes with the count of answers that it has saved already."""
    by_machine: dict[str, Spend] = {}
    for job, saved in jobs:
        if (assignment := job.subject.assignment) is None:
            continue
        if isinstance(job, Run):
            guess = costs.estimate(assignment, job.window.rules.days, from_midnight=job.window.start.hour == 0)
            calls, most_calls = guess.calls, guess.most_calls
        elif saved >= job.calls:
            continue
        else:
            guess = costs.estimate(assignment, 1)
            calls = most_calls = min(job.calls, guess.most_calls)
        spend = by_machine.setdefault(job.subject.name, Spend(job.subject.name, assignment.model))
        left = max(calls - saved, 0)
        spend.calls += left
        spend.most_calls += most_calls
        if guess.dollars is not None and guess.most_dollars is not None:
            spend.dollars = (spend.dollars or Decimal(0)) + guess.dollars * left / max(guess.calls, 1)
            spend.most_dollars = (spend.most_dollars or Decimal(0)) + guess.most_dollars
    return list(by_machine.values())
