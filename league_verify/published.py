"""The log of a site that `league publish` wrote as plain files, read as if its API had answered.

One file, `published.json`, names all the others by their hashes, so whoever has read it sees one moment of the league.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from hashlib import sha256
from urllib.parse import parse_qs

from league_verify.encoding import Entry, integer, list_of, map_of, matching, misfit
from league_verify.faults import Fault, UsageError
from league_verify.limits import MAX_BLOB_BYTES
from league_verify.sources import document_in

CONTENTS_FILE = "published.json"
CONTENTS_FORMAT = 2
BLOBS_ROUTE = "/api/log/blobs/"

_PACKED_HEADING = re.compile(rb"([0-9a-f]{1,64}) ([0-9]{1,9})\n")
_IS_FILE_HASH = matching("[0-9a-f]{64}")
_CONTENTS_SHAPES = {
    "files": map_of(_IS_FILE_HASH),
    "lists": map_of(
        list_of(lambda one: type(one) is list and len(one) == 2 and integer(1)(one[0]) and _IS_FILE_HASH(one[1]))
    ),
}


def file_of_hash(digest: str) -> str:
    return f"log/{digest[:2]}/{digest}"


def unpacked(pack: bytes) -> dict[str, bytes]:
    """Blobs by their hashes, and the entries that name them by their numbers."""
    found, place = {}, 0
    while heading := _PACKED_HEADING.match(pack, place):
        place = heading.end() + int(heading[2])
        found[heading[1].decode()] = pack[heading.end() : place]
    if place != len(pack):
        raise Fault("site", None, "a pack of blobs is malformed")
    return found


class PublishedLog:
    """`fetch` gives the file at a path that begins with "/". Every method raises `Fault` for a damaged site."""

    def __init__(self, contents: Entry, fetch: Callable[[str], bytes], count: Callable[[int], object] = int) -> None:
        """`count` is told how many bytes each piece holds, once it is decompressed."""
        if integer(CONTENTS_FORMAT + 1)(contents.get("published")):
            raise UsageError("The site was published in a later format than this program knows. Upgrade it.")
        if name := misfit(contents, _CONTENTS_SHAPES):
            raise Fault("site", None, f"{CONTENTS_FILE} has no usable {name}")
        self._files: dict[str, str] = contents["files"]
        self._lists: dict[str, list[tuple[int, str]]] = contents["lists"]
        self._fetch, self._count, self._is_first_format = fetch, count, contents.get("published") == 1
        self._pack: dict[str, bytes] = {}  # the one last opened
        self._opened: set[str] = set()
        self._pack_of: dict[str, str] = {}  # each blob of those

    def has(self, route: str) -> bool:
        return route in self._files

    def answer(self, address: str) -> bytes:
        """What the API would answer. A list gives one piece at a time, and nothing once `after` is past its end."""
        route, _, query = address.partition("?")
        if route in self._files:
            return self._file(self._files[route])
        after = int(parse_qs(query).get("after", ["0"])[0])
        digest = next((digest for last, digest in self._pieces(route) if last > after), None)
        lines = self._piece(digest).split(b"\n")[:-1] if digest else []
        sizes = (document_in(line, f"a line of {route}").get("size") for line in lines)
        return b"".join(line + b"\n" for line, size in zip(lines, sizes, strict=True) if not integer(0, after)(size))

    def entries(self, season: int, start: int, end: int) -> Iterator[bytes]:
        """Without their newlines."""
        first = 0
        for last, digest in self._pieces(f"/api/log/{season}/entries"):
            if first < end and last > start:
                *lines, rest = self._piece(digest).split(b"\n")
                if rest or len(lines) != last - first:
                    raise Fault("site", first, f"{file_of_hash(digest)} does not hold entries {first} to {last - 1}")
                yield from lines[max(start - first, 0) : end - first]
            first = last
        if first < end:
            raise Fault("site", first, "the site has signed this entry, and does not serve it")

    def blob(self, season: int, digest: str, seq: int | None = None) -> bytes:
        """Without the `seq` of an entry that names it, the season's packs are opened in turn until one has it."""
        if self._is_first_format or self.has(BLOBS_ROUTE + digest):
            return self._file(digest)
        packs = self._pieces(f"/api/log/{season}/blobs")
        if digest not in self._pack and digest in self._pack_of:
            self._open(self._pack_of[digest])
        likely = packs if seq is None else [piece for piece in packs if piece[0] > seq][:1]
        unopened = (pack for _, pack in likely if pack not in self._opened)
        while digest not in self._pack:
            if (pack := next(unopened, None)) is None:
                raise Fault("site", None, f"the site does not hold the blob {digest}")
            self._open(pack)
        return self._pack[digest]

    def _open(self, pack: str) -> None:
        self._pack = unpacked(self._piece(pack))
        self._opened.add(pack)
        self._pack_of.update(dict.fromkeys(self._pack, pack))

    def _pieces(self, route: str) -> list[tuple[int, str]]:
        if route not in self._lists:
            raise Fault("site", None, f"{CONTENTS_FILE} does not list {route}")
        return self._lists[route]

    def _piece(self, digest: str) -> bytes:
        if self._is_first_format:
            return self._file(digest)
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            data = inflater.decompress(self._file(digest), MAX_BLOB_BYTES)
        except zlib.error:
            raise Fault("site", None, f"{file_of_hash(digest)} is not in gzip's format") from None
        if not inflater.eof:
            raise Fault("site", None, f"{file_of_hash(digest)} is cut short, or holds over {MAX_BLOB_BYTES:,} bytes")
        self._count(len(data))
        return data

    def _file(self, digest: str) -> bytes:
        data = self._fetch(f"/{file_of_hash(digest)}")
        if sha256(data).hexdigest() != digest:
            raise Fault("site", None, f"{file_of_hash(digest)} does not have the hash that is its name")
        return data
