from fastapi import APIRouter, HTTPException, Response

from app.predictions import words
from app.predictions.table import PredictionTable, table_of
from app.reports.careers import Careers, careers
from app.reports.season_view import SeasonView
from app.web.language import N_, reader_of, speaking_to
from app.web.predictions import view as layout
from app.web.predictions.picture import picture
from app.web.public import Public, SeasonNumber, ThePublic
from app.web.sharing import summaries
from app.web.typed import gives, reply

router = APIRouter(tags=["predictions"])


@router.get("/api/seasons/{season}/predictions", responses=gives(PredictionTable))
def get_predictions(public: ThePublic, season: SeasonNumber) -> Response:
    """For each question, each machine's and guest's hit rate, with an interval that holds however often you look."""
    view = public.season(season)
    return reply(table_of(view.scoreboard.tallies()), final=view.is_over)


@router.get("/api/careers", responses=gives(Careers))
def get_careers(public: ThePublic) -> Response:
    """Each machine's seasons, and the table of predictions over all that were live."""
    return reply(careers_of(public))


@router.get("/predictions", include_in_schema=False)
def latest_predictions_page(public: ThePublic) -> Response:
    view = public.latest()
    return _page(public, view) if view else public.page("predictions/none.html", None)


@router.get("/seasons/{season}/predictions", include_in_schema=False)
def predictions_page(public: ThePublic, season: SeasonNumber) -> Response:
    return _page(public, public.season(season))


@router.get("/seasons/{season}/predictions/picture.png", include_in_schema=False)
def predictions_picture(public: ThePublic, season: SeasonNumber) -> Response:
    view, reader = public.season(season), reader_of(public.request)
    with speaking_to(reader):
        panel = layout.of_season(view, reader.language).panels[0]
        drawn = picture(public.site.title, summaries.of_standings(public, view), panel)
    return Response(drawn, headers={"Vary": "Accept-Language, Cookie"}, media_type="image/png")


@router.get("/machines/{name}", include_in_schema=False)
def career_page(public: ThePublic, name: str) -> Response:
    lives, language = careers_of(public), reader_of(public.request).language
    own = sorted((each for each in lives.machines if each.name == name), key=lambda each: -each.seasons[-1].season)
    if not own:
        raise HTTPException(404, N_("No machine of that name has played here."))
    return public.page(
        "predictions/career.html",
        public.latest(),
        career_of=name,
        careers=[(career, words.about_machine(lives.predictions, career.label, language)) for career in own],
        predictions=layout.of_careers(lives, language),
    )


def careers_of(public: Public) -> Careers:
    return careers(public.site.home, public.site.store, public.latest())


def _page(public: Public, view: SeasonView) -> Response:
    language, opening, board = reader_of(public.request).language, view.opening, view.scoreboard
    return public.page(
        "predictions/season.html",
        view,
        predictions=layout.of_season(view, language),
        memory=words.about_memory(opening.mode, opening.start, board.entrants.values(), language),
        narrowings=layout.narrowings(board, int(opening.start.timestamp()) // 3600, max(len(view.hours) - 3, 1)),
        predictions_pictured=True,
        over_time=layout.OVER_TIME,
        last_scored=max(board.rule_hits("up"), default=0) - int(opening.start.timestamp()) // 3600 + 1,
    )
