"""A machine's predictions as JSON can carry them. The league judges them, so that a bad one costs no order."""

from collections.abc import Mapping
from math import isfinite
from typing import Any


def predictions_as_sent(predicted: object) -> object:
    if not isinstance(predicted, Mapping):
        return type(predicted).__name__
    return {str(coin): _answers(answers) for coin, answers in predicted.items() if answers is not None}


def _answers(answers: Any) -> object:
    if not hasattr(answers, "items"):
        return type(answers).__name__
    return {
        str(question): value if type(value) is float and 0 <= value <= 1 else _number(value)
        for question, value in answers.items()
    }


def _number(value: Any) -> object:
    """Numpy's scalars and a `Decimal` are numbers too."""
    try:
        return None if value is None else float(value) if isfinite(value) else "not finite"
    except (TypeError, ValueError, OverflowError):
        return type(value).__name__
