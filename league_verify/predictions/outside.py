"""The score that needs no trust in the operator: outside candles, and nothing gained in an hour that was late."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping

from league_verify.encoding import HOUR, Entry
from league_verify.predictions.interval import hit_rate_of, verdict_on
from league_verify.predictions.questions import QUESTIONS, Swing, outcomes_of, swing_of
from league_verify.predictions.scores import SealedHour, observe
from league_verify.prices import Bar

Candles = Mapping[str, Mapping[int, Bar]]
"""By coin, and then by the time at which they open."""


def add_outside_scores(
    table: Entry, sealed: Iterable[SealedHour], candles: Candles, in_time: Container[int], is_trusted: bool
) -> None:
    """Gives each row an `outside`. `is_trusted` says that the season verifies under the reader's own policy."""
    hits = {question: defaultdict[str, list[float]](list) for question in QUESTIONS}
    for asked in sealed:
        last, targets = (_swings_at(candles, asked.swings, asked.hour + offset) for offset in (-HOUR, HOUR))
        for question, outcomes in zip(QUESTIONS, outcomes_of(last, targets), strict=True):
            for name, predictions in asked.predictions.items() if outcomes else ():
                hit = observe(predictions, question, outcomes)[0]
                hits[question][name].append(hit if asked.hour in in_time else min(hit, 0))
    for question in QUESTIONS:
        for row in table[question]["machines"]:
            own = hits[question][row["name"]]
            verdict = verdict_on(own)
            row["outside"] = {"hours": len(own), **hit_rate_of(own), "against_coin": verdict}
            row["beyond_doubt"] = is_trusted and verdict == "better"


def _swings_at(candles: Candles, coins: Iterable[str], opened: int) -> dict[str, Swing]:
    return {coin: swing_of(*bar) for coin in coins if (bar := candles.get(coin, {}).get(opened)) and bar.low > 0}
