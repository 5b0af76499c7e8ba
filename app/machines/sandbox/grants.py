"""What a machine may read besides its own files, and the check that none of it holds anything private.

Landlock can only grant, and a grant covers all that lies beneath it. So a folder that may hold installed packages,
the league and its house machines among them, is granted entry by entry.
"""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from app.installation import environment
from app.installation.home import default_path
from app.machines.runtime import PYTHON
from app.system.errors import BadInput
from app.system.files import bundled

STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__))

_SYSTEM_FILES = ("/etc/ld.so.cache", "/usr/share/zoneinfo", "/dev/urandom", "/dev/random", "/dev/zero")
_SYSTEM_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64")
_LIBRARY = re.compile(r".*\.so(\.[\d.]+)?|\w+-linux-\w+|locale|gconv")
_PACKAGES = ("site-packages", "dist-packages", "node_modules")
_SHELLS = ("sh", "dash", "bash", "ash", "zsh", "ksh", "busybox", "env")


def grants_for(program: str | None, extra: Iterable[Path] = ()) -> frozenset[str]:
    """`program` is the interpreter, or None for a binary in the machine's folder. No path here is a link."""
    return _common() | (_runtime(os.path.realpath(program)) if program else set()) | set(map(os.path.realpath, extra))


def private_paths(*more: Path) -> list[Path]:
    """What no machine may read, whichever league is being played."""
    homes = default_path("live").expanduser(), default_path("practice").expanduser()
    return [path.resolve() for path in (*more, *homes, environment.env_file())]


def check_grants(granted: frozenset[str], chosen: Iterable[Path], private: Iterable[Path]) -> None:
    """`chosen` are the operator's own grants, which must not lie inside anything private either."""
    private = [*private, bundled("agents"), Path("/proc")]
    for path in (*private, Path(tempfile.gettempdir()).resolve(), Path(__file__).resolve()):
        holders = [holder for holder in (path, *path.parents) if str(holder) in granted]
        overlap = holders or [inner for inner in chosen if path in private and inner.is_relative_to(path)]
        if overlap:
            raise BadInput(
                f"Machines would be allowed to read {overlap[0]}, and with it {path}, which is private. "
                "Keep the two apart, or narrow LEAGUE_MACHINE_READABLE."
            )


@cache
def _common() -> frozenset[str]:
    folders = {os.path.realpath(folder) for folder in (*_SYSTEM_LIBRARIES, os.path.join(sys.base_prefix, "lib"))}
    # Where the compiled part of the standard library is kept apart from the rest.
    compiled = (path for path in sys.path if os.path.basename(path) == "lib-dynload")
    return frozenset(
        {
            PYTHON,
            *map(os.path.realpath, (*_SYSTEM_FILES, *compiled)),
            *(path for folder in folders for path in _libraries(folder)),
            *_without_packages(STANDARD_LIBRARY),
        }
    )


@cache
def _runtime(program: str) -> frozenset[str]:
    """For PREFIX/bin/ruby3.1: itself, the libraries in PREFIX/lib, and PREFIX/lib/ruby* and PREFIX/share/ruby*."""
    granted = {program}
    folder, name = os.path.split(program)
    language, prefix = re.split(r"[^a-z]", name)[0], os.path.dirname(folder)
    if language in _SHELLS:
        granted |= {os.path.realpath("/bin"), os.path.realpath("/usr/bin")}  # a script may end by exec-ing one
    elif language == "java" and os.path.isfile(os.path.join(prefix, "release")):
        # A Java runtime has a folder to itself, and Linux distributions move its settings to /etc.
        granted |= {prefix, *(entry.path for entry in _entries("/etc") if entry.name.startswith("java"))}
    elif language and os.path.basename(folder) == "bin" and program != PYTHON:
        granted.update(_libraries(os.path.join(prefix, "lib")))
        for place in ("lib", "lib64", "share"):
            for entry in _entries(os.path.join(prefix, place)):
                if entry.name.startswith(language) and entry.name not in _PACKAGES:
                    granted.update(_without_packages(entry.path))
    return frozenset(granted)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """A link is left out: what it leads to is granted on its own merits, or not at all."""
    try:
        with os.scandir(os.path.realpath(folder)) as entries:
            return [entry for entry in entries if not entry.is_symlink()]
    except OSError:
        return []


def _libraries(folder: str) -> Iterator[str]:
    return (entry.path for entry in _entries(folder) if _LIBRARY.fullmatch(entry.name))


def _without_packages(folder: str) -> list[str]:
    entries = _entries(folder)
    kept = [entry.path for entry in entries if entry.name not in _PACKAGES]
    return [folder] if len(kept) == len(entries) else kept
