"""Exact decimal arithmetic, and the only places where money is rounded."""

from collections.abc import Callable
from decimal import (
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_HALF_EVEN,
    Context,
    Decimal,
    DivisionByZero,
    Inexact,
    InvalidOperation,
    Overflow,
    getcontext,
    setcontext,
)
from functools import wraps
from typing import ParamSpec, TypeVar

PLACES = 8
ZERO = Decimal(0).scaleb(-PLACES)
MAX_DIGITS = 30
"""A number from outside has at most this many digits on either side of its point."""

_UNIT = Decimal(1).scaleb(-PLACES)
_CENT = Decimal("0.01")
# Wide enough for any product of bounded inputs. A result that would lose a digit raises instead.
EXACT = Context(prec=600, traps=[Inexact, InvalidOperation, DivisionByZero, Overflow])
_DOWN = Context(prec=600, rounding=ROUND_FLOOR)
_UP = Context(prec=600, rounding=ROUND_CEILING)
_NEAREST = Context(prec=600, rounding=ROUND_HALF_EVEN)

P = ParamSpec("P")
T = TypeVar("T")


def exact(function: Callable[P, T]) -> Callable[P, T]:
    """Run `function` without the silent 28-digit rounding of Python's default context."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        outer = getcontext()
        if outer is EXACT:
            return function(*args, **kwargs)
        setcontext(EXACT)
        try:
            return function(*args, **kwargs)
        finally:
            setcontext(outer)

    return run


def down(amount: Decimal) -> Decimal:
    return _DOWN.quantize(amount, _UNIT)


def up(amount: Decimal) -> Decimal:
    return _UP.quantize(amount, _UNIT)


def divide_down(dividend: Decimal, divisor: Decimal) -> Decimal:
    # Two roundings in one direction equal one.
    return down(_DOWN.divide(dividend, divisor))


def divide_up(dividend: Decimal, divisor: Decimal) -> Decimal:
    return up(_UP.divide(dividend, divisor))


def cents(amount: Decimal) -> Decimal:
    """For display only: the nearest cent, half to even."""
    return _NEAREST.add(_NEAREST.quantize(amount, _CENT), 0)


def trimmed(number: Decimal) -> Decimal:
    """The same number without trailing zeros, so that one price has one spelling whatever its source."""
    return EXACT.normalize(number) if number else Decimal(0)


def within_limits(number: Decimal) -> bool:
    if not number.is_finite() or not -MAX_DIGITS <= number.adjusted() < MAX_DIGITS:
        return number.is_zero()
    _, digits, exponent = number.as_tuple()
    return not any(digits[len(digits) + int(exponent) + MAX_DIGITS :])


def plain(number: Decimal) -> str:
    """Digits and a point only: `str` would give `1E-8`, and could give `-0`."""
    text = str(number)
    if "E" in text:
        text = format(number, "f")
    return text if number else text.lstrip("-")
