"""A 90-day season of five busy machines, as large as a live one, for the benchmarks of the log."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from app.installation.home import Home
from app.market.synthetic import generate
from app.rules.book import Rules
from app.rules.records import Decision
from app.rules.season import Season
from benchmarks._measure import LEAGUE
from tests.support.postgres import free_port
from tests.support.seasons import START, Game


def _busy(season: Season, name: str) -> Iterator[Decision]:
    """A reasoned decision for every robot every hour, and an order in one hour of eight."""
    for number, robot in enumerate(season.machines[name].robots.values()):
        close, turn = season.closes[robot.coin], (season.hour.hour + number + len(name)) % 8 == 0
        reason = f"{robot.coin} closed at {close}, against my baseline of {robot.baseline}, so I keep to my plan."
        yield Decision(robot=robot.id, action=("sell" if robot.quantity else "buy") if turn else "hold", reason=reason)


@contextmanager
def served_season() -> Iterator[tuple[str, int]]:
    """The address of `league serve` with one worker, and the season's size."""
    with TemporaryDirectory() as folder:
        home, port = Home(Path(folder)), free_port()
        game = Game(generate(START, 90, 0), {"m" * length: _busy for length in range(1, 6)}, Rules(days=90))
        size, url = game.replay(home, "synthetic").size, f"http://127.0.0.1:{port}"
        command = [*LEAGUE, "serve", "--home", folder, "--port", str(port)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                while not _answers(url):
                    assert server.poll() is None, "league serve stopped"
                    time.sleep(0.2)
                yield url, size
            finally:
                server.terminate()


def _answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/api/seasons/1/standings", timeout=120).is_success
    except httpx.TransportError:
        return False
