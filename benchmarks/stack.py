"""The whole stack's memory on one core, Postgres included, and a season's disk use.

Scripted stand-ins play the season's first days into Postgres. Then the real `league run` plays an hour with the house
machines, against the fake venue, while it backs up and the site is read. `python -m benchmarks.stack 89` starts later.
"""

import os
import sys
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from app.installation.home import Home
from app.ledger.store import Store
from app.operations.processes.launch import Launch
from app.rules.book import DAY, HOUR, STANDARD
from app.system.clock import HandClock, whole_hour
from tests.support import postgres
from tests.support.exports import archive_bytes
from tests.support.fake_coinbase import FakeCoinbase, generated_around
from tests.support.operations import get, running
from tests.support.seasons import Game, erratic

MB = 2**20
PAGES = ("/", "/seasons/1", "/api/seasons/1/standings", "/api/seasons/1/diary", "/api/log/1/entries?start=0&end=500")


def proportional_bytes(process: psutil.Process) -> int:
    """Shared pages are split among those that share them, so these add up."""
    return sum(each.memory_full_info().pss for each in (process, *process.children(recursive=True)))


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*") if path.is_file())


def main(days: int) -> None:
    if sys.platform != "linux" or not postgres.find_programs():
        print("Skipped: it needs Linux and Postgres.")
        return
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    hour = whole_hour(datetime.now(UTC)) + HOUR
    start, port = hour - days * DAY, postgres.free_port()
    market, clock = generated_around(start, days + 1), HandClock(hour + timedelta(seconds=31))
    with tempfile.TemporaryDirectory() as name, postgres.Cluster() as cluster, FakeCoinbase(market, clock) as venue:
        folder = Path(name)
        for setting in [setting for setting in os.environ if setting.startswith("LEAGUE_")]:
            del os.environ[setting]
        os.environ.update(LEAGUE_ENV_FILE=str(folder / "none"), LEAGUE_VENUE_URL=venue.url)
        home = Home(folder / "home", cluster.new_database())
        plan = Launch(home=home).plan(start)
        scripts = {machine.name: erratic(1) for machine in plan.roster.entrants}
        with Store.open(home) as store:
            empty = database_bytes(store)
            Game(market, scripts, STANDARD, start).live(home, hour - HOUR / 2, plan=lambda _: plan)
            settings = {"LEAGUE_DATABASE_URL": home.database_url, "LEAGUE_SECOND_COPY": folder / "copy"}
            peaks = play_an_hour(home, store, port, cluster, settings)
            disk = {
                "Postgres": database_bytes(store) - empty,
                "second copy": folder_bytes(folder / "copy"),
                "one backup": folder_bytes(home.path / "backups"),
                "archive": len(archive_bytes(store, 1)),
            }
    print(f"Peak memory (PSS) on day {days + 1}, without Caddy:")
    for part, size in peaks.items():
        print(f"  {part:<22} {size / MB:6.0f} MB")
    print(f"Disk for {STANDARD.days} days, scaled from {days}, with no model conversations:")
    for part, size in disk.items():
        print(f"  {part:<22} {size * STANDARD.days / days / MB:6.0f} MB")


def database_bytes(store: Store) -> int:
    with store.database.reading() as connection:
        return connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar_one()


def play_an_hour(home: Home, store: Store, port: int, cluster: postgres.Cluster, settings: dict) -> Counter[str]:
    peaks: Counter[str] = Counter()
    signed, done = store.published_size(1), threading.Event()
    server = psutil.Process(int((cluster.folder / "data" / "postmaster.pid").read_text().split()[0]))
    with running(home.path.parent / "log", "run", "--home", home.path, "--port", port, **settings) as run:

        def sample() -> None:
            while not done.wait(0.5):
                with suppress(psutil.Error):
                    referee = run.child("referee")
                    now = {"referee": referee.memory_full_info().pss}
                    now["machines"] = proportional_bytes(referee) - now["referee"]
                    now |= {name: proportional_bytes(run.child(name)) for name in ("site", "mirror", "backup")}
                    now["supervisor"] = psutil.Process(run.process.pid).memory_full_info().pss
                    now["Postgres"] = proportional_bytes(server)
                    for part, size in (now | {"all at once": sum(now.values())}).items():
                        peaks[part] = max(peaks[part], size)

        run.says("Started the backup")
        sampler = threading.Thread(target=sample, daemon=True)
        sampler.start()
        run.wait_for(lambda: get(f"http://127.0.0.1:{port}/healthz"))
        run.says("Backed up")
        run.says("Last signed")
        assert store.published_size(1) > signed and store.fold(1).sealed_size, run.output
        for page in PAGES * 20:
            get(f"http://127.0.0.1:{port}{page}")
        done.wait(2)
        done.set()
        sampler.join()
    return peaks


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
