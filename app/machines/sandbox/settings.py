"""The settings behind `Limits`."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from app.installation.settings import Section
from app.machines.sandbox.limits import Limits


def _paths(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _existing(path: Path) -> Path:
    if not path.expanduser().exists():
        raise ValueError(f"{path} is not there")
    return path.expanduser().resolve()


class MachineSettings(Section):
    machine_memory_mb: Annotated[int, Field(ge=64, le=1 << 26)] = Limits.memory_mb
    machine_scratch_mb: Annotated[int, Field(ge=1, le=1 << 20)] = Limits.scratch_mb
    machine_scratch_files: Annotated[int, Field(ge=1, le=100_000)] = Limits.scratch_files
    machine_threads: Annotated[int, Field(ge=1, le=4096)] = Limits.threads
    machine_open_files: Annotated[int, Field(ge=32, le=4096)] = Limits.open_files
    machine_cpu_seconds: Annotated[int, Field(ge=1, le=1_000_000)] = Limits.cpu_seconds
    machine_readable: Annotated[tuple[Annotated[Path, AfterValidator(_existing)], ...], BeforeValidator(_paths)] = ()
