"""What the last update left in the folder, so that the next writes only what has changed."""

from contextlib import suppress

import msgspec

from app.publishing.folder import OWN, Folder
from league_verify.published import CONTENTS_FORMAT

_FILE = f"{OWN}/record.json"

Piece = tuple[int, str]
"""The size that its last line reaches, and its hash."""


class Contents(msgspec.Struct):
    """`published.json`, which docs/reference/ledger.md defines."""

    published: int = CONTENTS_FORMAT
    files: dict[str, str] = {}
    lists: dict[str, list[Piece]] = {}

    def hashes(self) -> set[str]:
        return {*self.files.values(), *(digest for pieces in self.lists.values() for _, digest in pieces)}


class SeasonMark(msgspec.Struct):
    size: int
    root: bytes
    version: str


class Record(msgspec.Struct):
    league: str | None = None
    frame: str = ""  # a digest of what is on every page: when it changes, all are written again
    seasons: dict[int, SeasonMark] = {}
    changing: dict[str, str] = {}  # the version of each page that may yet change, by address
    files: list[str] | None = None  # all that the publisher wrote, but for the log's. Any other is the operator's
    obsolete: list[str] = []  # removed after this record was written, unless the update was cut short
    top_pages: list[str] = []  # release 1.1.0 listed only these
    archives: dict[int, list[str]] = {}  # the files of each ended season's
    contents: Contents = msgspec.field(default_factory=Contents)
    retired: dict[str, float] = {}  # when each of the log's files stopped being listed

    def stage(self, folder: Folder) -> None:
        folder.stage(_FILE, msgspec.json.encode(self))


def read_record(folder: Folder) -> Record:
    """Without a readable one, everything is written again."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((folder.path / _FILE).read_bytes(), type=Record)
    return Record()
