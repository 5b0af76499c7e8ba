"""Backups: one zip file, safe to make while the league runs.

    backup.json       {"format": 1, "secret": true, "created", "release", "league"}
    SECRET.txt        a warning for whoever opens it
    league.sqlite3    the database, snapshots included; in this form whichever kind it came from
    keys/ archives/ mirror/journal.jsonl roster/ roster.json schedule.json    as in the home

The high-water record is never in one: restored together with the database, it could notice nothing.
"""

import re
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import msgspec

from app import __version__
from app.installation.home import Home
from app.installation.published_folders import BACKUP_MANIFEST, refuse_if_published
from app.ledger.database import REVISIONS, Database
from app.ledger.store import Store
from app.recovery.transfer import check_trees, copy_rows
from app.system.disk import require_room, share_room
from app.system.errors import BadInput, CheckFailed
from app.system.files import durable_file

FORMAT = 1
JOURNAL = "mirror/journal.jsonl"
KEPT = ("keys", "archives", JOURNAL, "roster", "roster.json", "schedule.json", "reports")
"""What a backup takes from the home. Not the mirror's PIN and phones: an old copy would revive revoked ones."""

_DATABASE = "league.sqlite3"
_WARNING = (
    "SECRET. This backup holds the league's signing key, the machines' code and the mirror's journal.\n"
    "Whoever has it can sign as the league. Never publish it. Bring it back only with `league restore`.\n"
)
_NAME = re.compile(r"league-(\d{8}T\d{6}Z)(\.scheduled)?\.secret\.zip")
_TIME = "%Y%m%dT%H%M%SZ"
_DRAFT = ".backup-draft-"


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    secret: bool = True
    created: datetime
    release: str
    league: str | None  # its id, once a season has opened


def name_for(time: datetime, *, scheduled: bool = False) -> str:
    return f"league-{time.astimezone(UTC):{_TIME}}{'.scheduled' if scheduled else ''}.secret.zip"


def listed(folder: Path, *, scheduled_only: bool = False) -> list[tuple[datetime, Path]]:
    """Oldest first."""
    matches = ((_NAME.fullmatch(path.name), path) for path in folder.glob("league-*.zip"))
    return sorted(
        (datetime.strptime(match[1], _TIME).replace(tzinfo=UTC), path)
        for match, path in matches
        if match and (match[2] or not scheduled_only)
    )


