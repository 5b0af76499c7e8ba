"""A hash of all the code, values and files that a class reaches, so that an edited machine is searched afresh."""

import io
import os
import pickle
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})
_OURS = ("app", "league_sdk", "league_lab")
_BOOKKEEPING = {"__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl", "__annotations__"}


def is_authors(module_name: str) -> bool:
    """Not a library's."""
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if module_name == "__main__" or module_name not in sys.modules:
        return True
    return bool(file) and not str(file).startswith(_INSTALLED) and module_name.partition(".")[0] not in _OURS


def fingerprint(machine: type) -> str:
    digest, texts = sha256(), set[str]()
    for part in _parts(machine, {}):
        digest.update(repr(part).encode(errors="replace") + b"\0")
        if isinstance(part, str):
            texts.add(part)
    digest.update(repr(file_versions(texts)).encode(errors="replace"))
    return digest.hexdigest()


def file_versions(values: Iterable[object]) -> list[tuple[str, int, int]]:
    """The size and time of each file that one of them names, alone or within a folder that another names."""
    names = {os.path.expanduser(each) for each in values if isinstance(each, str) and "\0" not in each}
    folders = {os.path.dirname(name) if os.path.isfile(name) else name for name in names if os.path.exists(name)}
    names |= {os.path.join(folder, name.lstrip("/")) for name in names if "." in name for folder in folders}
    versions = []
    for name in sorted(filter(os.path.isfile, names)):
        with suppress(OSError):
            status = os.stat(name)
            versions.append((name, status.st_size, status.st_mtime_ns))
    return versions


class _NotingTexts(pickle.Pickler):
    """A path may be anywhere in an object, such as a field of its settings."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.texts: set[str] = set()

    def persistent_id(self, value: Any) -> None:
        if isinstance(value, str | PurePath):
            self.texts.add(str(value))


def _parts(value: Any, seen: dict[int, object]) -> Iterator[object]:
    if value is None or isinstance(value, str | bytes | int | float):
        yield value
    elif id(value) not in seen or isinstance(value, tuple):
        seen[id(value)] = value  # kept, or its id could be another's
        yield (type(value).__name__,)
        for inner in _inside(value):
            yield from _parts(inner, seen)


def _inside(value: Any) -> list[Any]:
    match value:
        case list() | tuple():
            return [len(value), *value]
        case dict():
            return list(value.items())
        case set() | frozenset():
            return sorted(value, key=repr)
        case CodeType():
            return [value.co_code, value.co_consts, repr((value.co_names, value.co_varnames)).encode()]  # no paths
        case ModuleType() if is_authors(value.__name__):
            return [item for item in vars(value).items() if not item[0].startswith("__")]
        case ModuleType():
            return [value.__name__, str(getattr(value, "__version__", ""))]
        case type() if is_authors(value.__module__):
            return [value.__bases__, *(item for item in vars(value).items() if item[0] not in _BOOKKEEPING)]
        case FunctionType() if is_authors(value.__module__):
            return _inside_function(value)
        case property():
            return [value.fget]
    return _inside_other(value)


def _inside_function(function: FunctionType) -> list[Any]:
    used = [function.__globals__.get(name) for name in _names(function.__code__)]
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, used, closure]


def _inside_other(value: Any) -> list[Any]:
    """A wrapper, a library's class or function, or any object."""
    inner = None if isinstance(value, type) else getattr(value, "__wrapped__", None) or getattr(value, "func", None)
    if inner is not None:
        return [inner, getattr(value, "args", None), getattr(value, "keywords", None)]
    if isinstance(value, type | FunctionType):
        return [value.__module__, value.__qualname__]
    try:
        pickler = _NotingTexts(pickled := io.BytesIO())
        pickler.dump(value)
        return [type(value), sha256(pickled.getbuffer()).digest(), pickler.texts]
    except Exception:  # then it is told by its address, and nothing is resumed
        return [repr(value)]


def _names(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *(name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner)),
    ]
