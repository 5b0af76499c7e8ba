"""Known answers, to the last digit given; then the same statistics from scipy and statsmodels."""

from decimal import Decimal

import numpy as np
import pytest

from app.evidence.statistics import bootstrap, drift, forecasts, ranks, scorecard, stats, twins
from app.evidence.statistics.attribution import attribution
from app.evidence.statistics.stats import Sharpe
from tests.support.evidence import B, R, by_hand


def digits(value, expected):
    """`expected` is text, so that its last digit sets the tolerance."""
    values, texts = np.atleast_1d(value), expected.split()
    assert len(values) == len(texts)
    for found, text in zip(values, texts, strict=True):
        assert found == pytest.approx(float(text), abs=0.51 * 10.0 ** Decimal(text).as_tuple().exponent)


def test_core_figures():
    sharpe = stats.sharpe(R)
    digits(stats.total_return(R), "0.018471")
    digits(stats.max_drawdown(np.cumprod([1, *(1 + np.array(R))])), "0.039894")
    digits([sharpe.annual, sharpe.skewness, sharpe.kurtosis, sharpe.annual_error], "1.9776 -0.1987 1.9107 6.4412")
    digits(stats.sortino(R), "3.1198")
    digits(sharpe.chance_above(), "0.6206")
    digits(stats.turnover(200.20, 219.80, 500), "0.4200")
    digits(stats.profit_factor([6, 7, -10]), "1.3000")
    digits([stats.quick_sharpe_error(69, 252), stats.quick_sharpe_error(90)], "1.91 2.01")
    digits(stats.break_even_rise(0.006), "0.012072")
    digits(stats.round_trip(100, 100, 0.006), "-0.011928")


def test_wilson_intervals():
    digits(stats.wilson(5, 10), "0.237 0.763")
    won = scorecard.share(1084, 2861)
    digits([won.value, won.low, won.high], "0.379 0.361 0.397")
    assert (stats.wilson(0, 7)[0], stats.wilson(7, 7)[1]) == (0, 1)


def test_alpha_and_beta():
    fit = stats.alpha_beta(R, B)
    digits([fit.beta, *fit.beta_interval], "0.6381 0.4640 0.8122")
    digits([fit.alpha, *fit.alpha_interval, fit.r_squared], "-0.2017 -2.2412 1.8379 0.8774")


def test_zero_denominators_give_none():
    assert stats.sharpe([0.01] * 40) is None
    assert stats.sortino([0.01, 0.02]) is None
    assert stats.profit_factor([1, 0]) is None
    assert stats.alpha_beta(R, [0] * 10) is None
    assert stats.alpha_beta(R, [0] * 9 + [0.1]) is None
    assert stats.spearman([1, 1, 1], [1, 2, 3]) is None
    assert Sharpe(1, 30, skewness=2, kurtosis=5).chance_above() is None


def test_attribution():
    parts = attribution(*by_hand([100, 110, 104.5], [(0, 2), (1, -2)]))
    assert (parts.market, parts.timing, parts.costs, parts.profit) == ("4.50", "15.50", "2.92", "17.08")


def test_bitcoin_bought_and_held_has_no_timing():
    parts = attribution(*by_hand([100, 110, 104.5], [(0, 2)]))
    assert (parts.market, parts.timing, parts.coin_choice, parts.costs) == ("9.00", "0.00", "0.00", "2.85")


def test_attribution_refuses_books_that_do_not_add_up():
    facts, performance = by_hand([100, 110, 104.5], [(0, 2), (1, -2)])
    performance.moves[1] = performance.moves[1]._replace(cash=performance.moves[1].cash + 0.01)
    with pytest.raises(AssertionError, match="don't add up"):
        attribution(facts, performance)


def test_exposure():
    facts, performance = by_hand([100] * 25, [(0, 2), (12, -2)], half_spread=0)
    performance.day_values.append(500.0)
    card = scorecard.scorecard(facts, performance)
    digits([card.exposure.value, card.time_in_market.value, card.turnover.value], "0.2000 0.5000 0.4000")


def test_calibration():
    scores = forecasts.score([0.9] * 4 + [0.7, 0.7, 0.3, 0.3, 0.1, 0.1], [1, 1, 0, 0, 1, 1, 0, 1, 0, 0])
    digits([scores.brier.value, scores.skill.value, scores.calibration_error.value], "0.242 0.032 0.280")
    digits(scores.overconfidence.value, "0.1200")
    assert [(one.count, one.thin, one.rose.value) for one in scores.bins][2:] == [
        (0, True, None),
        (2, True, 1),
        (4, True, 0.5),
    ]


def test_forecasts_at_the_edges():
    scores = forecasts.score([0, 0.2, 0.4, 0.5, 0.6, 0.8, 1], [1] * 7)
    assert [one.count for one in scores.bins] == [1, 1, 2, 1, 2]
    assert scores.skill.reason.code == "one_outcome"
    assert forecasts.score([0.5, 0.5], [1, 1]).overconfidence.value == 0


def test_deflated_sharpe_as_published():
    def deflated(trials, skewness=-3, kurtosis=10):
        return Sharpe(2.5 / 250**0.5, 1250, skewness, kurtosis).chance_above(stats.best_of(trials, 0.5 / 250))

    digits(stats.best_of(100, 0.5 / 250), "0.1132")
    digits([deflated(100), deflated(46), deflated(88, 0, 3)], "0.9004 0.9505 0.9505")
    assert stats.best_of(1, 1) == 0


