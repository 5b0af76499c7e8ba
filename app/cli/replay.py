from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import AgentsOption, DaysOption, HomeOption, JsonOption, SeedOption, command, progress_bar, tell
from app.cli.standings import print_standings
from app.clock import parse_hour
from app.errors import BadInput
from app.home import Home, practice_home
from app.ledger.league import League
from app.machines.roster import enrol, machine_folders
from app.market.base import Market
from app.market.folder import check_covers, load_folder
from app.referee.plan import Plan
from app.referee.replay import DEADLINE_SECONDS, replay
from app.reports.standings import standings
from app.rules.book import Rules
from app.rules.season import Season

app = command()


@app.command()
def run(
    data: Annotated[Path, typer.Option(help="A folder with BTC-USD-1h.csv and the like.")],
    start: Annotated[str, typer.Option(help="The first hour: 2025-01-01, or 2025-01-01T14:00:00Z.")],
    days: DaysOption = 90,
    agents: AgentsOption = None,
    coins: Annotated[str | None, typer.Option(help="Such as BTC,ETH. Default: all that have an hourly file.")] = None,
    seed: SeedOption = 0,
    deadline: Annotated[float, typer.Option(help="Real seconds for each answer.")] = DEADLINE_SECONDS,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play a season over stored candles, and print the standings."""
    if not 0 < deadline <= 86_400:
        raise BadInput("--deadline must be a number of seconds above 0, and at most a day.")
    rules, first_hour = Rules(days=days), parse_hour(start, "--start")
    roster = enrol(machine_folders(agents), rules)
    market = load_folder(data, None if coins is None else coins.split(","), rules)
    for warning in check_covers(market, first_hour, rules):
        tell(f"warning: {warning}")
    plan = Plan(
        mode="replay",
        start=first_hour,
        coins=tuple(market.hourly),
        roster=roster,
        venue=market.name,
        rules=rules,
        seed=seed,
    )
    print_standings(standings(play_with_progress(practice_home(home), plan, market, deadline)), as_json)


def play_with_progress(home: Home, plan: Plan, market: Market, deadline: float = DEADLINE_SECONDS) -> Season:
    with League.open(home, "practice") as league, progress_bar("Days played", plan.rules.days) as show:
        return replay(league, plan, market, deadline_seconds=deadline, progress=lambda season: show(season.days_closed))
