"""The matched null: would the same trades have done as well at other times? Each shift in time is one twin."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from app.evidence.figures import Figure, Reason, because, dollars, known, missing, short_of
from app.evidence.record import MIN_TRADES, Move, Performance, SeasonFacts, too_gappy
from app.evidence.statistics.attribution import assert_is_profit
from app.evidence.statistics.stats import Floats, floats, holm
from app.rules.money import exact

MIN_SHIFT_HOURS = 168
"""A shorter shift backwards would land trades on the very moves that set them off."""
BINS = 30


@dataclass(frozen=True, slots=True)
class Lot:
    coin: str
    entry: int  # a mark
    hours: int
    value: float  # at the mid, on entry
    entry_cost: float  # each a share of the value at the mid
    exit_cost: float


@dataclass(frozen=True, slots=True)
class Histogram:
    """Equal bins from `low` to `high` dollars."""

    low: str
    high: str
    counts: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class MatchedNull:
    p: Figure
    holm_p: Figure  # allowing for all the machines of the season
    min_shift_hours: int
    twins: int | None = None
    as_good: int | None = None  # twins that made as much or more
    profit: str | None = None
    median: str | None = None
    histogram: Histogram | None = None
    place: float | None = None  # of the profit along the histogram, from 0 to 1


@exact
def lots(facts: SeasonFacts, performance: Performance) -> list[Lot]:
    """First in, first out, within each robot. What is still held ends at the last mark, as if sold at the bid."""
    found = []
    queues: dict[str, deque[tuple[Move, Decimal]]] = defaultdict(deque)

    def end(buy: Move, quantity: Decimal, mark: int, received_each: float) -> None:
        mid = facts.prices[buy.coin].mid
        entry_cost = -buy.cash / float(buy.quantity) / mid[buy.mark] - 1
        value = float(quantity) * mid[buy.mark]
        found.append(Lot(buy.coin, buy.mark, mark - buy.mark, value, entry_cost, 1 - received_each / mid[mark]))

    for move in performance.moves:
        queue, to_sell = queues[move.robot], -move.quantity
        if move.quantity > 0:
            queue.append((move, move.quantity))
        while to_sell > 0:
            buy, left = queue.popleft()
            end(buy, min(left, to_sell), move.mark, move.cash / -float(move.quantity))
            if left > to_sell:
                queue.appendleft((buy, left - to_sell))
            to_sell -= left
    for queue in queues.values():
        for buy, left in queue:
            end(buy, left, facts.last_mark, facts.prices[buy.coin].bid[-1] * (1 - facts.fee))
    return found


def shifted_profits(held: Sequence[Lot], mids: Mapping[str, Floats], hours: int) -> Floats:
    """The profit with every lot moved later by 0, 1, … `hours` - 1. The hourly ratios wrap round, never the prices."""
    paths = {}
    for coin in {lot.coin for lot in held}:
        mid = mids[coin]
        paths[coin] = np.concatenate([mid[:-1] * (mid[-1] / mid[0]) ** lap for lap in range(3)])
    profits = np.zeros(hours)
    for lot in held:
        path, leaves = paths[lot.coin], lot.entry + lot.hours
        growth = path[leaves : leaves + hours] / path[lot.entry : lot.entry + hours]
        profits += lot.value * (growth * (1 - lot.exit_cost) - 1 - lot.entry_cost)
    return profits


def twins_of(profits: Floats, min_shift: int) -> Floats:
    return profits[min_shift : len(profits) - min_shift + 1]


def count_as_good(profit: float, twins: Floats) -> int:
    # A tie counts against the machine, so rounding must not break one.
    return int(np.sum(twins >= profit - 1e-9 * max(1.0, abs(profit))))


def _obstacle(facts: SeasonFacts, performance: Performance, min_shift: int) -> Reason | None:
    if thin := short_of("trades", len(performance.trades), MIN_TRADES) or short_of(
        "hours", facts.last_mark, 4 * min_shift
    ):
        return thin
    for coin in sorted({move.coin for move in performance.moves}):
        prices = facts.prices[coin]
        if np.isnan(prices.mid[0]):
            return because("late_coin")
        if gaps := too_gappy(int(prices.quoted.sum()), len(prices.quoted)):
            return gaps
    return None


def matched_null(facts: SeasonFacts, performance: Performance) -> MatchedNull:
    """For a machine alone. `adjusted` then allows for its rivals."""
    min_shift = max(MIN_SHIFT_HOURS, performance.entrant.lookback_hours or 0)
    if reason := _obstacle(facts, performance, min_shift):
        return MatchedNull(missing(reason), missing(reason), min_shift)
    mids = {coin: prices.mid for coin, prices in facts.prices.items()}
    profits = shifted_profits(lots(facts, performance), mids, facts.last_mark)
    profit, twins = float(profits[0]), twins_of(profits, min_shift)
    assert_is_profit(profit, facts, performance)
    everyone = floats(np.append(twins, profit))
    if np.ptp(everyone) < 1e-6 * max(1.0, abs(profit)):
        return MatchedNull(missing(because("no_timing")), missing(because("no_timing")), min_shift)
    as_good = count_as_good(profit, twins)
    p = known((as_good + 1) / len(everyone))
    counts, edges = np.histogram(twins, BINS, (everyone.min(), everyone.max()))
    return MatchedNull(
        p=p,
        holm_p=p,
        min_shift_hours=min_shift,
        twins=len(twins),
        as_good=as_good,
        profit=dollars(profit),
        median=dollars(np.median(everyone)),
        histogram=Histogram(dollars(edges[0]), dollars(edges[-1]), tuple(counts.tolist())),
        place=float((profit - edges[0]) / (edges[-1] - edges[0])),
    )


def adjusted(p_values: Sequence[Figure]) -> list[Figure]:
    """Holm's adjustment over a whole field. A machine that could not be tested still counts as one that tried."""
    values = holm([1.0 if p.value is None else p.value for p in p_values])
    return [p if p.value is None else known(value) for p, value in zip(p_values, values, strict=True)]
