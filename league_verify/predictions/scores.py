"""Scoring each sealed hour's predictions at the reading two hours later."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import combinations

from league_verify.accounts import Season
from league_verify.encoding import HOUR, Entry
from league_verify.opening import Opening
from league_verify.predictions.interval import hit_rate_of, verdict_on
from league_verify.predictions.questions import QUESTIONS, RulesOfThumb, Swing, outcomes_of, swing_of

_NO_PREDICTIONS: Entry = {}


@dataclass(frozen=True, slots=True)
class SealedHour:
    hour: int
    swings: dict[str, Swing]
    rule: tuple[dict[str, int], ...]
    predictions: dict[str, Entry]  # of each machine and guest for which the hour counts


@dataclass(slots=True)
class _Observations:
    hits: dict[int, float] = field(default_factory=dict)  # by hour
    gains: list[float] = field(default_factory=list)
    answered: float = 0


def observe(predictions: Entry, question: str, outcomes: dict[str, int]) -> tuple[float, float, float]:
    """Means over the coins: right or wrong, the Brier score's gain over a coin, and whether it took a side."""
    hits = sides = 0
    gain = 0.0
    for coin, answers in predictions.items():
        if question in answers and coin in outcomes:
            # How far it leant towards what happened. The gain 0.25 - (0.5 - lean)² is lean × (1 - lean).
            lean = (float(answers[question]) - 0.5) * outcomes[coin]
            if lean:
                hits += 1 if lean > 0 else -1
                sides += 1
                gain += lean * (1 - lean)
    coins = len(outcomes)
    return hits / coins, gain / coins, sides / coins


class Scores:
    def __init__(self, opening: Opening, *, keep_answers: bool) -> None:
        self.sealed: list[SealedHour] = []
        """Kept only for an outside copy."""
        self._keep_answers, self._rules = keep_answers, RulesOfThumb()
        self._swings: dict[str, Swing] = {}
        self._rule: tuple[dict[str, int], ...] = ()
        self._waiting: dict[int, SealedHour] = {}
        self._names = set(opening.machines)
        self._of_rule: dict[str, dict[int, float]] = {question: {} for question in QUESTIONS}
        self._of_machines = {question: defaultdict[str, _Observations](_Observations) for question in QUESTIONS}

    def read(self, season: Season) -> None:
        hour, candles = season.hour, season.candles
        self._names.update(season.guests)
        self._swings = {
            coin: swing_of(Decimal(one["open"]), Decimal(one["high"]), Decimal(one["low"]), Decimal(one["close"]))
            for coin, one in candles.items()
        }
        self._rule = self._rules.after(hour, self._swings)
        if asked := self._waiting.pop(hour - 2 * HOUR, None):
            self._score(asked)

    def seal(self, season: Season) -> None:
        paces = season.opening.paces | {name: guest.get("every_hours", 1) for name, guest in season.guests.items()}
        given, number = season.predictions, season.hour // HOUR
        counted = {name: given.get(name, _NO_PREDICTIONS) for name, pace in paces.items() if number % pace == 0}
        sealed = self._waiting[season.hour] = SealedHour(season.hour, self._swings, self._rule, counted)
        if self._keep_answers:
            self.sealed.append(sealed)

    def _score(self, asked: SealedHour) -> None:
        for question, outcomes, rule in zip(
            QUESTIONS, outcomes_of(asked.swings, self._swings), asked.rule, strict=True
        ):
            if not outcomes:
                continue
            self._of_rule[question][asked.hour] = sum([rule[coin] * y for coin, y in outcomes.items()]) / len(outcomes)
            for name, predictions in asked.predictions.items():
                own = self._of_machines[question][name]
                own.hits[asked.hour], gain, answered = observe(predictions, question, outcomes)
                own.gains.append(gain)
                own.answered += answered

    def table(self) -> Entry:
        return {question: self._table_of(question) for question in QUESTIONS}

    def _table_of(self, question: str) -> Entry:
        rule, machines = self._of_rule[question], {name: self._of_machines[question][name] for name in self._names}
        best, worst = dict.fromkeys(machines, 1), dict.fromkeys(machines, len(machines))
        for first, second in combinations(machines, 2):
            verdict = _compared(machines[first].hits, machines[second].hits)
            if verdict != "not_shown":
                ahead, behind = (first, second) if verdict == "better" else (second, first)
                best[behind] += 1
                worst[ahead] -= 1
        rows = [
            {
                "name": name,
                "hours": len(own.hits),
                **hit_rate_of(own.hits.values()),
                "answered": round(own.answered / max(len(own.hits), 1), 6),
                "brier": round(0.25 - math.fsum(own.gains) / max(len(own.hits), 1), 6),
                "overconfident": verdict_on(own.gains) == "worse",
                "against_coin": verdict_on(own.hits.values()),
                "against_rule": _compared(own.hits, rule),
                "best_rank": best[name],
                "worst_rank": worst[name],
            }
            for name, own in machines.items()
        ]
        rows.sort(key=lambda row: (-row["hit_rate"], row["name"]))
        return {"hours": len(rule), "rule": hit_rate_of(rule.values()), "machines": rows}


def _compared(first: dict[int, float], second: dict[int, float]) -> str:
    return verdict_on([(hit - second[hour]) / 2 for hour, hit in first.items() if hour in second])
