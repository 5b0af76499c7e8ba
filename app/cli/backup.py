import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import HomeOption, JsonOption, command, print_json, tell
from app.installation.home import Home, live_home
from app.installation.published_folders import check_secrets_are_private
from app.operations.settings import OperationSettings
from app.recovery import backups
from app.system.errors import BadInput

app = command()


@app.command()
def backup(
    home: HomeOption = None,
    out: Annotated[Path | None, typer.Option(help="A folder, or a .zip file. Default: LEAGUE_BACKUP_FOLDER.")] = None,
    scheduled: Annotated[bool, typer.Option("--scheduled", help="Keep running, and back up when one is due.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Back up a league, even while it runs. The file holds the signing key: keep it secret."""
    place, settings, now = live_home(home), OperationSettings.load(), datetime.now(UTC)
    check_secrets_are_private(place)
    if scheduled:
        if out or as_json:
            raise BadInput("--scheduled takes neither --out nor --json. Set LEAGUE_BACKUP_FOLDER.")
        _keep_schedule(place, settings)
        return
    path = (out or settings.backups_of(place)).expanduser()
    path = backups.make_backup(place, path if path.suffix.lower() == ".zip" else path / backups.name_for(now), now)
    if as_json:
        print_json({"file": str(path), "bytes": path.stat().st_size, "secret": True})
    else:
        print(path)
    tell("This backup is secret: it holds the signing key. Keep a copy away from this server.")


def _keep_schedule(home: Home, settings: OperationSettings) -> None:
    from app.installation import logs
    from app.installation.alerts import Alerts
    from app.installation.liveness import LIVENESS_EVERY_SECONDS
    from app.operations.processes.backup_schedule import BackupSchedule
    from app.system.signals import stop_on_signals

    logs.configure("backup")
    if hasattr(os, "nice"):
        os.nice(10)
    alerts, stopping = Alerts.from_settings(), stop_on_signals()
    schedule = BackupSchedule(home, settings, alerts)
    while not stopping.is_set():
        schedule.tick(datetime.now(UTC))
        schedule.speak(datetime.now(UTC))
        stopping.wait(LIVENESS_EVERY_SECONDS)
    schedule.speak(datetime.now(UTC), stopped=True)
    alerts.close()
