"""Whether an outside score orders the returns. Beside it, whether exposure or the season before does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from app.evidence.record import Performance
from app.evidence.statistics import ranks
from app.evidence.statistics.claims import Label
from app.evidence.statistics.scorecard import scorecard
from app.lab.charts import Line, Plot
from app.lab.report import CHANGE, NUMBER, Report, Section, Table, grouped, written
from app.lab.seasons import Recorded, report_on

Against = Literal["outside_score", "exposure", "previous_season"]
Verdict = Literal["higher", "lower", "cannot_tell"]
_AXES: dict[Against, tuple[str, str]] = {
    "outside_score": ("Outside score", "{:g}"),
    "exposure": ("Exposure", "{:.1%}"),
    "previous_season": ("Return in the season before", "{:+.1%}"),
}
_METHOD = (
    "Spearman's rank correlation between the score that each machine declared before the season and its return, with "
    f"one point for each distinct model. Under {ranks.MIN_POINTS} points there is no verdict."
)


@dataclass(frozen=True)
class ScoreResult:
    season: int
    label: Label
    against: Against
    points: tuple[ranks.Point, ...]
    correlation: ranks.Correlation
    verdict: Verdict | None  # the returns that go with a higher x


def study(seasons: Sequence[Recorded]) -> Report:
    results, sections = [], []
    for season in seasons:
        # Replays may overlap, and on the same prices a ranking would only be found to agree with itself.
        ended = [each for each in seasons if each is not season and each.last_hour <= season.facts.opening.start]
        before = ended[-1] if ended else None
        for label, performances in season.by_label().items():
            for against, points in _points(season, performances, before, label):
                correlation = ranks.scatter(points).correlation
                number = season.facts.opening.season
                results.append(ScoreResult(number, label, against, tuple(points), correlation, _verdict(correlation)))
                sections.append(_section(season, results[-1]))
    return report_on(seasons, "score", "An outside score against returns", _METHOD, {"comparisons": results}, sections)


def _points(
    season: Recorded, performances: list[Performance], before: Recorded | None, label: Label
) -> Iterator[tuple[Against, list[ranks.Point]]]:
    scored = (performance for performance in performances if performance.entrant.outside_score is not None)
    by_model = grouped(scored, lambda performance: (performance.entrant.model or performance.entrant).name)
    scores = {model: fmean(each.entrant.outside_score or 0 for each in own) for model, own in by_model.items()}
    returns = {model: fmean(map(season.return_of, own)) for model, own in by_model.items()}
    yield "outside_score", [ranks.Point(model, scores[model], returns[model]) for model in by_model]

    def paired(x_by_name: dict[str, float | None]) -> list[ranks.Point]:
        xs = ((performance, x_by_name.get(performance.entrant.name)) for performance in performances)
        return [
            ranks.Point(performance.entrant.name, x, season.return_of(performance))
            for performance, x in xs
            if x is not None
        ]

    yield (
        "exposure",
        paired(
            {
                performance.entrant.name: scorecard(season.facts, performance).exposure.value
                for performance in performances
            }
        ),
    )
    if before:
        earlier = before.by_label().get(label, ())
        yield (
            "previous_season",
            paired({performance.entrant.name: before.return_of(performance) for performance in earlier}),
        )


def _verdict(correlation: ranks.Correlation) -> Verdict | None:
    low, high = correlation.rho.low, correlation.rho.high
    if low is None or high is None:
        return None
    return "higher" if low > 0 else "lower" if high < 0 else "cannot_tell"


def _section(season: Recorded, result: ScoreResult) -> Section:
    (name, style), found = _AXES[result.against], result.correlation
    rho = written(found.rho, NUMBER)
    if not result.points and result.against == "outside_score":
        finding = "No machine declared an outside score."
    elif result.verdict is None:
        finding = f"{rho.capitalize()}."
    elif result.verdict == "cannot_tell":
        finding = f"No link with returns is shown: ρ = {rho}, p = {written(found.p, '{:.2g}')}."
        if found.points_needed:
            finding += f" To find one of this size four times in five takes {found.points_needed:,} points."
    else:
        finding = f"Higher values go with {result.verdict} returns: ρ = {rho}, p = {written(found.p, '{:.2g}')}."
    lines = [Line(point.label, [(point.x, point.y)]) for point in result.points]
    rows = [[point.label, style.format(point.x), CHANGE.format(point.y)] for point in result.points]
    chart = Plot(f"{name} across, return up", lines, style, "{:+.1%}")
    return Section(f"{name} · {season.title}", result.label, finding, [chart], [Table(("Name", name, "Return"), rows)])
