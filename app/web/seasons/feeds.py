"""The diary as plain text, and as an Atom feed."""

from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter, Response

from app.reports.diary import line
from app.reports.labels import demo_labels, notice
from app.reports.season_view import SeasonView
from app.rules.records import Mode
from app.system.clock import iso
from app.web.language import current, gettext, reader_of, speaking_to
from app.web.public import Public, SeasonNumber, ThePublic
from app.web.site import absolute

router = APIRouter(include_in_schema=False)

_FEED_DAYS = 120
_HEADERS = {"Vary": "Accept-Language, Cookie"}


@router.get("/diary.txt")
def latest_text(public: ThePublic) -> Response:
    return _text(public, public.latest())


@router.get("/seasons/{season}/diary.txt")
def season_text(public: ThePublic, season: SeasonNumber) -> Response:
    return _text(public, public.season(season))


@router.get("/diary.atom")
def latest_feed(public: ThePublic) -> Response:
    """Follows the league from season to season."""
    views = [view] if (view := public.latest()) else []
    # A season's last day would otherwise leave the feed within the hour, before most readers had fetched it.
    previous = view.opening.previous if view and len(view.days) < 7 else None
    if previous and (before := public.site.season_cache.view(previous.season, public.head)):
        views.append(before)
    return _feed(public, views)


@router.get("/seasons/{season}/diary.atom")
def season_feed(public: ThePublic, season: SeasonNumber) -> Response:
    return _feed(public, [public.season(season)])


def _season_name(view: SeasonView) -> str:
    labels: dict[Mode, str] = {
        "trial": gettext("Trial"),
        "replay": gettext("Replay"),
        "synthetic": gettext("Synthetic prices"),
    }
    name = gettext("Season %(number)s") % {"number": view.number}
    return f"{name} ({labels[view.opening.mode]})" if view.opening.mode in labels else name


def _labels(view: SeasonView) -> list[str]:
    return [gettext(label) for label in demo_labels(view.opening)]


def _text(public: Public, view: SeasonView | None) -> Response:
    with speaking_to(reader_of(public.request)):
        heading = (
            " ".join([f"{_season_name(view)}.", *_labels(view)]) if view else gettext("No season has been played yet.")
        )
        days = [line(day, current().language, fills=view.day_fills[day.day]) for day in view.days] if view else []
        text = "\n".join([heading, *days, gettext(notice(view.opening.mode if view else "live")), ""])
    return Response(text, media_type="text/plain", headers=_HEADERS)


def _feed(public: Public, views: list[SeasonView]) -> Response:
    request, reader = public.request, reader_of(public.request)
    address = absolute(request, f"{request.url.path}?lang={reader.language}")
    days = [(view, day) for view in views for day in reversed(view.days)][:_FEED_DAYS]
    updated = days[0][1].hour if days else views[0].opening.start if views else datetime.fromtimestamp(0, UTC)
    feed = Element("feed", {"xmlns": "http://www.w3.org/2005/Atom", "xml:lang": reader.language})
    with speaking_to(reader):
        name, warning = public.site.title, gettext(notice(views[0].opening.mode if views else "live"))
        _add(feed, id=_urn(address), title=f"{name}: {gettext('Diary')}", subtitle=warning, updated=iso(updated))
        _add(SubElement(feed, "author"), name=name)
        SubElement(feed, "link", rel="self", href=address)
        SubElement(feed, "link", rel="alternate", href=absolute(request, "/diary"))
        for view, day in days:
            said = line(day, reader.language, fills=view.day_fills[day.day])
            entry, title = SubElement(feed, "entry"), f"{_season_name(view)} · {said}"
            identity = _urn(f"{view.opening.origin}/{day.day}")
            _add(
                entry,
                id=identity,
                title=title,
                updated=iso(day.hour),
                summary=" ".join([title, *_labels(view), warning]),
            )
            page = absolute(request, f"/seasons/{view.number}/diary/{day.day}")
            SubElement(entry, "link", rel="alternate", href=page)
    return Response(tostring(feed, "utf-8", xml_declaration=True), media_type="application/atom+xml", headers=_HEADERS)


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text


def _urn(name: str) -> str:
    return uuid5(NAMESPACE_URL, name).urn
