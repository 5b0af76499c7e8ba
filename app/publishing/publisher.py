"""One update of a published site."""

import asyncio
import filecmp
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from pathlib import Path

import msgspec

from app import __version__
from app.evidence import cache as evidence
from app.experiment.folder import kept_reports
from app.installation.published_folders import refuse_secrets
from app.ledger import notices
from app.publishing import parallel
from app.publishing.archives import stage_archive
from app.publishing.folder import Folder, own_folder
from app.publishing.host_limits import host_warnings
from app.publishing.log_files import LogFiles
from app.publishing.pages import Pages, Written
from app.publishing.record import Contents, Record, SeasonMark, read_record
from app.publishing.renderer import PublishedSite, Renderer
from app.publishing.unlisted import log_hashes, recognised_files
from app.system.errors import BadInput
from app.system.jobs import local_cores
from app.web import assets
from app.web.enter.wheel import WHEEL_ADDRESS, wheel
from app.web.language import LANGUAGES, Reader, speaking_to
from app.web.pages import templates
from app.web.season_cache import Head
from app.web.stall import coming_stall
from league_verify.published import CONTENTS_FILE, CONTENTS_FORMAT, file_of_hash

RETIRED_SECONDS = 3600
"""How long a file of the log outlives its listing, for whoever is in the middle of reading."""

UPLOAD_TIME = timedelta(minutes=30)
"""How far the host's copy may lag before its pages say that the league has stopped."""

PARALLEL_FROM_ENTRIES = 3000
_NOT_PUBLISHED = ("owner/", "reference/")  # static files
_REPORTS = "files/reports/"
_STALE_FILE = "stale.json"

Marks = dict[int, SeasonMark]


@dataclass(frozen=True)
class Update:
    season: int | None  # the latest
    size: int
    files_written: int
    failed: list[str]  # addresses whose file says that the site has a fault; the next update tries them again
    warnings: list[str]  # of hosts' limits that are near


