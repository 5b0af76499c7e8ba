"""Guests: machines that were entered after a live season opened. They predict, and have no robots, points or title."""

from collections.abc import Collection, Sequence

from app.rules.entries import GuestJoin, GuestLeave
from app.rules.records import Entrant
from app.rules.season import Season
from app.rules.step import Step


def takes_guests(season: Season) -> bool:
    return season.is_live and season.opening.takes_predictions and season.hour < season.end


def seat_guests(step: Step, entered: Sequence[Entrant], undecided: Collection[str] = ()) -> None:
    """After a reading. `entered` is the next season's roster; a guest named in `undecided` stays though it is not."""
    wanted = {entrant.name: entrant for entrant in entered}
    for name in step.season.guests:
        if name not in wanted and name not in undecided:
            step.record(GuestLeave(hour=step.hour, guest=name))
    for name in sorted(wanted):
        if entrant := _as_guest(step.season, wanted[name]):
            step.record(GuestJoin(hour=step.hour, entrant=entrant))


def _as_guest(season: Season, entrant: Entrant) -> Entrant | None:
    """A name keeps one record a season, so a guest that left comes back only as it was."""
    if former := season.former_guests.get(entrant.name):
        return former if former.hash == entrant.hash else None
    names = {name.lower() for name in (*season.machines, *season.guests, *season.former_guests)}
    has_room = len(names) < season.rules.max_machines
    return entrant if has_room and entrant.name.lower() not in names else None
