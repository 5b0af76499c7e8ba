"""Rendering a page for its reader."""

import os
import re
import zlib
from base64 import b64encode
from contextlib import suppress
from functools import cache, partial
from urllib.parse import quote, urlencode

import jinja2
from anyio import NoEventLoopError, from_thread
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2.ext import Extension
from markupsafe import Markup
from sqlalchemy.exc import TimeoutError as PoolTimeout

from app import __version__
from app.installation.home import Home
from app.ledger.database import Unavailable
from app.reports.labels import SCRIPTED_PROVIDER
from app.rules.entries import Entry
from app.rules.money import cents
from app.web import features, formats, language, words
from app.web.assets import static
from app.web.caching import MADE_AT_HEAD
from app.web.caveats import caveats_of
from app.web.details import detail
from app.web.edge import CONTENT_POLICY
from app.web.enter.wheel import WHEEL_ADDRESS
from app.web.site import absolute, site_of
from app.web.stall import stall
from app.web.terms import terms_in
from app.web.trades.receipts import fill_address

LASTING = "lasting"
"""In a request's state: the page will be kept as a file, and must say nothing of the present."""


class _Unindented(Extension):
    """Indentation would be a twentieth of a published site."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        # A newline after a tag is trimmed, so there a space must stay between the words.
        return re.sub(r"(?<=[%#]})\n +|(\n) +", lambda found: found[1] or "\n ", source)


@cache
def templates() -> jinja2.Environment:
    folders = {name: jinja2.FileSystemLoader(folder) for name, folder in features.having("templates").items()}
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [
                jinja2.PrefixLoader(folders),
                jinja2.FileSystemLoader(features.FRAME / "templates"),
                jinja2.PackageLoader("app", "charts"),
            ]
        ),
        extensions=["jinja2.ext.i18n", _Unindented],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_callables(  # type: ignore[attr-defined]
        language.gettext, language.ngettext, newstyle=True, pgettext=language.pgettext
    )
    environment.filters.update(
        formats.FILTERS, translated=language.gettext, detail=detail, kind=_kind, packed=_packed, cents=cents
    )
    environment.globals.update(static=static, languages=language.LANGUAGES, version=__version__, words=words)
    environment.globals.update(scripted_provider=SCRIPTED_PROVIDER, fill_address=fill_address, terms_in=terms_in)
    environment.globals.update(
        content_policy=CONTENT_POLICY, caveats_of=caveats_of, wheel_address=WHEEL_ADDRESS, _=_translated
    )
    return environment


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # a home that can't be written only costs time
            os.makedirs(self.directory, exist_ok=True)
            super().dump_bytecode(bucket)


def keep_compiled_templates(home: Home) -> None:
    """For a process that runs each hour, which would spend a quarter of its time compiling them."""
    templates().bytecode_cache = _CompiledTemplates(str(home.path / "cache" / "templates" / __version__))


def _translated(english: str, /, **values: object) -> Markup:
    """What Jinja's own `_` gives, without its three layers of calls, which took a tenth of a page's time."""
    text = language.gettext(english)
    return Markup(text) % values if "%" in text else Markup(text)


def render(request: Request, template: str, /, *, status_code: int = 200, **context: object) -> HTMLResponse:
    """With `mode` in the context, the page is labelled as that kind of season."""
    reader = language.reader_of(request)
    others = [pair for pair in request.query_params.multi_items() if pair[0] != "lang"]
    frame = {
        "request": request,
        "site": site_of(request),
        "absolute": partial(absolute, request),
        "shared_address": _shared_address(request, reader) if status_code == 200 else None,
        "reader": reader,
        "language": reader.language,
        "switch": {code: "?" + urlencode([*others, ("lang", code)]) for code in language.LANGUAGES},
        "mode": None,
        "labels": (),
        "money_notice": None,  # in place of the notice about practice money
    }
    with language.speaking_to(reader):
        text = templates().get_template(template).render(frame | _league(request) | context)
    headers = {"Content-Language": reader.language, "Vary": "Accept-Language, Cookie"}
    response = HTMLResponse(text.encode(errors="replace"), status_code, headers)
    if request.query_params.get("lang") in language.LANGUAGES:
        language.remember(response, reader.language)
    return response


def _shared_address(request: Request, reader: language.Reader) -> str | None:
    """The page's own, without what trackers have added to it. The owner's pages are not for sharing."""
    if request.url.path.startswith("/owner"):
        return None
    known = {parameter.alias for parameter in request.scope["route"].dependant.query_params}
    query = [pair for pair in request.query_params.items() if pair[0] in known]
    return f"{quote(request.scope['path'])}?{urlencode([*query, ('lang', reader.language)])}"


def _league(request: Request) -> dict[str, object]:
    """What every page says of the league: its kind of prices, and whether it has stopped.

    The owner's pages, and refusals made on the event loop, never wait for the database to learn it.
    """
    unknown: dict[str, object] = {"league_mode": None, "stall": None, "is_stalled": False}
    if request.url.path.startswith("/owner"):
        return unknown
    site = site_of(request)
    try:
        head = getattr(request.state, MADE_AT_HEAD, None) or from_thread.run(site.season_cache.head)
        latest = site.season_cache.view(head.season, head) if head.season else None
    except (NoEventLoopError, Unavailable, PoolTimeout):
        return unknown
    mode = latest.opening.mode if latest else "live"
    stalled = None if getattr(request.state, LASTING, False) else stall(latest, head.upcoming, site.clock.now())
    # An earlier season's figures are final, whatever becomes of the league.
    season = request.path_params.get("season", "")
    is_final = stalled and re.fullmatch(r"[0-9]{1,10}", season) and int(season) < stalled.season
    return {"league_mode": mode, "stall": None if is_final else stalled, "is_stalled": stalled is not None}


def _packed(html: Markup) -> Markup:
    """For published.js to unpack in place. It must hold no link, since the publisher could not follow it."""
    data = b64encode(zlib.compress(html.encode())).decode()
    return Markup('<p class="small muted" data-packed="%s">%s</p>') % (
        data,
        language.gettext("The rest needs JavaScript."),
    )


def _kind(entry: Entry) -> object:
    return entry.__struct_config__.tag
