"""Reading what a machine says. All of it is a stranger's text."""

import json
import re
from collections.abc import Container
from datetime import datetime
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any, get_args

from app.rules.book import Rules
from app.rules.money import MAX_DIGITS, down, trimmed, up, within_limits
from app.rules.records import QUESTIONS, Answered, Decision, FaultCause, Malformed, ModelCall, ModelFailure, Predictions
from app.rules.season import Season

MAX_DECISIONS = 256
MAX_NAME_CHARACTERS = 40
_MAX_NUMBER_CHARACTERS = 2 * MAX_DIGITS + 2
_PROBLEMS_NAMED = 3  # so that refused predictions add little to the ledger, whatever is sent
_MODEL_FAILURES = get_args(ModelFailure)
_HALF = Decimal("0.5")
_NOT_A_NUMBER = Decimal("NaN")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


class Misbehaved(Exception):
    """Costs the machine its hour. The detail is public."""

    def __init__(self, cause: FaultCause, detail: str) -> None:
        self.cause, self.detail = cause, detail


def _decimal(text: str) -> Decimal:
    try:
        return Decimal(text) if len(text) <= _MAX_NUMBER_CHARACTERS else _NOT_A_NUMBER
    except InvalidOperation:
        return _NOT_A_NUMBER


# NaN and huge numbers are let through here, so that they spoil one decision and not the whole answer.
_JSON = json.JSONDecoder(parse_float=_decimal, parse_int=_decimal, parse_constant=_decimal)


def text(value: str, limit: int) -> str:
    """Cut to length, with any half of a surrogate pair replaced, since UTF-8 can't hold one."""
    value = value[:limit]
    return value if value.isascii() else _SURROGATE.sub("\ufffd", value)


def parse_line(line: bytes) -> dict[str, Any]:
    try:
        sent = line.strip(b" \t\r\n").decode()
        message, end = _JSON.raw_decode(sent)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict) or end != len(sent):
        raise Misbehaved("nonsense", f"a line is not a JSON object: {line[:80].decode(errors='replace')!r}")
    return message


def parse_answer(
    message: dict[str, Any], hour: str, season: Season, at: datetime, calls: tuple[ModelCall, ...] = ()
) -> Answered:
    """A `decisions` message."""
    decisions, sent = parse_decisions(message, hour, season.rules), message.get("predictions")
    predictions, refused = (None, None) if sent is None else parse_predictions(sent, season.with_candle)
    failure = message.get("model_failure")
    return Answered(
        at=at,
        decisions=decisions,
        calls=calls,
        predictions=predictions,
        refused_predictions=refused,
        model_failure=failure if failure in _MODEL_FAILURES else None,
    )


def parse_predictions(sent: object, coins: Container[str]) -> tuple[Predictions, str | None]:
    """Those that stand, and what is wrong with the first few of the others."""
    if not isinstance(sent, dict):
        return {}, '`predictions` must be an object such as {"BTC-USD": {"up": 0.55, "wider": 0.3}}'
    standing: Predictions = {}
    problems = []
    for coin, answers in sent.items():
        if coin not in coins:
            problems.append(f"{_named(coin)} is not a coin of this hour's candles")
        elif not isinstance(answers, dict):
            problems.append(f"{coin} needs an object with `up` or `wider`")
        else:
            kept = {}
            for question, value in answers.items():
                if question not in QUESTIONS:
                    problems.append(f"{_named(question)} is not a question: they are `up` and `wider`")
                elif (probability := _probability(value)) is not None:
                    kept[question] = probability
                elif value is not None:
                    problems.append(f"`{question}` for {coin} must be a number from 0 to 1")
            if kept:
                standing[coin] = kept
    unnamed = len(problems) - _PROBLEMS_NAMED
    return standing, "; ".join(problems[:_PROBLEMS_NAMED] + [f"and {unnamed} more"] * (unnamed > 0)) or None


def _named(key: str) -> str:
    return repr(text(key, MAX_NAME_CHARACTERS))


def _probability(value: object) -> Decimal | None:
    written = str(value) if isinstance(value, (Decimal, str)) else ""
    return _probability_in(written) if len(written) <= _MAX_NUMBER_CHARACTERS else None


@lru_cache(maxsize=4096)  # machines give the same few figures, 80 times an hour
def _probability_in(written: str) -> Decimal | None:
    """To 8 places, away from one half, so that it keeps its side."""
    number = _number(written)
    if number is None or not 0 <= number <= 1:
        return None
    return trimmed(up(number) if number > _HALF else down(number))


def parse_decisions(message: dict[str, Any], hour: str, rules: Rules) -> tuple[Decision | Malformed, ...]:
    if message.get("time") != hour:
        raise Misbehaved("nonsense", f"`time` is not this hour's, {hour}")
    sent = message.get("decisions")
    if not isinstance(sent, list):
        raise Misbehaved("nonsense", "`decisions` is not a list")
    if len(sent) > MAX_DECISIONS:
        raise Misbehaved("over_limit", f"{len(sent)} decisions is over the limit of {MAX_DECISIONS} an hour")
    return tuple([_decision(item, rules) for item in sent]) if sent else ()


def _number(value: object) -> Decimal | None:
    if isinstance(value, str) and len(value) <= _MAX_NUMBER_CHARACTERS and _NUMBER.fullmatch(value.strip()):
        value = _decimal(value)
    return value if isinstance(value, Decimal) and value.is_finite() else None


def _decision(item: object, rules: Rules) -> Decision | Malformed:
    if not isinstance(item, dict):
        return Malformed(robot=None, detail="a decision must be a JSON object")
    robot, action, reason, breed = item.get("robot"), item.get("action"), item.get("reason"), item.get("breed")
    if not isinstance(robot, str):
        return Malformed(robot=None, detail="`robot` must be a robot's id, such as g1")
    robot = text(robot, MAX_NAME_CHARACTERS)
    if action not in ("buy", "sell", "hold", "skip"):
        return Malformed(robot=robot, detail="`action` must be buy, sell, hold or skip")
    if not isinstance(reason, str) or not (reason := text(reason, rules.max_reason_characters)).strip():
        return Malformed(robot=robot, detail="`reason` is required, as text")
    if breed is not None and not isinstance(breed, str):
        return Malformed(robot=robot, detail="`breed` must name a coin, such as ETH-USD")

    fraction: Decimal | None = Decimal(1)
    if action in ("buy", "sell") and item.get("fraction") is not None:
        fraction = _number(item["fraction"])
    if fraction is None or not 0 < fraction <= 1 or not within_limits(fraction):
        return Malformed(robot=robot, detail=f"`fraction` must be above 0 and at most 1, in up to {MAX_DIGITS} places")
    forecast = None
    if item.get("forecast") is not None:
        forecast = _number(item["forecast"])
        if forecast is None or not 0 <= forecast <= 1:
            return Malformed(robot=robot, detail="`forecast` must be a number from 0 to 1")
        forecast = trimmed(down(forecast))
    return Decision(
        robot=robot,
        action=action,
        reason=reason,
        fraction=trimmed(fraction),
        forecast=forecast,
        breed=None if breed is None else text(breed, MAX_NAME_CHARACTERS),
    )
