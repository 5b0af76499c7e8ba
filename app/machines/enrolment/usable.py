"""A live season's roster. One entrant's bad folder must not keep the others from playing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from app.machines.enrolment.roster import Roster
from app.system.errors import BadInput
from app.system.text import excerpt


def enrol_usable(folders: Sequence[Path], enrol: Callable[[Sequence[Path]], Roster]) -> Roster:
    """Leaves out each folder that `enrol` refuses. If it refuses them all, the fault is the host's, and is raised."""
    try:
        return enrol(folders)
    except BadInput as error:
        first = error
    usable: list[Path] = []
    left_out = []
    for folder in folders:
        try:
            # With those before it, since two folders can also be at odds with each other.
            enrol([*usable, folder])
            usable.append(folder)
        except BadInput as error:
            left_out.append((excerpt(folder.name, 40), str(error)))
    if not usable:
        raise first
    return replace(enrol(usable), left_out=tuple(left_out))
