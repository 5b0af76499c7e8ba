"""The operator's `models.toml`: which model each machine has, what it costs, and how much of it a day."""

import ipaddress
import os
import re
import tomllib
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec

from app.installation import environment
from app.machines.field import choice as field
from app.rules.money import exact, trimmed
from app.rules.records import Model
from app.system.errors import BadInput
from app.system.files import decode_text

FILE_SETTING = "LEAGUE_MODELS_FILE"
MAX_TIMEOUT_SECONDS = 600
DAILY_DOLLARS = Decimal(1)
FIELD_DAILY_DOLLARS = Decimal(5)  # 24 long answers from a reasoning model at $15 for a million tokens cost about $3
DEFAULT_MAX_TOKENS = 8192
# With these, a model could browse, or spend past the caps, or the record would not be what was sent.
_NOT_EXTRA = "model models messages system stream n max_tokens max_completion_tokens response_format output_config"
_NOT_EXTRA += " tools functions plugins web_search_options search_parameters mcp_servers enable_search preset"
_MAX_FILE_BYTES = 1 << 20
_ANTHROPIC_URL = "https://api.anthropic.com"
_PATHS = {"openai": "/chat/completions", "anthropic": "/messages"}
_PLAIN_ADDRESS = "must start with http:// or https://, and hold no password and no query"
_Table = dict[str, Any]
_Cap = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class Assignment(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """It names the setting that holds the key, and never holds the key itself."""

    provider: Literal["openai", "anthropic"] = "openai"
    url: str | None = None
    model: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
    key_setting: Annotated[str, msgspec.Meta(pattern=r"^[A-Z][A-Z0-9_]{0,99}\Z")] | None = None
    cutoff: date | None = None
    input_price: Decimal | None = None  # dollars for a million tokens
    output_price: Decimal | None = None
    daily_calls: _Cap = 100
    daily_tokens: _Cap = 500_000
    daily_dollars: Decimal | None = None
    max_tokens: Annotated[int, msgspec.Meta(ge=1, le=200_000)] = DEFAULT_MAX_TOKENS  # of a reply, with its thinking
    timeout_seconds: Annotated[float, msgspec.Meta(gt=0, le=MAX_TIMEOUT_SECONDS)] = 230
    reasoning_effort: Annotated[str, msgspec.Meta(pattern=r"^[a-z]{1,20}\Z")] | None = None
    extra: dict[str, Any] = {}  # the provider's own fields, added to each request
    take_turns: bool | None = None  # with the other models of its server. By default, if that is on this host

    @property
    def record(self) -> Model:
        return Model(provider=self.provider, name=self.model, cutoff=self.cutoff.isoformat() if self.cutoff else None)

    @property
    def base(self) -> str:
        """The address that the API's paths follow."""
        base = (self.url or _ANTHROPIC_URL).rstrip("/").removesuffix(_PATHS[self.provider])
        versioned = base.endswith("/v1") if self.provider == "anthropic" else bool(urlsplit(base).path)
        return base if versioned else f"{base}/v1"

    @property
    def endpoint(self) -> str:
        return self.base + _PATHS[self.provider]

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.endpoint).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host in ("localhost", "host.docker.internal")

    @property
    def dollar_cap(self) -> Decimal:
        return DAILY_DOLLARS if self.daily_dollars is None else self.daily_dollars

    def __hash__(self) -> int:
        return hash((self.url, self.model))  # `extra` has no hash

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


def models_file() -> Path:
    chosen = environment.everything().get(FILE_SETTING)
    return Path(chosen).expanduser() if chosen else environment.env_file().with_name("models.toml")


def heading(machine: str) -> str:
    return f'[machine."{machine}"]' if "." in machine else f"[machine.{machine}]"


def load_assignments() -> dict[str, Assignment]:
    """By machine: the field's, and those of the file. It calls no server."""
    path, chosen = models_file(), field.load_field()
    defaults, tables = _read(path) if path.exists() or FILE_SETTING in environment.everything() else ({}, {})
    assignments, server = {}, _server_of(chosen)
    for name, model in chosen.models.items():
        table = tables.pop(name, None) or tables.pop(model, {})
        where = f"{path}, {heading(name)}" if table else f"{path}, [defaults]" if defaults else "The field"
        if table.get("model", model) != model:
            raise BadInput(f"{where}: that machine is the field's {model}, so it can have no other `model`.")
        entry = _over(_over({"daily_dollars": FIELD_DAILY_DOLLARS} | defaults, server), table)
        if "url" not in entry and entry.get("provider") != "anthropic":
            raise BadInput(
                f"The field needs its server's address in --field-url or {field.URL}, such as "
                "http://127.0.0.1:11434/v1 for Ollama or https://openrouter.ai/api/v1."
            )
        assignments[name] = _assignment(entry | {"model": model}, where, needs_prices=False)
    for name, table in tables.items():
        if "model" not in table | defaults:
            in_field = f"only {', '.join(chosen.models)}" if chosen.models else f"none, as {field.MODELS} is not set"
            raise BadInput(f"{path}, {heading(name)}: add its `model`. It is not in the field, which has {in_field}.")
        assignments[name] = _assignment(_over(defaults, table), f"{path}, {heading(name)}")
    return assignments


