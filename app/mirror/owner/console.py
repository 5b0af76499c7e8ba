"""The command line's way to the mirror: through its socket, or, when it is down, by standing in for it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec.structs import replace

from app.installation.alerts import Alerts
from app.installation.home import Home
from app.mirror.files import Busy, Files
from app.mirror.journal import Journal
from app.mirror.owner import wire
from app.mirror.owner.access import Access
from app.mirror.owner.status import Status, status_of
from app.mirror.owner.switch import Switch, keeps_coins
from app.mirror.words import Refused
from app.system.clock import RealClock
from app.system.errors import BadInput, LeagueError

if TYPE_CHECKING:
    from app.mirror.engine import MirrorSetup
    from app.mirror.service import Service

_STATUS_PATIENCE_SECONDS = 5
_STARTING_SECONDS = 30

T = TypeVar("T")


class Console:
    def __init__(self, home: Home) -> None:
        self._home, self.files = home, Files.of(home)
        self.files.require_here()
        self.files.require_own()
        self.access = Access(self.files, RealClock())

    def journal(self) -> Journal:
        return Journal(self.files.journal, RealClock())

    def status(self) -> Status:
        if self.files.socket.exists():
            try:
                return wire.ask(
                    self.files.socket, self._own(wire.Request(action="status")), Status, _STATUS_PATIENCE_SECONDS
                )
            except Refused:
                pass
        pulls = Switch(self.files).pulls()
        status = status_of(self.journal(), bool(pulls), {}, keep=keeps_coins(pulls))
        restored = self.files.restored.exists() and not pulls
        return replace(status, state="halted", cause="restored", since=None, pretend=False) if restored else status

    def ask(self, request: wire.Request, kind: type[T] | Any) -> T:
        deadline = time.monotonic() + _STARTING_SECONDS
        while True:
            try:
                return wire.ask(self.files.socket, self._own(request), kind)
            except Refused as refusal:
                if refusal.code != "not_running":
                    raise
            try:
                with self._standing_in() as service:
                    service.mirror.catch_up()
                    value = service.owner.handle(self._own(request))
                    service.mirror.announce()
                    found: T = msgspec.convert(msgspec.to_builtins(value), kind)
                    return found
            except Busy:  # it is starting, and its socket is about to open
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def settle(self, patience_seconds: float) -> Status:
        """Wait for the off switch and any real sales to be dealt with, taking the turns if no mirror does."""
        deadline = time.monotonic() + patience_seconds
        with ExitStack() as stack:
            service = None
            while True:
                try:
                    service = service or stack.enter_context(self._standing_in())
                    service.mirror.tick()
                    status = replace(service.owner.status(), running=False)
                except Busy:
                    status = self.status()
                if status.demo_pin and (pulls := Switch(self.files).pulls()):  # its switch is in a folder of its own
                    Switch(self.files).clear(pulls)
                    request = wire.Request(action="kill", pin=status.demo_pin, keep=keeps_coins(pulls))
                    status = self.ask(request, Status)
                if not (status.may_hold_coins or Switch(self.files).pulls()) or time.monotonic() >= deadline:
                    return status
                time.sleep(0.25)

    def _own(self, request: wire.Request) -> wire.Request:
        return replace(request, token=self.access.console_token())

    @contextmanager
    def _standing_in(self) -> Iterator["Service"]:
        with self.files.locked("mirror", 0):
            from app.mirror.engine import Mirror
            from app.mirror.service import Service, real_world

            # A mistyped alert address must not keep the off switch from selling.
            with closing(Alerts.despite_bad_settings()) as alerts, real_world(self._home, alerts) as world:
                if not self.files.has_run and _has_published(world):
                    # It would take itself for a restored mirror, and publish over the real one's state.
                    raise BadInput(f"This league's mirror has never run in {self._home.path}. Check --home.")
                yield Service(Mirror(world))


def _has_published(world: "MirrorSetup") -> bool:
    try:
        return world.ledger.published() > 0
    except LeagueError:
        return False
