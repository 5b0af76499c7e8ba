"""A planted machine: it places the orders of a plan. Copied beside a `plan.json`, this file is the machine's program.

A plan maps an hour of the season to its orders, each `[action, trade, desk, share]`. A buy spends `share` of the
machine's value, or the least that is allowed. Desk 0 is whichever idle one is furthest from its brake.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Order = tuple[str, int, int, float]
REASON = "As planted."
_COOLS_AT = 0.92
_SMALLEST_ORDER = 5.01


class Desk(NamedTuple):
    robot: str
    active: bool
    holds: bool
    cash: float
    value: float
    baseline: float


class Player:
    def __init__(self) -> None:
        self._robots: dict[int, str] = {}  # of the open trades

    def decide(self, orders: Sequence[Order], desks: Sequence[Desk]) -> list[tuple[str, str, str]]:
        """Each decision's robot, action and fraction."""
        decisions = []
        free = {desk.robot: desk for desk in desks if desk.active}
        for action, trade, number, share in orders:
            if action == "sell":
                desk = free.get(self._robots.pop(trade, ""))
                if desk and desk.holds:
                    decisions.append((free.pop(desk.robot).robot, "sell", "1"))
            elif idle := [
                desk for desk in free.values() if not desk.holds and (not number or desk.robot == f"g{number}")
            ]:
                desk = free.pop(max(idle, key=lambda desk: desk.cash - _COOLS_AT * desk.baseline).robot)
                self._robots[trade] = desk.robot
                fraction = min(1.0, max(share * sum(each.value for each in desks), _SMALLEST_ORDER) / desk.cash)
                decisions.append((desk.robot, "buy", f"{fraction:.6f}".rstrip("0").rstrip(".")))
        return decisions


def main() -> None:
    plan, player, hour = json.loads(Path("plan.json").read_text()), Player(), 0
    for message in map(json.loads, sys.stdin):
        if message["type"] == "start":
            print('{"type": "ready"}', flush=True)
        elif message["type"] == "hour":
            desks = [
                Desk(
                    robot["id"],
                    robot["status"] == "active",
                    float(robot["quantity"]) > 0,
                    *(float(robot[name]) for name in ("cash", "value", "baseline")),
                )
                for robot in message["robots"]
            ]
            decisions = [
                {"robot": robot, "action": action, "fraction": fraction, "reason": REASON}
                for robot, action, fraction in player.decide(plan.get(str(hour), ()), desks)
            ]
            print(json.dumps({"type": "decisions", "time": message["time"], "decisions": decisions}), flush=True)
            hour += 1


if __name__ == "__main__":
    main()
