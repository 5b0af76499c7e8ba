"""Holds its coin while the price is clearly above its average. Change `decide` to make it your own."""

from league_sdk import Decision, History, Machine, Robot, parameter

HOURS = {1: 168, 2: 24, 3: 48, 4: 96}  # by desk, so that the four don't make the same trades


class MyMachine(Machine):
    warm_up = 24
    stake = parameter(0.5)  # of its cash. agent.toml, --param and a sweep can set it

    def decide(self, robot: Robot, history: History) -> Decision | None:
        hours = HOURS[robot.desk]
        above = history.close / history.sma(hours) - 1
        reason = f"The price is {above:+.1%} from its {hours}-hour average."
        # Buying and then selling costs `round_trip`, 1.2%, so smaller moves are not worth following.
        if not robot.holding and above > self.round_trip:
            return robot.buy(reason, fraction=self.stake)
        if robot.holding and above < -self.round_trip:
            return robot.sell(reason)
        return None

    def predict_candle(self, history: History) -> dict[str, float] | None:
        """Optional: probabilities for the candle that opens in an hour. A narrow one is usually followed by a wider."""
        if len(history) < self.warm_up:
            return None
        last = history.candles[-1]
        return {"wider": 0.6 if last.high - last.low < history.atr(24) else 0.35}


if __name__ == "__main__":
    MyMachine().run()
