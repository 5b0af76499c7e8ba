"""Reading the command line's flags, the settings and `models.toml` into the list of entrants."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from app.installation import environment
from app.machines.models.entrants import ANTHROPIC_URL, ModelEntrant
from app.machines.models.models_file import (
    FIELD_KEY,
    PLAIN_ADDRESS,
    Table,
    Tables,
    heading,
    is_plain_address,
    models_file,
    read_tables,
)
from app.rules.book import STANDARD
from app.system.errors import BadInput

MODELS = "LEAGUE_FIELD"
URL = "LEAGUE_FIELD_URL"
_MAX_NAME = 40
_OF_THE_PROGRAM = ("prompt", "every_hours", "copies")


@dataclass(frozen=True)
class FieldFlags:
    """Each stands in place of its setting."""

    models: str | None = None
    url: str | None = None
    prompt: Path | None = None
    every_hours: int | None = None

    @property
    def arguments(self) -> list[str]:
        """For a process that is to have the same field."""
        prompt = self.prompt and self.prompt.absolute()
        flags = {"field": self.models, "field-url": self.url, "field-prompt": prompt, "field-every": self.every_hours}
        return [f"--{flag}={value}" for flag, value in flags.items() if value is not None]


NO_FLAGS = FieldFlags()


def read_entrants(flags: FieldFlags = NO_FLAGS, *, need_servers: bool = True) -> dict[str, ModelEntrant]:
    """The field, then those that enter by themselves, then the models of machines with folders. It calls no server.

    Without `need_servers`, only those that run the field's program are read, for their folders, and need no address.
    """
    models, shared = field_settings(flags)
    tables = read_tables() if need_servers or models_file().exists() else Tables()
    entries = [*_entries(models, shared, tables, with_folders=need_servers)]
    entrants: dict[str, ModelEntrant] = {}
    for entrant in (copy for each in entries for copy in _copies(each)):
        # Some file systems can't tell such names apart, and nor can a spectator.
        if twin := next((other for name, other in entrants.items() if name.lower() == entrant.name.lower()), None):
            first = "the field" if twin.name in _by_machine(models) else twin.heading
            raise BadInput(f"{models_file()}, {entrant.heading}: {first} has a {twin.name} already. Rename one.")
        if need_servers and entrant.url is None and entrant.provider == "openai":
            raise _no_address(entrant)
        entrants[entrant.name] = entrant
    entering = sum(entrant.in_field for entrant in entrants.values())
    if entering > STANDARD.max_machines:
        raise BadInput(f"The field has {entering} models, and the limit is {STANDARD.max_machines}.")
    if flags != NO_FLAGS and not entering:
        raise BadInput(f"There is no field. Name its models with --field, or in {MODELS} or {models_file()}.")
    return entrants


def field_settings(flags: FieldFlags) -> tuple[tuple[str, ...], Table]:
    """The field's models, and what they share, as a table."""
    if flags == NO_FLAGS and not any(name.startswith(MODELS) for name in environment.everything()):
        return (), {}  # without loading pydantic, which would slow every replay

    from app.machines.field.settings import FieldSettings

    given = FieldSettings.load()
    models = given.field if flags.models is None else tuple(re.findall(r"[^,;\s]+", flags.models))
    if flags.models is not None and not models:
        raise BadInput("--field names no model. Write it as --field MODEL,MODEL.")
    url, prompt = (flags.url or "").strip() or given.field_url, flags.prompt or given.field_prompt
    if url is not None and not is_plain_address(url):
        raise BadInput(f"--field-url ({URL}) {PLAIN_ADDRESS}.")
    shared = {
        "url": url,
        "provider": "anthropic" if url and urlsplit(url).hostname == urlsplit(ANTHROPIC_URL).hostname else None,
        "key_setting": given.field_key and FIELD_KEY,
        "prompt": prompt and str(prompt.expanduser().absolute()),
        "every_hours": flags.every_hours or given.field_every,
    }
    return models, {name: value for name, value in shared.items() if value is not None}


