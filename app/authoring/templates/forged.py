"""Plays the strategy in `strategy.json`, which is data and was validated when this machine was forged."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from league_sdk import Decision, History, Machine, Robot


def _close(history: History, ago: int) -> float:
    return history.candles[max(len(history) - 1 - ago, 0)].close


def _range_position(history: History, hours: int, ago: int) -> float:
    low, high = history.lowest(hours, ago=ago), history.highest(hours, ago=ago)
    return 100 * (_close(history, ago) - low) / (high - low) if high > low else 50


def _volume_ratio(history: History, hours: int, ago: int) -> float:
    usual = history.mean_volume(hours, ago=ago)
    return history.mean_volume(1, ago=ago) / usual if usual else 1


INDICATORS: Mapping[str, Callable[[History, int, int], float]] = {
    "change": lambda history, hours, ago: 100 * history.change(hours, ago=ago),
    "mean_gap": lambda history, hours, ago: 100 * (_close(history, ago) / history.sma(hours, ago=ago) - 1),
    "trend": lambda history, hours, ago: (
        100 * (history.ema(hours // 4 or 1, ago=ago) / history.ema(hours, ago=ago) - 1)
    ),
    "rsi": lambda history, hours, ago: history.rsi(hours, ago=ago),
    "zscore": lambda history, hours, ago: history.zscore(hours, ago=ago),
    "range_position": _range_position,
    "volatility": lambda history, hours, ago: 100 * history.volatility(hours, ago=ago),
    "volume_ratio": _volume_ratio,
}
SPANISH = {"above": "sobre", "below": "bajo", "crosses_above": "cruza al alza", "crosses_below": "cruza a la baja"}


class Forged(Machine):
    warm_up = 48
    repeat_hours = 6

    def __init__(self, strategy: Mapping[str, Any]) -> None:
        self.desks = strategy["desks"]

    def decide(self, robot: Robot, history: History) -> Decision | None:
        if robot.desk > len(self.desks):
            return None
        desk = self.desks[robot.desk - 1]
        if robot.holding:
            reason = self._limit(robot, desk) or next(filter(None, self._met(desk["sell"], history)), None)
            if reason:
                return robot.sell(reason)
            return robot.hold(self.say("No rule to sell is met.", es="No se cumple ninguna regla de venta."))
        met = self._met(desk["buy"], history)
        if all(met):
            return robot.target(desk["stake_percent"] / 100, " ".join(met))
        count, rules = sum(map(bool, met)), len(met)
        return robot.hold(
            self.say(f"Rules to buy: {count} of {rules} met.", es=f"Reglas de compra: {count} de {rules}.")
        )

    def breed(self, robot: Robot, coins: Sequence[str]) -> str:
        return coins[0]

    def _met(self, rules: Sequence[Mapping[str, Any]], history: History) -> list[str]:
        """For each rule, a sentence if it is met, and "" if not."""
        sentences = []
        for rule in rules:
            name, hours, test, level = rule["indicator"], rule["hours"], rule["is"], rule["value"]
            side, now = 1 if test.endswith("above") else -1, INDICATORS[name](history, hours, 0)
            was_past = test.startswith("crosses") and side * (INDICATORS[name](history, hours, 1) - level) > 0
            words = self.say(test.replace("_", " "), es=SPANISH[test])
            met = side * (now - level) > 0 and not was_past
            sentences.append(f"{name}({hours}) = {now:.2f}, {words} {level:g}." if met else "")
        return sentences

    def _limit(self, robot: Robot, desk: Mapping[str, Any]) -> str | None:
        gain, hours = 100 * robot.gain, desk["max_hours"]
        if gain <= -desk["stop_loss_percent"]:
            return self.say(f"Stop loss, at {gain:+.1f}%.", es=f"Límite de pérdida, en {gain:+.1f}%.")
        if gain >= desk["take_profit_percent"]:
            return self.say(f"Profit taken, at {gain:+.1f}%.", es=f"Toma de beneficios, en {gain:+.1f}%.")
        if robot.hours_held >= hours:
            return self.say(f"Its {hours} hours are up.", es=f"Se acabaron sus {hours} horas.")
        return None


if __name__ == "__main__":
    Forged(json.loads(Path(__file__).with_name("strategy.json").read_bytes())).run()
