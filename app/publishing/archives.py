"""An ended season's archive, in parts if it is larger than hosts allow."""

from functools import partial
from pathlib import Path

from app.publishing.addresses import Address
from app.publishing.folder import Folder
from app.publishing.host_limits import MOST_FILE_BYTES
from app.reports.export import Export
from app.reports.season_view import SeasonView
from app.web.seasons.downloads import referees_archive
from app.web.site import Site

PART_BYTES = MOST_FILE_BYTES - (1 << 20)


def stage_archive(site: Site, view: SeasonView, folder: Folder) -> list[str]:
    """The names of its files, in order."""
    name = Address(f"/api/seasons/{view.number}/archive").file(site.language)
    if kept := referees_archive(site.home, view):
        return _stage_parts(kept, name, folder)
    with folder.scratch(Export(site.store, view.number, view.checkpoint).write_zip) as made:
        return _stage_parts(made, name, folder)


def _stage_parts(archive: Path, name: str, folder: Folder) -> list[str]:
    is_whole, names = archive.stat().st_size <= PART_BYTES, []
    with archive.open("rb") as file:
        for number, part in enumerate(iter(partial(file.read, PART_BYTES), b""), 1):
            names.append(name if is_whole else f"{name}.{number:03}")
            folder.stage(names[-1], part)
    return names
