from fastapi import APIRouter, Request, Response

from app.ledger import notices
from app.machines.enrolment.announced import read_announced
from app.web.enter.wheel import WHEEL_ADDRESS, wheel
from app.web.pages import render
from app.web.site import TheSite

router = APIRouter(include_in_schema=False)


@router.get("/enter")
def how_to_enter(request: Request, site: TheSite) -> Response:
    upcoming = notices.upcoming(site.store)
    machines = upcoming.machines if upcoming else read_announced(site.home)
    contact, link = site.contact, site.contact_link
    return render(request, "enter/enter.html", upcoming=upcoming, machines=machines, contact=contact, link=link)


@router.get(WHEEL_ADDRESS)
def program() -> Response:
    return Response(wheel(), media_type="application/zip")
