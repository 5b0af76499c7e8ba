"""What predictions add to a replay and to verifying, with five machines and eight coins; and a long career."""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from fastapi.testclient import TestClient

from app.installation.home import Home
from app.market import synthetic
from app.rules.book import HOUR, Rules
from app.system.clock import HandClock
from app.system.files import bundled
from app.web.application import create_app
from benchmarks._measure import LEAGUE, measure
from benchmarks.verify import COINS
from league_verify import single_file
from tests.support.exports import export
from tests.support.predictions import peeker
from tests.support.seasons import START, Game, wild_market, write_candles

ROUNDS = 5
CAREER_DAYS = 30


def compare(what: str, plain: list[str | Path], predicting: list[str | Path]) -> None:
    turns = [(measure(plain), measure(predicting)) for _ in range(ROUNDS)]

    def figures(clock: str) -> str:
        without, with_them = (median(getattr(run, clock) for run in runs) for runs in zip(*turns, strict=True))
        return f"{without:.2f} s and {with_them:.2f} s ({with_them / without - 1:+.0%})"

    print(f"{what}, without and with: {figures('seconds')}; CPU {figures('cpu_seconds')}", flush=True)


def replays(work: Path) -> None:
    """The house machines, and the same with their predictions taken out."""
    data = write_candles(synthetic.generate(START, 90, 0, COINS), work / "candles")
    for kind in ("plain", "predicting"):
        shutil.copytree(bundled("agents"), work / kind)
    for program in (work / "plain").glob("*/agent.py"):
        program.write_text(
            program.read_text().replace("def predict_candle(", "def unused(").replace("  next_candle.learn(", "  # ")
        )

    def replay(kind: str) -> list[str | Path]:
        return [
            *LEAGUE,
            "replay",
            "--data",
            data,
            "--start",
            "2025-01-01",
            "--agents",
            work / kind,
            "--home",
            work / f"{kind}-home",
        ]

    compare("A 90-day replay", replay("plain"), replay("predicting"))
    (verifier := work / "league_verify.py").write_bytes(single_file())
    compare(
        "Verifying it",
        *([LEAGUE[0], verifier, export(Home(work / f"{kind}-home"))] for kind in ("plain", "predicting")),
    )


def careers(work: Path) -> None:
    market = wild_market(0, 11 * CAREER_DAYS, volatility=0.004, coins=COINS)
    game = Game(market, dict.fromkeys("abcde", peeker(market, 0.6)), Rules(days=CAREER_DAYS))
    home, clock = Home(work / "live"), HandClock(START - HOUR / 2)
    for seasons in (1, 10):
        game.live(home, START + (seasons * (24 * CAREER_DAYS + 1) - 0.5) * HOUR, clock)

        def opened() -> tuple[float, float]:
            with TestClient(create_app(home, clock)) as client:
                client.get("/rules")
                began = time.perf_counter()
                client.get("/machines/a").raise_for_status()
                middle = time.perf_counter()
                client.get("/machines/b").raise_for_status()
                return middle - began, time.perf_counter() - middle

        first = opened()[0]
        runs = [opened()[1] for _ in range(ROUNDS)]
        command = median(measure([*LEAGUE, "predictions", "--career", "--home", home.path]).seconds for _ in range(3))
        print(
            f"A career of {seasons} seasons of {CAREER_DAYS} days: the page {1000 * median(runs):.0f} ms, and the "
            f"command {command:.2f} s. The first page ever, which sums each season up, {first:.2f} s"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        replays(Path(name))
        careers(Path(name))
