"""The model calls that a study has yet to make."""

from collections.abc import Iterable
from dataclasses import replace

from app.lab.jobs import QuestionJob, Run
from app.lab.traffic import in_flight_for
from app.machines.models import costs
from app.replay.plan_table import Spend


def foresee(jobs: Iterable[tuple[Run | QuestionJob, int]], in_flight: int | None) -> list[Spend]:
    """Each job comes with the count of answers that it has saved already."""
    by_machine: dict[str, Spend] = {}
    for job, saved in jobs:
        if (assignment := job.subject.assignment) is None:
            continue
        if isinstance(job, Run):
            guess = costs.estimate(assignment, job.window.rules.days, from_midnight=job.window.start.hour == 0)
            calls = guess.calls
        elif saved >= job.calls:
            continue
        else:
            guess = costs.estimate(assignment, 1)
            calls = min(job.calls, guess.most_calls)
            guess = replace(guess, most_calls=calls)
        name, width = job.subject.name, in_flight_for(assignment, in_flight)
        spend = by_machine.setdefault(name, Spend(name, assignment.model, assignment.base, width))
        spend.add(assignment, guess, max(calls - saved, 0))
    return list(by_machine.values())
