"""Finding decisions in a model's reply. A wrong reading trades, so whatever is in doubt is a skip."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from league_sdk._robot import Action, Decision, Robot

MAX_CHARACTERS = 100_000  # of the reply's end, once its reasoning is taken out
_MAX_BRACKETS = 500

_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("buy", "comprar", "compra"), "buy"),
    **dict.fromkeys(("sell", "vender", "vende"), "sell"),
    **dict.fromkeys(("hold", "wait", "mantener", "esperar"), "hold"),
    **dict.fromkeys(("skip", "pasar"), "skip"),
}
_ACTION_KEYS = ("action", "decision", "acción", "accion", "decisión")
_REASON_KEYS = ("reason", "reasoning", "rationale", "explanation", "razón", "motivo")
_OTHER_SIZE_KEYS = ("amount", "dollars", "percent", "percentage", "quantity", "size", "weight")
# Patterns stay text until used: a machine without a model shouldn't pay to compile them.
_TAGS = "think|thinking|thought|reasoning|scratchpad"
_LINE = (
    r"(?im)^[ \t>*#`\d.)-]{0,12}(?:robot )?(?:(%s|(?:final )?(?:answer|action|decision)|decisión|acción)"
    r"[*`]{0,2}(?: \([^)\n]{0,40}\))?[ *`]{0,4}[:=–—-][ *`\"]{0,6})?(%s)[*`\"]{0,3}"
    r"(?: (\d{1,3}(?:\.\d+)?%%|0?\.\d+))?(?:[.!]?[ \t]*$|(?:[.,;:]| [-–—]| (?=because|porque|\()) ?(.*))"
)
# Not a possessive group, which Python before 3.11.5 matches wrongly.
_BODY = r"""(?:"[^"]*"|(?<=[:\s])'[^']*'|[^{}])*\}?"""
_PAIR = r"""["']?(\w{1,20})["']?\s{0,9}:\s{0,9}(?:"([^"]*)"|'([^']*)'|([^\s,"'}][^,}\n]*)(?=[,}\n]))"""

_Found = tuple[str | None, dict[str, Any]]
"""A robot's id, if one is named, and its decision's fields."""


