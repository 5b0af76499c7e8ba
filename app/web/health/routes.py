from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from app.ledger.database import Unavailable
from app.reports.status import Status, StatusReader
from app.system.clock import iso
from app.web.health import metrics
from app.web.site import Site, TheSite

router = APIRouter(include_in_schema=False)

_FRESH = {"Cache-Control": "no-store"}


@router.api_route("/healthz", methods=["GET", "HEAD"])
async def alive() -> Response:
    return JSONResponse({"alive": True}, headers=_FRESH)


@router.api_route("/readyz", methods=["GET", "HEAD"])
def ready(request: Request, site: TheSite) -> Response:
    """It is public, so it never quotes an error: those name hosts and paths."""
    status = _status(_status_reader(request, site))
    if status is None:
        reason = "the database can't be reached"
    elif status.next and not status.ready:
        reason = f"overdue: the {status.next.step} of {iso(status.next.at)}"
    else:
        return JSONResponse({"ready": True, "reason": None}, headers=_FRESH)
    return JSONResponse({"ready": False, "reason": reason}, status_code=503, headers=_FRESH)


@router.get("/metrics")
def prometheus(request: Request, site: TheSite) -> Response:
    reader = _status_reader(request, site)
    return Response(metrics.render(_status(reader), reader.season), media_type=metrics.MEDIA_TYPE, headers=_FRESH)


def _status_reader(request: Request, site: Site) -> StatusReader:
    if not hasattr(request.app.state, "status_reader"):
        request.app.state.status_reader = StatusReader(site.home, site.store)
    reader: StatusReader = request.app.state.status_reader
    return reader


def _status(reader: StatusReader) -> Status | None:
    try:
        return reader.status(datetime.now(UTC))
    except Unavailable:
        return None
