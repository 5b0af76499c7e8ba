"""An experiment as a person asks for it, checked and laid out before anything is paid."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from math import comb
from pathlib import Path

from app.candles.folder import FolderMarket
from app.experiment import intervals, windows
from app.experiment.baselines import BASELINES, BITCOIN, CASH, RANDOM, play_random
from app.experiment.leaderboard import Leaderboard, Runs, leaderboard
from app.experiment.runs import RunFigures, benchmark_of, figures_of
from app.installation.home import Home
from app.lab.jobs import Run, Subject
from app.lab.periods import Window
from app.lab.runner import DEADLINE_SECONDS, Progress, StudyRunner, folder_of
from app.lab.subjects import choose_subjects
from app.machines.base import HISTORY_CANDLES
from app.machines.enrolment.roster import machine_folders
from app.machines.field.check import check_field, warnings
from app.machines.field.entries import NO_FLAGS, FieldFlags, field_settings, read_entrants
from app.machines.field.folders import field_folders
from app.machines.field.sample import try_models
from app.machines.models import costs
from app.machines.models.entrants import Entrants, ModelEntrant, has_field
from app.machines.models.listing import with_listings
from app.machines.models.models_file import read_tables
from app.replay.plan_table import Spend
from app.replay.recipe import check_deadline
from app.rules.book import STANDARD, Rules
from app.rules.entries import Entry
from app.system.errors import BadInput

WINDOWS, DAYS, RUNS, EVERY_HOURS = 12, 7, 2, 8
"""The defaults: 504 calls for each model, which is about $2 at $1 and $5 for a million tokens."""

Player = Callable[[Window, int], Sequence[Entry]]
"""Plays a window in this process, with that seed."""


@dataclass(frozen=True, kw_only=True)
class Request:
    home: Home
    field: FieldFlags = NO_FLAGS
    agents: Path | None = None
    extra: tuple[Path, ...] = ()
    players: Mapping[str, Player] | None = None
    windows: int = WINDOWS
    days: int = DAYS
    runs: int = RUNS
    end: datetime | None = None
    before_cutoffs: bool = False
    fee: Decimal = STANDARD.fee
    coins: Sequence[str] | None = None
    seed: int = 0
    history_candles: int = HISTORY_CANDLES  # that the players need
    private: tuple[Path, ...] = ()
    only_estimating: bool = False  # so that no key and no running server is needed
    no_sandbox: bool = False
    deadline_seconds: float = DEADLINE_SECONDS
    in_flight: int | None = None
    workers: int | None = None
    scheduler: str | None = None
    fresh: bool = False


@dataclass
class Design:
    request: Request
    runner: StudyRunner
    entrants: dict[str, list[Subject]]  # an entry's copies are more runs of one entrant
    models: Entrants
    windows: list[Window]
    is_fetched: bool
    notes: list[str] = field(default_factory=list)  # for whoever runs it: they may name files

    @property
    def names(self) -> list[str]:
        return [*self.entrants, *(self.request.players or ())]

    @property
    def coins(self) -> list[str]:
        return list(dict.fromkeys(coin.removesuffix("-USD") for window in self.windows for coin in window.coins))

    @property
    def seeds(self) -> range:
        return range(self.request.seed, self.request.seed + self.request.runs)

    @property
    def smallest_difference(self) -> float:
        """Roughly, in a window's return."""
        among = comb(len(self.names) + len(BASELINES), 2)
        return intervals.smallest_shown(intervals.usual_deviation(self.windows), len(self.windows), among)

    def spends(self) -> list[Spend]:
        return self.runner.foresee(self._every_run())

    def play(self) -> Leaderboard:
        """Pays for what has not been played, once each model that is to be called has made a sample decision."""
        called = {spend.machine: self.models[spend.machine] for spend in self.spends() if spend.calls}
        try_models(called, self.runner.tell, self.windows[-1].coins)
        self.runner.play_missing(self._every_run())
        runs: dict[str, Runs] = {
            name: [
                [figures_of(self.runner.entries(run)) for run in self._runs(name, window)] for window in self.windows
            ]
            for name in self.entrants
        }
        for name, play in (self.request.players or {}).items():
            runs[name] = [[figures_of(play(window, seed)) for seed in self.seeds] for window in self.windows]
        return leaderboard(runs | baselines(self.windows, self.seeds))

    def cut_short(self) -> dict[str, int]:
        """By entrant, the runs in which its model stopped answering."""
        counts = {
            name: sum(run.key in self.runner.cut_short for window in self.windows for run in self._runs(name, window))
            for name in self.entrants
        }
        return {name: count for name, count in counts.items() if count}

    def _runs(self, name: str, window: Window) -> list[Run]:
        return [Run(subject, window, seed) for subject in self.entrants[name] for seed in self.seeds]

    def _every_run(self) -> list[Run]:
        return [run for name in self.entrants for window in self.windows for run in self._runs(name, window)]


