"""What a server says of its models: which it has, at what prices, and with what limits."""

import re
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from datetime import date
from decimal import Decimal
from typing import Any

import msgspec

from app.machines.models import dialects, price_table
from app.machines.models.entrants import Entrants, Listed, ModelEntrant
from app.rules.money import trimmed
from app.system.errors import BadInput

_SECONDS = 15.0
_MAX_BYTES = 16 << 20
_FRESH_SECONDS = 3600
_RETRY_SECONDS = 120  # for a server that was down
_Server = tuple[str, str | None]
_fetching: defaultdict[_Server, threading.Lock] = defaultdict(threading.Lock)
_fetched: dict[_Server, tuple[float, "Listing"]] = {}  # with the time at which it goes stale


class Unreachable(Exception):
    """Its text completes "The server …"."""


class Listing(msgspec.Struct):
    status: int = 0  # 0 if the server could not be reached
    models: list[dict[str, Any]] | None = None  # None if the server has no list
    words: str = ""  # of a refusal
    on_ollama: bool = False
    contexts: dict[str, int | None] = {}  # by model, as Ollama gives them one at a time

    @property
    def is_down(self) -> bool:
        return self.status in (0, 429) or self.status >= 500

    def find(self, model: str) -> dict[str, Any] | None:
        """As Ollama and Google spell it, under a dated name as Anthropic's are, or without OpenRouter's routing."""
        plain = re.escape(re.sub(r":(nitro|floor|exacto)$", "", model))
        for pattern in (re.escape(model), rf"(?i)(models/)?{plain}(:latest|-\d{{8}})?"):
            for names_of in (lambda row: [row["id"]], _names):
                for row in self.models or ():
                    if any(re.fullmatch(pattern, name) for name in names_of(row)):
                        return row
        return None


def get(entrant: ModelEntrant, url: str, key: str | None, post: object = None) -> tuple[int, Any]:
    """The status, and the JSON or else None."""
    from app.system.bounded_http import BoundedHttp, NoReply  # httpx is slow to load, and most seasons never get here

    headers, content = dialects.headers(entrant, key), None if post is None else msgspec.json.encode(post)
    try:
        with closing(BoundedHttp(direct=entrant.is_local)) as http:
            reply = http.send(url, seconds=_SECONDS, max_bytes=_MAX_BYTES, headers=headers, post=content)
    except NoReply as error:
        raise Unreachable(str(error)) from None
    try:
        return reply.status, msgspec.json.decode(reply.body)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return reply.status, None


def fetch(entrant: ModelEntrant) -> Listing:
    key, path = entrant.key(), "models?limit=1000" if entrant.provider == "anthropic" else "models"
    status, page = get(entrant, f"{entrant.base}/{path}", key)
    listing = Listing(status, words="" if status == 200 else str(page)[:2000])
    # Together sends a bare list, and Ollama with no model sends null.
    rows = (page["data"] or []) if isinstance(page, dict) and "data" in page else page
    if status == 200 and isinstance(rows, list):
        listing.models = [row for row in rows if isinstance(row, dict) and isinstance(row.get("id"), str)]
        all_have_tags = all(":" in row["id"] for row in listing.models)
        if all_have_tags and entrant.provider == "openai" and entrant.base.endswith("/v1"):
            version = get(entrant, f"{entrant.base.removesuffix('/v1')}/api/version", key)[1]
            listing.on_ollama = isinstance(version, dict) and version.keys() == {"version"}
    server = entrant.base, entrant.key_setting
    if listing.models is not None or not (listing.is_down or server in _fetched):
        _fetched[server] = time.monotonic() + _FRESH_SECONDS, listing
    return listing


