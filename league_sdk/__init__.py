"""What a machine's author imports. Standard library only. See `docs/reference/python.md`.

from league_sdk import Decision, History, Machine, Robot

class Week(Machine):
    def decide(self, robot: Robot, history: History) -> Decision | None:
        above = history.close / history.sma(168) - 1
        return robot.target(1 if above > 0 else 0, f"The close is {above:+.1%} from the week's mean.")

Week().run()
"""

from typing import TYPE_CHECKING

from league_sdk._advising import ModelError
from league_sdk._history import History
from league_sdk._indicators import Bands, Candle, Macd
from league_sdk._parameters import parameter
from league_sdk._replies import Advice, read_advice, read_decisions
from league_sdk._robot import Decision, Robot

if TYPE_CHECKING:
    from league_sdk._machine import Machine
else:

    def __getattr__(name):
        # Loading `Machine` takes over standard output, which a program that speaks the protocol itself must keep.
        if name != "Machine":
            raise AttributeError(f"module 'league_sdk' has no attribute {name!r}")
        from league_sdk import _machine

        return _machine.Machine


__all__ = [
    "Advice",
    "Bands",
    "Candle",
    "Decision",
    "History",
    "Macd",
    "Machine",
    "ModelError",
    "Robot",
    "parameter",
    "read_advice",
    "read_decisions",
]
