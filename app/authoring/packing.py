"""A machine as one file, to send to an operator.

It is a zip of the machine's folder, with no times in it. Its comment is `league machine 1 <the snapshot's hash>`, and
a file whose contents no longer give that hash is refused. A zip with no such comment, made by hand, is taken too.
"""

import re
import stat
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath, PureWindowsPath

from app.ledger.blobs import Blob
from app.machines.enrolment import snapshot
from app.machines.enrolment.manifest import FILE_NAME
from app.machines.enrolment.roster import SAFE_NAME, check_apart
from app.machines.folders import remove_tree
from app.system.errors import BadInput
from app.system.files import durable_file
from app.system.text import printable

_MARK = b"league machine 1 "
_MAX_PACKED_BYTES = 2 * snapshot.MAX_BYTES
_MAX_MEMBERS = 2 * snapshot.MAX_FILES  # folders count too
_PRIVATE = re.compile(r"\.env(rc|[._-].*)?|.+\.env|\.ipynb_checkpoints|\.(mypy|ruff)_cache|\.DS_Store")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)


def pack(folder: Path, out: Path, check: Callable[[Path], None] | None = None) -> str:
    """Gives the hash of its files, which a season's first entry will state as its `snapshot`.

    The author's secrets and tools are left out, and named on stderr. `check` gets a folder with what is left, and
    nothing is written if it raises.
    """
    left_out: list[Path] = []

    def is_private(path: Path) -> bool:
        if found := bool(_PRIVATE.fullmatch(path.name)) or snapshot.is_environment(path):
            left_out.append(path.relative_to(folder))
        return found

    files = snapshot.take(folder, is_private)
    check_apart([folder], left_out=[folder.resolve() / path for path in left_out])
    if names := ", ".join(printable(path.as_posix()) for path in left_out):
        print(f"note: these were left out, so the machine must not need them: {names}.", file=sys.stderr)
    if check:
        _check_copy(files, folder, check)
    try:
        with durable_file(out) as file, zipfile.ZipFile(file, "w") as archive:
            archive.comment = _MARK + files.hash.encode()
            for name, executable, data in snapshot.contents(files):
                member = zipfile.ZipInfo(f"{folder.name}/{name}")
                member.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
                archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    except OSError as error:
        raise BadInput(f"--out: {out} can't be written: {error.strerror}.") from None
    return files.hash


def _check_copy(files: Blob, folder: Path, check: Callable[[Path], None]) -> None:
    copy = Path(tempfile.mkdtemp(prefix="league-machine-")) / folder.name
    try:
        snapshot.unpack(files, copy)
        check(copy)
    except BadInput as error:
        raise BadInput(str(error).replace(str(copy), str(folder))) from None
    finally:
        remove_tree(copy.parent)


def unpack(packed: Path, into: Path) -> Path:
    """Gives the machine's folder, inside `into`. Nothing is written until every name and size has been checked."""
    try:
        if packed.stat().st_size > _MAX_PACKED_BYTES:
            raise _too_large(packed)
        with zipfile.ZipFile(packed) as archive:
            members = _members(packed, archive)
            root = _root(packed, list(members))
            folder = into / (root.name or packed.name.removesuffix(".zip"))
            if not SAFE_NAME.fullmatch(folder.name):
                raise BadInput(f"{packed}: {folder.name!r} can't be a machine's name. Use plain letters and digits.")
            for name, member in members.items():
                path = folder / name.relative_to(root)
                path.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as inner, path.open("xb") as file:
                    file.write(inner.read(member.file_size + 1))  # never more than was stated, and checked
                path.chmod(0o755 if member.external_attr >> 16 & 0o100 else 0o644)
            stated = archive.comment.removeprefix(_MARK) if archive.comment.startswith(_MARK) else None
    except _DAMAGE as error:
        raise BadInput(f"{packed} is not a packed machine, or is damaged ({error}). Use `league agent pack`.") from None
    except (FileExistsError, NotADirectoryError):
        raise BadInput(f"{packed} holds two files of one name. Pack it again with `league agent pack`.") from None
    except OSError as error:
        raise BadInput(f"{packed} can't be unpacked: {error.strerror}.") from None
    if stated is not None and stated != snapshot.take(folder).hash.encode():
        raise BadInput(f"{packed} was changed after it was packed. Pack it again with `league agent pack`.")
    return folder


def _too_large(packed: Path) -> BadInput:
    return BadInput(f"{packed} unpacks past the limit of {snapshot.MAX_BYTES >> 20} MB or {snapshot.MAX_FILES} files.")


def _members(packed: Path, archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    if len(archive.infolist()) > _MAX_MEMBERS:
        raise _too_large(packed)
    members = {}
    for member in archive.infolist():
        name, shown = PurePosixPath(member.filename.replace("\\", "/")), repr(member.filename[:80])
        if name.is_absolute() or ".." in name.parts or any(PureWindowsPath(part).drive for part in name.parts):
            raise BadInput(f"{packed}: {shown} would unpack outside the machine's folder.")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise BadInput(f"{packed}: {shown} is a link or a device, not a file. Copy the file in.")
        if len(name.parts) > snapshot.MAX_DEPTH + 2 or len(member.filename.encode()) > snapshot.MAX_PATH_BYTES + 41:
            raise BadInput(f"{packed}: {shown} is too long a path. Shorten it.")
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadInput(f"{packed} has a password or an unusual compression. Use `league agent pack`.")
        if name in members:
            raise FileExistsError
        if name.parts and not member.filename.endswith(("/", "\\")) and name.parts[0] != "__MACOSX":
            members[name] = member
    if len(members) > snapshot.MAX_FILES or sum(each.file_size for each in members.values()) > snapshot.MAX_BYTES:
        raise _too_large(packed)
    return members


def _root(packed: Path, names: list[PurePosixPath]) -> PurePosixPath:
    for root in (PurePosixPath(), *(PurePosixPath(name.parts[0]) for name in names[:1])):
        if root / FILE_NAME in names and all(name.parent.is_relative_to(root) for name in names):
            return root
    raise BadInput(f"{packed} must hold one machine's folder, with its {FILE_NAME}, and nothing beside it.")
