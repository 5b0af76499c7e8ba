"""Splitting a reply into the shapes that are understood, JSON and lines such as `g1: buy`, and the prose between."""

import re
from collections.abc import Sequence
from typing import Any

from league_sdk._reply_json import CutText, Fields, NotJson, parse
from league_sdk._reply_words import ACTIONS, is_courtesy

_MAX_BRACKETS = 500
_NAMES = {
    "action": "action decision acción accion decisión",
    "fraction": "fraction fracción fraccion",
    "reason": "reason reasoning rationale explanation razón razon motivo",
    "forecast": "forecast pronóstico",
    "confidence": "confidence confianza",
    "robot": "robot id robot_id",
    "coin": "coin symbol asset pair ticker moneda",
    "breed": "breed",
    "note": "note notes nota",
}
FIELDS = {name: field for field, names in _NAMES.items() for name in names.split()}
_WRAPPERS = ("decisions", "decisiones", "decision", "robots", "actions", "orders", "answer", "response", "result")

_BULLET = r"[ \t*#`-]{0,6}(?:\d{1,2}[.)] )?[ *`]{0,4}"
_COLON = r"[ *`]{0,4}(?:->|[:=→–—-])[ *`\"]{0,6}"
_ORDER = (
    rf"(?i)(?P<action>{'|'.join(ACTIONS)})"
    r"[*`\"]{0,3}(?: \$?(?P<coin>(?-i:[A-Z]{2,10}(?:[-/]USD[TC]?)?|Bitcoin)))?"
    r"(?: (?P<size>\d{1,3}(?:\.\d+)? ?%|0?\.\d+|all|everything|todo)"
    r"(?: of (?:the |my |its )?(?P<of>cash|position|holding))?)?"
    r"(?:[.!]?\s*|(?:[.,;:]| [-–—]|—| (?=because|porque|\()) ?(?P<words>.*))"
)


class Statement:
    """One place where a reply decides for a robot."""

    def __init__(self, robot: str | None) -> None:
        self.robot = robot
        self.fields: list[tuple[str, Any]] = []  # under the names of `_NAMES`; any other is unknown
        self.words = ""  # that followed the action on its line
        self.cut_at: str | None = None

    def all(self, field: str) -> list[Any]:
        return [value for name, value in self.fields if name == field and value is not None]


class Shapes:
    def __init__(self, text: str, ids: Sequence[str]) -> None:
        self.statements: list[Statement] = []
        self.preamble = ""
        self.reasons: list[str] = []  # given for the reply as a whole
        self.note: str | None = None
        self.stray = False  # after the first decision, or around one in JSON, stands something that isn't understood
        self.cut_off = False
        self._id = "|".join([*map(re.escape, ids), r"[gh]\d+"])
        self._named: str | None = None  # by a heading, for the decision that follows
        self._open: Statement | None = None  # in lines, so that further lines may add fields
        self._read(text)

    def _read(self, text: str) -> None:
        done = 0
        for count, bracket in enumerate(re.finditer(r"(?:\[\s*)?\{", text)):
            if count > _MAX_BRACKETS:
                self.stray = True
                return
            if bracket.start() < done:
                continue
            try:
                value, end = parse(text, bracket.start())
            except NotJson:
                continue
            if self._decides(value):
                self._lines(text[done : bracket.start()])
                self._value(value, self._named)
                done, self._named, self._open = end, None, None
        self._lines(text[done:])
        self.stray |= self._named is not None

    def _decides(self, value: Any) -> bool:
        if isinstance(value, Fields):
            return any(FIELDS.get(key) == "action" or self._is_id(key) or self._decides(part) for key, part in value)
        return isinstance(value, list) and any(map(self._decides, value))

    def _is_id(self, word: str) -> bool:
        return re.fullmatch(self._id, word) is not None

    def _value(self, value: Any, robot: str | None) -> None:
        if isinstance(value, Fields):
            self._object(value, robot)
        elif isinstance(value, list):
            for item in value:
                self._value(item, robot)
        elif robot and isinstance(value, str):
            self._order(robot, "" if isinstance(value, CutText) else value)
        else:
            self.stray = True

    def _object(self, fields: Fields, robot: str | None) -> None:
        self.cut_off |= fields.cut_at is not None
        has_action = any(FIELDS.get(key) == "action" and not isinstance(value, list) for key, value in fields)
        if has_action or robot:
            statement = Statement(robot)
            statement.fields = [(FIELDS.get(key, key), value) for key, value in fields]
            statement.cut_at = fields.cut_at
            self.statements.append(statement)
            self.stray |= any(self._is_id(key) or self._decides(value) for key, value in fields)
            return
        for key, value in fields:
            if self._is_id(key) or key in _WRAPPERS:
                self._value(value, None if key in _WRAPPERS else key)
            elif not self._remark(FIELDS.get(key), value):
                self.stray = True

    def _remark(self, field: str | None, value: Any) -> bool:
        if field == "note" and isinstance(value, str | None):
            self.note = value
        elif field == "reason" and isinstance(value, str):
            self.reasons.append(value)
        else:
            return False
        return True

    def _lines(self, text: str) -> None:
        for line in text.split("\n"):
            if self._line(line.strip()):
                continue
            if not self.statements:
                self.preamble += f"{line}\n"
            elif not is_courtesy(line):
                self.stray = True

    def _line(self, line: str) -> bool:
        """Whether it is a heading, a decision or a field."""
        robot = rf"(?:robot{_COLON}|robot )?(?P<robot>{self._id})[*`\"]{{0,2}}(?: \((?P<coin>[\w/-]{{2,24}})\))?"
        if named := re.fullmatch(rf"(?i){_BULLET}{robot}(?:{_COLON}(?P<rest>.*)|[ *`]*)", line):
            if is_courtesy(named["rest"] or ""):
                self.stray |= self._named is not None
                self._named, self._open = named["robot"].lower(), None
            else:
                self._order(named["robot"].lower(), named["rest"]).fields.append(("coin", named["coin"]))
            return True
        label = re.fullmatch(rf"(?i){_BULLET}(?:final )?(\w{{1,12}}){_COLON}(\S.*)", line)
        field = label and FIELDS.get(label[1].lower(), "action" if label[1].lower() == "answer" else None)
        if label is None or field is None or is_courtesy(label[2]):
            return False
        if field == "action":
            self._order(self._named, label[2])
            self._named = None
        elif self._open and field != "note":
            self._open.fields.append((field, label[2].strip(" *`")))
        else:
            return self._remark(field, label[2])
        return True

    def _order(self, robot: str | None, text: str) -> Statement:
        """Text that is no order in the known form still counts, as an action that can't be read."""
        statement = self._open = Statement(robot)
        if order := re.fullmatch(_ORDER, text.strip(" *`")):
            size = "1" if (order["size"] or "").isalpha() else order["size"]
            statement.fields = [("action", order["action"]), ("coin", order["coin"])]
            if size:  # a buy spends a share of the cash, and a sale sells one of the holding
                fits = not order["of"] or (order["of"].lower() == "cash") == (ACTIONS[order["action"].lower()] == "buy")
                statement.fields.append(("fraction", size if fits else None))
            statement.words = order["words"] or ""
        self.statements.append(statement)
        return statement
