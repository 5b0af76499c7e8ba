"""The site's addresses, and the files that they become."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from urllib.parse import parse_qsl, quote, unquote, urlencode

from app.web.language import LANGUAGES, Language

_COPIED = ("/static/", "/files/")
_SEASON = re.compile(r"(?:/api(?:/log)?)?(?:/seasons)?/(\d+)(?:/|$)")
_EXTENSION = re.compile(r"\.(?:atom|csv|json|md|png|py|svg|txt)$")
_MACHINE = re.compile(r"(/(?:machines|evidence)/)([^/]+)")
_DETAIL = re.compile(r"/seasons/\d+/(?:(?:hours|trades)(?:/\d+)?|machines/[^/]+/days/\d+)")


@dataclass(frozen=True)
class Address:
    path: str
    query: tuple[tuple[str, str], ...] = ()
    language: Language | None = None  # None for what is the same in every language

    @classmethod
    def parse(cls, link: str, language: Language) -> Self:
        """From a link that begins with "/", on a page in `language`."""
        path, _, text = link.partition("?")
        query = dict(parse_qsl(text))
        chosen = query.pop("lang", None)
        if path.startswith(_COPIED):
            return cls(path)
        is_translated = not path.startswith("/api/") and not _undotted(path).endswith(".py")
        spoken = next((each for each in LANGUAGES if each == chosen), language)
        return cls(unquote(path), tuple(sorted(query.items())), spoken if is_translated else None)

    @property
    def query_text(self) -> str:
        return urlencode([*self.query, *([("lang", self.language)] if self.language else [])])

    def __str__(self) -> str:
        return f"{quote(self.path)}?{self.query_text}".removesuffix("?")

    @cached_property
    def season(self) -> int | None:
        found = _SEASON.match(self.path)
        return int(found[1]) if found else None

    @property
    def is_rendered(self) -> bool:
        """Static files and archives are copied, whether or not a page links to them."""
        return not self.path.startswith(_COPIED) and not self.is_archive

    @property
    def is_archive(self) -> bool:
        return self.path == f"/api/seasons/{self.season}/archive"

    @property
    def is_detail(self) -> bool:
        """One of the thousands of pages that a season's summary leaves out."""
        return _DETAIL.fullmatch(self.path) is not None

    def file(self, own_language: Language) -> str:
        """`/seasons/1/trades?machine=ada` in the league's other language is `seasons/1/trades.machine-ada.es.html`."""
        if self.path.startswith(_COPIED):
            return self.path[1:]
        path = _undotted(self.path)
        stem = _EXTENSION.sub("", path)
        extension = path.removeprefix(stem)
        if stem.startswith("/api/"):
            # Not under `api/`: a verifier that finds nothing there knows to look for published files.
            stem = f"/files{stem.removeprefix('/api')}"
            extension = extension or (".zip" if self.is_archive else ".json")
        parts = [stem[1:] or "index", *(f"{name}-{value.replace('.', ',')}" for name, value in self.query)]
        if self.language not in (None, own_language):
            parts.append(str(self.language))
        return ".".join(parts) + (extension or ".html")


def _undotted(path: str) -> str:
    """With commas for the dots in a machine's name, or `ada.es` would be taken for `ada` in Spanish."""
    return _MACHINE.sub(lambda found: found[1] + found[2].replace(".", ","), path, count=1)
