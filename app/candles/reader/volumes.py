"""Which column is the volume in coins: by its heading, checked against the volume in dollars beside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, product

from app.candles.reader.prices import FITS, MAX_UNNAMED, Figures, Order

_CONTRACT_DOLLARS = (10, 100)  # of Binance's and OKX's coin-margined futures
_MARKS = ("in coins", "exact", "whole", "bare")  # the most telling first


@dataclass
class Volume:
    """Some files have the coins and the dollars in each other's columns for part of their rows."""

    at: int
    in_dollars: bool = False
    beside: int | None = None  # the same volume in the other unit
    is_swapped: bool = False  # in the last row that showed it

    def judge(self, volume: float, beside: float, low: float, high: float) -> bool:
        """Whether this row's coins are in the column `beside`. A row that doesn't show it follows the one before."""
        if volume > 0 and beside > 0:
            ratio = beside / volume
            for slack in (1.001, 2):  # a small volume may be rounded to one digit
                least, most = low / slack, high * slack
                if (is_swapped := least <= 1 / ratio <= most) != (least <= ratio <= most):
                    self.is_swapped = is_swapped
                    break
        return self.is_swapped


def choose_volume(
    figures: Figures, names: Sequence[set[str]], prices: Order, headings: Sequence[str], notes: list[str]
) -> Volume | None:
    columns = _Columns(figures, names, prices)
    at, doubt = columns.likeliest()
    if doubt:
        notes.append(f"Its column {headings[doubt[0]]!r} {doubt[1]}. If that is wrong, give --columns.")
    if at is None:
        return None
    if (beside := columns.beside(at)) is None:
        return Volume(at, in_dollars="in dollars" in names[at])
    if "in dollars" in names[at] and "volume" in names[beside]:  # so that rows are counted against the headings
        return Volume(beside, beside=at, is_swapped=True)
    return Volume(at, beside=beside)


class _Columns:
    """Those that are not prices."""

    def __init__(self, figures: Figures, names: Sequence[set[str]], prices: Order) -> None:
        self._figures, self._names, self._prices = figures, names, prices
        self._highs, self._lows = figures[prices[1]], figures[prices[2]]
        rest = [at for at in figures if at not in prices and "price" not in names[at]]
        self._derived = [at for at in rest if "derived" in names[at]]
        self._others = [at for at in rest if at not in self._derived]
        self._named = sorted(
            (at for at in self._others if "volume" in names[at]),
            key=lambda at: ("in dollars" in names[at], *(mark not in names[at] for mark in _MARKS)),
        )
        self._in_dollars = [at for at in self._named if "in dollars" in names[at]]

    def likeliest(self) -> tuple[int | None, tuple[int, str] | None]:
        """With a column that is in doubt, and the doubt."""
        if self._named:
            return self._checked(self._named[0])
        if all(self._names[at] for at in self._prices):
            return None, (self._derived[0], "is not the whole volume, so every volume is 0") if self._derived else None
        # With no headings it is the next column, unless that is an average price.
        after = count(max(self._prices) + 1)
        chosen = next(at for at in after if at not in self._others or not self._is_price(self._figures[at]))
        return self._checked(chosen) if chosen in self._others else (None, None)

    def beside(self, chosen: int) -> int | None:
        """The column that has the same volume in the other unit, whichever of them has which."""
        others = [at for at in (*self._named, *self._others[:MAX_UNNAMED]) if at != chosen]
        proved = next((at for at in others if self._are_a_pair(chosen, at)), None)
        if proved is None and chosen not in self._in_dollars:  # the first rows may have no dollars yet
            return next(iter(self._in_dollars), None)
        return proved

    def _checked(self, chosen: int) -> tuple[int, tuple[int, str] | None]:
        if self._is_price([1.0] * len(self._lows), 0.1):  # a coin that is worth a dollar has the same volume in both
            return chosen, None
        pairs = (*((chosen, at) for at in self._others), *product(self._in_dollars, self._named))
        if (proved := next((coins for dollars, coins in pairs if self._is_worth(dollars, coins)), None)) is not None:
            return proved, None
        if (coins := self._coins_of_contracts(chosen)) is not None:
            if coins not in self._in_dollars:
                return coins, None
            return chosen, (chosen, "seems to count contracts, and was taken for coins all the same")
        # A bare `vol` may be a volatility, if there is another volume.
        telling = ("in dollars", *(_MARKS[:-1] if len(self._named) > 1 else _MARKS))
        is_doubtful = self._named and self._names[chosen].isdisjoint(telling)
        return chosen, (chosen, "was taken for the volume, in coins") if is_doubtful else None

    def _coins_of_contracts(self, contracts: int) -> int | None:
        """A contract is a fixed number of dollars, or of coins. The latter takes a volume in dollars to show."""
        if self._has_worth(contracts):
            return None
        for coins in self._others[:MAX_UNNAMED]:
            each = self._ratios(contracts, coins)
            is_fixed_dollars = any(self._is_price(ratio * dollars for ratio in each) for dollars in _CONTRACT_DOLLARS)
            if coins != contracts and (is_fixed_dollars or (_is_constant(each) and self._has_worth(coins))):
                return coins
        return None

    def _has_worth(self, coins: int) -> bool:
        return any(self._is_worth(dollars, coins) for dollars in self._others)

    def _is_worth(self, dollars: int, coins: int) -> bool:
        """A volume in dollars, over that in coins, is a price."""
        return self._is_price(self._ratios(dollars, coins), self._slack(coins))

    def _are_a_pair(self, one: int, other: int) -> bool:
        ratios = zip(self._ratios(one, other), self._ratios(other, one), self._lows, strict=True)
        return self._is_price((max(pair) if low > 1 else min(pair) for *pair, low in ratios), self._slack(other))

    def _slack(self, at: int) -> float:
        return 0.1 if at in self._named else 0.001

    def _is_price(self, numbers: Iterable[float], slack: float = 0.001) -> bool:
        rows = [row for row in zip(self._lows, numbers, self._highs, strict=True) if row[1]]
        return sum(low * (1 - slack) <= number <= high * (1 + slack) for low, number, high in rows) > FITS * len(rows)

    def _ratios(self, above: int, below: int) -> list[float]:
        pairs = zip(self._figures[above], self._figures[below], strict=True)
        return [top / bottom if bottom else 0 for top, bottom in pairs]


def _is_constant(numbers: Iterable[float]) -> bool:
    found = [number for number in numbers if number]
    return len(found) > 1 and max(found) <= min(found) * 1.001
