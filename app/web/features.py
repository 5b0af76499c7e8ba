"""A feature is a folder beside this file. It may hold `routes.py`, `templates/`, `static/` and `es.po`."""

from importlib import import_module
from pathlib import Path

from fastapi import APIRouter

FRAME = Path(__file__).parent
"""Holds the templates, static files and catalogue that every feature shares."""


def having(part: str) -> dict[str, Path]:
    """That file or folder of each feature that has one, by the feature's name."""
    return {path.parent.name: path for path in sorted(FRAME.glob(f"*/{part}"))}


def routers() -> list[APIRouter]:
    return [import_module(f"app.web.{name}.routes").router for name in having("routes.py")]
