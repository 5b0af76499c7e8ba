"""Follows trends, and stakes less when the market is wild."""

import math
from collections.abc import Sequence

from league_sdk import Decision, History, Machine, Robot


class Trend(Machine):
    warm_up = 48
    repeat_hours = 6

    horizons = (48, 24, 36, 72)  # hours, by desk
    entry_strength = 0.5  # the rise over the horizon, in deviations of a random walk
    slack = 0.15  # how far from the average counts as leaving it, in ordinary days' moves
    daily_risk = 0.008  # the share of a robot's value that an ordinary day may move

    def decide(self, robot: Robot, history: History) -> Decision:
        hours = self.horizons[(robot.desk - 1) % len(self.horizons)]
        daily = max(history.volatility(168), 1e-4) * math.sqrt(24)
        above = history.close / history.ema(hours) - 1
        slack = self.slack * daily  # keeps a wobble round the average from costing a round trip
        if robot.holding:
            if above < -slack:
                return robot.sell(
                    self.say(
                        f"The trend broke: the price is {-above:.1%} under its {hours}-hour average.",
                        es=f"La tendencia se rompió: el precio está un {-above:.1%} bajo su media de {hours} horas.",
                    )
                )
            return robot.hold(
                self.say(
                    f"The trend stands: the price is {above:+.1%} from its {hours}-hour average.",
                    es=f"La tendencia sigue: el precio está a {above:+.1%} de su media de {hours} horas.",
                )
            )

        rise = history.change(hours)
        needed = max(self.entry_strength * daily * math.sqrt(hours / 24), self.round_trip)
        if rise < needed or above < slack:
            return robot.hold(
                self.say(
                    f"No trend to join: {rise:+.1%} in {hours} hours and {above:+.1%} from the average. "
                    f"It wants {needed:+.1%} and {slack:+.1%}.",
                    es=f"Sin tendencia que seguir: {rise:+.1%} en {hours} horas y a {above:+.1%} de la media. "
                    f"Pide {needed:+.1%} y {slack:+.1%}.",
                )
            )
        weight = round(min(max(self.daily_risk / daily, 0.25), 0.4), 2)
        return robot.target(
            weight,
            self.say(
                f"Up {rise:.1%} in {hours} hours, past the {self.round_trip:.1%} that a round trip costs. "
                f"A day moves about {daily:.1%}, so it stakes {weight:.0%}.",
                es=f"Sube un {rise:.1%} en {hours} horas, más que el {self.round_trip:.1%} de comprar y vender. "
                f"Un día se mueve cerca del {daily:.1%}, así que invierte el {weight:.0%}.",
            ),
        )

    def predict_candle(self, history: History) -> dict[str, float] | None:
        """What has been happening goes on: the day's direction, and the last hour's widening or narrowing."""
        if len(history) < self.warm_up:
            return None
        before, last = history.candles[-2:]
        widened = last.high / last.low > before.high / before.low
        return {"up": 0.53 if history.close > history.ema(24) else 0.47, "wider": 0.55 if widened else 0.45}

    def breed(self, robot: Robot, coins: Sequence[str]) -> str:
        """The coin that has risen most in two weeks."""
        return max(coins, key=lambda coin: self.histories[coin].change(336))


if __name__ == "__main__":
    Trend().run()
