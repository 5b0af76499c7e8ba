"""The core figures of a machine, of Bitcoin held and of cash. Each follows its own minimum."""

from dataclasses import dataclass

import numpy as np

from app.evidence.figures import Figure, because, figure, known, missing, short_of
from app.evidence.record import MIN_TRADES, Performance, SeasonFacts
from app.evidence.statistics import bootstrap, stats
from app.evidence.statistics.attribution import holdings
from app.reports.trades import side_of
from app.rules.records import Entrant

MIN_LOSING_DAYS = 5
MIN_WIN_DAYS = 10
MIN_DECISIONS = 24


@dataclass(frozen=True, slots=True)
class Scorecard:
    total_return: float
    max_drawdown: float
    sharpe: Figure  # a year
    sortino: Figure
    turnover: Figure
    daily_turnover: Figure
    win_day_rate: Figure
    winning_days: int
    flat_days: int
    losing_days: int
    exposure: Figure
    time_in_market: Figure


@dataclass(frozen=True, slots=True)
class AlphaBeta:
    alpha: Figure  # a year
    beta: Figure
    r_squared: Figure
    alpha_shown: bool  # its interval leaves out 0, on either side


@dataclass(frozen=True, slots=True)
class Intervals:
    """From the bootstrap, over complete days. They are approximate, and a little narrow."""

    total_return: Figure
    sharpe: Figure
    return_minus_bitcoin: Figure


@dataclass(frozen=True, slots=True)
class TradeGroup:
    count: int
    mean_net_return: Figure


@dataclass(frozen=True, slots=True)
class Trading:
    """Being right is not the same as making money."""

    closed_trades: int
    profit_factor: Figure
    win_rate: Figure
    wrong_direction: TradeGroup
    eaten_by_costs: TradeGroup
    net_winners: TradeGroup


@dataclass(frozen=True, slots=True)
class Choices:
    """A machine's hours, by what it did with each."""

    skip_rate: Figure
    orders: int
    skips: int
    holds: int
    errors: int  # a fault, or nothing but refused decisions
    pauses: int  # sitting out, or every robot cooling


def share(hits: int, count: int) -> Figure:
    return known(hits / count, stats.wilson(hits, count))


def cash(facts: SeasonFacts) -> Performance:
    return Performance(Entrant(name="cash"), facts.opening.rules.stake, day_values=[facts.stake] * (facts.days + 1))


def exposure_by_mark(facts: SeasonFacts, performance: Performance) -> stats.Floats:
    """Holdings at the bid as a share of the machine's value, at each mark before the last."""
    worth = np.zeros(facts.last_mark + 1)
    for coin, held in holdings(facts, performance).items():
        worth += held * np.nan_to_num(facts.prices[coin].bid)
    values = facts.curve(performance)[: facts.last_mark]
    return stats.floats(np.divide(worth[:-1], values, out=np.zeros(len(values)), where=values > 0))


def sharpe(facts: SeasonFacts, performance: Performance) -> Figure:
    """Never without its interval: one season pins it down only to about 4 either way."""
    if reason := facts.thin():
        return missing(reason)
    found = stats.sharpe(performance.returns)
    if found is None or found.annual_error is None:
        return missing(because("flat" if found is None else "extreme_shape"))
    half = stats.Z95 * found.annual_error
    return known(found.annual, (found.annual - half, found.annual + half))


def scorecard(facts: SeasonFacts, performance: Performance) -> Scorecard:
    returns, curve = performance.returns, facts.curve(performance)
    winning, losing = int(np.sum(returns > 0)), int(np.sum(returns < 0))
    no_sortino = facts.thin() or short_of("losing_days", losing, MIN_LOSING_DAYS)
    no_win_rate = facts.thin(MIN_WIN_DAYS)
    if reason := short_of("days", facts.days, 1):
        turnover = daily_turnover = exposure = time_in_market = missing(reason)
    else:
        amounts = [float(move.quantity) * move.price for move in performance.moves]
        bought, sold = (sum(max(sign * amount, 0) for amount in amounts) for sign in (1, -1))
        turned, exposed = stats.turnover(bought, sold, float(curve.mean())), exposure_by_mark(facts, performance)
        turnover, daily_turnover = known(turned), known(turned * 24 / (facts.hours - 1))
        exposure, time_in_market = known(float(exposed.mean())), known(float(np.mean(exposed > 0)))
    return Scorecard(
        total_return=float(performance.value) / facts.stake - 1,
        max_drawdown=stats.max_drawdown(np.append(facts.stake, curve)),
        sharpe=sharpe(facts, performance),
        sortino=missing(no_sortino) if no_sortino else figure(stats.sortino(returns), "flat"),
        turnover=turnover,
        daily_turnover=daily_turnover,
        win_day_rate=missing(no_win_rate) if no_win_rate else share(winning, facts.days),
        winning_days=winning,
        flat_days=facts.days - winning - losing,
        losing_days=losing,
        exposure=exposure,
        time_in_market=time_in_market,
    )


