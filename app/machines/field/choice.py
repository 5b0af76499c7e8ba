"""Which models are in the field, and what their machines are called."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from app.installation import environment
from app.rules.book import STANDARD
from app.system.errors import BadInput

MODELS = "LEAGUE_FIELD"
URL = "LEAGUE_FIELD_URL"
KEY = "LEAGUE_FIELD_KEY"
PROMPT = "LEAGUE_FIELD_PROMPT"
EVERY = "LEAGUE_FIELD_EVERY"
_MAX_NAME = 40


@dataclass(frozen=True)
class Field:
    models: dict[str, str] = field(default_factory=dict)  # by machine; empty if there is no field
    url: str | None = None
    has_key: bool = False
    prompt_file: Path | None = None
    every_hours: int = 1


def load_field() -> Field:
    if not any(name.startswith(MODELS) for name in environment.everything()):
        return Field()  # without loading pydantic, which would slow every replay

    from app.machines.field.settings import FieldSettings

    given = FieldSettings.load()
    prompt = given.field_prompt and given.field_prompt.expanduser()
    return Field(_by_machine(given.field), given.field_url, given.field_key is not None, prompt, given.field_every)


def choose_field(models: str | None, url: str | None, prompt: Path | None, every_hours: int | None) -> None:
    """Flags become this process's settings, so that the processes which it starts have them too."""
    if models is not None and not models.strip(",; "):
        raise BadInput("--field names no model. Write it as --field MODEL,MODEL.")
    chosen = {MODELS: models, URL: url, PROMPT: prompt and prompt.absolute(), EVERY: every_hours}
    os.environ.update({name: str(value) for name, value in chosen.items() if value is not None})
    if any(value is not None for value in chosen.values()) and not load_field().models:
        raise BadInput(f"There is no field. Name its models with --field, or in {MODELS}.")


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
