"""The small language that a forged strategy is written in. It is data: nothing in it is ever run as code."""

import json
import math
import re
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

MAX_CHARACTERS = 100_000


class Indicator(NamedTuple):
    meaning: str
    low: float
    high: float


# All are scale-free, so that a hunter can play its parent's rules on another coin.
INDICATORS = {
    "change": Indicator("the price's change over the hours, in percent", -90, 500),
    "mean_gap": Indicator("how far the price is above its mean, in percent", -90, 500),
    "trend": Indicator("how far the average of a quarter of the hours is above that of all, in percent", -50, 100),
    "rsi": Indicator("the relative strength index", 0, 100),
    "zscore": Indicator("how many deviations the price is above its mean", -6, 6),
    "range_position": Indicator("where the price is between its low (0) and its high (100)", 0, 100),
    "volatility": Indicator("the deviation of hourly returns, in percent; about 0.5 for Bitcoin", 0, 20),
    "volume_ratio": Indicator("the last hour's volume over its mean", 0, 50),
}


class Invalid(ValueError):
    """Worded so that the strategy's designer, a model or a person, can correct it."""


class _Part(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Rule(_Part, frozen=True, kw_only=True):
    indicator: str
    hours: Annotated[int, Meta(ge=2, le=720)]
    test: Literal["above", "below", "crosses_above", "crosses_below"] = msgspec.field(name="is")
    value: float

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "indicator", self.indicator.strip().lower())
        known = INDICATORS.get(self.indicator)
        if known is None:
            raise ValueError(f"`indicator` must be one of {', '.join(INDICATORS)}")
        if not known.low < self.value < known.high:
            raise ValueError(f"a `value` for {self.indicator} must be between {known.low:g} and {known.high:g}")


class Desk(_Part, frozen=True, kw_only=True):
    buy: Annotated[tuple[Rule, ...], Meta(min_length=1, max_length=4)]
    sell: Annotated[tuple[Rule, ...], Meta(max_length=4)]
    stake_percent: Annotated[int, Meta(ge=25, le=100)]
    stop_loss_percent: Annotated[float, Meta(ge=2, le=50)]  # a trade starts 1.2% down
    take_profit_percent: Annotated[float, Meta(ge=1, le=100)]
    max_hours: Annotated[int, Meta(ge=1, le=2160)]

    def __post_init__(self) -> None:
        for rule in self.buy:
            floors = (r.value for r in self.buy if _same_series(r, rule) and r.test.endswith("above"))
            if rule.test.endswith("below") and max(floors, default=-math.inf) >= rule.value:
                raise ValueError(f"the `buy` rules on {rule.indicator} can never hold together")
        if set(self.buy) & set(self.sell):
            raise ValueError("the same rule is under both `buy` and `sell`")


class Strategy(_Part, frozen=True, kw_only=True):
    version: Literal[1] = 1
    summary: Annotated[str, Meta(min_length=1, max_length=500)]
    desks: Annotated[tuple[Desk, ...], Meta(min_length=1, max_length=4)]

    @property
    def lookback_hours(self) -> int:
        return max(rule.hours for desk in self.desks for rule in (*desk.buy, *desk.sell))

    def __post_init__(self) -> None:
        self.summary.encode()  # half a surrogate pair can't be stored
        if len({frozenset(desk.buy) for desk in self.desks}) < len(self.desks):
            raise ValueError("two desks have the same `buy` rules, and would copy each other")


def _same_series(one: Rule, other: Rule) -> bool:
    return (one.indicator, one.hours) == (other.indicator, other.hours)


def parse(text: str) -> Strategy:
    """The last JSON object with `desks` in `text`, which may be a chatty reply."""
    if len(text) > MAX_CHARACTERS:
        raise Invalid(f"it is over the limit of {MAX_CHARACTERS} characters")
    text, found = re.split(r"(?i)</think(?:ing)?>", text)[-1], None
    problem, furthest = "it holds no JSON object with `desks`", -1
    for start in re.finditer(r'\{\s*"\w+"\s*:', text):
        try:
            value, _ = json.JSONDecoder().raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            if error.pos > furthest:
                problem, furthest = f"it is not whole JSON: {error}", error.pos
        except (ValueError, RecursionError):
            break
        else:
            found = value if "desks" in value else found
    if found is None:
        raise Invalid(problem)
    try:
        return msgspec.convert(found, Strategy, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Invalid(str(error).replace("`$.", "`")) from None


def schema() -> dict[str, Any]:
    """Shapes and names only, inlined: providers differ over references and ranges. `parse` checks the rest."""

    def closed(**properties: object) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    whole, number = {"type": "integer"}, {"type": "number"}
    tests = {"is": {"type": "string", "enum": ["above", "below", "crosses_above", "crosses_below"]}}
    rule = closed(indicator={"type": "string", "enum": [*INDICATORS]}, hours=whole, **tests, value=number)
    rules = {"type": "array", "items": rule}
    limits = {"stop_loss_percent": number, "take_profit_percent": number, "max_hours": whole}
    desk = closed(buy=rules, sell=rules, stake_percent=whole, **limits)
    return closed(summary={"type": "string"}, desks={"type": "array", "items": desk})
