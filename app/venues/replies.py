"""Reading a venue's numbers and candles, whichever venue it is."""

from collections.abc import Iterable
from decimal import Decimal

from app.rules.money import trimmed, within_limits
from app.rules.records import Candle
from app.rules.series import Series, candle_problem

SENSELESS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
"""What reading a reply of the wrong shape raises."""


def number(text: object) -> Decimal:
    value = Decimal(str(text))
    if not within_limits(value):
        raise ValueError
    return trimmed(value)


def sound_candles(rows: Iterable[tuple[int, Iterable[object]]]) -> Series:
    """A candle that is unsound, or that comes twice with different figures, is left out: neither can be trusted."""
    found: dict[int, Candle | None] = {}
    for time, figures in rows:
        try:
            candle = Candle(*map(number, figures))
        except (ValueError, ArithmeticError):
            found[time] = None
            continue
        found[time] = candle if found.get(time, candle) == candle and not candle_problem(candle) else None
    return {time: candle for time, candle in sorted(found.items()) if candle is not None}
