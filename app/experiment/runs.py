"""What an experiment keeps of each run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from app.predictions.scoreboard import Scoreboard
from app.predictions.scorer import Score
from app.reports.readability import is_failed, is_unreadable
from app.rules import entries as kinds
from app.rules.entries import Entry
from app.rules.records import QUESTIONS, Question


@dataclass(frozen=True)
class RunFigures:
    after_fees: float = 0  # its return
    before_fees: float = 0  # with the fees that it paid added back
    trades: int = 0
    asked_hours: int = 0  # in which it called its model; for a machine with none, all
    failed_hours: int = 0  # no call was answered, or the machine itself failed
    unreadable_hours: int = 0
    cost: Decimal | None = Decimal(0)  # None once a call that was billed had no known price
    scores: dict[Question, dict[int, Score]] = field(default_factory=dict)  # by hour
    rule_hits: dict[Question, dict[int, float]] = field(default_factory=dict)


def figures_of(entries: Sequence[Entry], *, scored: bool = True) -> RunFigures:
    """Of a whole season with one machine."""
    opening, close = entries[0], entries[-1]
    assert isinstance(opening, kinds.SeasonOpen) and isinstance(close, kinds.SeasonClose)
    (entrant,), (result,), stake = opening.machines, close.results, opening.rules.stake
    fills = [entry for entry in entries if isinstance(entry, kinds.Fill | kinds.WriteOff)]
    answers = [entry for entry in entries if isinstance(entry, kinds.Answer)]
    lost = [entry for entry in entries if isinstance(entry, kinds.Fault | kinds.SitOut)]
    board = Scoreboard(opening, entries[1:]) if scored else None
    return RunFigures(
        after_fees=float(result.value / stake - 1),
        before_fees=float((result.value + sum(fill.fee for fill in fills)) / stake - 1),
        trades=sum(fill.result is not None for fill in fills),
        asked_hours=len(lost) + sum(bool(answer.calls) or entrant.model is None for answer in answers),
        failed_hours=len(lost) + sum(map(is_failed, answers)),
        unreadable_hours=sum(is_unreadable(answer, opening.format) for answer in answers),
        cost=_cost(entries),
        scores={question: board.scores(question, entrant.name) for question in QUESTIONS} if board else {},
        rule_hits={question: board.rule_hits(question) for question in QUESTIONS} if board else {},
    )


def _cost(entries: Sequence[Entry]) -> Decimal | None:
    calls = [call for entry in entries if isinstance(entry, kinds.Answer | kinds.Fault) for call in entry.calls]
    is_unpriced = any(call.cost is None and (call.input_tokens or call.output_tokens) for call in calls)
    return None if is_unpriced else sum((call.cost or Decimal(0) for call in calls), Decimal(0))


def benchmark_of(entries: Sequence[Entry]) -> RunFigures:
    """Bitcoin, bought at the start of any season and sold at its end."""
    opening, close = entries[0], entries[-1]
    assert isinstance(opening, kinds.SeasonOpen) and isinstance(close, kinds.SeasonClose)
    fees, stake = sum(entry.fee for entry in entries if isinstance(entry, kinds.Benchmark)), opening.rules.stake
    return RunFigures(float(close.benchmark / stake - 1), float((close.benchmark + fees) / stake - 1), trades=1)
