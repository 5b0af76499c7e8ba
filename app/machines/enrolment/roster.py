"""Turning folders into a season's entrants. Whatever is wrong with one is refused here, before the season opens."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec

import league_sdk
from app.ledger import codec
from app.ledger.blobs import Blob
from app.machines import runtime
from app.machines.base import HISTORY_CANDLES
from app.machines.enrolment import packages, parameters, snapshot
from app.machines.enrolment.manifest import FILE_NAME, Manifest, manifest_in, parse_manifest
from app.machines.enrolment.requirements import parse_requirements
from app.machines.field.folders import cache_folder as field_folder
from app.machines.sandbox import support
from app.machines.sandbox.chosen_limits import load_limits
from app.machines.sandbox.grants import check_grants, grants_for, private_paths
from app.rules.book import Rules
from app.rules.records import Entrant, Model
from app.system.errors import BadInput
from app.system.files import bundled

SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")


@dataclass(frozen=True)
class Roster:
    """Entrants, and the blobs that they run from."""

    entrants: tuple[Entrant, ...]
    blobs: tuple[Blob, ...]
    no_sandbox: bool = False  # as the operator asked
    left_out: tuple[tuple[str, str], ...] = ()  # each folder that could not be used, and why, for the operator alone

    def files_of(self, entrant: Entrant) -> Blob:
        return next(blob for blob in self.blobs if blob.hash == entrant.snapshot)

    @property
    def history_candles(self) -> int:
        """The most that any of them asks for."""
        asked = (manifest_in(self.files_of(each), each.name).history_candles for each in self.entrants if each.snapshot)
        return max(asked, default=HISTORY_CANDLES)


@dataclass(frozen=True)
class _Candidate:
    folder: Path
    files: Blob
    manifest: Manifest
    command: runtime.Command
    pins: tuple[str, ...]
    house: bool


def machine_hash(files: str, sdk: str, dependencies: Sequence[str], model: Model | None) -> str:
    parts = {"dependencies": dependencies, "model": model, "sdk": sdk, "snapshot": files}
    return sha256(codec.encode(parts)).hexdigest()


def machine_folders(agents: Path | None, *, extra: Sequence[Path] = (), may_be_empty: bool = False) -> list[Path]:
    """Those under `--agents`, or the house machines. Each of `extra` joins them, in place of any of its name."""
    agents = agents or bundled("agents")
    if not agents.is_dir():
        raise BadInput(f"--agents: {agents} is not a folder. Give one that holds a folder for each machine.")
    if (agents / FILE_NAME).is_file():
        raise BadInput(f"--agents: {agents} is itself a machine. Give the folder that holds it.")
    added = [Path(os.path.abspath(path)) for path in extra]
    for path in added:
        if not path.is_dir():
            raise BadInput(f"--with: {path} is not a folder. Give the one that holds the machine's {FILE_NAME}.")
    try:
        found = [path for path in sorted(agents.iterdir()) if path.is_dir() and not path.name.startswith((".", "__"))]
    except OSError as error:
        raise BadInput(f"--agents: {agents} can't be read: {error.strerror}.") from None
    folders = [path for path in found if path.name not in {path.name for path in added}] + added
    if not folders and not may_be_empty:
        raise BadInput(f"--agents: {agents} holds no machines. Each is a folder with an {FILE_NAME}.")
    return folders


def enrol(
    folders: Sequence[Path],
    rules: Rules,
    *,
    models: Mapping[str, Model] | None = None,
    no_sandbox: bool = False,
    private: Sequence[Path] = (),
    notify: Callable[[str], None] | None = None,
) -> Roster:
    """`models` is by machine. `private` is what none may read, such as the home and the data. Cheap to repeat."""
    if len(folders) > rules.max_machines:
        raise BadInput(f"--agents: {len(folders)} machines is over the limit of {rules.max_machines}.")
    folders = sorted(folders, key=lambda folder: folder.name)
    _check_names(folders)
    check_apart(folders, private)
    private = private_paths(*private, *folders)
    candidates = [_examine(folder) for folder in folders]
    readable, sdk, entrants = load_limits().readable, snapshot.take(Path(league_sdk.__file__).parent), []
    for candidate in candidates:
        name, manifest, command = candidate.folder.name, candidate.manifest, candidate.command
        isolation = _isolation(name, candidate.house or candidate.folder.is_relative_to(field_folder()), no_sandbox)
        if isolation != support.NONE:
            check_grants(grants_for(None if command.own else command.argv[0], readable), readable, private)
        dependencies, model = packages.install(candidate.pins, str(candidate.folder), notify), (models or {}).get(name)
        entrants.append(
            Entrant(
                name=name,
                hash=machine_hash(candidate.files.hash, sdk.hash, dependencies, model),
                snapshot=candidate.files.hash,
                sdk=sdk.hash,
                dependencies=dependencies,
                model=model,
                isolation=isolation,
                house=candidate.house,
                author=manifest.author,
                description=manifest.description,
                lookback_hours=manifest.lookback_hours,
                trials=manifest.trials,
                backtest=manifest.backtest,
                outside_score=manifest.outside_score,
                every_hours=manifest.every_hours if manifest.every_hours > 1 else msgspec.UNSET,
            )
        )
    return Roster(tuple(entrants), (sdk, *(candidate.files for candidate in candidates)), no_sandbox)


def readmit(champion: Roster, beside: Roster) -> Roster:
    """A past season's entrants, to play beside today's: with their own hashes, and today's isolation."""
    entrants = []
    for entrant in champion.entrants:
        if entrant.snapshot:
            packages.restore(entrant.dependencies, f"The champion {entrant.name}")
            ours = entrant.house or any(entrant.snapshot == other.snapshot for other in beside.entrants)
            isolation = _isolation(entrant.name, ours, beside.no_sandbox)
            entrant = msgspec.structs.replace(entrant, isolation=isolation)
        entrants.append(entrant)
    return replace(champion, entrants=tuple(entrants), no_sandbox=beside.no_sandbox)


