from crossing import hours

from league_sdk import Decision, History, Machine, Robot


class Crossing(Machine):
    def decide(self, robot: Robot, history: History) -> Decision | None:
        short, long = hours(int(self.name[1:]), robot.desk)
        above = history.sma(short) > history.sma(long)
        if above == bool(robot.quantity):
            return None
        return robot.buy("The short average is above the long.") if above else robot.sell("It has fallen below.")


Crossing().run()
