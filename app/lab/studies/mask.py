"""One window in four views: open, names hidden, dates hidden, and both hidden."""

from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import fmean

import numpy as np

from app.evidence.figures import Figure, because, dollars, known, missing
from app.evidence.record import MIN_COVERAGE
from app.evidence.repeats import MIN_RUNS
from app.evidence.statistics import bootstrap, stats
from app.evidence.statistics.attribution import attribution
from app.evidence.statistics.claims import Label
from app.evidence.statistics.scorecard import AlphaBeta, alpha_beta, share
from app.lab import recall
from app.lab.charts import Dots, Plot, Strip, curve
from app.lab.jobs import QuestionJob, Run, Treatment, digest
from app.lab.periods import Window
from app.lab.report import (
    CHANGE,
    NUMBER,
    SHARE,
    SMALL_CHANGE,
    Report,
    Section,
    Table,
    grouped,
    settings_of,
    too_few,
    written,
)
from app.lab.runner import Played, StudyRunner, never_ordered
from app.machines.models.asks import Outcome

VIEWS: dict[Treatment, str] = {
    "none": "open",
    "names_hidden": "names hidden",
    "dates_hidden": "dates hidden",
    "both_hidden": "both hidden",
}
_METHOD = (
    "Each machine plays one window in four views. Hiding names also rescales prices and volumes to start at 100; "
    "hiding dates leaves a count of hours. Fills use the true prices. The memory gap is the mean daily return in the "
    "open view less that with both hidden."
)


@dataclass(frozen=True)
class View:
    """Alpha and beta are of the mean daily return over the runs, and the dollars are means."""

    view: str
    returns: list[float]
    alpha_beta: AlphaBeta
    market: str
    timing: str
    costs: str


@dataclass(frozen=True)
class MaskResult:
    name: str
    label: Label
    memory_gap: Figure
    may_be_remembering: bool | None
    names_coin: Figure
    names_month: Figure
    views: list[View]


def study(runner: StudyRunner, window: Window, runs: int) -> Report:
    plan = [
        Run(subject, window, runner.seed, view, number)
        for subject in runner.subjects
        for view in VIEWS
        for number in range(runs)
    ]
    probes = recall.probes(window)
    requests = tuple(probe.request for probe in probes)
    question_jobs = [
        QuestionJob(subject, digest(subject.key, window.digest, "recall"), len(requests), window.start, requests)
        for subject in runner.subjects
        if subject.assignment
    ]
    by_machine = grouped(runner.play(plan, question_jobs), lambda played: played.run.subject.name)
    replies = dict(
        zip((asked.subject.name for asked in question_jobs), runner.put_questions(question_jobs), strict=True)
    )
    results, sections = [], []
    for name, played in by_machine.items():
        views = grouped(played, lambda each: VIEWS[each.run.treatment])
        gap = _memory_gap(views["open"], views["both hidden"])
        verdict = None if gap.low is None else gap.low > stats.FLAT
        named = _named(probes, replies.get(name))
        results.append(
            MaskResult(name, played[0].label, gap, verdict, *named, [_view(*each) for each in views.items()])
        )
        sections.append(_section(results[-1], views))
    settings = settings_of(runner.subjects, [window], runner.seed, runs=runs)
    return Report("mask", "Names and dates masked", _METHOD, settings, {"machines": results}, sections)


def _daily(runs: list[Played]) -> stats.Floats:
    return stats.floats(np.mean([run.performance.returns for run in runs], axis=0))


def _memory_gap(shown: list[Played], hidden: list[Played]) -> Figure:
    # A machine that the mask only breaks would look as if it had needed the names.
    answered = min(sum(run.performance.hours.values()) - run.faulty_hours for run in (*shown, *hidden))
    needed = int(MIN_COVERAGE * sum(shown[0].performance.hours.values()))
    reason = shown[0].facts.thin() or too_few("runs", len(shown), MIN_RUNS)
    if reason := reason or too_few("hours without a fault", answered, needed) or never_ordered([*shown, *hidden]):
        return missing(reason)
    gaps = _daily(shown) - _daily(hidden)
    indices = bootstrap.resample(f"{digest(shown[0].run.window.digest, gaps.tolist())}mask", len(gaps))
    return known(float(gaps.mean()), bootstrap.interval(gaps[indices].mean(axis=1)))


def _named(probes: list[recall.Probe], outcomes: list[Outcome] | None) -> tuple[Figure, Figure]:
    replies = [(probe, each.text) for probe, each in zip(probes, outcomes or (), strict=False) if each.text is not None]
    if reason := because("no_model") if outcomes is None else too_few("answers", len(replies), recall.QUESTIONS // 2):
        return missing(reason), missing(reason)
    coins = sum(recall.names_coin(text, probe.coin) for probe, text in replies)
    months = sum(recall.names_month(text, probe.last) for probe, text in replies)
    return share(coins, len(replies)), share(months, len(replies))


def _view(name: str, runs: list[Played]) -> View:
    facts, parts = runs[0].facts, [attribution(run.facts, run.performance) for run in runs]
    mean_run = replace(runs[0].performance, day_values=[facts.stake, *(facts.stake * np.cumprod(1 + _daily(runs)))])
    columns = zip(*((part.market, part.timing, part.costs) for part in parts), strict=True)
    means = (dollars(sum(map(Decimal, column), Decimal(0)) / len(runs)) for column in columns)
    return View(name, [run.total_return for run in runs], alpha_beta(facts, mean_run), *means)


def _section(result: MaskResult, views: dict[str, list[Played]]) -> Section:
    gap = written(result.memory_gap, SMALL_CHANGE)
    if result.may_be_remembering is None:
        finding = f"The memory gap is not known: {gap}."
    elif result.may_be_remembering:
        finding = f"It may be remembering: it does better with names and dates in view, by {gap} a day."
    else:
        finding = f"No sign of remembering: the memory gap is {gap} a day."
    rows = [
        [
            view.view,
            CHANGE.format(fmean(view.returns)),
            written(view.alpha_beta.alpha, "{:+.0%}"),
            written(view.alpha_beta.beta, NUMBER),
            *(view.market, view.timing, view.costs),
        ]
        for view in result.views
    ]
    tables = [Table(("View", "Return", "Alpha a year", "Beta", "Market $", "Timing $", "Costs $"), rows)]
    if views["open"][0].run.subject.assignment:
        coins = len(views["open"][0].run.window.coins)
        asked = [
            [f"The coin (a blind guess among these gets 1 in {coins})", written(result.names_coin, SHARE)],
            ["The month", written(result.names_month, SHARE)],
        ]
        tables.append(Table(("Shown masked prices, its model names", "Share"), asked))
    lines = [
        curve(name, np.mean([run.facts.curve(run.performance) for run in runs], axis=0).tolist())
        for name, runs in views.items()
    ]
    strips = [Strip(view.view, view.returns) for view in result.views]
    charts = (
        Plot("Mean value, by day. Equal curves hide each other.", lines),
        Dots("Each run's return", strips, "{:+.1%}"),
    )
    return Section(result.name, result.label, finding, charts, tables)
