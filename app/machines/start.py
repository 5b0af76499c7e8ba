"""From a season's first entry to its running machines."""

from app.clock import Clock
from app.errors import BadInput
from app.ledger.blobs import Blob
from app.ledger.league import League
from app.ledger.store import Store
from app.machines.base import Machines
from app.machines.launch import lay_out
from app.machines.pool import ProcessPool
from app.machines.roster import Roster
from app.rules.records import Entrant
from app.rules.season import Season


def start_machines(league: League, season: Season, clock: Clock, patience_seconds: float | None = None) -> Machines:
    """Each runs from the snapshot in the store, whatever has become of its folder since."""
    roster = stored_roster(league.store, season.opening.machines)
    return ProcessPool(lay_out(roster, league.home.machines / str(season.opening.season)), clock, patience_seconds)


def stored_roster(store: Store, entrants: tuple[Entrant, ...]) -> Roster:
    blobs: dict[str, Blob] = {}
    for entrant in entrants:
        for digest in {entrant.snapshot, entrant.sdk} - blobs.keys():
            blob = store.blob(digest, private_too=True)
            if blob is None or blob.hash != digest:
                raise BadInput(f"The snapshot of {entrant.name} is missing or damaged. Restore it from a backup.")
            blobs[digest] = blob
    return Roster(entrants, tuple(blobs.values()))
