"""The whole league on one host: referee, site, mirror, backups and publisher, under one supervisor."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Self

from app.installation.liveness import RefereeLiveness, read_liveness
from app.mirror.files import Files
from app.mirror.unwatched import tell_of_stop
from app.operations.monitoring.news import say
from app.operations.processes.launch import Launch
from app.operations.processes.secrets import Process, environment_for, with_added_models
from app.operations.processes.supervisor import Child, Supervisor, league_command
from app.system.errors import BadInput, LeagueError

_REREAD_SECONDS = 5
_BETWEEN_OPENINGS, _AFTER_THE_FILLS = range(3, 59), range(16, 59)  # minutes in which a restart costs nothing
_MIRROR = ("mirror", "serve", "--supervised")

log = logging.getLogger(__name__)


class Stack:
    """Leaving it stops every process."""

    def __init__(self, launch: Launch, stopping: threading.Event) -> None:
        self._launch, self._stopping, self._files = launch, stopping, Files.of(launch.home)
        self._children: dict[Process, Child] = {}
        self._supervisor = Supervisor([])
        self._has_mirror = hasattr(socket, "AF_UNIX") and not launch.trial
        self._found_mirror_running = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        was_asked = failure is None and self._has_mirror  # the command tells of a failure, with its reason
        try:
            if was_asked and not self._found_mirror_running:
                tell_of_stop(self._files)
        finally:
            self._supervisor.stop(list(self._children.values()))
        if was_asked and self._found_mirror_running and not self._files.is_running:
            tell_of_stop(self._files)

    def start_mirror(self) -> None:
        """One that has a journal may hold coins, so it waits for no check of the league's."""
        if self._has_mirror and self._files.journal.exists():
            self._found_mirror_running = self._files.is_running
            if not self._found_mirror_running:
                self._children["mirror"] = _child(self._launch, "mirror", *_MIRROR)
                self._supervisor.start(self._children["mirror"])

    def run(self, host: str, port: int) -> None:
        """Until it is asked to stop."""
        if not hasattr(socket, "AF_UNIX"):
            log.warning("The mirror is not started: it needs Unix sockets, which Python lacks on this system.")
        self._children = _children(self._launch, host, port, with_mirror=self._has_mirror) | self._children
        with closing(self._launch.alerts()) as alerts:
            supervisor = Supervisor(
                list(self._children.values()), lambda why: alerts.send(say("restarted", alerts.language), why)
            )
            rereader = Rereader(self._launch, self._children, lambda child: supervisor.stop([child]))
            if supervisor.run(self._stopping, rereader.look):
                message = "The referee can't go on, for the reason that it gave in the log, so the league has stopped."
                alerts.send(say("halted", alerts.language), message)
                raise BadInput(message)


def _children(launch: Launch, host: str, port: int, *, with_mirror: bool) -> dict[Process, Child]:
    flags = [flag for flag, given in (("--trial", launch.trial), ("--no-sandbox", launch.no_sandbox)) if given]
    agents = [f"--agents={launch.agents}"] if launch.agents else []
    arguments: dict[Process, Sequence[str]] = {"mirror": _MIRROR} if with_mirror else {}
    arguments["referee"] = ["run", "--supervised", *agents, *flags, *launch.field.arguments]
    arguments["site"] = ["serve", f"--host={host}", f"--port={port}"]
    if launch.operations().backup_every_hours:
        arguments["backup"] = ["backup", "--scheduled"]
    if launch.operations().publish_folder:
        arguments["publisher"] = ["publish", "--follow", "--supervised"]
    children = {name: _child(launch, name, *given) for name, given in arguments.items()}
    # A referee that can't go on ends the stack, unless that would leave real coins with no brakes.
    has_key = with_mirror and any(name.startswith("LEAGUE_MIRROR_KEY") for name in children["mirror"].environment)
    children["referee"].vital = not has_key
    return children


def _child(launch: Launch, name: Process, *arguments: str) -> Child:
    return Child(name, league_command(*arguments, f"--home={launch.home.path}"), environment_for(name, launch.home))


class Rereader:
    """The processes never see `.env`, so between seasons those whose settings have changed are started again.

    In mid-season only a model that was added, and its key, reach the referee, so that it can join as a guest.
    """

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
        if liveness is None or not liveness.is_alive(now):
            return
        minute = (now + timedelta(seconds=liveness.clock_offset_seconds)).minute
        if minute not in (_BETWEEN_OPENINGS if liveness.between_seasons else _AFTER_THE_FILLS):
            return
        try:
            # Not the mirror: it may be holding real coins, and its key is the owner's to change.
            fresh = {name: environment_for(name, self._launch.home) for name in self._children if name != "mirror"}
            if not liveness.between_seasons:
                fresh = {"referee": with_added_models(self._children["referee"].environment, fresh["referee"])}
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
