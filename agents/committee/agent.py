"""Analysts report to a language model, which decides for every robot in one call. With no model, they vote."""

from collections.abc import Mapping, Sequence
from typing import Any

import analysts

from league_sdk import Decision, History, Machine, Robot

REMEMBERED = 3  # closed trades and setbacks that the model is told of


class Committee(Machine):
    warm_up = 48

    horizons = (48, 24, 36, 72)  # hours, by desk
    votes_to_buy = 2
    votes_to_sell = -2
    stake = 0.33

    def decide_all(self, robots: Sequence[Robot]) -> list[Decision]:
        self.repeat_hours = 1 if self.model_name else 6
        if self.model_name is None:
            return [self._vote(robot) for robot in robots]
        self._remember()
        decisions = self.consult(self._prompt(robots), robots)
        return [self._sized(robot, decision) for robot, decision in zip(robots, decisions, strict=True)]

    def predict_candle(self, history: History) -> dict[str, float] | None:
        """The analysts' own, with a model or without."""
        if len(history) < self.warm_up:
            return None
        votes = analysts.trend(history, 24).vote + analysts.value(history, 24).vote
        return {"up": (50 + 2 * votes) / 100, "wider": 0.6 if analysts.is_quiet(history) else 0.4}

    def breed(self, robot: Robot, coins: Sequence[str]) -> str:
        """The coin that the parent's analysts like best."""
        return max(coins, key=lambda coin: sum(report.vote for report in self._reports(robot, coin)))

    def _reports(self, robot: Robot, coin: str) -> list[analysts.Report]:
        hours = self.horizons[(robot.desk - 1) % len(self.horizons)]
        return analysts.reports(self.histories[coin], hours)

    def _vote(self, robot: Robot) -> Decision:
        reports = self._reports(robot, robot.coin)
        votes = sum(report.vote for report in reports)
        findings = ", ".join(self.say(report.en, es=report.es) for report in reports)
        reason = self.say(
            f"No model is configured, so the analysts vote: {votes:+d} ({findings}).",
            es=f"No hay modelo configurado, así que votan los analistas: {votes:+d} ({findings}).",
        )
        if robot.holding and votes <= self.votes_to_sell:
            return robot.sell(reason)
        if not robot.holding and votes >= self.votes_to_buy:
            return robot.target(self.stake, reason)
        return robot.hold(reason)

    def _sized(self, robot: Robot, decision: Decision) -> Decision:
        """The model chooses the side, and the desk the size. To buy again is to stay in."""
        reason, forecast = decision.reason, decision.forecast
        if decision.action == "buy" and not robot.holding:
            return robot.target(self.stake, reason, forecast=forecast)
        if decision.action == "sell" and robot.holding:
            return robot.sell(reason, forecast=forecast)
        return decision if decision.action == "skip" else robot.hold(reason, forecast=forecast)

    def _remember(self) -> None:
        state = self.state
        state["peak"] = max(state.get("peak", float(self.rules["stake"])), self._value())
        trades = [f"{entry['robot']} {float(entry['result']):+.2f}" for entry in self.results if _closes_a_trade(entry)]
        setbacks = [setback for entry in self.results if (setback := _setback(entry))]
        state["trades"] = [*state.get("trades", ()), *trades][-REMEMBERED:]
        state["setbacks"] = [*state.get("setbacks", ()), *setbacks][-REMEMBERED:]

    def _value(self) -> float:
        return sum(robot.value for robot in self.robots)

    def _prompt(self, robots: Sequence[Robot]) -> str:
        """Short and plain, so that a very small model can follow it. It names no date and no price."""
        state = self.state
        trades, setbacks = (", ".join(state[kept]) or "none" for kept in ("trades", "setbacks"))
        lines = [
            f"You chair a trading committee. Buying and then selling costs {self.round_trip:.1%}, so trade only "
            "for a larger move.",
            f"Risk: the fund is {1 - self._value() / state['peak']:.1%} under its peak, and the limit is "
            f"{float(self.rules['gate_drawdown']):.0%}. Last trades in dollars: {trades}. "
            f"Last refusals and brakes: {setbacks}.",
            "Analysts' reports:",
        ]
        for robot in robots:
            findings = ", ".join(report.en for report in self._reports(robot, robot.coin))
            position = (
                f"holds {robot.coin} at {robot.gain:+.1%} after {robot.hours_held:.0f} h; may sell or hold"
                if robot.holding
                else f"has cash for {robot.coin}; may buy or hold"
            )
            lines.append(f"{robot.id} ({position}): {findings}.")
        lines.append(
            f'Answer in JSON, with a key for each of {", ".join(robot.id for robot in robots)}. Give each an "action", '
            f'a "fraction" (1 to buy with all its cash or to sell all) '
            f'and a "reason" of under 12 words{self.say("", es=", in Spanish")}.'
        )
        return "\n".join(lines)


def _closes_a_trade(entry: Mapping[str, Any]) -> bool:
    return entry["kind"] == "fill" and entry.get("result") is not None


def _setback(entry: Mapping[str, Any]) -> str | None:
    if entry["kind"] == "refusal":
        return f"{entry['robot']} refused ({entry['cause'].replace('_', ' ')})"
    return f"{entry['robot']} {entry['kind']}" if entry["kind"] in ("brake", "death") else None


if __name__ == "__main__":
    Committee().run()
