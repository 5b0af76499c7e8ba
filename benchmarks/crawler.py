"""How long the front page, the checkpoint and the owner's page take while 48 connections crawl ten old seasons.

The rate limit is switched off, as it is in effect for a crawler with many addresses. The site works on one core at a
time, so on a busy host the CPU time that it spends during a request is nearer to a quiet host's wait than the clock is.
"""

import os
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from itertools import count
from pathlib import Path

import httpx
import psutil

from app.installation.home import Home
from app.market.synthetic import generate
from app.rules.book import STANDARD
from benchmarks.site import serving, trader
from tests.support.seasons import START, Game

CONNECTIONS, OLD_SEASONS, ROUNDS, MOST_SECONDS = 48, 10, 60, 0.5
SPARED = ("/", f"/api/log/{OLD_SEASONS + 1}/checkpoint", "/api/log/1/checkpoint", "/owner", "/readyz")
CRAWLED = ("/seasons/{}/diary/{}", "/seasons/{}/machines/machine-1/days/{}", "/api/seasons/{}/downloads/trades.csv?{}")


def crawl(url: str, place: int, done: threading.Event, replies: Counter[int]) -> None:
    headers = {"X-Forwarded-For": f"192.0.2.{place}"}
    # The site is plain HTTP, and loading root certificates 48 times would hold up the thread that times it.
    with httpx.Client(base_url=url, timeout=120, headers=headers, verify=False) as client:
        for turn in count(place):
            if done.is_set():
                return
            page = CRAWLED[turn % len(CRAWLED)].format(turn % OLD_SEASONS + 1, turn % STANDARD.days + 1)
            replies[client.get(page).status_code] += 1


def main() -> None:
    os.environ["LEAGUE_RATE_LIMIT"] = "0"
    game = Game(generate(START, STANDARD.days, 0), {f"machine-{n}": trader for n in range(5)}, STANDARD)
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        for _ in range(OLD_SEASONS + 1):
            game.replay(home, "synthetic")
        beside_a_crawler(home)


def beside_a_crawler(home: Home) -> None:
    done, replies = threading.Event(), Counter[int]()
    times, busy = ({path: list[float]() for path in SPARED} for _ in range(2))
    with serving(home) as site, httpx.Client(base_url=site.url, timeout=120) as client:
        usual, process = {path: client.get(path).status_code for path in SPARED}, psutil.Process(site.pid)
        crawlers = [threading.Thread(target=crawl, args=(site.url, n, done, replies)) for n in range(CONNECTIONS)]
        for crawler in crawlers:
            crawler.start()
        try:
            for turn in range(ROUNDS):
                time.sleep(0.5)
                for path in SPARED:
                    spent, began = sum(process.cpu_times()[:2]), time.perf_counter()
                    assert client.get(f"{path}?{turn}").status_code == usual[path]  # never a kept reply
                    times[path].append(time.perf_counter() - began)
                    busy[path].append(sum(process.cpu_times()[:2]) - spent)
        finally:
            done.set()
            for crawler in crawlers:
                crawler.join()
    print(f"The crawler's replies, by status: {dict(replies)}. The host's load is {os.getloadavg()[0]:.1f}.")
    for path in SPARED:
        clock, cpu = (f"median {statistics.median(s):.3f} s, worst {max(s):.3f} s" for s in (times[path], busy[path]))
        print(f"  {path:<24} {clock}; the site's CPU meanwhile: {cpu}")
    if max(map(max, times.values())) > MOST_SECONDS:
        sys.exit(f"That is over {MOST_SECONDS} s.")


if __name__ == "__main__":
    main()