def schema_for(robots: Sequence[Robot]) -> dict[str, Any]:
    """Offers each robot only the actions that are open to it. The action comes first, in case the reply is cut off."""

    def closed(properties: dict[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    def decision(robot: Robot) -> dict[str, Any]:
        actions = ["buy"] * (robot.cash >= robot._minimum_order) + ["sell"] * robot.holding + ["hold", "skip"]
        return closed({"action": {"type": "string", "enum": actions}, "reason": {"type": "string"}})

    return closed({robot.id: decision(robot) for robot in robots})


def read_decisions(reply: str, robots: Sequence[Robot], language: str = "en") -> list[Decision]:
    """A decision for each of `robots`, in order: the last that `reply` gives it, or else a skip that says so.

    It reads JSON, however it is wrapped, and lines such as `g1: buy - the trend is up`. Reasoning tags are ignored.
    A decision that names no robot counts only if there is one robot.
    """
    text, ids = _without_reasoning(reply.replace("\r", ""))[-MAX_CHARACTERS:], [robot.id.lower() for robot in robots]
    found: dict[str, dict[str, Any]] = {}
    for _, (named, fields) in sorted([*_in_lines(text, ids), *_in_json(text)], key=lambda placed: placed[0]):
        if named is not None or len(ids) == 1:
            found[named or ids[0]] = fields
    return [_decision(robot, found.get(robot.id.lower()), language == "es") for robot in robots]


def _without_reasoning(reply: str) -> str:
    # Some servers leave out the opening tag, and a reply that ran out of tokens has no closing one.
    after = re.split(rf"(?i)</(?:{_TAGS})>|\[/think\]", reply)[-1]
    return re.split(rf"(?i)<(?:{_TAGS})>|\[think\]", after)[0]


def _in_lines(text: str, ids: Sequence[str]) -> Iterator[tuple[int, _Found]]:
    pattern = _LINE % ("|".join([*map(re.escape, ids), r"[gh]\d+"]), "|".join(_ACTIONS))
    for match in re.finditer(pattern, text):
        label, action, fraction, reason = match.groups()
        if text.count("{", 0, match.start()) > text.count("}", 0, match.start()):
            continue  # a field of an object, which is read whole
        # With no label, only a reply that is the word alone: a list of options is no decision.
        if label is None and (reason or match[0].strip() != text.strip()):
            continue
        if re.match(rf"(?i)\W*(?:or |o )?(?:{'|'.join(_ACTIONS)}|not|never)\b", reason or "") and _is_order(action):
            continue  # "buy, sell or hold" repeats the question, and "buy: not now" takes it back
        named = label.lower() if label and (label.lower() in ids or label[-1].isdigit()) else None
        yield match.start(), (named, {"action": action, "fraction": fraction, "reason": reason})


def _is_order(word: str) -> bool:
    return _ACTIONS.get(word.lower()) in ("buy", "sell")


def _in_json(text: str) -> Iterator[tuple[int, _Found]]:
    decoder, read_until = json.JSONDecoder(strict=False), 0
    for bracket in list(re.finditer(r"\{", text))[-_MAX_BRACKETS:]:
        start = bracket.start()
        if start < read_until:
            continue
        key = re.search(r"(?i)\b([gh]\d+)[\"'*` ]*:[\s*`]*(?:json\s*)?$", text[max(start - 40, 0) : start])
        try:
            value, read_until = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            value = _loosely(text[start + 1 :])
        yield from ((start, found) for found in _in_value(value, key[1].lower() if key else None))


def _loosely(rest: str) -> dict[str, Any]:
    """The plain fields of an object that isn't JSON: single quotes, bare keys, a last comma, or a missing end."""
    match = re.match(_BODY, rest)
    body = match[0] if match else ""
    pairs = {key.lower(): double or single or bare.strip() for key, double, single, bare in re.findall(_PAIR, body)}
    if cut_off := re.search(r'"reason"\s*:\s*"([^"]*)$', body):
        pairs["reason"] = cut_off[1]
    # A size that was cut off, or lies beyond an inner object, must not become an order for everything.
    size_unread = "fraction" not in pairs and re.search(r"(?i)[\"']frac", body)
    return {} if size_unread or rest.startswith("{", len(body)) else pairs


def _in_value(value: object, named: str | None, depth: int = 0) -> Iterator[_Found]:
    if depth > 8:
        return
    if isinstance(value, list):
        for item in value:
            yield from _in_value(item, named, depth + 1)
    elif isinstance(value, dict):
        fields = {key.strip().lower(): item for key, item in value.items()}
        if (own := fields.get("robot", fields.get("id"))) is not None:
            named = str(own).strip().lower()
        action = next((fields[key] for key in _ACTION_KEYS if isinstance(fields.get(key), str)), None)
        if action is not None:
            yield named, fields | {"action": action}
            return
        for key, item in fields.items():
            is_robot = re.fullmatch(r"[gh]\d+", key)
            if is_robot and isinstance(item, str):
                yield key, {"action": item}
            else:
                yield from _in_value(item, key if is_robot else named, depth + 1)


def _ratio(value: object) -> float | None:
    """0.25, "0.25" or "25%". A bare 25 could be dollars or percent, so it is neither."""
    text = str(value).strip()
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return number if 0 <= number <= 1 else None


def _decision(robot: Robot, fields: dict[str, Any] | None, spanish: bool) -> Decision:
    action = _ACTIONS.get(fields["action"].strip(" .*").lower()) if fields else None
    if fields is None or action is None:
        return robot.skip(
            "La respuesta del modelo no trae una decisión para este robot."
            if spanish
            else "The model's reply held no decision for this robot."
        )
    reasons = (fields[key].strip() for key in _REASON_KEYS if isinstance(fields.get(key), str))
    reason = next(filter(None, reasons), "El modelo no dio un motivo." if spanish else "The model gave no reason.")
    forecast = _ratio(fields.get("forecast"))
    if action in ("hold", "skip"):
        return Decision(robot.id, action, reason, forecast=forecast)
    fraction = 1 if fields.get("fraction") is None else _ratio(fields["fraction"])
    # A size in some other unit must not become an order for everything.
    if fraction is None or (fields.get("fraction") is None and any(fields.get(key) for key in _OTHER_SIZE_KEYS)):
        return robot.skip(
            "El modelo dio un tamaño que no es una fracción entre 0 y 1."
            if spanish
            else "The model gave a size that is not a fraction from 0 to 1."
        )
    return (robot.buy if action == "buy" else robot.sell)(reason, fraction=fraction, forecast=forecast)
