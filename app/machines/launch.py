"""Laying out a season's snapshots on disk, and working out how each machine is started."""

import logging
import os
import py_compile
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from app.installation.home import Home
from app.ledger.blobs import Blob
from app.machines import runtime
from app.machines.base import HISTORY_CANDLES
from app.machines.enrolment import packages, snapshot
from app.machines.enrolment.manifest import FILE_NAME, parse_manifest
from app.machines.enrolment.roster import Roster
from app.machines.sandbox import support
from app.machines.sandbox.chosen_limits import load_limits
from app.machines.sandbox.grants import check_grants, grants_for, private_paths
from app.machines.sandbox.limits import Limits
from app.machines.sandbox.ruleset import Sandbox
from app.rules.records import Entrant
from app.system.errors import BadInput
from app.system.text import printable

_LOG = "stderr.log"
_TAIL_BYTES = 16 << 10
BASE_ENVIRONMENT = {
    "PATH": os.pathsep.join((os.path.dirname(runtime.PYTHON), os.defpath)),
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    # One thread for arithmetic gives the same sums on any host, and each further one reserves address space.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "JOBLIB_MULTIPROCESSING": "0",
    "GOMAXPROCS": "2",
    "MALLOC_ARENA_MAX": "2",
    "OPENSSL_CONF": os.devnull,  # Node stops if it is refused the system's
    **{name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},  # Windows starts nothing without it
}
if (_libraries := os.path.join(sys.base_prefix, "lib")) in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
    BASE_ENVIRONMENT["LD_LIBRARY_PATH"] = _libraries  # some builds of Python don't find their own library


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    log: Path
    argv: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    sandbox: Sandbox | None = None
    obstacle: Callable[[], str | None] = lambda: None  # why it can't be started now, in words that can be public
    history_candles: int = HISTORY_CANDLES


def log_path(home: Home, season: int, name: str) -> Path:
    """What the machine wrote to standard error."""
    return home.machines / str(season) / name / _LOG


def log_tail(path: Path, lines: int = 20) -> str:
    """The end of a log, with nothing in it that a terminal would obey."""
    try:
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
            kept = file.read().decode(errors="replace").splitlines()[-lines:]
    except OSError:
        return ""
    return "\n".join("\t".join(map(printable, line[:400].split("\t"))) for line in kept)


def lay_out(roster: Roster, season_folder: Path, private: Sequence[Path] = ()) -> list[Program]:
    """Scratch folders that are already there are kept: they survive restarts.

    A machine that can no longer run, as when its interpreter was uninstalled, fails alone when it is started.
    """
    blobs, limits = {blob.hash: blob for blob in roster.blobs}, load_limits()
    private, programs, season_folder = private_paths(season_folder, *private), [], season_folder.resolve()
    sdk_folder = cache(lambda digest: _unpack_sdk(blobs[digest], season_folder))
    for entrant in roster.entrants:
        base = season_folder / entrant.name
        base.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            programs.append(_program(entrant, blobs[entrant.snapshot], sdk_folder(entrant.sdk), base, limits, private))
        except (BadInput, runtime.NotThere) as error:
            programs.append(unstartable(entrant.name, season_folder, error))
    return programs


def unstartable(name: str, season_folder: Path, error: Exception) -> Program:
    logging.getLogger(__name__).error("%s can't be started: %s", name, error)
    base = season_folder / name
    return Program(name, base, base / _LOG, obstacle=lambda: "this server can't run it")


def _unpack_sdk(sdk: Blob, season_folder: Path) -> Path:
    """Once for all that run with it, and compiled, since no machine may write beside it."""
    folder = season_folder / f".sdk-{sdk.hash[:16]}"  # no machine's name starts with a dot
    snapshot.unpack(sdk, folder / "league_sdk")
    for source in folder.glob("league_sdk/*.py"):
        compiled = source.parent / "__pycache__" / f"{source.stem}.{sys.implementation.cache_tag}.pyc"
        py_compile.compile(str(source), str(compiled), optimize=0, quiet=2)
    return folder


def _program(entrant: Entrant, files: Blob, sdk: Path, base: Path, limits: Limits, private: list[Path]) -> Program:
    code, scratch = base / "code", base / "scratch"
    snapshot.unpack(files, code)
    scratch.mkdir(exist_ok=True)
    manifest = parse_manifest((code / FILE_NAME).read_bytes(), entrant.name)
    command = runtime.resolve(manifest.command, lambda name: snapshot.read_file(files, name))
    program, *arguments = command.argv
    if command.own:
        program = str(code / program)
        if os.name == "posix":
            os.chmod(program, 0o555)  # a zip file may have lost the mode
    libraries = [sdk, packages.folder_for(entrant.dependencies)] if entrant.dependencies else [sdk]

    sandbox = None
    if entrant.isolation != support.NONE:
        if not (offered := support.isolation()).available:
            raise BadInput(f"its season promises a sandbox, and {offered.detail}. {offered.remedy}")
        readable = grants_for(None if command.own else program, (code, *libraries, *limits.readable))
        check_grants(readable, limits.readable, private)
        sandbox = Sandbox(readable, scratch, limits)
    environment = {
        **BASE_ENVIRONMENT,
        **manifest.environment,
        **dict.fromkeys(("LEAGUE_SCRATCH", "HOME", "TMPDIR"), str(scratch)),
        "PYTHONPATH": os.pathsep.join(map(str, libraries)),
    }
    if os.path.basename(program) == "java":  # left alone, it reserves gigabytes of address space
        sizes = f"-Xmx{limits.memory_mb // 4}m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=64m"
        environment["JAVA_TOOL_OPTIONS"] = f"{sizes} -XX:ActiveProcessorCount=1 -XX:-UsePerfData"
    obstacle = packages.Restorer(entrant.dependencies).obstacle
    obstacle()  # so that packages which were lost are on their way before the hour
    argv = program, *arguments
    return Program(entrant.name, code, base / _LOG, argv, environment, sandbox, obstacle, manifest.history_candles)
