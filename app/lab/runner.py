"""Where a study's jobs are agreed, handed out and kept.

`<home>/lab/runs/<key>.jsonl.gz` is a finished run's ledger, and `<home>/lab/answers/<key>.sqlite3` a job's journal.
A key is a hash of all that decides the job, so studies share runs, and an edited machine is played afresh.
"""

import gzip
import os
import signal
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from app import __version__
from app.evidence.figures import Reason, because
from app.evidence.record import Performance, SeasonFacts, read_season
from app.evidence.statistics.claims import Label, label
from app.installation.home import Home
from app.lab import jobs
from app.lab.jobs import QuestionJob, Run, Setup, Subject
from app.lab.spending import Spend, foresee
from app.ledger import codec
from app.ledger.store import Store
from app.machines.models import journal
from app.machines.models.asks import Conversation, Outcome
from app.rules.entries import Answer, Entry, Fault, Refusal, SitOut
from app.rules.records import ModelCall
from app.system.clock import iso
from app.system.errors import BadInput, CheckFailed
from app.system.files import write_durably
from app.system.jobs import run_jobs

DEADLINE_SECONDS = 60.0  # longer than a replay's: every core is busy, and a late answer would pass for a finding

_Job = TypeVar("_Job", Run, QuestionJob)
_Result = TypeVar("_Result")
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def folder_of(home: Home) -> Path:
    """The lab's own, in a practice home."""
    if home.key_file("live").exists():
        raise BadInput(f"{home.path} is a live league's home, and the lab writes to none. Choose another --home.")
    if home.has_database:
        Store.open(home, expect="practice").close()
    home.create()
    return home.path / "lab"


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"{error.filename or 'A file'} can't be written: {error.strerror}.") from None


def never_ordered(runs: Sequence["Played"]) -> Reason | None:
    """A machine that only sits in cash is unmoved by anything, and that is no finding."""
    return None if any(run.performance.hours["order"] for run in runs) else because("no_orders")


@dataclass(frozen=True)
class Played:
    run: Run
    facts: SeasonFacts
    performance: Performance
    ledger_hash: str
    calls: tuple[ModelCall, ...]
    faulty_hours: int  # with those that it then sat out
    refusals: int

    @property
    def label(self) -> Label:
        return label("replay", self.run.window.start, self.performance.entrant.model)

    @property
    def total_return(self) -> float:
        return float(self.performance.value) / self.facts.stake - 1


