"""The routes under /api/log, which docs/reference/ledger.md defines. Nothing beyond the latest checkpoint is served."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, FastAPI, HTTPException, Path, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from app.ledger import codec, cosignatures
from app.ledger.checkpoints import Checkpoint
from app.ledger.cosignatures import MAX_WITNESSES, Cosignature, NotAccepted, WitnessKey
from app.ledger.database import Unavailable
from app.ledger.store import Store
from app.web.caching import IMMUTABLE
from app.web.log.index import LogIndex, log_index
from app.web.log.replies import (
    ASK_AGAIN,
    BYTES,
    LINES,
    TEXT,
    ConsistencyProof,
    Count,
    InclusionProof,
    SizeOrLatest,
    gives,
    in_base64,
    joined,
    reply,
)
from app.web.public import SeasonNumber
from app.web.site import TheSite

MAX_ENTRIES = 5000
MAX_CHECKPOINTS = 1000
MAX_NOTE_BYTES = 16_384
MAX_UPLOAD_SECONDS = 10

log = logging.getLogger(__name__)


@asynccontextmanager
async def _check_settings(app: FastAPI) -> AsyncIterator[None]:
    """A mistyped key stops the site as it starts, and not at a witness's first visit."""
    _witnesses(app)
    yield


def _witnesses(app: FastAPI) -> tuple[WitnessKey, ...]:
    if not hasattr(app.state, "witnesses"):
        app.state.witnesses = cosignatures.listed_witnesses()
    listed: tuple[WitnessKey, ...] = app.state.witnesses
    return listed


router = APIRouter(
    prefix="/api/log",
    tags=["log"],
    lifespan=_check_settings,
    responses={404: {"description": "There is no such thing, or it is not public yet."}},
)


@dataclass(frozen=True)
class Accepted:
    size: int
    witnesses: list[str]


def _latest(store: Store, season: int, covering: int = 0) -> Checkpoint:
    latest = store.checkpoint(season)
    if latest is None:
        raise HTTPException(404, f"There is no season {season}, or it has no checkpoint yet.")
    if covering > latest.size:
        raise HTTPException(404, f"Season {season} has {latest.size} public entries, not {covering}.")
    return latest


@router.get("", summary="The league's key, seasons and witnesses")
def log_overview(site: TheSite, request: Request, response: Response) -> LogIndex:
    response.headers["Cache-Control"] = ASK_AGAIN
    return log_index(site.store, [witness.text for witness in _witnesses(request.app)])


@router.get("/blobs/{hash}", summary="A time-stamp, a certificate or a model conversation", **gives(BYTES))
def log_blob(site: TheSite, digest: Annotated[str, Path(alias="hash", pattern="^[0-9a-f]{64}$")]) -> Response:
    blob = site.store.blob(digest)
    if blob is None:
        raise HTTPException(404, "There is no public blob with that hash.")
    # A conversation is a stranger's text, and no browser may take it for a page.
    return reply(blob.data, BYTES, IMMUTABLE, **{"Content-Disposition": f'attachment; filename="{digest}"'})


@router.get("/{season}/checkpoint", summary="A signed checkpoint, with its cosignatures", **gives(TEXT))
def log_checkpoint(
    site: TheSite,
    season: SeasonNumber,
    size: SizeOrLatest = None,
) -> Response:
    checkpoint = _latest(site.store, season) if size is None else site.store.checkpoint(season, size)
    if checkpoint is None:
        raise HTTPException(404, f"Season {season} has no checkpoint of size {size}.")
    cosigned = cosignatures.of_checkpoint(site.store, season, checkpoint.size)[:MAX_WITNESSES]
    return reply(checkpoint.note + joined(each.line.encode() for each in cosigned), TEXT, ASK_AGAIN)


@router.get("/{season}/checkpoints", summary="Up to 1,000 checkpoints larger than `after`", **gives(LINES))
def log_checkpoints(site: TheSite, season: SeasonNumber, after: Count = 0) -> Response:
    _latest(site.store, season)
    page = site.store.checkpoints(season, after, MAX_CHECKPOINTS)
    lines = (codec.encode({"note": each.note.decode(), "size": each.size}) for each in page)
    return reply(joined(lines), LINES, IMMUTABLE if len(page) == MAX_CHECKPOINTS else ASK_AGAIN)


