"""The league's own error rates: how often each kind of planted machine passes each test, and gets each grade."""

from collections.abc import Callable, Sequence
from statistics import fmean

from app.evidence.grade import THRESHOLDS, Thresholds, grade
from app.evidence.luck import Chance
from app.evidence.planted.kinds import KINDS
from app.evidence.planted.season import Outcome
from app.evidence.published import ErrorRates, KindRates
from app.evidence.statistics.claims import DEFLATED_BAR
from app.evidence.statistics.stats import wilson

Test = Callable[[Outcome], bool]


def _tests(bar: Thresholds) -> dict[str, Test]:
    return {
        "graduates": lambda outcome: outcome.gates.passed,
        "strong": lambda outcome: grade(outcome.grounds, bar) == "strong",
        "weak": lambda outcome: grade(outcome.grounds, bar) == "weak",
        "none": lambda outcome: grade(outcome.grounds, bar) == "none",
        "gate_profit": lambda outcome: outcome.gates.profit,
        "gate_trades": lambda outcome: outcome.gates.trades,
        "gate_profit_factor": lambda outcome: outcome.gates.profit_factor,
        "gate_drawdown": lambda outcome: outcome.gates.drawdown,
        "gate_beats_btc": lambda outcome: outcome.gates.beats_btc,
        "warned": lambda outcome: bool(outcome.grounds.warnings),
        "matched_null": lambda outcome: (outcome.grounds.p or 1) <= bar.strong_holm_p,
        "matched_null_holm": lambda outcome: (outcome.grounds.holm_p or 1) <= bar.strong_holm_p,
        "psr": lambda outcome: (outcome.grounds.psr or 0) >= bar.strong_psr,
        "dsr": lambda outcome: (outcome.dsr or 0) >= DEFLATED_BAR,
    }


def rate(seasons: Sequence[Sequence[bool]]) -> Chance:
    """Machines of one season share its prices. Where that makes them alike, the interval counts them as fewer."""
    count = sum(map(len, seasons))
    share = sum(map(sum, seasons)) / count
    if 0 < share < 1:
        between = sum((sum(season) - share * len(season)) ** 2 for season in seasons)
        count_worth = count / max(1.0, between / (count * share * (1 - share)))
    else:
        count_worth = count
    return Chance(share, *wilson(share * count_worth, count_worth))


def error_rates(seasons: Sequence[Sequence[Outcome]], first_seed: int, bar: Thresholds = THRESHOLDS) -> ErrorRates:
    kinds = []
    for name, kind in KINDS.items():
        own = [[outcome for outcome in season if outcome.kind == name] for season in seasons]
        if everyone := [outcome for season in own for outcome in season]:
            kinds.append(
                KindRates(
                    kind=name,
                    description=kind.description,
                    machine_seasons=len(everyone),
                    mean_trades=fmean(outcome.trades for outcome in everyone),
                    mean_net_return=fmean(outcome.mean_net_return for outcome in everyone),
                    rates={
                        what: rate([list(map(test, season)) for season in own]) for what, test in _tests(bar).items()
                    },
                )
            )
    return ErrorRates(len(seasons), first_seed, bar, tuple(kinds))
