"""Figures that ship with the league, so that no page computes them.

After a change to the grade, make them again, and then run `make tables`:

    league luck --planted --seed 1000000 --seasons 250 --keep planted.jsonl --json > rates.json
    mv rates.json app/evidence/measured/error-rates.json
    league luck --json > app/evidence/measured/luck.json

The PSR's threshold is the only tuned number. Choose it on other seeds than these.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from app.evidence.grade import Thresholds
from app.evidence.luck import Chance, LuckTable

_FOLDER = Path(__file__).parent / "measured"


@dataclass(frozen=True, slots=True)
class KindRates:
    kind: str
    description: str
    machine_seasons: int
    mean_trades: float
    mean_net_return: float  # of a trade: shows that the edge was planted as meant
    rates: dict[str, Chance]


@dataclass(frozen=True, slots=True)
class ErrorRates:
    seasons: int
    first_seed: int
    thresholds: Thresholds
    kinds: tuple[KindRates, ...]

    def of(self, kind: str) -> KindRates:
        return next(each for each in self.kinds if each.kind == kind)


@cache
def error_rates() -> ErrorRates:
    return msgspec.json.decode((_FOLDER / "error-rates.json").read_bytes(), type=ErrorRates)


@cache
def luck_table() -> LuckTable:
    return msgspec.json.decode((_FOLDER / "luck.json").read_bytes(), type=LuckTable)