@router.get("/{season}/cosignatures", summary="Cosignatures of checkpoints larger than `after`", **gives(LINES))
def log_cosignatures(site: TheSite, season: SeasonNumber, after: Count = 0) -> Response:
    _latest(site.store, season)
    page = cosignatures.after(site.store, season, after, MAX_CHECKPOINTS)
    return reply(joined(map(codec.encode, page)), LINES, ASK_AGAIN)


@router.get("/{season}/entries", summary="Entries from `start` up to, but not including, `end`", **gives(LINES))
def log_entries(site: TheSite, season: SeasonNumber, start: Count, end: Count) -> Response:
    if not 0 <= end - start <= MAX_ENTRIES:
        raise HTTPException(422, f"end must be from start to start + {MAX_ENTRIES}.")
    _latest(site.store, season, covering=end)
    return reply(joined(site.store.lines(season, start, end)), LINES, IMMUTABLE)


@router.get("/{season}/proof/inclusion", summary="Proof that an entry is in the tree of `size` entries")
def log_inclusion(site: TheSite, response: Response, season: SeasonNumber, index: Count, size: Count) -> InclusionProof:
    if index >= size:
        raise HTTPException(422, "index must be less than size.")
    _latest(site.store, season, covering=size)
    response.headers["Cache-Control"] = IMMUTABLE
    return InclusionProof(index, size, in_base64(site.store.inclusion_proof(season, index, size)))


@router.get("/{season}/proof/consistency", summary="Proof that the tree of `new` entries extends that of `old`")
def log_consistency(
    site: TheSite, response: Response, season: SeasonNumber, old: Count, new: Count
) -> ConsistencyProof:
    if old > new:
        raise HTTPException(422, "old must not be more than new.")
    _latest(site.store, season, covering=new)
    response.headers["Cache-Control"] = IMMUTABLE
    return ConsistencyProof(old, new, in_base64(site.store.consistency_proof(season, old, new)))


@router.post(
    "/{season}/cosignatures",
    summary="Add a listed witness's cosignature",
    openapi_extra={"requestBody": {"required": True, "content": {TEXT: {"schema": {"type": "string"}}}}},
    responses={
        400: {"description": "The body is not a signed note."},
        403: {"description": "It has no good cosignature by a listed witness."},
        408: {"description": "The body took over 10 seconds to arrive."},
        409: {"description": "The league signed no such checkpoint."},
        413: {"description": "The body is over 16 KB."},
        503: {"description": "It can't be stored now."},
    },
)
async def log_cosign(site: TheSite, request: Request, season: SeasonNumber) -> Accepted:
    """The body is the checkpoint's note, with the witness's own signature line added."""
    return await run_in_threadpool(_accept, site.store, season, await _note_sent(request), _witnesses(request.app))


async def _note_sent(request: Request) -> bytes:
    note = b""
    try:
        async with asyncio.timeout(MAX_UPLOAD_SECONDS):
            async for chunk in request.stream():
                note += chunk
                if len(note) > MAX_NOTE_BYTES:
                    raise HTTPException(413, f"A note is at most {MAX_NOTE_BYTES} bytes.")
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The note must arrive within {MAX_UPLOAD_SECONDS} seconds.") from None
    return note


def _accept(store: Store, season: int, note: bytes, witnesses: Iterable[WitnessKey]) -> Accepted:
    _latest(store, season)
    text, _, signatures = note.rpartition(b"\n\n")
    fields, body = text.split(b"\n"), text + b"\n"
    if len(fields) != 3 or not fields[1].isdigit() or len(fields[1]) > 16:
        raise HTTPException(400, "Send the checkpoint's note, with your own signature line added.")
    checkpoint = store.checkpoint(season, int(fields[1]))
    if checkpoint is None or not checkpoint.note.startswith(body + b"\n"):
        raise HTTPException(409, f"That is not a checkpoint of season {season}.")
    lines, now = signatures.split(b"\n"), datetime.now(UTC)
    try:
        found = {key.text: line for key in witnesses if (line := key.cosignature(body, lines, now))}
        if not found:
            raise NotAccepted("No listed witness cosigned this note. Ask the operator to list your key.")
        for witness, line in found.items():
            cosignatures.add(store, season, Cosignature(checkpoint.size, witness, line))
    except NotAccepted as error:
        raise HTTPException(403, str(error)) from None
    except Unavailable as error:
        log.error("A cosignature was not stored. %s", error)
        raise HTTPException(503, "The cosignature can't be stored now. Try again later.") from None
    return Accepted(checkpoint.size, list(found))
