"""The league's referee in your own process, for notebooks, debuggers and searches. See `docs/reference/python.md`.

result = league_lab.replay({"dips": Dips}, data=candles, start="2025-01-01", days=90)
result.standings

Machines run with no sandbox, so play only code that you trust. Nothing is signed, and nothing counts for points.
"""

from app.system.errors import BadInput
from app.workbench.contestants import Contestant
from app.workbench.data import Candles
from league_lab._arguments import LeagueWarning, load, with_parameters
from league_lab._experiment import Experiment, experiment
from league_lab._replay import Result, replay
from league_lab._search import Comparison, Search, compare, sweep

__all__ = [
    "BadInput",
    "Candles",
    "Comparison",
    "Contestant",
    "Experiment",
    "LeagueWarning",
    "Result",
    "Search",
    "compare",
    "experiment",
    "load",
    "replay",
    "sweep",
    "with_parameters",
]
