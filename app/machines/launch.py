"""Laying out a season's snapshots on disk, and working out how each machine is started."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from app.machines import snapshot
from app.machines.manifest import FILE_NAME, parse_manifest
from app.machines.roster import Roster


@dataclass(frozen=True)
class Program:
    name: str
    argv: tuple[str, ...]
    folder: Path
    environment: Mapping[str, str]
    log: Path


def lay_out(roster: Roster, season_folder: Path) -> list[Program]:
    """Scratch folders that are already there are kept: they survive restarts."""
    blobs = {blob.hash: blob for blob in roster.blobs}
    programs = []
    for entrant in roster.entrants:
        base = season_folder / entrant.name
        code, sdk, scratch = base / "code", base / "sdk", base / "scratch"
        snapshot.unpack(blobs[entrant.snapshot], code)
        snapshot.unpack(blobs[entrant.sdk], sdk / "league_sdk")
        scratch.mkdir(exist_ok=True)
        program, *arguments = parse_manifest((code / FILE_NAME).read_bytes(), entrant.name).command
        if program == "python":
            argv = (sys.executable, "-S", "-B", *arguments)
        else:
            argv = (str(code / program) if (code / program).is_file() else shutil.which(program) or program, *arguments)
        environment = {
            "LEAGUE_SCRATCH": str(scratch),
            "PATH": os.defpath,
            "PYTHONPATH": str(sdk),
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "TZ": "UTC",
        }
        programs.append(Program(entrant.name, argv, code, environment, base / "stderr.log"))
    return programs
