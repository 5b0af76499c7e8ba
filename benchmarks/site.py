"""The site under load: one worker, a 90-day season, then ten times the history, then an hour sealed meanwhile.

Needs `wrk` (apt-get install wrk). The seasons are played by scripted machines on synthetic prices.
"""

import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from app.installation.home import Home
from app.ledger.league import League
from app.machines.enrolment.roster import enrol, machine_folders
from app.machines.start import start_machines
from app.market.synthetic import generate
from app.referee.live import LiveLeague
from app.rules.book import HOUR, STANDARD
from app.rules.records import Decision
from app.rules.season import Season
from app.system.clock import HandClock
from tests.support.seasons import START, Game, run_until

SECONDS, CONNECTIONS, HISTORY, ROUNDS = 5, 32, 10, 5
PATHS = {"standings": "/api/seasons/{season}/standings", "front page": "/"}
_MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000, "m": 60_000}


@dataclass(frozen=True)
class Served:
    url: str
    pid: int

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


def trader(season: Season, name: str) -> Iterator[Decision]:
    """A reason every hour, and some 150 trades a season."""
    hour = (season.hour - season.start) // HOUR
    robot = season.machines[name].robots[f"g{hour % 4 + 1}"]
    acts = hour % (5 + 2 * int(name[-1])) == 0
    reason = f"The close of {season.closes[robot.coin]} is within the usual band, and a round trip costs 1.2%."
    yield Decision(robot=robot.id, action="hold" if not acts else "sell" if robot.quantity else "buy", reason=reason)


@contextmanager
def serving(home: Home) -> Iterator[Served]:
    command = [sys.executable, "-m", "app", "serve", "--home", str(home.path), "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            said = process.stderr.readline()
            address = re.search(r"http://\S+", said)
            assert address, said
            yield Served(address[0], process.pid)
        finally:
            process.send_signal(signal.SIGINT)


def start_load(url: str, seconds: int) -> subprocess.Popen[str]:
    headers = ["-H", "Accept-Encoding: gzip", "-H", "Accept-Language: es-ES,es;q=0.9"]
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--latency", *headers, url]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def results(load: subprocess.Popen[str]) -> tuple[float, float]:
    """Requests a second, and the 99th percentile in milliseconds."""
    report = load.communicate()[0]
    found = re.search(r"99%\s+([\d.]+)(\w+).*Requests/sec:\s+([\d.]+)", report, re.DOTALL)
    assert found and "Non-2xx" not in report, report
    return float(found[3]), float(found[1]) * _MILLISECONDS[found[2]]


def measure(homes: dict[int, Home]) -> None:
    """By their count of seasons. The sites take turns, so that a noisy host is as noisy for each."""
    with ExitStack() as stack:
        sites = {seasons: stack.enter_context(serving(home)) for seasons, home in homes.items()}
        for seasons, site in sites.items():
            warm_up(site, seasons)
        for name, path in PATHS.items():
            runs: dict[int, list[tuple[float, float]]] = {seasons: [] for seasons in sites}
            for _ in range(ROUNDS):
                for seasons, site in sites.items():
                    runs[seasons].append(results(start_load(site.url + path.format(season=seasons), 2)))
            middles = {seasons: statistics.median_low(each) for seasons, each in runs.items()}
            for seasons, (rate, slow) in middles.items():
                share = rate / middles[1][0]
                print(f"{name}, {seasons} x 90 days: {rate:,.0f} requests/s ({share:.0%}), p99 {slow:.1f} ms")


def warm_up(site: Served, seasons: int) -> None:
    with httpx.Client(base_url=site.url, timeout=120) as client:
        client.get("/api/seasons")
        began = time.perf_counter()
        front = client.get("/", headers={"Accept-Language": "es-ES"})
        print(f"{seasons} x 90 days: first front page after {time.perf_counter() - began:.2f} s")
        print(f"  front page in transfer, with all that it loads: {transfer(client, front) / 1000:.0f} KB")
        for number in range(1, seasons + 1):
            client.get(f"/seasons/{number}").raise_for_status()
        client.get(PATHS["standings"].format(season=seasons)).raise_for_status()
        print(f"  memory after opening every season: {site.megabytes():.0f} MB")


def transfer(client: httpx.Client, page: httpx.Response) -> int:
    files = [client.get(link) for link in set(re.findall(r'"(/static/[^"]+)"', page.text))]
    sheets = (file for file in files if file.url.path.endswith(".css"))
    files += [client.get(css.url.join(font)) for css in sheets for font in re.findall(r'url\("([^"]+)"', css.text)]
    return sum(reply.raise_for_status().num_bytes_downloaded for reply in [page, *files])


def seal_under_load(home: Home, game: Game) -> None:
    """The house machines, as processes. The clock is moved by hand, so the time taken is the work alone."""
    clock, roster = HandClock(START - HOUR / 2), enrol(machine_folders(None), STANDARD)
    world = game.world(
        clock,
        plan=lambda start: game.plan("live", roster=roster),
        machines=lambda league, season, clock: start_machines(league, season, clock, 120),
    )
    with League.open(home, "live") as league, closing(LiveLeague(league, world)) as live:
        run_until(live, clock, START + HOUR / 2)
        with serving(home) as site:
            httpx.get(site.url, headers={"Accept-Language": "es-ES"}, timeout=120).raise_for_status()
            load, slowest = start_load(site.url, SECONDS), 0.0
            for hour in range(1, 5):
                time.sleep(1)
                began = time.perf_counter()
                run_until(live, clock, START + hour * HOUR + HOUR / 12)
                slowest = max(slowest, time.perf_counter() - began)
                assert live.season and live.season.sealed_size
            rate, slow = results(load)
    print(f"sealing beside {rate:,.0f} requests/s (p99 {slow:.1f} ms): at most {slowest:.2f} s of the 300 allowed")


def main() -> None:
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk: apt-get install wrk")
    game = Game(generate(START, STANDARD.days, 0), {f"machine-{n}": trader for n in range(5)}, STANDARD)
    with tempfile.TemporaryDirectory() as folder:
        homes = {seasons: Home(Path(folder) / str(seasons)) for seasons in (1, HISTORY)}
        for seasons, home in homes.items():
            for _ in range(seasons):
                game.replay(home, "synthetic")
        measure(homes)
        seal_under_load(Home(Path(folder) / "live"), game)


if __name__ == "__main__":
    main()
