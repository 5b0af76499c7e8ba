"""The league as the public may see it: all that lies under the latest checkpoint, and nothing beyond."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Path, Request
from fastapi.responses import HTMLResponse

from app.rules.entries import Entry, SeasonClose, SeasonStop
from app.web.caching import MADE_AT_HEAD
from app.web.follower import Head, opening_of
from app.web.language import N_
from app.web.pages import render
from app.web.site import Site, TheSite
from app.web.view import MachineIndex, SeasonView

SeasonNumber = Annotated[int, Path(ge=1, le=2**31 - 1, examples=[1])]
DayNumber = Annotated[int, Path(ge=1, le=2**31 - 1, examples=[1])]
Seq = Annotated[int, Path(ge=0, le=2**53 - 1, description="An entry's number in the season's log.")]
Status = Literal["running", "closed", "stopped", "abandoned"]


@dataclass(frozen=True)
class Public:
    request: Request
    site: Site
    head: Head

    def season(self, number: int) -> SeasonView:
        view = self.site.follower.view(number, self.head) if number <= (self.head.season or 0) else None
        if view is None:
            raise HTTPException(404, N_("There is no such season."))
        return view

    def latest(self) -> SeasonView | None:
        return None if self.head.season is None else self.season(self.head.season)

    def status(self, number: int, last: Entry | None) -> Status:
        """Of the season whose last public entry is `last`. Only its successor can say that it was given up."""
        if isinstance(last, SeasonClose | SeasonStop):
            return "closed" if isinstance(last, SeasonClose) else "stopped"
        previous = self.head.upcoming.previous if self.head.upcoming else None
        if number != self.head.season:
            later = (each for each in self.site.store.seasons() if each > number)
            previous = opening_of(self.site.store, next(later)).previous
        # It names a later season than this one only if that one was lost whole, and this one's end with it.
        return "abandoned" if previous and previous.season >= number else "running"

    def page(self, template: str, view: SeasonView | None, **context: object) -> HTMLResponse:
        """A page about one season, labelled with its mode."""
        upcoming = self.head.upcoming
        mode = view.opening.mode if view else upcoming.mode if upcoming else None
        about = (
            {"view": view, "rules": view.season.rules, "here": f"/seasons/{view.number}"} if view else {"view": None}
        )
        return render(self.request, template, status_code=200, mode=mode, **about, **context)


async def _public(request: Request, site: TheSite) -> Public:
    head = await site.follower.head()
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
