"""A 90-day live season with two witnesses, verified with its doubt, against the same season without them.

It has no time-stamps, which would add the same seconds to both. Give a folder to keep the season for another run.
"""

import json
import shutil
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from statistics import median

from app.installation.home import Home
from app.ledger.cosignatures import Cosignature
from app.ledger.league import League
from app.ledger.league_log import LeagueLog
from app.reports.export import export_folder
from app.rules.book import DAY, HOUR
from app.system.clock import HandClock
from benchmarks._measure import measure
from benchmarks.verify import game
from league_verify import single_file
from tests.support.seasons import START, write_candles
from tests.support.witnesses import WitnessKey, write_policy

PAIRS = {"Ed25519": (False, False), "mixed": (False, True)}  # whether each witness signs with ML-DSA-44
RUNS = 5


def prepare(folder: Path) -> None:
    played, home = game(90), Home(folder / "home")
    played.live(home, START + 90 * DAY + HOUR / 2, HandClock(START - HOUR / 2))
    write_candles(played.market, folder / "prices")
    for name, kinds in PAIRS.items():
        witnesses = [WitnessKey(f"witness-{place}.example", ml_dsa) for place, ml_dsa in enumerate(kinds)]
        with League.open(Home(shutil.copytree(home.path, folder / f"home-{name}")), "live") as league:
            log = LeagueLog(league.store)
            for size in range(1, log.size() + 1):  # each hour's seal, and then its fills
                signed, at = log.checkpoint(size), START + (size - 1) // 2 * HOUR + timedelta(minutes=11 - size % 2 * 6)
                lines = {one.vkey: one.line(signed.body, int(at.timestamp())) for one in witnesses}
                log.add_cosignatures(Cosignature(size, key, line) for key, line in lines.items())
            export_folder(league.store, 1, folder / name)
            write_policy(folder / f"{name}.policy", witnesses, log=league.signer.verifier_key(league.id))
    shutil.copytree(folder / "mixed", folder / "plain", ignore=shutil.ignore_patterns("league-*"))


def compare(folder: Path, options: list[str | Path]) -> None:
    commands = {"no witness": [folder / "verifier.py", folder / "plain"]}
    commands |= {name: [folder / "verifier.py", folder / name, "--policy", folder / f"{name}.policy"] for name in PAIRS}
    turns = [[measure([sys.executable, *each, *options, "--json"]) for each in commands.values()] for _ in range(RUNS)]
    plain_wall, plain_cpu = (median(getattr(turn[0], clock) for turn in turns) for clock in ("seconds", "cpu_seconds"))
    for name, runs in zip(commands, zip(*turns, strict=True), strict=True):
        doubt = json.loads(runs[0].output).get("doubt")
        assert name not in PAIRS or doubt["seals_in_time"] == doubt["seals"] == 2160
        wall, cpu = median(run.seconds for run in runs), median(run.cpu_seconds for run in runs)
        print(
            f"  {name}: {wall:.2f} s ({wall / plain_wall:.2f} times), "
            f"{cpu:.2f} s of CPU ({cpu / plain_cpu:.2f} times), "
            f"{max(run.megabytes for run in runs):.0f} MB",
            flush=True,
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else name)
        if not (folder / "plain").exists():
            prepare(folder)
        (folder / "verifier.py").write_bytes(single_file())
        for words, options in (("no outside copy", []), ("--prices", ["--prices", folder / "prices"])):
            print(f"With {words}, the median of {RUNS} turns:")
            compare(folder, options)


if __name__ == "__main__":
    main()
