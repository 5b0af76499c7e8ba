"""What every reply passes through: security headers, CORS for public reads, ETags, compression, and HEAD."""

import gzip
from hashlib import sha256

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
        "connect-src 'self'; worker-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "permissions-policy": "camera=(), geolocation=(), microphone=()",
}
_CORS = {"access-control-allow-origin": "*", "access-control-expose-headers": "ETag, Retry-After"}
_PREFLIGHT = {
    "access-control-allow-methods": "GET, HEAD",
    "access-control-allow-headers": "If-None-Match",
    "access-control-max-age": "86400",
}
_PRIVATE = ("/owner", "/api/owner")
_TEXT = ("text/", "json", "xml")
_SMALL, _LARGE = 600, 100_000


def accepts_gzip(header: str) -> bool:
    for coding in header.lower().replace(" ", "").split(","):
        name, _, weight = coding.partition(";q=")
        if name == "gzip":
            return not weight or bool(weight.strip("0."))
    return False


class Conditional:
    """304 for a reader who holds the version already. A reply and its compressed twin are one version."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        read = scope["type"] == "http" and scope["method"] in ("GET", "HEAD")
        held = Headers(scope=scope).get("if-none-match") if read else None
        if not held:
            return await self.app(scope, receive, send)
        unchanged = False

        async def shorten(message: Message) -> None:
            nonlocal unchanged
            if message["type"] == "http.response.start" and message["status"] == 200:
                headers = MutableHeaders(scope=message)
                unchanged = "etag" in headers and (held == "*" or headers["etag"].removeprefix("W/") in held)
                if unchanged:
                    del headers["content-length"], headers["content-encoding"]
                    await send({**message, "status": 304})
                    await send({"type": "http.response.body"})
            if not unchanged:
                await send(message)

        await self.app(scope, receive, shorten)


class Edge:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, path = Headers(scope=scope), scope["path"]
        private, read = path.startswith(_PRIVATE), scope["method"] in ("GET", "HEAD")
        shared = not private and (path.startswith("/api/") or path == "/openapi.json")
        if shared and scope["method"] == "OPTIONS" and request.get("access-control-request-method") in ("GET", "HEAD"):
            await send({"type": "http.response.start", "status": 204, "headers": Headers(_CORS | _PREFLIGHT).raw})
            return await send({"type": "http.response.body"})
        held: Message | None = None

        async def finish(message: Message) -> None:
            nonlocal held
            if message["type"] == "http.response.start":
                held, headers = message, MutableHeaders(scope=message)
                for name, value in (SECURITY_HEADERS | (_CORS if shared and read else {})).items():
                    headers.setdefault(name, value)
                if private:
                    headers["cache-control"] = "no-store"
                headers.setdefault("cache-control", "no-cache")
                return
            if held is not None:
                # The owner's replies are never compressed: their length could give a secret away.
                whole = message["type"] == "http.response.body" and not message.get("more_body")
                if whole and read and not private and held["status"] == 200:
                    await _tag_and_compress(request, held, message)
                await send(held)
                held = None
            await send(message)

        # A HEAD is answered as a GET; the server leaves the body out.
        await self.app({**scope, "method": "GET"} if scope["method"] == "HEAD" else scope, receive, finish)


async def _tag_and_compress(request: Headers, start: Message, message: Message) -> None:
    headers, body = MutableHeaders(scope=start), message.get("body", b"")
    kind = headers.get("content-type", "")
    compressible = len(body) > _SMALL and "content-encoding" not in headers and any(text in kind for text in _TEXT)
    if compressible:
        headers.add_vary_header("Accept-Encoding")
    if "etag" not in headers:
        headers["etag"] = f'W/"{sha256(body).hexdigest()[:24]}"'
    if compressible and accepts_gzip(request.get("accept-encoding", "")):
        packed = await run_in_threadpool(_pack, body) if len(body) > _LARGE else _pack(body)
        message["body"] = packed
        headers.update({"content-encoding": "gzip", "content-length": str(len(packed))})


def _pack(body: bytes) -> bytes:
    return gzip.compress(body, compresslevel=5, mtime=0)
