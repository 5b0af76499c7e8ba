"""The field's machines as folders, and who else gets a seat beside them."""

import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from app.installation.home import default_path
from app.machines.models.entrants import Entrants
from app.system.errors import BadInput
from app.system.files import bundled, decode_text, durable_file

SEATS = 5
MAX_PROMPT_BYTES = 50_000
_PROGRAM = Path(__file__).with_name("program")
_DESCRIPTIONS = (
    "A language model, under the standard prompt. It makes every decision.",
    "A language model, under a prompt that the operator wrote. It makes every decision.",
)


def cache_folder() -> Path:
    return default_path("practice").expanduser().resolve().with_name("field")


def prompt_in(file: Path | None) -> str:
    """With its placeholders checked. None is the standard prompt."""
    from app.machines.field.program.agent import PLACEHOLDER, PLACEHOLDERS

    path = file or _PROGRAM / "prompt.txt"
    try:
        with path.open("rb") as opened:
            data = opened.read(MAX_PROMPT_BYTES + 1)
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


def files_of(prompt_file: Path | None, every_hours: int) -> dict[str, bytes]:
    """The prompt and the pace are in the machine's folder, and so are part of its hash."""
    prompt = prompt_in(prompt_file)
    description = _DESCRIPTIONS[prompt != prompt_in(None)]
    manifest = f'command = ["python", "agent.py"]\ndescription = "{description}"\nevery_hours = {every_hours}\n'
    return {
        "agent.py": (_PROGRAM / "agent.py").read_bytes(),
        "agent.toml": manifest.encode(),
        "prompt.txt": prompt.encode(),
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


def field_folders(entrants: Entrants) -> list[Path]:
    """One for each entrant that runs the field's program, to `enrol` with `models_of(entrants)`."""
    folders = []
    for entrant in (each for each in entrants.values() if each.in_field):
        files = files_of(entrant.prompt_file, entrant.every_hours)
        root = cache_folder() / sha256(b"\0".join(files.values())).hexdigest()[:16]
        folders.append(write_folder(root / entrant.name, files))
    return folders


def seated(others: Sequence[Path], entrants: Entrants) -> list[Path]:
    """The field's machines beside `others`, of which house machines keep only the seats that are left of five."""
    if not (field := field_folders(entrants)):
        return list(others)
    taken = {folder.name.lower() for folder in field}
    house = [folder for folder in others if folder.resolve().parent == bundled("agents")]
    added = [folder for folder in others if folder not in house]
    if twin := next((folder for folder in added if folder.name.lower() in taken), None):
        raise BadInput(f"{twin} has the name of one of the field's machines. Rename the folder.")
    entered = [*field, *added]
    entered += [folder for folder in house if folder.name not in taken][: max(SEATS - len(entered), 0)]
    return sorted(entered, key=lambda folder: folder.name)
