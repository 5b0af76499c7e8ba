"""The warnings about gamed gates, and the grade. Neither is a gate."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from app.evidence.figures import Amount, Figure, because, dollars, figure, missing
from app.evidence.record import Performance, SeasonFacts
from app.evidence.statistics import stats
from app.reports.trades import Trade
from app.rules.money import ZERO, exact

Grade = Literal["none", "weak", "strong"]
Warned = Literal["few_independent_trades", "low_equal_weight_profit_factor", "no_profit_without_best_three"]

INDEPENDENT_TRADES = 60
EQUAL_WEIGHT_PROFIT_FACTOR = 1.3
BEST_TRADES = 3


@dataclass(frozen=True, slots=True)
class Thresholds:
    """Change one, and the published error rates must be measured again."""

    strong_holm_p: float = 0.05
    strong_psr: float = 0.992
    weak_trades: int = 20
    weak_p: float = 0.10
    weak_psr: float = 0.90


THRESHOLDS = Thresholds()


@dataclass(frozen=True, slots=True)
class Gaming:
    independent_trades: int
    equal_weight_profit_factor: Figure
    profit_without_best_three: Amount


@dataclass(frozen=True, slots=True)
class Grounds:
    """All that the grade depends on. A test that could not be made is None, and is never passed."""

    profit: bool
    independent_trades: int
    warnings: tuple[Warned, ...]
    p: float | None
    holm_p: float | None
    psr: float | None


@exact
def gaming(trades: Sequence[Trade]) -> Gaming:
    """Trades that open in the same hour on the same coin are one idea."""
    ideas: dict[object, tuple[Decimal, Decimal]] = {}
    for trade in trades:
        key = trade.opening.hour, trade.opening.coin
        result, spent = ideas.get(key, (ZERO, ZERO))
        ideas[key] = result + (trade.result or ZERO), spent + trade.spent
    if not ideas:
        return Gaming(0, missing(because("trades", 0, 1)), Amount(None, because("trades", 0, 1)))
    factor = stats.profit_factor([float(result) / float(spent) for result, spent in ideas.values()])
    rest = sorted(result for result, _ in ideas.values())[:-BEST_TRADES]
    return Gaming(len(ideas), figure(factor, "no_losses"), Amount(dollars(sum(rest, ZERO))))


def warnings(found: Gaming) -> tuple[Warned, ...]:
    factor, rest = found.equal_weight_profit_factor.value, found.profit_without_best_three.value
    raised: dict[Warned, bool] = {
        "few_independent_trades": found.independent_trades < INDEPENDENT_TRADES,
        "low_equal_weight_profit_factor": factor is not None and factor < EQUAL_WEIGHT_PROFIT_FACTOR,
        "no_profit_without_best_three": rest is not None and Decimal(rest) <= 0,
    }
    return tuple(warning for warning, applies in raised.items() if applies)


def psr(facts: SeasonFacts, performance: Performance, daily_bar: float = 0.0) -> Figure:
    if reason := facts.thin():
        return missing(reason)
    sharpe = stats.sharpe(performance.returns)
    return missing(because("flat")) if sharpe is None else figure(sharpe.chance_above(daily_bar), "extreme_shape")


@exact
def grounds(facts: SeasonFacts, performance: Performance, found: Gaming, p: Figure, holm_p: Figure) -> Grounds:
    rules = facts.opening.rules
    return Grounds(
        profit=performance.value >= rules.stake + rules.gate_margin,
        independent_trades=found.independent_trades,
        warnings=warnings(found),
        p=p.value,
        holm_p=holm_p.value,
        psr=psr(facts, performance).value,
    )


def grade(of: Grounds, bar: Thresholds = THRESHOLDS) -> Grade:
    # With too few days or too many gaps there is no PSR, and then no verdict.
    if not of.profit or of.psr is None:
        return "none"
    if not of.warnings and of.holm_p is not None and of.holm_p <= bar.strong_holm_p and of.psr >= bar.strong_psr:
        return "strong"
    broad = of.independent_trades >= bar.weak_trades and "no_profit_without_best_three" not in of.warnings
    return "weak" if broad and (of.psr >= bar.weak_psr or (of.p is not None and of.p <= bar.weak_p)) else "none"
