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
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import TypeVar

from app import __version__
from app.evidence.figures import Reason, because
from app.evidence.record import Performance, SeasonFacts, read_season
from app.evidence.statistics.claims import Label, label
from app.installation.home import Home
from app.lab import jobs
from app.lab.jobs import QuestionJob, Run, Setup, Subject
from app.lab.spending import foresee
from app.lab.traffic import MOST_IN_FLIGHT, Traffic, in_flight_for
from app.ledger import codec
from app.ledger.store import Store
from app.machines.models import journal
from app.machines.models.asks import Conversation, Outcome
from app.replay.plan_table import Spend, duration
from app.rules.entries import Answer, Entry, Fault, Refusal, SitOut
from app.rules.records import ModelCall
from app.system.clock import iso
from app.system.errors import BadInput, CheckFailed
from app.system.files import write_durably
from app.system.jobs import run_jobs, run_waiting_jobs

DEADLINE_SECONDS = 60.0  # longer than a replay's: every core is busy, and a late answer would pass for a finding
_REPORT_SECONDS = 15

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
    in_flight: int | None = None  # calls to each server
    outlasts_failures: bool = False
    fresh: bool = False
    private: tuple[Path, ...] = ()
    approve: Callable[[list[Spend]], None] = lambda spends: None  # raises to refuse
    progress: Progress = lambda what, total: nullcontext(lambda done: None)
    tell: Callable[[str], None] = lambda line: None  # of the calls so far, now and then
    cut_short: dict[str, bytes] = field(default_factory=dict, init=False)
    """The ledgers of runs whose models stopped answering, by key. They are not saved, so they are tried again."""
    _faults: dict[str, list[Fault]] = field(default_factory=dict, init=False)
    _last_words: dict[str, str] = field(default_factory=dict, init=False)
    _unanswered: Counter[tuple[str, str]] = field(default_factory=Counter, init=False)

    def __post_init__(self) -> None:
        folder = folder_of(self.home)
        self._runs, lease = folder / "runs", folder / f"running-{os.urandom(8).hex()}"
        self._setup = Setup(
            folder / "answers",
            lease,
            self.scheduler is not None,
            self.deadline_seconds,
            self.private,
            self.outlasts_failures,
        )
        with writing():
            self._setup.answers.mkdir(parents=True, exist_ok=True)

    @property
    def history_candles(self) -> int:
        return max(subject.history_candles for subject in self.subjects)

    def play(self, runs: Sequence[Run], then: Sequence[QuestionJob] = ()) -> list[Played]:
        return list(self.play_each(runs, then))

    def play_each(self, runs: Sequence[Run], then: Sequence[QuestionJob] = ()) -> Iterator[Played]:
        self.play_missing(runs, then)
        return map(self._read, runs)

    def foresee(self, runs: Sequence[Run], then: Sequence[QuestionJob] = ()) -> list[Spend]:
        """The calls that are still to be made."""
        every: list[Run | QuestionJob] = [*self._due(runs), *then]
        return foresee(((job, self._saved_calls(job)) for job in every), self.in_flight or self.workers)

    def play_missing(self, runs: Sequence[Run], then: Sequence[QuestionJob] = ()) -> None:
        """Nothing is spent until the cost of `runs`, and of the questions that will follow them, is approved."""
        due, spends = self._due(runs), self.foresee(runs, then)
        self.approve(spends)
        if self.fresh:
            with writing():
                keys = [run.key for run in due] + [job.key for job in then]
                for path in (*map(self._file, runs), *map(self._setup.journal, keys)):
                    path.unlink(missing_ok=True)
        calls = sum(spend.calls for spend in spends)
        with closing(self._results(jobs.play, due, "Runs", len(runs), calls)) as results:
            for index, finished in results:
                if finished.is_cut_short:
                    self.cut_short[due[index].key] = finished.ledger
                else:
                    with writing():
                        write_durably(self._file(due[index]), finished.ledger)
                if finished.last_words:
                    self._last_words[due[index].subject.name] = finished.last_words

    def entries(self, run: Run) -> list[Entry]:
        """Of a run that has been played. Its troubles go into `warnings`."""
        return self._noted(run, self._saved(run))

    def put_questions(self, question_jobs: Sequence[QuestionJob]) -> list[list[Outcome]]:
        calls = sum(job.calls for job in question_jobs)
        found = dict(self._results(jobs.put_questions, question_jobs, "Sets of questions", len(question_jobs), calls))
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

    def _saved_calls(self, job: Run | QuestionJob) -> int:
        """A run is estimated at one call an hour, so an hour's further asks must not count against later hours."""
        counted = journal.count_hours if isinstance(job, Run) else journal.count
        return 0 if self.fresh else counted(self._setup.journal(job.key))

    def _due(self, runs: Sequence[Run]) -> list[Run]:
        return [run for run in {run.key: run for run in runs}.values() if self.fresh or self._ledger(run) is None]

    def _file(self, run: Run) -> Path:
        # These can change a run but not its model's answers, which are then taken from the journal.
        played_with = __version__, self.deadline_seconds, run.subject.entrant.isolation
        return self._runs / f"{jobs.digest(run.key, played_with)}.jsonl.gz"

    def _ledger(self, run: Run) -> bytes | None:
        try:
            return gzip.decompress(self.cut_short.get(run.key) or self._file(run).read_bytes()) or None
        except (OSError, EOFError, zlib.error):
            return None

    def _saved(self, run: Run) -> bytes:
        if (ledger := self._ledger(run)) is None:
            raise CheckFailed(f"{self._file(run)} went missing during the study. Run it again: it will resume.")
        return ledger

    def _noted(self, run: Run, ledger: bytes) -> list[Entry]:
        entries, name = [codec.decode(line) for line in ledger.split(b"\n")[:-1]], run.subject.name
        if faults := [entry for entry in entries if isinstance(entry, Fault)]:
            self._faults.setdefault(name, []).extend(faults)
        self._unanswered.update((name, call.error) for call in _calls_in(entries) if call.error)
        return entries

    def _read(self, run: Run) -> Played:
        entries = self._noted(run, ledger := self._saved(run))
        (facts, performances), name, calls = read_season(entries), run.subject.name, _calls_in(entries)
        faulty = sum(isinstance(entry, Fault | SitOut) for entry in entries)
        refusals = sum(isinstance(entry, Refusal) for entry in entries)
        return Played(run, facts, performances[name], sha256(ledger).hexdigest(), calls, faulty, refusals)

    def _results(
        self,
        function: Callable[[tuple[Setup, _Job]], _Result | None],
        due: Sequence[_Job],
        what: str,
        total: int,
        calls: int,
    ) -> Generator[tuple[int, _Result], None, None]:
        """Jobs that call no model take a core each. The others mostly wait, so many of them play at once."""
        if not due:
            return
        models = [job.subject.assignment for job in due if job.subject.assignment]
        widths = {model.base: in_flight_for(model, self.in_flight or self.workers) for model in models}
        traffic, done = Traffic(widths), total - len(due)
        waiting = replace(self._setup, widths=tuple(widths.items()), traffic=None if self.scheduler else traffic)
        # Half as many again keep a server busy while some are between calls. A cluster's workers share no queue.
        at_once = min(int(sum(widths.values()) * (1 if self.scheduler else 1.5)), MOST_IN_FLIGHT)
        on_cores = partial(run_jobs, function, workers=self.workers, scheduler=self.scheduler)
        in_threads = partial(run_waiting_jobs, function, at_once=at_once, scheduler=self.scheduler)
        with _leased(self._setup.lease, traffic) as call_off, self.progress(what, total) as show:
            show(done)
            for run_all, setup, calls_models in ((on_cores, self._setup, False), (in_threads, waiting, True)):
                indices = [index for index, job in enumerate(due) if bool(job.subject.assignment) == calls_models]
                order = _across_servers(due, indices)
                results = run_all([(setup, due[index]) for index in order])
                with closing(results), _reporting(traffic, calls, self.tell), _on_failure(call_off):
                    for place, result in results:
                        if result is not None:
                            yield order[place], result
                            show(done := done + 1)
        if done < total:
            raise CheckFailed("The study was called off. Run it again: it will resume.")


