"""The single-file verifier, as a process, on a 90-day season and on one ten times as long.

`--live` measures a live season too, with two checkpoints and a time-stamp each hour. Making it takes minutes.
"""

import sys
import tempfile
from decimal import Decimal
from pathlib import Path
from random import Random

from app.installation.home import Home
from app.rules.book import DAY, HOUR, Rules
from app.rules.records import Decision
from app.system.clock import HandClock
from benchmarks._measure import measure
from league_verify import single_file
from tests.support.authority import LocalAuthority
from tests.support.exports import export
from tests.support.seasons import BTC, START, Game, wild_market

COINS = {BTC: 60_000} | {f"{name}-USD": 100 for name in ("ETH", "SOL", "XRP", "ADA", "DOGE", "LINK", "LTC")}


def game(days):
    """Five machines and eight coins. Every robot gives a reason every hour, and trades about twice a day."""
    random = Random(0)

    def script(season, name):
        for robot in season.machines[name].robots.values():
            action = "hold" if random.random() > 0.08 else "sell" if robot.quantity else "buy"
            fraction = Decimal(1 if action != "buy" else "0.12")
            reason = f"The last close is {random.uniform(-3, 3):.2f}% from its daily mean."
            yield Decision(robot=robot.id, action=action, fraction=fraction, reason=reason)

    return Game(wild_market(0, days, volatility=0.004, coins=COINS), dict.fromkeys("abcde", script), Rules(days=days))


def replayed(folder, days):
    game(days).replay(home := Home(folder / f"replay-{days}"))
    return export(home)


def live(folder):
    played, clock, home = game(90), HandClock(START - HOUR / 2), Home(folder / "live")
    with LocalAuthority(folder / "authority", clock=clock) as authority:
        played.live(home, START + 90 * DAY + HOUR / 2, clock, **authority.world(played, clock))
    return export(home)


def report(what, verifier, path):
    runs, ledger = [measure([sys.executable, verifier, path]) for _ in range(3)], path / "ledger.jsonl"
    run = sorted(runs, key=lambda run: run.seconds)[1]
    with ledger.open("rb") as lines:
        size = f"{sum(1 for _ in lines):,} entries, {ledger.stat().st_size / 2**20:.0f} MB"
    print(f"{what} ({size}): {run.seconds:.2f} s, median of 3, and {run.megabytes:.0f} MB at peak", flush=True)
    return run.seconds


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (verifier := folder / "league_verify.py").write_bytes(single_file())
        short = report("90-day replay", verifier, replayed(folder, 90))
        long = report("900-day replay", verifier, replayed(folder, 900))
        print(f"ten times the days take {long / short:.1f} times as long")
        if "--live" in sys.argv:
            report("90-day live season", verifier, live(folder))


if __name__ == "__main__":
    main()
