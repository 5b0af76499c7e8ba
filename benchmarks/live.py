"""The live referee with the house machines and eight coins: its own work an hour, a restart, memory and disk.

`python -m benchmarks.live 10` plays ten seasons, to show that memory stays flat.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

from app.installation.home import Home
from app.ledger.league import League
from app.machines.enrolment.roster import enrol, machine_folders
from app.market import synthetic
from app.referee.live import LiveLeague, LiveSetup
from app.referee.plan import Plan
from app.rules.book import DAY, HOUR, STANDARD
from app.system.clock import HandClock
from app.venues.coinbase.client import ccxt_client
from benchmarks._measure import measure, resident_megabytes
from tests.support.seasons import START, BookMarket, run_until

PRICES = {f"{coin}-USD": 100.0 for coin in ("BTC", "ADA", "DOGE", "ETH", "LINK", "LTC", "SOL", "XRP")}


def world(clock: HandClock, market: BookMarket) -> LiveSetup:
    plan = Plan(
        mode="live", start=START, coins=tuple(PRICES), roster=enrol(machine_folders(None), STANDARD), venue="none"
    )
    return LiveSetup(clock=clock, market=market, plan=lambda start: plan)


def restart(path: str, now: str) -> None:
    """What a new process does before it could play an hour: its imports, the fold, and laying out the machines."""
    ccxt_client("http://127.0.0.1:9")
    clock = HandClock(datetime.fromisoformat(now))
    market = BookMarket(synthetic.generate(START, 0, 0, PRICES))
    with League.open(Home(Path(path)), "live") as league, closing(LiveLeague(league, world(clock, market))) as live:
        live.tick()
        assert live.season is not None and live.season.days_closed == 88


def main(seasons: int) -> None:
    ccxt_client("http://127.0.0.1:9")  # never called; a real referee holds it in memory
    clock, market = HandClock(START - HOUR / 2), BookMarket(synthetic.generate(START, 91, 0, PRICES))
    with tempfile.TemporaryDirectory() as folder:
        home, hours = Home(Path(folder)), []
        with League.open(home, "live") as league, closing(LiveLeague(league, world(clock, market))) as live:
            for number in range(1, seasons + 1):
                start = START + (number - 1) * (90 * DAY + HOUR)
                market.hourly = synthetic.generate(start, 91, number, PRICES).hourly
                for hour in range(90 * 24 + 1):
                    began = time.perf_counter()
                    run_until(live, clock, start + hour * HOUR + HOUR / 2)
                    hours.append(1000 * (time.perf_counter() - began))
                    if number == 1 and hour == 88 * 24 + 12:
                        report_restart(home, clock.now())
                disk = sum(path.stat().st_size for path in home.path.rglob("*") if path.is_file()) / 2**20
                print(
                    f"after season {number}: {resident_megabytes():.0f} MB in memory, {disk:.0f} MB on disk", flush=True
                )
    hours.sort()
    print(
        f"an hour, the machines' thinking included and the venue not: median {statistics.median(hours):.1f} ms, "
        f"99th percentile {hours[len(hours) * 99 // 100]:.1f} ms, longest {hours[-1]:.0f} ms (it writes the archive)"
    )


def report_restart(home: Home, now: datetime) -> None:
    with tempfile.TemporaryDirectory() as copy:
        subprocess.run(["cp", "-a", f"{home.path}/.", copy], check=True)
        run = measure([sys.executable, "-m", "benchmarks.live", copy, now.isoformat()])
    print(f"a restart on day 89: {run.seconds:.2f} s", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        restart(*sys.argv[1:])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 1)
