"""Finding what would keep a model from playing fairly, without calling it."""

import difflib
import re
from collections.abc import Iterable, Iterator
from datetime import date
from math import ceil

from app.machines.field.folders import prompt_in
from app.machines.models import listing
from app.machines.models.entrants import Entrants, ModelEntrant
from app.machines.models.remedies import key_remedy, price_remedy, where
from app.system.errors import BadInput
from app.system.text import excerpt

_ROUTER = re.compile(r"(?i)(^|/)auto$|(^|[/-])router($|[:-])|^openrouter/(auto|free|bodybuilder|fusion)|@preset/")
_SEARCHES = re.compile(r"(?i)(^|[/-])(sonar|search|deep-research|online)($|[:-])|(^|/)compound(-mini|-beta.*)?$")


def check_field(entrants: Entrants) -> dict[str, ModelEntrant]:
    """Spends nothing, and raises at the first that can't enter. Returns them with what their servers list."""
    return {name: checked(entrant) for name, entrant in entrants.items()}


def checked(entrant: ModelEntrant) -> ModelEntrant:
    """With what its server lists."""
    if entrant.in_field:
        prompt_in(entrant.prompt_file)
    if why := _unfair(entrant):  # by its name, whatever its server says
        raise BadInput(why)
    _check_server(entrant)
    entrant = listing.with_listing(entrant)
    if why := _uncounted(entrant) or _unfair(entrant):
        raise BadInput(why)
    return entrant


def refusal(entrant: ModelEntrant) -> str | None:
    """Why one that has its listing may not enter a running league's next season. An outage is no reason."""
    return _unfair(entrant) or (None if listing.recent(entrant).is_down else _uncounted(entrant))


def _uncounted(entrant: ModelEntrant) -> str | None:
    why = f"The cap on dollars of {entrant.name} can't be counted. {price_remedy(entrant)}"
    return why if entrant.lacks_prices else None


def _unfair(entrant: ModelEntrant) -> str | None:
    from app.machines.models.client import holds_secret  # httpx is slow to load

    if entrant.listed.is_router or _ROUTER.search(entrant.model):
        return f"{entrant.model} is a router, so the record could not say which model played. Name one model."
    if _SEARCHES.search(entrant.model):
        return f"{entrant.model} searches the web, and machines decide on closed candles. Choose another model."
    if holds_secret(entrant.extra):
        return f"The `extra` of {entrant.name} seems to hold a secret, and would be public. Remove it {where(entrant)}."
    return None


def _check_server(entrant: ModelEntrant) -> None:
    from app.machines.models.client import is_bad_key

    server = f"The server of {entrant.name}, {entrant.base},"
    entrant.key()
    try:
        found = listing.recent(entrant)
        found = found if found.find(entrant.model) else listing.fetch(entrant)
    except listing.Unreachable as error:
        setting = f"--field-url, or `url` {where(entrant)}" if entrant.in_field else f"`url` {where(entrant)}"
        raise BadInput(f"{server} {error}. Start it, or correct {setting}.") from None
    if is_bad_key(found.status, found.words):
        what = f"refused the key in {entrant.key_setting}" if entrant.key_setting else "refused a call with no key"
        raise BadInput(f"{server} {what}. {key_remedy(entrant)}")
    ids = [row["id"] for row in found.models or ()]
    # llama.cpp lists its one model's file, and answers to any name.
    serves_any_name = len(ids) == 1 and (found.models or [])[0].get("owned_by") == "llamacpp"
    if found.models is not None and entrant.in_field and not serves_any_name and not found.find(entrant.model):
        near = ids if len(ids) <= 8 else difflib.get_close_matches(entrant.model, ids, 3, 0.5)
        others = f"It has {', '.join(map(excerpt, near))}." if near else "Check the name."
        pull = f" Fetch it with `ollama pull {entrant.model}`." if found.on_ollama else ""
        raise BadInput(f"{server} has no model {entrant.model}. {others}{pull}")


def warnings(entrants: Iterable[ModelEntrant], *, until: date | None = None, days: int = 1) -> Iterator[str]:
    """For entrants that have their listings. They are asked until that day, for `days` of a season in each real day."""
    free: dict[tuple[str, str | None], list[ModelEntrant]] = {}
    for entrant in entrants:
        if (retires := entrant.listed.retires) and retires <= (until or date.min):
            yield f"{entrant.model} may be withdrawn after {retires}, before {entrant.name} has finished playing."
        if entrant.model.endswith(":free"):
            free.setdefault((entrant.base, entrant.key_setting), []).append(entrant)
    for sharing in free.values():
        calls = sum(ceil(24 * days / entrant.every_hours) for entrant in sharing)
        if calls > (allowed := listing.free_calls_a_day(sharing[0])):
            yield (
                f"{', '.join(entrant.name for entrant in sharing)} will make {calls:,} free calls in a day, and the "
                f"whole account is allowed {allowed:,}. Enter fewer free models, slow them with --field-every, "
                "or buy credit, which raises the allowance."
            )
