"""State that a class keeps outside its instance, as in a module, where it outlasts a run.

It is the author's, and may be a log that they mean to read, so it is never reset. When a run changes any, the season is
played a second time on copies, which shows whether it matters. The result given is always that from the values as they
were before any run changed them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from app.workbench.variables import RANDOM_STATES, UNSET, Key, Reach, Snapshot, Variable

_Result = TypeVar("_Result")
_MOST_REMEMBERED = 200


@dataclass(frozen=True)
class _Change:
    variable: Variable  # which also keeps its holder, so that no other takes its id
    first: Snapshot
    left: Snapshot


_changes: dict[Key, _Change] = {}


def play_afresh(
    classes: Sequence[type], play: Callable[[], _Result], alike: Callable[[_Result, _Result], bool]
) -> tuple[_Result, list[str]]:
    """With the names of the variables that make one run's result depend on another, if any do."""
    before = Reach(classes)
    inherited = _inherited(before)

    def run() -> _Result:
        for cache in before.caches:
            cache.cache_clear()
        return play()

    with _holding((change.variable, change.first) for change in inherited.values()):
        starting = before.snapshots | {key: Snapshot(change.variable.get()) for key, change in inherited.items()}
        try:
            result = run()
        finally:
            changed = _changed(starting, Reach(classes))
            new = [change for key, change in changed.items() if key not in inherited]
            _remember(new)
    # Every class is taken to reach the libraries' random numbers, but they count only for one that draws some.
    suspects = changed | {key: change for key, change in inherited.items() if change.variable not in RANDOM_STATES}
    if not suspects:
        return result, []
    try:
        with _holding((change.variable, change.left) for change in new):
            matters = not alike(result, run())
    except Exception:  # from what earlier runs left, since the first raised nothing
        matters = True
    finally:
        _remember(replace(change, left=Snapshot(change.variable.get())) for change in inherited.values())
    return result, sorted({change.variable.name for change in suspects.values()}) if matters else []


@contextmanager
def as_at_first(classes: Sequence[type]) -> Iterator[None]:
    """For a class that is about to be sent to other processes, which know nothing of the runs here."""
    with _holding((change.variable, change.first) for change in _inherited(Reach(classes)).values()):
        yield


def _inherited(now: Reach) -> dict[Key, _Change]:
    """A variable that the author has set since the last run is as they want it."""
    return {
        key: _changes[key]
        for key, value in now.snapshots.items()
        if key in _changes and _changes[key].left.is_like(value)
    }


def _changed(before: Mapping[Key, Snapshot], after: Reach) -> dict[Key, _Change]:
    return {
        key: _Change(after.variables[key], was, left)
        for key, left in after.snapshots.items()
        if not left.is_like(was := before.get(key, UNSET))
    }


def _remember(changes: Iterable[_Change]) -> None:
    for change in changes:
        _changes.pop(change.variable.key, None)
        _changes[change.variable.key] = change
    for key in list(_changes)[:-_MOST_REMEMBERED]:
        del _changes[key]


@contextmanager
def _holding(values: Iterable[tuple[Variable, Snapshot]]) -> Iterator[None]:
    """Each variable names a copy of its snapshot meanwhile. The objects that they named are left as they are."""
    copies: dict[int, object] = {}  # two names for one list stay so
    with ExitStack() as stack:
        for variable, snapshot in values:
            stack.callback(variable.set, variable.get())
            variable.set(copies.setdefault(id(snapshot.value), snapshot.copy()))
        yield
