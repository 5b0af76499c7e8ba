from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from app.mirror.public import Change, history
from app.mirror.words import say
from app.web.pages import render
from app.web.site import TheSite
from app.web.typed import gives, reply

router = APIRouter(tags=["mirror"])


@dataclass(frozen=True)
class MirrorState:
    state: str
    machine: str | None
    changes: list[Change]


@router.get("/api/mirror", responses=gives(MirrorState))
def get_mirror(site: TheSite) -> Response:
    """Its state, the machine that it copies, and its last 100 changes, newest first."""
    changes = list(history(site.store))
    return reply(
        MirrorState(changes[0].state, changes[0].machine, changes) if changes else MirrorState("off", None, [])
    )


@router.get("/mirror", include_in_schema=False)
def mirror_page(request: Request, site: TheSite) -> Response:
    changes = history(site.store)
    return render(request, "mirror/mirror.html", changes=changes, mirror=changes[0] if changes else None, say=say)
