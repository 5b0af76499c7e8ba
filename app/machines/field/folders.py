"""The field's machines as folders, and who else gets a seat beside them."""

import json
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from app.installation.home import default_path
from app.machines.field.choice import Field, load_field
from app.system.errors import BadInput
from app.system.files import bundled, decode_text, durable_file

SEATS = 5
MAX_PROMPT_BYTES = 50_000
_PROGRAM = Path(__file__).with_name("program")
_MANIFEST = b"""command = ["python", "agent.py"]
description = "A language model, under the prompt that the whole field shares. It makes every decision."
"""


def cache_folder() -> Path:
    return default_path("practice").expanduser().resolve().with_name("field")


def prompt_of(field: Field) -> str:
    """With its placeholders checked."""
    from app.machines.field.program.agent import PLACEHOLDER, PLACEHOLDERS

    path = field.prompt_file or _PROGRAM / "prompt.txt"
    try:
        with path.open("rb") as file:
            data = file.read(MAX_PROMPT_BYTES + 1)
    except OSError as error:
        raise BadInput(f"The field's prompt, {path}, can't be read: {error.strerror}.") from None
    if len(data) > MAX_PROMPT_BYTES:
        raise BadInput(f"The field's prompt, {path}, is over the limit of {MAX_PROMPT_BYTES:,} bytes.")
    prompt, known = decode_text(data), ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
    if not prompt.strip() or data.startswith((b"PK\3\4", b"%PDF", b"{\\rtf")):
        raise BadInput(f"The field's prompt, {path}, is empty or is not plain text. Start from `league field prompt`.")
    for found in re.finditer(PLACEHOLDER, prompt):
        if (found[1] or found[2]) not in PLACEHOLDERS:
            line = prompt.count("\n", 0, found.start()) + 1
            raise BadInput(f"{path}, line {line}: {found[0][:60]} is not a placeholder. There are {known}.")
    return prompt


def files_of(field: Field) -> dict[str, bytes]:
    """The same for every model, so the prompt and the pace are part of each machine's hash."""
    return {
        "agent.py": (_PROGRAM / "agent.py").read_bytes(),
        "agent.toml": _MANIFEST,
        "field.json": json.dumps({"every_hours": field.every_hours}).encode(),
        "prompt.txt": prompt_of(field).encode(),
    }


def write_folder(folder: Path, files: dict[str, bytes]) -> Path:
    try:
        for name, data in files.items():
            if not (folder / name).is_file() or (folder / name).read_bytes() != data:
                # Drafted outside, so that a snapshot taken meanwhile holds no stray file.
                with durable_file(folder / name, drafts=folder.parent) as file:
                    file.write(data)
    except OSError as error:
        raise BadInput(f"The field's machine can't be written to {folder}: {error.strerror}.") from None
    return folder


def seated(others: Sequence[Path]) -> list[Path]:
    """The field's machines beside `others`, of which house machines keep only the seats that are left of five."""
    field = load_field()
    if not field.models:
        return list(others)
    files, taken = files_of(field), {name.lower() for name in field.models}
    house = [folder for folder in others if folder.resolve().parent == bundled("agents")]
    guests = [folder for folder in others if folder not in house]
    if twin := next((folder for folder in guests if folder.name.lower() in taken), None):
        raise BadInput(f"{twin} has the name of one of the field's machines. Rename the folder.")
    root = cache_folder() / sha256(b"\0".join(files.values())).hexdigest()[:16]
    entered = [*(write_folder(root / name, files) for name in field.models), *guests]
    entered += [folder for folder in house if folder.name not in taken][: max(SEATS - len(entered), 0)]
    return sorted(entered, key=lambda folder: folder.name)