class Publisher:
    """Kept between updates, it folds only the entries that are new."""

    def __init__(self, site: PublishedSite, out: Path, full_seasons: int | None = None) -> None:
        """With `full_seasons`, only that many of the latest have a page for each hour and trade."""
        self._site, self._out, self._renderer = site, out, Renderer(site)
        self._full_seasons = full_seasons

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
        head = self._site.season_cache.move_on()
        marks = self._marks(head)
        self._site.summarised.clear()
        self._site.summarised.update(sorted(marks)[: -self._full_seasons] if self._full_seasons else ())
        record = Record(self._league(), self._frame(), marks)
        afresh |= record.frame != earlier.frame or not self._still_holds(earlier) or _is_damaged(folder, earlier)
        kept = Record() if afresh else earlier
        changed = {number: mark for number, mark in marks.items() if mark != kept.seasons.get(number)}

        record.contents = await self._stage_log(folder, kept.contents, marks, changed)
        record.archives = kept.archives | self._stage_archives(folder, changed)
        pages = await self._stage_pages(folder, record.archives, changed, None if afresh else earlier.changing)
        record.changing = pages.changing
        folder.stage(_STALE_FILE, self._stale_notice(head))

        files = pages.files.union(_stage_static(folder) if afresh else kept.files or (), *record.archives.values())
        files = {name for name in files if not name.startswith(_REPORTS)} | self._stage_reports(folder)
        record.files = sorted(files)
        record.obsolete = sorted(_written(folder, earlier) - files) + self._retire(folder, earlier, record, afresh)
        record.stage(folder)
        written = folder.commit()
        listed = files.union(map(file_of_hash, record.contents.hashes()))
        folder.remove(name for name in (*earlier.obsolete, *record.obsolete) if name not in listed)
        return Update(head.season, head.size, written, pages.failed, host_warnings(self._out, self._full_seasons))

    def _stage_reports(self, folder: Folder) -> set[str]:
        """Those that the home keeps now. Only what has changed is written."""
        names = set()
        for report in kept_reports(self._site.home).values():
            for file, path in report.files().items():
                names.add(name := f"{_REPORTS}{report.name}/{file}")
                if not folder.has(name) or not filecmp.cmp(path, folder.path / name, shallow=False):
                    folder.stage(name, path.read_bytes())
        return names

    async def _stage_log(self, folder: Folder, kept: Contents, marks: Marks, changed: Marks) -> Contents:
        log = LogFiles(self._site.store, self._renderer, folder, kept)
        for number, mark in changed.items():
            await log.add_season(number, mark.size)
        await log.add_league({number: mark.size for number, mark in marks.items()})
        folder.stage(CONTENTS_FILE, msgspec.json.encode(log.contents, order="deterministic"))
        return log.contents

    def _stage_archives(self, folder: Folder, changed: Marks) -> dict[int, list[str]]:
        site, head = self._site, self._site.season_cache.held
        views = filter(None, (site.season_cache.view(number, head) for number in changed))
        ended = (view for view in views if view.is_over or view.number != head.season or head.upcoming)
        return {view.number: stage_archive(site, view, folder) for view in ended}

    async def _stage_pages(
        self, folder: Folder, archives: dict[int, list[str]], changed: Marks, changing: dict[str, str] | None
    ) -> Written:
        """Without `changing`, every page."""
        site = self._site
        site.archives.clear()
        site.archives.update(archives)
        versions: dict[int | None, str] = {None: _this_update()} | {n: mark.version for n, mark in changed.items()}
        is_large = changing is None and sum(mark.size for mark in changed.values()) > PARALLEL_FROM_ENTRIES
        if is_large and local_cores() > 1:
            return parallel.write_all(site, folder, versions)
        return await Pages(site, self._renderer, folder, versions, changing).write()

    def _retire(self, folder: Folder, earlier: Record, record: Record, afresh: bool) -> list[str]:
        """Notes the log's files that are no longer listed, and gives those whose hour is up."""
        now, listed = self._site.clock.now().timestamp(), record.contents.hashes()
        held = dict.fromkeys(log_hashes(folder) if afresh else earlier.contents.hashes(), now) | earlier.retired
        retired = {digest: since for digest, since in held.items() if digest not in listed}
        record.retired = {digest: since for digest, since in retired.items() if now - since < RETIRED_SECONDS}
        return [file_of_hash(digest) for digest in retired.keys() - record.retired.keys()]

    def _marks(self, head: Head) -> Marks:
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
        described = site.name, site.contact, site.language, site.public_url
        return _digest(__version__, CONTENTS_FORMAT, described, styles, sorted(site.summarised))

    def _stale_notice(self, head: Head) -> bytes:
        """A league that has stopped can't say so, so its pages ask this file when to say it."""
        latest = self._site.season_cache.view(head.season, head) if head.season else None
        stall, notice = coming_stall(latest, head.upcoming), {}
        for language in LANGUAGES if stall else ():
            with speaking_to(Reader(language)):
                notice[language] = templates().get_template("stale.html").render(stall=stall)
        after = stall and stall.known_after + UPLOAD_TIME
        return msgspec.json.encode({"after": after, "season": stall and stall.season, "notice": notice})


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
    folder.stage(WHEEL_ADDRESS[1:], wheel())
    folder.stage(".nojekyll", b"")  # or GitHub Pages would leave out files whose names begin with "_"
    return {WHEEL_ADDRESS[1:], *(f"static/{name}" for name in _static_names())}


def _written(folder: Folder, earlier: Record) -> set[str]:
    return {*earlier.top_pages, *recognised_files(folder)} if earlier.files is None else set(earlier.files)


def _is_damaged(folder: Folder, earlier: Record) -> bool:
    return not all(map(folder.has, ["index.html", *map(file_of_hash, earlier.contents.hashes())]))
