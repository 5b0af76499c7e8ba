"""What `league run` was asked for, and the checks that come before anything is written."""

import difflib
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from app.installation import environment
from app.installation.alerts import Alerts, AlertSettings
from app.installation.home import Home
from app.installation.logs import LogSettings
from app.installation.published_folders import check_secrets_are_private
from app.installation.settings import Section, Settings, without_credentials
from app.ledger.cosignatures import WitnessSettings
from app.ledger.database import Database
from app.ledger.league import League
from app.ledger.lock import RefereeLock
from app.ledger.store import Store
from app.machines.enrolment.next_roster import folders_for, unchanging
from app.machines.enrolment.roster import Roster, enrol
from app.machines.enrolment.usable import enrol_usable
from app.machines.field.check import refusal
from app.machines.field.entries import NO_FLAGS, FieldFlags, read_entrants
from app.machines.field.folders import seated
from app.machines.field.settings import FieldSettings
from app.machines.models.entrants import Entrants, models_of
from app.machines.models.listing import with_listings
from app.machines.models.models_file import key_settings
from app.machines.sandbox.settings import MachineSettings
from app.market.base import coin_list
from app.mirror.doubt.settings import DoubtSettings
from app.mirror.settings import MirrorSettings
from app.operations.roles import RolePasswords
from app.operations.settings import OperationSettings
from app.recovery import backups, second_copy
from app.recovery.placing import is_new_sqlite
from app.referee.plan import Plan
from app.referee.stamps import StampSettings, load_authorities
from app.rules.book import STANDARD
from app.rules.entries import SeasonOpen
from app.system.errors import BadInput
from app.system.text import excerpt
from app.venues.configured import check_venue, venue_name
from app.witness.client import operator_policy
from league_verify.doubt.policy import Policy

