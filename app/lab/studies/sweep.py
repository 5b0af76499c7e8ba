"""A search over parameters that says how much of what it found is luck."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from app.evidence.figures import Figure
from app.evidence.record import MIN_DAYS
from app.evidence.statistics import stats
from app.evidence.statistics.claims import Label
from app.lab.jobs import digest
from app.lab.periods import Window
from app.lab.report import CHANGE, SHARE, Report, Section, Table, written
from app.lab.search import overfitting
from app.lab.search.surface import surfaces
from app.lab.search.variants import Play, Trial, Values, idle_parameters, spelt
from app.system.clock import iso
from app.system.errors import BadInput

BAR = 0.95
_HOLDOUT_SHARE = 5  # one window in so many
_LISTED = 10
_METHOD = (
    "Each variant plays each window as a season of its own, and is scored by its Sharpe ratio. The last windows are "
    "held out, and only the chosen variant plays them. The best of many worthless variants looks good too, so the "
    "chosen one must beat what luck would find in as many trials."
)

Verdict = Literal["overfitted", "unconfirmed", "confirmed"]


@dataclass(frozen=True)
class Variant:
    """Over the windows before the holdout."""

    parameters: Values
    sharpe: float  # a year; 0 if it never moved
    total_return: float
    trades: int


@dataclass(frozen=True)
class Test:
    """A window played by the variant that was best on all the windows before it, the holdout apart."""

    start: datetime
    parameters: Values
    total_return: float
    bitcoin: float  # its price's rise
    trades: int
    holdout: bool


@dataclass(frozen=True)
class Findings:
    verdict: Verdict
    sentence: str
    best: Values  # without the idle parameters, so it may be empty
    idle_parameters: list[str]  # those that changed nothing
    trials: int  # this search's, and those declared before it
    deflated_sharpe: Figure
    luck_sharpe: float  # a year: what the luckiest of as many worthless variants is expected to show
    beats_luck: Figure  # the chance that its true Sharpe ratio is above that
    overfitting_probability: Figure
    later_return: float  # of the tests before the holdout, compounded
    holdout_return: float
    holdout_chance: Figure  # that its true Sharpe ratio is above 0
    tests: list[Test]
    variants: list[Variant]

    @property
    def chosen(self) -> Values:
        """The variant that played the holdout."""
        return self.tests[-1].parameters

    def to_keep(self, declared: Values) -> Values:
        """The best values. An idle parameter is left as it is declared, unless that value was never tried."""
        untried = {
            name for name in self.chosen if all(each.parameters[name] != declared[name] for each in self.variants)
        }
        return {name: value for name, value in self.chosen.items() if self.best and name in {*self.best, *untried}}


def split(windows: Sequence[Window]) -> tuple[Sequence[Window], Sequence[Window]]:
    """Those to search on, and the holdout. Each part has the days that a statistic needs."""
    days = windows[0].rules.days
    enough = math.ceil(MIN_DAYS / days)
    if len(windows) < (need := max(enough, 2) + enough):
        raise BadInput(
            f"A search needs {need} windows of {days} days, to choose on, to test on and to hold out, and the data has "
            f"{len(windows)} from {iso(windows[0].start)}. Give more data, an earlier --start or fewer --days."
        )
    held = max(enough, len(windows) // _HOLDOUT_SHARE)
    return windows[:-held], windows[-held:]


def search(variants: Sequence[Values], windows: Sequence[Window], play: Play, count: Callable[[], int]) -> Findings:
    """`count` is called once the variants have been played, and gives the trials of this machine so far."""
    searched, holdout = split(windows)
    played = play(variants, searched)
    trials, returns = count(), np.array([_joined(own) for own in played])
    sharpes, days = overfitting.daily_sharpes(returns), windows[0].rules.days
    best, tests = int(sharpes.argmax()), []
    for number, window in list(enumerate(searched))[1:]:
        chosen = int(overfitting.daily_sharpes(returns[:, : number * days]).argmax())
        tests.append(_test(window, variants[chosen], played[chosen][number], holdout=False))
    later = stats.total_return([test.total_return for test in tests])
    (held,) = play([variants[best]], holdout)
    tests += [_test(window, variants[best], trial, holdout=True) for window, trial in zip(holdout, held, strict=True)]

    bar, year = overfitting.luck_bar(returns, trials), math.sqrt(stats.YEAR)
    beats_luck, confirming = overfitting.chance_above(returns[best], bar), overfitting.chance_above(_joined(held))
    verdict, sentence = _verdict(beats_luck, later, confirming, trials)
    idle = idle_parameters(variants, [own.tobytes() for own in returns])
    varied = [name for name in variants[0] if any(each[name] != variants[0][name] for each in variants)]
    are_all_alike = bool(idle) and idle == varied
    return Findings(
        verdict=verdict,
        sentence="No variant is the best: all of them traded alike." if are_all_alike else sentence,
        best={name: value for name, value in variants[best].items() if name not in idle and not are_all_alike},
        idle_parameters=idle,
        trials=trials,
        deflated_sharpe=overfitting.chance_above(returns[best], overfitting.deflating_bar(returns, trials)),
        luck_sharpe=bar * year,
        beats_luck=beats_luck,
        overfitting_probability=overfitting.overfitting_probability(returns),
        later_return=later,
        holdout_return=stats.total_return(_joined(held)),
        holdout_chance=confirming,
        tests=tests,
        variants=[
            Variant(values, float(sharpe) * year, stats.total_return(own), sum(trial.trades for trial in by_window))
            for values, sharpe, own, by_window in zip(variants, sharpes, returns, played, strict=True)
        ],
    )


def _joined(trials: Sequence[Trial]) -> stats.Floats:
    return np.concatenate([trial.returns for trial in trials])


def _test(window: Window, values: Values, trial: Trial, *, holdout: bool) -> Test:
    return Test(window.start, values, stats.total_return(trial.returns), window.bitcoin_rise, trial.trades, holdout)


def _verdict(beats_luck: Figure, later: float, confirming: Figure, trials: int) -> tuple[Verdict, str]:
    if beats_luck.value is None:
        return "overfitted", "Overfitted: no variant did measurably better than staying in cash."
    if beats_luck.value < BAR:
        tried = "one trial" if trials == 1 else f"{trials:,} trials"
        return "overfitted", f"Overfitted: luck could have found as good a variant in {tried}."
    if later <= 0:
        return "overfitted", "Overfitted: the variants that were chosen on earlier windows made nothing on later ones."
    if (confirming.value or 0) < BAR:
        return "unconfirmed", "Unconfirmed: the best variant beats luck in the search, but not clearly in the holdout."
    return "confirmed", "Confirmed: the best variant beats luck in the search, and the holdout bears it out."


def report(name: str, found: Findings, label: Label, settings: dict[str, object]) -> Report:
    best = next(at for at, variant in enumerate(found.variants) if variant.parameters == found.chosen)
    figures = [
        ["Sharpe ratio in the search", f"{found.variants[best].sharpe:.2f}"],
        [f"Expected of the luckiest of {found.trials:,} trials", f"{found.luck_sharpe:.2f}"],
        [f"Chance that it beats that luck (the bar is {BAR:.0%})", written(found.beats_luck, SHARE)],
        ["Deflated Sharpe ratio", written(found.deflated_sharpe, SHARE)],
        ["Probability of backtest overfitting", written(found.overfitting_probability, SHARE)],
        ["Return on later windows", CHANGE.format(found.later_return)],
        ["Return on the holdout", CHANGE.format(found.holdout_return)],
        [f"Chance of a real edge in the holdout (the bar is {BAR:.0%})", written(found.holdout_chance, SHARE)],
    ]
    tests = [
        [
            f"{test.start:%Y-%m-%d}{' (holdout)' * test.holdout}",
            spelt(test.parameters),
            *map(CHANGE.format, (test.total_return, test.bitcoin)),
            str(test.trades),
        ]
        for test in found.tests
    ]
    top = [
        [spelt(each.parameters), f"{each.sharpe:.2f}", CHANGE.format(each.total_return), str(each.trades)]
        for each in sorted(found.variants, key=lambda each: -each.sharpe)[:_LISTED]
    ]
    scores = [each.sharpe for each in found.variants]
    pictures = surfaces([each.parameters for each in found.variants], scores, best) if found.best else []
    title = f"{name}: {spelt(found.best) or 'no best variant'}"
    sections = [
        Section(title, label, found.sentence, tables=[Table(("Figure", "Value"), figures)]),
        Section(
            "Chosen earlier, played later",
            label,
            "Each window was played by the variant that was best before it.",
            tables=[Table(("Window", "Variant", "Return", "Bitcoin", "Trades"), tests)],
        ),
        Section(
            "The variants",
            label,
            "These figures were used to choose, so they flatter. Trust a broad plateau more than a lone peak.",
            pictures,
            [Table(("Variant", "Sharpe ratio", "Return", "Trades"), top)],
        ),
    ]
    settings = settings | {
        "variants": len(found.variants),
        "grid": digest([each.parameters for each in found.variants]),
    }
    return Report(
        "sweep", "A search over parameters", _METHOD, settings, vars(found), sections, warnings=_warnings(found)
    )


def idle_notes(found: Findings) -> list[str]:
    return [
        f"The parameter `{name}` changed nothing: its values all gave the same returns, so none is the best. "
        f"Check that the machine reads `self.{name}`, or try values further apart."
        for name in found.idle_parameters
    ]


def _warnings(found: Findings) -> list[str]:
    warnings = idle_notes(found)
    if found.trials > len(found.variants):
        warnings.append("This machine has been searched before. If that was on these dates, the holdout is not unseen.")
    if found.verdict != "overfitted" and (found.overfitting_probability.value or 0) >= 0.5:
        warnings.append("The idea holds, but choosing among its variants did no better than picking one at random.")
    if found.verdict != "overfitted" and (found.deflated_sharpe.value or 0) < BAR:
        warnings.append(
            "The deflated Sharpe ratio is low because it takes all the spread between the variants for luck, and these "
            "differ by more than luck would make them."
        )
    return warnings
