"""Buys sharp falls, and sells when the price is back at its mean."""

from collections.abc import Sequence

from league_sdk import Decision, History, Machine, Robot


class Reversion(Machine):
    warm_up = 48
    repeat_hours = 6

    windows = (96, 24, 48, 168)  # hours, by desk
    entry_zscore = 2.0
    margin = 3.0  # the way back to the mean must pay for this many round trips
    stop_loss = 0.07
    stake = 0.6

    def decide(self, robot: Robot, history: History) -> Decision:
        hours = self.windows[(robot.desk - 1) % len(self.windows)]
        way_back = history.sma(hours) / history.close - 1
        if robot.holding:
            return self._leave(robot, way_back, hours)

        # The hour before must have been the deep one: it waits for the fall to pause.
        zscore, needed = history.zscore(hours, ago=1), self.margin * self.round_trip
        if zscore <= -self.entry_zscore and way_back >= needed and history.change(1) > 0:
            return robot.target(
                self.stake,
                self.say(
                    f"The price fell {-zscore:.1f} deviations under its {hours}-hour mean and has paused. "
                    f"The way back is {way_back:.1%}, and a round trip costs {self.round_trip:.1%}.",
                    es=f"El precio cayó {-zscore:.1f} desviaciones bajo su media de {hours} horas y se ha frenado. "
                    f"Volver supone un {way_back:.1%}, y comprar y vender cuesta un {self.round_trip:.1%}.",
                ),
            )
        return robot.hold(
            self.say(
                f"The {hours}-hour mean is {way_back:+.1%} away. It waits for a sharp fall that pauses "
                f"{needed:.1%} or more under it.",
                es=f"La media de {hours} horas está a {way_back:+.1%}. Espera una caída brusca que se frene "
                f"al menos un {needed:.1%} por debajo.",
            )
        )

    def _leave(self, robot: Robot, way_back: float, hours: int) -> Decision:
        gain = f"{robot.gain:+.1%}"
        if way_back <= 0:
            return robot.sell(
                self.say(
                    f"The price is back at its {hours}-hour mean: {gain} after fees.",
                    es=f"El precio volvió a su media de {hours} horas: {gain} tras comisiones.",
                )
            )
        if robot.gain <= -self.stop_loss:
            return robot.sell(
                self.say(
                    f"The fall went on, so it cuts the loss at {gain}.",
                    es=f"La caída siguió, así que corta la pérdida en {gain}.",
                )
            )
        if robot.hours_held >= hours:
            return robot.sell(
                self.say(
                    f"No return to the mean in {hours} hours, so it leaves at {gain}.",
                    es=f"No volvió a la media en {hours} horas, así que sale con {gain}.",
                )
            )
        return robot.hold(
            self.say(
                f"The {hours}-hour mean is still {way_back:.1%} above. The trade stands at {gain}.",
                es=f"La media de {hours} horas sigue un {way_back:.1%} por encima. La operación va en {gain}.",
            )
        )

    def breed(self, robot: Robot, coins: Sequence[str]) -> str:
        """The coin that swings most, since a swing has to outgrow the fees."""
        return max(coins, key=lambda coin: self.histories[coin].volatility(336))


if __name__ == "__main__":
    Reversion().run()
