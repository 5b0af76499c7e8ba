"""Where a profit came from: the market, timing and costs."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from app.evidence.figures import dollars
from app.evidence.record import Performance, SeasonFacts
from app.evidence.statistics.stats import Floats, changes
from app.rules.money import ZERO, exact


@dataclass(frozen=True, slots=True)
class Attribution:
    """Dollars. `profit = market + timing - costs`, to the cent. In a running season it is as of the last fills."""

    profit: str
    gross: str  # market + timing
    market: str
    timing: str
    coin_choice: str  # the part of the timing that came from holding other coins than Bitcoin
    costs: str


@exact
def holdings(facts: SeasonFacts, performance: Performance) -> dict[str, Floats]:
    """For each coin that was traded, the quantity held after each mark's fills."""
    series: dict[str, Floats] = {}
    held: dict[str, Decimal] = {}
    for move in performance.moves:
        if move.coin not in series:
            series[move.coin] = np.zeros(facts.last_mark + 1)
        held[move.coin] = held.get(move.coin, ZERO) + move.quantity
        series[move.coin][move.mark :] = float(held[move.coin])
    return series


def profit_at_last_mark(facts: SeasonFacts, performance: Performance) -> float:
    """From the ledger's cash, with what is still held as if it were sold at the bid."""
    if facts.closed:
        return float(performance.value) - facts.stake
    unsold = sum(held[-1] * facts.prices[coin].bid[-1] for coin, held in holdings(facts, performance).items())
    return float(sum(move.cash for move in performance.moves) + unsold * (1 - facts.fee))


def assert_is_profit(amount: float, facts: SeasonFacts, performance: Performance) -> None:
    # Each fill rounds to 8 places, and floats keep about 15 digits.
    tolerance = 1e-6 + sum(2e-8 + 1e-9 * abs(move.cash) for move in performance.moves)
    assert abs(amount - profit_at_last_mark(facts, performance)) <= tolerance, (
        f"{performance.entrant.name}: the parts don't add up"
    )


@exact
def attribution(facts: SeasonFacts, performance: Performance) -> Attribution:
    gross = costs = market = as_bitcoin = 0.0
    worth = np.zeros(facts.last_mark + 1)
    for coin, held in holdings(facts, performance).items():
        prices = facts.prices[coin]
        mid = np.nan_to_num(prices.mid)  # nothing is held before a coin's first price
        gross += float(held[:-1] @ np.diff(mid))
        worth += held * mid
        costs += held[-1] * (mid[-1] - prices.bid[-1] * (1 - facts.fee))
    for move in performance.moves:
        costs += move.fee + float(move.quantity) * (move.price - facts.prices[move.coin].mid[move.mark])
    if facts.last_mark:
        bitcoin = facts.bitcoin.mid
        market = np.mean(worth[:-1] / bitcoin[:-1]) * (bitcoin[-1] - bitcoin[0])
        as_bitcoin = float(worth[:-1] @ changes(bitcoin))
    assert_is_profit(gross - costs, facts, performance)

    profit = dollars(
        performance.value - facts.opening.rules.stake if facts.closed else profit_at_last_mark(facts, performance)
    )
    shown_gross = Decimal(profit) + Decimal(dollars(costs))
    return Attribution(
        profit=profit,
        gross=dollars(shown_gross),
        market=dollars(market),
        timing=dollars(shown_gross - Decimal(dollars(market))),
        coin_choice=dollars(gross - as_bitcoin),
        costs=dollars(costs),
    )
