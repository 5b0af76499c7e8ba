"""The operator's `models.toml`, as tables whose fields have each been checked."""

import json
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from app.installation import environment
from app.machines.models.entrants import Entry
from app.system.errors import BadInput
from app.system.files import decode_text

FILE_SETTING = "LEAGUE_MODELS_FILE"
FIELD_KEY = "LEAGUE_FIELD_KEY"
PLAIN_ADDRESS = "must start with http:// or https://, and hold no password and no query"
# With these, a model could browse, or spend past the caps, or the record would not be what was sent.
_NOT_EXTRA = "model models messages system stream n max_tokens max_completion_tokens response_format output_config"
_NOT_EXTRA += " tools functions plugins web_search_options search_parameters mcp_servers enable_search preset"
_MAX_FILE_BYTES = 1 << 20
Table = dict[str, Any]


@dataclass(frozen=True)
class Tables:
    defaults: Table = field(default_factory=dict)
    machines: dict[str, Table] = field(default_factory=dict)  # each refines one of the field, or serves a folder
    entrants: dict[str, Table] = field(default_factory=dict)  # each enters by itself


def models_file() -> Path:
    chosen = environment.everything().get(FILE_SETTING)
    return Path(chosen).expanduser() if chosen else environment.env_file().with_name("models.toml")


def heading(name: str, kind: str = "machine") -> str:
    return f"[{kind}.{name if re.fullmatch('[A-Za-z0-9_-]+', name) else json.dumps(name, ensure_ascii=False)}]"


def read_tables() -> Tables:
    path = models_file()
    if not path.exists() and FILE_SETTING not in environment.everything():
        return Tables()
    content = _content(path)
    if content.pop("format", 1) != 1:
        raise BadInput(f"{path} is in a later format. Upgrade the league to read it.")
    defaults, machines, entrants = (content.pop(kind, {}) for kind in ("defaults", "machine", "entrant"))
    has_groups = not content and isinstance(machines, dict) and isinstance(entrants, dict)
    if not has_groups or not all(isinstance(each, dict) for each in (defaults, *machines.values(), *entrants.values())):
        raise BadInput(
            f"{path}: put each model under a heading that names its machine, such as [entrant.careful] "
            "for one that enters by itself, or [machine.committee] for one that has a folder."
        )
    return Tables(
        _checked(defaults, path, "[defaults]"),
        {name: _checked(table, path, heading(name)) for name, table in machines.items()},
        {name: _checked(table, path, heading(name, "entrant")) for name, table in entrants.items()},
    )


def key_settings() -> set[str]:
    """The names of the settings that hold keys. Only the referee needs them."""
    tables = read_tables()
    every = (tables.defaults, *tables.machines.values(), *tables.entrants.values())
    return {FIELD_KEY, *(table["key_setting"] for table in every if "key_setting" in table)}


def is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and "@" not in parts.netloc and not re.search(r"[\s?#]", url) and url.isprintable()


def _content(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
            raise BadInput(f"{path} is not there, or is not a file of up to 1 MB. Correct {FILE_SETTING}.")
        return tomllib.loads(decode_text(path.read_bytes()))
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: {error}. docs/reference/models.md has an example.") from None


def _checked(table: Table, path: Path, title: str) -> Table:
    """Each table alone, so that an error names the one that it is in."""
    where = f"{path}, {title}"
    if {"key", "api_key"} & table.keys():
        raise BadInput(f"{where}: keep the key in {environment.env_file()}, and give its name here as `key_setting`.")
    words = {name: table[name] for name in ("provider", "reasoning_effort") if isinstance(table.get(name), str)}
    table = table | {name: word.strip().lower() for name, word in words.items()}
    try:
        entry = msgspec.convert({"model": "any"} | table, Entry)
    except msgspec.ValidationError as error:
        has_dot = any(isinstance(value, dict) for name, value in table.items() if name != "extra")
        hint = (
            'Put a name that holds a dot in quotes: [entrant."a.1"].'
            if has_dot
            else "docs/reference/models.md lists the fields."
        )
        raise BadInput(f"{where}: {str(error).replace('`$.', '`')}. {hint}") from None
    if problem := _problem(entry):
        raise BadInput(f"{where}: {problem}.")
    beside = {"prompt": str(path.absolute().parent / Path(entry.prompt).expanduser())} if entry.prompt else {}
    return {name: getattr(entry, name) for name in table} | beside


def _problem(entry: Entry) -> str | None:
    if entry.url is not None and not is_plain_address(entry.url):
        return f"`url` {PLAIN_ADDRESS}"
    if refused := sorted(entry.extra.keys() & _NOT_EXTRA.split()):
        return f"`extra` may not set `{refused[0]}`: the league sets it itself, or it would let a model browse"
    for amount in (entry.input_price, entry.output_price, entry.daily_dollars):
        if amount is not None and not (amount.is_finite() and 0 <= amount <= 10**6 and amount == round(amount, 9)):
            return "prices and `daily_dollars` must be from 0 to 1,000,000, in up to 9 places"
    return None
