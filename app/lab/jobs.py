"""The work that a study hands out: runs of one machine over one window, and questions put straight to its model."""

import gzip
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from app.lab.masks import Mask
from app.lab.periods import Window
from app.lab.risk import RiskReports
from app.lab.traffic import Traffic
from app.ledger import codec
from app.machines.base import Machines, Question, Replies, Translator
from app.machines.enrolment import packages
from app.machines.enrolment.roster import Roster
from app.machines.folders import remove_tree
from app.machines.launch import log_tail
from app.machines.models.asks import Ask, Outcome, Request
from app.machines.models.entrants import ModelEntrant
from app.machines.models.journal import JournalBroker
from app.replay.recipe import Replay
from app.rules.records import Entrant
from app.system.errors import BadInput

Treatment = Literal["none", "names_hidden", "dates_hidden", "both_hidden", "feedback_absent", "feedback_shuffled"]


def digest(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


@dataclass(frozen=True)
class Subject:
    """A machine under study."""

    roster: Roster  # of it alone
    assignment: ModelEntrant | None

    @property
    def entrant(self) -> Entrant:
        return self.roster.entrants[0]

    @property
    def name(self) -> str:
        return self.entrant.name

    @cached_property
    def history_candles(self) -> int:
        return self.roster.history_candles

    @property
    def key(self) -> str:
        given = self.assignment
        caps = given and (given.daily_calls, given.daily_tokens, given.dollar_cap)
        return digest(self.name, self.entrant.hash, caps)


@dataclass(frozen=True)
class Run:
    subject: Subject
    window: Window
    seed: int
    treatment: Treatment = "none"
    number: int = 0  # runs that differ only in this share no model answer

    def __post_init__(self) -> None:
        # The field's program draws no random number, so another seed is only another run. Studies then share theirs.
        if self.subject.assignment and self.subject.assignment.in_field and self.treatment == "none":
            object.__setattr__(self, "seed", self.seed + self.number)
            object.__setattr__(self, "number", 0)

    @property
    def key(self) -> str:
        seen = self.window.digest_with(self.subject.history_candles)
        return digest(self.subject.key, seen, self.seed, self.treatment, self.number)

    def translator(self) -> Translator | None:
        window, treatment = self.window, self.treatment
        if treatment == "none":
            return None
        if treatment.startswith("feedback"):
            seed = f"{self.seed} {self.number}" if treatment == "feedback_shuffled" else None
            return RiskReports(window.start, shuffle_seed=seed)
        return Mask(window.coins, window.start, names=treatment != "dates_hidden", dates=treatment != "names_hidden")


@dataclass(frozen=True)
class QuestionJob:
    """It counts as a day of its own against the model's caps."""

    subject: Subject
    key: str
    calls: int
    hour: datetime
    requests: tuple[Request, ...] = ()  # may be filled in after its cost has been agreed


@dataclass(frozen=True)
class Setup:
    """What every job of one command shares."""

    answers: Path  # the journals' folder
    lease: Path  # jobs stop once this file is gone
    on_cluster: bool
    deadline_seconds: float
    private: tuple[Path, ...]
    outlasts_failures: bool = False  # a run whose model stops answering is played to its end, and the others go on
    widths: tuple[tuple[str, int], ...] = ()  # calls in flight, by server
    traffic: Traffic | None = None  # it can't be sent to a cluster, whose workers each make their own

    def journal(self, key: str) -> Path:
        return self.answers / f"{key}.sqlite3"


class _CalledOff(Exception):
    pass


class _Watch:
    def __init__(self, setup: Setup, broker: JournalBroker | None) -> None:
        self.broker, self._outlasts_failures = broker, setup.outlasts_failures
        # A cluster's worker need not see the home, unless it calls a model.
        self._lease = setup.lease if broker or not setup.on_cluster else None

    @property
    def is_cut_short(self) -> bool:
        return bool(self._outlasts_failures and self.broker and (self.broker.gave_up or self.broker.never_answered))

    def check(self, *, finished: bool = False) -> None:
        if self.broker and not self.is_cut_short:
            self.broker.check(finished=finished)
        if self._lease and not self._lease.exists():
            raise _CalledOff


class _Watched:
    def __init__(self, machines: Machines, watch: _Watch) -> None:
        self._machines, self._watch = machines, watch

    def ask(self, question: Question) -> Replies:
        self._watch.check()
        return self._machines.ask(question)

    def close(self) -> None:
        self._machines.close()


@lru_cache(maxsize=4)
def _of_this_worker(lease: Path, widths: tuple[tuple[str, int], ...]) -> Traffic:
    return Traffic(dict(widths))


@contextmanager
def _working(setup: Setup, subject: Subject, key: str) -> Iterator[_Watch]:
    """A job that is called off ends quietly. One that fails calls off the others, which would go on spending."""
    try:
        with ExitStack() as stack:
            broker = None
            if assignment := subject.assignment:
                if setup.on_cluster and not setup.lease.exists():
                    raise BadInput(
                        f"--scheduler: a worker can't see {setup.answers}, where model answers are saved. "
                        "Share the home with every worker, at the same path."
                    )
                provider = (setup.traffic or _of_this_worker(setup.lease, setup.widths)).broker(
                    subject.name, assignment
                )
                broker = stack.enter_context(closing(JournalBroker(setup.journal(key), provider)))
            yield _Watch(setup, broker)
    except _CalledOff:
        pass
    except Exception:
        if not setup.on_cluster:
            setup.lease.unlink(missing_ok=True)
        raise


@dataclass(frozen=True)
class Finished:
    ledger: bytes  # unsigned and compressed
    last_words: str  # the end of the machine's log, if it failed
    is_cut_short: bool  # its model stopped answering


def play(job: tuple[Setup, Run]) -> Finished | None:
    """None if it was called off."""
    setup, run = job
    subject, window = run.subject, run.window
    with _working(setup, subject, run.key) as watch, ExitStack() as stack:
        watch.check()
        folder = Path(tempfile.mkdtemp(prefix="league-lab-"))
        stack.callback(remove_tree, folder)
        packages.restore(subject.entrant.dependencies, subject.name)
        recipe = Replay(
            roster=subject.roster,
            market=window.market,
            start=window.start,
            rules=window.rules,
            seed=run.seed,
            deadline_seconds=setup.deadline_seconds,
            broker=watch.broker,
            translator=run.translator(),
        )
        programs = recipe.programs(folder, setup.private)
        if obstacle := programs[0].obstacle():  # the host's fault, which must not be saved as the machine's run
            raise BadInput(f"{subject.name} can't be started: {obstacle}. Run `league doctor` where it is to play.")
        season, entries = recipe.play_in_memory(lambda clock: _Watched(recipe.processes(programs, clock), watch))
        watch.check(finished=True)
        ledger = b"".join(codec.encode(entry) + b"\n" for entry in entries)
        last_words = log_tail(programs[0].log, 8) if season.machines[subject.name].faults else ""
        return Finished(gzip.compress(ledger, 3, mtime=0), last_words, watch.is_cut_short)
    return None


def put_questions(job: tuple[Setup, QuestionJob]) -> list[Outcome] | None:
    setup, asked = job
    name, model = asked.subject.name, asked.subject.entrant.model
    with _working(setup, asked.subject, asked.key) as watch:
        assert watch.broker and model
        outcomes = []
        for number, request in enumerate(asked.requests):
            watch.check()
            outcomes.append(watch.broker.answer(Ask(name, asked.hour, number, model, request)))
        watch.check(finished=True)
        return outcomes
    return None
