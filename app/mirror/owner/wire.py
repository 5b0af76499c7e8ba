"""The local socket between the mirror and whoever speaks for the owner: one JSON line each way, and then it closes."""

import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from app.mirror.words import Refused
from app.system.errors import BadInput

MAX_REQUEST_BYTES = 4096
PATIENCE_SECONDS = 600.0  # a signature waits for the verifier
_MAX_PATH_BYTES = 100

Action = Literal["status", "review", "fills", "check", "pair", "rehearse", "approve", "round_trip", "kill"]
T = TypeVar("T")


class Request(msgspec.Struct, frozen=True, kw_only=True):
    action: Action
    token: str = ""  # for `pair`, the code
    pin: str = ""
    machine: str = ""
    hash: str = ""
    capital: str = ""
    key_is_restricted: bool = False
    keep: bool = False
    form_id: str = ""  # new in each page, so that a form which is sent twice can be told from two

    def __repr__(self) -> str:
        return f"Request({self.action})"  # never the PIN or the token


class Reply(msgspec.Struct, frozen=True, kw_only=True):
    value: object = None
    refused: str | None = None
    wait_seconds: int | None = None
    failure: str | None = None


@contextmanager
def address(path: Path) -> Iterator[str]:
    """A socket's path is limited to some 100 bytes, so a deep one is reached through a link to its folder."""
    if len(bytes(path)) <= _MAX_PATH_BYTES:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "to").symlink_to(path.parent)
        yield f"{folder}/to/{path.name}"


def ask(path: Path, request: Request, kind: type[T], patience_seconds: float = PATIENCE_SECONDS) -> T:
    """`not_running` means that the request was not delivered; `no_answer`, that it may have been."""
    line = msgspec.json.encode(request) + b"\n"
    if len(line) > MAX_REQUEST_BYTES:
        raise Refused("bad_request")
    if not hasattr(socket, "AF_UNIX"):
        raise Refused("not_running")
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            with address(path) as name:
                connection.settimeout(patience_seconds)
                connection.connect(name)
        except OSError:
            raise Refused("not_running") from None
        try:
            connection.sendall(line)
            with connection.makefile("rb") as stream:
                reply = msgspec.json.decode(stream.readline(), type=Reply)
        except (OSError, msgspec.DecodeError):
            raise Refused("no_answer") from None
    if reply.refused:
        raise Refused(reply.refused, reply.wait_seconds)
    if reply.failure:
        raise BadInput(reply.failure)
    return msgspec.convert(reply.value, kind)
