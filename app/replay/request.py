"""A signed replay as a person asks for it: from folders and files, into a practice home."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from app.candles.folder import check_covers, load_folder
from app.installation.home import Home
from app.ledger.league import League
from app.ledger.store import Store
from app.machines.enrolment.roster import enrol, machine_folders
from app.machines.enrolment.variants import with_settings
from app.machines.field.check import check_field
from app.machines.field.entries import NO_FLAGS, FieldFlags, read_entrants
from app.machines.field.folders import seated
from app.machines.models.entrants import Entrants, has_field, models_of
from app.machines.models.models_file import models_file
from app.machines.models.recorded import RecordedBroker, recorded_models
from app.machines.sandbox import support
from app.referee.replay import DEADLINE_SECONDS
from app.replay.fee import chosen_fee
from app.replay.recipe import Replay, check_deadline
from app.replay.remarks import Tell, tell_faults, tell_spending
from app.replay.saved_answers import saving_answers
from app.rules.book import Rules
from app.rules.records import Model
from app.rules.season import Season
from app.system.errors import BadInput

ProgressBar = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True, kw_only=True)
class ReplayRequest:
    home: Home
    data: Path
    start: datetime
    days: int = 90
    fee: str | None = None
    agents: Path | None = None
    extra: tuple[Path, ...] = ()
    coins: tuple[str, ...] | None = None
    seed: int = 0
    deadline_seconds: float = DEADLINE_SECONDS
    reuse: int | None = None  # a season of the same home, whose models' answers are given again
    no_models: bool = False
    no_sandbox: bool = False
    parameters: tuple[str, ...] = ()  # as NAME=VALUE
    field: FieldFlags = NO_FLAGS

    def prepare(self, tell: Tell) -> Replay:
        """Everything is checked, and nothing is written or spent."""
        check_deadline(self.deadline_seconds)
        if self.no_models and self.reuse is not None:
            raise BadInput("--reuse and --no-models contradict each other. Give one.")
        rules, private = Rules(days=self.days, fee=chosen_fee(self.fee, tell)), [self.home.path, self.data]
        entrants = {} if self.no_models else read_entrants(self.field, need_servers=self.reuse is None)
        folders = seated(machine_folders(self.agents, extra=self.extra, may_be_empty=has_field(entrants)), entrants)
        called = _playing(entrants, folders, tell) if self.reuse is None else {}
        models = models_of(called) if self.reuse is None else self._recorded_models(self.reuse)
        roster = enrol(folders, rules, models=models, no_sandbox=self.no_sandbox, private=private, notify=tell)
        roster = with_settings(roster, self.parameters)
        history = roster.history_candles
        market = load_folder(self.data, self.coins, rules, self.start, history_hours=history)
        for warning in check_covers(market, self.start, rules, history):
            tell(f"warning: {warning}")
        return Replay(
            roster=roster,
            market=market,
            start=self.start,
            rules=rules,
            seed=self.seed,
            deadline_seconds=self.deadline_seconds,
            entrants=called,
        )

    def _recorded_models(self, season: int) -> dict[str, Model]:
        if self.home.has_database:
            with Store.open(self.home, expect="practice") as store:
                if season in store.seasons() and (models := recorded_models(store, season)):
                    return models
        raise BadInput(
            f"--reuse: {self.home.path} has no season {season} in which a model played. Check it, and --home."
        )


def _playing(entrants: Entrants, folders: list[Path], tell: Tell) -> Entrants:
    """Checked, and with what their servers list."""
    names = {folder.name for folder in folders}
    if entrants and not names & entrants.keys():
        tell(
            f"warning: {models_file()} gives a model to {', '.join(entrants)}, and to no machine that is playing. "
            "For one to enter by itself, write its heading as [entrant.NAME]."
        )
    return check_field({name: entrant for name, entrant in entrants.items() if name in names})


def play(home: Home, recipe: Replay, tell: Tell, progress: ProgressBar, *, reuse: int | None = None) -> Season:
    """Play it as the home's next season, and tell what went wrong and what it cost."""
    roster = recipe.roster
    if any(entrant.isolation == support.NONE for entrant in roster.entrants):
        why = "--no-sandbox" if roster.no_sandbox else support.isolation().detail
        tell(f"warning: the machines are not isolated ({why}). The season's record says so.")
    with League.open(home, "practice") as league, ExitStack() as stack:
        saving = None
        if reuse is not None:
            recipe = replace(recipe, broker=RecordedBroker(league.store, reuse))
        elif recipe.broker is None and any(entrant.model for entrant in roster.entrants):
            saving = stack.enter_context(saving_answers(home, recipe, tell))
            recipe = replace(recipe, broker=saving)
        with progress("Days played", recipe.rules.days) as show:

            def after_each_day(now: Season) -> None:
                show(now.days_closed)
                if saving and now.ending is None:
                    saving.check()

            season = recipe.play_signed(league, after_each_day)
        tell_faults(league, season, tell)
        tell_spending(league.store, season, tell)
        if saving and (names := saving.stopped_answering()):
            tell(
                f"warning: by the end, no model was answering {', '.join(names)}. The answers so far are kept, "
                "and the same command pays only for the rest."
            )
        return season
