"""For a machine's unit tests. They need no league, and no candles but those that a test writes.

history = make_history([100] * 48 + [90])
machine = start_machine(Dips, history, hours=24)
assert machine.decide(make_robot(), history).action == "buy"
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from league_sdk._history import MAX_HOURS, History
from league_sdk._indicators import Candle
from league_sdk._machine import Machine
from league_sdk._parameters import Value, with_values
from league_sdk._predictions import predictions_as_sent
from league_sdk._robot import Robot
from league_sdk._wire import FunctionChannel

__all__ = ["NOW", "make_history", "make_robot", "predictions_of", "start_machine"]

NOW = datetime(2025, 1, 1, tzinfo=UTC)
"""When a made history's last candle closes."""

_BITCOIN = "BTC-USD"
_RULES = {
    "stake": "500",
    "fee": "0.006",
    "minimum_order": "5",
    "days": 90,
    "guardian_coin": _BITCOIN,
    "cooling_loss": "0.08",
    "death_loss": "0.15",
    "gate_margin": "0.01",
    "gate_trades": 60,
    "gate_profit_factor": "1.3",
    "gate_drawdown": "0.15",
}

_Machine = TypeVar("_Machine", bound=Machine)


def make_history(closes: Iterable[float], coin: str = _BITCOIN, *, wicks: Iterable[float] = ()) -> History:
    """An hourly candle for each close, oldest first. Each opens at the close before it.

    `wicks` says how many dollars the last candles reach beyond their open and close, on each side.
    """
    if hasattr(closes, "columns"):
        raise TypeError("a history is made from closing prices, so give one column of the table, such as candles.close")
    prices = [float(close) for close in closes]
    first = int(NOW.timestamp()) - 3600 * len(prices)
    reach = [float(wick) for wick in wicks]
    if len(reach) > len(prices):
        raise ValueError(f"there are {len(reach)} wicks for {len(prices)} closes")
    reach = [0.0] * (len(prices) - len(reach)) + reach
    candles = (
        Candle(first + 3600 * hour, opened, max(opened, close) + wick, min(opened, close) - wick, close, 1.0)
        for hour, (opened, close, wick) in enumerate(zip(prices[:1] + prices, prices, reach, strict=False))
    )
    return History(coin, candles, hours=MAX_HOURS)


def make_robot(
    *,
    desk: int = 1,
    cash: float = 100,
    held: float = 0,
    gain: float = 0,
    hours_held: float = 1,
    price: float = 100,
    coin: str = _BITCOIN,
    **fields: Any,
) -> Robot:
    """It holds `held` dollars' worth of its coin, at that `gain`. `fields` are any others of the protocol's ROBOT."""
    is_guardian = coin == _BITCOIN
    account = {
        "id": f"g{desk}" if is_guardian else f"h{desk}-{coin}",
        "desk": desk,
        "coin": coin,
        "parent": None if is_guardian else f"g{desk}",
        "status": "active",
        "cash": cash,
        "quantity": held / price,
        "value": cash + held,
        "baseline": cash + held / (1 + gain),
        "cost": held / (1 + gain),
        "proceeds": 0,
        "opened_at": (NOW - timedelta(hours=hours_held)).isoformat() if held else None,
        "closed_trades": 0,
        "profit_factor": None,
        "probation": False,
        "may_breed": False,
    }
    if unknown := fields.keys() - account.keys():
        raise TypeError(f"a robot has no {min(unknown)!r}")
    return Robot(account | fields, NOW)


def start_machine(
    machine: type[_Machine],
    /,
    *histories: History,
    model: Callable[[list[dict[str, str]]], str] | None = None,
    **parameters: Value,
) -> _Machine:
    """Ready to decide at `NOW`, having learnt from `histories`. `model` answers its asks, given their messages."""
    if not isinstance(machine, type):
        raise TypeError(f"give the class {type(machine).__name__} itself, with no brackets")
    started = with_values(machine, parameters)()
    candles = {history.coin: history.candles for history in histories}
    message = {"machine": "test", "seed": 0, "rules": dict(_RULES), "model": model and {"name": "test"}}
    coins = list(dict.fromkeys([_BITCOIN, *candles]))
    started.answer_start(message | {"coins": coins, "history": candles}, FunctionChannel(model), None)
    started.time = NOW
    return started


def predictions_of(machine: Machine) -> dict[str, dict[str, float]]:
    """What a started machine predicts now, by coin. One that the league would refuse is a ValueError."""
    histories = {coin: history for coin, history in machine.histories.items() if len(history)}
    sent: Any = predictions_as_sent(machine.predict_candles(histories) or {})
    if not isinstance(sent, dict):
        raise ValueError(f"predictions are a dict by coin, not a {sent}")
    for coin, answers in sent.items():
        if coin not in histories or not isinstance(answers, dict):
            raise ValueError(f"{coin!r} is no coin with a candle, or its prediction is no dict")
        for question, chance in answers.items():
            is_probability = chance is None or (isinstance(chance, float) and 0 <= chance <= 1)
            if question not in ("up", "wider") or not is_probability:
                raise ValueError(
                    f"{coin} has {question!r}: {chance!r}, where `up` and `wider` take numbers from 0 to 1"
                )
    return {coin: {question: p for question, p in answers.items() if p is not None} for coin, answers in sent.items()}
