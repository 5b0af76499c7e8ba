"""What every route is given."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from app.home import Home
from app.ledger.store import Store


@dataclass(frozen=True)
class Site:
    home: Home
    store: Store


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]
