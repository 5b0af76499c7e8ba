"""Reading what a machine says. All of it is a stranger's text."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from app.rules.book import Rules
from app.rules.money import MAX_DIGITS, down, trimmed, within_limits
from app.rules.records import Decision, FaultCause, Malformed

MAX_DECISIONS = 256
MAX_NAME_CHARACTERS = 40
_MAX_NUMBER_CHARACTERS = 2 * MAX_DIGITS + 2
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
