"""Trying again after a pause, on the caller's clock."""

from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import TypeVar

T = TypeVar("T")
Errors = type[Exception] | tuple[type[Exception], ...]


def retry(
    call: Callable[[], T],
    pauses: Iterable[float],
    sleep: Callable[[float], None],
    *,
    errors: Errors = (),
    failed: Callable[[T], bool] = lambda _: False,
) -> T:
    """Call again after each pause, while it raises one of `errors` or its result has `failed`.

    When the pauses run out, the last result or error is the caller's. Each is drawn only after a failure, so a
    generator can stop at a deadline, or wait as long as a server asked.
    """
    # Tenacity loads asyncio, which most commands never need.
    from tenacity import Retrying, retry_if_exception_type, retry_if_result

    left = iter(pauses)
    return Retrying(
        sleep=sleep,
        retry=retry_if_exception_type(errors) | retry_if_result(failed),
        wait=lambda _: next(left, inf),
        stop=lambda state: state.upcoming_sleep == inf,
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(call)


def doubling(first: float, longest: float = inf) -> Iterator[float]:
    """Without end."""
    while True:
        yield first
        first = min(2 * first, longest)
