"""The two questions, their outcomes and their rules of thumb. +1 is yes, -1 is no, and 0 is void or no answer."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from decimal import Context, Decimal
from typing import NamedTuple

from league_verify.encoding import DAY

QUESTIONS = ("up", "wider")
# Two ratios of prices of up to 60 digits that differ at all differ within this many, so the quotients order exactly.
_quotient = Context(prec=250).divide


class Swing(NamedTuple):
    """What the questions need of a candle."""

    direction: int
    width: Decimal


def side_of(first: Decimal | float, second: Decimal | float) -> int:
    return (first > second) - (first < second)


def swing_of(opened: Decimal, high: Decimal, low: Decimal, close: Decimal) -> Swing:
    return Swing(side_of(close, opened), _quotient(high, low))


def outcomes_of(last: dict[str, Swing], targets: dict[str, Swing]) -> tuple[dict[str, int], dict[str, int]]:
    """For each of the questions, by coin, without those that are void."""
    up, wider = {}, {}
    for coin, (_, width) in last.items():
        if target := targets.get(coin):
            if target.direction:
                up[coin] = target.direction
            if target.width != width:
                wider[coin] = 1 if target.width > width else -1
    return up, wider


class RulesOfThumb:
    def __init__(self) -> None:
        self._readings = deque[tuple[int, dict[str, Swing]]]()
        self._widths = defaultdict[str, list[Decimal]](list)  # in the readings of the last day, sorted

    def after(self, hour: int, reading: dict[str, Swing]) -> tuple[dict[str, int], dict[str, int]]:
        """Their answers to each of the questions, by coin. Give it every reading, in order."""
        while self._readings and self._readings[0][0] < hour - DAY:
            for coin, (_, width) in self._readings.popleft()[1].items():
                del self._widths[coin][bisect_left(self._widths[coin], width)]
        up, wider = {}, {}
        for coin, (direction, width) in reading.items():
            before = self._widths[coin]
            up[coin] = -direction
            wider[coin] = side_of(len(before) - bisect_right(before, width), bisect_left(before, width))
            insort(before, width)
        self._readings.append((hour, reading))
        return up, wider