def _check_names(folders: Sequence[Path]) -> None:
    seen: dict[str, Path] = {}
    for folder in folders:
        if not SAFE_NAME.fullmatch(folder.name):
            raise BadInput(
                f"{str(folder)!r}: a machine's name is 1 to 40 plain letters, digits, dots, dashes and underscores, "
                "and starts with a letter or a digit. Rename the folder."
            )
        # Some file systems ignore case, and the two would share a scratch folder.
        if (key := folder.name.lower()) in seen:
            raise BadInput(f"{seen[key]} and {folder} have the same name. Rename one.")
        seen[key] = folder


def check_apart(folders: Sequence[Path], private: Sequence[Path] = (), left_out: Sequence[Path] = ()) -> None:
    """A snapshot takes in all that its folder holds, but for what is `left_out`."""
    secrets = [*(path.resolve() for path in private), *(path for path in private_paths() if os.path.exists(path))]
    places = [folder.resolve() for folder in folders]
    for folder, real in zip(folders, places, strict=True):
        for path in (*secrets, *(place for place in places if place != real)):
            if path.is_relative_to(real) and path not in left_out:
                raise BadInput(f"{folder} holds {path}, which no machine may read. Keep the two apart.")


def _examine(folder: Path) -> _Candidate:
    if not os.path.isfile(folder / FILE_NAME):
        raise BadInput(f"{folder} has no {FILE_NAME}. Add one, or move the folder away.")
    files = snapshot.take(folder)
    read = partial(snapshot.read_file, files)
    manifest = parse_manifest(read(FILE_NAME) or b"", str(folder / FILE_NAME))
    try:
        command = runtime.resolve(manifest.command, read)
    except runtime.NotThere as error:
        raise BadInput(f"{folder / FILE_NAME}: {error}.") from None
    parameters.declared(files, str(folder / FILE_NAME))
    pins: tuple[str, ...] = ()
    if manifest.requirements is not None:
        listed = read(posixpath.normpath(manifest.requirements))
        if listed is None:
            raise BadInput(f"{folder / FILE_NAME}: `requirements` names {manifest.requirements!r}, which is not there.")
        pins = parse_requirements(listed, str(folder / manifest.requirements))
    return _Candidate(folder, files, manifest, command, pins, house=folder.resolve().parent == bundled("agents"))


def _isolation(name: str, ours: bool, no_sandbox: bool) -> str:
    """The league's own programs, the house's and the field's, may play on a host that has no sandbox."""
    if no_sandbox:
        return support.NONE
    offered = support.isolation()
    if not offered.available and not ours:
        raise BadInput(
            f"{name} can't be isolated here: {offered.detail}. {offered.remedy} "
            "Or, if you trust its code with all of your files, add --no-sandbox."
        )
    return offered.name
