"""The whole league on one host: referee, site, mirror, backups and publisher, under one supervisor."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from app.installation.home import Home
from app.installation.liveness import RefereeLiveness, read_liveness
from app.mirror.files import Files
from app.mirror.journal import Journal
from app.operations.monitoring.news import say
from app.operations.processes.launch import Launch
from app.operations.processes.secrets import Process, environment_for
from app.operations.processes.supervisor import Child, Supervisor, league_command
from app.system.clock import RealClock
from app.system.errors import BadInput, LeagueError

_REREAD_SECONDS = 5

log = logging.getLogger(__name__)


def run_stack(launch: Launch, host: str, port: int, stopping: threading.Event) -> None:
    children = _children(launch, host, port)
    with closing(launch.alerts()) as alerts:
        supervisor = Supervisor(
            list(children.values()), lambda why: alerts.send(say("restarted", alerts.language), why)
        )
        rereader = Rereader(launch, children, lambda child: supervisor.stop([child]))
        if supervisor.run(stopping, rereader.look):
            message = "The referee can't go on, for the reason that it gave in the log, so the league has stopped."
            alerts.send(say("halted", alerts.language), message)
            raise BadInput(message)
    log.info("The league has stopped.")


def warn_of_unwatched_coins(home: Home) -> None:
    """For a league that has stopped, or was refused: its mirror's brakes are then off too."""
    files = Files.of(home)
    with suppress(LeagueError, OSError):
        if Journal(files.journal, RealClock()).state.has_money_out and not files.is_running:
            log.warning(
                "The mirror holds real coins, and nothing watches its brakes now. "
                "`league mirror serve` runs it alone, and `league mirror kill` sells them."
            )


def _children(launch: Launch, host: str, port: int) -> dict[Process, Child]:
    flags = [flag for flag, given in (("--trial", launch.trial), ("--no-sandbox", launch.no_sandbox)) if given]
    agents = [f"--agents={launch.agents}"] if launch.agents else []
    arguments: dict[Process, list[str]] = {
        "referee": ["run", "--supervised", *agents, *flags],
        "site": ["serve", f"--host={host}", f"--port={port}"],
    }
    if not hasattr(socket, "AF_UNIX"):
        log.warning("The mirror is not started: it needs Unix sockets, which Python lacks on this system.")
    elif not launch.trial:
        arguments["mirror"] = ["mirror", "serve"]
    if launch.operations().backup_every_hours:
        arguments["backup"] = ["backup", "--scheduled"]
    if launch.operations().publish_folder:
        arguments["publisher"] = ["publish", "--follow", "--supervised"]
    # A referee that can't go on ends the stack, unless that would leave real coins with no brakes.
    may_hold_coins = "mirror" in arguments and any(
        name.startswith("LEAGUE_MIRROR_KEY") for name in environment_for("mirror", launch.home)
    )
    return {
        name: Child(
            name,
            league_command(*given, f"--home={launch.home.path}"),
            environment_for(name, launch.home),
            vital=name == "referee" and not may_hold_coins,
        )
        for name, given in arguments.items()
    }


class Rereader:
    """The processes never see `.env`, so between seasons those whose settings have changed are started again."""

    def __init__(self, launch: Launch, children: dict[Process, Child], restart: Callable[[Child], None]) -> None:
        self._launch, self._children, self._restart = launch, children, restart
        self._looked_at = time.monotonic()
        self._complaint = ""

    def look(self) -> None:
        if time.monotonic() - self._looked_at >= _REREAD_SECONDS:
            self._looked_at = time.monotonic()
            self.reread(datetime.now(UTC))

    def reread(self, now: datetime) -> None:
        liveness = read_liveness(self._launch.home, RefereeLiveness)
        if liveness is None or not liveness.is_alive(now) or not liveness.between_seasons:
            return
        if not 3 <= (now + timedelta(seconds=liveness.clock_offset_seconds)).minute <= 58:
            return  # a season may be opening
        try:
            # Not the mirror: it may be holding real coins, and its key is the owner's to change.
            fresh = {name: environment_for(name, self._launch.home) for name in self._children if name != "mirror"}
            changed = [name for name, given in fresh.items() if given != self._children[name].environment]
            if changed:
                self._launch.check_settings()
        except LeagueError as error:
            if str(error) != self._complaint:
                log.error("%s The league keeps the settings that it has.", error)
            self._complaint = str(error)
            return
        self._complaint = ""
        for name in changed:
            log.info("The settings have changed: restarting the %s.", name)
            self._children[name].environment = fresh[name]
            self._restart(self._children[name])
