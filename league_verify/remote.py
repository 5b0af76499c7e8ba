"""A season as a league's site serves it, through its API or as published files.

The site may move on meanwhile. Its announcements are therefore fetched between two looks at its checkpoint, the ledger
is read as far as the second, and the standings are held to the entries that they say they cover.
"""

import http.client
import io
import re
import socket
import threading
import time
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from urllib.parse import parse_qs, quote, urlsplit

from league_verify.encoding import Entry, integer, is_text, list_of, misfit
from league_verify.faults import Fault, UsageError, shown
from league_verify.limits import MAX_BLOB_BYTES, MAX_DOCUMENT_BYTES, MAX_ENTRY_BYTES, RAISE_IT, Limits
from league_verify.notes import MAX_NOTE_BYTES
from league_verify.published import CONTENTS_FILE, PublishedLog
from league_verify.sources import LOG_COSIGNATURES, LOG_LEAVES, Source, document_in

_PAGE_ENTRIES = 2000
_BUSY_TRIES = 5
_LEAGUE_LOG_ROUTES = {LOG_LEAVES: "/api/league-log/leaves", LOG_COSIGNATURES: "/api/league-log/cosignatures"}
_NUMBER = "[1-9][0-9]{0,8}"
_PAGE = re.compile(
    r"/(?:index|enter|experiments|predictions|machines/[^/]+|widget|verify|diary|seasons|rules|mirror|picture"
    r"|published\.json|verify/league_verify\.py"
    rf"|seasons/{_NUMBER}(?:/(?:archive|comparison|predictions|rules|widget"
    r"|(?:diary|hours|trades)(?:/\d+)?|conversations(?:/\d+/\d+)?"
    r"|evidence(?:/[^/]+)?|machines/[^/]+(?:/days/\d+)?))?(?:/picture|/badge)?)"
    # As a file, it has its query, its language and an ending, which some hosts drop.
    r"(?:\.[a-z]+-[^/.]+)*(?:\.(?:en|es))?(?:\.(?:html|txt|atom|png|svg))?"
)
_ONLY_SERVED = re.compile(r"/docs|/api(?:/.*)?")
_SEASON = re.compile(rf"/(?:seasons/|verify\.season-)({_NUMBER})(?:[/.]|$)")
_INDEX_SHAPES = {
    "league": is_text,
    "key": is_text,
    "seasons": list_of(lambda one: type(one) is dict and not misfit(one, {"season": integer(1)})),
}


def site_path(path: str) -> str:
    """The path of a league's site, from that of any of its pages, as pasted from a browser."""
    path = path.rstrip("/")
    return next(iter(_folders_above(path, _PAGE, _ONLY_SERVED)), path)


def published_paths(path: str) -> list[str]:
    """Where a published site with that page may lie, deepest first. Its folder may have a page's name, as `mirror`."""
    path = path.rstrip("/")
    above = _folders_above(path, _PAGE)[::-1]
    return above if above and path.endswith((".html", CONTENTS_FILE)) else [path, *above]


def is_web_page(body: bytes) -> bool:
    """As a Wi-Fi login gives for every address, and some hosts for a file that they lack."""
    return body.removeprefix(BOM_UTF8).lstrip().startswith(b"<")


def contents_in(body: bytes) -> Entry:
    contents = document_in(body, CONTENTS_FILE)
    if "published" not in contents:
        raise Fault("site", None, f"{CONTENTS_FILE} does not give its format")
    return contents


def _folders_above(path: str, *pages: re.Pattern[str]) -> list[str]:
    """Those from which all the rest of the path is a page. Any other may hold another league than the one meant."""
    cuts = (slash.start() for slash in re.finditer("/", path))
    return [path[:cut].rstrip("/") for cut in cuts if any(page.fullmatch(path, cut) for page in pages)]


def _season_of_page(path: str, query: str) -> int | None:
    page = _SEASON.match(path)
    number = page[1] if page else parse_qs(query).get("season", [""])[0]
    return int(number) if re.fullmatch(_NUMBER, number) else None


class _Absent(UsageError):
    """Nothing of a league's is at that address, so the next may be tried."""


