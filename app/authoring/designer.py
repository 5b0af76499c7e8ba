"""Having one of the operator's models design a strategy for the forge."""

from collections.abc import Callable

import msgspec

from app.authoring import forge, strategy
from app.machines.field.entries import read_entrants
from app.machines.models.asks import BadAsk, parse_request
from app.machines.models.client import Client
from app.machines.models.listing import with_listing
from app.machines.models.models_file import heading, models_file
from app.machines.models.remedies import explained
from app.system.errors import BadInput, CheckFailed
from app.system.text import printable


def design_with_model(idea: str, section: str, tell: Callable[[str], None]) -> forge.Design:
    """`section` names an entry of the models file."""
    entrant = read_entrants().get(section)
    if entrant is None:
        raise BadInput(
            f"{models_file()} has no {heading(section)}. Add it, or give --model. See docs/reference/models.md."
        )
    client = Client(with_listing(entrant))

    def ask(messages: list[forge.Message]) -> str:
        try:
            request = parse_request(msgspec.json.encode({"messages": messages, "schema": strategy.schema()}))
        except BadAsk as error:
            raise BadInput(f"The model can't be asked: {error}.") from None
        reply = client.complete(request, entrant.max_tokens, entrant.key(), entrant.timeout_seconds)
        if reply.truncated:
            if reply.text:  # a small model can repeat one rule for ever, and then more tokens only cost more
                tell(f"The reply ends: {printable(' '.join(reply.text.split())[-400:])}")
            raise CheckFailed(
                f"The reply was cut short at {entrant.max_tokens:,} tokens, so nothing was written. "
                f"Raise `max_tokens` under {heading(section)} in {models_file()}, or, if the model only repeats "
                "itself, use a larger one."
            )
        if reply.text is None:
            raise CheckFailed(f"The model did not answer, so nothing was written: {explained(reply)}")
        return reply.text

    return forge.design(idea, entrant.record, ask, tell)
