"""The pages that only a published site has."""

from fastapi import APIRouter, Response

from app.web.details import DETAILS
from app.web.public import SeasonNumber, ThePublic

router = APIRouter(prefix="/seasons/{season}")


@router.get("/archive")
def archive_page(public: ThePublic, season: SeasonNumber) -> Response:
    return public.page("seasons/archive.html", public.season(season))


@router.get("/conversations")
def conversations_page(public: ThePublic, season: SeasonNumber) -> Response:
    """One page for them all, which its script fills from the log."""
    return public.page("machines/conversation.html", public.season(season), entry=None, details=DETAILS)
