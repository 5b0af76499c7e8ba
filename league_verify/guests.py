"""Guests leave and join straight after a reading's brakes, in a live season of format 2."""

from league_verify.accounts import Season
from league_verify.cursor import Cursor
from league_verify.encoding import Entry, one_of
from league_verify.faults import Fault
from league_verify.opening import is_entrant


def play_guests(cursor: Cursor, season: Season) -> None:
    if season.opening.format < 2 or not season.opening.on_the_clock:
        return
    while cursor.next_is("guest_leave"):
        name = cursor.take("guest_leave", {"guest": one_of(*season.guests)})["guest"]
        season.former_guests[name] = season.guests.pop(name)
    while cursor.next_is("guest_join"):
        joined = cursor.take("guest_join", {"entrant": is_entrant})
        entrant = joined["entrant"]
        if obstacle := _obstacle_to_joining(season, entrant):
            raise Fault("guest", joined["seq"], f"{entrant['name']} joins as a guest, but {obstacle}")
        season.former_guests.pop(entrant["name"], None)
        season.guests[entrant["name"]] = entrant


def _obstacle_to_joining(season: Season, entrant: Entry) -> str | None:
    if former := season.former_guests.get(entrant["name"]):
        return None if former == entrant else "another guest had that name"
    names = {*season.opening.machines, *season.guests, *season.former_guests}
    if entrant["name"] in names:
        return "that name is taken"
    return None if len(names) < min(season.rules.max_machines, 1000) else "the season is full"
