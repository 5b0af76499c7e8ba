"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI

from app import __version__
from app.installation.home import Home
from app.installation.settings import Settings
from app.reports.labels import ANY_PRICES_NOTICE
from app.system.clock import Clock
from app.web import assets, errors, features, typed
from app.web.admission import Admission
from app.web.caching import ReplyCache
from app.web.edge import Compressed, Conditional, Edge, PublicReads
from app.web.language_switch import LanguageSwitch
from app.web.site import Site


def create_app(home: Home, clock: Clock | None = None) -> FastAPI:
    settings = Settings.load()
    site = Site.open(home, settings, clock)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with site.store, closing(site.season_cache):
            yield

    app = FastAPI(
        title=site.title,
        version=__version__,
        description=(
            "Times are UTC. Money, prices and quantities are decimal strings; ratios are numbers. "
            f"A season's `mode` says what kind of prices it was played on.\n\n{ANY_PRICES_NOTICE}"
        ),
        # The reference lists these first, in this order.
        openapi_tags=[{"name": name} for name in ("standings", "seasons", "machines", "trades")],
        responses=errors.RESPONSES,
        lifespan=lifespan,
        # The stock pages load their scripts from a third party.
        docs_url=None,
        redoc_url=None,
    )
    app.state.site = site
    errors.install(app)
    typed.install(app)
    for router in [assets.router, *features.routers()]:
        app.include_router(router)
    app.add_middleware(Admission, site=site, rate_limit=settings.rate_limit)
    app.add_middleware(Edge)
    app.add_middleware(Compressed, minimum_size=600, compresslevel=5)
    app.add_middleware(ReplyCache, site=site)
    app.add_middleware(LanguageSwitch)
    app.add_middleware(Conditional)
    app.add_middleware(PublicReads)
    return app
