"""Screens signals by how well they have lately foretold returns, and reweights them by regime."""

import math
from collections.abc import Sequence

import signals

from league_sdk import Decision, History, Machine, Robot

SAMPLE_HOURS = 7  # between a desk's samples of one coin; not a divisor of 24, so every time of day comes up

Tally = list[float]
"""Fading sums: of each signal times the return that followed it, and last, of the samples."""


class Factors(Machine):
    warm_up = 48
    repeat_hours = 6

    horizons = (48, 12, 24, 120)  # hours ahead, by desk
    memories = (720, 720, 720, 240)  # hours, by desk; the last chases whatever has just worked
    least_correlation = 0.02
    most_signals = 3
    conviction = 0.4  # how far the signals must lean, in their usual deviations, for it to own the coin
    least_hours_held = (60, 36, 48, 72)  # by desk, so that a quick signal can't run up the fees
    stake = 0.33

    def learn(self, history: History) -> None:
        """Score what the signals said one horizon ago. Neighbouring hours say much the same, so desks take turns."""
        turns = self.state.setdefault("turns", {})
        desk = turns[history.coin] = (turns.get(history.coin, 0) + 1) % SAMPLE_HOURS
        if desk >= len(self.horizons) or len(history) < self.horizons[desk] + self.warm_up:
            return
        hours = self.horizons[desk]
        values, regime = signals.read(history, ago=hours)
        outcome = signals.clipped(history.change(hours) / (signals.volatility(history, hours) * math.sqrt(hours)))
        sample = [*(value * outcome for value in values), 1.0]
        fading = 1 - SAMPLE_HOURS / (self.memories[desk] * len(self.histories))
        for tally in self._tallies(desk, regime):
            tally[:] = [old * fading + new for old, new in zip(tally, sample, strict=True)]

    def decide_all(self, robots: Sequence[Robot]) -> list[Decision]:
        seen = {coin: signals.read(self.histories[coin]) for coin in {robot.coin for robot in robots}}
        return [self._judge(robot, *seen[robot.coin]) for robot in robots]

    def predict_candle(self, history: History) -> dict[str, float] | None:
        """One factor for each question: the 6-hour move, and the last hour's volume against the day's."""
        if len(history) < self.warm_up:
            return None
        move = signals.clipped(history.change(6) / (signals.volatility(history) * math.sqrt(6)))
        volume, usual = history.candles[-1].volume, history.mean_volume(24)
        wider = usual / (usual + 1.2 * volume) if usual > 0 else 0.5
        return {"up": round(0.5 + move / 50, 3), "wider": round(wider, 2)}

    def breed(self, robot: Robot, coins: Sequence[str]) -> str:
        """The coin that moves most, since there the same signal is worth most against the fees."""
        return max(coins, key=lambda coin: signals.volatility(self.histories[coin]))

    def _judge(self, robot: Robot, values: list[float], regime: int) -> Decision:
        desk = (robot.desk - 1) % len(self.horizons)
        hours, history = self.horizons[desk], self.histories[robot.coin]
        weights = self._weights(desk, regime)
        if not weights:
            reason = self.say("No signal passes the screen.", es="Ninguna señal supera la criba.")
            return robot.sell(reason) if robot.holding else robot.skip(reason)

        parts = {index: weight * values[index] for index, weight in weights.items()}
        # The signals overlap, so their sum would count the same news more than once.
        score = sum(parts.values()) / math.sqrt(len(parts))
        expected = score * signals.volatility(history) * math.sqrt(hours)
        # The score is spread over the horizon, and halved because a screen flatters what it picks.
        forecast = round((1 + math.erf(score * math.sqrt(min(24 / hours, hours / 24) / 2) / 2)) / 2, 2)
        lead, market = signals.NAMES[max(parts, key=lambda index: abs(parts[index]))], signals.REGIMES[regime]
        reason = self.say(
            f"In a {market[0]} market its signals, led by {lead[0]}, expect {expected:+.1%} in {hours} hours. "
            f"A round trip costs {self.round_trip:.1%}.",
            es=f"En un mercado {market[1]} sus señales, con {lead[1]} al frente, prevén {expected:+.1%} en {hours} "
            f"horas. Comprar y vender cuesta un {self.round_trip:.1%}.",
        )
        lean = sum(parts.values()) / (math.hypot(*weights.values()) or 1)
        too_soon = robot.holding and robot.hours_held < self.least_hours_held[desk]
        if too_soon or robot.holding == (lean >= self.conviction):
            return robot.hold(reason, forecast=forecast)
        # The shortest horizon times the order: there is no hurry to buy what is about to be cheaper.
        shortest = self._weights(self.horizons.index(min(self.horizons)), regime)
        if expected * sum(weight * values[index] for index, weight in shortest.items()) < 0:
            wait = self.say("The next hours point the other way.", es="Las próximas horas apuntan al lado contrario.")
            return robot.hold(f"{reason} {wait}", forecast=forecast)
        if robot.holding:
            return robot.sell(reason, forecast=forecast)
        return robot.target(self.stake, reason, forecast=forecast)

    def _tallies(self, desk: int, regime: int) -> tuple[Tally, Tally]:
        """The desk's tally over all regimes, and its tally in this one."""
        if "tallies" not in self.state:
            size = len(signals.NAMES) + 1
            self.state["tallies"] = [[[0.0] * size for _ in range(len(signals.REGIMES) + 1)] for _ in self.horizons]
        tallies = self.state["tallies"][desk]
        return tallies[-1], tallies[regime]

    def _weights(self, desk: int, regime: int) -> dict[int, float]:
        """The best signals overall, each weighted by its record in this regime as far as that record is long."""
        overall, local = self._tallies(desk, regime)
        doubt = self.memories[desk] / 12 / SAMPLE_HOURS * len(self.histories)  # samples that say 0
        scores = [total / (overall[-1] + doubt) for total in overall[:-1]]
        best = sorted(range(len(scores)), key=lambda index: -abs(scores[index]))[: self.most_signals]
        return {
            index: (local[index] + 4 * doubt * scores[index]) / (local[-1] + 4 * doubt)
            for index in best
            if abs(scores[index]) >= self.least_correlation
        }


if __name__ == "__main__":
    Factors().run()
