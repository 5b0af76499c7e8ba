from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import HomeOption, JsonOption, command, print_json, store_to_read
from app.installation.home import Home, home_to_read, live_home
from app.ledger import notices
from app.ledger.store import Store
from app.referee.operator_requests import OperatorRequests, StopRequest, change_requests, read_requests
from app.reports.all_time import AllTimeRow, all_time
from app.reports.labels import NOTICE
from app.reports.seasons import SeasonSummary, ends_of_seasons, summaries
from app.system.clock import RealClock, iso, parse_hour
from app.system.errors import BadInput

app = command()

MAX_REASON_CHARACTERS = 500


@dataclass(frozen=True)
class Overview:
    seasons: list[SeasonSummary]
    all_time: tuple[AllTimeRow, ...]
    upcoming: notices.Upcoming | None
    wishes: OperatorRequests  # its name in `--json`


@app.callback(invoke_without_command=True)
def season(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show the seasons and the all-time points; schedule the next, or end one early."""
    context.obj = home
    if context.invoked_subcommand is None:
        show(context, home, as_json)


@app.command()
def show(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """The seasons so far, the all-time points, and what comes next."""
    home = home or context.obj
    with store_to_read(home) as store:
        table = all_time(ends_of_seasons(store))
        overview = Overview(summaries(store), table, notices.upcoming(store), read_requests(home_to_read(home)))
    if as_json:
        print_json(overview)
    else:
        print("\n".join(_lines(overview)))


@app.command()
def schedule(
    context: typer.Context,
    start: Annotated[str | None, typer.Option(help="The earliest hour for the next season, or `asap`.")] = None,
    champion: Annotated[
        bool | None, typer.Option("--champion/--no-champion", help="Whether a champion enters it from its snapshot.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Set when the next season opens, and whether the champion enters again."""
    if start is None and champion is None:
        raise BadInput("Give --start, --champion or --no-champion. `league season` shows what is set.")
    hour = None if start in (None, "asap") else _future_hour(start or "")
    place, latest = _live_league(home or context.obj)
    if start is not None:
        change_requests(place, not_before=hour)
        print(
            f"The next season opens no earlier than {iso(hour)}."
            if hour
            else "The next season opens as soon as it can."
        )
    if champion is not None:
        change_requests(place, without_champion_of=None if champion or latest is None else latest.season)
        print(f"A champion {'enters' if champion else 'does not enter'} the next season from its snapshot.")


@app.command()
def end(
    context: typer.Context,
    reason: Annotated[str, typer.Option(help="Why. It goes into the public ledger.")],
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask.")] = False,
    home: HomeOption = None,
) -> None:
    """End the running season early, with no points and no champion. This can't be undone."""
    if not reason.strip() or len(reason) > MAX_REASON_CHARACTERS or not reason.isprintable():
        raise BadInput(f"--reason must be one line of text, of at most {MAX_REASON_CHARACTERS} characters.")
    place, latest = _live_league(home or context.obj)
    if latest is None or latest.state != "running":
        raise BadInput("No season is running. `league season schedule --start` puts off the next.")
    if not yes:
        typer.confirm(f"End season {latest.season} for good, with no points and no champion?", abort=True)
    change_requests(place, stop=StopRequest(latest.season, reason))
    print(f"The referee will end season {latest.season} at the next whole hour, in place of its reading.")


def _future_hour(text: str) -> datetime:
    hour = parse_hour(text, "--start")
    if hour <= RealClock().now():
        raise BadInput(f"--start: {iso(hour)} has passed, and a live season never starts in the past.")
    return hour


def _live_league(path: Path | None) -> tuple[Home, SeasonSummary | None]:
    home = live_home(path)
    if not home.has_database:
        home.create()
        return home, None
    with Store.open(home, expect="live") as store:
        return home, next(reversed(summaries(store)), None)


def _lines(overview: Overview) -> list[str]:
    endings = {"running": "running", "stopped": "ended early", "abandoned": "abandoned: its last entries were lost"}
    lines = [] if overview.seasons else ["No season has opened yet."]
    for each in overview.seasons:
        state = endings.get(each.state) or (f"champion: {each.champion}" if each.champion else "no champion")
        lines.append(f"Season {each.season} ({each.mode})  {iso(each.start)} to {iso(each.end)}  {state}")
    if overview.all_time:
        width = max(len(row.name) for row in overview.all_time)
        lines += ["", "All-time points"]
        lines += [f"{row.rank:>3}  {row.name:<{width}}  {row.points:>7g}" for row in overview.all_time]
    lines.append("")
    asked, coming, latest = overview.wishes, overview.upcoming, next(reversed(overview.seasons), None)
    if coming:
        names = ", ".join(entrant.name for entrant in coming.machines)
        lines.append(f"Season {coming.season} opens at {iso(coming.start)}, with {names}.")
    if asked.not_before and asked.not_before > RealClock().now():
        lines.append(f"The next season opens no earlier than {iso(asked.not_before)}.")
    if latest and asked.without_champion_of == latest.season:
        lines.append(f"Season {latest.season}'s champion will not enter the next from its snapshot.")
    if latest and latest.state == "running" and asked.stop and asked.stop.season == latest.season:
        lines.append(f"Season {latest.season} is waiting for the referee to end it.")
    return [*lines, NOTICE]
