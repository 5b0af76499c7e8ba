"""Writing a whole site with a process for each language."""

import asyncio
from contextlib import closing
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from app.installation import logs
from app.ledger.store import Store
from app.publishing.folder import Folder
from app.publishing.pages import Pages, Written
from app.publishing.renderer import PublishedSite, Renderer
from app.system.clock import HandClock
from app.system.jobs import run_jobs
from app.web.language import LANGUAGES, Language
from app.web.season_cache import Head


@dataclass(frozen=True)
class _Job:
    described: dict[str, Any]  # the site, but for its store and its clock
    now: datetime
    head: Head
    out: Path
    versions: dict[int | None, str]
    languages: tuple[Language | None, ...]


def write_all(site: PublishedSite, folder: Folder, versions: dict[int | None, str]) -> Written:
    described = {each.name: getattr(site, each.name) for each in fields(site) if each.name not in ("store", "clock")}
    shares = [(language, None) if language == site.language else (language,) for language in LANGUAGES]
    jobs = [_Job(described, site.clock.now(), site.season_cache.held, folder.path, versions, share) for share in shares]
    whole = Written(set(), {}, [])
    for _, part in run_jobs(_write, jobs, workers=len(jobs)):
        whole.files.update(part.files)
        whole.changing.update(part.changing)
        whole.failed.extend(part.failed)
    return whole


def _write(job: _Job) -> Written:
    logs.configure("publish")
    site = PublishedSite(store=Store.open(job.described["home"]), clock=HandClock(job.now), **job.described)
    with site.store, closing(site.season_cache):
        site.season_cache.hold(job.head)
        return asyncio.run(Pages(site, Renderer(site), Folder(job.out), job.versions, None, job.languages).write())
