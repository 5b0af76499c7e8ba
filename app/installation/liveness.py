"""What each process last said of itself: a file in the home's `run/`, which containers can share."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import ClassVar, TypeVar

import msgspec

from app.installation.home import Home
from app.system.files import write_durably

LIVENESS_EVERY_SECONDS = 20
_SILENT_AFTER = timedelta(seconds=3 * LIVENESS_EVERY_SECONDS)


class Liveness(msgspec.Struct, frozen=True, kw_only=True):
    process: ClassVar[str]  # names the file

    format: int = 1
    at: datetime  # by the host's clock
    stopped: bool = False
    problem: str | None = None

    def is_alive(self, now: datetime) -> bool:
        return not self.stopped and abs(now - self.at) < _SILENT_AFTER


class WitnessReport(msgspec.Struct, frozen=True):
    listed: int
    problems: dict[str, str]  # by name; each completes "The witness …"
    seals: int  # this season's, whose prices have come
    seals_unwitnessed: int
    paused: str | None = None  # why nothing is being added to the league's log


class RefereeLiveness(Liveness, frozen=True, kw_only=True):
    process = "referee"

    started_at: datetime
    between_seasons: bool = False
    ticked_at: datetime | None = None  # when it last found nothing left to do
    clock_offset_seconds: float = 0  # the venue's time less the host's
    memory_bytes: int | None = None
    problems: int = 0
    alert_failures: int = 0
    heartbeat_failures: int = 0
    has_second_copy: bool = False
    second_copy_problem: str | None = None
    witnesses: WitnessReport | None = None


class BackupLiveness(Liveness, frozen=True, kw_only=True):
    process = "backup"

    last_backup_at: datetime | None = None


W = TypeVar("W", bound=Liveness)


def _file(home: Home, kind: type[Liveness]) -> Path:
    return home.path / "run" / f"{kind.process}.json"


def write_liveness(home: Home, liveness: Liveness) -> None:
    path = _file(home, type(liveness))
    path.parent.mkdir(exist_ok=True)  # never the home itself: one that was deleted must stay so
    write_durably(path, msgspec.json.encode(liveness))


def read_liveness(home: Home, kind: type[W]) -> W | None:
    try:
        return msgspec.json.decode(_file(home, kind).read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None
