"""The reader's language and number formats, and the catalogues that translate the site's English."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from babel import Locale, localedata
from starlette.requests import HTTPConnection
from starlette.responses import Response

from app.system.translation import Catalogue

Language = Literal["en", "es"]
LANGUAGES: dict[Language, str] = {"en": "English", "es": "Español"}
COOKIE = "lang"

_CATALOGUE = Catalogue(__file__)
catalogue = _CATALOGUE.messages

_RANGE = re.compile(r"\s*([a-z]{2,3})(?:-([a-z]{2}|\d{3}))?(?:-[a-z0-9-]+)?\s*(?:;\s*q=([01](?:\.\d*)?))?\s*", re.I)


@dataclass(frozen=True)
class Reader:
    language: Language
    region: str = ""

    @property
    def locale(self) -> Locale:
        return _locale(self.language, self.region)

    @property
    def tag(self) -> str:
        return f"{self.language}-{self.region}" if self.region else self.language


_locale = cache(Locale)
_ENGLISH = Reader("en")
_current: ContextVar[Reader] = ContextVar("reader", default=_ENGLISH)


def current() -> Reader:
    return _current.get()


@contextmanager
def speaking_to(reader: Reader) -> Iterator[None]:
    """Within it, `gettext` and the formats answer in the reader's language."""
    token = _current.set(reader)
    try:
        yield
    finally:
        _current.reset(token)


def reader_of(request: HTTPConnection) -> Reader:
    """By the switch (`?lang=`), else the cookie that it set, else the browser, else the league's own language."""
    chosen = request.query_params.get("lang")
    chosen = chosen if chosen in LANGUAGES else request.cookies.get(COOKIE)
    accepted = _accepted(request.headers.get("accept-language", "")[:200])
    for language in LANGUAGES:
        if language == chosen:
            return next((reader for reader in accepted if reader.language == language), Reader(language))
    return accepted[0] if accepted else Reader(request.app.state.site.language)


def remember(response: Response, language: str) -> None:
    response.set_cookie(COOKIE, language, max_age=365 * 86400, httponly=True)


@lru_cache(maxsize=256)
def _accepted(header: str) -> tuple[Reader, ...]:
    weighted = []
    for match in filter(None, map(_RANGE.fullmatch, header.split(","))):
        region, weight = (match[2] or "").upper(), float(match[3] or 1)
        for language in LANGUAGES:
            if language == match[1].lower() and weight:
                weighted.append((weight, Reader(language, region if localedata.exists(f"{language}_{region}") else "")))
    return tuple(reader for _, reader in sorted(weighted, key=lambda pair: -pair[0]))


def pgettext(context: str | None, english: str) -> str:
    return _CATALOGUE.gettext(current().language, english, context)


def gettext(english: str) -> str:
    return pgettext(None, english)


def ngettext(singular: str, plural: str, count: float) -> str:
    return _CATALOGUE.ngettext(current().language, singular, plural, count)


def N_(english: str) -> str:
    """Marks a text for the catalogue. It is translated where it is shown."""
    return english
