"""What the league says to a machine: protocol 1, one JSON object a line. See `docs/reference/protocol.md`."""

from collections.abc import Mapping

import msgspec

from app.machines.base import History
from app.rules.births import has_earned, may_breed
from app.rules.book import HOUR, Rules
from app.rules.decisions import machine_seed
from app.rules.money import plain
from app.rules.records import Candle
from app.rules.season import Machine, Robot, Season

PROTOCOL = 1
END = b'{"type":"end"}\n'

_ACCOUNTS = msgspec.json.Encoder(decimal_format=plain)
_CANDLES = msgspec.json.Encoder(decimal_format="number")

_Account = tuple[Robot, str, bool]  # with its fixed fields as JSON, and whether it has earned a child
_last_accounts: dict[str, tuple[dict[str, Robot], Rules, list[_Account]]] = {}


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
    model = season.entrant(name).model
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
            "guest": name in season.guests,
            "history": history,
        }
    )


def answer(text: str | None, error: str | None, *, cut_off: bool = False) -> bytes:
    said = {"text": text} if error is None else {"error": error}
    return line({"type": "answer", **said} | ({"cut_off": True} if cut_off else {}))


def hour(season: Season, name: str, candles: msgspec.Raw, *, with_progress: bool = False) -> bytes:
    """For a season that has just had its reading."""
    if name in season.guests:
        return line({"type": "hour", "time": season.hour, "candles": candles, "robots": [], "results": []})
    machine, values, robots = season.machines[name], season.values[name], []
    for robot, account, earned in _accounts(machine, season.rules):
        breeds = "true" if earned and may_breed(season, machine, robot) else "false"
        robots.append(f'{account},"value":"{plain(values[robot.id])}","may_breed":{breeds}}}')
    told = msgspec.Raw(f"[{','.join(robots)}]".encode())
    message = {"type": "hour", "time": season.hour, "candles": candles, "robots": told, "results": machine.results}
    return line(message | {"progress": _progress(season, machine)} if with_progress else message)


def _progress(season: Season, machine: Machine) -> dict[str, object]:
    return {
        "day": season.day_of(season.hour),
        "hours_left": (season.end - season.hour) // HOUR,
        "value": machine.value,
        "peak": machine.peak,
        "benchmark": season.benchmark_value,
        "fees": machine.fees,
        "closed_trades": machine.trades.closed,
        "won": machine.trades.won,
        "lost": machine.trades.lost,
        "max_drawdown": float(machine.drawdown.share),
    }


def _accounts(machine: Machine, rules: Rules) -> list[_Account]:
    """Most hours change no robot, and the fold then keeps the very same dict. The other hours keep most robots."""
    last = _last_accounts.get(machine.name)
    if last is None or last[0] is not machine.robots or last[1] is not rules:
        known = {id(account[0]): account for account in last[2]} if last and last[1] is rules else {}
        living = (robot for robot in machine.robots.values() if robot.status != "dead")
        accounts = [known.get(id(robot)) or (robot, _fixed_fields(robot), has_earned(robot, rules)) for robot in living]
        last = _last_accounts[machine.name] = machine.robots, rules, accounts
    return last[2]


def _fixed_fields(robot: Robot) -> str:
    """Those that change only when the robot does. The object is left open."""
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
        "proceeds": robot.proceeds,
        "opened_at": robot.opened_at,
        "closed_trades": robot.trades.closed,
        "profit_factor": robot.trades.profit_factor,
        "probation": robot.probation,
    }
    return _ACCOUNTS.encode(fields)[:-1].decode()
