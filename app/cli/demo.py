from datetime import UTC, datetime

from app.cli.common import DaysOption, HomeOption, HostOption, PortOption, SeedOption, command
from app.cli.replay import play_with_progress
from app.cli.standings import print_standings
from app.home import practice_home
from app.machines.roster import enrol, machine_folders
from app.market.synthetic import generate
from app.referee.plan import Plan
from app.reports.standings import standings
from app.rules.book import Rules
from app.web.server import serve

app = command()

START = datetime(2025, 1, 1, tzinfo=UTC)


@app.command()
def demo(
    port: PortOption = None,
    host: HostOption = None,
    home: HomeOption = None,
    days: DaysOption = 90,
    seed: SeedOption = 0,
) -> None:
    """Play a whole season offline on synthetic prices, then serve the site."""
    rules, place, market = Rules(days=days), practice_home(home), generate(START, days, seed)
    roster = enrol(machine_folders(None), rules)
    plan = Plan(
        mode="synthetic",
        start=START,
        coins=tuple(market.hourly),
        roster=roster,
        venue=market.name,
        rules=rules,
        seed=seed,
    )
    print_standings(standings(play_with_progress(place, plan, market)), as_json=False)
    serve(place, host or "127.0.0.1", 8000 if port is None else port)
