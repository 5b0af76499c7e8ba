from contextlib import ExitStack

from app.cli.common import DaysOption, HomeOption, HostOption, PortOption, SeedOption, command, progress_bar, tell
from app.cli.standings import print_standings
from app.demo.season import demo_replay
from app.installation.home import practice_home
from app.ledger.store import Store
from app.mirror.demo import demo_mirror
from app.replay.request import play
from app.system.errors import LeagueError
from app.web.server import address_of, listen, serve

app = command()


@app.command()
def demo(
    port: PortOption = None,
    host: HostOption = None,
    home: HomeOption = None,
    days: DaysOption = 90,
    seed: SeedOption = 0,
) -> None:
    """Play a whole season offline on synthetic prices, then serve the site."""
    host = host or "127.0.0.1"
    with listen(host, 8000 if port is None else port) as listener:  # held, so the port is still free after the season
        port, site = listener.getsockname()[1], address_of(listener)
        place = practice_home(home)
        season = play(place, demo_replay(place, days, seed, tell), tell, progress_bar)
        with Store.open(place) as store:
            print_standings(store, season, as_json=False)
        with ExitStack() as stack:
            try:
                pin = stack.enter_context(demo_mirror(place))
                tell(f"Try the owner's page, a demo with no key and no money, at {site}/owner (the PIN is {pin}).")
            except LeagueError as error:
                tell(f"warning: there is no demo of the owner's page. {error}")
            listener.close()
            serve(place, host, port)
