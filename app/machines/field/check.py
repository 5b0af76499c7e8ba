"""Finding what would keep the field from playing, before a season opens."""

import difflib

from app.machines.field import choice
from app.machines.field.folders import prompt_of
from app.machines.models import listing
from app.machines.models.asks import Message, Request
from app.machines.models.assignments import Assignment, load_assignments
from app.system.errors import BadInput
from app.system.text import excerpt

_REFUSED = (401, 403)
_GREETING = Request(messages=(Message("user", "Reply with the one word: ready"),))
_GREETING_TOKENS = 16


def check_field() -> list[Assignment]:
    """Spends nothing. Returns the models that only a call can vouch for: give them to `try_models`."""
    field = choice.load_field()
    if not field.models:
        return []
    prompt_of(field)
    assignments = load_assignments()
    servers: dict[tuple[str, str | None], list[Assignment]] = {}
    for name in field.models:
        servers.setdefault((assignments[name].base, assignments[name].key_setting), []).append(assignments[name])
    return [unproven for models in servers.values() for unproven in _check_server(models)]


def try_models(unproven: list[Assignment]) -> None:
    """A call of a few tokens to each."""
    for assignment in unproven:
        from app.machines.models.client import Client  # httpx is slow to load, and most replays never get here
        from app.machines.models.probe import explained

        reply = Client(assignment).complete(_GREETING, _GREETING_TOKENS, assignment.key(), assignment.timeout_seconds)
        if reply.error and not reply.truncated:  # a model that thinks spends so few tokens on that alone
            raise BadInput(
                f"The field's model {assignment.model} can't be used at {assignment.base}: {explained(reply)}. "
                f"Check --field, --field-url and {assignment.key_setting or choice.KEY}."
            )


def _check_server(models: list[Assignment]) -> list[Assignment]:
    first = models[0]
    try:
        found = listing.fetch(first)
        if found.status == 401:
            raise _refused(first)
        if found.models is None:  # it has no list, or this key may not read it
            return models
        _require_listed(models, found)
        key = first.key()
        if (key is None and first.is_local) or (key and listing.get(first, "models", None)[0] in _REFUSED):
            return []
        # The list is public, as OpenRouter's is, and so says nothing of the key. OpenRouter has an address for that.
        status = listing.get(first, "key", key)[0]
    except listing.Unreachable as error:
        raise BadInput(f"The field's server, {first.base}, {error}. Start it, or correct --field-url.") from None
    if status == 401:
        raise _refused(first)
    return [] if status == 200 else [first]


def _require_listed(models: list[Assignment], found: listing.Listing) -> None:
    ids = [each.id for each in found.models or ()]
    for assignment in models:
        if found.find(assignment.model) is None:
            near = ids if len(ids) <= 8 else difflib.get_close_matches(assignment.model, ids, 3, 0.5)
            others = f"It has {', '.join(map(excerpt, near))}." if near else "Check the name."
            raise BadInput(
                f"The field's server, {assignment.base}, has no model {assignment.model}. {others} "
                "On Ollama, fetch a model with `ollama pull`."
            )


def _refused(assignment: Assignment) -> BadInput:
    setting = assignment.key_setting
    what = f"refused the key in {setting}. Paste it again" if setting else f"needs a key. Set {choice.KEY}"
    return BadInput(f"The field's server, {assignment.base}, {what}.")
