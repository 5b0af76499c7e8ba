"""What was declared about a machine, set against the season: its trials, its backtest, its model's cutoff and cost."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

import numpy as np

from app.evidence.figures import Amount, Figure, because, dollars, known, missing
from app.evidence.grade import psr
from app.evidence.record import Performance, SeasonFacts
from app.evidence.statistics import stats
from app.rules.money import cents, exact
from app.rules.records import LIVE_MODES, Backtest, Mode, Model

Label = Literal["live", "replay after cutoff", "replay, may be remembered", "cutoff unknown"]
DEFLATED_BAR = 0.95


@dataclass(frozen=True, slots=True)
class Deflated:
    psr: Figure  # the chance that the true Sharpe ratio is above 0
    dsr: Figure  # and above what the luckiest of `trials` would show
    trials: int
    variance: Figure  # of daily Sharpe ratios across the field
    bar: float = DEFLATED_BAR


@dataclass(frozen=True, slots=True)
class BacktestGap:
    declared_sharpe: float | None
    gap: Figure  # this season's Sharpe ratio less the declared one
    verdict: stats.Verdict | None


@dataclass(frozen=True, slots=True)
class ModelCost:
    calls: int
    spend: Amount
    profit_after_spend: Amount
    spend_at_least: str | None = None  # where only some calls have a cost


def label(mode: Mode, start: datetime, model: Model | None) -> Label:
    """Whether the machine's model could have seen these prices in its training."""
    if mode in LIVE_MODES:
        return "live"
    try:
        cutoff = date.fromisoformat(model.cutoff or "") if model else None
    except ValueError:
        cutoff = None
    if cutoff is None:
        return "cutoff unknown"
    return "replay after cutoff" if start.date() > cutoff else "replay, may be remembered"


def field_variance(facts: SeasonFacts, performances: list[Performance]) -> Figure:
    """Floored at what chance alone gives, since a handful of machines estimate it badly."""
    if reason := facts.thin():
        return missing(reason)
    ratios = [found.daily for performance in performances if (found := stats.sharpe(performance.returns))]
    return known(max(float(np.var(ratios, ddof=1)) if len(ratios) > 1 else 0, 1 / (facts.days - 1)))


def deflated(facts: SeasonFacts, performance: Performance, versions: int, variance: Figure) -> Deflated:
    trials = versions + (performance.entrant.trials or 0)
    return Deflated(
        psr(facts, performance), psr(facts, performance, stats.best_of(trials, variance.value or 0)), trials, variance
    )


def backtest_gap(declared: Backtest | None, sharpe: Figure) -> BacktestGap:
    if declared is None:
        return BacktestGap(None, missing(because("no_backtest")), None)
    if sharpe.value is None or sharpe.high is None:
        return BacktestGap(float(declared.sharpe), sharpe, None)
    live_error, backtest_error = (sharpe.high - sharpe.value) / stats.Z95, stats.quick_sharpe_error(declared.days)
    gap, error, verdict = stats.sharpe_gap(sharpe.value, live_error, float(declared.sharpe), backtest_error)
    return BacktestGap(float(declared.sharpe), known(gap, (gap - stats.Z95 * error, gap + stats.Z95 * error)), verdict)


@exact
def model_cost(facts: SeasonFacts, performance: Performance) -> ModelCost:
    if performance.model_cost is None or not performance.model_calls:
        nothing = Amount(None, because("unpriced_model" if performance.model_calls else "no_model"))
        known_cost = performance.known_model_cost
        return ModelCost(performance.model_calls, nothing, nothing, dollars(known_cost) if known_cost else None)
    after = cents(performance.value - facts.opening.rules.stake) - cents(performance.model_cost)  # as the two are shown
    return ModelCost(performance.model_calls, Amount(dollars(performance.model_cost)), Amount(dollars(after)))
