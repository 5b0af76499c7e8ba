"""Following a season's entries, and scoring each sealed hour's predictions at the reading that answers them."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from app.predictions.questions import ANSWERED_AFTER, RULE_LOOKS_BACK, Shape, outcome, rule_of_thumb, shape
from app.rules import entries as kinds
from app.rules.entries import Entry, SeasonOpen
from app.rules.records import QUESTIONS, Entrant, Predictions, Question

KINDS = (kinds.Reading, kinds.Answer, kinds.GuestJoin, kinds.GuestLeave, kinds.GuestAnswer, kinds.Seal)
"""The entries that a score depends on."""


class Score(NamedTuple):
    """One machine's, for one hour and question: each is a mean over the coins."""

    hit: float  # 1 if right, -1 if wrong, 0 with no answer
    gain: float  # of its Brier score over a coin's
    answered: float


@dataclass(frozen=True, slots=True)
class ScoredHour:
    hour: datetime
    question: Question
    outcomes: dict[str, int]  # by coin, without those that are void
    rule: dict[str, int]  # the rule of thumb's answers
    predictions: dict[str, Predictions]  # of each machine for which the hour counts

    @property
    def rule_hit(self) -> float:
        return sum([self.rule[coin] * happened for coin, happened in self.outcomes.items()]) / len(self.outcomes)

    def score(self, name: str) -> Score:
        right = wrong = 0
        gain = 0.0
        for coin, answers in self.predictions[name].items():
            if self.question in answers and (happened := self.outcomes.get(coin)):
                yes = float(answers[self.question])
                chance = yes if happened > 0 else 1 - yes  # that it gave to what happened
                right += chance > 0.5
                wrong += chance < 0.5
                gain += 0.25 - (1 - chance) ** 2
        coins = len(self.outcomes)
        return Score((right - wrong) / coins, gain / coins, (right + wrong) / coins)


@dataclass(frozen=True, slots=True)
class _Sealed:
    readings: tuple[dict[str, Shape], ...]  # its own last
    predictions: dict[str, Predictions]


class Scorer:
    def __init__(self, opening: SeasonOpen) -> None:
        self._takes_predictions = opening.takes_predictions
        self.entrants: dict[str, Entrant] = {each.name: each for each in opening.machines if self._takes_predictions}
        """All that have a row: the machines, and every guest so far."""
        self._paces = {name: entrant.pace for name, entrant in self.entrants.items()}  # of those that are entered now
        self._readings: dict[datetime, dict[str, Shape]] = {}
        self._answers: dict[str, Predictions] = {}
        self._sealed: dict[datetime, _Sealed] = {}

    def copied(self) -> Self:
        twin = copy(self)
        vars(twin).update({name: dict(part) for name, part in vars(self).items() if isinstance(part, dict)})
        return twin

    def add(self, entry: Entry) -> list[ScoredHour]:
        """The questions that this entry answers. A season of format 1 has none."""
        if not self._takes_predictions:
            return []
        if isinstance(entry, kinds.Answer):
            self._answers[entry.machine] = entry.predictions or {}
        elif isinstance(entry, kinds.Reading):
            return self._read(entry)
        elif isinstance(entry, kinds.Seal):
            number = int(entry.hour.timestamp()) // 3600
            counted = {name: self._answers.get(name, {}) for name, pace in self._paces.items() if number % pace == 0}
            self._sealed[entry.hour] = _Sealed(tuple(self._readings.values()), counted)
        elif isinstance(entry, kinds.GuestAnswer):
            self._answers[entry.guest] = entry.predictions
        elif isinstance(entry, kinds.GuestJoin):
            self.entrants[entry.entrant.name], self._paces[entry.entrant.name] = entry.entrant, entry.entrant.pace
        elif isinstance(entry, kinds.GuestLeave):
            del self._paces[entry.guest]
        return []

    def _read(self, reading: kinds.Reading) -> list[ScoredHour]:
        targets = {coin: shape(candle) for coin, candle in reading.candles.items()}
        since = reading.hour - RULE_LOOKS_BACK
        self._readings = {hour: each for hour, each in self._readings.items() if hour >= since}
        self._readings[reading.hour], self._answers = targets, {}
        hour = reading.hour - ANSWERED_AFTER
        sealed = self._sealed.get(hour)
        self._sealed = {later: each for later, each in self._sealed.items() if later > hour}
        if sealed is None:
            return []
        scored = (_scored(hour, question, sealed, targets) for question in QUESTIONS)
        return [each for each in scored if each.outcomes]


def _scored(hour: datetime, question: Question, sealed: _Sealed, targets: dict[str, Shape]) -> ScoredHour:
    *before, own = sealed.readings
    outcomes, rule = {}, {}
    for coin, last in own.items():
        if coin in targets and (happened := outcome(question, last, targets[coin])):
            outcomes[coin] = happened
            rule[coin] = rule_of_thumb(question, last, (each[coin].width for each in before if coin in each))
    return ScoredHour(hour, question, outcomes, rule, sealed.predictions)


def scored_hours(opening: SeasonOpen, entries: Iterable[Entry]) -> Iterator[ScoredHour]:
    scorer = Scorer(opening)
    for entry in entries:
        yield from scorer.add(entry)
