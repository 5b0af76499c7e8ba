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
_WARN_EVERY_SECONDS = 86_400

log = logging.getLogger(__name__)


def follow(site: PublishedSite, publisher: Publisher, stopping: threading.Event) -> None:
    """Until it is stopped. An update that fails is logged, and tried again."""
    published: object = None
    due, wait, warning_due = 0.0, 0, 0.0
    while not stopping.wait(wait):
        wait = _LOOK_SECONDS
        try:
            head = site.season_cache.look()
            state = head, [evidence.stamp(site.home, number) for number in site.store.seasons()]
            if state != published or time.monotonic() >= due:
                update = publisher.update()
                published, due = state, time.monotonic() + _AT_LEAST_EVERY_SECONDS
                log.debug("Published %s files.", update.files_written)
                if update.warnings and time.monotonic() >= warning_due:
                    log.warning("%s", " ".join(update.warnings))
                    warning_due = time.monotonic() + _WARN_EVERY_SECONDS
        except LeagueError as error:
            log.error("The site was not published. %s", error)
            wait = _RETRY_SECONDS
