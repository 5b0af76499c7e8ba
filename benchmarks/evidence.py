"""The luck table, a season's evidence, and the planted-answer league on one worker and on two. Whole processes."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds on the clock and of CPU."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "app", *map(str, arguments)], check=True, capture_output=True)
    elapsed, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(what: str, target: str, *arguments: object) -> None:
    elapsed, cpu = sorted(timed(*arguments) for _ in range(3))[1]
    print(f"{what}: {elapsed:.2f} s, {cpu:.2f} s of CPU (median of 3; {target})", flush=True)


def play_house_season(home: Path) -> None:
    from datetime import UTC, datetime

    from app.installation.home import Home
    from app.ledger.league import League
    from app.machines.enrolment.roster import enrol, machine_folders
    from app.market import synthetic
    from app.referee.plan import Plan
    from app.referee.replay import replay
    from app.rules.book import STANDARD

    start = datetime(2025, 1, 1, tzinfo=UTC)
    market, roster = synthetic.generate(start, STANDARD.days, 1), enrol(machine_folders(None), STANDARD)
    plan = Plan(mode="synthetic", start=start, coins=tuple(market.hourly), roster=roster, venue=market.name)
    with League.open(Home(home), "practice") as league:
        replay(league, plan, market)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seasons", type=int, default=16, help="of the planted league; 0 leaves it out")
    seasons = parser.parse_args().seasons

    report("The luck table", "target: under 2 s", "luck")
    with tempfile.TemporaryDirectory() as home:
        play_house_season(Path(home))
        report("The evidence of 90 days of the house machines", "target: under 3 s", "evidence", "--home", home)
        report("The same with --verify", "no target", "evidence", "--home", home, "--verify")
    if seasons:
        one, two = (timed("luck", "--planted", "--seasons", seasons, "--workers", count)[0] for count in (1, 2))
        print(
            f"{seasons} planted seasons: {one:.1f} s on one worker, {two:.1f} s on two: {one / two:.2f}x (target: 1.6x)"
        )


if __name__ == "__main__":
    main()
