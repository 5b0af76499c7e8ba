"""Candles' figures, kept as one run of text: years of minutes would take twelve times the memory as decimals."""

from array import array
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import accumulate, islice, repeat

from app.rules.money import divide_down, exact, plain, trimmed
from app.rules.records import Candle


class Figures:
    """A row is "open,high,low,close,volume,", each in bare digits and a point."""

    def __init__(self) -> None:
        self._text = bytearray()
        self._starts = array("q", [0])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def extend(self, columns: Iterable[Iterable[str]]) -> None:
        rows = list(map(",".join, zip(*columns, repeat(""))))
        self._starts.extend(islice(accumulate(map(len, rows), initial=len(self._text)), 1, None))
        self._text += "".join(rows).encode("ascii")

    def reordered(self, order: Iterable[int]) -> "Figures":
        other, text, starts = Figures(), self._text, self._starts
        for index in order:
            other._text += text[starts[index] : starts[index + 1]]
            other._starts.append(len(other._text))
        return other

    def to_coin_volumes(self, start: int) -> None:
        """From that row on, the volumes were in dollars."""
        later = self.reordered(range(start, len(self)))
        del self._text[self._starts[start] :], self._starts[start + 1 :]
        for index in range(len(later)):
            *prices, dollars = later.cells(index, index + 1)
            self.extend([cell] for cell in (*prices, plain(divide_down(Decimal(dollars), Decimal(prices[3])))))

    def cells(self, start: int, stop: int) -> list[str]:
        """Five for each row."""
        return self._text[self._starts[start] : self._starts[stop]].decode().split(",")[:-1]

    def candle(self, index: int) -> Candle:
        return Candle(*map(trimmed, map(Decimal, self.cells(index, index + 1))))

    def candles(self, start: int, stop: int) -> Iterator[Candle]:
        numbers = map(trimmed, map(Decimal, self.cells(start, stop)))
        return map(Candle, numbers, numbers, numbers, numbers, numbers)

    def differ(self, one: int, other: int) -> bool:
        return self.cells(one, one + 1) != self.cells(other, other + 1) and self.candle(one) != self.candle(other)

    @exact
    def summed(self, start: int, stop: int) -> Candle:
        cells = self.cells(start, stop)
        highs, lows, volumes = (map(Decimal, cells[at::5]) for at in (1, 2, 4))
        figures = Decimal(cells[0]), max(highs), min(lows), Decimal(cells[-2]), sum(volumes, Decimal(0))
        return Candle(*map(trimmed, figures))

    def shortest(self, start: int, stop: int) -> Iterable[str]:
        """Rows without their trailing zeros, so that equal candles are equal text."""
        cells = [
            cell.rstrip("0").rstrip(".") if cell[-1] == "0" and "." in cell else cell
            for cell in self.cells(start, stop)
        ]
        return map(",".join, zip(*[iter(cells)] * 5, strict=True))
