from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import JsonOption, command, tell
from app.system.errors import BadInput
from league_verify import UsageError, verify
from league_verify.command import HELP, key_in, limits_in, print_report, tolerance_in
from league_verify.faults import printable

if TYPE_CHECKING:
    from app.candles.outside import CandleFolder, VenueHistory

app = command()

_RERUN_HELP = (
    "A machine's folder, or a folder of them, to play again and compare with the ledger. "
    "Needs --prices or --venue. May be given several times."
)


@app.command()
def main(
    source: Annotated[str, typer.Argument(metavar="DIR|ARCHIVE|URL", help=HELP["source"])],
    key: Annotated[str | None, typer.Option("--key", metavar="KEY", help=HELP["key"])] = None,
    season: Annotated[int | None, typer.Option("--season", metavar="N", help=HELP["season"])] = None,
    witness: Annotated[list[Path] | None, typer.Option("--witness", metavar="DIR", help=HELP["witness"])] = None,
    roots: Annotated[list[Path] | None, typer.Option("--roots", metavar="FILE", help=HELP["roots"])] = None,
    prices: Annotated[Path | None, typer.Option("--prices", metavar="DIR", help=HELP["prices"])] = None,
    venue: Annotated[bool, typer.Option("--venue", help="Compare the prices with the venue's own history.")] = False,
    tolerance: Annotated[str | None, typer.Option("--tolerance", metavar="SHARE", help=HELP["tolerance"])] = None,
    max_megabytes: Annotated[int | None, typer.Option(metavar="N", help=HELP["max_megabytes"])] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help=HELP["timeout"])] = None,
    as_json: JsonOption = False,
    policy: Annotated[Path | None, typer.Option("--policy", metavar="FILE", help=HELP["policy"])] = None,
    rerun: Annotated[list[Path] | None, typer.Option("--rerun", metavar="FOLDER", help=_RERUN_HELP)] = None,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Run those machines without isolation.")] = False,
) -> None:
    """Check an export, an archive or a site: the hashes, the signatures and every rule.

    Exit 0: verified. Exit 1: failed. Exit 2: a path or an option is wrong, or the verifier is too old.
    """
    try:
        outside, limits = _outside(prices, venue), limits_in(max_megabytes, timeout)
        if rerun:
            from app.replay.rerun import check_decisions, folders_in

            folders = folders_in(rerun)
            if outside is None:
                raise UsageError("--rerun needs --prices or --venue, for the candles from before the season.")
        report = verify(
            source,
            key=key_in(key),
            season=season,
            witnesses=witness or (),
            roots=roots or (),
            prices=outside,
            tolerance=tolerance_in(tolerance),
            limits=limits,
            policy=policy,
        )
        if rerun and outside and report.ok:
            check_decisions(report, folders, outside, limits, tell, no_sandbox=no_sandbox)
    except UsageError as error:
        raise BadInput(printable(str(error))) from None
    print_report(report, as_json)
    raise typer.Exit(0 if report.ok else 1)


def _outside(prices: Path | None, venue: bool) -> "CandleFolder | VenueHistory | None":
    if prices is None and not venue:
        return None
    if prices is not None and venue:
        raise UsageError("Give --prices or --venue, not both.")

    from app.candles.outside import CandleFolder, VenueHistory, venue_cache
    from app.installation.settings import Settings
    from app.venues.configured import open_venue

    # The reader's own setting chooses the venue. What the ledger says of its venue is never followed.
    if prices is not None:
        return CandleFolder(prices)
    return VenueHistory(open_venue(Settings.load()), tell, venue_cache())
