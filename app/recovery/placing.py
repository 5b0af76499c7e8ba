"""Putting an unpacked backup in a home's place. Whatever it displaces is moved aside, never deleted."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from app.installation.home import Home
from app.ledger.checkpoints import Signer
from app.ledger.database import Database
from app.ledger.high_water import HighWater
from app.ledger.store import Store
from app.mirror.files import restore_journal
from app.recovery.backups import JOURNAL, KEPT, files_under
from app.recovery.transfer import copy_rows
from app.system.errors import BadInput
from app.system.files import sync_folder


def abandoned_file(home: Home) -> Path:
    return home.high_water_file.with_suffix(".abandoned")


def is_new_sqlite(database: Database) -> bool:
    """Connecting would make the file."""
    return database.is_sqlite and not Path(database.name).exists()


def is_occupied(home: Home, database: Database) -> bool:
    if database.is_sqlite:
        return not is_new_sqlite(database) or home.key_file("live").exists()
    return home.key_file("live").exists() or (database.revision() is not None and bool(Store(database).seasons()))


def put_in_place(draft: Home, home: Home, database: Database, signer: Signer, aside: Path) -> list[str]:
    """Gives what the operator should know. Cut short at any point, it leaves a league that refuses to sign."""
    while aside.exists():
        aside = aside.with_name(aside.name + "+")
    warnings = []
    _move_strangers_aside(home, signer, aside)
    _bring_missing_files(draft, home)
    if (draft.path / JOURNAL).exists() and restore_journal(home, (draft.path / JOURNAL).read_bytes()):
        warnings.append(
            "The mirror's journal is the backup's, so the mirror starts halted. Compare the real account with "
            "`league mirror status`, and set the PIN and pair the phones again."
        )
    _replace_database(draft, database, aside)
    if aside.exists():
        warnings.append(f"What was replaced is in {aside}. It may hold secrets; delete it when you are sure.")
    return warnings


def _move_strangers_aside(home: Home, signer: Signer, aside: Path) -> None:
    """What belongs to another league than the signer's, and a key that can't be read."""
    key = _public_key(home)
    kept = (home.high_water_file, abandoned_file(home), HighWater(home.high_water_file).log_file)
    records = [path for path in kept if path.exists()]
    _move([path for path in records if signer.own_checkpoint(path.read_bytes()) is None], home.path, aside)
    if key not in (None, signer.public_key):
        _move([path for name in KEPT for path in files_under(home.path / name)], home.path, aside)
    elif key is None:
        _move(files_under(home.key_file("live")), home.path, aside)


def _bring_missing_files(draft: Home, home: Home) -> None:
    for name in (name for name in KEPT if name != JOURNAL):
        saved, standing = list(files_under(draft.path / name)), list(files_under(home.path / name))
        if name in ("keys", "archives"):
            saved = [path for path in saved if not (home.path / path.relative_to(draft.path)).exists()]
        elif standing:
            continue
        _move(saved, draft.path, home.path)


def _replace_database(draft: Home, database: Database, aside: Path) -> None:
    if database.is_sqlite:
        database.close()
        file = Path(database.name)
        _move([path for end in ("", "-wal", "-shm") for path in files_under(Path(f"{file}{end}"))], file.parent, aside)
        _move_file(draft.sqlite_file, file)
    else:
        with closing(Database(draft)) as source:
            copy_rows(source, database)


def _public_key(home: Home) -> bytes | None:
    try:
        return Signer.load(home.key_file("live")).public_key
    except BadInput:
        return None


def _move(paths: Iterable[Path], old_root: Path, new_root: Path) -> None:
    # File by file: in a container, a folder of the home may be a volume.
    for path in list(paths):
        new_root.mkdir(exist_ok=True, mode=0o700)
        _move_file(path, new_root / path.relative_to(old_root))


def _move_file(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    shutil.move(path, target)
    sync_folder(target)  # a move to another disk is a copy
    sync_folder(target.parent)
