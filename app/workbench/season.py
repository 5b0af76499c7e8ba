"""One season for an author's machines, by the one referee."""

import gc
import tempfile
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from msgspec import structs

from app.lab.periods import Window
from app.ledger.blobs import Blob
from app.machines.base import Machines
from app.machines.enrolment import variants
from app.machines.enrolment.roster import SAFE_NAME, Roster, enrol
from app.machines.folders import remove_tree
from app.machines.launch import log_tail
from app.replay.recipe import Replay
from app.rules.entries import Entry, Fault
from app.rules.records import Entrant
from app.rules.season import Season
from app.system.clock import HandClock, iso
from app.system.errors import BadInput
from app.workbench.carried import play_afresh
from app.workbench.contestants import Contestant, Folder
from app.workbench.in_process import InProcess, ModelFunction, Player
from league_sdk._history import NOTES
from league_sdk._machine import Plotted

_ONE_AT_A_TIME = threading.RLock()  # a folder's machine changes the whole process's working folder

_MOST_NOTES = 5


@dataclass(frozen=True)
class Outcome:
    window: Window
    season: Season
    entries: list[Entry]
    plotted: dict[str, Plotted]  # by machine, for each that was played in this process
    faults: list[str]
    notes: list[str]  # where a result may not be what its author takes it for


def play(
    contestants: Mapping[str, Contestant],
    window: Window,
    *,
    seed: int = 0,
    sandbox: bool = False,
    models: Mapping[str, ModelFunction] | None = None,
) -> Outcome:
    """With `sandbox`, every folder's machine is a process of its own, as in `league replay`."""
    apart = {name: each for name, each in contestants.items() if sandbox or not _fits_in_process(each)}
    here = {name: each for name, each in contestants.items() if name not in apart}
    _check(contestants, here, models or {}, window)
    processes = _enrolled(apart, window)
    roster = Roster((*processes.entrants, *(each.entrant(name) for name, each in here.items())), processes.blobs)
    recipe = Replay(roster=roster, market=window.market, start=window.start, rules=window.rules, seed=seed)
    answers = {name: _KeptAnswers(model) for name, model in (models or {}).items()}

    def once() -> Outcome:
        return _play(recipe, window, processes, here, {name: kept.from_the_first() for name, kept in answers.items()})

    with _ONE_AT_A_TIME:
        outcome, carried = play_afresh(classes_of(here.values()), once, _alike)
    notes = [*outcome.notes, *(note for each in here.values() for note in each.misread_parameters())]
    if carried:
        notes.append(
            f"Played twice, the season came out differently: a run leaves state for the next in {', '.join(carried)}. "
            "This result is from the values before any run, as far as they can be copied. Keep such state in "
            "`self.state`, or make it in `__init__`."
        )
    return replace(outcome, notes=notes)


def classes_of(contestants: Iterable[Contestant]) -> list[type]:
    """A folder's modules are loaded anew for each run."""
    return [each.source for each in contestants if not isinstance(each.source, Folder)]


class _KeptAnswers:
    """So that a season that is played twice pays its model once, and gets the same answers."""

    def __init__(self, model: ModelFunction) -> None:
        self._model, self._kept = model, dict[tuple[int, str], str]()

    def from_the_first(self) -> ModelFunction:
        numbers = count()

        def answer(messages: list[dict[str, str]]) -> str:
            if (key := (next(numbers), repr(messages))) not in self._kept:
                self._kept[key] = self._model(messages)
            return self._kept[key]

        return answer


def _alike(one: Outcome, other: Outcome) -> bool:
    return one.entries == other.entries and repr(one.plotted) == repr(other.plotted)  # a NaN equals nothing


def _play(
    recipe: Replay,
    window: Window,
    processes: Roster,
    here: Mapping[str, Contestant],
    models: Mapping[str, ModelFunction],
) -> Outcome:
    notes: list[str] = []
    with ExitStack() as stack:
        stack.callback(NOTES.reset, NOTES.set(notes))
        # Nearly all that a season makes is kept, so looking for garbage every 700 objects is wasted.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100_000)
        folder = Path(tempfile.mkdtemp(prefix="league-workbench-"))
        stack.callback(remove_tree, folder)
        players = {name: Player(name, each, folder / name, models.get(name)) for name, each in here.items()}
        programs = replace(recipe, roster=processes).programs(folder) if processes.entrants else []

        def start(clock: HandClock) -> Machines:
            return InProcess(players, clock, recipe.processes(programs, clock) if programs else None)

        season, entries = recipe.play_in_memory(start)
        logs = {program.name: log_tail(program.log, 12) for program in programs}
    plotted = {name: player.plotted for name, player in players.items()}
    sentences = [f"{note[0].upper()}{note[1:]}." for note in dict.fromkeys(notes)]
    return Outcome(window, season, entries, plotted, _faults(season, entries, logs), sentences[:_MOST_NOTES])


def _fits_in_process(contestant: Contestant) -> bool:
    return not isinstance(contestant.source, Folder) or contestant.source.uses_sdk


def _check(
    contestants: Mapping[str, Contestant], here: Mapping[str, Contestant], models: Mapping[str, object], window: Window
) -> None:
    if not 0 < len(contestants) <= window.rules.max_machines:
        raise BadInput(f"A season takes from 1 to {window.rules.max_machines} machines, not {len(contestants)}.")
    for name in contestants:
        if not (isinstance(name, str) and SAFE_NAME.fullmatch(name)):
            raise BadInput(f"{name!r} can't be a machine's name. Use 1 to 40 plain letters, digits, dots and dashes.")
    if unknown := models.keys() - here.keys():
        raise BadInput(f"`models` names {min(unknown)!r}, which is not a machine that plays in this process.")


def _enrolled(contestants: Mapping[str, Contestant], window: Window) -> Roster:
    entrants: list[Entrant] = []
    blobs: list[Blob] = []
    for name, contestant in contestants.items():
        if not isinstance(contestant.source, Folder):
            raise BadInput(f"{name} is a class, and the sandbox runs folders. Make one with `league agent new`.")
        roster = enrol([contestant.source.path], window.rules)
        if contestant.values:
            roster = variants.with_values(roster, {contestant.name: contestant.values})
        entrants.append(structs.replace(roster.entrants[0], name=name))
        blobs += roster.blobs
    return Roster(tuple(entrants), tuple(blobs))


def _faults(season: Season, entries: list[Entry], logs: Mapping[str, str]) -> list[str]:
    found = []
    for name, machine in season.machines.items():
        if machine.faults:
            first = next(entry for entry in entries if isinstance(entry, Fault) and entry.machine == name)
            words = f"{name} failed in {machine.faults} hours, first at {iso(first.hour)}: {first.detail}."
            found.append(f"{words}\n{logs.get(name, '')}".strip())
    return found
