"""Publishing a live season of five thinking models: in its 90th day, hour by hour, once closed, and as a summary.

Give a folder to keep the season for another run, and then a number of days to play fewer.
"""

import json
import shutil
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace as replace_fields
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from random import Random

from msgspec.structs import replace

from app.evidence import cache
from app.installation.home import Home
from app.ledger.blobs import Blob
from app.ledger.store import Store
from app.machines.base import Question, Replies
from app.publishing.publisher import Publisher
from app.publishing.renderer import PublishedSite
from app.referee import archiver
from app.rules.book import DAY, HOUR, Rules
from app.rules.records import QUESTIONS, ModelCall
from app.system.clock import HandClock
from benchmarks._measure import LEAGUE, measure
from benchmarks.verify import game
from league_verify import verify
from tests.support.published import file_server
from tests.support.seasons import START, Scripted

MORE_HOURS, CONVERSATION_BYTES = 3, 17_000
URL = "https://league.example"
# Real prose, so that the thinking compresses no better than a model's does.
_PROSE = " ".join(path.read_text("utf-8") for path in sorted((Path(__file__).parents[1] / "docs").rglob("*.md")))


class Thinking(Scripted):
    """Each machine asks once an hour, and predicts every coin. Half of a conversation is a prompt, mostly of prices."""

    def ask(self, question: Question) -> Replies:
        replies, hour = super().ask(question), str(question.season.hour)
        market = Random(hour)
        prices = " ".join(f"{market.gauss(100, 3):.2f}" for _ in range(800))
        for name, reply in replies.by_machine.items():
            own = Random(name + hour)
            robots = " ".join(f"g{place % 4} cash {own.uniform(0, 125):.2f}" for place in range(40))
            messages = [{"role": "system", "content": _PROSE[:2500]}, {"role": "user", "content": prices + robots}]
            said = {"machine": name, "hour": hour, "messages": messages, "text": _PROSE[own.randrange(9999) :][:600]}
            start, room = own.randrange(len(_PROSE) - CONVERSATION_BYTES), CONVERSATION_BYTES - len(json.dumps(said))
            said["reasoning"] = _PROSE[start : start + room]
            replies.blobs.append(blob := Blob("conversation", json.dumps(said).encode()))
            chances = {
                coin: {each: Decimal(own.randint(30, 70)) / 100 for each in QUESTIONS} for coin in question.candles
            }
            calls = (ModelCall(conversation=blob.hash),)
            replies.by_machine[name] = replace(reply, calls=calls, predictions=chances)
        return replies


def publish(what: str, home: Home, out: Path, *options: str) -> tuple[int, float]:
    """Gives the site's files and megabytes."""
    run = measure([*LEAGUE, "publish", "--home", home.path, "--out", out, "--url", URL, "--json", *options])
    written = json.loads(run.output)["files_written"]
    retired = json.loads((out / ".publishing/record.json").read_bytes())["retired"]  # gone within the hour
    files = (path for path in out.rglob("*") if path.is_file() and ".publishing" not in path.parts)
    sizes = [path.stat().st_size for path in files if path.name not in retired]
    print(
        f"{what}: {run.seconds:.1f} s, {run.cpu_seconds:.1f} s of CPU, {run.megabytes:.0f} MB, {written:,} written. "
        f"The site has {len(sizes):,} files and {sum(sizes) / 1e6:.0f} MB; the largest, {max(sizes) / 2**20:.1f} MiB.",
        flush=True,
    )
    return len(sizes), sum(sizes) / 1e6


def main(folder: Path, keep_in: Path, days: int) -> None:
    kept, played = Home(keep_in / "kept"), replace_fields(game(days + 1), rules=Rules(days=days))
    first, out = START + days * DAY - (MORE_HOURS + 1.5) * HOUR, folder / "site"
    archiver.PATIENCE_SECONDS = 86_400

    def play(home: Home, since: datetime, until: datetime) -> None:
        played.live(home, until, HandClock(since), machines=lambda _, __, clock: Thinking(played.scripts, clock))
        with Store.open(home) as store:
            cache.refresh(home, store)  # as the league's site does, hour by hour

    if not cache.read(kept, 1):
        play(kept, START - HOUR / 2, first)
    home = Home(shutil.copytree(kept.path, folder / "home"))
    publish(f"{days} days", home, out)
    for hour in range(1, MORE_HOURS):
        play(home, first + (hour - 1) * HOUR, first + hour * HOUR)
        publish("One more hour", home, out)
    site = PublishedSite(home, Store.open(home), public_url=URL)
    with site.store, closing(site.season_cache):
        publisher = Publisher(site, out)
        publisher.update()
        play(home, first + (MORE_HOURS - 1) * HOUR, first + MORE_HOURS * HOUR)
        began = time.perf_counter()
        written = publisher.update().files_written
        print(f"One more hour, by a publisher that is running: {time.perf_counter() - began:.1f} s, {written} written")
    play(home, first + MORE_HOURS * HOUR, first + (MORE_HOURS + 3) * HOUR)
    whole = publish("Closed, with its archive", home, out)
    summary = publish("As a summary", home, out, "--full-seasons", "1")
    with file_server(out) as url:
        assert verify(url, season=1).ok
    year = [one + 3 * other for one, other in zip(whole, summary, strict=True)]
    print(f"A year, as one whole season and three summaries: {year[0]:,} files and {year[1]:.0f} MB.")
    if whole[0] >= 10_000 or whole[1] >= 300 or year[0] >= 20_000 or year[1] >= 1000:
        sys.exit("That is over 10,000 files or 300 MB a season, or 20,000 files or 1 GB a year.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), Path(sys.argv[1] if sys.argv[1:] else name), int(sys.argv[2]) if sys.argv[2:] else 90)
