"""Asks its language model once an hour, for all its robots. Every prompt and reply is public."""

from collections.abc import Sequence

from league_sdk import Decision, Machine, Robot

HOURS = {1: 168, 2: 24, 3: 48, 4: 96}  # by desk, so that the four don't make the same trades


class MyMachine(Machine):
    warm_up = 24

    def decide_all(self, robots: Sequence[Robot]) -> list[Decision]:
        prompt = [
            f"You trade for these robots. Buying and then selling costs {self.round_trip:.1%}.",
            *(self.describe(robot) for robot in robots),
            'Answer in JSON. Under each robot\'s id give an "action" (buy, sell, hold or skip), a short "reason",',
            'and a "fraction": the share of its cash to spend or of its holding to sell, above 0 and up to 1.',
        ]
        # If there is no model, or its reply holds no decision, the robot skips and says why.
        return self.consult("\n".join(prompt), robots)

    def describe(self, robot: Robot) -> str:
        history, hours = self.histories[robot.coin], HOURS[robot.desk]
        position = f"has ${robot.cash:.0f} in cash" + (f", holding it at {robot.gain:+.1%}" if robot.holding else "")
        move = history.change(hours)
        return f"{robot.id} trades {robot.coin} and {position}. {move:+.1%} in {hours} hours; RSI {history.rsi():.0f}."


if __name__ == "__main__":
    MyMachine().run()
