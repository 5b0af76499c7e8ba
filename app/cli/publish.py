import logging
import os
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import HomeOption, JsonOption, command, print_json, store_to_read, tell
from app.installation import logs
from app.installation.home import home_to_publish
from app.installation.settings import Settings, folder_address
from app.operations.settings import OperationSettings
from app.system.errors import BadInput, CheckFailed

if TYPE_CHECKING:
    from app.publishing.publisher import Update

app = command()
log = logging.getLogger(__name__)


@app.command()
def publish(
    out: Annotated[Path | None, typer.Option(help="The folder to write. Default: LEAGUE_PUBLISH_FOLDER.")] = None,
    url: Annotated[
        str | None, typer.Option(help="Where it will be served, for link previews. Default: LEAGUE_PUBLISH_URL.")
    ] = None,
    home: HomeOption = None,
    full_seasons: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Of seasons before the latest N, keep only summaries and archives. "
            "Default: LEAGUE_PUBLISH_FULL_SEASONS, or all in full.",
        ),
    ] = None,
    reports: Annotated[
        list[Path] | None, typer.Option("--report", help="Add an experiment's report, which then stays. Repeatable.")
    ] = None,
    withdrawn: Annotated[
        list[str] | None, typer.Option("--remove-report", metavar="NAME", help="Take one off the site. Repeatable.")
    ] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Write every page again.")] = False,
    following: Annotated[bool, typer.Option("--follow", help="Keep running, and publish after each step.")] = False,
    supervised: Annotated[bool, typer.Option("--supervised", hidden=True)] = False,
    as_json: JsonOption = False,
) -> None:
    """Write the public site as plain files, for any file host. Run again, it writes only what has changed."""
    from app.evidence import cache, worker
    from app.experiment.folder import keep, withdraw
    from app.publishing.following import follow
    from app.publishing.publisher import Publisher
    from app.publishing.renderer import PublishedSite
    from app.system.signals import stop_on_signals
    from app.web.pages import keep_compiled_templates

    operations, settings = OperationSettings.load(), Settings.load()
    out = out.expanduser() if out else operations.publish_folder
    if out is None:
        raise BadInput("Say where to write the site, with --out DIR or LEAGUE_PUBLISH_FOLDER.")
    if following and (afresh or as_json):
        raise BadInput("--follow takes neither --afresh nor --json.")
    try:
        url = folder_address(url) if url else operations.publish_url
    except ValueError as error:
        raise BadInput(f"--url: {error}.") from None
    place = home_to_publish(home)
    if not supervised:
        store_to_read(home).close()  # a mistyped home must not be published as a league with no season
    logs.configure("publish")
    site = PublishedSite.open(place, settings.model_copy(update={"public_url": url}))
    with site.store, closing(site.season_cache):
        publisher = Publisher(site, out, full_seasons or operations.publish_full_seasons)
        if not supervised:  # `league run` goes on playing, and its publisher tries again
            publisher.check()
        for name in withdrawn or ():
            withdraw(place, name)
        for folder in reports or ():
            keep(place, folder.expanduser())
        if following:
            log.info("Publishing %s in %s.", place.path, out)
            if hasattr(os, "nice"):
                os.nice(10)
            with nullcontext() if supervised else worker.running(site.home):  # `league run` has one, beside its site
                follow(site, publisher, stop_on_signals())
            return
        cache.refresh(site.home, site.store)  # no work, if the league's own site has kept it current
        keep_compiled_templates(site.home)
        update = publisher.update(afresh=afresh)
    _report(update, f"in {out}, from {place.path}", url, as_json)


def _report(update: "Update", where: str, url: str | None, as_json: bool) -> None:
    if as_json:
        print_json(update)
    else:
        reach = f"season {update.season} up to entry {update.size:,}" if update.season else "the league"
        print(f"Published {reach} {where}. Files written: {update.files_written:,}.")
    for warning in update.warnings:
        tell(warning)
    if url is None:
        tell("Links to it will show no picture in chats. For that, give its address with --url.")
    if update.failed:
        raise CheckFailed(f"Pages that could not be made: {len(update.failed)}, such as {update.failed[0]}.")
