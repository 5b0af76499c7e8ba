"""Who enters the next live season: the machines under `--agents`, and the operator's changes to them.

The changes are kept in the home. `roster/NAME/` is a copy of a machine that was added, and
`roster.json`, `{"version": 1, "removed": ["NAME"]}`, names the machines under `--agents` that stay out. While a copy
is being replaced, the former one is in `roster/.former/NAME/`, and stands until the new one is in place.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec

from app.installation.home import Home
from app.machines.enrolment import snapshot
from app.machines.enrolment.roster import machine_folders
from app.machines.field.entries import NO_FLAGS, FieldFlags, read_entrants
from app.machines.models.entrants import has_field
from app.rules.book import STANDARD
from app.system.errors import BadInput
from app.system.file_lock import Held, take_lock
from app.system.files import decode_text, sync_folder, write_durably

_WAIT_SECONDS = 30


class _Changes(msgspec.Struct, frozen=True):
    version: Literal[1] = 1
    removed: tuple[str, ...] = ()


def folders_for(home: Home, agents: Path | None, field: FieldFlags = NO_FLAGS) -> list[Path]:
    """By name. A machine that was added takes the place of any other of its name."""
    folders = _entered(home, agents)
    if not folders and not _has_field(field):
        raise BadInput("The next season has no machine. Enter one with `league agent add`, or check --agents.")
    return [folders[name] for name in sorted(folders)]


def _has_field(flags: FieldFlags) -> bool:
    return has_field(read_entrants(flags, need_servers=False))


@contextmanager
def unchanging(home: Home) -> Iterator[None]:
    """No machine is added or removed meanwhile."""
    try:
        lock = take_lock(home.path / "roster.lock", _WAIT_SECONDS) if home.path.is_dir() else ExitStack()
    except Held:
        raise BadInput("The roster is being read or changed by another command. Try again.") from None
    except OSError:
        lock = ExitStack()  # a home that can't be written to can't be changed either
    with lock:
        yield


def _entered(home: Home, agents: Path | None) -> dict[str, Path]:
    removed = _removed(home)
    return {name: folder for name, folder in _standing(agents).items() if name not in removed} | added(home)


def _standing(agents: Path | None) -> dict[str, Path]:
    return {folder.name: folder for folder in machine_folders(agents, may_be_empty=True)}


def added(home: Home) -> dict[str, Path]:
    copies = home.path / "roster"
    return {path.name: path for path in (*copies.glob(".former/*"), *copies.glob("[!.]*")) if path.is_dir()}


def add(home: Home, agents: Path | None, folder: Path, *, replace: bool = False) -> None:
    """Enter a copy of `folder`, which the caller has checked. A machine that was removed from `--agents` returns."""
    home.create()
    home.require_writable()
    with unchanging(home):
        _add(home, agents, folder, replace)


def _add(home: Home, agents: Path | None, folder: Path, replace: bool) -> None:
    name, entered = folder.name, _entered(home, agents)
    # Some file systems can't tell such names apart, and nor can a spectator.
    if twin := next((other for other in entered if other != name and other.lower() == name.lower()), None):
        raise BadInput(f"{name} differs from {twin}, which is entered, only by case. Rename the folder.")
    if name in entered and not replace:
        raise BadInput(f"A machine called {name} is already entered. Give --replace, or rename the folder.")
    if name not in entered and len(entered) >= STANDARD.max_machines:
        raise BadInput(f"The next season is at its limit of {STANDARD.max_machines} machines. Remove one first.")
    if any(folder.resolve() == standing.resolve() for standing in _standing(agents).values()):
        _write_removed(home, _removed(home) - {name})
        _put_copy(home, name, None)
    else:
        _put_copy(home, name, folder)


def remove(home: Home, agents: Path | None, name: str) -> None:
    entered = [folder.name for folder in folders_for(home, agents)]
    if name not in entered:
        raise BadInput(f"No machine called {name!r} is entered. The next season has {', '.join(entered)}.")
    if len(entered) == 1 and not _has_field(NO_FLAGS):
        raise BadInput(f"{name} is the only machine left, and a season needs one. Add another first.")
    home.create()
    home.require_writable()
    with unchanging(home):
        if name in _standing(agents):
            _write_removed(home, _removed(home) | {name})
        _put_copy(home, name, None)


def _put_copy(home: Home, name: str, source: Path | None) -> None:
    """By renaming, so that whenever it fails or is killed, either the former copy or the new one is whole."""
    copies = home.path / "roster"
    former = copies / ".former" / name
    former.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".", dir=copies))
    try:
        if source is not None:
            snapshot.unpack(snapshot.take(source), draft / "new")
        if (copies / name).exists():
            if former.exists():
                former.rename(draft / "older")
            (copies / name).rename(former)
        if source is not None:
            (draft / "new").rename(copies / name)
        sync_folder(copies)
        if former.exists():
            former.rename(draft / "old")
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            former.parent.rmdir()


def _removed(home: Home) -> set[str]:
    file = home.path / "roster.json"
    try:
        return set(msgspec.json.decode(decode_text(file.read_bytes()), type=_Changes).removed)
    except FileNotFoundError:
        return set()
    except OSError as error:
        raise BadInput(f"{file} can't be read: {error.strerror}. Check --home.") from None
    except msgspec.DecodeError as error:
        raise BadInput(f"{file} is damaged ({error}). Delete it, and use `league agent remove` again.") from None


def _write_removed(home: Home, names: set[str]) -> None:
    write_durably(home.path / "roster.json", msgspec.json.encode(_Changes(removed=tuple(sorted(names)))))
