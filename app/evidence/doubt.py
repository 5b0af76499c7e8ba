"""A season's doubt, as the pages show it. The independent verifier works it out."""

from dataclasses import dataclass
from decimal import Decimal

import msgspec

from league_verify import Report


@dataclass(frozen=True)
class MachineDoubt:
    name: str
    doubt: Decimal
    beyond_doubt: bool
    obstacles: tuple[str, ...]  # why it is not, as docs/reference/verifier.md names them


@dataclass(frozen=True)
class Doubt:
    policy: str
    prices: str
    seals: int
    seals_in_time: int
    benchmark: Decimal
    witnesses: tuple[str, ...]
    machines: tuple[MachineDoubt, ...]

    def of(self, name: str) -> MachineDoubt | None:
        return next((machine for machine in self.machines if machine.name == name), None)


def doubt_in(report: Report) -> Doubt | None:
    """None for a replay, and for a season that breaks the rules."""
    summary, details = report.doubt, report.doubt_details
    if summary is None or details is None:
        return None
    machines = [one | other for one, other in zip(summary["machines"], details["machines"], strict=True)]
    return msgspec.convert(summary | {"witnesses": details["witnesses"], "machines": machines}, Doubt)
