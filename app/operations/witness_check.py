"""Trying each witness in the operator's policy, for `league doctor`."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from app.installation.home import Home
from app.ledger import merkle, notices
from app.ledger.checkpoints import Checkpoint, Signer
from app.ledger.database import REVISIONS, Database
from app.ledger.high_water import HighWater
from app.ledger.league_log import LeagueLog
from app.ledger.store import Store
from app.recovery.placing import is_new_sqlite
from app.witness.client import NotCosigned, WitnessClient
from league_verify.doubt.policy import Policy


def try_witnesses(home: Home, policy: Policy) -> Iterator[tuple[str, str | None]]:
    """Each one's name, and what went wrong. Nothing if the league has no id yet. Raises `Paused`."""
    if not (home.has_database and home.key_file("live").exists()):
        return
    with closing(Database(home)) as database:
        if is_new_sqlite(database) or database.revision() != REVISIONS[-1]:
            return
        log = LeagueLog(store := Store(database))
        log.waiting(HighWater(home.high_water_file))
        for witness in policy.witnesses:
            if (checkpoint := log.checkpoint() or _of_no_leaves(home, store)) is None:
                return
            with closing(WitnessClient(witness, log)) as client:
                try:
                    client.cosign(checkpoint, datetime.now(UTC))
                except NotCosigned as error:
                    yield witness.name, str(error)
                else:
                    yield witness.name, None


def _of_no_leaves(home: Home, store: Store) -> Checkpoint | None:
    """Every later checkpoint continues this one, so it is always safe to sign."""
    key = notices.league_key(store)
    return Signer.load(home.key_file("live")).sign_log(key.name, 0, merkle.EMPTY_ROOT) if key else None
