"""Every window of the data, against Bitcoin held, and by regime."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import comb
from statistics import median
from typing import Literal

from app.evidence.figures import Figure, Reason, known, missing
from app.evidence.record import too_gappy
from app.evidence.statistics import regimes
from app.evidence.statistics.claims import Label
from app.evidence.statistics.scorecard import scorecard, share
from app.lab.charts import Dots, Strip
from app.lab.jobs import Run
from app.lab.periods import Window
from app.lab.report import CHANGE, SHARE, SMALL_CHANGE, Report, Section, Table, grouped, settings_of, too_few, written
from app.lab.runner import Played, StudyRunner, never_ordered

MIN_WINDOWS = 4
_METHOD = (
    "Each machine plays every window in turn, from a fresh start, with the coins listed at that window's start. A day "
    "is up, down or sideways as Bitcoin moved over +10%, under −10% or in between during the 30 days before it."
)
Verdict = Literal["ahead", "behind", "cannot_tell"]
_FINDINGS = {
    "ahead": "more often than chance explains",
    "behind": "less often than chance explains",
    "cannot_tell": "which chance could explain",
}


@dataclass(frozen=True)
class Outcome:
    start: datetime
    coins: tuple[str, ...]
    total_return: float
    bitcoin_return: float  # bought and held, after the same fees
    max_drawdown: float
    closed_trades: int
    left_out: Reason | None

    @property
    def excess(self) -> float:
        return self.total_return - self.bitcoin_return


@dataclass(frozen=True)
class WindowsResult:
    name: str
    label: Label
    windows: list[Outcome]
    median_excess: Figure
    worst_excess: Figure
    share_won: Figure
    verdict: Verdict | None
    regimes: tuple[regimes.Regime, ...]


def study(runner: StudyRunner, windows: Sequence[Window]) -> Report:
    played = runner.play([Run(subject, window, runner.seed) for subject in runner.subjects for window in windows])
    results = [_result(runs) for runs in grouped(played, lambda run: (run.run.subject.name, run.label)).values()]
    settings = settings_of(runner.subjects, windows, runner.seed, windows=len(windows))
    return Report("windows", "Many windows", _METHOD, settings, {"machines": results}, [*map(_section, results)])


def sign_verdict(excesses: Sequence[float]) -> Verdict:
    """The exact sign test, two-sided, at 5%."""
    won, lost = sum(excess > 0 for excess in excesses), sum(excess < 0 for excess in excesses)
    if 40 * sum(comb(won + lost, count) for count in range(min(won, lost) + 1)) > 2 ** (won + lost):
        return "cannot_tell"
    return "ahead" if won > lost else "behind"


def _outcome(played: Played) -> Outcome:
    facts, window = played.facts, played.run.window
    return Outcome(
        start=window.start,
        coins=window.coins,
        total_return=played.total_return,
        bitcoin_return=float(facts.benchmark.value) / facts.stake - 1,
        max_drawdown=scorecard(facts, played.performance).max_drawdown,
        closed_trades=len(played.performance.trades),
        left_out=too_gappy(len(facts.closes), facts.hours),
    )


def _result(runs: list[Played]) -> WindowsResult:
    name, label, outcomes = runs[0].run.subject.name, runs[0].label, [_outcome(run) for run in runs]
    excesses = [outcome.excess for outcome in outcomes if not outcome.left_out]
    by_regime = regimes.regimes(
        (run.facts, run.performance, regimes.day_regimes(run.facts, run.run.window.earlier_closes()))
        for run, outcome in zip(runs, outcomes, strict=True)
        if not outcome.left_out
    )
    if reason := too_few("windows", len(excesses), MIN_WINDOWS) or never_ordered(runs):
        return WindowsResult(name, label, outcomes, missing(reason), missing(reason), missing(reason), None, by_regime)
    won = share(sum(excess > 0 for excess in excesses), len(excesses))
    middle, worst = known(median(excesses)), known(min(excesses))
    return WindowsResult(name, label, outcomes, middle, worst, won, sign_verdict(excesses), by_regime)


def _section(result: WindowsResult) -> Section:
    counted = [outcome for outcome in result.windows if not outcome.left_out]
    if result.verdict is None:
        finding = f"The windows are listed singly: {written(result.share_won, SHARE)}."
    else:
        finding = (
            f"It beat Bitcoin held in {sum(outcome.excess > 0 for outcome in counted)} of {len(counted)} windows, "
            f"{_FINDINGS[result.verdict]}. Its return less Bitcoin's had a median of "
            f"{written(result.median_excess, CHANGE)}, and was {written(result.worst_excess, CHANGE)} at worst."
        )
    windows = [
        [
            f"{outcome.start:%Y-%m-%d}" + (f", left out: {outcome.left_out.text}" if outcome.left_out else ""),
            *map(CHANGE.format, (outcome.total_return, outcome.bitcoin_return, outcome.excess)),
            SHARE.format(outcome.max_drawdown),
            str(outcome.closed_trades),
            str(len(outcome.coins)),
        ]
        for outcome in result.windows
    ]
    by_regime = [
        [
            regime.name,
            str(regime.days),
            written(regime.mean_return, SMALL_CHANGE),
            written(regime.mean_bitcoin_return, SMALL_CHANGE),
            written(regime.exposure, SHARE),
        ]
        for regime in result.regimes
    ]
    strips = [Strip(f"{outcome.start:%Y-%m-%d}", [outcome.excess], (0, outcome.excess)) for outcome in counted]
    tables = (
        Table(("From", "Return", "Bitcoin", "Difference", "Drawdown", "Trades", "Coins"), windows),
        Table(("Regime", "Days", "Mean day", "Bitcoin's", "Exposure"), by_regime),
    )
    return Section(result.name, result.label, finding, [Dots("Return less Bitcoin's", strips, "{:+.1%}")], tables)
