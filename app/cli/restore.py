from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import AgentsOption, HomeOption, command, tell
from app.installation.home import live_home
from app.installation.published_folders import check_secrets_are_private
from app.operations.settings import OperationSettings
from app.recovery import backups
from app.recovery.completeness import OutsideKnowledge
from app.recovery.restore import Outcome, Request, restore
from app.recovery.sources import seasons_in
from app.system.errors import BadInput

app = command()


@app.command()
def run(
    backup: Annotated[
        Path | None,
        typer.Argument(help="A backup, or a folder of them for the newest. Without it, the home is only caught up."),
    ] = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option("--from", help="An export, an archive, a witness's folder or a second copy. May be repeated."),
    ] = None,
    last_signed: Annotated[
        str | None, typer.Option(metavar="SEASON:SIZE", help="From the last heartbeat, or the referee's log.")
    ] = None,
    stopped_by: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the old referee had certainly stopped, or `now`.")
    ] = None,
    abandon: Annotated[
        bool, typer.Option("--abandon-season", help="The last entries are lost: say so in public, and open the next.")
    ] = False,
    season: Annotated[int | None, typer.Option(min=1, max=10**6, help="The season to abandon.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the league that is in the home.")] = False,
    agents: AgentsOption = None,
    home: HomeOption = None,
) -> None:
    """Bring a league back from a backup, and catch it up. It signs again only once nothing published is missing."""
    place, now = live_home(home), datetime.now(UTC)
    check_secrets_are_private(place)
    if season is not None and not abandon:
        raise BadInput("--season names the season to abandon, so it goes with --abandon-season.")
    found = [files for source in sources or () for files in seasons_in(source.expanduser())]
    if second_copy := OperationSettings.load().second_copy:
        if second_copy.is_dir():
            found += seasons_in(second_copy, may_be_empty=True)
        else:
            tell(f"warning: LEAGUE_SECOND_COPY, {second_copy}, is not there. Is its disk mounted?")
    request = Request(
        backup=backup and _choose(backup.expanduser()),
        sources=found,
        outside=OutsideKnowledge.parse(last_signed, stopped_by, now),
        overwrite=overwrite,
        abandon=abandon,
        season=season,
        agents=agents,
    )
    _report(restore(place, request, now))


def _choose(backup: Path) -> Path:
    if not backup.is_dir():
        return backup
    if not (found := backups.listed(backup)):
        raise BadInput(f"{backup} holds no backup. A second copy, an export or a witness goes after --from.")
    tell(f"Using the newest backup, {found[-1][1].name}.")
    return found[-1][1]


def _report(outcome: Outcome) -> None:
    for warning in outcome.warnings:
        tell(f"warning: {warning}")
    if outcome.season is not None:
        print(
            f"Restored up to {outcome.entries} entries of season {outcome.season}; {outcome.caught_up} were caught up."
        )
    if lost := outcome.abandoned:
        print(
            f"Season {lost.season} is abandoned. `league run` opens season {lost.season + 1}, which says so in public."
        )
    else:
        print("`league run` goes on from here. Hours missed meanwhile become public gaps.")
