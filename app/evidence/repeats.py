"""What the lab's repeat study found about one version of a machine: `<home>/lab/repeats/<machine hash>.json`.

    {"format": 1, "machine_hash": "…", "runs": 5, "agreement": 0.97, "traded_agreement": 0.84,
     "label": "cutoff unknown"}

`traded_agreement` is over the hours in which either of two runs traded, and null if none did.
"""

import logging
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from app.evidence.statistics.claims import Label
from app.installation.home import Home
from app.system.files import decode_text, write_durably

MIN_RUNS = 3
_MAX_BYTES = 65_536
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

log = logging.getLogger(__name__)


class Repeats(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    machine_hash: str
    runs: Annotated[int, msgspec.Meta(ge=1, le=10**6)]
    agreement: _Share
    traded_agreement: _Share | None
    label: Label


def path(home: Home, machine_hash: str) -> Path:
    return home.path / "lab" / "repeats" / f"{machine_hash}.json"


def write(home: Home, found: Repeats) -> None:
    write_durably(path(home, found.machine_hash), msgspec.json.encode(found) + b"\n")


def read(home: Home, machine_hash: str) -> Repeats | None:
    """None without a study. A file that can't be used is logged, and counts as none."""
    if not re.fullmatch("[0-9a-f]{64}", machine_hash):
        return None
    file = path(home, machine_hash)
    try:
        with file.open("rb") as opened:
            found = msgspec.json.decode(decode_text(opened.read(_MAX_BYTES)), type=Repeats)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        _ignore(file, f"{error}. Run the repeat study again")
        return None
    if found.machine_hash != machine_hash:
        _ignore(file, "it is about another version of the machine")
        return None
    return found


@lru_cache(maxsize=256)
def _ignore(file: Path, why: str) -> None:
    """Said once: the site's worker reads the file every few seconds."""
    log.warning("%s is ignored: %s.", file, why)
