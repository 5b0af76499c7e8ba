from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from app.mirror.public import Change, demo_history, history
from app.mirror.words import say
from app.web.language import reader_of
from app.web.pages import render
from app.web.site import Site, TheSite
from app.web.typed import gives, reply

router = APIRouter(tags=["mirror"])


@dataclass(frozen=True)
class MirrorState:
    state: str
    machine: str | None
    changes: list[Change]
    pretend: bool = False  # a rehearsal, its halt, or the demo


def _changes(site: Site) -> tuple[list[Change], bool]:
    """And whether they are the demo's. Those never stand in for a real mirror's."""
    if changes := history(site.store):
        return changes, False
    changes = demo_history(site.home)
    return changes, bool(changes)


@router.get("/api/mirror", responses=gives(MirrorState))
def get_mirror(site: TheSite) -> Response:
    """Its state, the machine that it copies, and its last 100 changes, newest first."""
    changes, _ = _changes(site)
    if not changes:
        return reply(MirrorState("off", None, []))
    return reply(MirrorState(changes[0].state, changes[0].machine, changes, changes[0].pretend))


@router.get("/mirror", include_in_schema=False)
def mirror_page(request: Request, site: TheSite) -> Response:
    changes, is_demo = _changes(site)
    was_real = not is_demo and any(change.state == "live" for change in changes)
    return render(
        request,
        "mirror/mirror.html",
        changes=changes,
        mirror=changes[0] if changes else None,
        say=say,
        mode="synthetic" if is_demo else None,
        money_notice=say("notice", reader_of(request).language) if was_real else None,
    )
