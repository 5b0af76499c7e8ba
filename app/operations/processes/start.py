"""The three ways in which `league run` starts. Each imports only what its own process needs."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from app.installation.home import Home, live_home
from app.installation.settings import Settings
from app.ledger.database import Unavailable
from app.machines.field.check import check_field, try_models
from app.machines.field.choice import load_field
from app.machines.models.assignments import entry_for, models_file
from app.machines.models.costs import outlook
from app.machines.models.listing import priced_assignments
from app.operations import opening_summary
from app.operations.processes.launch import Launch, misspelled_settings
from app.operations.processes.signals import stop_on_signals
from app.referee.operator_requests import change_requests, read_requests
from app.rules.entries import SeasonOpen
from app.system.clock import RealClock, iso
from app.system.errors import BadInput, CheckFailed, LeagueError

log = logging.getLogger(__name__)


def run_league(launch: Launch, first_hour: datetime | None, host: str | None, port: int | None) -> None:
    """The referee, the site, the mirror and the backups, under one supervisor."""
    from app.operations.processes.stack import run_stack, warn_of_unwatched_coins

    clock = _clock()
    try:
        settings = Settings.load()
        address = host or settings.host, settings.port if port is None else port
        _prepare(launch, first_hour, address)
        run_stack(launch, *address, clock.stopping)
    finally:
        warn_of_unwatched_coins(launch.home)


def run_referee(launch: Launch, first_hour: datetime | None) -> None:
    from app.operations.processes.refereeing import referee

    clock = _clock()
    _prepare(launch, first_hour, None)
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


def _prepare(launch: Launch, first_hour: datetime | None, address: tuple[str, int] | None) -> None:
    """Check everything, and only then write anything."""
    now = datetime.now(UTC)
    launch.check_settings()
    for warning in misspelled_settings():
        log.warning("%s", warning)
    playing = launch.check_home()
    # The same command must still work when it restarts a league whose start has come and gone.
    if first_hour and first_hour <= now and not launch.home.key_file("live").exists():
        raise BadInput(f"--start: {iso(first_hour)} has passed. Give a later hour, or leave it out for the next.")
    try:
        plan = launch.plan(now)
    except BadInput as error:
        if playing is None:
            raise
        plan = None  # the season runs from its snapshots, and must not lose hours over the next one's roster
        log.warning("The next season can't open until this is mended: %s", error)
    try:
        try_models(check_field())
    except BadInput as error:
        if playing is None and not launch.home.key_file("live").exists():
            raise
        log.warning("%s", error)  # a provider that is down must not keep a league from starting again
    if address:
        from app.web.server import listen

        listen(*address).close()

    with launch.open_league() as league:
        if first_hour and first_hour > now and read_requests(launch.home).not_before != first_hour:
            change_requests(launch.home, not_before=first_hour)
        given_up = league.high_water and league.high_water.abandoned()
        if playing and not (given_up and given_up.season >= playing.season):
            print(f"Season {playing.season} goes on, as it was frozen:\n{opening_summary.as_text(playing)}")
        elif plan:
            number = max(*league.store.seasons(), given_up.season if given_up else 0, 0) + 1
            earliest = read_requests(launch.home).not_before
            when = f"at {iso(earliest)}" if earliest and earliest > now else "at the next whole hour"
            summary = opening_summary.as_text(plan.opening(number, league))
            print(f"Season {number} opens {when}. These will be frozen:\n{summary}")
    print(f"  {'Home':<12} {launch.home.path}{' (a trial: it counts for nothing)' if launch.trial else ''}", flush=True)
    if season := playing or (plan and plan.opening(0, None)):
        print("".join(f"{line}\n" for line in _model_costs(season)), end="", flush=True)


def _model_costs(opening: SeasonOpen) -> Iterator[str]:
    assignments, field = priced_assignments(), load_field()
    for name, model in ((entrant.name, entrant.model) for entrant in opening.machines if entrant.model):
        if assignment := entry_for(name, model, assignments):
            every = field.every_hours if name in field.models else 1
            yield from outlook(name, assignment, opening.rules.days, from_midnight=False, every_hours=every)
        else:
            yield f"warning: {name} entered with {model.name}, which is no longer in the field or in {models_file()}."
