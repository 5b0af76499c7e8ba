"""A machine that has a model, as the operator entered it: one frozen record. `field.entries` reads them."""

import ipaddress
import os
import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import msgspec

from app.installation import environment
from app.rules.money import exact, trimmed
from app.rules.records import Model
from app.system.errors import BadInput

MAX_TIMEOUT_SECONDS = 600
DAILY_DOLLARS = Decimal(1)
FIELD_DAILY_DOLLARS = Decimal(5)  # 24 long answers from a reasoning model at $15 for a million tokens cost about $3
DEFAULT_MAX_TOKENS = 8192
ANTHROPIC_URL = "https://api.anthropic.com"
_PATHS = {"openai": "/chat/completions", "anthropic": "/messages"}
_Cap = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class Sampling(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is sent with each call, besides the ask. It is fixed as the season opens, and is part of the hash."""

    temperature: Annotated[float, msgspec.Meta(ge=0, le=2)] | None = None  # in place of the machine's own
    reasoning_effort: Annotated[str, msgspec.Meta(pattern=r"^[a-z]{1,20}\Z")] | None = None
    max_tokens: Annotated[int, msgspec.Meta(ge=1, le=200_000)] = DEFAULT_MAX_TOKENS  # of a reply, with its thinking
    extra: dict[str, Any] = {}  # the provider's own fields


class Entry(Sampling, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The fields of a table in `models.toml`. It names the setting that holds the key, and never the key itself."""

    provider: Literal["openai", "anthropic"] = "openai"
    url: str | None = None
    model: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
    key_setting: Annotated[str, msgspec.Meta(pattern=r"^[A-Z][A-Z0-9_]{0,99}\Z")] | None = None
    cutoff: date | None = None
    prompt: Annotated[str, msgspec.Meta(pattern=r"^[^\x00\n]+\Z")] | None = None  # a file; the standard one if None
    every_hours: Annotated[int, msgspec.Meta(ge=1, le=168)] = 1
    copies: Annotated[int, msgspec.Meta(ge=1, le=100)] = 1
    input_price: Decimal | None = None  # dollars for a million tokens
    output_price: Decimal | None = None
    daily_calls: _Cap = 100
    daily_tokens: _Cap = 500_000
    daily_dollars: Decimal | None = None
    context_tokens: Annotated[int, msgspec.Meta(ge=256, le=10**8)] | None = None  # of the prompt and the reply
    timeout_seconds: Annotated[float, msgspec.Meta(gt=0, le=MAX_TIMEOUT_SECONDS)] = 230
    take_turns: bool | None = None  # with the other models of its server. By default, if that is on this host


class Listed(msgspec.Struct, frozen=True, kw_only=True):
    """What its server says of a model, besides its prices and its cutoff."""

    names: tuple[str, ...] = ()  # that it may answer under
    context_tokens: int | None = None
    reply_tokens: int | None = None
    retires: date | None = None
    is_router: bool = False
    on_ollama: bool = False


class ModelEntrant(Entry, frozen=True, kw_only=True):
    name: str  # the machine's
    in_field: bool = False  # it runs the field's program. Otherwise it plays only if a folder has its name
    heading: str = ""  # of its table in the models file, whether or not that is there yet
    effort_is_shared: bool = False  # from `[defaults]`, and so meant only for the models that think
    price_is_shared: bool = False  # from `[defaults]`, and so perhaps meant for a cheaper model
    listed: Listed = Listed()

    @property
    def record(self) -> Model:
        """Its settings are "{}" if it has none, since a record without any is from release 1.1.0."""
        sampling = Sampling(**{name: getattr(self, name) for name in Sampling.__struct_fields__})
        settings = msgspec.json.encode(sampling, order="sorted").decode()
        cutoff = self.cutoff.isoformat() if self.cutoff else None
        return Model(provider=self.provider, name=self.model, cutoff=cutoff, settings=settings)

    def as_entered(self, model: Model) -> Self:
        """With today's address, key and caps, and the settings that its season recorded, if it recorded any."""
        if model.settings is msgspec.UNSET:
            return self
        fixed = msgspec.json.decode(model.settings, type=Sampling)
        is_shared = self.effort_is_shared or fixed.reasoning_effort != self.reasoning_effort
        return msgspec.structs.replace(self, effort_is_shared=is_shared, **msgspec.structs.asdict(fixed))

    @property
    def prompt_file(self) -> Path | None:
        return None if self.prompt is None else Path(self.prompt)

    @property
    def base(self) -> str:
        """The address that the API's paths follow."""
        base = (self.url or ANTHROPIC_URL).rstrip("/").removesuffix(_PATHS[self.provider])
        versioned = base.endswith("/v1") if self.provider == "anthropic" else bool(urlsplit(base).path)
        return base if versioned else f"{base}/v1"

    @property
    def endpoint(self) -> str:
        if self.listed.on_ollama:  # only its own API can set the context, or forbid cutting the prompt
            return self.base.removesuffix("/v1") + "/api/chat"
        return self.base + _PATHS[self.provider]

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.base).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host in ("localhost", "host.docker.internal")

    @property
    def dollar_cap(self) -> Decimal:
        usual = FIELD_DAILY_DOLLARS if self.in_field else DAILY_DOLLARS
        return usual if self.daily_dollars is None else self.daily_dollars

    @property
    def lacks_prices(self) -> bool:
        """Its cap on dollars can't be counted, and it may cost money or was given a cap of its own."""
        return self.input_price is None and (self.daily_dollars is not None or not self.is_local)

    def __hash__(self) -> int:
        return hash((self.name, self.url, self.model))  # `extra` has no hash

    @exact
    def cost(self, input_tokens: int, output_tokens: int) -> Decimal | None:
        if self.input_price is None or self.output_price is None:
            return None
        return trimmed((input_tokens * self.input_price + output_tokens * self.output_price).scaleb(-6))

    def key(self) -> str | None:
        if self.key_setting is None:
            return None
        key = os.environ.get(self.key_setting, "").strip() or environment.from_file().get(self.key_setting)
        if not key:
            # The name is not shown: someone may have pasted the key in its place.
            raise BadInput(
                f"The setting that `key_setting` names for {self.model} is not set. "
                f"Add it to {environment.env_file()} or the environment."
            )
        if not re.fullmatch(r"[!-~]+", key):
            raise BadInput(f"{self.key_setting} holds a space or a character that no key has. Paste it again.")
        return key


Entrants = Mapping[str, ModelEntrant]
"""By machine, in the operator's order."""


def has_field(entrants: Entrants) -> bool:
    return any(entrant.in_field for entrant in entrants.values())


def entry_for(machine: str, model: Model, entrants: Entrants) -> ModelEntrant | None:
    """For the model that a season recorded, and no other: the machine's own entry, or else any entry for it."""
    entries = filter(None, (entrants.get(machine), *entrants.values()))
    found = next((entry for entry in entries if (entry.provider, entry.model) == (model.provider, model.name)), None)
    return found and found.as_entered(model)


def models_of(entrants: Entrants) -> dict[str, Model]:
    """What `enrol` records. A key that is missing is refused now, before a season opens without it."""
    for entrant in entrants.values():
        entrant.key()
    return {name: entrant.record for name, entrant in entrants.items()}
