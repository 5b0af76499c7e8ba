"""Loading a folder's machine into this process, from its real files, so that a debugger finds them."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from app.system.errors import BadInput
from league_sdk import Machine


class _Ready(BaseException):
    def __init__(self, machine: Machine) -> None:
        self.machine = machine


class Surroundings:
    """While it is entered, this process is as the machine's own would be: its folder, settings and modules."""

    def __init__(self, folder: Path, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._folder, self._argv, self._environment = str(folder), list(command[1:]), environment
        self._script = folder / command[1]
        beside = self._script.parent.iterdir()
        own = {path.stem for path in beside if path.suffix == ".py" or (path.is_dir() and any(path.glob("*.py")))}
        self._names = own - sys.stdlib_module_names - {"app", "league_sdk"} | {"__main__"}
        self._modules: dict[str, ModuleType] = {}
        self._hidden: list[str] = []
        self._count = -1

    def load(self) -> Machine:
        """Runs its script, up to the call of `run`."""

        def ready(machine: Machine) -> None:
            raise _Ready(machine)

        script = ModuleType("__main__")
        script.__file__ = str(self._script)
        sys.modules["__main__"] = script
        # No bytecode is kept: an edit within the same second would not be noticed.
        with patch.object(Machine, "run", ready), patch.multiple(sys, argv=self._argv, dont_write_bytecode=True):
            try:
                exec(compile(self._script.read_bytes(), self._script, "exec"), vars(script))
            except _Ready as found:
                return found.machine
        raise BadInput(f"{self._script} starts no machine. End it with MyMachine().run().")

    def __enter__(self) -> None:
        modules = sys.modules
        if len(modules) != self._count:
            self._hidden = self._own_names()
        # Two machines may each have a `signals.py`, and the author may have imported an earlier version.
        self._theirs = {name: modules.pop(name) for name in self._hidden if name in modules}
        modules.update(self._modules)
        self._count_inside, self._cwd = len(modules), os.getcwd()
        self._before = {name: os.environ.get(name) for name in self._environment}
        os.environ.update(self._environment)
        os.chdir(self._folder)
        sys.path.insert(0, str(self._script.parent))

    def __exit__(self, *_: object) -> None:
        modules = sys.modules
        sys.path.remove(str(self._script.parent))
        os.chdir(self._cwd)
        for name, value in self._before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        own = list(self._modules) if len(modules) == self._count_inside else self._own_names()
        self._modules = {name: modules.pop(name) for name in own}
        modules.update(self._theirs)
        self._count = len(modules)

    def _own_names(self) -> list[str]:
        return [name for name in sys.modules if name.partition(".")[0] in self._names]
