"""What a machine's author imports. Standard library only. See `docs/machines.md`.

from league_sdk import Decision, History, Machine, Robot

class Week(Machine):
    def decide(self, robot: Robot, history: History) -> Decision | None:
        above = history.close / history.sma(168) - 1
        return robot.target(1 if above > 0 else 0, f"The close is {above:+.1%} from the week's mean.")

Week().run()
"""

from league_sdk._history import History
from league_sdk._indicators import Bands, Candle, Macd
from league_sdk._machine import Machine, ModelError
from league_sdk._replies import read_decisions
from league_sdk._robot import Decision, Robot

__all__ = ["Bands", "Candle", "Decision", "History", "Macd", "Machine", "ModelError", "Robot", "read_decisions"]
