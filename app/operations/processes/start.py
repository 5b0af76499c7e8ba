"""The three ways in which `league run` starts. Each imports only what its own process needs."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from app.installation.home import Home, live_home
from app.installation.settings import Settings
from app.ledger.database import Unavailable
from app.operations.processes.launch import Launch
from app.system.clock import RealClock, Stopped
from app.system.errors import BadInput, CheckFailed, LeagueError
from app.system.signals import stop_on_signals

log = logging.getLogger(__name__)


def run_league(launch: Launch, first_hour: datetime | None, host: str | None, port: int | None) -> None:
    """The mirror first and by itself; then the referee, the site and the backups, under the same supervisor."""
    from app.operations.processes.preparation import prepare
    from app.operations.processes.stack import Stack

    clock = _clock()
    with Stack(launch, clock.stopping) as stack, suppress(Stopped):
        stack.start_mirror()
        settings = Settings.load()
        address = host or settings.host, settings.port if port is None else port
        prepare(launch, first_hour, address, clock)
        stack.run(*address)
    log.info("The league has stopped.")


def run_referee(launch: Launch, first_hour: datetime | None) -> None:
    from app.operations.processes.preparation import prepare
    from app.operations.processes.refereeing import referee

    clock = _clock()
    with suppress(Stopped):
        prepare(launch, first_hour, None, clock)
        referee(launch, clock)


def run_supervised_referee(launch: Launch) -> int:
    """The supervisor has made the checks. Returns the exit code: 2 tells it that a restart can't help."""
    from app.operations.processes.refereeing import referee

    clock = _clock()
    try:
        if not launch.home.key_file("live").exists():
            raise BadInput(f"The signing key in {launch.home.path} is gone. Bring it back with `league restore`.")
        referee(launch, clock)
    except LeagueError as error:
        log.error("%s", error)
        return CheckFailed.exit_code if isinstance(error, Unavailable) else error.exit_code
    return 0


def _clock() -> RealClock:
    clock = RealClock()
    stop_on_signals(clock.stopping)
    return clock


@contextmanager
def home_for(path: Path | None, trial: bool) -> Iterator[Home]:
    if not trial:
        yield live_home(path)
    elif path is not None:
        yield Home(path.expanduser().absolute())
    else:
        with tempfile.TemporaryDirectory(prefix="league-trial-", ignore_cleanup_errors=True) as folder:
            # It tries the very machines that are entered for the real league.
            with suppress(FileNotFoundError):
                shutil.copytree(live_home(None).path / "roster", Path(folder) / "roster")
            with suppress(FileNotFoundError):
                shutil.copy(live_home(None).path / "roster.json", folder)
            yield Home(Path(folder))
