"""Which columns are the open, high, low and close: by their headings, checked against how prices behave."""

import statistics
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise, permutations

from app.candles.reader.names import MARKS
from app.candles.reader.options import PRICES, Unreadable

Figures = Mapping[int, Sequence[float]]
"""The first rows of each numeric column, by its position, oldest first."""

Order = tuple[int, ...]
_ASK = "Name the columns in order with --columns, such as --columns time,open,high,low,close,volume"
FITS = 0.9
MAX_UNNAMED = 12


def choose_prices(figures: Figures, names: Sequence[set[str]], notes: list[str]) -> Order:
    """The positions of the open, the high, the low and the close."""
    named = _named(figures, names)
    if None not in named:
        order = tuple(column for column in named if column is not None)
        _check_headings(figures, order)
        return order
    order = _inferred(figures, named, [column for column in figures if "volume" not in names[column]][:MAX_UNNAMED])
    spelled = ", ".join(name for _, name in sorted(zip(order, PRICES, strict=True)))
    notes.append(
        f"No heading names all four prices. By how they move, they were read as {spelled}. If not, give --columns."
    )
    return order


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
        if best_share < FITS:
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
