from typing import Annotated

import typer

from app.cli.common import HomeOption, HostOption, PortOption, command
from app.installation import logs
from app.installation.home import home_to_read
from app.installation.settings import Settings

app = command()

WorkersOption = Annotated[int, typer.Option("--workers", min=1, max=64, help="How many processes answer requests.")]


@app.command()
def run(home: HomeOption = None, port: PortOption = None, host: HostOption = None, workers: WorkersOption = 1) -> None:
    """Serve the site and the API alone."""
    from app.web.server import serve

    logs.configure("web")
    settings = Settings.load()
    serve(home_to_read(home), host or settings.host, settings.port if port is None else port, workers)
