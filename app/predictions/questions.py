"""The two questions about the candle that opens an hour after a seal. Yes is 1, no is -1, and 0 is neither."""

from collections.abc import Iterable
from decimal import Context, Decimal
from typing import NamedTuple

from app.rules.book import HOUR
from app.rules.money import MAX_DIGITS
from app.rules.records import Candle, Question

ANSWERED_AFTER = 2 * HOUR
RULE_LOOKS_BACK = 24 * HOUR  # over the readings that there were: a gap shortens the list
# Enough digits to tell apart any two ratios of prices, so that widths compare exactly.
_RATIO = Context(prec=8 * MAX_DIGITS)


class Shape(NamedTuple):
    """Of a candle."""

    rose: int
    width: Decimal  # high / low


def sign(number: Decimal | float) -> int:
    return 1 if number > 0 else -1 if number < 0 else 0


def shape(candle: Candle) -> Shape:
    return Shape(int(candle.close.compare(candle.open)), _RATIO.divide(candle.high, candle.low))


def outcome(question: Question, last: Shape, target: Shape) -> int:
    """A tie is void."""
    return target.rose if question == "up" else int(target.width.compare(last.width))


def rule_of_thumb(question: Question, last: Shape, widths_before: Iterable[Decimal]) -> int:
    """The opposite of the last candle; and wider, if most of the day before was wider than it."""
    if question == "up":
        return -last.rose
    return -sign(sum(map(last.width.compare, widths_before), Decimal(0)))
