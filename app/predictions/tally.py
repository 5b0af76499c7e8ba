"""The one tally: three sums for each machine and each pair. Seasons, careers and experiments all end in it."""

from collections.abc import Iterable, Mapping
from itertools import combinations

from msgspec import Struct

from app.predictions.scorer import Score
from app.predictions.sums import Sums


class Totals(Struct, frozen=True):
    """One machine's."""

    hits: Sums = Sums()
    gains: Sums = Sums()
    answered: float = 0
    over_rule: Sums = Sums()

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.hits + other.hits,
            self.gains + other.gains,
            self.answered + other.answered,
            self.over_rule + other.over_rule,
        )


class Tally(Struct, frozen=True):
    """For one question."""

    rule: Sums = Sums()
    machines: dict[str, Totals] = {}
    pairs: list[tuple[str, str, Sums]] = []  # the first's lead over the second, in the hours that count for both


def tally_of(rule: Mapping[int, float], scores: Mapping[str, Mapping[int, Score]]) -> Tally:
    """From the rule of thumb's hits and each machine's scores, by hour."""
    hits = {name: {hour: score.hit for hour, score in own.items()} for name, own in scores.items()}
    machines = {
        name: Totals(
            Sums.of(hits[name].values()),
            Sums.of([score.gain for score in own.values()]),
            sum(score.answered for score in own.values()),
            _lead(hits[name], rule),
        )
        for name, own in scores.items()
    }
    pairs = [(first, second, _lead(hits[first], hits[second])) for first, second in combinations(sorted(hits), 2)]
    return Tally(Sums.of(rule.values()), machines, pairs)


def added(tallies: Iterable[tuple[Tally, Mapping[str, str]]]) -> Tally:
    """Each tally comes with the name under which each of its machines is added. They must share no hours."""
    rule, machines, pairs = Sums(), dict[str, Totals](), dict[tuple[str, str], Sums]()
    for tally, names in tallies:
        rule += tally.rule
        for name, totals in tally.machines.items():
            machines[names[name]] = machines.get(names[name], Totals()) + totals
        for first, second, lead in tally.pairs:
            first, second = names[first], names[second]
            pair, lead = ((first, second), lead) if first < second else ((second, first), -lead)
            pairs[pair] = pairs.get(pair, Sums()) + lead
    return Tally(rule, machines, [(*pair, lead) for pair, lead in sorted(pairs.items())])


def _lead(first: Mapping[int, float], second: Mapping[int, float]) -> Sums:
    return Sums.of([(hit - second[hour]) / 2 for hour, hit in first.items() if hour in second])
