"""Publishing a live season in its 90th day: the whole site, and then one more hour at a time.

Give a folder to keep the season for another run.
"""

import gzip
import json
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from app.evidence import cache
from app.installation.home import Home
from app.ledger.store import Store
from app.publishing.publisher import Publisher
from app.publishing.renderer import PublishedSite
from app.rules.book import DAY, HOUR
from app.system.clock import HandClock
from benchmarks._measure import LEAGUE, measure
from benchmarks.verify import game
from tests.support.seasons import START

MORE_HOURS = 3
FIRST = START + 90 * DAY - (MORE_HOURS + 1.5) * HOUR
URL = "https://league.example"


def publish(what: str, home: Home, out: Path) -> None:
    run = measure([*LEAGUE, "publish", "--home", home.path, "--out", out, "--url", URL, "--json"])
    files = json.loads(run.output)["files_written"]
    print(f"{what}: {run.seconds:.1f} s, {run.cpu_seconds:.1f} s of CPU, {run.megabytes:.0f} MB, {files:,} files")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        kept, played = Home(Path(sys.argv[1] if len(sys.argv) > 1 else name) / "kept"), game(90)
        if not cache.read(kept, 1):
            played.live(kept, FIRST, HandClock(START - HOUR / 2))
            with Store.open(kept) as store:
                cache.refresh(kept, store)  # as the league's site does, hour by hour
        home, out = Home(shutil.copytree(kept.path, Path(name) / "home")), Path(name) / "site"

        def play(hour: int) -> None:
            played.live(home, FIRST + hour * HOUR, HandClock(FIRST + (hour - 1) * HOUR))
            with Store.open(home) as store:
                cache.refresh(home, store)

        publish("90 days", home, out)
        for hour in range(1, MORE_HOURS):
            play(hour)
            publish("One more hour", home, out)
        site = PublishedSite(home, Store.open(home), public_url=URL)
        with site.store, closing(site.season_cache):
            publisher = Publisher(site, out)
            publisher.update()
            play(MORE_HOURS)
            began = time.perf_counter()
            files = publisher.update().files_written
            print(f"One more hour, by a publisher that is running: {time.perf_counter() - began:.1f} s, {files} files")
        front = (out / "index.html").read_bytes()
        total = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
        print(f"The site: {total / 1e6:.0f} MB.")
        print(f"Its front page: {len(front) / 1000:.0f} KB, or {len(gzip.compress(front)) / 1000:.0f} KB compressed.")


if __name__ == "__main__":
    main()
