"""A league's site, as a witness asks it. Every reply is bounded, and an unusable one is `NoUsableAnswer`."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from hashlib import sha256
from typing import Annotated, TypeVar

import msgspec
from httpx import Headers

from app.ledger.league_log import Leaf
from app.system.bounded_http import BoundedHttp, NoReply, Reply, TooLarge
from app.system.text import excerpt
from app.witness.alarm import NoUsableAnswer
from app.witness.lines import MAX_LINE_BYTES
from app.witness.record import NoteRow
from league_verify.faults import Fault, UsageError
from league_verify.notes import Checkpoint, Key, NoteError, from_base64, open_checkpoint, parse_key
from league_verify.published import CONTENTS_FILE, PublishedLog
from league_verify.remote import contents_in, is_web_page

MAX_SEASONS = 1000
MAX_ENTRIES = 2_000_000
MAX_CHECKPOINTS = 200_000
MAX_SEASON_BYTES = 2 << 30
"""For a season's entries, and again for its blobs."""
MAX_PAGE_BYTES = 32 << 20
MAX_SMALL_BYTES = 1 << 20
PAGE_ENTRIES = 2000
SMALL_SECONDS, PAGE_SECONDS = 20, 120
MAX_LEAVES = 1_000_000
_MAX_LEAF_BYTES = 500
_LOG, _LEAGUE_LOG = "/api/log", "/api/league-log"

T = TypeVar("T")


class ListedSeason(msgspec.Struct):
    season: Annotated[int, msgspec.Meta(ge=1, le=2**31 - 1)]
    size: int


class _Index(msgspec.Struct):
    key: str | None
    seasons: Annotated[list[ListedSeason], msgspec.Meta(max_length=MAX_SEASONS)]


class _Proof(msgspec.Struct):
    hashes: list[str]


@dataclass(frozen=True)
class Overview:
    key: Key | None  # None until a first season is announced
    sizes: dict[int, int]  # by season, in order
    body: bytes
    date: datetime | None  # by the site's clock


