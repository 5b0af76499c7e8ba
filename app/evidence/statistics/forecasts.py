"""What a machine said of the next 24 hours, against what they brought: its forecasts, and its choices to wait."""

from dataclasses import dataclass

import numpy as np

from app.evidence.figures import Figure, Reason, because, figure, known, missing, short_of
from app.evidence.record import MIN_TRADES, Performance, SeasonFacts
from app.evidence.statistics import stats
from app.evidence.statistics.ranks import Correlation, correlation
from app.evidence.statistics.scorecard import share

HORIZON = 24
MIN_FORECASTS = 30
MIN_BIN = 5
MIN_SKIPS = 20
BINS = 5


@dataclass(frozen=True, slots=True)
class Bin:
    count: int
    thin: bool
    mean_forecast: Figure
    rose: Figure


@dataclass(frozen=True, slots=True)
class Scores:
    brier: Figure
    skill: Figure
    calibration_error: Figure
    overconfidence: Figure
    bins: tuple[Bin, ...] = ()


@dataclass(frozen=True, slots=True)
class Calibration:
    forecasts: int  # scored: the first of each coin and day, once its 24 hours have passed
    days_with_forecast: Figure
    scores: Scores
    signal: Correlation  # between the forecasts and the returns that followed
    weighted_trade_return: Figure  # over closed trades that opened with a forecast, weighted by it
    plain_trade_return: Figure


@dataclass(frozen=True, slots=True)
class Waiting:
    """The net return of buying and selling a day later. Below 0, waiting paid."""

    skips: int
    after_skips: Figure
    all_days: Figure


def score(forecasts: stats.Numbers, rose: stats.Numbers) -> Scores:
    p, y = stats.floats(forecasts), stats.floats(rose)
    brier, variance = float(np.mean((p - y) ** 2)), float(y.var())
    places, bins, error = np.minimum(np.floor(BINS * p), BINS - 1), [], 0.0
    for place in range(BINS):
        said, happened = p[places == place], y[places == place]
        if len(said):
            error += abs(said.sum() - happened.sum()) / len(p)
            bins.append(Bin(len(said), len(said) < MIN_BIN, known(said.mean()), share(int(happened.sum()), len(said))))
        else:
            bins.append(Bin(0, True, *[missing(because("none_here"))] * 2))
    right = np.where(p == 0.5, 0.5, (p > 0.5) == y)
    return Scores(
        brier=known(brier),
        skill=figure(1 - brier / variance if variance else None, "one_outcome"),
        calibration_error=known(error),
        overconfidence=known(float(np.maximum(p, 1 - p).mean() - right.mean())),
        bins=tuple(bins),
    )


def _resolved(facts: SeasonFacts, coin: str, mark: int) -> bool:
    """Both ends need a real quote: a repeated one would score a move that nobody saw."""
    quoted = facts.prices[coin].quoted
    return mark + HORIZON <= facts.last_mark and bool(quoted[mark] and quoted[mark + HORIZON])


def calibration(facts: SeasonFacts, performance: Performance) -> Calibration:
    stated = {
        (said.hour, said.decision.robot): (said.coin, float(said.decision.forecast))
        for said in performance.said
        if said.decision.forecast is not None
    }
    firsts: dict[tuple[str, int], tuple[int, float]] = {}
    for (hour, _), (coin, p) in stated.items():
        firsts.setdefault((coin, hour // 24), (hour, p))
    forecasts, returns = [], []
    for (coin, _), (hour, p) in firsts.items():
        if _resolved(facts, coin, hour):
            forecasts.append(p)
            returns.append(facts.prices[coin].mid[hour + HORIZON] / facts.prices[coin].mid[hour] - 1)

    silent = None if stated else because("no_forecasts")
    if reason := silent or short_of("forecasts", len(forecasts), MIN_FORECASTS):
        nothing = missing(reason)
        scores, signal = Scores(nothing, nothing, nothing, nothing), Correlation(nothing, nothing)
    else:
        scores, signal = score(forecasts, [move > stats.FLAT for move in returns]), correlation(forecasts, returns)
    days = min((facts.hours - 1) // 24 + 1, facts.opening.rules.days)
    backed = [
        (stated[key][1], float(trade.result or 0) / float(trade.spent))
        for trade in performance.trades
        if (key := (facts.hour_of(trade.opening.hour), trade.opening.robot)) in stated
    ]
    covered = missing(silent) if silent else known(len({day for _, day in firsts}) / days)
    return Calibration(len(forecasts), covered, scores, signal, *_trade_returns(backed, silent))


def _trade_returns(backed: list[tuple[float, float]], silent: Reason | None) -> tuple[Figure, Figure]:
    if reason := silent or short_of("backed_trades", len(backed), MIN_TRADES):
        return missing(reason), missing(reason)
    p, returns = np.array(backed).T
    return figure(p @ returns / p.sum() if p.any() else None, "zero_weights"), known(returns.mean())


def waiting(facts: SeasonFacts, performance: Performance) -> Waiting:
    firsts: dict[int, tuple[str, int]] = {}
    for said in performance.said:
        if said.flat and said.decision.action == "skip":
            firsts.setdefault(said.hour // 24, (said.coin, said.hour))

    def returns(starts: list[tuple[str, int]]) -> list[float]:
        return [
            stats.round_trip(facts.prices[coin].ask[mark], facts.prices[coin].bid[mark + HORIZON], facts.fee)
            for coin, mark in starts
            if _resolved(facts, coin, mark)
        ]

    skipped = returns(list(firsts.values()))
    daily = returns([(facts.opening.rules.guardian_coin, mark) for mark in range(0, facts.last_mark, 24)])
    means = (
        missing(reason) if (reason := short_of(code, len(found), MIN_SKIPS)) else known(float(np.mean(found)))
        for code, found in (("skips", skipped), ("days", daily))
    )
    return Waiting(len(skipped), *means)
