"""Keeping secrets out of published folders. A host serves all that is in one, hidden or not, and may follow links."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from app.installation import environment
from app.installation.home import Home
from app.installation.legible_settings import legible_settings
from app.installation.typed_path import typed_path
from app.system.errors import BadInput

PUBLISHERS_OWN = ".publishing"
"""The publisher's folder inside a published one, by which that is known."""

BACKUP_MANIFEST = "backup.json"
SECOND_COPY_FORMAT = b"league second copy 1\n"

_SECRET_SETTINGS = ("LEAGUE_BACKUP_FOLDER", "LEAGUE_SECOND_COPY", "LEAGUE_MIRROR_KEY_FILE")
_PRIVATE_IN_HOME = ("keys", "mirror", "machines", "roster", "backups", "league.sqlite3")


def check_secrets_are_private(home: Home) -> None:
    """For any command that reads or writes the league's secrets."""
    for what, path in _secret_places(home).items():
        refuse_if_published(path, what)
    if folder := _setting("LEAGUE_PUBLISH_FOLDER"):
        refuse_secrets(folder, home)


def refuse_if_published(path: Path, what: str) -> None:
    """Whether or not `path` is there yet."""
    around, chosen = set(_places_around(path)), _setting("LEAGUE_PUBLISH_FOLDER")
    is_served = chosen is not None and not around.isdisjoint(_reachable_from(chosen))
    marked = (place for place in around if os.path.isdir(os.path.join(place, PUBLISHERS_OWN)))
    if folder := chosen if is_served else next(marked, None):
        raise BadInput(
            f"{what}, {path}, is inside the published folder {folder}, where anyone could read it. "
            "Choose another place, and move out of there what was already written."
        )


def refuse_secrets(folder: Path, home: Home) -> None:
    """Before publishing to `folder`."""
    if secret := next(_secrets_in(folder, home), None):
        raise BadInput(f"Publishing to {folder} would make {secret} public. Move that, or choose another folder.")


def _secret_places(home: Home) -> dict[str, Path]:
    places = {"The home": home.path, "The home's folder of backups": home.path / "backups"}
    places |= {name: path for name in _SECRET_SETTINGS if (path := _setting(name))}
    return places | ({"The settings file": environment.env_file()} if os.path.exists(environment.env_file()) else {})


def _secrets_in(folder: Path, home: Home) -> Iterator[Path | str]:
    holding = {place: path for path in reversed(_secret_places(home).values()) for place in _places_around(path)}
    private = tuple(os.path.realpath(home.path / name) + os.sep for name in _PRIVATE_IN_HOME)
    for place in _reachable_from(folder):
        if place in holding or (place + os.sep).startswith(private) or _is_secret_file(place):
            yield holding.get(place, place)


def _is_secret_file(path: str) -> bool:
    """A backup, a key, a settings file or a second copy that no setting names any more."""
    name = os.path.basename(path).lower()
    with suppress(OSError, zipfile.BadZipFile):
        if name.endswith(".zip") and not name.endswith(".secret.zip"):
            with zipfile.ZipFile(path) as archive:
                return BACKUP_MANIFEST in archive.namelist()
        if name.endswith(".pem") or name == "format":
            with open(path, "rb") as file:
                start = file.read(4096)
            return b"PRIVATE KEY" in start or start == SECOND_COPY_FORMAT
    return name.startswith(".env") or name.endswith(".secret.zip")


def _reachable_from(folder: Path) -> Iterator[str]:
    """The real path of the folder and of all that is in it, through links too."""
    waiting, seen = [os.path.realpath(folder)], set[str]()
    while waiting:
        if (place := waiting.pop()) in seen:
            continue
        seen.add(place)
        yield place
        with suppress(OSError), os.scandir(place) as entries:
            for entry in entries:
                if entry.is_symlink() or entry.is_dir():
                    waiting.append(os.path.realpath(entry.path) if entry.is_symlink() else entry.path)
                else:
                    yield entry.path


def _places_around(path: Path) -> Iterator[str]:
    """Its real path, and that of each folder which it is in or is reached through."""
    steps = [path.absolute(), *path.absolute().parents]
    # `site/../backups` is not reached through `site`.
    last_up = next((index for index, step in enumerate(steps) if step.name == ".."), len(steps))
    for step in steps[: last_up + 1]:
        real = Path(os.path.realpath(step))
        yield from map(str, (real, *real.parents))


def _setting(name: str) -> Path | None:
    text = legible_settings().get(name)
    return typed_path(text) if text else None