def baselines(over: Sequence[Window], seeds: Sequence[int]) -> dict[str, Runs]:
    bitcoin, random = [], []
    for window in over:
        seasons = [play_random(window, seed) for seed in seeds]
        bitcoin.append([benchmark_of(seasons[0])])
        random.append([figures_of(entries, scored=False) for entries in seasons])
    return {CASH: [[RunFigures()] for _ in over], BITCOIN: bitcoin, RANDOM: random}


def design(
    request: Request, load: Callable[[Rules], FolderMarket] | None, tell: Callable[[str], None], progress: Progress
) -> Design:
    """Without `load`, the candles are fetched from the venue. No model is called."""
    if request.windows < windows.LEAST_WINDOWS:
        raise BadInput(
            f"--windows: a verdict needs at least {windows.LEAST_WINDOWS}, since the window is the unit of evidence. "
            "For one window, use `league replay`."
        )
    check_deadline(request.deadline_seconds)
    lab, rules, models = folder_of(request.home), Rules(days=request.days, fee=request.fee), _models(request.field)
    folders = [*field_folders(models), *_own_folders(request)]
    _check_names([*(folder.name for folder in folders), *(request.players or ())])
    models = {name: entrant for name, entrant in models.items() if name in {folder.name for folder in folders}}
    models = with_listings(models) if request.only_estimating else check_field(models)
    private = request.home.path, *request.private
    subjects = choose_subjects(
        folders,
        (),
        models,
        need_keys=not request.only_estimating,
        no_sandbox=request.no_sandbox,
        private=private,
        tell=tell,
    )
    history, end = max([request.history_candles, *(each.history_candles for each in subjects)]), request.end
    if load:
        market = load(rules)
    else:
        market, end = windows.fetched(lab / "candles", request.coins, rules, request.windows, end, history, progress)
    cutoff = None if request.before_cutoffs else windows.latest_cutoff(models.values())
    chosen = windows.latest_windows(market, rules, request.windows, end=end, after=cutoff, history=history)
    runner = StudyRunner(
        request.home,
        subjects,
        deadline_seconds=request.deadline_seconds,
        workers=request.workers,
        scheduler=request.scheduler,
        in_flight=request.in_flight,
        outlasts_failures=True,
        fresh=request.fresh,
        private=private,
        progress=progress,
        tell=tell,
    )
    grouped: dict[tuple[str, str], list[Subject]] = {}
    for subject in subjects:
        grouped.setdefault((_entrant_name(subject), subject.entrant.hash), []).append(subject)
    _check_names([*(name for name, _ in grouped), *(request.players or ())])
    days = request.windows * request.days * request.runs
    notes = [*market.notes, *warnings(models.values(), until=datetime.now(UTC).date(), days=days)]
    notes += [line.removeprefix("warning: ") for each in models.values() for line in costs.cap_warnings(each)]
    return Design(
        request, runner, {name: own for (name, _), own in grouped.items()}, models, chosen, load is None, notes
    )


def field_pace(flags: FieldFlags) -> int:
    """Of the models that have none of their own: every few hours, unless the operator chose."""
    return int((read_tables().defaults | field_settings(flags)[1]).get("every_hours", EVERY_HOURS))


def _models(flags: FieldFlags) -> dict[str, ModelEntrant]:
    entrants = read_entrants(flags)
    return read_entrants(replace(flags, every_hours=field_pace(flags))) if has_field(entrants) else entrants


def _own_folders(request: Request) -> list[Path]:
    """No house machine joins unasked."""
    under_agents = machine_folders(request.agents) if request.agents else []
    added = [machine_folders(None, extra=[path])[-1] for path in request.extra]
    return under_agents + added


def _entrant_name(subject: Subject) -> str:
    is_copy = subject.assignment is not None and subject.assignment.copies > 1
    return re.sub(r"-\d+$", "", subject.name) if is_copy else subject.name


def _check_names(names: Sequence[str]) -> None:
    if not names:
        raise BadInput(
            "There is no entrant. Name models with --field and --field-url, or machines with --agents or --with."
        )
    seen = set(BASELINES)
    for name in names:
        if name.lower() in seen:
            other = "is the name of a baseline" if name.lower() in BASELINES else "is named twice"
            raise BadInput(f"The entrant {name} {other}. Give each a name of its own.")
        seen.add(name.lower())
