"""An hour's first step: the reading or the gap, and the brakes."""

from decimal import Decimal
from operator import itemgetter

from league_verify.accounts import Machine, Season
from league_verify.amounts import ZERO, money
from league_verify.cursor import Cursor
from league_verify.encoding import HOUR, Entry, is_decimal, is_time, map_of, one_of, record, seconds_of
from league_verify.faults import Fault, shown

_PRICES = itemgetter("open", "high", "low", "close")
_is_candle = record(open=is_decimal, high=is_decimal, low=is_decimal, close=is_decimal, volume=is_decimal)
_READING_SHAPES = {
    "at": is_time,
    "candles": map_of(_is_candle),
    "values": lambda value: True,  # these two are checked once the candles are in
    "benchmark": lambda value: True,
}


def require_time(entry: Entry, season: Season, within_seconds: int) -> int:
    """The entry's `at`, which must come that soon after the candle's close."""
    at = seconds_of(entry["at"])
    if not season.hour <= at <= season.hour + within_seconds:
        late = f"is timed {entry['at']}, not within {within_seconds} seconds after {entry['hour']}"
        raise Fault("timing", entry["seq"], f"the {entry['kind']} {late}")
    return at


def play_gap(cursor: Cursor, season: Season) -> Entry:
    gap = cursor.take("gap", {"cause": one_of("no_candles", "missed")})
    if season.hour == season.opening.start:
        raise Fault("reading", gap["seq"], "the season starts with a gap")
    season.candles = {}
    season.mishaps["gaps"] += 1
    return gap


def play_reading(cursor: Cursor, season: Season) -> Entry:
    reading = cursor.take("reading", _READING_SHAPES)
    require_time(reading, season, season.rules.reading_by_seconds)
    season.candles = reading["candles"]
    for coin, candle in season.candles.items():
        opened, high, low, close = map(Decimal, _PRICES(candle))
        if coin not in season.opening.coins or not (opened and close and 0 < low <= high):
            raise Fault("reading", reading["seq"], f"the candle of {shown(coin)} is unsound, or not of a listed coin")
        season.closes[coin] = close
    if not season.candles or season.rules.guardian_coin not in season.closes:
        raise Fault("reading", reading["seq"], "the reading lacks a candle that it needs")
    values = {}
    for machine in season.machines:
        worth = {
            robot.id: season.value_of(robot)
            for robot in machine.robots.values()
            if robot.status != "dead" or robot.unsettled
        }
        machine.mark(sum(worth.values(), ZERO))
        values[machine.name] = {robot: money(value) for robot, value in worth.items()}
    season.benchmark_value = season.value_of(season.benchmark)
    if reading["values"] != values:
        cursor.require_same(reading, "values", values)
    cursor.require_same(reading, "benchmark", money(season.benchmark_value))
    return reading


def play_brakes(cursor: Cursor, season: Season, machine: Machine) -> None:
    rules = season.rules
    for robot in machine.robots.values():
        if robot.status == "active":
            value = season.value_of(robot)
            if value <= (1 - (rules.death_loss if robot.hunter else rules.cooling_loss)) * robot.baseline:
                kind, robot.status = ("death", "dead") if robot.hunter else ("brake", "cooling")
                cursor.take(
                    kind, machine=machine.name, robot=robot.id, value=money(value), baseline=money(robot.baseline)
                )
                robot.unsettled, robot.cools_until = True, season.hour + rules.cooling_hours * HOUR
                season.note_event(kind + "s", machine, robot)
        elif robot.status == "cooling" and not robot.quantity and season.hour >= robot.cools_until:
            cursor.take("resume", machine=machine.name, robot=robot.id)
            robot.status = "active"
    cursor.forbid(machine.name, ("brake", "death", "resume"))