class _Reply(http.client.HTTPResponse):
    def _read_next_chunk_size(self) -> int:
        """Some releases of `http.client` take a negative size to mean everything that the server cares to send."""
        size: int = super()._read_next_chunk_size()  # type: ignore[misc]
        if size < 0:
            raise ValueError("a chunk's size is negative")
        return size


class Site(Source):
    def __init__(self, url: str, season: int | None, limits: Limits) -> None:
        super().__init__(limits)
        try:
            parts = urlsplit(url)
            connection = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
            if not parts.hostname:
                raise ValueError("it has no host")
            port = parts.port or connection.default_port
            self._connection = connection(parts.hostname, port, timeout=limits.reply_seconds)
            self._connection.response_class = _Reply
            self._connection.connect()
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise UsageError(f"{url} cannot be reached: {error}.") from None
        self._base, page = quote(site_path(parts.path), safe="/%"), quote(parts.path, safe="/%")
        self._deadline = time.monotonic() + limits.site_seconds
        self._published: PublishedLog | None = None
        try:
            self.index = self._find_index(page)
            self.season = self._choose(season or _season_of_page(page.removeprefix(self._base), parts.query))
            self.first_note = self.note_of(self.season)
            self._documents = {name: self._get(f"/api/seasons/{self.season}/{name}") for name in ("standings", "diary")}
        except (Fault, UsageError):
            self.close()
            raise

    def _find_index(self, page: str) -> Entry:
        try:
            return self._index()
        except (Fault, UsageError) as refusal:
            if isinstance(refusal, Fault) and refusal.rule == "limit":
                raise
            self._published = self._find_published(page, refusal)
            if self._published is None:
                raise
        return self._index()

    def _index(self) -> Entry:
        body = self._get("/api/log")
        if is_web_page(body) and not self._published:
            raise _Absent(
                "That address did not answer as a league: /api/log is a web page. "
                "Check the address, and whether your network wants you to sign in."
            )
        return document_in(body, "/api/log")

    def _find_published(self, page: str, refusal: Fault | UsageError) -> PublishedLog | None:
        for self._base in published_paths(page):
            try:
                body = self._fetch(f"/{CONTENTS_FILE}")
            except _Absent:
                continue
            except (Fault, UsageError) as error:
                # A site that is down or has moved says the same of both, and is better known by its API.
                raise (refusal if type(error) is type(refusal) else error) from None
            if not is_web_page(body):
                most = self.limits.in_step(MAX_BLOB_BYTES)
                return PublishedLog(contents_in(body), partial(self._fetch, most=most), self.count_bytes)
        return None

    def _choose(self, season: int | None) -> int:
        if self.index.get("seasons") == []:
            raise UsageError("The site has no season yet.")
        if name := misfit(self.index, _INDEX_SHAPES):
            raise Fault("site", None, f"/api/log has no usable {name}")
        listed: list[int] = [one["season"] for one in self.index["seasons"]]
        if season is not None and season not in listed:
            raise UsageError(f"The site has no season {season}. Its latest is {max(listed)}.")
        return season or max(listed)

    def note_of(self, season: int) -> bytes:
        return self._get(f"/api/log/{season}/checkpoint", MAX_NOTE_BYTES)

    def latest_note(self) -> bytes:
        return self.note_of(self.season)

    def entries(self, size: int) -> Iterator[bytes]:
        if self._published:
            yield from (line + b"\n" for line in self._published.entries(self.season, 0, size))
            return
        start = 0
        while start < size:
            page = self._page(start, min(start + _PAGE_ENTRIES, size))
            start += len(page)
            yield from page

    def _page(self, start: int, end: int) -> list[bytes]:
        """At least one entry. Very large ones cut the page short, so that it fits in memory."""
        path, page, length = f"/api/log/{self.season}/entries?start={start}&end={end}", list[bytes](), 0
        with self._reply(path) as reply:
            for seq in range(start, end):
                line = reply.readline(MAX_ENTRY_BYTES + 2)
                if len(line) > MAX_ENTRY_BYTES + 1:
                    raise Fault("limit", seq, f"the entry is longer than {MAX_ENTRY_BYTES:,} bytes")
                if not line.endswith(b"\n"):
                    raise Fault("site", seq, "the site has signed this entry, and does not serve it whole")
                self.count_bytes(len(line))
                page.append(line)
                if (length := length + len(line)) > MAX_ENTRY_BYTES:
                    return page
            if reply.read(1):
                raise Fault("site", None, f"{path} gives more than was asked for")
        return page

    def rows(self, name: str, size: int, after: int = 0) -> Iterator[Entry]:
        route = _LEAGUE_LOG_ROUTES.get(name, f"/api/log/{self.season}/{name}")
        while after < size:
            path = f"{route}?after={after}"
            lines, largest = self._get(path, 4 * MAX_DOCUMENT_BYTES), after
            if not lines:
                return
            for line in io.BytesIO(lines):
                row = document_in(line, f"a line of {path}")
                if not integer(after + 1)(row.get("size")):
                    raise Fault("site", None, f"{path} gives a line whose size is not above {after}")
                largest = max(largest, row["size"])
                if row["size"] <= size:
                    yield row
            after = largest

    def document(self, name: str) -> Entry:
        return document_in(self._documents[name], f"the site's {name}")

    def blob(self, digest: str) -> bytes:
        if self._published:
            return self._published.blob(self.season, digest)
        return self._get(f"/api/log/blobs/{digest}", MAX_BLOB_BYTES)

    def close(self) -> None:
        self._connection.close()

    def _get(self, path: str, most: int | None = None) -> bytes:
        return self._published.answer(path) if self._published else self._fetch(path, most)

    def _fetch(self, path: str, most: int | None = None) -> bytes:
        remedy, most = "" if most else RAISE_IT, most or self.limits.in_step(MAX_DOCUMENT_BYTES)
        body = bytearray()
        with self._reply(path) as reply:
            while chunk := reply.read(65_536):
                body += chunk
                if len(body) > most:
                    raise Fault("limit", None, f"{path} gives more than {most:,} bytes{remedy}")
        self.count_bytes(len(body))
        return bytes(body)

    @contextmanager
    def _reply(self, path: str) -> Iterator[http.client.HTTPResponse]:
        for tries_left in range(_BUSY_TRIES, -1, -1):
            with self._in_time(path):
                try:
                    self._connection.request("GET", self._base + path, headers={"User-Agent": "league-verify"})
                    reply = self._connection.getresponse()
                except ConnectionError:  # a server may drop a connection that was kept open
                    self.close()
                    if tries_left:
                        continue
                    raise
                try:
                    if reply.status == 200:
                        yield reply
                        return
                finally:
                    if not reply.isclosed():
                        reply.close()
                        self.close()
            if reply.status not in (429, 503) or not tries_left:
                raise self._refused(path, reply)
            wait = reply.getheader("Retry-After", "")
            time.sleep(min(int(wait) if wait.isdecimal() and len(wait) < 5 else 1, self.limits.reply_seconds))

    @staticmethod
    def _refused(path: str, reply: http.client.HTTPResponse) -> Exception:
        # Redirects are not followed: a site must not aim the reader's computer at other hosts.
        moved = f", and points to {shown(to)}" if (to := reply.getheader("Location")) else ""
        if path in ("/api/log", f"/{CONTENTS_FILE}") and (moved or reply.status in (404, 511)):  # 511: a Wi-Fi login
            kind = _Absent if reply.status == 404 else UsageError
            return kind(f"That is not a league's address: {path} answers {reply.status}{moved}.")
        return Fault("site", None, f"{path} answers {reply.status}{moved}")

    @contextmanager
    def _in_time(self, path: str) -> Iterator[None]:
        """A socket's time-out is for each read, which a reply that trickles in would never meet."""
        if time.monotonic() > self._deadline:
            whole = f"{self.limits.site_seconds:,g} seconds in all; --timeout raises that limit"
            raise Fault("limit", None, f"the site took more than {whole}")
        late = threading.Event()

        def hang_up(line: socket.socket) -> None:
            late.set()
            with suppress(OSError):
                socket.socket.shutdown(line, socket.SHUT_RDWR)

        try:
            if self._connection.sock is None:
                self._connection.connect()
            timer = threading.Timer(self.limits.reply_seconds, hang_up, [self._connection.sock])
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
                if late.is_set():
                    raise TimeoutError
        except TimeoutError:
            seconds = f"{self.limits.reply_seconds:g} seconds; --timeout raises that limit"
            raise Fault("limit", None, f"{path} took more than {seconds}") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Fault("site", None, f"{path} broke off: {shown(str(error))}") from None
