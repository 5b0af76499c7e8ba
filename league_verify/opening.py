"""A season's first entry, and the rules that it fixes."""

import json
from contextlib import suppress
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

from league_verify.amounts import down
from league_verify.encoding import (
    DAY,
    HOUR,
    Entry,
    Shape,
    integer,
    is_decimal,
    is_hash,
    is_text,
    is_time,
    list_of,
    matching,
    misfit,
    one_of,
    optional,
    record,
    seconds_of,
)
from league_verify.faults import Fault, UsageError, shown
from league_verify.notes import Checkpoint, Key, NoteError, open_checkpoint, parse_key

FORMAT = 2
"""The latest. It only adds to format 1."""


@dataclass(frozen=True, slots=True)
class Rules:
    """The defaults are the standard rules."""

    stake: Decimal = Decimal("500")
    desk_shares: tuple[Decimal, ...] = (Decimal("0.4"), Decimal("0.2"), Decimal("0.2"), Decimal("0.2"))
    guardian_coin: str = "BTC-USD"
    max_machines: int = 50
    reading_by_seconds: int = 120
    answers_by_seconds: int = 240
    seal_by_seconds: int = 300
    fills_from_seconds: int = 600
    fills_until_seconds: int = 900
    max_spread: Decimal = Decimal("0.02")
    max_sit_out_hours: int = 24
    fee: Decimal = Decimal("0.006")
    minimum_order: Decimal = Decimal("5")
    max_reason_characters: int = 500
    death_loss: Decimal = Decimal("0.15")
    cooling_loss: Decimal = Decimal("0.08")
    cooling_hours: int = 24
    breed_trades: int = 10
    breed_profit_factor: Decimal = Decimal("1.5")
    births_per_day: int = 1
    probation_cap: Decimal = Decimal("25")
    child_share: Decimal = Decimal("0.5")
    minimum_child_stake: Decimal = Decimal("10")
    days: int = 90
    closing_tries: int = 24
    points: tuple[int, ...] = (10, 7, 5, 3, 1)
    gate_margin: Decimal = Decimal("0.01")
    gate_trades: int = 60
    gate_profit_factor: Decimal = Decimal("1.3")
    gate_drawdown: Decimal = Decimal("0.15")
    replay_spread: Decimal = Decimal("0.0004")
    mirror_coverage: Decimal = Decimal("0.95")
    mirror_rehearsal_hours: int = 24
    mirror_total_loss: Decimal = Decimal("0.5")
    mirror_daily_loss: Decimal = Decimal("0.1")
    mirror_buy_delay_seconds: int = 1800
    mirror_quote_silence_seconds: int = 300


STANDARD = {field.name: field.default for field in fields(Rules)}


@dataclass(frozen=True, slots=True)
class Opening:
    format: int
    season: int
    mode: str
    key: Key
    rules: Rules
    start: int
    coins: frozenset[str]
    machines: tuple[str, ...]
    paces: dict[str, int]  # each machine's `every_hours`
    venue: str
    authorities: dict[str, list[str]]
    previous: Checkpoint | None
    previous_ending: str | None

    @property
    def end(self) -> int:
        return self.start + self.rules.days * DAY

    @property
    def league(self) -> str:
        return self.key.name.rpartition("/")[0]

    @property
    def on_the_clock(self) -> bool:
        return self.mode in ("live", "trial")