def make_backup(home: Home, path: Path, now: datetime) -> Path:
    """The file appears whole or not at all, and only if its ledger gives the roots that were signed."""
    if not home.has_database or not home.key_file("live").exists():
        raise BadInput(f"{home.path} holds no live league to back up. Check --home.")
    if path.exists():
        raise BadInput(f"{path} is already there. Choose another name.")
    if any(path.resolve().is_relative_to(home.path.resolve() / name) for name in KEPT):
        raise BadInput(f"{path.parent} is itself backed up, and may be public. Choose another folder.")
    refuse_if_published(path, "The backup")
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        _sweep_drafts(path.parent)
        if share_room(path.parent, home.path):
            require_room(path.parent, _most_bytes(home), "it")
        with (
            tempfile.TemporaryDirectory(prefix=_DRAFT, dir=path.parent) as folder,
            durable_file(path, mode=0o600, drafts=Path(folder)) as draft,
        ):
            _write(home, Home(Path(folder)), draft, now)
    except OSError as error:
        raise CheckFailed(f"The backup failed at {error.filename or path}: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise CheckFailed(f"The backup failed: {error}. Check the disks of {home.path} and {path.parent}.") from None
    return path


def unpack(backup: Path, folder: Path) -> Manifest:
    """Into `folder`, laid out as a home."""
    try:
        with zipfile.ZipFile(backup) as archive:
            if BACKUP_MANIFEST not in archive.namelist():
                hint = " A season's archive goes after --from." if "ledger.jsonl" in archive.namelist() else ""
                raise BadInput(f"{backup} is not a backup of a league.{hint}")
            described = msgspec.json.decode(archive.read(BACKUP_MANIFEST))
            if described["format"] > FORMAT:
                raise BadInput(f"{backup} was made by a newer release. Upgrade the league.")
            if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(folder).free:
                raise BadInput(f"There is no room to unpack {backup} in {folder.parent}. Free some disk space.")
            archive.getinfo(_DATABASE), archive.getinfo("keys/live.pem")
            for member in archive.infolist():
                _extract(archive, member, folder)
            return msgspec.convert(described, Manifest)
    except (zipfile.BadZipFile, zlib.error, msgspec.MsgspecError, EOFError, LookupError, TypeError) as error:
        raise BadInput(f"{backup} is damaged, or is not a backup ({error}). Try an earlier one.") from None
    except OSError as error:
        raise BadInput(f"{error.filename or backup} can't be used: {error.strerror}.") from None


def files_under(path: Path) -> Iterator[Path]:
    """Ordinary files only. A folder that can't be read is an error, not an empty folder."""
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from files_under(child)
    elif path.is_file():
        yield path


def is_anothers(backup: Path, home: Home) -> bool:
    """Whether it holds another league's key than the home's."""
    try:
        with zipfile.ZipFile(backup) as archive:
            return archive.read("keys/live.pem") != home.key_file("live").read_bytes()
    except (OSError, zipfile.BadZipFile, zlib.error, KeyError):
        return False


def _most_bytes(home: Home) -> int:
    """The database is copied, and then packed beside its copy."""
    with closing(Database(home)) as database:
        if database.is_sqlite:
            copy = sum(path.stat().st_size for end in ("", "-wal") for path in files_under(Path(database.name + end)))
        else:
            with database.reading() as connection:
                copy = connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar_one()
    return 2 * copy + sum(path.stat().st_size for name in KEPT for path in files_under(home.path / name))


def _write(home: Home, copy: Home, draft: BinaryIO, now: datetime) -> None:
    _copy_database(home, copy)
    with closing(Store(Database(copy))) as store:
        identity = store.identity()
        try:
            check_trees(store)
        except CheckFailed as error:
            damage = str(error).partition(" is damaged: ")[2]
            raise CheckFailed(f"No backup was made, because the database is damaged: {damage}") from None
    manifest = Manifest(format=FORMAT, created=now, release=__version__, league=identity.id if identity else None)
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False) as archive:
        archive.comment = _WARNING.encode()
        archive.writestr(BACKUP_MANIFEST, msgspec.json.encode(manifest))
        archive.writestr("SECRET.txt", _WARNING)
        archive.write(copy.sqlite_file, _DATABASE)
        for path in (path for name in KEPT for path in files_under(home.path / name)):
            _add_file(archive, path, path.relative_to(home.path).as_posix())


def _copy_database(home: Home, copy: Home) -> None:
    with closing(Database(home)) as source:
        revision = source.revision()
        if revision is None:
            raise BadInput(f"{source.name} holds no league to back up. Check LEAGUE_DATABASE_URL.")
        if source.is_sqlite:
            _copy_sqlite(Path(source.name), copy.sqlite_file)
        elif revision != REVISIONS[-1]:
            raise BadInput(f"{source.name} is from an earlier release. Back it up with that one, before upgrading.")
        else:
            with Store.open(copy) as store:
                copy_rows(source, store.database)


def _copy_sqlite(source: Path, target: Path) -> None:
    # Copying the file would miss what is still in the write-ahead log.
    with closing(sqlite3.connect(source, timeout=30)) as live, closing(sqlite3.connect(target)) as copy:
        live.backup(copy)


def _add_file(archive: zipfile.ZipFile, path: Path, name: str) -> None:
    try:
        archive.write(path, name)
    except FileNotFoundError:
        return  # a draft that has been renamed since it was listed


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> None:
    parts = PurePosixPath(member.filename).parts
    if member.is_dir() or not any(PurePosixPath(*parts).is_relative_to(name) for name in (*KEPT, _DATABASE)):
        return
    path = folder.joinpath(*parts)
    if ".." in parts or not path.resolve().is_relative_to(folder.resolve()):
        raise zipfile.BadZipFile(f"{member.filename!r} leads out of the home")
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    # Whether a machine's file can be run is part of its hash.
    mode = 0o444 if parts[0] == "archives" else 0o600 | (member.external_attr >> 16) & 0o100
    with archive.open(member) as packed, durable_file(path, mode=mode) as file:
        shutil.copyfileobj(packed, file)


def _sweep_drafts(folder: Path) -> None:
    """Those that a crash left."""
    for draft in folder.glob(f"{_DRAFT}*"):
        if datetime.now(UTC) - datetime.fromtimestamp(draft.stat().st_mtime, UTC) > timedelta(hours=6):
            shutil.rmtree(draft, ignore_errors=True)
