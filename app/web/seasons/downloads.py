"""A season's archive, and each file in it."""

import io
import threading
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Annotated, Any
from weakref import WeakValueDictionary

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse

from app.installation.home import Home
from app.reports.export import Export, ExportFile, archive_name
from app.reports.season_view import SeasonView
from app.web.caching import IMMUTABLE
from app.web.public import SeasonNumber, ThePublic
from app.web.shared_file import SharedFile
from app.web.site import Site
from app.web.typed import gives, reply

router = APIRouter(prefix="/api/seasons/{season}", tags=["downloads"])

_TYPES = {"jsonl": "application/jsonl", "json": "application/json", "csv": "text/csv", "zip": "application/zip"}
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Download:
    name: str
    url: str


@dataclass(frozen=True)
class Downloads:
    archive: Download
    files: list[Download]


class Archives:
    """The referee's archive where there is one. Anything else is written to a temporary file when it is asked for."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # A file is shared while anyone reads it, so slow readers can't fill the disk. The latest of each kind is kept.
        self._built: WeakValueDictionary[tuple[bytes, ExportFile | None], SharedFile] = WeakValueDictionary()
        self._latest: dict[ExportFile | None, SharedFile] = {}

    def open(self, site: Site, view: SeasonView, name: ExportFile | None = None) -> IO[bytes]:
        """One file of the export, or the whole archive."""
        if name is None and (path := referees_archive(site.home, view)):
            return path.open("rb")
        export, note = Export(site.store, view.number, view.checkpoint), view.checkpoint.note
        if name == ExportFile.COSIGNATURES:  # it grows while the checkpoint stays the same
            return io.BytesIO(b"".join(export.pieces(name)))
        with self._lock:
            write = (lambda file: file.writelines(export.pieces(name))) if name else export.write_zip
            built = self._built[note, name] = self._latest[name] = self._built.get((note, name)) or SharedFile(write)
            return built.open()


def referees_archive(home: Home, view: SeasonView) -> Path | None:
    path = home.archives / archive_name(view.number)
    with suppress(OSError, KeyError, zipfile.BadZipFile):
        if _checkpoint_in(path, path.stat().st_mtime_ns) == view.checkpoint.note:
            return path
    return None


@lru_cache(100)
def _checkpoint_in(path: Path, modified: int) -> bytes:
    """Kept, since opening an archive reads the name of every conversation in it."""
    with zipfile.ZipFile(path) as archive:
        return archive.read(ExportFile.CHECKPOINT)


async def _archives(request: Request) -> Archives:
    state = request.app.state
    if not hasattr(state, "archives"):
        state.archives = Archives()
    archives: Archives = state.archives
    return archives


TheArchives = Annotated[Archives, Depends(_archives)]


def _one_of(*kinds: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {kind: {} for kind in kinds}}}


@router.get("/downloads", responses=gives(Downloads))
def list_downloads(public: ThePublic, season: SeasonNumber) -> Response:
    """Where the season's files are."""
    base = f"/api/seasons/{public.season(season).number}"
    files = [Download(name.value, f"{base}/downloads/{name}") for name in ExportFile]
    return reply(Downloads(Download(archive_name(season), f"{base}/archive"), files))


@router.get("/archive", response_class=StreamingResponse, responses=_one_of("application/zip"))
def get_archive(public: ThePublic, archives: TheArchives, season: SeasonNumber) -> Response:
    """The whole season up to its latest checkpoint, as the zip file that `league verify` checks."""
    view = public.season(season)
    return _attachment(view, archive_name(season), archives.open(public.site, view))


@router.get(
    "/downloads/{name}",
    response_class=StreamingResponse,
    responses=_one_of("application/jsonl", "application/json", "text/csv", "text/plain"),
)
def get_file(public: ThePublic, archives: TheArchives, season: SeasonNumber, name: ExportFile) -> Response:
    """One file of the export."""
    view = public.season(season)
    return _attachment(view, f"season-{season}-{name}", archives.open(public.site, view, name))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK):
            yield chunk


def _attachment(view: SeasonView, name: str, file: IO[bytes]) -> Response:
    size, chunks = file.seek(0, io.SEEK_END), _chunks(file)
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Length": str(size),
        "ETag": f'W/"{view.checkpoint.root.hex()[:24]}-{size}"',
        "Cache-Control": IMMUTABLE if view.is_over else "no-cache",
    }
    return StreamingResponse(chunks, headers=headers, media_type=_TYPES.get(name.rpartition(".")[2], "text/plain"))