_is_coin = matching(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")
_is_machine_name = _is_coin
_is_pace = integer(1, 168)


def is_entrant(value: Any) -> bool:
    """Its other fields play no part in the rules."""
    is_named = type(value) is dict and not misfit(value, {"name": _is_machine_name, "hash": is_hash})
    return is_named and bool(_is_pace(value.get("every_hours", 1)))


_OPENING_SHAPES: dict[str, Shape] = {
    "format": integer(),
    "kind": one_of("season_open"),
    "seq": integer(0, 0),
    "season": integer(1),
    "mode": one_of("live", "trial", "replay", "synthetic"),
    "origin": is_text,
    "key": matching(r".{1,1000}"),
    "rules": lambda value: type(value) is dict,
    "start": lambda value: is_time(value) and seconds_of(value) % HOUR == 0 and value < "2900",
    "coins": list_of(_is_coin, 1, 50),
    "machines": list_of(is_entrant),
    "venue": matching(r".{1,300}"),
    "seed": integer(),
    "language": is_text,
    "address": optional(is_text),
    "authorities": list_of(record(url=is_text, roots=list_of(is_text, most=100)), most=100),
    "previous": optional(
        record(season=integer(1), checkpoint=is_text, ending=one_of("closed", "stopped", "abandoned"))
    ),
}
_RULE_SHAPES: dict[str, Shape] = {
    name: is_decimal if isinstance(value, Decimal) else integer() for name, value in STANDARD.items()
} | {
    "desk_shares": list_of(is_decimal, 1, 50),
    "guardian_coin": _is_coin,
    "points": list_of(integer(), most=1000),
    "days": integer(1, 3660),
    "closing_tries": integer(1),
    "max_reason_characters": integer(1, 100_000),
}


def require_known_format(first_line: bytes) -> None:
    """A later format may break any rule of this one, so nothing but its number is relied on."""
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        if type(number := json.loads(first_line)["format"]) is int and number > FORMAT:
            raise UsageError(
                f"This ledger is in format {shown(number)}, and this verifier knows only up to format {FORMAT}: "
                "upgrade the verifier. This says nothing about the season."
            )


def read_opening(entry: Entry) -> Opening:
    if entry.get("kind") == "season_open" and entry.get("format") not in range(1, FORMAT + 1):
        found = shown(entry.get("format"))
        raise Fault("format", 0, f"the ledger is in format {found}, and this verifier knows only 1 to {FORMAT}")
    _check_fields(entry, _OPENING_SHAPES, "the first entry")
    _check_fields(entry["rules"], _RULE_SHAPES, "its rules")
    rules = Rules(**{name: _rule_value(value, STANDARD[name]) for name, value in entry["rules"].items()})
    names, coins, season = [one["name"] for one in entry["machines"]], entry["coins"], entry["season"]
    try:
        key = parse_key(entry["key"])
    except NoteError as error:
        raise Fault("key", 0, f"the ledger's key is unusable: {error}") from None
    league, _, number = key.name.rpartition("/")
    for holds, otherwise in (
        (key.name == entry["origin"], "the key is not named after the origin"),
        (league and number == str(season), "the origin is not the league's id and the season's number"),
        (names == sorted(set(names)), "the machines are not sorted by name, each once"),
        (1 <= len(names) <= min(rules.max_machines, 1000), "there are too many machines, or none"),
        (len(set(coins)) == len(coins), "a coin is listed twice"),
        (rules.guardian_coin in coins, "the guardians' coin is not on the list"),
        (rules.stake > 0 and rules.stake == down(rules.stake), "the stake is not an amount of money"),
        (sum(rules.desk_shares) == 1, "the desks' shares do not add up to the stake"),
        (rules.fee < 1 and rules.child_share <= 1 and rules.replay_spread < 2, "a share is more than the whole"),
        (rules.seal_by_seconds < rules.fills_from_seconds, "the rules let the seal come after the fill price"),
        (rules.fills_from_seconds < rules.fills_until_seconds <= HOUR, "the fills have no window within the hour"),
    ):
        if not holds:
            raise Fault("opening", 0, otherwise)
    previous = entry["previous"]
    return Opening(
        format=entry["format"],
        season=season,
        mode=entry["mode"],
        key=key,
        rules=rules,
        start=seconds_of(entry["start"]),
        coins=frozenset(coins),
        machines=tuple(names),
        paces={one["name"]: one.get("every_hours", 1) for one in entry["machines"]},
        venue=entry["venue"],
        authorities={one["url"]: one["roots"] for one in entry["authorities"]},
        previous=previous and _previous_checkpoint(previous, season, key.named(f"{league}/{previous['season']}")),
        previous_ending=previous and previous["ending"],
    )


def changed_rules(rules: Rules) -> dict[str, dict[str, Any]]:
    """Those that are not the standard ones, as JSON."""
    return {
        name: {"value": _rule_json(getattr(rules, name)), "standard": _rule_json(standard)}
        for name, standard in STANDARD.items()
        if getattr(rules, name) != standard
    }


def _check_fields(value: Entry, shapes: dict[str, Shape], what: str) -> None:
    if name := misfit(value, shapes):
        raise Fault("opening", 0, f"in {what}, {name} cannot be {shown(value[name]) if name in value else 'left out'}")
    if extra := value.keys() - shapes.keys():
        raise Fault("opening", 0, f"in {what}, {shown(min(extra))} is unknown")


def _previous_checkpoint(previous: Entry, season: int, key: Key) -> Checkpoint:
    if previous["season"] >= season:
        raise Fault("opening", 0, "the previous season is not an earlier one")
    try:
        return open_checkpoint(previous["checkpoint"], key)
    except NoteError as error:
        raise Fault("opening", 0, f"the previous season's checkpoint does not open: {error}") from None


def _rule_value(value: Any, standard: Any) -> Any:
    if isinstance(standard, tuple):
        return tuple(_rule_value(one, standard[0]) for one in value)
    return Decimal(value) if isinstance(standard, Decimal) else value


def _rule_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_rule_json(one) for one in value]
    return f"{value:f}" if isinstance(value, Decimal) else value
