"""An experiment against a fake provider that takes 2 s a call, with 32 calls in flight."""

import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from app.market import synthetic
from benchmarks._measure import LEAGUE
from tests.machines.test_field import trade
from tests.support.fake_models import FakeModels
from tests.support.seasons import START, write_candles

SECONDS, IN_FLIGHT = 2, 32


def megabytes(process: psutil.Process) -> float:
    """Of it and its machines, with each page that they share counted once."""
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total / 2**20


def main(work: Path) -> None:
    data = write_candles(synthetic.generate(START, 84, 0), work / "candles")
    with FakeModels(lambda request: time.sleep(SECONDS) or trade(request)) as fake:
        options = ["--field", "a,b", "--field-url", fake.url, "--data", data, "--in-flight", str(IN_FLIGHT), "--yes"]
        began, most = time.perf_counter(), 0.0
        process = subprocess.Popen(
            [*LEAGUE, "experiment", *options, "--home", work / "home"], stdout=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                most = max(most, megabytes(psutil.Process(process.pid)))
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
        took, bound = time.perf_counter() - began, len(fake.requests) * SECONDS / IN_FLIGHT
    assert process.returncode == 0
    print(
        f"{len(fake.requests):,} calls in {took:.1f} s: "
        f"{took / bound:.2f} times their bound of {bound:.1f} s, in {most:,.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
