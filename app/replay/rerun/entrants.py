"""Matching folders to a season's entrants. The ledger is a stranger's, so nothing in it chooses what is run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

import league_sdk
from app.ledger.blobs import Blob
from app.machines.enrolment import snapshot
from app.machines.enrolment.roster import Roster, enrol, machine_hash
from app.rules.book import STANDARD
from app.rules.records import Entrant
from app.system.errors import BadInput


@dataclass(frozen=True)
class Claim:
    """That a folder is the machine that played."""

    folder: Path
    entered: Entrant
    hash_matches: bool
    files: Blob


def claims_of(folders: Sequence[Path], entrants: Sequence[Entrant]) -> list[Claim]:
    """A folder stands for the machine of its name or, if it has been renamed, for those with its files."""
    claims: dict[str, Claim] = {}
    for folder in folders:
        files = snapshot.take(folder)
        named = [each for each in entrants if each.name == folder.name]
        entered = named or [each for each in entrants if each.snapshot == files.hash]
        if not entered:
            playing = ", ".join(each.name for each in entrants)
            raise BadInput(f"--rerun: no machine of this season has the name or files of {folder}. It has {playing}.")
        for each in entered:
            if claims.setdefault(each.name, claim := Claim(folder, each, _has_hash(each, files), files)).files != files:
                raise BadInput(f"--rerun: {claims[each.name].folder} and {claim.folder} both stand for {each.name}.")
    return sorted(claims.values(), key=lambda claim: claim.entered.name)


def _has_hash(entered: Entrant, files: Blob) -> bool:
    return entered.hash == machine_hash(files.hash, entered.sdk, entered.dependencies, entered.model)


def roster_for(claim: Claim, scratch: Path, *, no_sandbox: bool) -> tuple[Roster, list[str]]:
    """The machine, ready to run here, and each way in which it differs from the one that played."""
    entered, differences = claim.entered, []
    snapshot.unpack(claim.files, code := scratch / entered.name)
    roster = enrol([code], STANDARD, no_sandbox=no_sandbox)
    (local,) = roster.entrants
    sdks = (snapshot.take(path) for path in _sdk_folders(claim.folder))
    sdk = next((blob for blob in sdks if blob.hash == entered.sdk), None)
    if sdk is None:
        differences.append("another release of league_sdk")
    if local.dependencies != entered.dependencies:
        differences.append("other versions of its packages")
    entrant = msgspec.structs.replace(local, model=entered.model, sdk=sdk.hash if sdk else local.sdk)
    return Roster((entrant,), (*roster.blobs, *filter(None, [sdk])), no_sandbox), differences


def _sdk_folders(folder: Path) -> list[Path]:
    """The installed one, or an earlier release's, beside the machine or beside the folder that holds it."""
    beside = (parent / "league_sdk" for parent in folder.parents[:2])
    return [Path(league_sdk.__file__).parent, *(path for path in beside if (path / "__init__.py").is_file())]
