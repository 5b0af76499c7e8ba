"""What one live season hands to the next: its number, its last checkpoint, its champion and the earliest start."""

from dataclasses import dataclass, replace
from datetime import datetime

from app.ledger.league import League
from app.machines.enrolment.roster import Roster, readmit
from app.machines.start import stored_roster
from app.referee.operator_requests import OperatorRequests
from app.referee.plan import Plan
from app.rules.book import HOUR
from app.rules.entries import SeasonClose, SeasonStop
from app.rules.records import Previous
from app.rules.season import Season
from app.system.clock import whole_hour
from app.system.errors import BadInput


@dataclass(frozen=True)
class Succession:
    number: int = 1
    previous: Previous | None = None
    earliest: datetime | None = None
    champion: Roster | None = None

    def applied_to(self, plan: Plan, requests: OperatorRequests) -> Plan:
        """The champion enters from its snapshot, in place of any machine of its name, so that its hash stays."""
        roster = plan.roster
        if self.champion and requests.without_champion_of != self.number - 1:
            readmitted = readmit(self.champion, roster)
            (champion,) = readmitted.entrants
            others = tuple(entrant for entrant in roster.entrants if entrant.name != champion.name)
            if len(others) >= plan.rules.max_machines:
                raise BadInput(f"With the champion there are over {plan.rules.max_machines} machines. Remove one.")
            used = {digest for entrant in others for digest in (entrant.snapshot, entrant.sdk)}
            blobs = (*(blob for blob in roster.blobs if blob.hash in used), *readmitted.blobs)
            roster = replace(roster, entrants=(*others, champion), blobs=blobs)
        return replace(plan, roster=roster, previous=self.previous)


def after(league: League, season: Season) -> Succession:
    """For a season that is over, and whose last checkpoint is signed."""
    number, ending = season.opening.season, season.ending
    checkpoint = league.store.checkpoint(number)
    assert ending is not None and checkpoint is not None and checkpoint.size == season.size
    note = checkpoint.note.decode()
    if isinstance(ending, SeasonStop):
        return Succession(
            number + 1, Previous(season=number, checkpoint=note, ending="stopped"), whole_hour(ending.at) + HOUR
        )
    assert isinstance(ending, SeasonClose)
    champions = tuple(entrant for entrant in season.opening.machines if entrant.name == ending.champion)
    # A machine that runs in the referee's own process, as in a study, has no snapshot.
    champion = (
        None
        if not champions
        else stored_roster(league.store, champions)
        if champions[0].snapshot
        else Roster(champions, ())
    )
    return Succession(
        number + 1, Previous(season=number, checkpoint=note, ending="closed"), ending.hour + HOUR, champion
    )


def after_abandoning(league: League) -> Succession | None:
    """If the latest season was given up, the next one's first entry is where that is said in public."""
    lost = league.high_water.abandoned() if league.high_water else None
    if lost is None or lost.season < max(league.store.seasons(), default=0):
        return None
    return Succession(lost.season + 1, Previous(season=lost.season, checkpoint=lost.note.decode(), ending="abandoned"))
