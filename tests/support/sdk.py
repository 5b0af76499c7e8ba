"""Protocol messages written out by hand, for driving an SDK machine without a referee."""

from datetime import timedelta

from app.system.clock import iso
from league_sdk import Robot
from tests.support.seasons import BTC, START

FIRST = int(START.timestamp()) - 3600
RULES = {"fee": "0.006", "minimum_order": "5", "stake": "500", "gate_drawdown": "0.15"}


def account(id="g1", **changes):
    return {
        "id": id,
        "desk": 1,
        "coin": BTC,
        "parent": None,
        "status": "active",
        "cash": "200",
        "quantity": "0",
        "value": "200",
        "baseline": "200",
        "cost": "0",
        "opened_at": None,
        "closed_trades": 0,
        "profit_factor": None,
        "probation": False,
        "may_breed": False,
    } | changes


def robot(id="g1", **changes):
    return Robot(account(id, **changes), START)


def row(hour, close=100):
    return [FIRST + 3600 * hour, close, close, close, close, 1]


def start(before=0, candles=3, coins=(BTC,), **changes):
    """With the `candles` that come before hour number `before`."""
    history = {coin: [row(hour) for hour in range(before - candles, before)] for coin in coins}
    message = {"type": "start", "protocol": 1, "machine": "a", "seed": 7, "rules": RULES, "coins": [*coins]}
    return message | {"history": history} | changes


def hour(number=0, robots=None, coins=(BTC,), results=()):
    return {
        "type": "hour",
        "time": iso(START + timedelta(hours=number)),
        "candles": {coin: row(number) for coin in coins},
        "robots": robots or [account()],
        "results": [*results],
    }


def started(machine, message=None, model=None):
    machine.answer_start(message or start(), model, None)
    return lambda *arguments, **options: machine.answer_hour(hour(*arguments, **options))["decisions"]
