"""One machine's variants over windows, on this computer's cores or a cluster. Each result is kept as it arrives.

`<home>/lab/sweeps/<key>.jsonl` has a line for each, and the key is a hash of the machine's code.
"""

import pickle
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import cloudpickle
import msgspec

import league_sdk
from app import __version__
from app.evidence.statistics.stats import changes
from app.lab.jobs import digest
from app.lab.periods import Window
from app.lab.runner import writing
from app.lab.search.variants import Trial, Values
from app.machines.enrolment import parameters, snapshot
from app.rules.entries import DayClose
from app.system.errors import BadInput, CheckFailed
from app.system.files import append_lines
from app.system.jobs import run_jobs
from app.workbench import season
from app.workbench.carried import as_at_first
from app.workbench.contestants import Contestant, Folder
from app.workbench.fingerprint import file_versions, fingerprint, is_authors

_RUNS_A_JOB = 5  # they share one copy of the window


@dataclass(frozen=True)
class _Sendable:
    """Pickled by value, since a notebook's class can't be imported.

    It is never unpickled in its own process: that would replace the class's methods with copies that have no source.
    """

    contestant: Contestant | None
    pickled: bytes

    def __reduce__(self) -> tuple[object, ...]:
        return _Sendable, (None, self.pickled)


@dataclass(frozen=True)
class _Job:
    name: str
    machine: _Sendable
    window: Window
    seed: int
    variants: Sequence[Values]


@dataclass(frozen=True)
class Runner:
    contestant: Contestant
    name: str
    folder: Path  # the lab's
    seed: int
    workers: int | None
    scheduler: str | None
    fresh: bool
    shows_progress: bool
    reused: list[int] = field(default_factory=list)  # how many runs each `play` found already kept
    notes: list[str] = field(default_factory=list)  # of the runs so far

    @cached_property
    def code(self) -> str:
        """Its hash, with no regard to the values that are about to be varied."""
        source = self.contestant.source
        return parameters.code_hash(source.files) if isinstance(source, Folder) else fingerprint(source)

    def play(self, variants: Sequence[Values], windows: Sequence[Window]) -> list[list[Trial]]:
        """By variant, then by window."""
        with as_at_first(season.classes_of([self.contestant])):
            trials = self._play(variants, windows)
        self.notes.extend(note for own in trials for trial in own for note in trial.notes)
        return trials

    def _play(self, variants: Sequence[Values], windows: Sequence[Window]) -> list[list[Trial]]:
        sdk = snapshot.take(Path(league_sdk.__file__).parent).hash
        file = self.folder / "sweeps" / f"{digest(self.code, self.name, self.seed, sdk, __version__)}.jsonl"
        defaults, kept = self.contestant.parameters, {} if self.fresh else _kept(file)

        # A parameter may name a file. Each is looked at once, so that a key holds even if the file changes meanwhile.
        texts = {value for each in (defaults, *variants) for value in each.values() if isinstance(value, str)}
        versions = {text: file_versions([text]) for text in texts}

        def key(values: Values, window: Window) -> str:
            whole = defaults | dict(values)
            files = (each for value in whole.values() if isinstance(value, str) for each in versions[value])
            return digest(whole, window.digest, *files)

        due = [[each for each in variants if key(each, window) not in kept] for window in windows]
        travels = any(due) and (self.workers != 1 or self.scheduler is not None)
        machine = _Sendable(self.contestant, self._pickled() if travels else b"")
        jobs = [
            _Job(self.name, machine, window, self.seed, own[at : at + _RUNS_A_JOB])
            for window, own in zip(windows, due, strict=True)
            for at in range(0, len(own), _RUNS_A_JOB)
        ]
        total = len(variants) * len(windows)
        done = total - sum(map(len, due))
        self.reused.append(done)
        results = run_jobs(_play, jobs, workers=self.workers, scheduler=self.scheduler)
        with closing(results), _main_hidden():
            for index, trials in results:
                found = {
                    key(values, jobs[index].window): trial
                    for values, trial in zip(jobs[index].variants, trials, strict=True)
                }
                with writing():
                    # After an empty line, in case an interruption cut the last one short.
                    append_lines(file, [b"", *map(msgspec.json.encode, found.items())])
                kept |= found
                done += len(trials)
                if self.shows_progress:  # a line that rewrites itself works in a notebook as in a terminal
                    print(f"\rRuns: {done:,} of {total:,}", end="\n" * (done == total), file=sys.stderr, flush=True)
        return [[kept[key(values, window)] for window in windows] for values in variants]

    def _pickled(self) -> bytes:
        source = self.contestant.source
        classes = () if isinstance(source, Folder) else source.__mro__
        names = {each.__module__ for each in classes if is_authors(each.__module__)} & sys.modules.keys()
        with ExitStack() as stack:
            for name in names - {"__main__"}:
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            try:
                return bytes(cloudpickle.dumps(self.contestant))
            except (TypeError, pickle.PicklingError) as error:
                raise BadInput(
                    f"{self.name} uses something that can't be sent to a worker: {error}. Try workers=1."
                ) from None


@contextmanager
def _main_hidden() -> Iterator[None]:
    """A new worker would run the author's script again, search and all. It needs nothing from it."""
    main = vars(sys.modules["__main__"])
    saved: dict[str, object] = {name: main[name] for name in ("__spec__", "__file__") if name in main}
    main.update(dict.fromkeys(saved))
    try:
        yield
    finally:
        main.update(saved)


def _kept(file: Path) -> dict[str, Trial]:
    kept = {}
    for line in file.read_bytes().splitlines() if file.is_file() else ():
        with suppress(msgspec.DecodeError):
            key, trial = msgspec.json.decode(line, type=tuple[str, Trial])
            kept[key] = trial
    return kept


def _play(job: _Job) -> list[Trial]:
    contestant: Contestant = job.machine.contestant or pickle.loads(job.machine.pickled)
    with tempfile.TemporaryDirectory(prefix="league-sweep-") as place:
        if isinstance(source := contestant.source, Folder):  # as it was when the search began
            snapshot.unpack(source.files, copy := Path(place, source.path.name))
            contestant = replace(contestant, source=Folder(copy, source.files))
        return [_trial(job, contestant.with_values(values)) for values in job.variants]


def _trial(job: _Job, contestant: Contestant) -> Trial:
    try:
        outcome = season.play({job.name: contestant}, job.window, seed=job.seed)
    except Exception as error:
        error.add_note(f"Its parameters were {dict(contestant.values)}.")
        raise
    if outcome.faults:
        raise CheckFailed(f"With {dict(contestant.values)}, {outcome.faults[0]}")
    values = [float(entry.values[job.name]) for entry in outcome.entries if type(entry) is DayClose]
    returns = changes([float(job.window.rules.stake), *values])
    return Trial(returns.tolist(), outcome.season.machines[job.name].trades.closed, tuple(outcome.notes))
