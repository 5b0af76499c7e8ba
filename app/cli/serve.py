from app.cli.common import HomeOption, HostOption, PortOption, command
from app.home import home_to_read
from app.settings import Settings
from app.web.server import serve

app = command()


@app.command()
def run(home: HomeOption = None, port: PortOption = None, host: HostOption = None) -> None:
    """Serve the site and the API alone."""
    settings = Settings.load()
    serve(home_to_read(home), host or settings.host, settings.port if port is None else port)