@dataclass
class StudyRunner:
    home: Home
    subjects: list[Subject]
    seed: int = 0
    deadline_seconds: float = DEADLINE_SECONDS
    workers: int | None = None
    scheduler: str | None = None
    fresh: bool = False
    private: tuple[Path, ...] = ()
    approve: Callable[[list[Spend]], None] = lambda spends: None  # raises to refuse
    progress: Progress = lambda what, total: nullcontext(lambda done: None)
    _faults: dict[str, list[Fault]] = field(default_factory=dict, init=False)
    _last_words: dict[str, str] = field(default_factory=dict, init=False)
    _unanswered: Counter[tuple[str, str]] = field(default_factory=Counter, init=False)

    def __post_init__(self) -> None:
        folder = folder_of(self.home)
        self._runs, lease = folder / "runs", folder / f"running-{os.urandom(8).hex()}"
        self._setup = Setup(folder / "answers", lease, self.scheduler is not None, self.deadline_seconds, self.private)
        with writing():
            self._setup.answers.mkdir(parents=True, exist_ok=True)

    @property
    def history_candles(self) -> int:
        return max(subject.roster.history_candles for subject in self.subjects)

    def play(self, runs: Sequence[Run], then: Sequence[QuestionJob] = ()) -> list[Played]:
        return list(self.play_each(runs, then))

    def play_each(self, runs: Sequence[Run], then: Sequence[QuestionJob] = ()) -> Iterator[Played]:
        """Nothing is spent until the cost of `runs`, and of the question jobs that will follow them, is approved."""
        due = [run for run in {run.key: run for run in runs}.values() if self.fresh or self._ledger(run) is None]
        every: list[Run | QuestionJob] = [*due, *then]
        self.approve(foresee((job, 0 if self.fresh else journal.count(self._setup.journal(job.key))) for job in every))
        if self.fresh:
            with writing():
                for path in (*map(self._file, runs), *(self._setup.journal(job.key) for job in every)):
                    path.unlink(missing_ok=True)
        with closing(self._results(jobs.play, due, "Runs", len(runs))) as results:
            for index, (ledger, last_words) in results:
                with writing():
                    write_durably(self._file(due[index]), ledger)
                if last_words:
                    self._last_words[due[index].subject.name] = last_words
        return map(self._read, runs)

    def question_job(self, question_jobs: Sequence[QuestionJob]) -> list[list[Outcome]]:
        found = dict(self._results(jobs.question_job, question_jobs, "Sets of questions", len(question_jobs)))
        for index, outcomes in found.items():
            self._unanswered.update((question_jobs[index].subject.name, each.error) for each in outcomes if each.error)
        return [found[index] for index in range(len(question_jobs))]

    def conversations(self, played: Played) -> list[Conversation]:
        """Those that the model answered, in order."""
        path = self._setup.journal(played.run.key)
        saved = journal.conversations(path)
        try:
            return [saved[call.conversation] for call in played.calls if call.error is None]
        except KeyError:
            raise BadInput(f"{path} has lost some of its answers. Add --fresh to record them again.") from None

    def warnings(self) -> list[str]:
        found = [
            f"{name} failed in {len(faults):,} hours, first at {iso(faults[0].hour)} ({faults[0].cause}): "
            f"{faults[0].detail}. Its figures include those hours."
            for name, faults in self._faults.items()
        ]
        unanswered = sorted(self._unanswered.items())
        return found + [f"{count:,} of {name}'s asks got no answer: {error}." for (name, error), count in unanswered]

    def logs(self) -> Mapping[str, str]:
        """The last words of each machine that failed. They are for the operator, and go in no report."""
        return self._last_words

    def _file(self, run: Run) -> Path:
        # These can change a run but not its model's answers, which are then taken from the journal.
        played_with = __version__, self.deadline_seconds, run.subject.entrant.isolation
        return self._runs / f"{jobs.digest(run.key, played_with)}.jsonl.gz"

    def _ledger(self, run: Run) -> bytes | None:
        try:
            return gzip.decompress(self._file(run).read_bytes()) or None
        except (OSError, EOFError, zlib.error):
            return None

    def _read(self, run: Run) -> Played:
        if (ledger := self._ledger(run)) is None:
            raise CheckFailed(f"{self._file(run)} went missing during the study. Run it again: it will resume.")
        entries: list[Entry] = [codec.decode(line) for line in ledger.split(b"\n")[:-1]]
        (facts, performances), name = read_season(entries), run.subject.name
        faults = [entry for entry in entries if isinstance(entry, Fault)]
        calls = tuple(call for entry in entries if isinstance(entry, Answer | Fault) for call in entry.calls)
        if faults:
            self._faults.setdefault(name, []).extend(faults)
        self._unanswered.update((name, call.error) for call in calls if call.error)
        faulty = sum(isinstance(entry, Fault | SitOut) for entry in entries)
        refusals = sum(isinstance(entry, Refusal) for entry in entries)
        return Played(run, facts, performances[name], sha256(ledger).hexdigest(), calls, faulty, refusals)

    def _results(
        self, function: Callable[[tuple[Setup, _Job]], _Result | None], due: Sequence[_Job], what: str, total: int
    ) -> Generator[tuple[int, _Result], None, None]:
        if not due:
            return
        packed, done = [(self._setup, job) for job in due], total - len(due)
        results = run_jobs(function, packed, workers=self.workers, scheduler=self.scheduler)
        with closing(results), _leased(self._setup.lease), self.progress(what, total) as show:
            show(done)
            for index, result in results:
                if result is not None:
                    yield index, result
                    show(done := done + 1)
        if done < total:
            raise CheckFailed("The study was called off. Run it again: it will resume.")


@contextmanager
def _leased(lease: Path) -> Iterator[None]:
    """Ctrl-C takes the lease away at once: the workers are waited for, and would otherwise play their runs out."""

    def interrupt(*_: object) -> None:
        lease.unlink(missing_ok=True)
        raise KeyboardInterrupt

    with writing():
        lease.touch()
    before = signal.signal(signal.SIGINT, interrupt) if threading.current_thread() is threading.main_thread() else None
    try:
        yield
    finally:
        lease.unlink(missing_ok=True)
        if before is not None:
            signal.signal(signal.SIGINT, before)
