"""The routes under /api/league-log, which docs/reference/ledger.md defines."""

from fastapi import APIRouter, HTTPException, Response

from app.ledger import codec
from app.ledger.cosignatures import MAX_WITNESSES
from app.ledger.league_log import LeagueLog
from app.web.caching import IMMUTABLE
from app.web.log.replies import (
    ASK_AGAIN,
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
from app.web.site import Site, TheSite

MAX_LEAVES = 5000
MAX_COSIGNED = 200  # an ML-DSA cosignature and its key take 5 KB

router = APIRouter(
    prefix="/api/league-log", tags=["log"], responses={404: {"description": "The league's log is not that large."}}
)


def _log(site: Site, covering: int) -> LeagueLog:
    log = LeagueLog(site.store)
    if covering > (size := log.size()):
        raise HTTPException(404, f"The league's log has {size} leaves, not {covering}.")
    return log


@router.get("/checkpoint", summary="A checkpoint of the league's log, with its cosignatures", **gives(TEXT))
def league_log_checkpoint(site: TheSite, size: SizeOrLatest = None) -> Response:
    log = LeagueLog(site.store)
    checkpoint = log.checkpoint(size)
    if checkpoint is None:
        raise HTTPException(404, "The league's log has no such checkpoint.")
    cosigned = log.cosignatures(checkpoint.size - 1, checkpoint.size)[:MAX_WITNESSES]
    return reply(checkpoint.note + joined(each.line.encode() for each in cosigned), TEXT, ASK_AGAIN)


@router.get("/leaves", summary="Up to 5,000 leaves of the league's log, past the first `after`", **gives(LINES))
def league_log_leaves(site: TheSite, after: Count = 0) -> Response:
    page = LeagueLog(site.store).leaves(after, MAX_LEAVES)
    return reply(joined(map(codec.encode, page)), LINES, IMMUTABLE if len(page) == MAX_LEAVES else ASK_AGAIN)


@router.get("/cosignatures", summary="Cosignatures of the league's log at sizes above `after`", **gives(LINES))
def league_log_cosignatures(site: TheSite, after: Count = 0) -> Response:
    page = LeagueLog(site.store).cosignatures_after(after, MAX_COSIGNED)
    return reply(joined(map(codec.encode, page)), LINES, ASK_AGAIN)


@router.get("/proof/inclusion", summary="Proof that a leaf is in the league's log of `size` leaves")
def league_log_inclusion(site: TheSite, response: Response, index: Count, size: Count) -> InclusionProof:
    if index >= size:
        raise HTTPException(422, "index must be less than size.")
    response.headers["Cache-Control"] = IMMUTABLE
    return InclusionProof(index, size, in_base64(_log(site, size).inclusion_proof(index, size)))


@router.get("/proof/consistency", summary="Proof that the league's log of `new` leaves extends that of `old`")
def league_log_consistency(site: TheSite, response: Response, old: Count, new: Count) -> ConsistencyProof:
    if old > new:
        raise HTTPException(422, "old must not be more than new.")
    response.headers["Cache-Control"] = IMMUTABLE
    return ConsistencyProof(old, new, in_base64(_log(site, new).consistency_proof(old, new)))
