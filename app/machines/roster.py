"""Turning folders into a season's entrants."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import league_sdk
from app.errors import BadInput
from app.files import bundled
from app.ledger import codec
from app.ledger.blobs import Blob
from app.machines import snapshot
from app.machines.manifest import FILE_NAME, parse_manifest
from app.rules.book import Rules
from app.rules.records import Entrant, Model

_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")


@dataclass(frozen=True)
class Roster:
    """Entrants, and the blobs that they run from."""

    entrants: tuple[Entrant, ...]
    blobs: tuple[Blob, ...]


def machine_hash(files: str, sdk: str, dependencies: Sequence[str], model: Model | None) -> str:
    parts = {"dependencies": dependencies, "model": model, "sdk": sdk, "snapshot": files}
    return sha256(codec.encode(parts)).hexdigest()


def machine_folders(agents: Path | None) -> list[Path]:
    """Those under `--agents`, or the house machines."""
    agents = agents or bundled("agents")
    if not agents.is_dir():
        raise BadInput(f"--agents: {agents} is not a folder. Give one that holds a folder for each machine.")
    folders = [path for path in sorted(agents.iterdir()) if path.is_dir() and not path.name.startswith((".", "__"))]
    if (agents / FILE_NAME).is_file():
        raise BadInput(f"--agents: {agents} is itself a machine. Give the folder that holds it.")
    if not folders:
        raise BadInput(f"--agents: {agents} holds no machines. Each is a folder with an {FILE_NAME}.")
    return folders


def enrol(folders: Sequence[Path], rules: Rules) -> Roster:
    if len(folders) > rules.max_machines:
        raise BadInput(f"--agents: {len(folders)} machines is over the limit of {rules.max_machines}.")
    sdk = snapshot.take(Path(league_sdk.__file__).parent)
    entered = [_enrol(folder, sdk) for folder in sorted(folders, key=lambda folder: folder.name)]
    return Roster(tuple(entrant for entrant, _ in entered), (sdk, *(files for _, files in entered)))


def _enrol(folder: Path, sdk: Blob) -> tuple[Entrant, Blob]:
    if not _SAFE_NAME.fullmatch(folder.name):
        raise BadInput(
            f"{str(folder)!r}: a machine's name is 1 to 40 plain letters, digits, dots, dashes and underscores, "
            "and starts with a letter or a digit. Rename the folder."
        )
    if not (folder / FILE_NAME).is_file():
        raise BadInput(f"{folder} has no {FILE_NAME}. Add one, or move the folder away.")
    files = snapshot.take(folder)
    manifest = parse_manifest(snapshot.read_file(files, FILE_NAME) or b"", str(folder / FILE_NAME))
    program = manifest.command[0]
    if program != "python" and not (folder / program).is_file() and shutil.which(program) is None:
        raise BadInput(f"{folder / FILE_NAME}: the program {program!r} is not there. Install it, or correct `command`.")
    entrant = Entrant(
        name=folder.name,
        hash=machine_hash(files.hash, sdk.hash, (), None),
        snapshot=files.hash,
        sdk=sdk.hash,
        house=folder.resolve().parent == bundled("agents"),
        author=manifest.author,
        description=manifest.description,
        lookback_hours=manifest.lookback_hours,
        trials=manifest.trials,
        backtest=manifest.backtest,
        outside_score=manifest.outside_score,
    )
    return entrant, files
