"""How long the site takes to serve a proof from a 90-day season, over HTTP. The target is under 10 ms."""

import time
from random import Random
from statistics import quantiles

import httpx

from benchmarks._signed_season import served_season

REQUESTS = 500


def main() -> None:
    random = Random(0)
    with served_season() as (url, size), httpx.Client(base_url=f"{url}/api/log/1/proof/") as client:
        print(f"{size:,} entries, on SQLite; {REQUESTS} different proofs of each kind, one after another")
        for kind, query in (("inclusion", "index={}&size={}"), ("consistency", "old={}&new={}")):
            times = []
            for _ in range(REQUESTS):
                address = f"{kind}?{query.format(random.randrange(1, size), size)}"
                began = time.perf_counter()
                client.get(address).raise_for_status()
                times.append(1000 * (time.perf_counter() - began))
            cuts = quantiles(times, n=100)
            print(f"{kind}: median {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms")


if __name__ == "__main__":
    main()
