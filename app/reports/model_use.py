"""What came of one machine's calls to its model, added up entry by entry."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from app.reports.readability import had_reply, is_failed, is_unreadable
from app.rules.entries import Answer, Fault
from app.rules.money import ZERO


@dataclass(frozen=True)
class ModelUse:
    hours_asked: int = 0
    failed_hours: int = 0
    hours_with_reply: int = 0
    unreadable_hours: int = 0
    known_cost: Decimal = ZERO  # of the calls that have one

    def after(self, entry: Answer | Fault, ledger_format: int) -> Self:
        return type(self)(
            self.hours_asked + bool(entry.calls),
            self.failed_hours + is_failed(entry),
            self.hours_with_reply + (isinstance(entry, Answer) and had_reply(entry)),
            self.unreadable_hours + (isinstance(entry, Answer) and is_unreadable(entry, ledger_format)),
            sum((call.cost or ZERO for call in entry.calls), self.known_cost),
        )

    @property
    def failed_share(self) -> float | None:
        return self.failed_hours / self.hours_asked if self.hours_asked else None

    @property
    def unreadable_share(self) -> float | None:
        return self.unreadable_hours / self.hours_with_reply if self.hours_with_reply else None


def model_uses(entries: Iterable[object], ledger_format: int) -> dict[str, ModelUse]:
    uses: dict[str, ModelUse] = {}
    for entry in entries:
        if isinstance(entry, Answer | Fault):
            uses[entry.machine] = uses.get(entry.machine, ModelUse()).after(entry, ledger_format)
    return uses
