import math
from itertools import pairwise
from random import Random
from statistics import fmean, pstdev

import pytest
from pytest import approx

from league_sdk import Candle, History


def walk(count, first=100.0):
    random, last, candles = Random(count), first, []
    for hour in range(count):
        opened, last = last, last * random.lognormvariate(0, 0.02)
        high, low = max(opened, last) * 1.001, min(opened, last) / 1.002
        candles.append(Candle(hour * 3600, opened, high, low, last, random.random()))
    return candles


def of_closes(*closes):
    return History("X", [Candle(hour, close, close, close, close, 0) for hour, close in enumerate(closes)])


def smoothed(values, hours, weight):
    average = fmean(values[:hours])
    for value in values[hours:]:
        average = weight * value + (1 - weight) * average
    return average


def macd(closes, fast, slow, signal):
    """As TA-Lib does it: both averages are seeded at candle number `slow`."""
    lines = [
        smoothed(closes[slow - fast : stop], fast, 2 / (fast + 1)) - smoothed(closes[:stop], slow, 2 / (slow + 1))
        for stop in range(slow, len(closes) + 1)
    ]
    return lines[-1], smoothed(lines, signal, 2 / (signal + 1))


def answers(history, hours, ago):
    names = "change sma ema rsi zscore bollinger atr volatility highest lowest mean_volume"
    found = {name: getattr(history, name)(hours, ago=ago) for name in names.split()}
    return found | {"macd": history.macd(hours // 2 + 1, hours, 3, ago=ago), "candles": history.candles}


@pytest.mark.parametrize("seed", range(6))
def test_an_indicator_depends_neither_on_earlier_questions_nor_on_a_restart(seed):
    random, span = Random(seed), 240
    candles = [candle for candle in walk(1500, 10 ** random.uniform(-6, 5)) if random.random() > 0.05 * (seed % 3)]
    questions = [(1, 3, 0), (1, 200, random.randint(0, 30)), (4, 50, 1), (24, 5, random.randint(0, 2))]
    always, seldom = History("X", candles[:241], hours=span), History("X", candles[:241], hours=span)
    for count, candle in enumerate(candles[241:], 242):
        always.append(candle)
        seldom.append(candle)
        each, hours, ago = question = random.choice(questions)
        told = answers(always.bars(each) if each > 1 else always, hours, ago)
        if random.random() < 0.04:
            for other in (seldom, History("X", candles[count - span - 1 : count], hours=span)):
                assert answers(other.bars(each) if each > 1 else other, hours, ago) == told, (count, question)


def test_macd_matches_its_definition_once_the_first_candles_are_gone():
    history = History("X", walk(500), hours=60)
    line, signal = macd([candle.close for candle in history.candles], 12, 26, 9)
    assert history.macd() == approx((line, signal, line - signal), rel=1e-9)


@pytest.mark.parametrize("call", ["change(48)", "sma(20, ago=29)", "rsi(48)", "macd(12, 40, 10)", "bars(24).change(2)"])
def test_whatever_reaches_before_the_first_candle_warns(call):
    with pytest.warns(UserWarning, match="so far, and an indicator spans"):
        eval(f"history.{call}", {"history": History("X", walk(48))})
    eval(f"history.{call}", {"history": History("X", walk(72))})


@pytest.mark.parametrize("first", [0.000008, 90_000])
@pytest.mark.parametrize("hours", [1, 14, 200])
def test_indicators_match_their_definitions_at_every_age(first, hours):
    candles, history = walk(1300, first), History("X")
    with pytest.warns(UserWarning, match="has 1 candles so far"):  # each warns once, when it is first asked for
        history.append(candles[0])
        answers(history, hours, 0)
    for count, candle in enumerate(candles[1:], 2):
        history.append(candle)
        if count > 30 and count % 97:
            continue  # so they must also catch up on candles for which they were not asked
        past = candles[:count][-1001:]
        window, closes = past[-hours:], [c.close for c in past]
        ranges = [c.high - c.low for c in past[1:]]  # each opens at the last close
        assert history.sma(hours) == approx(fmean(closes[-hours:]), rel=1e-9, abs=0)
        assert history.ema(hours) == approx(smoothed(closes, hours, 2 / (hours + 1)), rel=1e-9, abs=0)
        assert history.atr(hours) == approx(smoothed(ranges, hours, 1 / hours), rel=1e-9, abs=0)
        assert history.highest(hours) == max(c.high for c in window)
        assert history.lowest(hours) == min(c.low for c in window)
        assert history.mean_volume(hours) == approx(fmean(c.volume for c in window))
        assert history.volatility(hours) == approx(pstdev(math.log(c.close / c.open) for c in window), abs=1e-9)
        assert history.change(hours) == approx(closes[-1] / closes[-1 - hours :][0] - 1)
        upper = fmean(closes[-hours:]) + 2 * pstdev(closes[-hours:])
        assert history.bollinger(hours).upper == approx(upper, rel=1e-7, abs=0)
        if moves := [after - before for before, after in pairwise(closes)]:
            up, down = (smoothed([max(side * move, 0) for move in moves], hours, 1 / hours) for side in (1, -1))
            assert history.rsi(hours) == approx(100 * up / (up + down))
    assert len(history) == 1001


def test_worked_values():
    assert of_closes(10, 13, 12).rsi(2) == 75
    assert of_closes(1, 3).zscore(2) == 1
    assert of_closes(1, 3).bollinger(2) == (0, 2, 4, 0.5)
    assert of_closes(2, 4, 9).macd(1, 2, 2) == approx((2, 1.5, 0.5))


def test_ago_is_what_the_indicator_said_then():
    candles = walk(300)
    now, then = History("X", candles), History("X", candles[:-7])
    for name in ("change", "sma", "ema", "rsi", "zscore", "bollinger", "atr", "volatility", "highest", "lowest"):
        assert getattr(now, name)(20, ago=7) == getattr(then, name)(20), name
    with pytest.warns(UserWarning, match="not 5019"):
        assert now.sma(20, ago=5000) == candles[0].close


def test_a_price_that_stops_moving_is_neutral():
    history = of_closes(5000, 0.3, *[0.1] * 25)
    assert (history.zscore(20), history.bollinger().position) == (0, 0)
    assert of_closes(*[1] * 15).rsi() == 50 and history.sma(20) == history.ema(1) == 0.1


@pytest.mark.parametrize("call", ["sma(0)", "sma(1001)", "ema(2.5)", "sma(5, ago=-1)", "change(-1)"])
def test_impossible_periods_are_refused(call):
    with pytest.raises(ValueError, match=r"hours|ago"):
        eval(f"history.{call}", {"history": of_closes(1, 2, 3)})