def test_deflated_sharpe_in_this_league():
    def chance(annual, bar):
        return Sharpe(annual / 365**0.5, 90).chance_above(bar)

    luckiest = stats.best_of(5, 1 / 89)
    digits([chance(2, 0), chance(2, luckiest)], "0.8377 0.4190")
    assert chance(3.35, 0) < 0.95 < chance(3.37, 0)
    assert chance(5.81, luckiest) < 0.95 < chance(5.83, luckiest)


def test_bootstrap():
    digits(bootstrap.draws("test", 1), "0.817291")
    indices = bootstrap.resample("test", 10, block=3)
    assert indices[0].tolist() == [4, 5, 6, 7, 8, 9, 0, 5, 6, 7]
    digits(bootstrap.interval(bootstrap.total_returns(R, indices)), "-0.05074 0.09239")
    assert bootstrap.interval(np.arange(1.0, 2001)) == (50, 1950)
    assert [bootstrap.block_length(days) for days in (10, 27, 28, 64, 90, 125)] == [3, 3, 4, 4, 5, 5]
    assert bootstrap.sharpes([0.01] + [0] * 9, indices) is None


def test_matched_null():
    mids = {"A": np.cumprod([1, 1.02, 0.99, 1.03, 0.98, 1.01, 0.97])}
    profits = twins.shifted_profits([twins.Lot("A", mark, 1, 100, 0.006, 0.006) for mark in (0, 2)], mids, 6)
    digits(profits, "2.570 -5.382 1.576 -7.370 0.582 -6.376")
    others = twins.twins_of(profits, 1)
    assert (twins.count_as_good(profits[0], others) + 1, len(others) + 1) == (1, 6)


def test_lots_are_first_in_first_out():
    facts, performance = by_hand([100, 110, 120, 130, 90], [(0, 2), (1, 1), (2, -1.5), (3, -1)])
    found = [(lot.entry, lot.hours, lot.value) for lot in twins.lots(facts, performance)]
    assert found == [(0, 2, 150), (0, 3, 50), (1, 2, 55), (1, 3, 55)]
    profit = twins.shifted_profits(twins.lots(facts, performance), {"BTC-USD": facts.bitcoin.mid}, 4)[0]
    assert f"{profit:.2f}" == attribution(facts, performance).profit


def test_rank_correlation():
    digits([*stats.spearman_interval(0.054, 21), stats.spearman_p(0.054, 21)], "-0.41 0.50 0.82")
    digits([*stats.spearman_interval(-0.38, 21), stats.spearman_p(-0.38, 21)], "-0.71 0.09 0.09")
    assert [stats.points_needed(rho) for rho in (0.18, 0.3, 0.5)] == [270, 96, 33]
    assert ranks.correlation(R[:9], B[:9]).rho.reason.text == "too few to rank (have 9 points, need 10)"
    assert ranks.correlation(R, R).rho.reason.code == "perfect_rank"


def test_repeats_wording_and_backtests():
    digits(stats.within_and_between([(1, 3, 5), (2, 4, 9)]), "2.9155 1.4142")
    assert stats.flip_rate(["buy"] * 3 + ["sell"] * 5) == 0.375
    error = stats.quick_sharpe_error
    digits(stats.sharpe_gap(0, error(69, 252), 0, error(519, 252))[1], "2.03")
    digits(stats.sharpe_gap(0, error(90), 0, error(365))[1], "2.25")
    assert [stats.sharpe_gap(live, 3, 0, 4)[2] for live in (-9.9, -9.7, 9.7, 9.9)] == [
        "worse_live",
        "cannot_tell",
        "cannot_tell",
        "better_live",
    ]


def test_drift():
    assert drift.jaccard({"a", "b", "c"}, {"b", "c", "d"}) == 0.5
    digits(drift.effective_rank([3, 1]), "1.7548")
    assert drift.words("RSI=71.5, ¡CAI\u0301DA de_golpe!") == ("rsi", "caída", "de", "golpe")
    assert drift.commonest([tuple("zzyxwvutsrqponmlkjihgfedcba")]) == set("zabcdefghijklmnopqrs")


@pytest.mark.parametrize("seed", range(5))
def test_agreement_with_scipy_and_statsmodels(seed):
    from scipy import stats as reference
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.multitest import multipletests
    from statsmodels.stats.proportion import proportion_confint

    random = np.random.default_rng(seed)
    market = 0.02 * random.standard_t(4, 90)
    own = 0.3 * market + 0.01 * random.standard_t(5, 90)

    sharpe = stats.sharpe(own)
    assert sharpe.skewness == pytest.approx(reference.skew(own))
    assert sharpe.kurtosis == pytest.approx(reference.kurtosis(own, fisher=False))
    assert sharpe.daily * 90**0.5 == pytest.approx(reference.ttest_1samp(own, 0).statistic)

    fit, theirs = stats.alpha_beta(own, market), OLS(own, np.c_[np.ones(90), market]).fit(cov_type="HC3", use_t=True)
    assert (fit.alpha / 365, fit.beta, fit.r_squared) == pytest.approx((*theirs.params, theirs.rsquared))
    assert fit.alpha_interval == pytest.approx(365 * theirs.conf_int()[0])
    assert fit.beta_interval == pytest.approx(theirs.conf_int()[1])

    tied = own.round(2), market.round(2)
    found, expected = ranks.correlation(*tied), reference.spearmanr(*tied)
    assert (found.rho.value, found.p.value) == pytest.approx((expected.statistic, expected.pvalue))

    p_values = (random.random(5) / 3).round(2)
    assert stats.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert stats.wilson(seed * 9, 40) == pytest.approx(proportion_confint(seed * 9, 40, method="wilson"), abs=1e-5)
