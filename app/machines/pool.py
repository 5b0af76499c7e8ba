"""A season's machines as processes, all asked at once from one thread."""

import selectors
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from app.clock import Clock, iso, whole_second
from app.machines import messages
from app.machines.base import Question, Replies
from app.machines.launch import Program
from app.machines.process import Process
from app.machines.replies import Misbehaved, parse_decisions, parse_line
from app.rules.book import HOUR
from app.rules.records import Answered, Failed, Reply

MIN_START_SECONDS = 3.0
_END_GRACE_SECONDS = 1.0
_WAKE_SECONDS = 0.25  # how soon a stop is noticed
_NO_MODEL = messages.line({"type": "answer", "error": "the operator gave this machine no model"})


@dataclass(slots=True)
class _Turn:
    process: Process
    hour_line: bytes
    deadline: float


class ProcessPool:
    def __init__(self, programs: Sequence[Program], clock: Clock, patience_seconds: float | None = None) -> None:
        """With `patience_seconds`, as in a replay, each answer gets that many real seconds, whatever the clock says."""
        self._programs = {program.name: program for program in programs}
        self._clock = clock
        self._patience = patience_seconds
        self._running: dict[str, Process] = {}

    def ask(self, question: Question) -> Replies:
        replies = Replies()
        turns = self._open_turns(question, replies)
        heard = list(turns)
        while True:
            now = time.monotonic()
            for name in heard:
                reply: Reply | None
                try:
                    reply = self._listen(turns[name], question)
                except Misbehaved as fault:
                    reply = Failed(cause=fault.cause, detail=fault.detail)
                if reply is not None:
                    self._settle(name, reply, turns, replies)
            for name in [name for name, turn in turns.items() if turn.deadline <= now]:
                missed = "no answer" if turns[name].process.ready else "not ready"
                self._settle(name, Failed(cause="late", detail=f"{missed} by the deadline"), turns, replies)
            if not turns:
                return replies
            heard = self._wait(turns, replies)

    def close(self) -> None:
        for process in self._running.values():
            process.send(messages.END)
        deadline = time.monotonic() + _END_GRACE_SECONDS
        while self._running:
            self._running.popitem()[1].end(max(deadline - time.monotonic(), 0))

    def _open_turns(self, question: Question, replies: Replies) -> dict[str, _Turn]:
        season = question.season
        history = cache(lambda: messages.history_part(question.history()))
        for name in question.names:
            if name in self._running and _has_missed_candles(self._running[name], question):
                self._running.pop(name).end()
        if any(name not in self._running for name in question.names):
            history()  # before any machine's time starts to run

        candles = messages.candles_part(season, question.candles)
        seconds = self._patience or (question.due - self._clock.now()).total_seconds()
        turns = {}
        for name in question.names:
            hour_line, process = messages.hour(season, name, candles), self._running.get(name)
            if process is None:
                try:
                    process = self._running[name] = Process(self._programs[name])
                except Misbehaved as fault:
                    replies.by_machine[name] = Failed(cause=fault.cause, detail=fault.detail)
                    continue
            process.new_hour(season.hour)
            process.send(hour_line if process.ready else messages.start(season, name, history()))
            starting = self._patience is not None and not process.ready
            turns[name] = _Turn(process, hour_line, time.monotonic() + max(seconds, MIN_START_SECONDS * starting))
        return turns

    def _listen(self, turn: _Turn, question: Question) -> Answered | None:
        process, season = turn.process, question.season
        while (line := process.next_line()) is not None:
            message = parse_line(line)
            kind = message.get("type")
            if kind == "ready" and not process.ready:
                process.ready = True
                process.send(turn.hour_line)
                if self._patience is not None:
                    turn.deadline = time.monotonic() + self._patience
            elif kind == "decisions" and process.ready:
                decisions = parse_decisions(message, iso(season.hour), season.rules)
                return Answered(at=whole_second(self._clock.now()), decisions=decisions)
            elif kind == "ask" and process.ready:
                process.send(_NO_MODEL)
            else:
                raise Misbehaved(
                    "nonsense", f"`{'decisions' if process.ready else 'ready'}` was due, and another type came"
                )
        return None

    def _wait(self, turns: dict[str, _Turn], replies: Replies) -> list[str]:
        """Move whatever bytes can be moved, and name the machines that are worth listening to again."""
        timeout = min(min(turn.deadline for turn in turns.values()) - time.monotonic(), _WAKE_SECONDS)
        with selectors.PollSelector() as selector:
            for name, turn in turns.items():
                for pipe, event in turn.process.waits_for():
                    selector.register(pipe, event, name)
            events = selector.select(max(timeout, 0))
        if not events:
            self._clock.sleep(0)
        for key, _ in events:
            try:
                if key.data in turns:
                    turns[key.data].process.on_ready(key.fd)
            except Misbehaved as fault:
                self._settle(key.data, Failed(cause=fault.cause, detail=fault.detail), turns, replies)
        return [name for name in {key.data for key, _ in events} if name in turns]

    def _settle(self, name: str, reply: Reply, turns: dict[str, _Turn], replies: Replies) -> None:
        del turns[name]
        replies.by_machine[name] = reply
        if isinstance(reply, Failed):
            self._running.pop(name).end()


def _has_missed_candles(process: Process, question: Question) -> bool:
    """After a gap, a new `start` is the only way to tell a machine what the market did meanwhile."""
    if process.last_hour is None or question.season.hour - process.last_hour == HOUR:
        return False
    told_until = process.last_hour.timestamp()
    return any(max(series, default=0) >= told_until for series in question.history().values())
