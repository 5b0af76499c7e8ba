"""A season's evidence, put together from its entries. This is the shape that `--json` and the API share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import fmean

import numpy as np

from app.evidence import grade
from app.evidence.figures import Reason, dollars
from app.evidence.grade import Gaming, Grade, Thresholds, Warned
from app.evidence.record import Performance, SeasonFacts, read_season
from app.evidence.repeats import MIN_RUNS, Repeats
from app.evidence.reports import wording
from app.evidence.reports.questions import Question, six_questions
from app.evidence.statistics import bootstrap, claims, forecasts, regimes, scorecard, twins
from app.evidence.statistics.attribution import Attribution, attribution
from app.evidence.statistics.drift import Drift, drift
from app.evidence.statistics.ranks import Point, Scatter, scatter
from app.evidence.statistics.regimes import Regime
from app.evidence.statistics.scorecard import AlphaBeta, Choices, Intervals, Scorecard, Trading
from app.reports.labels import notice
from app.rules.entries import Entry
from app.rules.money import exact
from app.rules.records import Mode


@dataclass(frozen=True, slots=True)
class Repeatability:
    runs: int
    agreement: float
    traded_agreement: float | None
    label: claims.Label


@dataclass(frozen=True, slots=True)
class MachineEvidence:
    name: str
    grade: Grade
    warnings: tuple[Warned, ...]
    sentence: str
    finding: wording.Finding
    grade_reason: Reason | None  # why there is too little to grade
    label: claims.Label
    profit: str  # at the latest reading, or final
    questions: tuple[Question, ...]
    scorecard: Scorecard
    matched_null: twins.MatchedNull
    gaming: Gaming
    deflated_sharpe: claims.Deflated
    bootstrap: Intervals
    alpha_beta: AlphaBeta
    attribution: Attribution
    trading: Trading
    choices: Choices
    waiting: forecasts.Waiting
    calibration: forecasts.Calibration
    drift: Drift
    regimes: tuple[Regime, ...]
    backtest: claims.BacktestGap
    model_cost: claims.ModelCost
    repeatability: Repeatability | None  # from the lab's replays; null if not measured


@dataclass(frozen=True, slots=True)
class Comparisons:
    """Each `y` is a return this season."""

    exposure: Scatter
    previous_season: Scatter
    outside_score: dict[str, Scatter]  # by label, with one point for each model


@dataclass(frozen=True, slots=True)
class Evidence:
    season: int
    mode: Mode
    start: datetime
    closed: bool  # until then every grade is provisional
    stopped: bool  # ended early: it never closes
    size: int  # the entries that were used
    root: str  # of their tree, in hex
    key: str  # of the bootstrap's draws
    days: int
    gap_hours: int  # with no decisions
    missing_quotes: dict[str, int]
    days_without_regime: int  # the ledger does not hold the 30 days before them
    verified: bool | None
    machines: tuple[MachineEvidence, ...]  # best first
    bitcoin: Scorecard
    cash: Scorecard
    comparisons: Comparisons
    thresholds: Thresholds
    notice: str

    def of(self, name: str) -> MachineEvidence | None:
        return next((machine for machine in self.machines if machine.name == name), None)


@dataclass(frozen=True)
class Background:
    """What lies outside the season's own entries."""

    root: str = ""
    versions: int = 0  # of machines, entered up to this season
    earlier_closes: Mapping[int, float] = field(default_factory=dict)  # Bitcoin's, by hour of this season
    previous_returns: Mapping[str, float] = field(default_factory=dict)
    repeats: Mapping[str, Repeats] = field(default_factory=dict)  # by machine name
    verified: bool | None = None


