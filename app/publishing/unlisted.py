"""Which files the publisher wrote, where no record lists them: release 1.1.0 kept no list, and one may be lost."""

import re
from collections.abc import Iterator

from app.publishing.folder import Folder
from league_verify.remote import site_path

_DOWNLOAD = re.compile(
    r"files/log/\d+/checkpoint\.size-\d+\.txt"
    r"|files/seasons/\d+/(?:archive\.zip(?:\.\d{3})?|comparison\.(?:csv|json|md)|downloads/trades\.csv)"
)
_LOG_FILE = re.compile(r"log/[0-9a-f]{2}/([0-9a-f]{64})")
_ON_EVERY_PAGE = b"static/site/published.js?v="


def recognised_files(folder: Folder) -> Iterator[str]:
    yield from filter(_DOWNLOAD.fullmatch, folder.names_in("files"))
    for name in folder.names_in("seasons"):
        has_a_pages_name = site_path(f"/{name}") == ""
        if has_a_pages_name and (not name.endswith(".html") or _ON_EVERY_PAGE in (folder.path / name).read_bytes()):
            yield name


def log_hashes(folder: Folder) -> set[str]:
    return {found[1] for found in map(_LOG_FILE.fullmatch, folder.names_in("log")) if found}