def _entries(models: tuple[str, ...], shared: Table, tables: Tables, *, with_folders: bool) -> Iterator[ModelEntrant]:
    path, machines, general = models_file(), dict(tables.machines), _over(tables.defaults, shared)
    named = _by_machine(models)
    for name, model in named.items():
        title = model if model in machines and name not in machines else name
        table = machines.pop(title, {})
        if table.get("model", model) != model:
            raise BadInput(f"{path}, {heading(title)}: that is the field's {model}, so it can have no other `model`.")
        yield _entrant(name, heading(title), general, table | {"model": model}, in_field=True)
    for name, table in tables.entrants.items():
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name) or len(name) > _MAX_NAME:
            raise BadInput(
                f"{path}, {heading(name, 'entrant')}: a machine's name is 1 to {_MAX_NAME} plain letters, digits, "
                "dots, dashes and underscores, and starts with a letter or a digit."
            )
        if "model" not in table | general:
            raise BadInput(f"{path}, {heading(name, 'entrant')}: add its `model`.")
        yield _entrant(name, heading(name, "entrant"), general, table, in_field=True)
    general = {name: value for name, value in tables.defaults.items() if name not in _OF_THE_PROGRAM}
    for name, table in machines.items() if with_folders else ():
        if "model" not in table | general:
            in_field = f"only {', '.join(named)}" if named else f"none, as {MODELS} is not set"
            raise BadInput(f"{path}, {heading(name)}: add its `model`. It is not in the field, which has {in_field}.")
        if own := next((each for each in _OF_THE_PROGRAM if each in table), None):
            raise BadInput(
                f"{path}, {heading(name)}: `{own}` is for a model that enters by itself. "
                f"Write the heading as {heading(name, 'entrant')}."
            )
        yield _entrant(name, heading(name), general, table, in_field=False)


def _entrant(name: str, title: str, general: Table, own: Table, *, in_field: bool) -> ModelEntrant:
    entrant = ModelEntrant(
        name=name,
        heading=title,
        in_field=in_field,
        effort_is_shared="reasoning_effort" not in own,
        price_is_shared="input_price" in general and not own.keys() & {"input_price", "output_price"},
        **_over(general, own),
    )
    if re.search(r":online\b", entrant.model):
        raise BadInput(f"{entrant.model} browses the web, and machines decide on closed candles. Drop the `:online`.")
    if (entrant.input_price is None) != (entrant.output_price is None):
        raise BadInput(f"{models_file()}, {title}: give both `input_price` and `output_price`. Write 0 if it is free.")
    return entrant


def _no_address(entrant: ModelEntrant) -> BadInput:
    shared = f"in --field-url or {URL}, or " * entrant.in_field
    return BadInput(
        f"{entrant.name} needs its server's address, {shared}as `url` under {entrant.heading} in {models_file()}: "
        "such as http://127.0.0.1:11434/v1 for Ollama, or https://openrouter.ai/api/v1."
    )


def _copies(entrant: ModelEntrant) -> list[ModelEntrant]:
    if entrant.copies == 1:
        return [entrant]
    names = [f"{entrant.name[: _MAX_NAME - len(f'-{entrant.copies}')]}-{n}" for n in range(1, entrant.copies + 1)]
    return [msgspec.structs.replace(entrant, name=name) for name in names]


def _over(general: Table, particular: Table) -> Table:
    """A key is never handed down to a server other than the one that it was given for."""
    server, wanted = (
        (table.get("url") or (ANTHROPIC_URL if table.get("provider") == "anthropic" else None))
        for table in (general, particular)
    )
    if server and wanted and server != wanted:
        general = {name: value for name, value in general.items() if name not in ("provider", "url", "key_setting")}
    return general | particular


def _by_machine(models: tuple[str, ...]) -> dict[str, str]:
    """`vendor/model:8b` plays as `model-8b`, or as `vendor-model-8b` where that tells two apart."""
    if len(models) > STANDARD.max_machines:
        raise BadInput(f"The field has {len(models)} models, and the limit is {STANDARD.max_machines}.")
    short = Counter(_name(model.rpartition("/")[2]).lower() for model in models)
    named: dict[str, str] = {}
    for model in models:
        name = _name(model.rpartition("/")[2])
        name = name if name and short[name.lower()] == 1 else _name(model)
        if not name:
            raise BadInput(f"The field's model {model!r} has no plain letter or digit to name a machine with.")
        if twin := next((named[other] for other in named if other.lower() == name.lower()), None):
            if twin.lower().removesuffix(":latest") == model.lower().removesuffix(":latest"):
                raise BadInput(f"The field names the model {model} twice. Each model enters once.")
            raise BadInput(f"The field's models {twin} and {model} would both play as {name}. Leave one out.")
        named[name] = model
    return named


def _name(model: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", model.removesuffix(":latest")).strip("-._")
    # The end of a long name is what tells sizes and versions apart.
    return name if len(name) <= _MAX_NAME else f"{name[:24]}-{name[-15:]}"
