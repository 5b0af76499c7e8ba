"""The league as the public may see it: all that lies under the latest checkpoint, and nothing beyond."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request
from fastapi.responses import HTMLResponse

from app.evidence import cache
from app.reports.labels import demo_labels
from app.reports.season_view import MachineIndex, SeasonView
from app.reports.seasons import State, summaries
from app.rules.entries import SeasonClose
from app.web.caching import MADE_AT_HEAD
from app.web.language import N_
from app.web.pages import render
from app.web.season_cache import Head
from app.web.seasons.hour import hour_state
from app.web.site import Site, TheSite

SeasonNumber = Annotated[int, Path(ge=1, le=2**31 - 1, examples=[1])]
DayNumber = Annotated[int, Path(ge=1, le=2**31 - 1, examples=[1])]
Seq = Annotated[int, Path(ge=0, le=2**53 - 1, description="An entry's number in the season's log.")]


@dataclass(frozen=True)
class Public:
    request: Request
    site: Site
    head: Head

    def season(self, number: int) -> SeasonView:
        view = self.site.season_cache.view(number, self.head) if number <= (self.head.season or 0) else None
        if view is None:
            raise HTTPException(404, N_("There is no such season."))
        return view

    def latest(self) -> SeasonView | None:
        return None if self.head.season is None else self.season(self.head.season)

    def state(self, view: SeasonView) -> State:
        if ending := view.season.ending:
            return "closed" if isinstance(ending, SeasonClose) else "stopped"
        if view.number == self.head.season and not self.head.upcoming:
            return "running"
        # Only its successor can say that it was given up.
        return next(each.state for each in summaries(self.site.store) if each.season == view.number)

    def is_playing(self, view: SeasonView) -> bool:
        """On the real clock, and up to date."""
        hour = hour_state(view, self.site.clock.now())
        return hour is not None and not hour.stale and self.state(view) == "running"

    def page(self, template: str, view: SeasonView | None, **context: object) -> HTMLResponse:
        """A page about one season, labelled with its mode."""
        upcoming = self.head.upcoming
        mode = view.opening.mode if view else upcoming.mode if upcoming else None
        about: dict[str, object] = (
            {"view": view, "rules": view.season.rules, "here": f"/seasons/{view.number}"} if view else {"view": None}
        )
        about["unfinished"] = view is not None and not view.standings.closed and not self.is_playing(view)
        labels = demo_labels(view.opening) if view else ()
        live = view.number if view and view.season.is_live else None
        about["evidence_is_pending"] = live is not None and cache.read(self.site.home, live) is None
        doubt = cache.read_doubt(self.site.home, live) if live else None
        return render(
            self.request, template, status_code=200, mode=mode, labels=labels, doubt=doubt, **about, **context
        )


async def _public(request: Request, site: TheSite) -> Public:
    head = await site.season_cache.head()
    setattr(request.state, MADE_AT_HEAD, head)
    return Public(request, site, head)


ThePublic = Annotated[Public, Depends(_public)]
"""A route that takes it has its replies kept, so they may depend on the address and the reader's language alone."""


def machine_of(view: SeasonView, name: str) -> MachineIndex:
    if name not in view.machines:
        raise HTTPException(404, N_("There is no such machine in this season."))
    return view.machines[name]


def begun_day(view: SeasonView, day: int) -> range:
    if day > view.day:
        raise HTTPException(404, N_("That day has not been played."))
    return view.day_span(day)
