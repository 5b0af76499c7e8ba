"""Reading decisions from a model's reply. A wrong reading trades, so a reply trades only when it plainly says so.

A reply is read if it is JSON, or lines such as `g1: buy - the trend is up`. A robot skips, and says why, when anything
beside its order is not understood: a field, a size, a condition, another coin, or a second decision that differs.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from league_sdk._reply_json import CutText
from league_sdk._reply_shapes import FIELDS, Shapes, Statement
from league_sdk._reply_words import (
    ACTIONS,
    doubt_in_figure,
    doubt_in_line,
    doubt_in_note,
    doubt_in_preamble,
    doubt_in_reason,
    is_coin,
)
from league_sdk._robot import Action, Decision, Robot

MAX_CHARACTERS = 100_000  # once its reasoning is taken out
# The league counts unreadable replies by how these reasons begin.
UNREADABLE = {"en": "The model's reply can't be read", "es": "La respuesta del modelo no se puede leer"}
DOUBTS = {
    "none": ("it holds no decision for this robot", "no trae una decisión para este robot"),
    "action": ("its action is not buy, sell, hold or skip", "su acción no es comprar, vender, mantener ni pasar"),
    "field": ("the order has a field that is not known", "la orden lleva un campo desconocido"),
    "size": ("its size is not given as a fraction from 0 to 1", "su tamaño no se da como fracción entre 0 y 1"),
    "condition": ("the order has a condition", "la orden lleva una condición"),
    "coin": ("it speaks of another coin", "habla de otra moneda"),
    "disagree": ("it says two things that disagree", "dice dos cosas que se contradicen"),
    "cut": ("it was cut off", "quedó cortada"),
    "unclear": ("the words around the order may change it", "las palabras que rodean la orden pueden cambiarla"),
}
_LEFT_OUT = ("The model said nothing of this robot.", "El modelo no dijo nada de este robot.")
_MAX_STATEMENTS = 200
_TAGS = "think|thinking|thought|reasoning|scratchpad"
_AFTER_THE_SIZE = ("reason", "reasoning", "forecast", "note", "motivo")
_UNFINISHED = r"(?i)\b(?:i|we|so|but|will|would|pero|así)\b"  # it was about to say what to do
_FRACTIONS = (0, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 1)


class Advice(NamedTuple):
    """All that was read from a reply."""

    decisions: list[Decision]  # one for each robot, in order
    unreadable: dict[str, str]  # why, by robot. Each of these skips
    children: dict[str, str]  # the coin that a robot would breed on
    note: str | None  # what the model wrote for its next turn

    def mended(self, second: "Advice") -> "Advice":
        """With what a second reply says for the robots that it was asked about."""
        again = {decision.robot: decision for decision in second.decisions}
        decisions = [again.get(decision.robot, decision) for decision in self.decisions]
        return Advice(decisions, second.unreadable, self.children | second.children, second.note or self.note)


class _Doubt(Exception):
    """Its argument is a key of `DOUBTS`."""


def schema_for(
    robots: Sequence[Robot], *, detailed: bool = False, children: Mapping[str, Sequence[str]] | None = None
) -> dict[str, Any]:
    """Offers each robot only the actions that are open to it. Free text comes last, in case the reply is cut off.

    `detailed` adds a size, a forecast and a note, and `children` the coins that each robot may breed on.
    """

    def closed(properties: dict[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    def decision(robot: Robot) -> dict[str, Any]:
        actions = ["buy"] * (robot.cash >= robot._minimum_order) + ["sell"] * robot.holding + ["hold", "skip"]
        fields: dict[str, Any] = {"action": {"type": "string", "enum": actions}}
        if detailed:  # lists and lengths, since local servers hold a model to those and not to a range
            fields["fraction"] = {"type": "number", "enum": [*_FRACTIONS]}
            fields["forecast"] = {"type": "number", "enum": [step / 20 for step in range(1, 20)]}
        if coins := (children or {}).get(robot.id):
            fields["breed"] = {"type": "string", "enum": ["none", *coins]}
        return closed(fields | {"reason": {"type": "string"} | ({"maxLength": 160} if detailed else {})})

    note = {"note": {"type": "string", "maxLength": 300}} if detailed else {}
    return closed({robot.id: decision(robot) for robot in robots} | note)


def read_decisions(reply: str, robots: Sequence[Robot], language: str = "en") -> list[Decision]:
    """A decision for each of `robots`, in order: the one that `reply` plainly gives it, or a skip that says why."""
    return read_advice(reply, robots, language).decisions


def read_advice(reply: str, robots: Sequence[Robot], language: str = "en", *, need_size: bool = False) -> Advice:
    """Reasoning tags are ignored. A decision that names no robot counts only if there is one robot.

    An order with no size is for everything, or with `need_size` is unreadable.
    """
    text, spanish = _without_reasoning(reply.replace("\r", "")).strip(), language == "es"
    if text.strip(' .!*`"').lower() in ACTIONS:
        text = f"Action: {text}"
    shapes = Shapes(text if len(text) <= MAX_CHARACTERS else "", [robot.id.lower() for robot in robots])
    advice = Advice([], {}, {}, shapes.note)
    others_named = any(_is_for(each, robot, alone=False) for each in shapes.statements for robot in robots)
    for robot in robots:
        own = [each for each in shapes.statements if _is_for(each, robot, alone=len(robots) == 1)]
        if (
            not own and others_named and not shapes.stray and not shapes.cut_off
        ):  # left out on purpose, so there is nothing to ask again
            advice.decisions.append(robot.skip(_LEFT_OUT[spanish]))
            continue
        try:
            advice.decisions.append(_decision(robot, own, shapes, need_size, spanish))
        except _Doubt as doubt:
            why = advice.unreadable[robot.id] = DOUBTS[doubt.args[0]][spanish]
            advice.decisions.append(robot.skip(f"{UNREADABLE['es' if spanish else 'en']}: {why}."))
            continue
        coins = {str(coin).strip().upper() for each in own for coin in each.all("breed")} - {"", "NONE"}
        if len(coins) == 1:
            advice.children[robot.id] = f"{coins.pop().removesuffix('-USD')}-USD"
        if note := next((each for statement in own for each in statement.all("note") if isinstance(each, str)), None):
            advice = advice._replace(note=advice.note or note)
    return advice


def second_try(reply: str, advice: Advice, *, detailed: bool) -> list[dict[str, str]]:
    """The messages that ask again for the robots whose decisions could not be read."""
    problems = "; ".join(f"{robot}: {why}" for robot, why in advice.unreadable.items())
    fields = '"action", "fraction" (0 to 1), "forecast" and "reason"' if detailed else '"action" and "reason"'
    request = (
        f"That could not be read ({problems}). Answer again for {', '.join(advice.unreadable)}, with one JSON object "
        f"and no other text. Under each robot's id give only {fields}. An order can have no condition."
    )
    said = _without_reasoning(reply).strip()[-2000:] or "(nothing)"
    return [{"role": "assistant", "content": said}, {"role": "user", "content": request}]


def _without_reasoning(reply: str) -> str:
    kept: list[str] = []
    inside = opened = False
    for place, part in enumerate(re.split(rf"(?i)(</?(?:{_TAGS})>|\[/?think\])", reply)):
        if place % 2 == 0:
            kept += [] if inside else [part]
        elif part[1] != "/":
            inside = opened = True
        else:
            kept, inside = kept if opened else [], False  # some servers leave out the opening tag
    return "" if inside else "\n".join(kept)  # still thinking when it ran out of tokens


def _names(statement: Statement) -> set[str]:
    return {str(name).strip().lower() for name in (*statement.all("robot"), statement.robot) if name is not None}


def _is_for(statement: Statement, robot: Robot, *, alone: bool) -> bool:
    names = _names(statement)
    return robot.id.lower() in names if names else alone


def _decision(robot: Robot, own: list[Statement], shapes: Shapes, need_size: bool, spanish: bool) -> Decision:
    if not own or len(shapes.statements) > _MAX_STATEMENTS:
        raise _Doubt("none")
    actions = {_action(statement) for statement in own}
    if len(actions) > 1 and actions != {"hold", "skip"}:
        raise _Doubt("disagree")
    last = own[-1]
    action, reasons = _action(last), (*last.all("reason"), last.words, *shapes.reasons)
    given = (reason.strip() for reason in reasons if isinstance(reason, str))
    reason = next(filter(None, given), "El modelo no dio un motivo." if spanish else "The model gave no reason.")
    forecast = next(map(_ratio, last.all("forecast")), None)
    if action in ("hold", "skip"):  # no reading of these can trade, so nothing else has to be understood
        return Decision(robot.id, action, reason, forecast=forecast)

    fractions = {_fraction(statement, robot, action, shapes, need_size) for statement in own}
    others = (each for each in shapes.statements if each not in own)
    if len(fractions) > 1:
        raise _Doubt("disagree")
    # A decision that names no robot that could exist may be meant for this one.
    if shapes.stray or any(not re.fullmatch(r"[gh]\d+", min(_names(each), default="")) for each in others):
        raise _Doubt("unclear")
    return (robot.buy if action == "buy" else robot.sell)(reason, fraction=fractions.pop(), forecast=forecast)


def _action(statement: Statement) -> Action:
    given = statement.all("action")
    if any(isinstance(word, CutText) for word in given) or (not given and statement.cut_at is not None):
        raise _Doubt("cut")
    actions = {ACTIONS.get(str(word).strip(" .*").lower()) for word in given}
    if len(actions) > 1:
        raise _Doubt("disagree")
    if not actions or (action := actions.pop()) is None:
        raise _Doubt("action")
    return action


def _fraction(order: Statement, robot: Robot, action: Action, shapes: Shapes, need_size: bool) -> float:
    """The order's size, if all of the order is understood."""
    if any(name not in FIELDS.values() or isinstance(value, list) for name, value in order.fields):
        raise _Doubt("field")
    sizes = {_ratio(value) for name, value in order.fields if name == "fraction"}
    # A size would have come before the reason or the forecast.
    ends_well = bool(order.cut_at) and any(name.startswith(order.cut_at or "") for name in _AFTER_THE_SIZE)
    if order.cut_at is not None and (len(order.cut_at) < 3 or not ends_well):
        raise _Doubt("cut")
    if None in sizes or (need_size and not sizes):
        raise _Doubt("size")
    if len(sizes) > 1 or len(_names(order)) > 1:
        raise _Doubt("disagree")
    if not all(is_coin(coin, robot.coin) for coin in order.all("coin")):
        raise _Doubt("coin")
    size, coin = next(iter(sizes), None), robot.coin
    if size == 0:
        return 0
    reasons = [*order.all("reason"), *shapes.reasons]
    notes = [note for note in (*order.all("note"), shapes.note) if note]
    if size is None:
        # The size may have gone into what is said of this robot elsewhere, or into what was cut off.
        others = (text for each in shapes.statements if each is not order for text in (each.words, *each.all("reason")))
        about = (text for text in others if isinstance(text, str) and re.search(rf"(?i)\b{robot.id}\b", text))
        if any(doubt_in_reason(text, action, coin, None) in ("size", "condition") for text in about):
            raise _Doubt("unclear")
        if any(isinstance(each, CutText) and re.search(_UNFINISHED, each) for each in reasons):
            raise _Doubt("cut")
    for doubt in (
        doubt_in_line(order.words, action, coin, size),
        *(doubt_in_reason(reason, action, coin, size) for reason in reasons),
        *(doubt_in_figure(figure, action, coin) for figure in (*order.all("forecast"), *order.all("confidence"))),
        *(doubt_in_note(note) if size else doubt_in_line(note, action, coin) for note in notes),
        doubt_in_preamble(shapes.preamble, action, coin, size),
    ):
        if doubt:
            raise _Doubt(doubt)
    return size or 1


def _ratio(value: object) -> float | None:
    """0.25 or "25%". A bare 25 could be dollars or percent, so it is neither."""
    found = re.fullmatch(r"\s*(\d{0,3}\.?\d{1,20})\s?(%?)\s*", value, re.ASCII) if type(value) is str else None
    number = float(found[1]) / (100 if found[2] else 1) if found else None
    return number if number is not None and number <= 1 else None
