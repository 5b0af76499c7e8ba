"""One update of a published site."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec

from app import __version__
from app.evidence import cache as evidence
from app.ledger import notices
from app.publishing import parallel
from app.publishing.addresses import FOLDERS
from app.publishing.folder import Folder, own_folder, refuse_secrets
from app.publishing.log_files import LogFiles
from app.publishing.pages import Pages
from app.publishing.record import Contents, Record, SeasonMark, read_record
from app.publishing.renderer import PublishedSite, Renderer
from app.system.errors import BadInput
from app.system.jobs import local_cores
from app.web import assets
from app.web.language import LANGUAGES, Reader, speaking_to
from app.web.pages import templates
from app.web.season_cache import Head
from app.web.stall import coming_stall
from league_verify.published import CONTENTS_FILE, file_of_hash

RETIRED_SECONDS = 3600
"""How long a file of the log outlives its listing, for whoever is in the middle of reading."""

PARALLEL_FROM_ENTRIES = 3000
_NOT_PUBLISHED = ("owner/", "reference/")  # static files
_STALE_FILE = "stale.json"


@dataclass(frozen=True)
class Update:
    season: int | None  # the latest
    size: int
    files_written: int
    failed: list[str]  # addresses whose file says that the site has a fault; the next update tries them again


class Publisher:
    """Kept between updates, it folds only the entries that are new."""

    def __init__(self, site: PublishedSite, out: Path) -> None:
        self._site, self._out, self._renderer = site, out, Renderer(site)

    def check(self) -> None:
        """Raise `BadInput` if the folder can't take this league's site."""
        with self._folder():
            pass

    def update(self, *, afresh: bool = False) -> Update:
        with self._folder() as (folder, earlier):
            return asyncio.run(self._update(folder, earlier, afresh))

    @contextmanager
    def _folder(self) -> Iterator[tuple[Folder, Record]]:
        try:
            refuse_secrets(self._out, self._site.home)
            with own_folder(self._out) as folder:
                earlier = read_record(folder)
                if earlier.league not in (None, self._league()):
                    raise BadInput(f"{self._out} holds another league's site. Choose another folder, or delete it.")
                yield folder, earlier
        except OSError as error:
            raise BadInput(f"{self._out} can't be written: {error.strerror or error}.") from None

    def _league(self) -> str | None:
        key = notices.league_key(self._site.store)
        return key.name if key else None

    async def _update(self, folder: Folder, earlier: Record, afresh: bool) -> Update:
        site, now = self._site, self._site.clock.now().timestamp()
        head = site.season_cache.move_on()
        record = Record(self._league(), self._frame(), self._marks(head))
        afresh |= record.frame != earlier.frame or not self._still_holds(earlier) or _is_damaged(folder, earlier)
        changed = {n: mark for n, mark in record.seasons.items() if afresh or mark != earlier.seasons.get(n)}

        log = LogFiles(site.store, self._renderer, folder, Contents() if afresh else earlier.contents)
        for number, mark in changed.items():
            await log.add_season(number, mark.size)
        await log.add_league({number: mark.size for number, mark in record.seasons.items()})

        versions: dict[int | None, str] = {None: _this_update()} | {n: mark.version for n, mark in changed.items()}
        if afresh and sum(mark.size for mark in changed.values()) > PARALLEL_FROM_ENTRIES and local_cores() > 1:
            pages = parallel.write_all(site, folder, versions)
        else:
            pages = await Pages(site, self._renderer, folder, versions, None if afresh else earlier.changing).write()

        static = _stage_static(folder) if afresh else set()
        folder.stage(_STALE_FILE, self._stale_notice(head))
        folder.stage(CONTENTS_FILE, msgspec.json.encode(log.contents, order="deterministic"))
        record.changing, record.contents, listed = pages.changing, log.contents, log.contents.hashes()
        retired = dict.fromkeys(earlier.contents.hashes(), now) | earlier.retired
        retired = {digest: since for digest, since in retired.items() if digest not in listed}
        record.retired = {digest: since for digest, since in retired.items() if now - since < RETIRED_SECONDS}
        record.top_pages = sorted(name for name in pages.files if "/" not in name)
        record.stage(folder)
        written = folder.commit()

        folder.remove(file_of_hash(digest) for digest in retired.keys() - record.retired.keys())
        if afresh:
            # The log's files go by their own rule.
            held = {name for each in FOLDERS if each != "log" for name in folder.names_in(each)}
            folder.remove(held.union(earlier.top_pages) - pages.files - static)
        return Update(head.season, head.size, written, pages.failed)

    def _marks(self, head: Head) -> dict[int, SeasonMark]:
        site, marks = self._site, {}
        for number, _, size in site.store.published_sizes():
            if size and number <= (head.season or 0):
                if number == head.season:
                    size, version = head.size, _this_update()
                else:
                    version = _digest(evidence.inputs(site.home, site.store, number), evidence.stamp(site.home, number))
                marks[number] = SeasonMark(size, site.store.root(number, size), version)
        return marks

    def _still_holds(self, earlier: Record) -> bool:
        """After a restore, the league may have less than was published."""
        store = self._site.store
        return all(
            store.published_size(number) >= mark.size and store.root(number, mark.size) == mark.root
            for number, mark in earlier.seasons.items()
        )

    def _frame(self) -> str:
        site = self._site
        styles = [assets.static(name) for name in _static_names()]
        return _digest(__version__, site.name, site.contact, site.language, site.public_url, styles)

    def _stale_notice(self, head: Head) -> bytes:
        """A league that has stopped can't say so, so its pages ask this file when to say it."""
        latest = self._site.season_cache.view(head.season, head) if head.season else None
        stall, notice = coming_stall(latest, head.upcoming), {}
        for language in LANGUAGES if stall else ():
            with speaking_to(Reader(language)):
                notice[language] = templates().get_template("stale.html").render(stall=stall)
        return msgspec.json.encode({"after": stall and stall.known_after, "notice": notice})


def _this_update() -> str:
    """The version of what is written at every update."""
    return secrets.token_hex(8)


def _digest(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()


def _static_names() -> list[str]:
    return sorted(name for name in assets.names() if not name.startswith(_NOT_PUBLISHED))


def _stage_static(folder: Folder) -> set[str]:
    for name in _static_names():
        folder.stage(f"static/{name}", assets.read(name))
    folder.stage(".nojekyll", b"")  # or GitHub Pages would leave out files whose names begin with "_"
    return {f"static/{name}" for name in _static_names()}


def _is_damaged(folder: Folder, earlier: Record) -> bool:
    return not all(map(folder.has, ["index.html", *map(file_of_hash, earlier.contents.hashes())]))
