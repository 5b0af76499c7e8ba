"""A league's home: the folder with its database, keys and archives."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from app.installation import environment
from app.installation.legible_settings import legible_settings
from app.system.errors import BadInput

Kind = Literal["live", "practice"]
DATABASE_SETTING = "LEAGUE_DATABASE_URL"
_HOME_SETTING = "LEAGUE_HOME"


@dataclass(frozen=True)
class Home:
    path: Path
    database_url: str | None = None  # None: SQLite, in the home

    @property
    def sqlite_file(self) -> Path:
        return self.path / "league.sqlite3"

    @property
    def archives(self) -> Path:
        return self.path / "archives"

    @property
    def machines(self) -> Path:
        """Unpacked snapshots, scratch folders and logs, by season."""
        return self.path / "machines"

    @property
    def high_water_file(self) -> Path:
        return self.path / "high-water"

    def key_file(self, kind: Kind) -> Path:
        # Two keys, so that no replay is ever signed by a live league's.
        return self.path / "keys" / f"{kind}.pem"

    @property
    def has_database(self) -> bool:
        return self.database_url is not None or self.sqlite_file.is_file()

    def require_writable(self) -> None:
        """SQLite would say only that it can't open the database, or fail at the first write."""
        for path in (self.path, self.sqlite_file):
            if os.path.exists(path) and not os.access(path, os.W_OK):
                raise BadInput(
                    f"{path} is read-only for this user, and a league must write to its home. "
                    "Check its owner, its mode and how its disk is mounted, or choose another --home."
                )

    def create(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise BadInput(
                f"The home {self.path} can't be made: {error.strerror}. Choose another with --home."
            ) from None


def default_path(kind: Kind) -> Path:
    if kind == "live" and (chosen := environment.everything().get(_HOME_SETTING)):
        return Path(chosen)
    return _data_path(kind)


def legible_live_path(path: Path | None) -> Path:
    """As `live_home` finds it, even if `.env` has a bad line."""
    return (path or Path(legible_settings().get(_HOME_SETTING) or _data_path("live"))).expanduser().absolute()


def _data_path(kind: Kind) -> Path:
    data = os.environ.get("XDG_DATA_HOME") or os.environ.get("LOCALAPPDATA") or "~/.local/share"
    return Path(data) / "ai-trading-league" / kind


def live_home(path: Path | None) -> Home:
    return Home((path or default_path("live")).expanduser().absolute(), environment.everything().get(DATABASE_SETTING))


def practice_home(path: Path | None) -> Home:
    """Never takes a database address from `.env`: that file describes the live league."""
    url = environment.from_process().get(DATABASE_SETTING)
    return Home((path or default_path("practice")).expanduser().absolute(), url)


def home_to_read(path: Path | None) -> Home:
    """For commands that serve either kind: the home named, else the live one if it exists, else the practice one."""
    live, practice = live_home(path), practice_home(path)
    if path is None:
        return live if live.has_database else practice
    holds_replays = practice.sqlite_file.is_file() and not practice.key_file("live").exists()
    return practice if holds_replays else live


def home_to_publish(path: Path | None) -> Home:
    """A mistyped setting must not make the replays in the practice home public."""
    live = live_home(path)
    if path is None and environment.everything().get(_HOME_SETTING) and not live.has_database:
        raise BadInput(f"{_HOME_SETTING} is {live.path}, which holds no league. Correct it, or give --home.")
    return home_to_read(path)