class _Field:
    """What is worked out once for all of a season's machines."""

    def __init__(self, facts: SeasonFacts, performances: list[Performance], key: str, background: Background) -> None:
        self.facts, self.background = facts, background
        self.indices = np.empty((0, 0), np.intp) if facts.thin() else bootstrap.resample(key, facts.days)
        self.variance = claims.field_variance(facts, performances)
        self.versions = background.versions or len(performances)
        self.regimes = regimes.day_regimes(facts, background.earlier_closes)
        alone = [twins.matched_null(facts, performance) for performance in performances]
        self.nulls = {
            performance.entrant.name: replace(null, holm_p=holm_p)
            for performance, null, holm_p in zip(
                performances, alone, twins.adjusted([null.p for null in alone]), strict=True
            )
        }

    @exact
    def _profit(self, performance: Performance) -> str:
        return dollars(performance.value - self.facts.opening.rules.stake)

    def machine(self, performance: Performance) -> MachineEvidence:
        facts, entrant, name = self.facts, performance.entrant, performance.entrant.name
        null, gaming, repeats = self.nulls[name], grade.gaming(performance.trades), self.background.repeats.get(name)
        grounds = grade.grounds(facts, performance, gaming, null.p, null.holm_p)
        graded, profit = grade.grade(grounds), self._profit(performance)
        finding = wording.finding(facts, performance, grounds, graded)
        card, fit = scorecard.scorecard(facts, performance), scorecard.alpha_beta(facts, performance)
        parts, choices, drifted = (
            attribution(facts, performance),
            scorecard.choices(performance),
            drift(facts, performance),
        )
        deflated = claims.deflated(facts, performance, self.versions, self.variance)
        backtest = claims.backtest_gap(entrant.backtest, card.sharpe)
        return MachineEvidence(
            name=name,
            grade=graded,
            warnings=grounds.warnings,
            sentence=wording.sentence(finding, facts.opening.mode)
            % {"name": name, "profit": wording.signed_dollars(profit)},
            finding=finding,
            grade_reason=deflated.psr.reason,
            label=claims.label(facts.opening.mode, facts.opening.start, entrant.model),
            profit=profit,
            questions=six_questions(
                facts,
                performance,
                card=card,
                fit=fit,
                parts=parts,
                choices=choices,
                drift=drifted,
                backtest=backtest,
                repeats=repeats,
                verified=self.background.verified,
            ),
            scorecard=card,
            matched_null=null,
            gaming=gaming,
            deflated_sharpe=deflated,
            bootstrap=scorecard.intervals(facts, performance, self.indices),
            alpha_beta=fit,
            attribution=parts,
            trading=scorecard.trading(facts, performance),
            choices=choices,
            waiting=forecasts.waiting(facts, performance),
            calibration=forecasts.calibration(facts, performance),
            drift=drifted,
            regimes=regimes.regimes([(facts, performance, self.regimes)]),
            backtest=backtest,
            model_cost=claims.model_cost(facts, performance),
            repeatability=(
                Repeatability(repeats.runs, repeats.agreement, repeats.traded_agreement, repeats.label)
                if repeats and repeats.runs >= MIN_RUNS
                else None
            ),
        )


def _comparisons(
    facts: SeasonFacts, machines: tuple[MachineEvidence, ...], previous: Mapping[str, float]
) -> Comparisons:
    entrants = {entrant.name: entrant for entrant in facts.opening.machines}
    exposure, before = [], []
    scored: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for machine in machines:
        entrant, result = entrants[machine.name], machine.scorecard.total_return
        if machine.scorecard.exposure.value is not None:
            exposure.append(Point(machine.name, machine.scorecard.exposure.value, result))
        if machine.name in previous:
            before.append(Point(machine.name, previous[machine.name], result))
        if entrant.outside_score is not None:
            model = entrant.model.name if entrant.model else entrant.name
            scored.setdefault(machine.label, {}).setdefault(model, []).append((float(entrant.outside_score), result))
    by_label = {
        label: scatter([Point(model, *map(fmean, zip(*pairs, strict=True))) for model, pairs in models.items()])
        for label, models in scored.items()
    }
    return Comparisons(scatter(exposure), scatter(before), by_label)


def evidence_of(entries: Iterable[Entry], last_hash: str, background: Background | None = None) -> Evidence:
    """`last_hash` is the last entry's leaf hash, in hex. It seeds the bootstrap."""
    background, key = background or Background(), f"{last_hash}bootstrap"
    facts, by_name = read_season(entries)
    performances = sorted(by_name.values(), key=lambda performance: performance.value, reverse=True)
    shared = _Field(facts, performances, key, background)
    machines, opening = tuple(map(shared.machine, performances)), facts.opening
    marks = facts.last_mark + 1 if facts.marked else 0
    return Evidence(
        season=opening.season,
        mode=opening.mode,
        start=opening.start,
        closed=facts.closed,
        stopped=facts.stopped,
        size=facts.size,
        root=background.root,
        key=key,
        days=facts.days,
        gap_hours=facts.unsealed_hours,
        missing_quotes={coin: marks - int(prices.quoted.sum()) for coin, prices in facts.prices.items()},
        days_without_regime=shared.regimes.count(None),
        verified=background.verified,
        machines=machines,
        bitcoin=scorecard.scorecard(facts, facts.benchmark),
        cash=scorecard.scorecard(facts, scorecard.cash(facts)),
        comparisons=_comparisons(facts, machines, background.previous_returns),
        thresholds=grade.THRESHOLDS,
        notice=notice(opening.mode),
    )
