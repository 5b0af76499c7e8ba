"""A season's hourly scores, kept compactly."""

from array import array
from collections.abc import Iterable
from copy import copy
from typing import Self

from app.predictions.scorer import Score, Scorer
from app.predictions.tally import Tally, tally_of
from app.rules.entries import Entry, SeasonOpen
from app.rules.records import QUESTIONS, Entrant, Question

_RULE = ""  # no machine has this name
_ROW = 1 + len(Score._fields)


class Scoreboard:
    """Hours are Unix numbers: seconds divided by 3,600."""

    def __init__(self, opening: SeasonOpen, entries: Iterable[Entry] = ()) -> None:
        self._scorer = Scorer(opening)
        self._rows: dict[tuple[Question, str], array[float]] = {}  # an hour and its score, one after another
        self._tallies: dict[Question, Tally] | None = None
        for entry in entries:
            self.add(entry)

    @property
    def entrants(self) -> dict[str, Entrant]:
        return self._scorer.entrants

    def copied(self) -> Self:
        twin = copy(self)
        twin._scorer, twin._rows = self._scorer.copied(), {key: rows[:] for key, rows in self._rows.items()}
        return twin

    def add(self, entry: Entry) -> None:
        self._tallies = None
        for scored in self._scorer.add(entry):
            hour = scored.hour.timestamp() // 3600
            self._rows.setdefault((scored.question, _RULE), array("d")).extend((hour, scored.rule_hit, 0, 0))
            for name in scored.predictions:
                self._rows.setdefault((scored.question, name), array("d")).extend((hour, *scored.score(name)))

    def scores(self, question: Question, name: str) -> dict[int, Score]:
        rows = self._rows.get((question, name), array("d"))
        return dict(zip(map(int, rows[::_ROW]), map(Score, rows[1::_ROW], rows[2::_ROW], rows[3::_ROW]), strict=True))

    def rule_hits(self, question: Question) -> dict[int, float]:
        return {hour: score.hit for hour, score in self.scores(question, _RULE).items()}

    def tallies(self) -> dict[Question, Tally]:
        if self._tallies is None:
            self._tallies = {
                question: tally_of(
                    self.rule_hits(question), {name: self.scores(question, name) for name in self.entrants}
                )
                for question in QUESTIONS
            }
        return self._tallies
