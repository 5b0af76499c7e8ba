"""The site's own routes, asked in this process, about one moment of the league."""

import asyncio
import io
import logging
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO
from urllib.parse import quote

from fastapi import FastAPI
from starlette.types import Message

from app.ledger.database import Unavailable
from app.publishing import routes
from app.publishing.addresses import Address
from app.reports.season_view import caught_up
from app.system.errors import LeagueError
from app.web import errors, features
from app.web.pages import LASTING
from app.web.season_cache import Head, SeasonCache
from app.web.site import Site

_absolute: ContextVar[Callable[[str], str]] = ContextVar("absolute")

log = logging.getLogger(__name__)


class HeldCache(SeasonCache):
    """Stays at one head while the league moves on, so that all the pages of an update agree."""

    held = Head(None, 0, None)

    async def head(self) -> Head:
        return self.held

    def move_on(self) -> Head:
        head = self.look()
        view = self.view(head.season, head) if head.season else None
        self.held = Head(head.season, view.size if view else 0, head.upcoming)
        return self.held

    def hold(self, head: Head) -> None:
        self.held = head
        self._current = caught_up(self._store, head.season, size=head.size) if head.season else None


@dataclass(frozen=True)
class PublishedSite(Site):
    published = True
    # The publisher keeps these two current, for the pages to link by.
    archives: dict[int, list[str]] = field(default_factory=dict)  # the files of each ended season's
    summarised: set[int] = field(default_factory=set)  # seasons with no pages for single hours and trades

    @cached_property
    def season_cache(self) -> HeldCache:
        return HeldCache(self.store)

    def absolute(self, address: str) -> str:
        return _absolute.get()(address)


class Renderer:
    def __init__(self, site: PublishedSite) -> None:
        self._app = FastAPI(openapi_url=None)
        self._app.state.site = site
        errors.install(self._app)
        for router in (*features.routers(), routes.router):
            self._app.include_router(router)

    async def required(self, address: Address) -> bytes:
        body = io.BytesIO()
        if not await self.render(address, body):
            raise LeagueError(f"{address} can't be made, so nothing was published. The log has the cause.")
        return body.getvalue()

    async def render(
        self, address: Address, file: BinaryIO, *, lasting: bool = False, absolute: Callable[[str], str] = str
    ) -> bool:
        """False if what it wrote is the site's word of a fault. A `lasting` page says nothing of the present."""
        status = 500

        async def send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            file.write(message.get("body", b""))

        scope = {
            "type": "http",
            "method": "GET",
            "path": address.path,
            "raw_path": quote(address.path).encode(),
            "query_string": address.query_text.encode(),
            "headers": [(b"accept", b"text/html")],
            "state": {LASTING: lasting},
        }
        _absolute.set(absolute)
        try:
            await self._app(scope, _never_hangs_up, send)
        except OSError:
            raise
        except Exception:
            log.exception("%s can't be made.", address)
            return False
        if status == 503:
            raise Unavailable("The league's database can't be reached, so nothing was published.")
        return status == 200


async def _never_hangs_up() -> Message:
    return await asyncio.Future[Message]()
