from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import FieldEveryOption, FieldPromptOption, command
from app.machines.field.choice import Field, load_field
from app.machines.field.folders import files_of, prompt_of, write_folder
from app.system.errors import BadInput

app = command()
app.info.help = "Show the prompt and the program that the field's language models share."


@app.command()
def prompt() -> None:
    """Print the standard prompt, to edit and give to --field-prompt."""
    print(prompt_of(Field()), end="")


@app.command()
def folder(
    path: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make.")],
    field_prompt: FieldPromptOption = None,
    field_every: FieldEveryOption = None,
) -> None:
    """Write the folder that each of the field's machines runs from, to read it or to play it again."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise BadInput(f"{path} is already there. Choose another folder.")
    usual = load_field()
    chosen = replace(usual, prompt_file=field_prompt or usual.prompt_file, every_hours=field_every or usual.every_hours)
    print(f"Wrote the field's machine to {write_folder(path, files_of(chosen))}.")
