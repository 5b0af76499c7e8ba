"""What the league says to a machine: protocol 1, one JSON object a line. See `docs/machines.md`."""

from collections.abc import Mapping
from functools import lru_cache

import msgspec

from app.machines.base import History
from app.rules.births import may_breed
from app.rules.decisions import machine_seed
from app.rules.money import plain
from app.rules.records import Candle
from app.rules.season import Robot, Season

PROTOCOL = 1
END = b'{"type":"end"}\n'

_ACCOUNTS = msgspec.json.Encoder(decimal_format=plain)
_CANDLES = msgspec.json.Encoder(decimal_format="number")


def _row(opened: int, candle: Candle) -> tuple[object, ...]:
    return opened, candle.open, candle.high, candle.low, candle.close, candle.volume


def history_part(history: History) -> msgspec.Raw:
    rows = {coin: [_row(*item) for item in series.items()] for coin, series in history.items()}
    return msgspec.Raw(_CANDLES.encode(rows))


def candles_part(season: Season, candles: Mapping[str, Candle]) -> msgspec.Raw:
    opened = int(season.hour.timestamp()) - 3600
    return msgspec.Raw(_CANDLES.encode({coin: _row(opened, candle) for coin, candle in candles.items()}))


def line(message: Mapping[str, object]) -> bytes:
    return _ACCOUNTS.encode(message) + b"\n"


def start(season: Season, name: str, history: msgspec.Raw) -> bytes:
    opening = season.opening
    model = next(entrant.model for entrant in opening.machines if entrant.name == name)
    return line(
        {
            "type": "start",
            "protocol": PROTOCOL,
            "machine": name,
            "seed": machine_seed(opening.seed, name),
            "rules": opening.rules,
            "coins": opening.coins,
            "language": opening.language,
            "model": model and {"name": model.name},
            "history": history,
        }
    )


def answer(text: str | None, error: str | None) -> bytes:
    return line({"type": "answer", "text": text} if error is None else {"type": "answer", "error": error})


def hour(season: Season, name: str, candles: msgspec.Raw) -> bytes:
    """For a season that has just had its reading."""
    machine, values = season.machines[name], season.values[name]
    robots = []
    for robot in machine.robots.values():
        if robot.status != "dead":
            value, breeds = plain(values[robot.id]).encode(), b"true" if may_breed(season, machine, robot) else b"false"
            robots.append(msgspec.Raw(b'%s,"value":"%s","may_breed":%s}' % (_account(robot), value, breeds)))
    return line({"type": "hour", "time": season.hour, "candles": candles, "robots": robots, "results": machine.results})


@lru_cache(maxsize=1024)
def _account(robot: Robot) -> bytes:
    """The fields that change only when the robot does, which most hours it doesn't. The object is left open."""
    fields = {
        "id": robot.id,
        "desk": robot.desk,
        "coin": robot.coin,
        "parent": robot.parent,
        "status": robot.status,
        "cash": robot.cash,
        "quantity": robot.quantity,
        "baseline": robot.baseline,
        "cost": robot.cost,
        "opened_at": robot.opened_at,
        "closed_trades": robot.trades.closed,
        "profit_factor": robot.trades.profit_factor,
        "probation": robot.probation,
    }
    return _ACCOUNTS.encode(fields)[:-1]
