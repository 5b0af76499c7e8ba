"""Eight renderings of a prompt with equal content: number format, field order and punctuation, each as is or not."""

import json
import re
from itertools import groupby

import msgspec

from app.machines.models.asks import Message, Request

COUNT = 8
_NUMBERS, _ORDER, _PUNCTUATION = 1, 2, 4
_DECIMAL = re.compile(r"(?<![\w.:,])\d+(?:,\d{3})*\.\d+(?!\w|[.,]\d)")
_FIELD = re.compile(r"(?!\s|\d+[.)] )[^:]{1,100}: +\S")  # an indented or numbered line has a place to keep
_CODE = re.compile(r'[{}\[\]"`]')  # such a line may be JSON, or show the form of the answer


def names() -> list[str]:
    parts = (_NUMBERS, "numbers"), (_ORDER, "order"), (_PUNCTUATION, "punctuation")
    return [" + ".join(name for bit, name in parts if style & bit) or "as written" for style in range(COUNT)]


def rendered(request: Request, style: int) -> Request:
    """What the model itself said earlier in the conversation is left alone."""
    messages = (m if m.role == "assistant" else Message(m.role, render(m.content, style)) for m in request.messages)
    return msgspec.structs.replace(request, messages=tuple(messages))


def render(text: str, style: int) -> str:
    if style & (_ORDER | _PUNCTUATION):
        text = _as_json(text, style) or _as_lines(text, style)
    if style & _NUMBERS:
        text = re.sub(r"(?<=\d)%", " percent", _DECIMAL.sub(r"\g<0>0", text))
    return text


def _as_json(text: str, style: int) -> str | None:
    try:
        value = json.loads(text, object_pairs_hook=lambda pairs: dict(pairs[:: -1 if style & _ORDER else 1]))
    except (ValueError, RecursionError):
        return None
    indented = ("\n" in text.strip()) != bool(style & _PUNCTUATION)
    return json.dumps(value, ensure_ascii=False, indent=2 if indented else None)


def _as_lines(text: str, style: int) -> str:
    lines = []
    for are_fields, group in groupby(
        text.split("\n"), lambda line: bool(_FIELD.match(line)) and not _CODE.search(line)
    ):
        block = list(group)
        # A label that comes twice belongs to two records, and then the order carries meaning.
        labelled = are_fields and len({line.partition(":")[0] for line in block}) == len(block)
        lines += block[::-1] if labelled and style & _ORDER else block
    if style & _PUNCTUATION:
        lines = [line if _CODE.search(line) else line.replace(": ", " = ").replace(", ", "; ") for line in lines]
    return "\n".join(lines)
