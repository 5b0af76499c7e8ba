"""The front page, the diary and the list of seasons."""

from fastapi import APIRouter, Response

from app.charts.layout import Line
from app.experiment.folder import kept_reports
from app.ledger import notices
from app.ledger.league_log import LeagueLog
from app.mirror import public as mirror
from app.reports.careers import careers
from app.reports.day_hours import day_hours
from app.reports.day_results import day_results
from app.reports.machine_hours import latest_hours
from app.reports.season_view import SeasonView
from app.reports.story import day_story
from app.rules import entries as kinds
from app.web import charts
from app.web.language import gettext, reader_of, speaking_to
from app.web.predictions.view import of_careers, of_season
from app.web.public import DayNumber, Public, SeasonNumber, ThePublic, begun_day
from app.web.seasons.hour import hour_state
from app.web.seasons.summaries import seasons

router = APIRouter(include_in_schema=False)

_LATEST_TRADES = 5
_NEWSWORTHY = kinds.Birth | kinds.Death | kinds.Brake | kinds.Resume | kinds.ProbationEnd
_MISHAPS = kinds.Gap | kinds.Fault | kinds.Refusal | kinds.Expiry


@router.get("/")
def front_page(public: ThePublic) -> Response:
    if view := public.latest():
        return _now(public, view)
    return public.page("seasons/waiting.html", None, upcoming=public.head.upcoming)


@router.get("/seasons")
def seasons_page(public: ThePublic) -> Response:
    league, lives = seasons(public), careers(public.site.home, public.site.store, public.latest())
    predictions = of_careers(lives, reader_of(public.request).language)
    # Labelled as the latest season is, so that the notice speaks of the right prices.
    return public.page(
        "seasons/seasons.html",
        public.latest(),
        league=league,
        has_reports=bool(kept_reports(public.site.home)),
        careers=lives,
        predictions=predictions,
    )


@router.get("/seasons/{season}")
def season_page(public: ThePublic, season: SeasonNumber) -> Response:
    return _now(public, public.season(season))


@router.get("/diary")
def latest_diary(public: ThePublic) -> Response:
    return public.page("seasons/diary.html", public.latest())


@router.get("/seasons/{season}/diary")
def season_diary(public: ThePublic, season: SeasonNumber) -> Response:
    return public.page("seasons/diary.html", public.season(season))


@router.get("/seasons/{season}/diary/{day}")
def day_page(public: ThePublic, season: SeasonNumber, day: DayNumber) -> Response:
    view = public.season(season)
    span = begun_day(view, day)
    entries = list(public.site.store.entries(season, span.start, span.stop))
    fills = [entry for entry in entries if isinstance(entry, kinds.Fill | kinds.WriteOff)]
    return public.page(
        "seasons/day.html",
        view,
        day=day,
        close=view.days[day - 1] if day <= len(view.days) else None,
        story=day_story(view, day, entries, reader_of(public.request).language),
        results=day_results(view, day),
        fills=fills,
        hours=day_hours(view, day, fills),
        news=[entry for entry in entries if isinstance(entry, _NEWSWORTHY)],
        mishaps=[entry for entry in entries if isinstance(entry, _MISHAPS)],
    )


def _now(public: Public, view: SeasonView) -> Response:
    state, now = public.state(view), public.site.clock.now()
    with speaking_to(reader_of(public.request)):
        ranked = (view.machines[row.name] for row in view.standings.machines)
        lines = [Line(index.entrant.name, f"c{index.colour % 8}", index.curve) for index in ranked]
        lines.append(Line(gettext("Plain Bitcoin"), "btc", view.benchmark))
        race = charts.chart(view.curve_hours, lines, level=float(view.season.rules.stake))
    is_latest = view.number == public.head.season
    return public.page(
        "seasons/now.html",
        view,
        left_out=notices.left_out_of(public.site.store, view.number),
        state=state,
        is_latest=is_latest,
        upcoming=public.head.upcoming if is_latest else None,
        hour=hour_state(view, now) if state == "running" else None,
        race=race,
        predictions=of_season(view, reader_of(public.request).language),
        yesterday={result.name: result.change for result in day_results(view, len(view.days))} if view.days else None,
        latest_hours={name: latest_hours(public.site.store, view, name, 1) for name in view.machines},
        latest_trades=[view.trades[seq] for seq in reversed(view.trade_seqs[-_LATEST_TRADES:])],
        witnesses=LeagueLog(public.site.store).cosigners_of(view.number),
        mirror=mirror.latest(public.site.store),
    )
