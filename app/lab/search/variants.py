"""Which values a search tries, and what comes of each."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice, product
from random import Random

from app.lab.periods import Window
from app.machines.enrolment import parameters
from app.system.errors import BadInput
from league_sdk._parameters import Value

MAX_VARIANTS = 2000
MAX_VALUES = 10_000  # of one parameter
_MAX_LOOKED_AT = 200_000  # where a condition rules most of them out

Values = Mapping[str, Value]


@dataclass(frozen=True)
class Trial:
    """One variant in one window."""

    returns: list[float]  # daily
    trades: int
    notes: tuple[str, ...] = ()


Play = Callable[[Sequence[Values], Sequence[Window]], list[list[Trial]]]
"""Gives the trials by variant, then by window."""


def variants_of(
    grid: Mapping[str, Iterable[object]],
    declared: Values,
    where: str,
    *,
    sample: int | None = None,
    seed: int = 0,
    keep: Callable[[Values], bool] | None = None,
) -> list[Values]:
    """Every combination that `keep` allows, or a random `sample` of them."""
    if not isinstance(grid, Mapping):
        raise BadInput(f"The grid is a {type(grid).__name__}. Give a dict, such as {{'hours': [24, 48]}}.")
    if not grid:
        raise BadInput(
            f"The grid is empty. Give values for one of {where}'s parameters: {', '.join(declared) or 'it has none'}."
        )
    if sample is not None and not 1 <= sample <= MAX_VARIANTS:
        raise BadInput(f"--sample must be from 1 to {MAX_VARIANTS:,}.")
    axes = {name: _axis(name, values, declared, where) for name, values in grid.items()}
    size = math.prod(map(len, axes.values()))
    rows = product(*axes.values()) if sample is None else _shuffled(list(axes.values()), size, Random(seed))
    allowed = filter(keep, (dict(zip(axes, row, strict=True)) for row in islice(rows, _MAX_LOOKED_AT)))
    found: list[Values] = list(islice(allowed, sample or MAX_VARIANTS + 1))
    if sample is None and (len(found) > MAX_VARIANTS or size > _MAX_LOOKED_AT):
        raise BadInput(f"The grid has {size:,} variants, and a search takes {MAX_VARIANTS:,}. Give --sample.")
    if not found:
        raise BadInput("The grid is empty: the condition rules out every variant.")
    return found


def _axis(name: str, values: Iterable[object], declared: Values, where: str) -> list[Value]:
    given = (
        [values]
        if isinstance(values, str) or not isinstance(values, Iterable)
        else list(islice(values, MAX_VALUES + 1))
    )
    if not 0 < len(given) <= MAX_VALUES:
        raise BadInput(f"The grid is empty or too large: give from 1 to {MAX_VALUES:,} values for {name!r}.")
    return list(dict.fromkeys(parameters.checked({name: value}, declared, where)[name] for value in given))


def _shuffled(axes: Sequence[Sequence[Value]], size: int, random: Random) -> Iterator[tuple[Value, ...]]:
    drawn: set[tuple[Value, ...]] = set()
    while len(drawn) < size:
        if (row := tuple(map(random.choice, axes))) not in drawn:
            drawn.add(row)
            yield row


def grid_from_settings(settings: Sequence[str], declared: Values) -> dict[str, list[object]]:
    """`hours=24,48` lists values, and `hours=12:96:12` runs from 12 to 96 in steps of 12."""
    grid: dict[str, list[object]] = {}
    for name, text in map(parameters.split, settings):
        default, values = declared.get(name, ""), grid.setdefault(name, [])
        for part in filter(str.strip, text.split(",")):
            texts = _steps(part) if ":" in part and not isinstance(default, str) else [part]
            values += (parameters.from_text(each, default) for each in texts)
    return grid


def _steps(text: str) -> list[str]:
    try:
        first, last, step = map(Decimal, text.split(":") if text.count(":") != 1 else [*text.split(":"), "1"])
        count = int((last - first) // step) + 1 if last >= first and step > 0 else 0
    except (ValueError, ArithmeticError):
        count = 0
    if not 0 < count <= MAX_VALUES:
        raise BadInput(f"--param: write {text!r} as FIRST:LAST:STEP, rising, with at most {MAX_VALUES:,} steps.")
    return [str(first + number * step) for number in range(count)]


def spelt(values: Values) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def idle_parameters(variants: Sequence[Values], results: Sequence[Hashable]) -> list[str]:
    """Those that were varied, and made no difference between any two variants that are otherwise the same."""
    idle = []
    for name in variants[0]:
        groups: dict[tuple[Value, ...], list[Hashable]] = {}
        for values, result in zip(variants, results, strict=True):
            groups.setdefault(tuple(value for other, value in values.items() if other != name), []).append(result)
        # A sample may hold few such pairs, or none, and then only its having no differences at all would show it.
        is_compared = 2 * sum(len(group) for group in groups.values() if group[1:]) > len(variants)
        is_idle = len(set(results)) == 1 or (is_compared and all(len(set(group)) == 1 for group in groups.values()))
        if is_idle and len({values[name] for values in variants}) > 1:
            idle.append(name)
    return idle