def recent(entrant: ModelEntrant) -> Listing:
    """A list that can't be had is not asked for again at every call, and the last one stands."""
    server = entrant.base, entrant.key_setting
    with _fetching[server]:
        stale_at, known = _fetched.get(server, (0, Listing()))
        if server not in _fetched or time.monotonic() > stale_at:
            with suppress(Unreachable, BadInput):
                fetch(entrant)
            if _fetched.get(server, (stale_at,))[0] == stale_at:
                _fetched[server] = time.monotonic() + _RETRY_SECONDS, known
        return _fetched[server][1]


def with_listings(entrants: Entrants) -> dict[str, ModelEntrant]:
    return {name: with_listing(entrant) for name, entrant in entrants.items()}


def with_listing(entrant: ModelEntrant) -> ModelEntrant:
    """Where the operator is silent: the cutoff and the prices from its server's list, or else from the price table."""
    listing = recent(entrant)
    row = listing.find(entrant.model) or {}
    contexts = (_whole(row.get(name)) for name in ("context_length", "max_model_len", "context_window"))
    listed = Listed(
        names=tuple(_names(row)),
        context_tokens=_ollamas_context(entrant, listing) if listing.on_ollama else next(filter(None, contexts), None),
        reply_tokens=_whole(_inside(row, "top_provider", "max_completion_tokens") or row.get("max_completion_tokens")),
        retires=_date(row.get("expiration_date")),
        is_router=_inside(row, "architecture", "tokenizer") == "Router" or _inside(row, "pricing", "prompt") == "-1",
        on_ollama=listing.on_ollama,
    )
    entrant = msgspec.structs.replace(
        entrant, listed=listed, cutoff=entrant.cutoff or _date(row.get("knowledge_cutoff"))
    )
    has_own_price = entrant.input_price is not None and not entrant.price_is_shared
    if not has_own_price and (prices := _prices(row) or price_table.prices(entrant)):
        price_in, price_out = max(prices[0], entrant.input_price or 0), max(prices[1], entrant.output_price or 0)
        return msgspec.structs.replace(entrant, input_price=price_in, output_price=price_out)
    return entrant


def _ollamas_context(entrant: ModelEntrant, listing: Listing) -> int | None:
    """The most that the model was trained for. Ollama gives no more, whatever it is asked for."""
    if entrant.model not in listing.contexts:
        with suppress(Unreachable, BadInput):
            address = f"{entrant.base.removesuffix('/v1')}/api/show"
            facts = _inside(get(entrant, address, entrant.key(), {"model": entrant.model})[1], "model_info")
            family = _inside(facts, "general.architecture")
            listing.contexts[entrant.model] = _whole(_inside(facts, f"{family}.context_length"))
    return listing.contexts.get(entrant.model)


def _prices(row: dict[str, Any]) -> list[Decimal] | None:
    """In dollars for a million tokens."""
    for given, power in (
        ((_inside(row, "pricing", side) for side in ("prompt", "completion")), 6),  # OpenRouter's: for one token
        ((row.get(f"{side}_text_token_price") for side in ("prompt", "completion")), -4),  # xAI's: cents for 10^8
    ):
        with suppress(ArithmeticError):
            prices = [trimmed(round(Decimal(str(price)).scaleb(power), 9)) for price in given]
            if all(0 <= price <= 10**6 for price in prices):  # a router lists -1
                return prices
    return None


def _names(row: dict[str, Any]) -> list[str]:
    aliases = row["aliases"] if isinstance(row.get("aliases"), list) else []
    names = row.get("id"), row.get("canonical_slug"), _inside(row, "alias_target", "slug"), *aliases
    return [name for name in names if isinstance(name, str)]


def _inside(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _whole(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None


def _date(value: object) -> date | None:
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError:
        return None


def free_calls_a_day(entrant: ModelEntrant) -> int:
    """OpenRouter's allowance for all of an account's `:free` models together."""
    with suppress(Unreachable):
        account = _inside(get(entrant, f"{entrant.base}/key", entrant.key())[1], "data")
        if limit := _whole(_inside(account, "free_model_daily_requests", "limit")):
            return limit
        if _inside(account, "is_free_tier") is False:
            return 1000
    return 50
