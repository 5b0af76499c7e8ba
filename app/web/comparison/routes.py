"""The machines side by side, over a season and in one hour: as pages, JSON, CSV and Markdown."""

from bisect import bisect_left, bisect_right
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Response

from app.reports.comparison import files
from app.reports.comparison.hour import HourSideBySide, side_by_side
from app.reports.comparison.table import Comparison, comparison
from app.reports.machine_hours import latest_hours, machine_hours
from app.reports.season_view import SeasonView
from app.web.comparison.glance import glance
from app.web.language import N_
from app.web.predictions.hour import predictions_in
from app.web.public import Public, SeasonNumber, ThePublic
from app.web.typed import gives, reply

router = APIRouter(tags=["comparison"])

HourNumber = Annotated[int, Path(ge=1, le=2**31 - 1, examples=[1], description="The season's first hour is 1.")]
_API, _PAGES = "/api/seasons/{season}", "/seasons/{season}"


@router.get(f"{_API}/comparison", responses=gives(Comparison))
def get_comparison(public: ThePublic, season: SeasonNumber) -> Response:
    """In rank order: each machine's model, result, cost, failed and unreadable hours, and habits."""
    view = public.season(season)
    return reply(comparison(view), final=view.is_over)


@router.get(f"{_API}/comparison.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def get_comparison_as_csv(public: ThePublic, season: SeasonNumber) -> Response:
    return _file(files.as_csv(comparison(public.season(season))), f"season-{season}-comparison.csv", "text/csv")


@router.get(f"{_API}/comparison.md", response_class=Response, responses={200: {"content": {"text/markdown": {}}}})
def get_comparison_as_markdown(public: ThePublic, season: SeasonNumber) -> Response:
    text = files.as_markdown(comparison(public.season(season)))
    return _file(text, f"season-{season}-comparison.md", "text/markdown")


@router.get(f"{_API}/hours/{{hour}}", responses=gives(HourSideBySide))
def get_hour(public: ThePublic, season: SeasonNumber, hour: HourNumber) -> Response:
    """The candles of one hour, and for each machine its decisions, what came of them, and its model's thinking."""
    view = public.season(season)
    return reply(_played(public, view, hour), final=view.is_over or hour < len(view.hours))


@router.get(f"{_PAGES}/comparison", include_in_schema=False)
def comparison_page(public: ThePublic, season: SeasonNumber) -> Response:
    view = public.season(season)
    return public.page("comparison/table.html", view, table=comparison(view), sentences=files.GAP_SENTENCES)


@router.get(f"{_PAGES}/hours", include_in_schema=False)
def latest_hour_page(public: ThePublic, season: SeasonNumber) -> Response:
    """The latest hour with decisions, which the closing sale's is not."""
    view = public.season(season)
    return hour_page(public, season, max(bisect_right(view.hours, view.answers[-1]) if view.answers else 0, 1))


@router.get(f"{_PAGES}/hours/{{hour}}", include_in_schema=False)
def hour_page(public: ThePublic, season: SeasonNumber, hour: HourNumber) -> Response:
    view, store = public.season(season), public.site.store
    played = _played(public, view, hour)
    now = {machine.name: next(iter(machine_hours(machine.entries)), None) for machine in played.machines}
    silent = [name for name, own in now.items() if own and not own.moves and not own.events]
    fills, span = list(view.trade_of_fill), view.span(hour - 1, hour)
    before, after = fills[: bisect_left(fills, span.start)][-1:], fills[bisect_left(fills, span.stop) :][:1]
    return public.page(
        "comparison/hour.html",
        view,
        played=played,
        predicted=predictions_in(store, view, hour),
        now=now,
        glances={name: glance(own, played.gap is not None) for name, own in now.items()},
        earlier={name: latest_hours(store, view, name, 1, before=hour - 1) for name in silent},
        fill_before=[bisect_right(view.hours, seq) for seq in before],
        # A live hour's page is final before the next fill is known.
        fill_after=[] if view.season.is_live else [bisect_right(view.hours, seq) for seq in after],
    )


def _played(public: Public, view: SeasonView, hour: int) -> HourSideBySide:
    if hour > len(view.hours):
        raise HTTPException(404, N_("That hour has not been played."))
    return side_by_side(public.site.store, view, hour)


def _file(body: bytes, name: str, media_type: str) -> Response:
    return Response(body, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})
