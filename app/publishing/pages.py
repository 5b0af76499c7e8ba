"""Following the site's links, and writing each page that is new or has changed, with links to files."""

import io
import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from html import unescape
from urllib.parse import quote

from app.publishing.addresses import Address
from app.publishing.folder import Folder
from app.publishing.renderer import PublishedSite, Renderer
from app.publishing.versions import FINAL, own_version
from app.reports.season_view import SeasonView
from app.web.language import LANGUAGES, Language

_FAILED = "failed"
_STARTS = ("/", "/seasons", "/diary.txt", "/widget")
# Other sites embed these, so they are written even where no page links to them.
_EMBEDDED = {"widget": re.compile(r"/seasons/\d+"), "badge.svg": re.compile(r"/seasons/\d+/machines/[^/]+")}
# Quotes in anyone's text are escaped, so only the templates' own links match.
_LINK = re.compile(r'(href="|src="|data-root=")([/?][^"#]*)')
# HTML needs none of these, and they would be a twentieth of a season.
_OPTIONAL_END_TAG = re.compile(r"</(?:td|th|tr|li|dt|dd)>\n?")


def _from(folder: str, file: str) -> str:
    """The shortest way, since a season has a quarter of a million links."""
    up = ""
    while folder and not file.startswith(f"{folder}/"):
        folder, up = folder.rpartition("/")[0], f"{up}../"
    return up + file.removeprefix(f"{folder}/")


@dataclass(frozen=True)
class Written:
    files: set[str]  # all that were met, changed or not
    changing: dict[str, str]  # the version of each page that may yet change, by address
    failed: list[str]


class Pages:
    def __init__(
        self,
        site: PublishedSite,
        renderer: Renderer,
        folder: Folder,
        versions: dict[int | None, str],
        earlier: dict[str, str] | None,
        languages: Collection[Language | None] = (*LANGUAGES, None),
    ) -> None:
        """`versions` has each season that has changed, and the league as None. Without `earlier`, all is written."""
        self._site, self._renderer, self._folder = site, renderer, folder
        self._versions, self._earlier, self._languages = versions, earlier, languages
        self._waiting: defaultdict[int, list[Address]] = defaultdict(list)
        self._files: dict[Address, str] = {}
        self._links: dict[tuple[str, Language], str] = {}
        self._changing = dict(earlier or {})
        self._failed: list[str] = []

    async def write(self) -> Written:
        for link in (*_STARTS, *self._changing):
            for language in LANGUAGES:
                self._meet(Address.parse(link, language))
        while self._waiting:
            # A season at a time, since only a few are held in memory.
            waiting = self._waiting[season := max(self._waiting)]
            while waiting:
                await self._visit(waiting.pop())
            del self._waiting[season]
        return Written(set(self._files.values()), self._changing, self._failed)

    def _meet(self, address: Address) -> str:
        if address not in self._files:
            self._files[address] = address.file(self._site.language)
            if address.is_rendered and address.language in self._languages and self._may_differ(address):
                self._waiting[address.season or 0].append(address)
        return self._files[address]

    def _may_differ(self, address: Address) -> bool:
        has_failed = self._changing.get(str(address)) == _FAILED
        return address.season in self._versions or has_failed or not self._folder.has(self._files[address])

    def _view(self, address: Address) -> SeasonView | None:
        season_cache = self._site.season_cache
        is_public = address.season and address.season <= (season_cache.held.season or 0)
        return season_cache.view(address.season, season_cache.held) if address.season and is_public else None

    async def _visit(self, address: Address) -> None:
        key, name, view = str(address), self._files[address], self._view(address)
        own = own_version(address, view) if view else None
        version = own or self._versions.get(address.season, "")
        if self._earlier is not None and self._folder.has(name):
            written = self._earlier.get(key, FINAL)
            if written in (FINAL, version):
                return
        follows_the_clock = own is None and address.season in (None, self._site.season_cache.held.season)
        is_made = await self._write(address, name, lasting=not follows_the_clock)
        if not is_made:
            self._failed.append(key)
        if is_made and version == FINAL:
            self._changing.pop(key, None)
        else:
            self._changing[key] = version if is_made else _FAILED

    async def _write(self, address: Address, name: str, lasting: bool) -> bool:
        language, up = address.language or self._site.language, "../" * name.count("/") or "./"

        def absolute(link: str) -> str:
            file = self._file_of(link, language)
            url = self._site.public_url
            return f"{url}/{'' if file == 'index.html' else file}" if url else up + file

        def relative(found: re.Match[str]) -> str:
            if found[1] == 'data-root="':
                return found[1] + up
            link = quote(address.path) + found[2] if found[2][0] == "?" else found[2]
            return found[1] + _from(name.rpartition("/")[0], self._file_of(link, language))

        for embedded, owner in _EMBEDDED.items():
            if owner.fullmatch(address.path):
                self._meet(replace(address, path=f"{address.path}/{embedded}", query=()))
        with self._folder.staging(name) as file:
            if name.endswith(".txt") and address.path.endswith("/diary.txt"):
                file.write(BOM_UTF8)  # a file host names no encoding, and a browser would guess another
            if not name.endswith(".html"):
                return await self._renderer.render(address, file, lasting=lasting, absolute=absolute)
            page = io.BytesIO()
            is_made = await self._renderer.render(address, page, lasting=lasting, absolute=absolute)
            file.write(_OPTIONAL_END_TAG.sub("", _LINK.sub(relative, page.getvalue().decode())).encode())
        return is_made

    def _file_of(self, link: str, language: Language) -> str:
        if (link, language) not in self._links:
            address = self._published_as(Address.parse(unescape(link), language), language)
            # A static file's address keeps the hash that tells a browser when it has changed.
            version = "".join(link.partition("?")[1:]) if address.path.startswith("/static/") else ""
            self._links[link, language] = quote(self._meet(address)) + version
        return self._links[link, language]

    def _published_as(self, address: Address, language: Language) -> Address:
        """What has no file of its own leads to the page of its season's archive."""
        is_in_parts = address.is_archive and len(self._site.archives.get(address.season or 0, ())) > 1
        is_left_out = address.season in self._site.summarised and address.is_detail
        return Address(f"/seasons/{address.season}/archive", (), language) if is_in_parts or is_left_out else address
