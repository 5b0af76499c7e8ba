"""HTTP to a server that we don't trust: each exchange has a limit on its whole time and on its reply's size."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import httpx

from app import __version__
from app.system.deadline import within
from app.system.text import excerpt


class NoReply(Exception):
    """Its text completes "The server …"."""


class TooLarge(NoReply):
    pass


class TooSlow(NoReply):
    pass


class NotSent(NoReply):
    """No connection was made, so the server has done nothing."""


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: httpx.Headers


class BoundedHttp:
    """Follows no redirect."""

    def __init__(self, *, direct: bool = False) -> None:
        """`direct` ignores any proxy that the environment names."""
        self._direct = direct
        self._client: httpx.Client | None = None

    def send(
        self,
        url: str,
        *,
        seconds: float,
        max_bytes: int,
        post: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        client = self._client = self._client or httpx.Client(
            verify=_trusted(),
            trust_env=not self._direct,
            headers={"Accept-Encoding": "identity", "User-Agent": f"league/{__version__}"},
        )

        def exchange() -> Reply:
            method = "GET" if post is None else "POST"
            with client.stream(method, url, content=post, headers=headers, timeout=seconds) as response:
                return _read(response, max_bytes)

        try:
            return within(seconds, exchange)
        except (TimeoutError, httpx.TimeoutException):
            self.close()  # which ends the thread at its next read
            raise TooSlow(f"did not answer within {seconds:.0f} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            kind = NotSent if isinstance(error, httpx.ConnectError) else NoReply
            raise kind(f"can't be reached ({excerpt(str(error)) or type(error).__name__})") from None

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _read(response: httpx.Response, max_bytes: int) -> Reply:
    body = bytearray()
    for chunk in response.iter_raw():  # raw, so that nothing unpacks to more than was counted
        body += chunk
        if len(body) > max_bytes:
            raise TooLarge(f"sent more than {max_bytes:,} bytes")
    return Reply(response.status_code, bytes(body), response.headers)
