"""The table of predictions, as the command and the API give it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from app.predictions.sums import Sums, Verdict
from app.predictions.tally import Tally
from app.rules.records import Question

PLACES = 6


@dataclass(frozen=True)
class HitRate:
    hit_rate: float
    low: float
    high: float


@dataclass(frozen=True)
class PredictionRow(HitRate):
    name: str
    hours: int
    answered: float
    brier: float
    overconfident: bool
    against_coin: Verdict
    against_rule: Verdict
    best_rank: int
    worst_rank: int
    better_than: tuple[str, ...]
    """The machines that it is shown to be better than, over the hours that it shares with each."""


@dataclass(frozen=True)
class QuestionTable:
    hours: int
    rule: HitRate
    machines: tuple[PredictionRow, ...]

    def row(self, name: str) -> PredictionRow | None:
        return next((row for row in self.machines if row.name == name), None)


@dataclass(frozen=True)
class PredictionTable:
    up: QuestionTable
    wider: QuestionTable

    def of(self, question: Question) -> QuestionTable:
        return self.up if question == "up" else self.wider

    @property
    def has_answers(self) -> bool:
        return any(row.answered for row in (*self.up.machines, *self.wider.machines))


def table_of(tallies: Mapping[Question, Tally]) -> PredictionTable:
    return PredictionTable(_question_table(tallies["up"]), _question_table(tallies["wider"]))


def _question_table(tally: Tally) -> QuestionTable:
    beaten: dict[str, list[str]] = {name: [] for name in tally.machines}
    for first, second, lead in tally.pairs:
        if lead.verdict == "better":
            beaten[first].append(second)
        elif lead.verdict == "worse":
            beaten[second].append(first)
    defeats = Counter(name for names in beaten.values() for name in names)
    rows = [
        PredictionRow(
            *_hit_rates(totals.hits),
            name=name,
            hours=totals.hits.hours,
            answered=round(totals.answered / max(totals.hits.hours, 1), PLACES),
            brier=round(0.25 - totals.gains.mean, PLACES),
            overconfident=totals.gains.verdict == "worse",
            against_coin=totals.hits.verdict,
            against_rule=totals.over_rule.verdict,
            best_rank=1 + defeats[name],
            worst_rank=len(beaten) - len(beaten[name]),
            better_than=tuple(sorted(beaten[name])),
        )
        for name, totals in tally.machines.items()
    ]
    rows.sort(key=lambda row: (-row.hit_rate, row.name))
    return QuestionTable(tally.rule.hours, HitRate(*_hit_rates(tally.rule)), tuple(rows))


def _hit_rates(hits: Sums) -> tuple[float, float, float]:
    middle, low, high = (round(share, PLACES) for share in hits.hit_rates)
    return middle, low, high
