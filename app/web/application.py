"""The FastAPI application."""

from importlib import import_module
from pathlib import Path

from fastapi import FastAPI

from app import __version__
from app.home import Home
from app.ledger.store import Store
from app.web.site import Site


def create_app(home: Home) -> FastAPI:
    app = FastAPI(title="AI Trading League", version=__version__)
    app.state.site = Site(home, Store.open(home))
    for routes in sorted(Path(__file__).parent.glob("*/routes.py")):
        app.include_router(import_module(f"app.web.{routes.parent.name}.routes").router)
    return app
