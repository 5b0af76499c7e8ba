"""Which columns are the open, high, low, close and volume: by their headings, checked against how prices behave."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, count, pairwise, permutations, product

from app.candles.reader.names import MARKS
from app.candles.reader.options import PRICES, Unreadable

Figures = Mapping[int, Sequence[float]]
"""The first rows of each numeric column, by its position, oldest first."""

Order = tuple[int, ...]
_ASK = "Name the columns in order with --columns, such as --columns time,open,high,low,close,volume"
_FITS = 0.9
_MAX_UNNAMED = 12
_CONTRACT_DOLLARS = (10, 100)  # of Binance's and OKX's coin-margined futures


def choose_prices(figures: Figures, names: Sequence[set[str]], notes: list[str]) -> Order:
    """The positions of the open, the high, the low and the close."""
    named = _named(figures, names)
    if None not in named:
        order = tuple(column for column in named if column is not None)
        _check_headings(figures, order)
        return order
    order = _inferred(figures, named, [column for column in figures if "volume" not in names[column]][:_MAX_UNNAMED])
    spelled = ", ".join(name for _, name in sorted(zip(order, PRICES, strict=True)))
    notes.append(
        f"No heading names all four prices. By how they move, they were read as {spelled}. If not, give --columns."
    )
    return order


def choose_volume(
    figures: Figures,
    names: Sequence[set[str]],
    prices: Order,
    headings: Sequence[str] = (),
    notes: list[str] | None = None,
) -> int | None:
    """That in coins, where there is a choice."""
    highs, lows = figures[prices[1]], figures[prices[2]]

    def is_price(numbers: Iterable[float], slack: float = 0.001) -> bool:
        rows = [row for row in zip(lows, numbers, highs, strict=True) if row[1]]
        return sum(low * (1 - slack) <= number <= high * (1 + slack) for low, number, high in rows) > _FITS * len(rows)

    def ratios(above: int, below: int) -> list[float]:
        return [top / bottom if bottom else 0 for top, bottom in zip(figures[above], figures[below], strict=True)]

    def is_worth(dollars: int, coins: int) -> bool:
        """A volume in dollars, over that in coins, is a price."""
        return is_price(ratios(dollars, coins), 0.1 if coins in named else 0.001)

    def counts_contracts(contracts: int, coins: int) -> bool:
        """A contract is a fixed number of dollars, or of coins. The latter takes a volume in dollars to show."""
        each = ratios(contracts, coins)
        if any(is_price(ratio * dollars for ratio in each) for dollars in _CONTRACT_DOLLARS):
            return True
        return _is_constant(each) and any(is_worth(dollars, coins) for dollars in others)

    def note(at: int, what: str) -> None:
        if notes is not None and headings:
            notes.append(f"Its column {headings[at]!r} {what}. If that is wrong, give --columns.")

    others = [column for column in figures if column not in prices and "price" not in names[column]]
    derived = [column for column in others if "derived" in names[column]]
    others = [column for column in others if column not in derived]
    marks = ("in coins", "exact", "whole", "bare")
    named = sorted(
        (column for column in others if "volume" in names[column]),
        key=lambda at: ("in dollars" in names[at], *(mark not in names[at] for mark in marks)),
    )
    if named:
        chosen = named[0]
    elif all(names[column] for column in prices):
        if derived:
            note(derived[0], "is not the whole volume, so every volume is 0")
        return None
    else:  # the next column, unless it is an average price
        chosen = next(at for at in count(max(prices) + 1) if at not in others or not is_price(figures[at]))
        if chosen not in others:
            return None
    if is_price([1.0] * len(lows), 0.1):  # a coin that is worth a dollar has the same volume in both
        return chosen
    in_dollars = [column for column in named if "in dollars" in names[column]]
    pairs = (*((chosen, column) for column in others), *product(in_dollars, named))
    if (proved := next((coins for dollars, coins in pairs if is_worth(dollars, coins)), None)) is not None:
        return proved
    if not any(is_worth(dollars, chosen) for dollars in others):
        beside = (at for at in others[:_MAX_UNNAMED] if at != chosen)
        if (coins := next((at for at in beside if counts_contracts(chosen, at)), None)) is not None:
            if "in dollars" not in names[coins]:
                return coins
            note(chosen, "seems to count contracts, and was taken for coins all the same")
            return chosen
    # A bare `vol` may be a volatility, if there is another volume.
    if named and names[chosen].isdisjoint(("in dollars", *(marks[:-1] if named[1:] else marks))):
        note(chosen, "was taken for the volume, in coins")
    return chosen


def _is_constant(numbers: Iterable[float]) -> bool:
    found = [number for number in numbers if number]
    return len(found) > 1 and max(found) <= min(found) * 1.001


def _named(figures: Figures, names: Sequence[set[str]]) -> list[int | None]:
    found: list[int | None] = []
    for role in PRICES:
        columns = [column for column in figures if names[column] - {"price", *MARKS} == {role}]
        for mark in ("bare", "exact"):  # `open` before `orderbookMidPriceOpen`, and `close` before `last`
            columns = [column for column in columns if mark in names[column]] or columns
        if not columns and role == "close":
            columns = [column for column in figures if names[column] == {"price"}][:1]
        if any(figures[column] != figures[columns[0]] for column in columns):
            raise Unreadable(f"{len(columns)} columns are headed as the {role}, and they differ. {_ASK}")
        found.append(columns[0] if columns else None)
    return found


def _share_in_range(figures: Figures, order: Order) -> float:
    rows = list(zip(*(figures[column] for column in order), strict=True))
    return sum(
        0 < low <= min(opened, closed) and max(opened, closed) <= high for opened, high, low, closed in rows
    ) / len(rows)


def _jumps(figures: Figures, order: Order) -> float:
    """How far each candle opens from the last one's close. With open and close swapped it is two candles' move."""
    jumps = [
        abs(after[0] - before[1]) for before, after in pairwise(zip(figures[order[0]], figures[order[3]], strict=True))
    ]
    # Less the largest tenth, which a hole in the data can make.
    return sum(sorted(jumps)[: len(jumps) - len(jumps) // 10])


def _check_headings(figures: Figures, order: Order) -> None:
    if len(figures[order[0]]) < 10:
        return
    if _share_in_range(figures, order) < 0.5 and any(
        _share_in_range(figures, other) == 1 for other in permutations(order)
    ):
        raise Unreadable(
            f"in most rows the high is not the highest price or the low the lowest, so the headings are wrong. {_ASK}"
        )
    if 20 * _jumps(figures, (order[3], order[1], order[2], order[0])) < _jumps(figures, order):
        raise Unreadable(f"each candle closes where the last one opened, so open and close seem to be swapped. {_ASK}")


def _inferred(figures: Figures, named: Sequence[int | None], columns: Sequence[int]) -> Order:
    side_by_side = [tuple(columns[at : at + 4]) for at in range(len(columns) - 3)]
    for group in (*side_by_side, *combinations(columns, 4)):
        middles = [statistics.median(figures[column]) for column in group]
        if not 0 < min(middles) <= max(middles) < 3 * min(middles):
            continue
        orders = [
            order for order in permutations(group) if all(at in (None, to) for at, to in zip(named, order, strict=True))
        ]
        shares = {order: _share_in_range(figures, order) for order in orders}
        best_share = max(shares.values(), default=0)
        if best_share < _FITS:
            continue
        best, *others = sorted(
            (order for order in orders if shares[order] == best_share), key=lambda order: _jumps(figures, order)
        )
        for other in others:
            differs = any(figures[one] != figures[two] for one, two in zip(best, other, strict=True))
            if differs and not 2 * _jumps(figures, best) < _jumps(figures, other):
                raise Unreadable(f"nothing in it tells the open from the close. {_ASK}")
        return best
    missing = [role for role, column in zip(PRICES, named, strict=True) if column is None]
    raise Unreadable(
        f"no column is headed as the {missing[0]}, and no four columns behave as a candle's prices. {_ASK}"
    )
