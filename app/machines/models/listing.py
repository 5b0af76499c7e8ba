"""A provider's list of models: which it has, and at what prices."""

import re
import threading
import time
from contextlib import closing, suppress
from decimal import Decimal
from typing import Any

import msgspec

from app.machines.field.choice import load_field
from app.machines.models import dialects
from app.machines.models.assignments import DEFAULT_MAX_TOKENS, Assignment, load_assignments
from app.rules.money import trimmed
from app.system.errors import BadInput

_SECONDS = 15.0
_MAX_BYTES = 16 << 20
_FRESH_SECONDS = 3600
_fetching = threading.Lock()
_fetched: dict[str, tuple[float, "Listing"]] = {}


class Unreachable(Exception):
    """Its text completes "The server …"."""


class Listed(msgspec.Struct):
    id: str
    pricing: Any = None  # OpenRouter's: dollars for one token, as text
    top_provider: Any = None


class _Page(msgspec.Struct):
    data: list[Listed] | None  # Ollama with no model sends null


class Listing(msgspec.Struct):
    status: int
    models: list[Listed] | None = None  # None if the server has no list

    def find(self, model: str) -> Listed | None:
        """As Ollama and Google spell it, under a dated name as Anthropic's are, or without OpenRouter's routing."""
        plain = re.escape(re.sub(r":(nitro|floor|exacto)$", "", model))
        for pattern in (re.escape(model), rf"(?i)(models/)?{plain}(:latest|-\d{{8}})?"):
            if found := next((each for each in self.models or () if re.fullmatch(pattern, each.id)), None):
                return found
        return None


def get(assignment: Assignment, path: str, key: str | None) -> tuple[int, bytes]:
    from app.system.bounded_http import BoundedHttp, NoReply  # httpx is slow to load, and most seasons never get here

    try:
        with closing(BoundedHttp(direct=assignment.is_local)) as http:
            headers = dialects.headers(assignment, key)
            reply = http.send(f"{assignment.base}/{path}", seconds=_SECONDS, max_bytes=_MAX_BYTES, headers=headers)
    except NoReply as error:
        raise Unreachable(str(error)) from None
    return reply.status, reply.body


def fetch(assignment: Assignment) -> Listing:
    status, body = get(
        assignment, "models?limit=1000" if assignment.provider == "anthropic" else "models", assignment.key()
    )
    listing = Listing(status)
    with suppress(msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        listing.models = (msgspec.json.decode(body, type=_Page).data or []) if status == 200 else None
    if listing.models is not None:
        _fetched[assignment.base] = time.monotonic(), listing
    return listing


def priced_assignments() -> dict[str, Assignment]:
    """As `load_assignments`, with what the provider's list says of the field's models where the operator is silent."""
    assignments = load_assignments()
    for name in load_field().models:
        if listed := _recent(assignments[name]).find(assignments[name].model):
            assignments[name] = _refined(assignments[name], listed)
    return assignments


def _recent(assignment: Assignment) -> Listing:
    """A list that can't be had is not asked for again at every call, and the last one stands."""
    with _fetching:
        at, known = _fetched.get(assignment.base, (None, Listing(0)))
        if at is None or time.monotonic() - at > _FRESH_SECONDS:
            _fetched[assignment.base] = time.monotonic(), known
            with suppress(Unreachable, BadInput):
                fetch(assignment)
        return _fetched[assignment.base][1]


def _refined(assignment: Assignment, listed: Listed) -> Assignment:
    changes: dict[str, object] = {}
    with suppress(LookupError, TypeError, ArithmeticError):
        prices = [trimmed(round(Decimal(str(listed.pricing[side])).scaleb(6), 9)) for side in ("prompt", "completion")]
        if assignment.input_price is None and all(0 <= price <= 10**6 for price in prices):  # a router lists -1
            changes |= {"input_price": prices[0], "output_price": prices[1]}
    with suppress(LookupError, TypeError):
        if 0 < (most := listed.top_provider["max_completion_tokens"]) < assignment.max_tokens == DEFAULT_MAX_TOKENS:
            changes["max_tokens"] = int(most)
    return msgspec.structs.replace(assignment, **changes)
