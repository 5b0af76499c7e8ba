"""The variables outside a machine's instance that its class reaches: in modules, classes, closures and defaults."""

import dis
import io
import pickle
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from types import CellType, CodeType, FunctionType, GeneratorType, ModuleType
from typing import Any

import numpy as np

from app.workbench.fingerprint import is_authors

_UNSET = object()
_CODE = (type, FunctionType, ModuleType)

Key = tuple[int, str]
"""The id of a variable's holder, and its name there."""


@dataclass(frozen=True)
class Variable:
    name: str
    key: Key
    get: Callable[[], Any]
    set: Callable[[Any], None]


def _shared(number: int) -> None:
    """Stands in a pickle for an object that is not copied."""


class Snapshot(pickle.Pickler):
    """A value as it is now. Code, and whatever else can't be copied, is kept by identity."""

    def __init__(self, value: object) -> None:
        super().__init__(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        self.value = value
        self.shared: dict[int, object] = {}
        try:
            self.dump(value)
            self._pickled: bytes | None = file.getvalue()
        except Exception:  # an object's own way of pickling may raise anything
            self._pickled = None
        self.clear_memo()

    def reducer_override(self, value: Any) -> Any:
        if value is _shared:
            return NotImplemented
        if not (isinstance(value, _CODE) or type(value) is object or hasattr(value, "cache_clear")):
            try:
                if not isinstance(reduced := value.__reduce_ex__(pickle.HIGHEST_PROTOCOL), str):
                    return reduced
            except Exception:
                pass
        self.shared[id(value)] = value
        return _shared, (id(value),)

    def is_like(self, other: "Snapshot") -> bool:
        """A generator doesn't show how far it has come, so it may always have moved."""
        is_hidden = any(isinstance(each, GeneratorType) for each in self.shared.values())
        return self._pickled == other._pickled and not is_hidden

    def copy(self) -> Any:
        if self._pickled is None:
            return self.value
        shared = self.shared

        class Reader(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Any:
                return shared.__getitem__ if name == _shared.__name__ else super().find_class(module, name)

        return Reader(io.BytesIO(self._pickled)).load()


class Reach:
    """Every variable that the classes reach through the author's own code, each with its value now."""

    def __init__(self, classes: Iterable[type]) -> None:
        self.variables: dict[Key, Variable] = {}
        self.snapshots: dict[Key, Snapshot] = {}
        self.caches: list[Any] = []  # of `functools.cache`
        waiting: list[object] = list(classes)
        seen = {id(each): each for each in waiting}
        for variable in RANDOM_STATES if waiting else ():
            self._add(variable)
        while waiting:
            code = waiting.pop()
            found = self._wrapped_by(code)
            for variable in _variables_of(code):
                if variable.key not in self.variables and variable.get() is not _UNSET:
                    found += self._add(variable).shared.values()
            waiting += (seen.setdefault(id(each), each) for each in found if id(each) not in seen)

    def _add(self, variable: Variable) -> Snapshot:
        self.variables[variable.key] = variable
        return self.snapshots.setdefault(variable.key, Snapshot(variable.get()))

    def _wrapped_by(self, code: object) -> list[object]:
        if isinstance(code, type):
            return list(code.__bases__)
        if isinstance(code, ModuleType):
            return []
        if hasattr(code, "cache_clear") and is_authors(code.__module__):
            self.caches.append(code)
        return [inner for name in ("__wrapped__", "fget", "func") if (inner := getattr(code, name, None)) is not None]


UNSET = Snapshot(_UNSET)
"""Of a variable that doesn't exist yet."""

RANDOM_STATES = (
    Variable("random", (0, "random"), random.getstate, random.setstate),
    Variable("numpy.random", (0, "numpy.random"), np.random.get_state, np.random.set_state),
)


def _variables_of(code: object) -> Iterator[Variable]:
    if isinstance(code, ModuleType) and is_authors(code.__name__):
        yield from (_item(vars(code), name, f"{code.__name__}.") for name in _plain_names(code))
    elif isinstance(code, type) and is_authors(code.__module__):
        methods = [name for name, value in vars(code).items() if name[:2] == "__" and isinstance(value, FunctionType)]
        yield from (_attribute(code, name, f"{code.__name__}.{name}") for name in (*_plain_names(code), *methods))
    elif isinstance(code, FunctionType) and is_authors(code.__globals__.get("__name__", "")):
        yield from (_item(code.__globals__, name, "") for name in _globals_in(code.__code__) if name[:2] != "__")
        yield from (_item(vars(code), name, f"{code.__name__}.") for name in _plain_names(code))
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(code, name):
                label = f"a default argument of {code.__name__}"
                yield Variable(label, (id(code), name), partial(getattr, code, name), partial(setattr, code, name))
        yield from map(_cell, code.__code__.co_freevars, code.__closure__ or ())


@lru_cache(maxsize=1000)
def _globals_in(code: CodeType) -> frozenset[str]:
    """Not its attributes' names: `history.candles` doesn't reach a notebook's `candles`."""
    own = frozenset(step.argval for step in dis.get_instructions(code) if step.opname.endswith(("_GLOBAL", "_NAME")))
    return own.union(*(_globals_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _plain_names(holder: object) -> list[str]:
    return [name for name in vars(holder) if not name.startswith(("__", "_abc_"))]


def _item(holder: dict[str, Any], name: str, prefix: str) -> Variable:
    def assign(value: object) -> None:
        holder[name] = value
        if value is _UNSET:
            del holder[name]

    return Variable(prefix + name, (id(holder), name), partial(holder.get, name, _UNSET), assign)


def _attribute(holder: type, name: str, label: str) -> Variable:
    def assign(value: object) -> None:
        setattr(holder, name, value)
        if value is _UNSET:
            delattr(holder, name)

    return Variable(label, (id(holder), name), lambda: vars(holder).get(name, _UNSET), assign)


def _cell(name: str, cell: CellType) -> Variable:
    def get() -> object:
        try:
            return cell.cell_contents
        except ValueError:  # not assigned yet
            return _UNSET

    return Variable(name, (id(cell), name), get, partial(setattr, cell, "cell_contents"))
