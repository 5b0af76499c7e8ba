"""Machines' packages: installed from wheels, so that none of their code runs outside the sandbox.

Each set of versions has a folder, named by its hash. The folders are a cache: what is deleted is installed again.
"""

import logging
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

from app.installation.home import default_path
from app.machines.enrolment.requirements import normal_name
from app.machines.folders import remove_tree
from app.system.errors import BadInput
from app.system.files import write_durably

INSTALL_SECONDS = 1800


def folder_for(pins: Sequence[str]) -> Path:
    key = "\n".join([sys.implementation.cache_tag, sysconfig.get_platform(), *pins])
    return default_path("practice").expanduser().resolve().with_name("packages") / sha256(key.encode()).hexdigest()[:32]


def install(pins: Sequence[str], where: str, notify: Callable[[str], None] | None = None) -> tuple[str, ...]:
    """Returns every package that the pins bring, as `name==version`. The same pins go on giving the same list."""
    if not pins:
        return ()
    record = folder_for(pins).with_suffix(".txt")
    with suppress(FileNotFoundError):
        if dependencies := tuple(record.read_text().split()):
            restore(dependencies, where, notify)
        return dependencies
    dependencies = _install(pins, where, notify, exactly=False)
    write_durably(record, "\n".join(dependencies).encode())
    return dependencies


def restore(dependencies: Sequence[str], where: str, notify: Callable[[str], None] | None = None) -> None:
    """Make sure of the packages that an entrant recorded."""
    if dependencies and not folder_for(dependencies).is_dir():
        _install(dependencies, where, notify, exactly=True)


class Restorer:
    """Restores in the background, during a season: the other machines can't wait for it."""

    def __init__(self, dependencies: Sequence[str]) -> None:
        self._dependencies = dependencies
        self._thread: threading.Thread | None = None

    def obstacle(self) -> str | None:
        if not self._dependencies or folder_for(self._dependencies).is_dir():
            return None
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(target=self._restore, daemon=True)
            self._thread.start()
        return "its packages are being installed again"

    def _restore(self) -> None:
        try:
            restore(self._dependencies, "A machine of this season")
        except BadInput as error:
            logging.getLogger(__name__).error("%s", error)


def _install(pins: Sequence[str], where: str, notify: Callable[[str], None] | None, exactly: bool) -> tuple[str, ...]:
    if notify:
        notify(f"{where}: installing its packages, once.")
    root, draft = folder_for(pins).parent, None
    try:
        root.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=root, prefix="draft-"))
        (draft / "pins.txt").write_text("\n".join(pins))
        (draft / "packages").mkdir()
        options = ["--only-binary", ":all:", "--target", "packages", "-r", "pins.txt", *["--no-deps"] * exactly]
        done = subprocess.run(
            [*_installer(), "--quiet", *options],
            cwd=draft,
            env={name: value for name, value in os.environ.items() if not name.startswith("LEAGUE_")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=INSTALL_SECONDS,
        )
        if done.returncode:
            raise BadInput(
                f"{where}: its packages can't be installed. Each needs a wheel for Python "
                f"{sysconfig.get_python_version()} on {sysconfig.get_platform()}. {_last_words(done.stderr)}"
            )
        found = (path.stem.rpartition("-") for path in (draft / "packages").glob("*.dist-info"))
        dependencies = tuple(pins if exactly else sorted(f"{normal_name(name)}=={number}" for name, _, number in found))
        try:
            (draft / "packages").rename(folder_for(dependencies))
        except OSError:
            if not folder_for(dependencies).is_dir():  # else another process, or other pins, got there first
                raise
        return dependencies
    except subprocess.TimeoutExpired:
        raise BadInput(f"{where}: installing its packages took over {INSTALL_SECONDS // 60} minutes.") from None
    except OSError as error:
        raise BadInput(f"{where}: its packages can't be installed in {root}: {error.strerror}.") from None
    finally:
        if draft:
            remove_tree(draft)


def _installer() -> list[str]:
    if find_spec("pip"):
        return [sys.executable, "-I", "-m", "pip", "install", "--no-input", "--disable-pip-version-check"]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable, "--compile-bytecode"]
    raise BadInput(f"A machine's packages need pip or uv. Run: {sys.executable} -m ensurepip")


def _last_words(stderr: bytes) -> str:
    lines = [line.strip() for line in stderr.decode(errors="replace").splitlines() if line.strip()]
    errors = [line for line in lines if line.startswith("ERROR")] or lines
    return re.sub(r"//[^/\s]*@", "//", " ".join(line[:200] for line in errors[-3:]))  # an index may have a password
