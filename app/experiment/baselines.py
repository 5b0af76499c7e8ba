"""What every entrant is measured against: cash, Bitcoin, and a trader who tosses a coin."""

from random import Random

from app.lab.periods import Window
from app.machines.base import Question, Replies
from app.machines.enrolment.roster import Roster
from app.replay.recipe import Replay
from app.rules.book import DAY
from app.rules.entries import Entry
from app.rules.records import Answered, Decision, Entrant

CASH, BITCOIN, RANDOM = BASELINES = ("cash", "bitcoin", "random")


class _CoinToss:
    """Once a day, it is all in Bitcoin or all in cash."""

    def __init__(self, random: Random) -> None:
        self._random = random

    def ask(self, question: Question) -> Replies:
        season, decisions = question.season, []
        if not (season.hour - season.start) % DAY:
            wanted = self._random.random() < 0.5
            for robot in season.machines[RANDOM].robots.values():
                if season.can_act(robot) and bool(robot.quantity) != wanted:
                    decisions.append(
                        Decision(robot=robot.id, action="buy" if wanted else "sell", reason="A coin toss.")
                    )
        return Replies({RANDOM: Answered(at=season.hour, decisions=tuple(decisions))})

    def close(self) -> None:
        pass


def play_random(window: Window, seed: int) -> list[Entry]:
    roster = Roster((Entrant(name=RANDOM),), ())
    recipe = Replay(roster=roster, market=window.market, start=window.start, rules=window.rules, seed=seed)
    return recipe.play_in_memory(lambda _: _CoinToss(Random(f"{seed} {window.start}")))[1]
