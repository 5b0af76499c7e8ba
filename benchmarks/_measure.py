"""Timing a whole process, and finding the most memory that it held."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

LEAGUE = [sys.executable, "-m", "app"]


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # of the largest process, which is the referee when there are machines
    output: str


def measure(command: list[str | Path]) -> Run:
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"exit {process.returncode} from: {' '.join(map(str, command))}")
    return Run(time.perf_counter() - began, usage.ru_maxrss / 1024, output)


def reference_candles() -> Path | None:
    """Real candles, if LEAGUE_TEST_DATA or the folder beside the checkout has them."""
    folder = Path(os.environ.get("LEAGUE_TEST_DATA") or Path(__file__).parents[2] / "shared") / "market"
    return folder if folder.is_dir() else None


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
