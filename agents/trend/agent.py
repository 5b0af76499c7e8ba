"""Holds its coin while the last close is above the week's mean."""

import json
import sys

closes: dict[str, list[float]] = {}
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        closes = {coin: [candle[4] for candle in candles] for coin, candles in message["history"].items()}
        print(json.dumps({"type": "ready"}), flush=True)
    elif message["type"] == "hour":
        for coin, candle in message["candles"].items():
            closes[coin] = [*closes[coin][-167:], candle[4]]
        decisions = []
        for robot in message["robots"]:
            if robot["status"] == "active" and robot["coin"] in message["candles"]:
                week = closes[robot["coin"]]
                above = week[-1] * len(week) / sum(week) - 1
                held = float(robot["quantity"]) > 0
                if (above < -0.01) if held else (above > 0.01 * robot["desk"]):
                    reason = f"The close is {above:+.1%} from the week's mean."
                    decisions.append({"robot": robot["id"], "action": "sell" if held else "buy", "reason": reason})
        print(json.dumps({"type": "decisions", "time": message["time"], "decisions": decisions}), flush=True)
