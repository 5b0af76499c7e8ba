"""What the operator has asked for with `league season`. Only the referee appends, so requests wait in the home."""

from datetime import datetime
from pathlib import Path

import msgspec

from app.installation.home import Home
from app.system.errors import BadInput
from app.system.files import write_durably


class StopRequest(msgspec.Struct, frozen=True):
    season: int
    reason: str


class OperatorRequests(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    not_before: datetime | None = None  # no season opens earlier
    without_champion_of: int | None = None  # that season's champion doesn't enter again from its snapshot
    stop: StopRequest | None = None


def _file(home: Home) -> Path:
    return home.path / "schedule.json"


def read_requests(home: Home) -> OperatorRequests:
    try:
        return msgspec.json.decode(_file(home).read_bytes(), type=OperatorRequests)
    except FileNotFoundError:
        return OperatorRequests()
    except msgspec.DecodeError as error:
        raise BadInput(f"{_file(home)} is damaged ({error}). Delete it, and use `league season` again.") from None


def change_requests(home: Home, **changes: object) -> None:
    write_durably(_file(home), msgspec.json.encode(msgspec.structs.replace(read_requests(home), **changes)))
