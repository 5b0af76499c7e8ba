"""Exact arithmetic. Under `EXACT` nothing rounds but the functions here, each once, to 8 places."""

from decimal import (
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_HALF_EVEN,
    Context,
    Decimal,
    DivisionByZero,
    Inexact,
    InvalidOperation,
)

EXACT = Context(prec=1000, traps=[Inexact, InvalidOperation, DivisionByZero])
ZERO = Decimal("0E-8")
_UNIT = Decimal("1E-8")
_FLOOR = Context(prec=1000, rounding=ROUND_FLOOR)
_CEILING = Context(prec=1000, rounding=ROUND_CEILING)
_NEAREST = Context(prec=1000, rounding=ROUND_HALF_EVEN)


def down(amount: Decimal) -> Decimal:
    return _FLOOR.quantize(amount, _UNIT)


def up(amount: Decimal) -> Decimal:
    return _CEILING.quantize(amount, _UNIT)


def share_down(amount: Decimal, divisor: Decimal) -> Decimal:
    return amount // (divisor * _UNIT) * _UNIT


def share_up(amount: Decimal, divisor: Decimal) -> Decimal:
    units, rest = divmod(amount, divisor * _UNIT)
    return (units + bool(rest)) * _UNIT


def money(amount: Decimal) -> str:
    """As the ledger writes an amount that is already rounded."""
    return f"{amount:.8f}"


def cents(amount: Decimal) -> str:
    return f"{_NEAREST.quantize(amount, Decimal('0.01')):f}"
