from fastapi import APIRouter, Response

from app.reports.season_view import SeasonView
from app.rules.book import STANDARD, Rules
from app.web.evidence.view import luck_panel
from app.web.public import Public, SeasonNumber, ThePublic

router = APIRouter(include_in_schema=False)


@router.get("/rules")
def latest_rules(public: ThePublic) -> Response:
    return _page(public, public.latest())


@router.get("/seasons/{season}/rules")
def season_rules(public: ThePublic, season: SeasonNumber) -> Response:
    return _page(public, public.season(season))


def _page(public: Public, view: SeasonView | None) -> Response:
    upcoming = None if view else public.head.upcoming
    announced = upcoming and (upcoming.rules or Rules(days=upcoming.days))
    book = view.season.rules if view else announced or STANDARD
    return public.page("rulebook/rules.html", view, book=book, upcoming=upcoming, standard=STANDARD, luck=luck_panel())
