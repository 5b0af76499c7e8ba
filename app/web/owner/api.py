"""The owner's API. It takes the token only as `Authorization: Bearer`, which no other site can make a browser send."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from app.mirror.owner import wire
from app.mirror.words import Refused, keeping_coins, say
from app.web.errors import Failure, Problem
from app.web.language import reader_of
from app.web.owner.guards import STATUSES, check_origin, small_body
from app.web.owner.relay import fills_download, relay

router = APIRouter(prefix="/api/owner", tags=["owner"])

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Pairing(msgspec.Struct, forbid_unknown_fields=True):
    code: str


class Pin(msgspec.Struct, forbid_unknown_fields=True):
    pin: str


class Kill(Pin):
    keep: bool = False


class Rehearsal(Pin):
    machine: str = ""
    capital: str = ""


class Signature(Pin):
    machine: str
    hash: str
    capital: str
    key_is_restricted: bool


def _taking(kind: type[msgspec.Struct]) -> dict[str, Any]:
    (schema,) = msgspec.json.schema_components([kind])[1].values()
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _token(bearer: Bearer) -> str:
    if bearer is None:
        raise Refused("not_paired")
    return bearer.credentials


async def _fields(request: Request, kind: type[msgspec.Struct]) -> dict[str, Any]:
    check_origin(request)
    try:
        return msgspec.structs.asdict(msgspec.json.decode(await small_body(request) or b"", type=kind))
    except ValueError:
        raise Refused("bad_request") from None


async def _answered(request: Request, work: Callable[[], Awaitable[object]]) -> Response:
    try:
        value = await work()
    except Refused as refusal:
        status = STATUSES.get(refusal.code, 409)
        message, keeps = say(refusal.code, reader_of(request).language), getattr(request.state, "keeps", False)
        body = msgspec.json.encode(Failure(Problem(status, refusal.code, keeping_coins(message) if keeps else message)))
        headers = {"Retry-After": str(refusal.wait_seconds)} if refusal.wait_seconds else {}
        return Response(
            body, status, headers | ({"WWW-Authenticate": "Bearer"} if status == 401 else {}), "application/json"
        )
    return value if isinstance(value, Response) else Response(msgspec.json.encode(value), media_type="application/json")


async def _relayed(
    request: Request, bearer: Bearer, action: wire.Action, kind: type[Pin] | None = None, capital: str = ""
) -> Response:
    async def work() -> object:
        token, fields = _token(bearer), await _fields(request, kind) if kind else {"capital": capital}
        request.state.keeps = fields.get("keep")
        return await relay(request, wire.Request(action=action, token=token, **fields), object)

    return await _answered(request, work)


@router.post("/pair", openapi_extra=_taking(Pairing))
async def pair_device(request: Request) -> Response:
    """Trade the code from `league mirror pair` for a token, once."""

    async def work() -> object:
        code = (await _fields(request, Pairing))["code"]
        return {"token": await relay(request, wire.Request(action="pair", token=code), str)}

    return await _answered(request, work)


@router.get("/status")
async def owner_status(request: Request, bearer: Bearer) -> Response:
    """The state, the balances, and the report of mirror against paper."""
    return await _relayed(request, bearer, "status")


@router.get("/review")
async def owner_review(request: Request, bearer: Bearer, capital: str = "") -> Response:
    """What to weigh before signing, and what stands in the way. With `capital`, the books that are thin for it."""
    return await _relayed(request, bearer, "review", capital=capital)


@router.get("/fills.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
async def owner_fills(request: Request, bearer: Bearer) -> Response:
    """The real fills."""
    return await _answered(request, lambda: fills_download(request, _token(bearer)))


@router.post("/rehearse", openapi_extra=_taking(Rehearsal))
async def owner_rehearse(request: Request, bearer: Bearer) -> Response:
    """Copy a machine with no money."""
    return await _relayed(request, bearer, "rehearse", Rehearsal)


@router.post("/approve", openapi_extra=_taking(Signature))
async def owner_approve(request: Request, bearer: Bearer) -> Response:
    """Sign: copy the champion with real money."""
    return await _relayed(request, bearer, "approve", Signature)


@router.post("/kill", openapi_extra=_taking(Kill))
async def owner_kill(request: Request, bearer: Bearer) -> Response:
    """Switch off, and sell unless `keep`."""
    return await _relayed(request, bearer, "kill", Kill)