SECTIONS: tuple[type[Section], ...] = (
    Settings,
    OperationSettings,
    LogSettings,
    AlertSettings,
    StampSettings,
    WitnessSettings,
    MachineSettings,
    FieldSettings,
    MirrorSettings,
    DoubtSettings,
)
TRIAL_MARK = "trial"

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Launch:
    home: Home
    agents: Path | None = None
    trial: bool = False
    no_sandbox: bool = False
    field: FieldFlags = NO_FLAGS

    def entrants(self) -> Entrants:
        """As the flags, the settings and the models file have them now."""
        return read_entrants(self.field)

    def operations(self) -> OperationSettings:
        settings = OperationSettings.load()
        # A trial's heartbeat would hide the silence of the real league.
        unset = dict.fromkeys(("heartbeat_url", "second_copy", "backup_folder", "publish_folder"))
        apart = unset | {"backup_every_hours": 0}
        return settings.model_copy(update=apart) if self.trial else settings

    def alerts(self, *, public: bool = False) -> Alerts:
        return Alerts() if self.trial else Alerts.from_settings(public=public)

    def witness_policy(self) -> Policy | None:
        """A trial is another league, which no witness knows."""
        return None if self.trial else operator_policy()

    def public_url(self) -> str | None:
        return None if self.trial else without_credentials(Settings.load().public_url or "") or None

    def plan(self, start: datetime, *, offline: bool = False) -> Plan:
        """From the roster and the settings as they are now. Unless `offline`, it reads the models' servers' lists."""
        settings, operations = Settings.load(), OperationSettings.load()
        secret = [self.home.path, operations.second_copy, operations.backup_folder]
        entrants = self.entrants() if offline else with_listings(self.entrants())
        refused = {} if offline else {name: refusal(entrant) for name, entrant in entrants.items()}
        models, private = models_of(entrants), list(filter(None, secret))

        def enrol_these(folders: Sequence[Path]) -> Roster:
            if why := next(filter(None, (refused.get(folder.name) for folder in folders)), None):
                raise BadInput(why)
            return enrol(
                folders, operations.rules, models=models, no_sandbox=self.no_sandbox, private=private, notify=log.info
            )

        with unchanging(self.home):
            roster = enrol_usable(seated(folders_for(self.home, self.agents, self.field), entrants), enrol_these)
        return Plan(
            mode="trial" if self.trial else "live",
            start=start,
            coins=coin_list(settings.coins, "LEAGUE_COINS", STANDARD.guardian_coin),
            roster=roster,
            venue=venue_name(settings),
            rules=operations.rules,
            language=settings.language,
            address=self.public_url(),
            authorities=load_authorities(),
        )

    def check_settings(self) -> None:
        self.check_own_settings()
        self.check_model_settings()

    def check_model_settings(self) -> None:
        """Apart from the others, since a mistake in these must stop neither a season nor the brakes."""
        self.entrants()

    def check_own_settings(self) -> None:
        for section in SECTIONS:
            if section is not FieldSettings:
                section.load()
        coin_list(Settings.load().coins, "LEAGUE_COINS", STANDARD.guardian_coin)
        check_venue(Settings.load())
        self.operations().second_copy_of(self.home)
        check_secrets_are_private(self.home)
        self.alerts().close()
        self.witness_policy()
        self.alerts(public=True).close()
        MirrorSettings.load().key()
        DoubtSettings.load().check()

    def check_home(self) -> SeasonOpen | None:
        """Refuses a home that this league must not play in. Gives the first entry of a season that is in play."""
        home = self.home
        home.require_writable()
        has_key, is_trial = home.key_file("live").exists(), (home.path / TRIAL_MARK).exists()
        if is_trial != self.trial and (has_key or is_trial):
            held, wanted = ("a trial", "live league") if is_trial else ("a live league", "trial")
            raise BadInput(f"{home.path} holds {held}, so a {wanted} can't be played in it. Choose another --home.")
        playing = self._check_store() if home.has_database else None
        if not has_key and playing is None:
            self._check_nothing_was_lost()
        return playing

    def open_league(self) -> League:
        """Makes the home, the tables and the key, if they are not there."""
        if self.trial:
            self.home.create()
            (self.home.path / TRIAL_MARK).touch()
        league = League.open(self.home, "live", self.public_url())
        try:
            if folder := self.operations().second_copy:
                second_copy.check_not_ahead(league, folder)
        except BaseException:
            league.store.close()
            raise
        return league

    def _check_store(self) -> SeasonOpen | None:
        with closing(Database(self.home)) as database:
            store = Store(database)
            identity = None if is_new_sqlite(database) or database.revision() is None else store.identity()
            if identity is not None and identity.kind != "live":
                raise BadInput(
                    f"{database.name} is a practice store, so a live season can't be played in it. "
                    "Choose another --home, or another LEAGUE_DATABASE_URL."
                )
            with RefereeLock(database):
                return None if identity is None else store.opening_in_play()

    def _check_nothing_was_lost(self) -> None:
        """A lost home must not quietly become a new league, whose backups would then push out the old one's."""
        operations = self.operations()
        if operations.second_copy:
            second_copy.check_is_unused(operations.second_copy)
        if backups.listed(folder := operations.backups_of(self.home)):
            raise BadInput(
                f"{self.home.path} has no signing key, but {folder} holds backups of a league. "
                "Bring it back with `league restore`, or move them away to start a new one."
            )


def misspelled_settings() -> Iterator[str]:
    """A warning for each `LEAGUE_` setting that nothing reads, with the nearest that something does."""
    sections: list[type[Section]] = [*SECTIONS, RolePasswords, *Section.__subclasses__()]
    known = {environment.PREFIX + field.upper() for section in sections for field in section.model_fields}
    known |= {"LEAGUE_DATABASE_URL", "LEAGUE_HOME", "LEAGUE_ENV_FILE", "LEAGUE_MODELS_FILE", "LEAGUE_DOMAIN"}
    unknown = {name for name in environment.everything().keys() - known if not name.startswith("LEAGUE_TEST_")}
    with suppress(BadInput):
        unknown -= key_settings()
    for name in sorted(unknown):
        endings = sorted(each.removeprefix(environment.PREFIX) for each in known)
        (nearest,) = difflib.get_close_matches(name.removeprefix(environment.PREFIX).upper(), endings, 1, 0)
        yield f"{excerpt(name, 80)} is not a setting. Did you mean {environment.PREFIX}{nearest}?"
