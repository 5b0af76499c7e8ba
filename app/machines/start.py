"""From a season's first entry to its running machines."""

from collections.abc import Callable

from app.ledger.blobs import Blob
from app.ledger.league import League
from app.ledger.store import Store
from app.machines.base import Machines, Translator
from app.machines.enrolment.roster import Roster
from app.machines.field.entries import read_entrants
from app.machines.launch import Program, lay_out, unstartable
from app.machines.models.broker import Broker, ProviderBroker
from app.machines.models.entrants import Entrants
from app.machines.processes.pool import ProcessPool
from app.rules.records import LIVE_MODES, Entrant
from app.rules.season import Season
from app.system.clock import Clock
from app.system.errors import BadInput


def start_machines(
    league: League,
    season: Season,
    clock: Clock,
    patience_seconds: float | None = None,
    *,
    broker: Broker | None = None,
    entrants: Callable[[], Entrants] = read_entrants,
    translator: Translator | None = None,
    on_alert: Callable[[str], None] | None = None,
) -> Machines:
    """Each runs from the snapshot in the store, whatever has become of its folder since.

    Without a `broker`, models are called as `entrants` has them at each ask, and `on_alert` hears of any trouble.
    """
    opening, home = season.opening, league.home
    roster = stored_roster(league.store, opening.machines)
    folder = home.machines / str(opening.season)
    programs = lay_out(roster, folder, [home.path])

    def guest_program(guest: Entrant) -> Program:
        try:
            return lay_out(stored_roster(league.store, (guest,)), folder, [home.path])[0]
        except (BadInput, OSError) as error:  # no guest may cost the others their hour
            return unstartable(guest.name, folder, error)

    # A guest may bring a model to a season that had none.
    if broker is None and (season.is_live or any(entrant.model for entrant in opening.machines)):
        # Outside the season's folder: a day's budget holds across a restart and into the next season.
        journal = home.path / "model-budgets" if opening.mode in LIVE_MODES else None
        broker = ProviderBroker(entrants, journal=journal, on_alert=on_alert)
    return ProcessPool(
        programs, clock, patience_seconds, broker=broker, translator=translator, guest_program=guest_program
    )


def stored_roster(store: Store, entrants: tuple[Entrant, ...]) -> Roster:
    blobs: dict[str, Blob] = {}
    for entrant in entrants:
        for digest in {entrant.snapshot, entrant.sdk} - blobs.keys():
            blob = store.blob(digest, private_too=True)
            if blob is None or blob.hash != digest:
                raise BadInput(f"The snapshot of {entrant.name} is missing or damaged. Restore it from a backup.")
            blobs[digest] = blob
    return Roster(entrants, tuple(blobs.values()))
