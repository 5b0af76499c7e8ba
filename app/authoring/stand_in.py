"""What answers for a machine's model while it is checked. It costs nothing, and answers alike in every run."""

import json
from random import Random
from typing import Any

from app.machines.models.asks import Ask, Completion, Outcome, outcome
from app.rules.records import Model

STAND_IN = Model(provider="none", name="stand-in")
_MAX_VALUES = 10_000  # of one answer: a schema may refer to itself


class StandIn:
    def __init__(self) -> None:
        self.asked = False

    def answer(self, ask: Ask) -> Outcome:
        self.asked, schema = True, ask.request.schema
        try:
            text = "hold" if schema is None else json.dumps(example(schema, Random(f"{ask.hour} {ask.number}")))
        except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError):
            return outcome(ask, Completion(error="the stand-in can't read this `schema`"))
        return outcome(ask, Completion(text=text))


def example(whole: dict[str, Any], random: Random) -> object:
    """A value that fits the JSON schema, as far as the keywords that providers enforce."""
    values = 0

    def fill(schema: dict[str, Any]) -> object:
        nonlocal values
        if (values := values + 1) > _MAX_VALUES:
            raise ValueError("too large")
        if "$ref" in schema:
            target = whole
            for name in schema["$ref"].split("/")[1:]:
                target = target[name]
            return fill(target)
        if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf", [])[:1]:
            return fill(random.choice(choices))
        if "const" in schema:
            return schema["const"]
        if "enum" in schema and schema.get("type") == "number":
            return max(schema["enum"])  # ever smaller orders would be refused, through no fault of the machine's
        if "enum" in schema:
            return random.choice(schema["enum"])
        kind = random.choice(schema["type"]) if isinstance(schema.get("type"), list) else schema.get("type")
        if kind == "null":
            return None
        if kind == "object" or "properties" in schema:
            return {name: fill(part) for name, part in schema.get("properties", {}).items()}
        if kind == "array" or "items" in schema:
            return [fill(schema.get("items", {})) for _ in range(max(schema.get("minItems", 1), 1))]
        if kind == "integer":
            return int(_within(schema, 1) // 1)
        return _within(schema, 0.5) if kind == "number" else True if kind == "boolean" else "A stand-in chose this."

    return fill(whole)


def _within(schema: dict[str, Any], usual: float) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    if low is not None and high is not None:
        return float(low + high) / 2
    if low is not None and low >= usual:
        return float(low + 1)
    return float(high - 1) if high is not None and high <= usual else usual
