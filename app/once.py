"""A value that is worked out when it is first needed."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def once(make: Callable[[], T]) -> Callable[[], T]:
    """Unlike `functools.cache` it costs next to nothing to set up, which a replay does twice an hour."""
    made: list[T] = []

    def get() -> T:
        if not made:
            made.append(make())
        return made[0]

    return get
