"""A report's folder, and the reports that a league keeps in its home, under `reports/`, for its site."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from app.installation.home import Home
from app.system.errors import BadInput
from app.system.files import write_durably

PAGE, RESULT, STUDY = "index.html", "result.json", "experiment"
MAX_BYTES = 5_000_000
_TABLES = ("leaderboard", "runs", "pairs", "predictions", "windows", "entrants")
_FIGURES = ("returns", "pairs", "predictions-wider", "predictions-up")
FILES = frozenset(
    [PAGE, RESULT, "summary.md"]
    + [f"{name}.{kind}" for name in _TABLES for kind in ("md", "csv")]
    + [f"{name}.{kind}" for name in _FIGURES for kind in ("svg", "png")]
)
_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "desktop.ini"}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")


class About(msgspec.Struct, frozen=True):
    """What a site shows of a report's `result.json`."""

    study: str
    title: str
    findings: list[str]


@dataclass(frozen=True)
class KeptReport:
    name: str
    folder: Path
    about: About

    def files(self) -> dict[str, Path]:
        return {path.name: path for path in sorted(self.folder.iterdir()) if path.name in FILES}


def check_out(out: Path) -> None:
    """It must be new, empty, or an earlier report."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        held = {path.name for path in out.iterdir()} - _FILE_MANAGERS
        write_durably(probe := out / ".writable", b"")
        probe.unlink()
    except OSError as error:
        raise BadInput(f"--out: {out} can't be written: {error.strerror}.") from None
    if others := held - FILES if _about(out) else held:
        raise BadInput(f"--out: {out} holds {min(others)}, which is not from a report. Choose a new or empty folder.")


def write_folder(out: Path, files: Mapping[str, bytes]) -> None:
    """In place of any earlier report's files."""
    try:
        for name, data in files.items():
            write_durably(out / name, data)
        for name in FILES - files.keys():
            (out / name).unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(
            f"{out} can't be written: {error.strerror}. The same command resumes, and pays nothing twice."
        ) from None


def keep(home: Home, folder: Path) -> None:
    """A copy, under the folder's own name, in place of any of that name."""
    name, about = folder.resolve().name, _about(folder)
    if about is None:
        raise BadInput(f"--report: {folder} holds no report. Give the --out of a `league experiment`.")
    if not _NAME.fullmatch(name):
        raise BadInput(f"--report: {name!r} becomes part of an address. Rename it with letters, digits and dashes.")
    paths = KeptReport(name, folder, about).files()
    if (
        any(path.is_symlink() for path in paths.values())
        or sum(path.stat().st_size for path in paths.values()) > MAX_BYTES
    ):
        raise BadInput(
            f"--report: {folder} holds a link, or is over {MAX_BYTES:,} bytes, so it is not as it was written."
        )
    write_folder(home.path / "reports" / name, {file: path.read_bytes() for file, path in paths.items()})


def withdraw(home: Home, name: str) -> None:
    kept = kept_reports(home)
    if name not in kept:
        raise BadInput(f"--remove-report: there is no {name!r}. The site has {', '.join(kept) or 'no reports'}.")
    write_folder(kept[name].folder, {})
    with suppress(OSError):
        kept[name].folder.rmdir()


def kept_reports(home: Home) -> dict[str, KeptReport]:
    folders = sorted(path for path in (home.path / "reports").glob("*") if _NAME.fullmatch(path.name))
    return {path.name: KeptReport(path.name, path, about) for path in folders if (about := _about(path))}


def _about(folder: Path) -> About | None:
    with suppress(OSError, msgspec.DecodeError):
        about = msgspec.json.decode((folder / RESULT).read_bytes(), type=About)
        return about if about.study == STUDY else None
    return None
