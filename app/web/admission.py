"""Which requests wait, and which are refused, so that no crawler delays the front page, a witness or the owner."""

import asyncio
import ipaddress
import re
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.web.errors import failure
from app.web.language import N_
from app.web.site import Site

ORDINARY_AT_ONCE = 2
PATIENCE_SECONDS = 30

_SPARED = re.compile(
    r"/(healthz|readyz|metrics|robots\.txt|favicon\.ico|static/.*|(api/)?owner(/.*)?)?"
    r"|/api/(log|league-log)(/\d+)?(/(checkpoint|cosignatures?|proof/consistency))?"
)
# A verifier makes a request for each conversation, and those already handed out give up when they are refused.
_FOR_VERIFIERS = re.compile(r"/api/(log|league-log)/.*|/api/seasons/\d+/(standings|diary)")
_OF_A_SEASON = re.compile(r"(?:/api)?/seasons/(?P<season>[^/]+)(?P<download>/archive|/downloads/.*)?(/.*)?", re.DOTALL)

_TOO_MANY = N_("Too many requests have come from your address. Try again in a minute.")
_BUSY = N_("The site is busy. Try again in a moment.")


class Admission:
    """Work on old seasons, on downloads and on all else has a queue each, in which addresses take turns."""

    def __init__(self, app: ASGIApp, site: Site, rate_limit: int) -> None:
        self.app, self._site, self._rate_limit = app, site, rate_limit
        self._queues = {
            "old seasons": asyncio.Semaphore(1),
            "downloads": asyncio.Semaphore(1),
            "ordinary": asyncio.Semaphore(ORDINARY_AT_ONCE),
        }
        self._turns: WeakValueDictionary[tuple[str, str | None], asyncio.Semaphore] = WeakValueDictionary()
        self._counts: Counter[str] = Counter()
        self._counted_until = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _SPARED.fullmatch(scope["path"]):
            return await self.app(scope, receive, send)
        address = _address(scope)
        if address and not _FOR_VERIFIERS.fullmatch(scope["path"]) and (wait := self._count(address)):
            return await failure(Request(scope), 429, _TOO_MANY, {"Retry-After": str(wait)})(scope, receive, send)
        queue = await self._queue_for(scope["path"])
        turn = self._turns.setdefault((queue, address), asyncio.Semaphore(1 if queue != "ordinary" else 2))
        async with AsyncExitStack() as places:
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await places.enter_async_context(turn)
                    await places.enter_async_context(self._queues[queue])
            except TimeoutError:
                await places.aclose()
                return await failure(Request(scope), 503, _BUSY, {"Retry-After": "10"})(scope, receive, send)

            async def leave_and_send(message: Message) -> None:
                await places.aclose()  # the work is done, and a slow reader must hold up nobody
                await send(message)

            await self.app(scope, receive, leave_and_send)

    def _count(self, address: str) -> int:
        """The seconds that it must wait, if it is over the limit."""
        now = time.monotonic()
        if now >= self._counted_until:
            self._counts.clear()
            self._counted_until = now + 60
        self._counts[address] += 1
        return int(self._counted_until - now) + 1 if 0 < self._rate_limit < self._counts[address] else 0

    async def _queue_for(self, path: str) -> str:
        if found := _OF_A_SEASON.fullmatch(path):
            if found["download"]:
                return "downloads"
            with suppress(Exception):  # the route meets the same failure, and answers it properly
                if found["season"] != str((await self._site.season_cache.head()).season):
                    return "old seasons"
        return "ordinary"


def _address(scope: Scope) -> str | None:
    """One subscriber has a whole /64 of IPv6 addresses."""
    try:
        address = ipaddress.ip_address((scope.get("client") or [""])[0])
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)