def _server_of(chosen: field.Field) -> _Table:
    server: _Table = {"key_setting": field.KEY} if chosen.has_key else {}
    if chosen.url is None:
        return server
    if not _is_plain_address(chosen.url):
        raise BadInput(f"--field-url ({field.URL}) {_PLAIN_ADDRESS}.")
    is_anthropic = urlsplit(chosen.url).hostname == urlsplit(_ANTHROPIC_URL).hostname
    return server | {"url": chosen.url} | ({"provider": "anthropic"} if is_anthropic else {})


def _over(general: _Table, particular: _Table) -> _Table:
    """A key is never handed down to a server other than the one that it was given for."""
    server, wanted = (
        (table.get("url") or (_ANTHROPIC_URL if table.get("provider") == "anthropic" else None))
        for table in (general, particular)
    )
    if server and wanted and server != wanted:
        general = {name: value for name, value in general.items() if name not in ("provider", "url", "key_setting")}
    return general | particular


def _read(path: Path) -> tuple[_Table, dict[str, _Table]]:
    """The defaults, and each machine's table."""
    try:
        if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
            raise BadInput(f"{path} is not there, or is not a file of up to 1 MB. Correct {FILE_SETTING}.")
        content = tomllib.loads(decode_text(path.read_bytes()))
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: {error}. docs/models.md has an example.") from None
    if content.pop("format", 1) != 1:
        raise BadInput(f"{path} is in a later format. Upgrade the league to read it.")
    defaults, tables = content.pop("defaults", {}), content.pop("machine", {})
    if (
        content
        or not isinstance(tables, dict)
        or not all(isinstance(each, dict) for each in (defaults, *tables.values()))
    ):
        raise BadInput(f"{path}: put each model under a heading that names its machine, such as [machine.committee].")
    return defaults, tables


def entry_for(machine: str, model: Model, assignments: Mapping[str, Assignment]) -> Assignment | None:
    """For the model that a season recorded, and no other: the machine's own entry, or else any entry for it."""
    entries = filter(None, (assignments.get(machine), *assignments.values()))
    return next((entry for entry in entries if (entry.provider, entry.model) == (model.provider, model.name)), None)


def assigned_models() -> dict[str, Model]:
    """What `enrol` records. A key that is missing is refused now, before a season opens without it."""
    assignments = load_assignments()
    for assignment in assignments.values():
        assignment.key()
    return {name: assignment.record for name, assignment in assignments.items()}


def key_settings() -> set[str]:
    """The names of the settings that hold keys. Only the referee needs them."""
    return {assignment.key_setting for assignment in load_assignments().values() if assignment.key_setting}


def _assignment(table: _Table, where: str, *, needs_prices: bool = True) -> Assignment:
    if {"key", "api_key"} & table.keys():
        raise BadInput(f"{where}: keep the key in {environment.env_file()}, and give its name here as `key_setting`.")
    try:
        assignment = msgspec.convert(table, Assignment)
    except msgspec.ValidationError as error:
        raise BadInput(f"{where}: {str(error).replace('`$.', '`')}. docs/models.md lists the fields.") from None
    if problem := _problem(assignment, needs_prices):
        raise BadInput(f"{where}: {problem}.")
    return assignment


def _problem(assignment: Assignment, needs_prices: bool) -> str | None:
    prices = assignment.input_price, assignment.output_price
    if assignment.url is None and assignment.provider == "openai":
        return 'add the server\'s address, such as url = "http://127.0.0.1:11434/v1"'
    if not _is_plain_address(assignment.url or _ANTHROPIC_URL):
        return f"`url` {_PLAIN_ADDRESS}"
    if refused := sorted(assignment.extra.keys() & _NOT_EXTRA.split()):
        return f"`extra` may not set `{refused[0]}`: the league sets it itself, or it would let a model browse"
    if re.search(r":online\b", assignment.model):
        return "an `:online` model browses the web, and machines decide on closed candles. Drop the suffix"
    for amount in (*prices, assignment.daily_dollars):
        if amount is not None and not (amount.is_finite() and 0 <= amount <= 10**6 and amount == round(amount, 9)):
            return "prices and `daily_dollars` must be from 0 to 1,000,000, in up to 9 places"
    capped = needs_prices and (assignment.daily_dollars is not None or not assignment.is_local)
    if None in prices and (prices != (None, None) or capped):
        return "the cap on dollars needs `input_price` and `output_price`, for a million tokens. Write 0 if it is free"
    return None


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and "@" not in parts.netloc and not re.search(r"[\s?#]", url) and url.isprintable()
