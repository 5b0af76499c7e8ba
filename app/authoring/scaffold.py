"""Writing a new machine's folder."""

import json
from collections.abc import Mapping
from pathlib import Path

from app.machines.enrolment.manifest import FILE_NAME
from app.machines.enrolment.roster import SAFE_NAME
from app.system.errors import BadInput
from app.system.text import printable

_TEMPLATES = Path(__file__).parent / "templates"
_DESCRIPTIONS = {
    "rules": "Holds its coin while the price is clearly above its average.",
    "model": "Asks a language model each hour.",
}


def check_free(folder: Path) -> None:
    if not SAFE_NAME.fullmatch(folder.name):
        raise BadInput(
            f"{folder.name!r} can't be a machine's name. Use 1 to 40 plain letters, digits, dots, dashes and "
            "underscores, starting with a letter or a digit."
        )
    if folder.is_symlink() or (folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
        raise BadInput(f"{folder} already exists. Choose another name, or move it away.")


def create(
    folder: Path,
    template: str,
    description: str | None = None,
    files: Mapping[str, bytes] | None = None,
    lookback_hours: int | None = None,
) -> None:
    check_free(folder)
    # A JSON string is a TOML string too, once it holds nothing unprintable.
    words = printable(description or _DESCRIPTIONS[template], " ")
    manifest = f'command = ["python", "agent.py"]\ndescription = {json.dumps(words, ensure_ascii=False)}\n'
    if lookback_hours:
        manifest += f"lookback_hours = {lookback_hours}\n"
    sources = {"agent.py": _TEMPLATES / f"{template}.py", "test_agent.py": _TEMPLATES / f"{template}_test.txt"}
    code = {name: path.read_bytes() for name, path in sources.items() if path.exists()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in {FILE_NAME: manifest.encode(), **code, **(files or {})}.items():
            (folder / name).write_bytes(data)
    except OSError as error:
        raise BadInput(f"{folder} can't be written: {error.strerror}. Choose another place.") from None
