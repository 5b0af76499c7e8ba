"""A machine's folder from wherever its author has it: a folder, a packed file or a git repository."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.authoring.packing import unpack
from app.machines.enrolment import snapshot
from app.machines.enrolment.manifest import FILE_NAME
from app.machines.enrolment.roster import SAFE_NAME
from app.machines.folders import remove_tree
from app.system.errors import BadInput
from app.system.text import excerpt

CLONE_SECONDS = 300
_ADDRESS = re.compile(r"(?:git\+)?(?P<url>(?:(?:https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:)[^#]+)(?:#(?P<ref>.*))?")
_PASSWORD = re.compile(r"(?<=://)[^/@\s]*@")


@contextmanager
def machine_from(source: str, name: str | None = None) -> Iterator[Path]:
    """The folder lasts as long as the block. With `name`, it is called that."""
    if name is not None and not SAFE_NAME.fullmatch(name):
        raise BadInput(f"--name: {name!r} can't be a machine's name. Use 1 to 40 plain letters, digits and dashes.")
    path, place = Path(source), Path(tempfile.mkdtemp(prefix="league-machine-"))
    try:
        if address := _ADDRESS.fullmatch(source):
            folder = _clone(address["url"], address["ref"], place, name)
        elif path.is_file():
            folder = unpack(path, place)
        elif path.is_dir():
            folder = path.resolve() if path.name in ("", "..") else path
        else:
            raise BadInput(
                f"{_PASSWORD.sub('', source)} is not a folder, a packed machine or a git address. "
                "Give one, or make a machine with `league agent new`."
            )
        if name not in (None, folder.name):
            snapshot.unpack(snapshot.take(folder), folder := place / ".named" / str(name))
        yield folder
    finally:
        remove_tree(place)


def _clone(url: str, ref: str | None, place: Path, name: str | None) -> Path:
    shown = _PASSWORD.sub("", url)
    name = name or re.split(r"[/:]", url.rstrip("/"))[-1].removesuffix(".git")
    if not SAFE_NAME.fullmatch(name):
        raise BadInput(f"{shown} doesn't end in a machine's name. Give one with --name.")
    # No history, no submodules and no hooks: nothing of the repository's is run.
    command = ["git", "clone", "--quiet", "--depth=1", "--template=", "--config=core.autocrlf=false"]
    command += [*([f"--branch={ref}"] if ref else []), "--", url, str(place / name)]
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        try:
            git = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stderr=said, start_new_session=True
            )
        except FileNotFoundError:
            raise BadInput(
                "Git is not installed here. Install it, or ask for a file from `league agent pack`."
            ) from None
        if _watch(git, place, shown):
            said.seek(0)
            raise BadInput(f"{shown} can't be cloned: {excerpt(_PASSWORD.sub('', said.read(2000)).strip())}")
    if not (place / name / FILE_NAME).is_file():
        raise BadInput(f"{shown} has no {FILE_NAME} at its top. Ask for a file from `league agent pack`.")
    return place / name


def _watch(git: "subprocess.Popen[bytes]", place: Path, shown: str) -> int:
    """Its exit code. It is stopped if it takes too long, or fetches far more than a machine may hold."""
    until = time.monotonic() + CLONE_SECONDS
    try:
        while time.monotonic() < until:
            with suppress(subprocess.TimeoutExpired):
                return git.wait(0.2)
            with suppress(OSError):  # git renames its files as it goes
                sizes = [path.lstat().st_size for path in place.rglob("*")]
                if sum(sizes) > 3 * snapshot.MAX_BYTES or len(sizes) > 3 * snapshot.MAX_FILES:
                    raise BadInput(
                        f"{shown} is over the limit of {snapshot.MAX_BYTES >> 20} MB or {snapshot.MAX_FILES} files."
                    )
        raise BadInput(f"{shown} was not cloned within {CLONE_SECONDS} seconds. Try again.")
    finally:
        if git.poll() is None:
            os.killpg(git.pid, signal.SIGKILL) if os.name == "posix" else git.kill()
            git.wait()
