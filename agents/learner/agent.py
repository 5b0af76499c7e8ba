"""An actor-critic learner. It starts each season knowing nothing, and learns from the candles that it is given."""

import math
from collections.abc import Sequence
from random import Random

import actor_critic
import next_candle
from actor_critic import Vector, Weights

from league_sdk import Decision, History, Machine, Robot

FEATURES = (
    ("the recent drift", "la deriva reciente"),
    ("RSI", "el RSI"),
    ("MACD", "el MACD"),
    ("the MACD histogram", "el histograma del MACD"),
    ("the Bollinger position", "la posición de Bollinger"),
    ("the week's trend", "la tendencia de la semana"),
    ("volatility", "la volatilidad"),
)


def features(history: History) -> Vector:
    """Scale-free, about 1 in size, and in the order of `FEATURES`."""
    hourly = max(history.volatility(168), 1e-4)
    macd, dollars = history.macd(), hourly * history.close
    values = (
        (history.rsi() - 50) / 12,
        macd.line / dollars / 1.2,
        macd.histogram / dollars * 3,
        history.bollinger().position * 1.5,
        history.change(168) / (hourly * 13),
        (history.volatility(24) / hourly - 1) * 3,
    )
    return [1.0, *(max(-2.0, min(value, 2.0)) for value in values)]


class Learner(Machine):
    warm_up = 48
    repeat_hours = 6

    horizons = (48, 12, 24, 96)  # hours over which rewards fade, by desk
    rate = 0.001
    temperature = 0.0014  # an advantage of this much multiplies an action's odds by e
    stake = 0.33

    def learn(self, history: History) -> None:
        """From the guardians' coin alone. The features are scale-free, so hunters play the same policy."""
        if history.coin != next(iter(self.histories)) or len(history) < self.warm_up:
            return
        state, after = self.state, features(history)
        next_candle.learn(state.setdefault("next_candle", next_candle.untrained()), history)
        if "before" in state:
            # The reward is the log return, less any rise in a holder's worst drawdown.
            earned = math.log1p(history.change(1))
            state["depth"] = max(state.get("depth", 0.0) - earned, 0.0)
            deeper = max(state["depth"] - state.get("worst", 0.0), 0.0)
            state["worst"] = state.get("worst", 0.0) + deeper
            for weights, hours in zip(self._desks(), self.horizons, strict=True):
                actor_critic.update(
                    weights,
                    state["before"],
                    earned - deeper,
                    after,
                    fee=self.round_trip / 2,
                    discount=1 - 1 / hours,
                    rate=self.rate,
                    temperature=self.temperature,
                )
        state["before"] = after

    def decide_all(self, robots: Sequence[Robot]) -> list[Decision]:
        # Seeded by a count that is saved, so that neither a restart nor the date changes a draw.
        self.state["hours"] = self.state.get("hours", 0) + 1
        random = Random(self.seed << 32 | self.state["hours"])
        seen = {coin: features(self.histories[coin]) for coin in {robot.coin for robot in robots}}
        return [self._act(robot, seen[robot.coin], random.random()) for robot in robots]

    def predict_candle(self, history: History) -> dict[str, float] | None:
        weights = self.state.get("next_candle")
        return next_candle.predict(weights, history) if weights and len(history) >= self.warm_up else None

    def breed(self, robot: Robot, coins: Sequence[str]) -> str:
        """The coin that the parent's critic likes best."""
        critic = self._weights(robot)["critic"]
        return max(coins, key=lambda coin: actor_critic.dot(critic, features(self.histories[coin])))

    def _desks(self) -> list[Weights]:
        if "desks" not in self.state:
            self.state["desks"] = [
                actor_critic.untrained(len(FEATURES), self.round_trip / 2, self.temperature) for _ in self.horizons
            ]
        desks: list[Weights] = self.state["desks"]
        return desks

    def _weights(self, robot: Robot) -> Weights:
        return self._desks()[(robot.desk - 1) % len(self.horizons)]

    def _act(self, robot: Robot, seen: Vector, draw: float) -> Decision:
        weights = self._weights(robot)
        parts = [weight * value for weight, value in zip(weights["critic"], seen, strict=True)]
        edge, lead = sum(parts), FEATURES[parts.index(max(parts, key=abs))]
        chance = actor_critic.chance(weights["sell"] if robot.holding else weights["buy"], seen)
        verb = ("selling", "vender") if robot.holding else ("buying", "comprar")
        reason = self.say(
            f"The critic puts the coin at {edge:+.2%} against cash, mostly for {lead[0]}. With a round trip at "
            f"{self.round_trip:.1%}, the actor gave {verb[0]} a {chance:.1%} chance.",
            es=f"El crítico valora la moneda en {edge:+.2%} frente al efectivo, sobre todo por {lead[1]}. Con un "
            f"{self.round_trip:.1%} de ida y vuelta, el actor dio a {verb[1]} un {chance:.1%} de probabilidad.",
        )
        if robot.holding:
            return robot.sell(reason) if draw < chance else robot.hold(reason)
        return robot.target(self.stake, reason) if draw < chance else robot.skip(reason)


if __name__ == "__main__":
    Learner().run()
