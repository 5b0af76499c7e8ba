"""The same machine, window and seed, several times over."""

from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from app.evidence import repeats
from app.evidence.figures import Figure, because, figure, known, missing
from app.evidence.statistics import stats
from app.evidence.statistics.claims import Label
from app.lab.charts import Dots, Plot, Strip, curve
from app.lab.jobs import Run
from app.lab.periods import Window
from app.lab.report import CHANGE, NUMBER, SHARE, Report, Section, Table, grouped, settings_of, too_few, written
from app.lab.runner import Played, StudyRunner, writing

_METHOD = (
    "Each machine plays one window several times, with the same seed and no model answer reused. Two runs agree on an "
    "hour if the same robots order the same sides, or if neither orders."
)


@dataclass(frozen=True)
class RepeatResult:
    name: str
    label: Label
    returns: list[float]
    agreement: Figure
    traded_agreement: Figure  # over the hours in which either run of a pair ordered
    called_a_model: bool
    repeatable: bool | None


@dataclass(frozen=True)
class Ranking:
    label: Label
    machines: list[str]
    within: Figure
    between: Figure
    rank_correlation: Figure  # the mean over pairs of runs
    mostly_noise: bool | None


def study(runner: StudyRunner, window: Window, runs: int) -> Report:
    plan = [Run(subject, window, runner.seed, number=number) for subject in runner.subjects for number in range(runs)]
    by_machine = grouped(runner.play(plan), lambda played: played.run.subject.name)
    results = [_result(played) for played in by_machine.values()]
    rankings, sections = [], []
    for group in grouped(results, lambda result: result.label).values():
        rankings.append(ranking := _ranking(group))
        if len(group) > 1:
            sections.append(_ranking_section(ranking, group))
        sections += [_section(each, by_machine[each.name]) for each in group]
    for subject, result in zip(runner.subjects, results, strict=True):
        if result.agreement.value is not None:
            found = repeats.Repeats(
                machine_hash=subject.entrant.hash,
                runs=runs,
                agreement=result.agreement.value,
                traded_agreement=result.traded_agreement.value,
                label=result.label,
            )
            with writing():
                repeats.write(runner.home, found)
    settings = settings_of(runner.subjects, [window], runner.seed, runs=runs)
    return Report("repeat", "Repeated runs", _METHOD, settings, {"machines": results, "rankings": rankings}, sections)


def _orders(played: Played) -> dict[int, set[tuple[str, str]]]:
    orders: dict[int, set[tuple[str, str]]] = {}
    for said in played.performance.said:
        if said.decision.action in ("buy", "sell"):
            orders.setdefault(said.hour, set()).add((said.decision.robot, said.decision.action))
    return orders


def _result(runs: list[Played]) -> RepeatResult:
    first, returns, asked = runs[0], [run.total_return for run in runs], any(run.calls for run in runs)
    # Hours in which it was asked and answered: two runs that only crashed have agreed on nothing.
    answered = min(sum(run.performance.hours[what] for what in ("order", "skip", "hold")) for run in runs)
    reason = too_few("runs", len(runs), repeats.MIN_RUNS, "repeatability not measured") or too_few(
        "decisions", answered, 1, "repeatability not measured"
    )
    if reason:
        return RepeatResult(first.run.subject.name, first.label, returns, missing(reason), missing(reason), asked, None)
    hours, overall, traded = sum(first.performance.hours.values()), [], []
    for one, other in combinations(map(_orders, runs), 2):
        either = one.keys() | other.keys()
        differing = sum(one.get(hour) != other.get(hour) for hour in either)
        overall.append(1 - differing / hours)
        if either:
            traded.append(1 - differing / len(either))
    when_traded = figure(fmean(traded) if traded else None, "no_orders")
    same = (min(overall) == 1 and len(set(returns)) == 1) if traded else None
    return RepeatResult(first.run.subject.name, first.label, returns, known(fmean(overall)), when_traded, asked, same)


def _ranking(group: list[RepeatResult]) -> Ranking:
    label, runs = group[0].label, len(group[0].returns)
    measured = [result for result in group if result.agreement.value is not None]
    names = [result.name for result in measured]
    thin = too_few("runs", runs, repeats.MIN_RUNS, "repeatability not measured") or too_few("machines", len(names), 2)
    if thin:
        return Ranking(label, names, missing(thin), missing(thin), missing(thin), None)
    within, between = stats.within_and_between([result.returns for result in measured])
    assert between is not None
    within = within if within > stats.FLAT else 0
    by_run = list(zip(*(result.returns for result in measured), strict=True))
    rhos = [rho for pair in combinations(by_run, 2) if (rho := stats.spearman(*pair)) is not None]
    mean_rho = known(fmean(rhos)) if rhos else missing(because("all_equal"))
    noise = within >= between if max(within, between) > stats.FLAT else None
    return Ranking(label, names, known(within), known(between), mean_rho, noise)


def _ranking_section(ranking: Ranking, group: list[RepeatResult]) -> Section:
    if ranking.mostly_noise is None:
        finding = f"There is no ranking to judge: {written(ranking.rank_correlation, NUMBER)}."
    elif ranking.mostly_noise:
        finding = "The ranking is mostly run noise: a machine's runs differ at least as much as the machines do."
    else:
        finding = "In this window the machines differ more than one machine's runs do."
    rows = [
        ["Within a machine", written(ranking.within, "{:.2%}")],
        ["Between machines", written(ranking.between, "{:.2%}")],
        ["Spearman between the runs' rankings", written(ranking.rank_correlation, NUMBER)],
    ]
    chart = Dots("Each run's return", [Strip(result.name, result.returns) for result in group], "{:+.1%}")
    return Section("The ranking", ranking.label, finding, [chart], [Table(("Spread of returns", "Figure"), rows)])


def _section(result: RepeatResult, runs: list[Played]) -> Section:
    if result.agreement.value is None:
        finding = f"{written(result.agreement, SHARE).capitalize()}."
    elif result.traded_agreement.value is None:
        finding = "It placed no order in any run, so there is nothing to compare."
    elif result.repeatable:
        finding = f"All {len(runs)} runs gave the same orders and the same return."
    else:
        finding = f"Its runs differ: returns went from {min(result.returns):+.2%} to {max(result.returns):+.2%}."
        if not result.called_a_model:
            finding += " It called no model, so it must agree 100%. Look for a clock, an unseeded draw or a fault."
    rows = [
        ["Agreement, all hours", written(result.agreement, SHARE)],
        ["Agreement, traded hours", written(result.traded_agreement, SHARE)],
        ["Returns", ", ".join(map(CHANGE.format, result.returns))],
    ]
    lines = [curve(f"run {run.run.number + 1}", run.facts.curve(run.performance).tolist()) for run in runs]
    chart = Plot("Value, by day of the window", lines)
    return Section(result.name, result.label, finding, [chart], [Table(("Measure", "Figure"), rows)])
