"""The two questions, their outcomes and their rules of thumb. +1 is yes, -1 is no, and 0 is void or no answer."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from decimal import Context, Decimal
from typing import NamedTuple

QUESTIONS = ("up", "wider")
_READINGS_BEFORE = 24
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
        self._readings = deque[dict[str, Swing]]()
        self._widths = defaultdict[str, list[Decimal]](list)  # in those readings, sorted

    def after(self, reading: dict[str, Swing]) -> tuple[dict[str, int], dict[str, int]]:
        """Their answers to each of the questions, by coin. Give it every reading, in order."""
        up, wider = {}, {}
        for coin, (direction, width) in reading.items():
            before = self._widths[coin]
            up[coin] = -direction
            wider[coin] = side_of(len(before) - bisect_right(before, width), bisect_left(before, width))
            insort(before, width)
        self._readings.append(reading)
        if len(self._readings) > _READINGS_BEFORE:
            for coin, (_, width) in self._readings.popleft().items():
                del self._widths[coin][bisect_left(self._widths[coin], width)]
        return up, wider
