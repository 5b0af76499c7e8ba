"""The memory that a very large season takes to close, export and verify: 50 machines, 50 coins, 90 days.

Each scripted machine records a 10 KB conversation with a model every hour. A season of nine days is measured beside it.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from random import Random

from msgspec.structs import replace

from app.installation.home import Home
from app.ledger.blobs import Blob
from app.machines.base import Question, Replies
from app.market.synthetic import generate
from app.referee import archiver
from app.rules.book import DAY, HOUR, STANDARD, Rules
from app.rules.records import Decision, ModelCall
from app.rules.season import Season
from app.system.clock import HandClock
from benchmarks._measure import LEAGUE, measure
from tests.support.seasons import START, Game, Scripted

MACHINES, MOST_MEGABYTES = 50, 500
COINS = {"BTC-USD": 60_000.0} | {f"C{number}-USD": 100.0 + number for number in range(49)}
_CANDLES = " ".join(f"{Random(number).uniform(100, 999):.2f}" for number in range(1400))


class Talking(Scripted):
    def ask(self, question: Question) -> Replies:
        replies = super().ask(question)
        for name, reply in replies.by_machine.items():
            said = {"machine": name, "hour": str(question.season.hour), "prompt": _CANDLES}
            replies.blobs.append(blob := Blob("conversation", json.dumps(said).encode()))
            replies.by_machine[name] = replace(reply, calls=(ModelCall(conversation=blob.hash),))
        return replies


def trader(season: Season, name: str) -> Iterator[Decision]:
    """A reason for each robot every hour, and an order a day."""
    hour = (season.hour - season.start) // HOUR + int(name[1:])
    for place, robot in enumerate(season.machines[name].robots.values()):
        acts = hour % 96 == 24 * place
        reason = f"The close of {season.closes[robot.coin]} is within the usual band, and a round trip costs 1.2%."
        yield Decision(robot=robot.id, action=("sell" if robot.quantity else "buy") if acts else "hold", reason=reason)


def play(home: Path, days: int, closing: bool) -> None:
    """Up to the last hour, or from there until the next season has opened."""
    archiver.PATIENCE_SECONDS = 86_400  # or this process would end while a slow archive is still being written
    last_hour = START + days * DAY - HOUR / 2
    begins = last_hour if closing else START - HOUR / 2
    market = generate(START, days + 1, 0, COINS)
    game = Game(market, {f"m{number}": trader for number in range(MACHINES)}, Rules(days=days))
    until = last_hour + timedelta(hours=2) if closing else last_hour
    season = game.live(
        Home(home), until, HandClock(begins), machines=lambda league, season, clock: Talking(game.scripts, clock)
    )
    assert season.opening.season == 1 + closing


def megabytes(folder: Path, days: int) -> dict[str, float]:
    """Of each step. They are printed as they come, since a whole season takes long."""
    home, out = folder / "home", folder / "export"
    again: list[str | Path] = [sys.executable, "-m", "benchmarks.large_season", home, str(days)]
    verify: list[str | Path] = [*LEAGUE, "verify", "--max-megabytes", "4000"]
    steps: dict[str, list[str | Path]] = {
        "play": [*again, "play"],
        "restart, close, archive and open the next": [*again, "close"],
        "export": [*LEAGUE, "export", "--home", home, "--season", "1", "--out", out],
        "verify the export": [*verify, out],
        "verify the archive": [*verify, home / "archives" / "season-1.zip"],
    }
    print(f"{days} days:", flush=True)
    found = {}
    for what, command in steps.items():
        run = measure(command)
        found[what] = run.megabytes
        print(f"  {what:<42} {run.megabytes:5.0f} MB {run.cpu_seconds:6.1f} s of CPU", flush=True)
    ledger, whole = (sum(path.stat().st_size for path in out.rglob(each)) for each in ("ledger.jsonl", "*"))
    print(f"  a ledger of {ledger / 2**20:,.0f} MB, in an export of {whole / 2**20:,.0f} MB", flush=True)
    return found


def main() -> None:
    exports = []
    for days in (STANDARD.days // 10, STANDARD.days):
        with tempfile.TemporaryDirectory() as name:
            found = megabytes(Path(name), days)
        exports.append(found["export"])
        if max(found.values()) >= MOST_MEGABYTES:
            sys.exit(f"That is over {MOST_MEGABYTES} MB.")
    print(f"Ten times the ledger takes {exports[1] / exports[0]:.2f} times the memory to export.")
    if exports[1] > 2 * exports[0]:
        sys.exit("That is over twice.")


if __name__ == "__main__":
    play(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "close") if sys.argv[1:] else main()
