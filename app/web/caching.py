"""Keeping replies: what browsers and a CDN are told, and the site's own store of finished ones."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta

from cachetools import LRUCache
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.web.edge import accepts_gzip
from app.web.language import reader_of
from app.web.season_cache import Head
from app.web.site import Site

IMMUTABLE = "public, max-age=31536000, immutable"
MADE_AT_HEAD = "made_at_head"
"""A route that puts the ledger's head in the request's state under this name has its reply kept."""

# A page also shows things that the head doesn't cover: the time, witnesses, the mirror and the evidence.
_FRESH_FOR = timedelta(seconds=10)
_TOTAL_BYTES, _REPLY_BYTES, _OVERHEAD_BYTES = 24_000_000, 1_000_000, 2000

Key = tuple[object, ...]


@dataclass(frozen=True)
class _Kept:
    head: Head
    made: datetime
    headers: tuple[tuple[bytes, bytes], ...]
    body: bytes
    weight: int


class ReplyCache:
    """Answers a repeated read from memory, for as long as the ledger's head has not moved."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self.app, self._site = app, site
        self._kept: LRUCache[Key, _Kept] = LRUCache(_TOTAL_BYTES, lambda kept: kept.weight)
        self._renewing: dict[Key, asyncio.Event] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] not in ("GET", "HEAD"):
            return await self.app(scope, receive, send)
        key = _key(scope)
        kept = await self._usable(key) if key in self._kept else None
        if kept:
            await send({"type": "http.response.start", "status": 200, "headers": list(kept.headers)})
            return await send({"type": "http.response.body", "body": kept.body})
        # One request renews a reply, while the others wait for it or take the one before.
        renewing = key in self._kept and key not in self._renewing
        if renewing:
            self._renewing[key] = asyncio.Event()
        messages: list[Message] = []
        state, now = scope.setdefault("state", {}), self._site.clock.now()

        async def keep(message: Message) -> None:
            nonlocal renewing
            if len(messages) < 2:
                messages.append({**message, "headers": tuple(message.get("headers", ()))})
                if len(messages) == 2:
                    self._store(key, state.get(MADE_AT_HEAD), now, *messages)
                    if renewing:  # before the sending, which a slow reader could hold up
                        renewing = False
                        self._renewing.pop(key).set()
            await send(message)

        try:
            await self.app(scope, receive, keep)
        finally:
            if renewing:
                self._renewing.pop(key).set()

    async def _usable(self, key: Key) -> _Kept | None:
        try:
            head = await self._site.season_cache.head()
        except Exception:
            return None  # the route meets the same failure, and answers it properly
        kept = self._kept.get(key)
        if kept and kept.head != head and key in self._renewing:
            await self._renewing[key].wait()
            kept = self._kept.get(key)
        if kept is None or kept.head != head:
            return None
        return kept if abs(self._site.clock.now() - kept.made) < _FRESH_FOR or key in self._renewing else None

    def _store(self, key: Key, head: Head | None, made: datetime, start: Message, end: Message) -> None:
        self._kept.pop(key, None)
        body = end.get("body")
        if head is None or start["status"] != 200 or body is None or end.get("more_body") or len(body) > _REPLY_BYTES:
            return
        self._kept[key] = _Kept(head, made, start["headers"], body, len(body) + len(str(key)) + _OVERHEAD_BYTES)


def _key(scope: Scope) -> Key:
    """All that a kept reply may depend on, beside the head."""
    request, path = HTTPConnection(scope), scope["path"]
    reader = None if path.startswith("/api/") else reader_of(request)
    packed = accepts_gzip(request.headers.get("accept-encoding", ""))
    return scope["scheme"], request.headers.get("host"), path, scope["query_string"], reader, packed
