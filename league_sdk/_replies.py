"""Reading decisions from a model's reply. The fields are the order, and prose is never read.

The answer is the JSON object that ends a finished reply: on lines of its own, in a fence, or straight after the
thinking. All that comes before it is thinking.
"""

import json
import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from league_sdk._robot import Decision, Robot

QUESTIONS = ("up", "wider")
UNREADABLE = ("The model's reply can't be read", "La respuesta del modelo no se puede leer")
FAULTS = {
    "cut_off": ("it was cut off", "quedó cortada"),
    "no_object": ("it does not end with one JSON object", "no termina con un objeto JSON"),
    "none": ("it holds no decision for this robot", "no trae una decisión para este robot"),
    "action": ("its action is not buy, sell, hold or skip", "su acción no es buy, sell, hold ni skip"),
    "field": ("the order has a field that is not known", "la orden lleva un campo desconocido"),
    "size": ("its fraction is not a number above 0 and up to 1", "su fracción no es un número mayor que 0 y hasta 1"),
}
_FIELDS = {"action", "fraction", "forecast", "reason", "breed"}
_BESIDE_DECISIONS = {"note", "predictions"}
_MAX_STARTS = 200  # tried from the end, so that a reply of nothing but braces is refused quickly
# Patterns stay text until used: a machine without a model shouldn't pay to compile them.
_START = r"(?im)(?:^|```(?:json)?|</[\w:.-]{1,40}>|\[/\w{1,40}\]|\|>|▷)[ \t]*(?=\{)"
_THINKING_TAG = r"(?i)[<\[◁](/?)(?:\w{1,20}:)?(?:think|thinking|thought|reasoning|scratchpad)[>\]▷]"


class CutOffText(str):
    """As much of a reply as there was when the model ran out of tokens."""


class Advice(NamedTuple):
    """All that was read from a reply."""

    decisions: list[Decision]  # one for each robot, in order
    unreadable: dict[str, str]  # why, by robot. Each of these skips
    children: dict[str, str]  # the coin that a robot would breed on
    note: str | None  # what the model wrote for its next turn
    predictions: Mapping[str, Mapping[str, float]] = MappingProxyType({})  # by coin, then question
    failure: str | None = None  # why all or part of it was lost: `call_failed`, `cut_off` or `unreadable`

    def mended(self, second: "Advice") -> "Advice":
        """With what a second reply says of the robots and coins that it was asked about."""
        again = {decision.robot: decision for decision in second.decisions}
        return Advice(
            [again.get(decision.robot, decision) for decision in self.decisions],
            second.unreadable,
            self.children | second.children,
            second.note or self.note,
            {**second.predictions, **self.predictions},
            second.failure,
        )


class _Unreadable(Exception):
    """Its argument is a key of `FAULTS`."""


def read_decisions(reply: str, robots: Sequence[Robot], language: str = "en") -> list[Decision]:
    """A decision for each of `robots`, in order: the one that `reply` gives it, or a skip that says why."""
    return read_advice(reply, robots, language).decisions


def read_advice(reply: str, robots: Sequence[Robot], language: str = "en", *, coins: Sequence[str] = ()) -> Advice:
    """Predictions are read for `coins`. A decision that names no robot counts only if there is one robot."""
    spanish, fault = language == "es", None
    try:
        answer = _answer_in(reply)
    except _Unreadable as unreadable:
        answer, fault = {}, unreadable.args[0]
    if len(robots) == 1 and "action" in answer:
        beside = {name: answer.pop(name) for name in _BESIDE_DECISIONS & answer.keys()}
        answer = {robots[0].id.lower(): answer} | beside
    known = _BESIDE_DECISIONS | {robot.id.lower() for robot in robots}
    has_unknown_field = any(name not in known and not re.fullmatch(r"[gh]\d+", name) for name in answer)

    decisions, skipped, children = [], {}, {}
    for robot in robots:
        fields: Any = answer.get(robot.id.lower())
        try:
            decisions.append(_decision(robot, fields, has_unknown_field, spanish))
        except _Unreadable as unreadable:
            why = skipped[robot.id] = FAULTS[fault or unreadable.args[0]][spanish]
            decisions.append(robot.skip(f"{UNREADABLE[spanish]}: {why}."))
            continue
        if isinstance(coin := fields.get("breed"), str) and coin.strip().upper() not in ("", "NONE"):
            children[robot.id] = f"{coin.strip().upper().removesuffix('-USD')}-USD"
    predictions, note = _predictions(answer.get("predictions"), coins), answer.get("note")
    is_lost = bool(skipped) if robots else not predictions
    failure = None if not is_lost else "cut_off" if fault == "cut_off" else "unreadable"
    return Advice(decisions, skipped, children, note if isinstance(note, str) else None, predictions, failure)


def _answer_in(reply: str) -> dict[str, Any]:
    if isinstance(reply, CutOffText):
        raise _Unreadable("cut_off")
    text = reply.strip().removesuffix("```").rstrip()
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    for start in [found.end() for found in re.finditer(_START, text)][: -_MAX_STARTS - 1 : -1]:
        try:
            answer, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if end == len(text):
            thinking = text[:start].rstrip()
            is_still_thinking = re.findall(_THINKING_TAG, thinking)[-1:] == [""]
            is_inside_a_value = thinking.endswith(('":', "[", "},"))
            if is_still_thinking or is_inside_a_value:
                raise _Unreadable("cut_off")
            return dict(answer)
    raise _Unreadable("no_object")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A field that is given twice, and differently, has no value."""
    fields: dict[str, Any] = {}
    for name, value in ((name.strip().lower(), value) for name, value in pairs):
        fields[name] = value if fields.get(name, value) == value else None
    return fields


def _decision(robot: Robot, fields: object, has_unknown_field: bool, spanish: bool) -> Decision:
    if not isinstance(fields, dict):
        raise _Unreadable("none")
    action, forecast = str(fields.get("action")).strip().lower(), _probability(fields.get("forecast"))
    given = fields["reason"].strip() if isinstance(fields.get("reason"), str) else ""
    reason = given or ("El modelo no dio un motivo." if spanish else "The model gave no reason.")
    if action in ("hold", "skip"):  # no reading of these can trade, so nothing else has to be understood
        return (robot.hold if action == "hold" else robot.skip)(reason, forecast=forecast)
    if action not in ("buy", "sell"):
        raise _Unreadable("action")
    if has_unknown_field or fields.keys() - _FIELDS:
        raise _Unreadable("field")
    if not (fraction := _probability(fields.get("fraction"))):
        raise _Unreadable("size")
    return (robot.buy if action == "buy" else robot.sell)(reason, fraction=fraction, forecast=forecast)


def _predictions(given: object, coins: Sequence[str]) -> dict[str, dict[str, float]]:
    """One that is no probability is left out alone."""
    predictions = {}
    for coin in coins:
        names = coin.lower(), coin.lower().removesuffix("-usd")
        said = given.get(names[0], given.get(names[1])) if isinstance(given, dict) else None
        numbers = {name: _probability(said.get(name)) for name in QUESTIONS} if isinstance(said, dict) else {}
        if usable := {name: number for name, number in numbers.items() if number is not None}:
            predictions[coin] = usable
    return predictions


def _probability(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and type(value) is not bool and 0 <= value <= 1 else None
