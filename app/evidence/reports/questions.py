"""Six questions before real money. Each is a few conditions: one that fails makes it no, and thin data never yes."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from app.evidence.record import Performance, SeasonFacts
from app.evidence.repeats import MIN_RUNS, Repeats
from app.evidence.statistics.attribution import Attribution
from app.evidence.statistics.claims import BacktestGap
from app.evidence.statistics.drift import Drift
from app.evidence.statistics.scorecard import AlphaBeta, Choices, Scorecard
from app.rules.records import LIVE_MODES

Answer = Literal["yes", "no", "unknown"]

MIN_AGREEMENT = 0.8
LIVE_DAYS = 90
LIVE_TRADES = 60

QUESTIONS = {
    "unseen_data": "Unseen data?",
    "more_than_return": "Risk figures available?",
    "complete_sequence": "Complete sequence?",
    "able_to_wait": "Able to wait?",
    "stable": "Stable?",
    "tracked_live": "Tracked live?",
}
NARROWED = {
    "covers_costs": "Waits enough to cover its costs?",
    "live_trades": "Enough live trades?",
    "backtest_holds": "Declared a backtest, and kept to it?",
}
"""Unless a question's first condition fails, it is asked about the one that decides it, or its "no" would be untrue."""
CONDITIONS = {
    "live": "Every decision was made live",
    "replay_unseen": "The replay that is quoted came after its model's cutoff",
    "risk_figures": "Drawdown, Sortino, alpha, beta and attribution are all available",
    "every_hour": "Every hour has a decision or a recorded fault",
    "verified": "The verifier reproduces every fill and value",
    "waits": "It sometimes places no order",
    "covers_costs": "Its costs are below its gross profit",
    "no_drift": "No drift alert in the last 30 days",
    "repeats": "Repeated replays agree in at least four traded hours out of five",
    "live_days": "At least 90 live days",
    "live_trades": "At least 60 closed trades, live",
    "backtest_holds": "It declared a backtest, and is not clearly worse than that",
}


@dataclass(frozen=True, slots=True)
class Condition:
    id: str
    text: str
    answer: Answer


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    text: str
    answer: Answer
    conditions: tuple[Condition, ...]


def _question(name: str, **held: bool | None) -> Question:
    conditions = tuple(
        Condition(code, CONDITIONS[code], "unknown" if holds is None else "yes" if holds else "no")
        for code, holds in held.items()
    )
    answers = {condition.answer for condition in conditions}
    answer: Answer = "no" if "no" in answers else "unknown" if "unknown" in answers else "yes"
    deciding = next(condition for condition in conditions if condition.answer == answer)
    is_narrowed = deciding.id in NARROWED and conditions[0].answer != "no"
    text = NARROWED[deciding.id] if is_narrowed else QUESTIONS[name]
    return Question(name, text, answer, conditions)


def six_questions(
    facts: SeasonFacts,
    performance: Performance,
    *,
    card: Scorecard,
    fit: AlphaBeta,
    parts: Attribution,
    choices: Choices,
    drift: Drift,
    backtest: BacktestGap,
    repeats: Repeats | None,
    verified: bool | None,
) -> tuple[Question, ...]:
    live, skip_rate = facts.opening.mode in LIVE_MODES, choices.skip_rate.value
    decided = True if skip_rate is not None else None
    quoted = {"replay_unseen": _was_unseen(repeats)} if repeats and performance.entrant.model else {}
    return (
        _question("unseen_data", live=live and decided, **quoted),
        _question("more_than_return", risk_figures=None if None in (card.sortino.value, fit.alpha.value) else True),
        _question("complete_sequence", every_hour=not facts.unsealed_hours and decided, verified=verified),
        _able_to_wait(skip_rate, parts if performance.moves and not facts.thin() else None),
        _stable(drift, repeats),
        _tracked_live(facts, performance, backtest),
    )


def _was_unseen(repeats: Repeats) -> bool | None:
    return None if repeats.label == "cutoff unknown" else "remembered" not in repeats.label


def _able_to_wait(skip_rate: float | None, parts: Attribution | None) -> Question:
    return _question(
        "able_to_wait",
        waits=None if skip_rate is None else skip_rate > 0,
        covers_costs=Decimal(parts.costs) < Decimal(parts.gross) if parts else None,
    )


def _stable(drift: Drift, repeats: Repeats | None) -> Question:
    agreement = repeats.traded_agreement if repeats and repeats.runs >= MIN_RUNS else None
    templated = drift.overlap.reason is not None and drift.overlap.reason.code == "templated"
    return _question(
        "stable",
        no_drift=True if templated else None if drift.recent_alert is None else not drift.recent_alert,
        repeats=None if agreement is None else agreement >= MIN_AGREEMENT,
    )


def _tracked_live(facts: SeasonFacts, performance: Performance, backtest: BacktestGap) -> Question:
    live = facts.opening.mode in LIVE_MODES
    # A season that is still running may yet reach these.
    not_yet = None if live and not (facts.closed or facts.stopped) else False
    holds = None if backtest.verdict is None else backtest.verdict != "worse_live"
    return _question(
        "tracked_live",
        live_days=(live and facts.days >= LIVE_DAYS) or not_yet,
        live_trades=(live and len(performance.trades) >= LIVE_TRADES) or not_yet,
        backtest_holds=performance.entrant.backtest is not None and holds,
    )
