"""Keeping a published site up to date, step by step."""

import logging
import threading
import time

from app.evidence import cache as evidence
from app.publishing.publisher import Publisher
from app.publishing.renderer import PublishedSite
from app.system.errors import LeagueError

_LOOK_SECONDS = 2
_AT_LEAST_EVERY_SECONDS = 300  # cosignatures and the mirror's state arrive between steps
_RETRY_SECONDS = 60

log = logging.getLogger(__name__)


def follow(site: PublishedSite, publisher: Publisher, stopping: threading.Event) -> None:
    """Until it is stopped. An update that fails is logged, and tried again."""
    published: object = None
    due, wait = 0.0, 0
    while not stopping.wait(wait):
        wait = _LOOK_SECONDS
        try:
            head = site.season_cache.look()
            state = head, [evidence.stamp(site.home, number) for number in site.store.seasons()]
            if state != published or time.monotonic() >= due:
                update = publisher.update()
                published, due = state, time.monotonic() + _AT_LEAST_EVERY_SECONDS
                log.debug("Published %s files.", update.files_written)
        except LeagueError as error:
            log.error("The site was not published. %s", error)
            wait = _RETRY_SECONDS
