"""How soon a copy follows the champion's fill, and the off switch takes hold. The venue is a fake on loopback."""

import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

from app.installation.home import Home
from app.mirror.owner import wire
from app.mirror.owner.status import Status
from app.mirror.service import TURN_SECONDS
from tests.support.commands import LEAGUE, environment
from tests.support.mirror_league import Arena, arena
from tests.support.mirrors import PIN, hash_of


def seconds_until(condition: Callable[[], object], started: float) -> float:
    while not condition():
        if time.perf_counter() - started > 120:
            raise SystemExit("It never happened.")
        time.sleep(0.002)
    return time.perf_counter() - started


def copy_delay(world: Arena, side: str) -> float:
    """From before the referee's hour, so its own writing and signing count too."""
    before = len(world.venue.orders)
    world.order("ace", side, fraction="0.1" if side == "buy" else "1")
    started = time.perf_counter()
    world.play(mirror=False)
    return seconds_until(lambda: len(world.venue.orders) > before, started)


def request_delay(world: Arena, token: str) -> float:
    """The PIN's check included. When the reply comes, the switch is on disk."""
    started = time.perf_counter()
    wire.ask(world.mirror.world.files.socket, wire.Request(action="kill", token=token, pin=PIN), Status)
    return time.perf_counter() - started


def command_delay(world: Arena) -> float:
    """Python's start included."""
    started = time.perf_counter()
    command = [*LEAGUE, "mirror", "kill", "--home", str(world.home.path)]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr and process.stderr.readline().startswith(b"Switched off")
        return time.perf_counter() - started


def show(what: str, times: list[float], target: float) -> None:
    print(
        f"{what}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s of {len(times)} (target {target} s)"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, arena(Home(Path(folder)), rate_limit=True) as world:
        world.crown("ace")
        world.play(25)
        owner, random = world.service.owner, Random(0)
        owner.access.set_pin(PIN)
        token = owner.access.pair(owner.access.invite("phone"))
        signature = {"machine": "ace", "hash": hash_of("ace"), "capital": "1000"}
        owner.handle(wire.Request(action="approve", token=token, pin=PIN, key_is_restricted=True, **signature))
        running = threading.Thread(target=world.service.run)
        running.start()
        try:
            with world.mirror.world.files.locked("mirror", 0):
                copies = []
                for side in ("buy", "sell") * 8:
                    time.sleep(TURN_SECONDS * (1 + random.random()))
                    copies.append(copy_delay(world, side))
                show("From the champion's fill to the order at the venue", copies, 5)
                show("The off switch, through the socket", [request_delay(world, token) for _ in range(10)], 1)
                show("The off switch, by `league mirror kill`", [command_delay(world) for _ in range(3)], 1)
        finally:
            world.service.stop()
            running.join()


if __name__ == "__main__":
    main()
