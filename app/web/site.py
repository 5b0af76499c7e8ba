"""What every route is given."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, ClassVar, Self

from fastapi import Depends, Request

from app.installation.home import Home
from app.installation.settings import Settings, without_credentials
from app.ledger.store import Store
from app.system.clock import Clock, RealClock
from app.web.formats import printable
from app.web.language import Language, gettext
from app.web.season_cache import SeasonCache


@dataclass(frozen=True)
class Site:
    home: Home
    store: Store
    clock: Clock = field(default_factory=RealClock)
    language: Language = "en"  # for a reader whose browser asks for neither
    public_url: str | None = None
    contact: str | None = None
    name: str | None = None
    published: ClassVar[bool] = False  # its pages are being written as files, for another host to serve

    @classmethod
    def open(cls, home: Home, settings: Settings, clock: Clock | None = None) -> Self:
        described = settings.language, settings.public_url, settings.contact, settings.name
        return cls(home, Store.open(home), clock or RealClock(), *described)

    @property
    def title(self) -> str:
        """The league's name on one printable line; without one, the product's, in the current reader's language."""
        return printable(self.name or "") or gettext("AI Trading League")

    @property
    def contact_link(self) -> str | None:
        """None unless the contact is a web or e-mail address."""
        contact = self.contact or ""
        if re.fullmatch(r"https?://\S+", contact):
            return contact
        return f"mailto:{contact}" if re.fullmatch(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", contact) else None

    def absolute(self, address: str) -> str:
        """Where other sites find a root-relative address. It stays as it is if the league has no public address."""
        return without_credentials(self.public_url or "") + address

    @cached_property
    def season_cache(self) -> SeasonCache:
        return SeasonCache(self.store)


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def absolute(request: Request, address: str) -> str:
    """`Site.absolute`, or else the address on the host that the reader came to."""
    made = site_of(request).absolute(address)
    return str(request.base_url).rstrip("/") + made if made.startswith("/") else made


async def _site(request: Request) -> Site:  # async, or FastAPI would give it a thread
    return site_of(request)


TheSite = Annotated[Site, Depends(_site)]
