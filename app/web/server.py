"""Serving the application."""

import uvicorn

from app.home import Home
from app.web.application import create_app


def serve(home: Home, host: str, port: int) -> None:
    uvicorn.run(create_app(home), host=host, port=port, access_log=False)
