from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import (
    FieldEveryOption,
    FieldOption,
    FieldPromptOption,
    FieldUrlOption,
    JsonOption,
    command,
    field_flags,
    print_json,
)
from app.machines.field.entries import MODELS, field_settings, read_entrants
from app.machines.field.folders import files_of, prompt_in, write_folder
from app.machines.models.models_file import models_file
from app.rules.book import STANDARD
from app.system.errors import BadInput

app = command()
app.info.help = "Try the field's language models, and show the prompt and the program that they share."


@app.command()
def check(
    field: FieldOption = None,
    field_url: FieldUrlOption = None,
    field_prompt: FieldPromptOption = None,
    field_every: FieldEveryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have each model make one real decision, on made-up prices. It checks nothing else."""
    from app.machines.field.check import warnings
    from app.machines.field.sample import sample_decisions
    from app.machines.models.listing import with_listings

    entrants = read_entrants(field_flags(field, field_url, field_prompt, field_every))
    if not entrants:
        raise BadInput(f"There is no model to try. Name some with --field, or in {MODELS} or {models_file()}.")
    samples = sample_decisions(entrants)
    able = with_listings({each.machine: entrants[each.machine] for each in samples if each.result != "failed"})
    warned = list(warnings(able.values(), until=datetime.now(UTC).date() + timedelta(days=STANDARD.days)))
    if as_json:
        print_json({"ok": len(able) == len(samples), "models": samples, "warnings": warned})
    else:
        print("\n".join(f"{each.result.replace('failed', 'FAILED'):<8} {each}" for each in samples))
        print("".join(f"warning  {warning}\n" for warning in warned), end="")
    raise typer.Exit(0 if len(able) == len(samples) else 1)


@app.command()
def prompt() -> None:
    """Print the standard prompt, to edit and give to --field-prompt."""
    print(prompt_in(None), end="")


@app.command()
def folder(
    path: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make.")],
    field_prompt: FieldPromptOption = None,
    field_every: FieldEveryOption = None,
) -> None:
    """Write the folder that each of the field's machines runs from, to read it or to play it again."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise BadInput(f"{path} is already there. Choose another folder.")
    _, shared = field_settings(field_flags(None, None, field_prompt, field_every))
    files = files_of(Path(shared["prompt"]) if "prompt" in shared else None, shared.get("every_hours", 1))
    print(f"Wrote the field's machine to {write_folder(path, files)}.")
