"""The mirror as a process: a turn twice a second, and the socket that the owner's requests arrive at."""

import logging
import os
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from app.installation.alerts import Alerts
from app.installation.home import Home
from app.installation.settings import Settings
from app.ledger.store import Store
from app.mirror.checked_ledger import CheckedLedger, parse_key
from app.mirror.doubt.settings import DoubtSettings
from app.mirror.doubt.venue_doubts import VenueDoubts
from app.mirror.engine import Mirror, MirrorSetup
from app.mirror.files import Files
from app.mirror.owner import wire
from app.mirror.owner.requests import Owner
from app.mirror.owner.verification import StoreVerifier
from app.mirror.settings import MirrorSettings
from app.mirror.trading.prices import LivePrices
from app.mirror.unwatched import Resumption, tell_of_stop
from app.mirror.words import Refused, say
from app.system.clock import RealClock
from app.system.errors import BadInput, LeagueError
from app.system.signals import stop_on_signals
from app.venues.configured import open_account, open_mirror_venue

TURN_SECONDS = 0.5
_LOCK_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def real_world(home: Home, alerts: Alerts) -> Iterator[MirrorSetup]:
    settings, mine, clock = Settings.load(), MirrorSettings.load(), RealClock()
    key, venue = mine.key(), open_mirror_venue(settings)
    if mine.mirror_league_key:
        parse_key(mine.mirror_league_key)
    with closing(CheckedLedger(lambda: Store.open(home))) as ledger:
        yield MirrorSetup(
            files=Files.of(home),
            clock=clock,
            ledger=ledger,
            prices=LivePrices(venue, clock),
            venue=venue,
            verifier=StoreVerifier(lambda: ledger.store),
            doubts=VenueDoubts(
                lambda: ledger.store,
                lambda: open_mirror_venue(settings),
                clock,
                Files.of(home).private / "venue-candles",
                DoubtSettings.load,
            ),
            account=open_account(settings, key, mine.mirror_currency) if key else None,
            league_key=mine.mirror_league_key,
            alert=alerts.send,
            has_alerts=bool(alerts.addresses),
            language=settings.language,
        )


def serve_until_stopped(home: Home, *, supervised: bool) -> None:
    files, parent = Files.of(home), os.getppid()
    stopping = stop_on_signals()
    with (
        files.locked("mirror", _LOCK_SECONDS),
        closing(Alerts.from_settings()) as alerts,
        real_world(home, alerts) as world,
    ):
        service, resumption = Service(Mirror(world)), Resumption(files, alerts)

        def before_turn() -> None:
            resumption.look()
            if stopping.is_set():
                service.stop()

        with service.listening(files.socket):
            log.info("The mirror is running.")
            service.run(before_turn)
        # A supervisor that is still there has told the owner already, or will start the mirror again.
        if not (supervised and os.getppid() == parent):
            tell_of_stop(files)


class Service:
    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror
        self._woken, self._stopping = threading.Event(), False
        self.owner = Owner(mirror, self._woken.set)
        with suppress(OSError):  # now, since a full disk would leave the command line without one
            self.owner.access.console_token()

    def stop(self) -> None:
        """After the turn that is under way. Safe in a signal handler."""
        self._stopping = True

    def run(self, before_turn: Callable[[], None] = lambda: None) -> None:
        while not self._stopping:
            self._woken.clear()
            before_turn()
            self.turn()
            self._woken.wait(TURN_SECONDS)

    def turn(self) -> None:
        try:
            self.mirror.tick()
            self.mirror.world.files.heartbeat.touch()
        except OSError as error:  # the journal can't be written, so nothing was sent
            self.mirror.notifier.failed("disk", error, expected=True)
        else:
            self.mirror.notifier.succeeded("disk")

    def answer(self, line: bytes) -> wire.Reply:
        try:
            request = msgspec.json.decode(line, type=wire.Request)
        except ValueError:
            return wire.Reply(refused="bad_request")
        try:
            return wire.Reply(value=self.owner.handle(request))
        except Refused as refusal:
            return wire.Reply(refused=refusal.code, wait_seconds=refusal.wait_seconds)
        except (LeagueError, OSError) as error:
            log.warning("%s", error)
            return wire.Reply(failure=str(error))
        except Exception:
            log.exception("The request %s failed.", request.action)
            return wire.Reply(failure=say("bug"))

    @contextmanager
    def listening(self, path: Path) -> Iterator[None]:
        if not hasattr(socket, "AF_UNIX"):
            raise BadInput("The mirror needs Unix sockets. On Windows, run it in WSL or in Docker.")
        answer = self.answer

        class Handler(socketserver.StreamRequestHandler):
            timeout = 10

            def handle(self) -> None:
                with suppress(OSError):
                    self.wfile.write(msgspec.json.encode(answer(self.rfile.readline(wire.MAX_REQUEST_BYTES))) + b"\n")

        class Server(socketserver.ThreadingUnixStreamServer):
            daemon_threads = True
            request_queue_size = 512

        path.unlink(missing_ok=True)  # the caller holds the lock, so it is a dead process's
        with wire.address(path) as name:
            server = Server(name, Handler)
        os.chmod(path, 0o660)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
            server.shutdown()
            server.server_close()
