"""Numbers that a machine leaves open, to be set in `agent.toml`, with `--param`, or by a search."""

import copy
import dis
import json
import math
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from types import FrameType
from typing import Any, NoReturn, TypeVar, cast

Value = bool | int | float | str
_Value = TypeVar("_Value", bool, int, float, str)
_Class = TypeVar("_Class", bound=type)

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def _too_soon(name: str | None) -> TypeError:
    what, read = (f"the parameter `{name}`", f"self.{name}") if name else ("a parameter", "self.hours")
    return TypeError(
        f"{what} has no value in the class's body, since each run may give it another. Declare it on a line of its "
        f"own, as in `{name or 'hours'} = parameter(...)`, and work out what depends on it from `{read}`, "
        "in `__init__` or another method"
    )


class _Parameter:
    """Gives way to its value as soon as its class is made, so that `__init__` can use it."""

    def __init__(self, default: Value) -> None:
        self._default, self._name = default, ""

    def __set_name__(self, owner: Any, attribute: str) -> None:
        self._name = self._name or attribute  # a further one, as in `warm_up = hours`, follows the first
        given = json.loads(os.environ.get("LEAGUE_PARAMETERS") or "{}")
        setattr(owner, attribute, checked(self._name, given.get(self._name, self._default), self._default))
        owner._parameters = {**vars(owner).get("_parameters", {}), attribute: self._name}

    def _refuse(self, *_: object) -> NoReturn:
        raise _too_soon(self._name)

    # What any object would answer, and wrongly; and arithmetic, for the sake of the advice.
    __bool__ = __eq__ = __ne__ = __hash__ = __str__ = __format__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __index__ = __float__ = __neg__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = _refuse


def parameter(default: _Value) -> _Value:
    """In a machine's class: `hours = parameter(48)`. Any value that it is given must be of the same kind."""
    default = plain(default)
    if type(default) not in _KINDS:
        raise TypeError(f"a parameter's default is a number, text, True or False, not {default!r}")
    if name := _used_by(sys._getframe(1)):
        raise _too_soon(name)
    return cast(_Value, _Parameter(default))


def _used_by(body: FrameType) -> str | None:
    """The name under which the class's body goes on to use this parameter. No object could notice `bold is True`."""
    names: set[str] = set()
    read: str | None = None
    holds = True  # whether the parameter is the value in hand
    for step in dis.get_instructions(body.f_code):
        if step.offset <= body.f_lasti or step.opname in ("COPY", "EXTENDED_ARG"):
            continue
        if step.opname == "STORE_NAME":
            names = names | {step.argval} if holds else names - {step.argval}
            read = None
        elif not names:
            return None
        elif read:
            return read
        else:
            holds = step.opname == "LOAD_NAME" and step.argval in names
            read = step.argval if holds else None
    return None


def plain(value: Any) -> Any:
    """Python's own value for one of numpy's scalars."""
    return value.item() if getattr(value, "shape", None) == () and value.dtype.kind in "biufU" else value


def checked(name: str, value: Any, default: Value) -> Value:
    value = plain(value)
    kind: Any = type(default)
    if type(value) is kind and (kind is not float or math.isfinite(value)):
        return cast(Value, value)
    if (kind is float and type(value) is int) or (kind is int and type(value) is float and value.is_integer()):
        return cast(Value, kind(value))
    raise ValueError(f"the parameter `{name}` takes {_KINDS[kind]}, as its default is {default!r}, and not {value!r}")


def all_checked(values: Mapping[str, Any], declared: Mapping[str, Value]) -> dict[str, Value]:
    if unknown := [name for name in values if name not in declared]:
        known = f"It has {', '.join(declared)}" if declared else "Declare one in its class: hours = parameter(48)"
        raise ValueError(f"it has no parameter {unknown[0]!r}. {known}")
    return {name: checked(name, value, declared[name]) for name, value in values.items()}


def _attributes(machine: type) -> dict[str, str]:
    return {key: name for base in reversed(machine.__mro__) for key, name in vars(base).get("_parameters", {}).items()}


def parameters_of(machine: type) -> dict[str, Value]:
    return {name: getattr(machine, name) for name in _attributes(machine).values()}


def with_values(machine: _Class, values: Mapping[str, Any]) -> _Class:
    """A subclass. It has its own copy of whatever the class holds, as a new process would."""
    given = all_checked(values, parameters_of(machine))
    held = {key: value for base in reversed(machine.__mro__) for key, value in vars(base).items()}
    own: dict[str, Any] = {}
    copies: dict[int, Any] = {}  # two names for one list stay so
    for key, value in held.items():
        is_method = hasattr(type(value), "__get__")
        if not (is_method or type(value) is object or key.startswith(("__", "_parameters", "_abc_"))):
            # What can't be copied, such as an open file, is shared. The workbench notices if that matters.
            with suppress(Exception):
                own[key] = copy.deepcopy(value, trial := dict(copies))
                copies = trial
    own |= {key: given[name] for key, name in _attributes(machine).items() if name in given}
    return cast(_Class, type(machine.__name__, (machine,), {**own, "__module__": machine.__module__}))
