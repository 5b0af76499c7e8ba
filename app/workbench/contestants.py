"""A machine as an author hands it over: a class or a folder, with values for its parameters."""

import dis
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from types import FunctionType

from app.ledger.blobs import Blob
from app.machines import runtime
from app.machines.base import HISTORY_CANDLES
from app.machines.enrolment import parameters, snapshot
from app.machines.enrolment.manifest import FILE_NAME, Manifest, manifest_in
from app.rules.records import Entrant
from app.system.errors import BadInput
from league_sdk import Machine
from league_sdk._history import MAX_HOURS
from league_sdk._parameters import Value, parameters_of


@dataclass(frozen=True)
class Folder:
    path: Path
    files: Blob

    @cached_property
    def manifest(self) -> Manifest:
        return manifest_in(self.files, str(self.path / FILE_NAME))

    @cached_property
    def uses_sdk(self) -> bool:
        """Any other machine speaks the protocol itself, and needs a process of its own."""
        program, *arguments = self.manifest.command
        is_script = program in runtime.PYTHON_NAMES and bool(arguments) and arguments[0].endswith(".py")
        return is_script and snapshot.imports_machine(self.files)


@dataclass(frozen=True)
class Contestant:
    source: type[Machine] | Folder
    values: Mapping[str, Value] = field(default_factory=dict)

    @classmethod
    def of(cls, machine: object) -> "Contestant":
        if isinstance(machine, Contestant):
            return machine
        if isinstance(machine, type) and issubclass(machine, Machine):
            if machine.history_hours > MAX_HOURS:
                raise BadInput(f"{machine.__name__}: `history_hours` is at most {MAX_HOURS}, which is a year.")
            return cls(machine)
        if isinstance(machine, Machine):
            raise BadInput(f"Give the class {type(machine).__name__} itself, with no brackets: each run makes its own.")
        if not isinstance(machine, str | os.PathLike):
            raise BadInput(f"A machine is a subclass of league_sdk.Machine or a folder, and {machine!r} is neither.")
        path = Path(machine).expanduser().resolve()
        if not (path / FILE_NAME).is_file():
            raise BadInput(f"{path} has no {FILE_NAME}. Give a machine's folder, or make one with `league agent new`.")
        return cls(Folder(path, snapshot.take(path)))

    @property
    def name(self) -> str:
        return self.source.path.name if isinstance(self.source, Folder) else self.source.__name__

    @property
    def history_candles(self) -> int:
        if isinstance(self.source, Folder):
            return self.source.manifest.history_candles
        return max(self.source.history_hours, HISTORY_CANDLES)

    @property
    def parameters(self) -> dict[str, Value]:
        if isinstance(self.source, Folder):
            return parameters.declared(self.source.files, str(self.source.path / FILE_NAME)) | dict(self.values)
        return parameters_of(self.source) | dict(self.values)

    def with_values(self, values: Mapping[str, object]) -> "Contestant":
        return replace(self, values={**self.values, **parameters.checked(values, self.parameters, self.name)})

    def misread_parameters(self) -> Iterator[str]:
        """A value is given to a subclass, so code that names the class itself still reads the default."""
        if isinstance(self.source, Folder):
            return
        changed = {name for name, value in self.values.items() if value != getattr(self.source, name)}
        classes = {base.__name__: base for base in self.source.__mro__ if issubclass(base, Machine)}
        methods = (each for base in classes.values() for each in vars(base).values() if isinstance(each, FunctionType))
        reads = {
            (one.argval, then.argval)
            for method in methods
            if not changed.isdisjoint(method.__code__.co_names)
            for one, then in pairwise(dis.get_instructions(method))
            if one.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and then.opname == "LOAD_ATTR"
        }
        for owner, name in sorted(reads):
            if owner in classes and name in changed:
                yield f"`{owner}.{name}` is always the default, whatever value it is given. Write `self.{name}`."

    def entrant(self, name: str) -> Entrant:
        if not isinstance(self.source, Folder):
            return Entrant(name=name)
        stated = ("author", "description", "lookback_hours", "trials", "backtest", "outside_score")
        return Entrant(name=name, **{key: getattr(self.source.manifest, key) for key in stated})
