"""The next season's roster while one is in play, for the site, which may see only the home's `run/`."""

import logging
from contextlib import suppress
from pathlib import Path

import msgspec

from app.installation.home import Home
from app.machines.enrolment.manifest import FILE_NAME, parse_manifest
from app.machines.enrolment.next_roster import folders_for
from app.machines.field.entries import NO_FLAGS, FieldFlags, read_entrants
from app.machines.field.folders import seated
from app.rules.records import Entrant
from app.system.errors import BadInput
from app.system.files import write_durably


def _file(home: Home) -> Path:
    return home.path / "run" / "next-roster.json"


def announce(home: Home, agents: Path | None, field: FieldFlags = NO_FLAGS) -> None:
    """A roster that can't be read is withdrawn: it must not stop the season that is in play."""
    try:
        manifests = {
            folder.name: parse_manifest((folder / FILE_NAME).read_bytes(), str(folder))
            for folder in seated(folders_for(home, agents, field), read_entrants(field, need_servers=False))
        }
        entrants = [Entrant(name=name, author=manifest.author) for name, manifest in manifests.items()]
        write_durably(_file(home), msgspec.json.encode(entrants))
    except (BadInput, OSError) as error:
        logging.getLogger(__name__).warning("The site can't list the next season's roster: %s", error)
        with suppress(OSError):
            _file(home).unlink()


def read_announced(home: Home) -> tuple[Entrant, ...]:
    try:
        return msgspec.json.decode(_file(home).read_bytes(), type=tuple[Entrant, ...])
    except (OSError, msgspec.DecodeError):
        return ()
