"""A machine with its true risk report, with none, and with another day's."""

from dataclasses import dataclass
from math import comb
from statistics import fmean

from app.evidence.figures import Figure, Reason, known
from app.evidence.repeats import MIN_RUNS
from app.evidence.statistics import stats
from app.evidence.statistics.claims import Label
from app.evidence.statistics.forecasts import calibration
from app.evidence.statistics.scorecard import scorecard
from app.lab.charts import Dots, Strip
from app.lab.jobs import Run, Treatment
from app.lab.periods import Window
from app.lab.report import CHANGE, Report, Section, Table, grouped, settings_of, too_few
from app.lab.runner import Played, StudyRunner, never_ordered

ARMS: dict[Treatment, str] = {"none": "true", "feedback_absent": "absent", "feedback_shuffled": "shuffled"}
_STYLES = {"refusals": "{:,.4g}", "drawdown": "{:.2%}", "brier": "{:.3f}", "return": CHANGE}
_METHOD = (
    "A machine's risk report is what the league tells it of its fills, refusals, expiries, brakes and deaths. It plays "
    "one window with the true report, with none, and with that of an earlier day drawn at random. Its accounts stay "
    "true throughout. Each cell gives the mean of the runs, then their range."
)


@dataclass(frozen=True)
class Spread:
    runs: list[float]
    mean: float | None = None
    least: float | None = None
    most: float | None = None
    reason: Reason | None = None


@dataclass(frozen=True)
class FeedbackResult:
    name: str
    label: Label
    arms: dict[str, dict[str, Spread]]  # by report, then by measure
    differs: dict[str, list[str]] | None  # by report: the measures whose range lies clear of the true report's
    reason: Reason | None  # why that is not known


def study(runner: StudyRunner, window: Window, runs: int) -> Report:
    plan = [
        Run(subject, window, runner.seed, arm, number)
        for subject in runner.subjects
        for arm in ARMS
        for number in range(runs)
    ]
    results = [_result(played) for played in grouped(runner.play(plan), lambda each: each.run.subject.name).values()]
    settings = settings_of(runner.subjects, [window], runner.seed, runs=runs)
    return Report("feedback", "Risk feedback", _METHOD, settings, {"machines": results}, [*map(_section, results)])


def _measures(played: Played) -> dict[str, Figure]:
    return {
        "refusals": known(played.refusals),
        "drawdown": known(scorecard(played.facts, played.performance).max_drawdown),
        "brier": calibration(played.facts, played.performance).scores.brier,
        "return": known(played.total_return),
    }


def _spread(figures: list[Figure]) -> Spread:
    values = [figure.value for figure in figures if figure.value is not None]
    reason = too_few("runs", len(figures), MIN_RUNS, "not tested")
    if reason := reason or next((figure.reason for figure in figures if figure.reason), None):
        return Spread(values, reason=reason)
    return Spread(values, fmean(values), min(values), max(values))


def _apart(one: Spread, other: Spread) -> bool:
    if one.reason or other.reason:
        return False
    return max(min(one.runs) - max(other.runs), min(other.runs) - max(one.runs)) > stats.FLAT


def _result(played: list[Played]) -> FeedbackResult:
    arms = {}
    for arm, runs in grouped(played, lambda each: ARMS[each.run.treatment]).items():
        measured = [_measures(run) for run in runs]
        arms[arm] = {measure: _spread([each[measure] for each in measured]) for measure in _STYLES}
    true = arms["true"]
    differs = {arm: [each for each in _STYLES if _apart(arms[arm][each], true[each])] for arm in ("absent", "shuffled")}
    reason = true["return"].reason or never_ordered(played)
    return FeedbackResult(played[0].run.subject.name, played[0].label, arms, None if reason else differs, reason)


def _cell(spread: Spread, style: str) -> str:
    if spread.reason:
        return spread.reason.text
    return f"{style.format(spread.mean)} ({style.format(spread.least)} to {style.format(spread.most)})"


def _section(result: FeedbackResult) -> Section:
    effects = [f"{', '.join(found)} when it is {arm}" for arm, found in (result.differs or {}).items() if found]
    if result.reason:
        finding = f"{result.reason.text.capitalize()}."
    elif effects:
        true = result.arms["true"]
        runs, compared = len(true["return"].runs), 2 * sum(spread.reason is None for spread in true.values())
        finding = (
            f"The report seems to matter. No run overlaps those with the true one in {'; nor in '.join(effects)}. "
            f"If its runs vary at random, chance does that to one comparison in {comb(2 * runs, runs) // 2:,}, "
            f"and {compared} were made."
        )
    else:
        finding = "No effect of the report is shown: the runs overlap on every measure."
    rows = [[arm, *(_cell(spreads[each], _STYLES[each]) for each in _STYLES)] for arm, spreads in result.arms.items()]
    charts = [
        Dots(f"Each run's {each}", [Strip(arm, spreads[each].runs) for arm, spreads in result.arms.items()], style)
        for each, style in _STYLES.items()
        if any(any(spreads[each].runs) for spreads in result.arms.values()) or each == "return"
    ]
    return Section(result.name, result.label, finding, charts, [Table(("Report", *map(str.capitalize, _STYLES)), rows)])
