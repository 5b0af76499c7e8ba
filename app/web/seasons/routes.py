from fastapi import APIRouter, HTTPException

from app.reports.diary import Diary, diary
from app.reports.standings import Standings, standings
from app.web.site import Site, TheSite

router = APIRouter(prefix="/api/seasons")


def _published(site: Site, season: int) -> int:
    if season not in site.store.seasons() or not (size := site.store.published_size(season)):
        raise HTTPException(404, f"There is no season {season}.")
    return size


@router.get("/{season}/standings")
def season_standings(site: TheSite, season: int) -> Standings:
    return standings(site.store.fold(season, _published(site, season)))


@router.get("/{season}/diary")
def season_diary(site: TheSite, season: int) -> Diary:
    return diary(site.store.entries(season, 0, _published(site, season)))
