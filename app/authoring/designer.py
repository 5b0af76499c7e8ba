"""Having one of the operator's models design a strategy for the forge."""

from collections.abc import Callable

from app.authoring import forge, strategy
from app.machines.models.assignments import heading, load_assignments, models_file
from app.machines.models.probe import ask_once, explained
from app.system.errors import BadInput, CheckFailed
from app.system.text import printable


def design_with_model(idea: str, section: str, tell: Callable[[str], None]) -> forge.Design:
    """`section` names an entry of the models file."""
    assignment = load_assignments().get(section)
    if assignment is None:
        raise BadInput(f"{models_file()} has no {heading(section)}. Add it (see docs/models.md), or give --model.")

    def ask(messages: list[forge.Message]) -> str:
        reply = ask_once(assignment, messages, schema=strategy.schema())
        if reply.truncated:
            if reply.text:  # a small model can repeat one rule for ever, and then more tokens only cost more
                tell(f"The reply ends: {printable(' '.join(reply.text.split())[-400:])}")
            raise CheckFailed(
                f"The reply was cut short at {assignment.max_tokens:,} tokens, so nothing was written. "
                f"Raise `max_tokens` under {heading(section)} in {models_file()}, or, if the model only repeats "
                "itself, use a larger one."
            )
        if reply.text is None:
            raise CheckFailed(f"The model did not answer, so nothing was written: {explained(reply)}")
        return reply.text

    return forge.design(idea, assignment.record, ask, tell)