def alpha_beta(facts: SeasonFacts, performance: Performance) -> AlphaBeta:
    reason = facts.thin() or (None if stats.sharpe(performance.returns) else because("flat"))
    fit = None if reason else stats.alpha_beta(performance.returns, facts.market_returns)
    if fit is None:
        nothing = missing(reason or because("flat_market"))
        return AlphaBeta(nothing, nothing, nothing, False)
    low, high = fit.alpha_interval
    alpha, beta = known(fit.alpha, fit.alpha_interval), known(fit.beta, fit.beta_interval)
    return AlphaBeta(alpha, beta, figure(fit.r_squared, "flat"), not low <= 0 <= high)


def intervals(facts: SeasonFacts, performance: Performance, indices: bootstrap.Indices) -> Intervals:
    if reason := facts.thin():
        return Intervals(*[missing(reason)] * 3)
    own, market = performance.returns, facts.market_returns
    totals, total = bootstrap.total_returns(own, indices), stats.total_return(own)
    ahead = bootstrap.interval(totals - bootstrap.total_returns(market, indices))
    against_bitcoin = known(total - stats.total_return(market), ahead)
    found, sharpes = stats.sharpe(own), bootstrap.sharpes(own, indices)
    if found is None:
        return Intervals(missing(because("flat")), missing(because("flat")), against_bitcoin)
    return Intervals(
        known(total, bootstrap.interval(totals)),
        missing(because("flat_resample")) if sharpes is None else known(found.annual, bootstrap.interval(sharpes)),
        against_bitcoin,
    )


def trading(facts: SeasonFacts, performance: Performance) -> Trading:
    wrong: list[float] = []
    eaten: list[float] = []
    won: list[float] = []
    for trade in performance.trades:
        mid, net = facts.prices[trade.opening.coin].mid, float(trade.result or 0) / float(trade.spent)
        # With several fills, each side's mid is weighted by quantity. Both sides have the same quantity in all.
        bought = [side_of(fill) == "buy" for fill in trade.fills]
        at_mid = [float(fill.quantity) * mid[facts.hour_of(fill.hour)] for fill in trade.fills]
        rose = np.dot(np.logical_not(bought), at_mid) > np.dot(bought, at_mid) * (1 + stats.FLAT)
        (won if net > 0 else eaten if rose else wrong).append(net)
    count = len(performance.trades)
    thin = short_of("trades", count, MIN_TRADES)

    def group(returns: list[float]) -> TradeGroup:
        reason = thin or (None if returns else because("none_here"))
        return TradeGroup(len(returns), missing(reason) if reason else known(float(np.mean(returns))))

    factor = stats.profit_factor([float(trade.result or 0) for trade in performance.trades])
    return Trading(
        closed_trades=count,
        profit_factor=figure(factor, "no_losses") if count else missing(because("trades", 0, 1)),
        win_rate=missing(thin) if thin else share(len(won), count),
        wrong_direction=group(wrong),
        eaten_by_costs=group(eaten),
        net_winners=group(won),
    )


def choices(performance: Performance) -> Choices:
    orders, skips, holds, errors, pauses = (
        performance.hours[what] for what in ("order", "skip", "hold", "error", "pause")
    )
    reason = short_of("decisions", orders + skips + holds, MIN_DECISIONS)
    rate = missing(reason) if reason else known((skips + holds) / (orders + skips + holds))
    return Choices(rate, orders, skips, holds, errors, pauses)