def _calls_in(entries: Sequence[Entry]) -> tuple[ModelCall, ...]:
    return tuple(call for entry in entries if isinstance(entry, Answer | Fault) for call in entry.calls)


def _across_servers(due: Sequence[Run] | Sequence[QuestionJob], indices: list[int]) -> list[int]:
    """Each server's jobs in their order, taking turns with the other servers', so that all are kept busy."""
    servers = {index: model.base if (model := due[index].subject.assignment) else "" for index in indices}
    counters = {server: count() for server in servers.values()}
    return sorted(indices, key=lambda index: next(counters[servers[index]]))


@contextmanager
def _reporting(traffic: Traffic, calls: int, tell: Callable[[str], None]) -> Iterator[None]:
    over = threading.Event()

    def report() -> None:
        while not over.wait(_REPORT_SECONDS):
            if (seconds := traffic.seconds_left(calls)) is not None:
                made = f"Calls: {traffic.calls:,} of about {max(calls, traffic.calls):,}."
                tell(f"{made} Spent: ${traffic.dollars:,.2f}. Time left: about {duration(seconds)}.")

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        over.set()


@contextmanager
def _leased(lease: Path, traffic: Traffic) -> Iterator[Callable[[], None]]:
    """Ctrl-C takes the lease away at once: the workers are waited for, and would otherwise play their runs out."""

    def call_off() -> None:
        lease.unlink(missing_ok=True)
        traffic.close()

    def interrupt(*_: object) -> None:
        call_off()
        raise KeyboardInterrupt

    with writing():
        lease.touch()
    before = signal.signal(signal.SIGINT, interrupt) if threading.current_thread() is threading.main_thread() else None
    try:
        yield call_off
    finally:
        call_off()
        if before is not None:
            signal.signal(signal.SIGINT, before)


@contextmanager
def _on_failure(call_off: Callable[[], None]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        call_off()
        raise
