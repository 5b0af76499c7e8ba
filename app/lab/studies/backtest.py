"""A backtest to declare before a season, and the declared one against what then happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from app.evidence.figures import Figure
from app.evidence.record import Performance
from app.evidence.statistics import stats
from app.evidence.statistics.claims import Label, backtest_gap
from app.evidence.statistics.scorecard import sharpe
from app.lab.charts import Dots, Plot, Strip, curve
from app.lab.jobs import Run
from app.lab.periods import Window
from app.lab.report import NUMBER, Report, Section, Table, settings_of, written
from app.lab.runner import Played, StudyRunner
from app.lab.seasons import Recorded, report_on
from app.rules.records import Backtest

_DECLARING = (
    "Each machine plays one window. Put its line in its agent.toml before a season opens, and the season's first entry "
    "records it. The hash is that of the replay's ledger."
)
_METHOD = (
    "The gap is the season's Sharpe ratio less the one declared before it opened. One season pins a Sharpe ratio down "
    "only to about 4 either way, so a verdict needs the gap's whole interval on one side of 0."
)
_FINDINGS = {"worse_live": "Worse {}", "better_live": "Better {}", "cannot_tell": "Cannot tell"}


@dataclass(frozen=True)
class Declaration:
    name: str
    label: Label
    total_return: float
    sharpe: Figure
    backtest: Backtest | None
    line: str | None  # for agent.toml


@dataclass(frozen=True)
class BacktestResult:
    name: str
    label: Label
    season: int
    days: int
    declared: Backtest | None
    sharpe: Figure
    gap: Figure
    verdict: stats.Verdict | None


def declare(runner: StudyRunner, window: Window) -> Report:
    played = runner.play([Run(subject, window, runner.seed) for subject in runner.subjects])
    found = [_declaration(each) for each in played]
    sections = [_declaration_section(*pair) for pair in zip(found, played, strict=True)]
    settings = settings_of(runner.subjects, [window], runner.seed)
    return Report("declare", "A backtest to declare", _DECLARING, settings, {"machines": found}, sections)


def study(seasons: Sequence[Recorded]) -> Report:
    found = [
        (season, _result(season, label, performance))
        for season in seasons
        for label, performances in season.by_label().items()
        for performance in performances
    ]
    results: dict[str, object] = {"machines": [result for _, result in found]}
    sections = [_section(*pair) for pair in found]
    return report_on(seasons, "backtest", "The declared backtest against the season", _METHOD, results, sections)


def _declaration(played: Played) -> Declaration:
    ratio, backtest, line = sharpe(played.facts, played.performance), None, None
    if ratio.value is not None:
        backtest = Backtest(hash=played.ledger_hash, sharpe=Decimal(f"{ratio.value:.4f}"), days=played.facts.days)
        line = f'backtest = {{ hash = "{backtest.hash}", sharpe = {backtest.sharpe}, days = {backtest.days} }}'
    return Declaration(played.run.subject.name, played.label, played.total_return, ratio, backtest, line)


def _declaration_section(found: Declaration, played: Played) -> Section:
    finding = f"It returned {found.total_return:+.2%}. Sharpe ratio: {written(found.sharpe, NUMBER)}."
    performances = {found.name: played.performance, "Bitcoin held": played.facts.benchmark}
    chart = Plot(
        "Value, by day",
        [curve(name, played.facts.curve(performance).tolist()) for name, performance in performances.items()],
    )
    quotes = [("The line for its agent.toml", found.line)] if found.line else []
    return Section(found.name, found.label, finding, [chart], quotes=quotes)


def _result(season: Recorded, label: Label, performance: Performance) -> BacktestResult:
    facts, entrant, ratio = season.facts, performance.entrant, sharpe(season.facts, performance)
    gap = backtest_gap(entrant.backtest, ratio)
    return BacktestResult(
        entrant.name, label, facts.opening.season, facts.days, entrant.backtest, ratio, gap.gap, gap.verdict
    )


def _section(season: Recorded, result: BacktestResult) -> Section:
    title, gap = f"{result.name} · {season.title}", written(result.gap, "{:+.2f}")
    if result.verdict is None or result.declared is None or result.sharpe.value is None:
        return Section(title, result.label, f"{gap[0].upper()}{gap[1:]}.")
    where = "live" if result.label == "live" else "in this season, which was not live"
    declared, half = float(result.declared.sharpe), stats.Z95 * stats.quick_sharpe_error(result.declared.days)
    claimed = Figure(declared, declared - half, declared + half)
    strips = [
        Strip("backtest", [declared], (claimed.low, claimed.high)),
        Strip("season", [result.sharpe.value], (result.sharpe.low, result.sharpe.high)),
    ]
    rows = [
        ["Backtest", str(result.declared.days), written(claimed, NUMBER)],
        ["Season", str(result.days), written(result.sharpe, NUMBER)],
    ]
    return Section(
        title,
        result.label,
        f"{_FINDINGS[result.verdict].format(where)}: the gap in Sharpe ratio is {gap}.",
        [Dots("Sharpe ratios, with their intervals", strips, "{:g}")],
        [Table(("Period", "Days", "Sharpe ratio"), rows)],
        [("The declared hash", result.declared.hash)],
    )
