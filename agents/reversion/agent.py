"""Buys sharp falls, and sells when the price has swung back past its mean."""

from collections.abc import Sequence

from league_sdk import Decision, History, Machine, Robot


class Reversion(Machine):
    warm_up = 48
    repeat_hours = 6

    windows = (48, 24, 36, 72)  # hours, by desk
    entry_zscore = 2.0
    exit_zscore = 1.5  # the way back to the mean alone seldom pays for a round trip
    patience = 2  # windows
    stop_loss = 0.07
    stake = 0.33

    def decide(self, robot: Robot, history: History) -> Decision:
        hours = self.windows[(robot.desk - 1) % len(self.windows)]
        if robot.holding:
            return self._leave(robot, history.zscore(hours), hours)

        # The hour before must have been the deep one: it waits for the fall to pause.
        zscore = history.zscore(hours, ago=1)
        if zscore <= -self.entry_zscore and history.change(1) > 0:
            return robot.target(
                self.stake,
                self.say(
                    f"The price fell {-zscore:.1f} deviations under its {hours}-hour mean and has paused.",
                    es=f"El precio cayó {-zscore:.1f} desviaciones bajo su media de {hours} horas y se ha frenado.",
                ),
            )
        return robot.hold(
            self.say(
                f"The price was {zscore:+.1f} deviations from its {hours}-hour mean. "
                f"It waits for a fall to {-self.entry_zscore:+.1f} that pauses.",
                es=f"El precio estaba a {zscore:+.1f} desviaciones de su media de {hours} horas. "
                f"Espera una caída hasta {-self.entry_zscore:+.1f} que se frene.",
            )
        )

    def predict_candle(self, history: History) -> dict[str, float] | None:
        """The last candle is undone, and its range goes back to the day's mean."""
        if len(history) < self.warm_up:
            return None
        last, usual = history.candles[-1], history.atr(24)
        # Most ranges are under their mean, which a few wide ones pull up.
        wider = usual**2 / (usual**2 + 1.3 * (last.high - last.low) ** 2) if usual > 0 else 0.5
        return {"up": 0.48 if last.close > last.open else 0.52, "wider": round(wider, 2)}

    def _leave(self, robot: Robot, zscore: float, hours: int) -> Decision:
        gain, longest = f"{robot.gain:+.1%}", self.patience * hours
        if zscore >= self.exit_zscore:
            return robot.sell(
                self.say(
                    f"The price has swung {zscore:.1f} deviations over its {hours}-hour mean: {gain} after fees.",
                    es=f"El precio rebotó {zscore:.1f} desviaciones sobre su media de {hours} horas: "
                    f"{gain} tras comisiones.",
                )
            )
        if robot.gain <= -self.stop_loss:
            return robot.sell(
                self.say(
                    f"The fall went on, so it cuts the loss at {gain}.",
                    es=f"La caída siguió, así que corta la pérdida en {gain}.",
                )
            )
        if robot.hours_held >= longest:
            return robot.sell(
                self.say(
                    f"No swing back in {longest} hours, so it leaves at {gain}.",
                    es=f"No rebotó en {longest} horas, así que sale con {gain}.",
                )
            )
        return robot.hold(
            self.say(
                f"The price is {zscore:+.1f} deviations from its {hours}-hour mean. The trade stands at {gain}.",
                es=f"El precio está a {zscore:+.1f} desviaciones de su media de {hours} horas. "
                f"La operación va en {gain}.",
            )
        )

    def breed(self, robot: Robot, coins: Sequence[str]) -> str:
        """The coin that swings most, since a swing has to outgrow the fees."""
        return max(coins, key=lambda coin: self.histories[coin].volatility(336))


if __name__ == "__main__":
    Reversion().run()