class Remote:
    def __init__(self, url: str, published_at: Sequence[str] = ()) -> None:
        """Where there is no API at `url`, published files are looked for there, or at each of `published_at`."""
        self.url, self._published_at = url, published_at or [url]
        self._published: PublishedLog | None = None
        self.cached = False  # since the last overview, a cache has answered where a fresh reply was asked for
        self._http = BoundedHttp()

    def close(self) -> None:
        self._http.close()

    def overview(self) -> Overview:
        self.cached, self._published = False, None
        reply, index = self._find_index()
        try:
            key = parse_key(index.key) if index.key else None
        except NoteError as error:
            raise NoUsableAnswer(f"gave a key that can't be used ({error})") from None
        if key and excerpt(key.name) != key.name:
            raise NoUsableAnswer("gave a key whose name is not up to 200 printable characters")
        date = None
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(reply.headers.get("date", "")).astimezone(UTC)
        sizes = dict(sorted((each.season, each.size) for each in index.seasons))
        return Overview(key, sizes, reply.body, date)

    @property
    def takes_cosignatures(self) -> bool:
        return self._published is None

    def checkpoint(self, season: int, key: Key) -> Checkpoint:
        return _opened(self._fresh(f"/{season}/checkpoint?").body, key)

    def checkpoints(self, season: int, key: Key, after: int, until: int) -> list[Checkpoint]:
        found: list[Checkpoint] = []
        while after < until:
            lines = self._fresh(f"/{season}/checkpoints?after={after}&").body.split(b"\n")[:-1]
            if not lines or len(found) > MAX_CHECKPOINTS:
                raise NoUsableAnswer(f"does not list the checkpoints of season {season} up to its latest")
            for line in lines:
                found.append(_opened(_parsed(line, NoteRow, "a list of checkpoints").note, key))
                if found[-1].size <= after:
                    raise NoUsableAnswer(f"lists the checkpoints of season {season} out of order")
                after = found[-1].size
        return found

    def league_checkpoint(self, key: Key) -> Checkpoint | None:
        """None if there is no such log, as on a site of release 1.0.0."""
        route = f"{_LEAGUE_LOG}/checkpoint"
        if self._published:
            return _opened(self._get(route, base="").body, key) if self._published.has(route) else None
        reply = self._send(route, None)
        return None if reply.status == 404 else _opened(reply.body, key)

    def league_leaves(self, after: int, until: int) -> list[str]:
        if until > MAX_LEAVES:
            raise NoUsableAnswer(
                f"has over {MAX_LEAVES:,} leaves in the league's log, which is more than a witness keeps"
            )
        leaves: list[str] = []
        while (held := after + len(leaves)) < until:
            lines = self._get(f"/leaves?after={held}", large=True, base=_LEAGUE_LOG).body.split(b"\n")[:-1]
            if not lines or max(map(len, lines)) > _MAX_LEAF_BYTES:
                raise NoUsableAnswer("does not list the leaves of the league's log up to its latest")
            leaves += (_parsed(line, Leaf, "a list of leaves").body for line in lines[: until - held])
        return leaves

    def consistency(self, season: int, old: int, new: int) -> list[bytes]:
        reply = self._get(f"/{season}/proof/consistency?old={old}&new={new}")
        try:
            return [from_base64(each) for each in _parsed(reply.body, _Proof, "a proof").hashes]
        except NoteError:
            raise NoUsableAnswer("sent something that is not a proof") from None

    def entries(self, season: int, start: int, end: int, room: int) -> Iterator[bytes]:
        if end > MAX_ENTRIES:
            raise NoUsableAnswer(
                f"has over {MAX_ENTRIES:,} entries in season {season}, which is more than a witness keeps"
            )
        if self._published:
            with _as_no_answer():
                for line in self._published.entries(season, start, end):
                    if len(line) > MAX_LINE_BYTES or (room := room - len(line) - 1) < 0:
                        raise NoUsableAnswer(f"has more bytes in season {season} than a witness keeps")
                    yield line
            return
        page = PAGE_ENTRIES
        while start < end:
            count = min(page, end - start)
            try:
                body = self._get(f"/{season}/entries?start={start}&end={start + count}", large=True).body
            except NoUsableAnswer as no_answer:
                if count == 1 or not isinstance(no_answer.__cause__, TooLarge):
                    raise
                page = max(count // 8, 1)
                continue
            *lines, rest = body.split(b"\n", count)
            if rest or len(lines) != count or max(map(len, lines)) > MAX_LINE_BYTES:
                raise NoUsableAnswer(f"did not send entries {start} to {start + count - 1} of season {season}")
            if (room := room - len(body)) < 0:
                raise NoUsableAnswer(f"has more bytes in season {season} than a witness keeps")
            yield from lines
            start += count

    def blob(self, season: int, digest: str, seq: int) -> bytes:
        """`seq` is an entry that names it."""
        with _as_no_answer():
            published = self._published
            data = published.blob(season, digest, seq) if published else self._get(f"/blobs/{digest}", large=True).body
        if sha256(data).hexdigest() != digest:
            raise NoUsableAnswer("sent a blob that does not have its hash")
        return data

    def send_cosigned(self, season: int, note: str) -> int:
        """The HTTP status."""
        return self._send(
            f"{_LOG}/{season}/cosignatures", {"Content-Type": "text/plain; charset=utf-8"}, note.encode()
        ).status

    def _find_index(self) -> tuple[Reply, _Index]:
        try:
            return self._index()
        except NoUsableAnswer as no_answer:
            if isinstance(no_answer.__cause__, NoReply) or not self._find_published(no_answer):
                raise
        return self._index()

    def _index(self) -> tuple[Reply, _Index]:
        reply = self._get("") if self._published else self._fresh("?")
        return reply, _parsed(reply.body, _Index, "a league's list of seasons")

    def _find_published(self, no_answer: NoUsableAnswer) -> bool:
        for url in self._published_at:
            try:
                address = f"{url}/{CONTENTS_FILE}?fresh={secrets.token_hex(8)}"
                reply = self._http.send(address, seconds=SMALL_SECONDS, max_bytes=MAX_PAGE_BYTES)
            except NoReply as error:
                raise NoUsableAnswer(str(error)) from error
            if reply.status not in (200, 404):
                raise NoUsableAnswer(f"{no_answer}, and answered /{CONTENTS_FILE} with HTTP status {reply.status}")
            if reply.status == 200 and not is_web_page(reply.body):
                with _as_no_answer():
                    contents = contents_in(reply.body)
                    self._published = PublishedLog(contents, lambda path: self._ask(path, None, True, "").body)
                # Files reach their host some time after the league has moved on, so a missing seal proves nothing.
                self.url, self._published_at, self.cached = url, [url], True
                return True
        return False

    def _fresh(self, path: str) -> Reply:
        """At an address that no cache has met."""
        reply = self._get(f"{path}fresh={secrets.token_hex(8)}", headers={"Cache-Control": "no-cache"})
        self.cached |= reply.headers.get("age", "0") != "0"
        return reply

    def _get(self, path: str, *, large: bool = False, headers: dict[str, str] | None = None, base: str = _LOG) -> Reply:
        if self._published is None:
            return self._ask(path, headers, large, base)
        with _as_no_answer():
            return Reply(200, self._published.answer(base + path), Headers())

    def _ask(self, path: str, headers: dict[str, str] | None, large: bool, base: str) -> Reply:
        reply = self._send(base + path, headers, large=large)
        if 300 <= reply.status < 400:
            elsewhere = excerpt(reply.headers.get("location", "").partition(base or path)[0])
            raise NoUsableAnswer(
                f"sends its readers to {elsewhere or 'another address'}, and a witness follows no redirect"
            )
        if reply.status != 200:
            raise NoUsableAnswer(f"answered {base}{path.partition('?')[0]} with HTTP status {reply.status}")
        return reply

    def _send(self, path: str, headers: dict[str, str] | None, post: bytes | None = None, large: bool = False) -> Reply:
        seconds, limit = (PAGE_SECONDS, MAX_PAGE_BYTES) if large else (SMALL_SECONDS, MAX_SMALL_BYTES)
        try:
            return self._http.send(self.url + path, seconds=seconds, max_bytes=limit, headers=headers, post=post)
        except NoReply as error:
            raise NoUsableAnswer(str(error)) from error


@contextmanager
def _as_no_answer() -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise NoUsableAnswer(f"has a damaged file ({fault.message})") from None
    except UsageError:
        raise NoUsableAnswer("was published in a later format than this program knows") from None


def _parsed(data: bytes, kind: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise NoUsableAnswer(f"sent something that is not {what}") from None


def _opened(note: str | bytes, key: Key) -> Checkpoint:
    try:
        checkpoint = open_checkpoint(note, key)
    except NoteError as error:
        raise NoUsableAnswer(f"sent a checkpoint that the pinned key does not open ({error})") from None
    if checkpoint.size == 0:
        raise NoUsableAnswer("sent a checkpoint of no entries")
    return checkpoint
