"""A season's machines as processes, asked at once from one thread, which never waits on any one of them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import msgspec

from app.machines import messages
from app.machines.base import HISTORY_CANDLES, Question, Replies, Translator
from app.machines.launch import Program
from app.machines.models.asks import MAX_ASKS, MAX_REFUSED_ASKS, Ask, BadAsk, parse_request, was_refused
from app.machines.models.background_calls import BackgroundCalls, Call
from app.machines.models.broker import Broker
from app.machines.processes import pipes
from app.machines.processes.manager import ProcessManager
from app.machines.processes.process import Process
from app.machines.replies import Misbehaved, parse_answer, parse_line
from app.rules.book import HOUR
from app.rules.records import Answered, Entrant, Failed, ModelCall
from app.rules.season import Season
from app.system.clock import Clock, whole_second

MIN_START_SECONDS = 3.0
DECIDING_SECONDS = 10.0  # kept back from a model's time, so that the machine can still answer
_LONG_START_SECONDS = 90  # history is fetched only until a minute before the answers are due
_NO_TIME_FOR_HISTORY = "too little of the hour was left to fetch its history"
_END_GRACE_SECONDS = 1.0
_WAKE_SECONDS = 0.25  # how soon a stop is noticed
_MEASURE_SECONDS = 0.05  # a replay's hours can be far shorter than a measurement
_NO_MODEL = messages.answer(None, "the operator gave this machine no model")
_REFUSED_ENOUGH = messages.answer(None, f"{MAX_REFUSED_ASKS} asks were refused this hour, so no more are sent")


@dataclass(slots=True)
class _Turn:
    name: str
    process: Process
    hour_line: bytes
    deadline: float
    asks: int = 0
    call: Call | None = None  # while its model is being called, the machine is not listened to
    calls: list[ModelCall] = field(default_factory=list)
    result: Answered | Misbehaved | None = None


class ProcessPool:
    def __init__(
        self,
        programs: Sequence[Program],
        clock: Clock,
        patience_seconds: float | None = None,
        *,
        broker: Broker | None = None,
        translator: Translator | None = None,
        guest_program: Callable[[Entrant], Program] | None = None,
    ) -> None:
        """With `patience_seconds`, as in a replay, each answer gets that many real seconds, whatever the clock says."""
        self._programs = {program.name: program for program in programs}
        self._clock, self._patience, self._translator = clock, patience_seconds, translator
        self._background_calls = BackgroundCalls(broker) if broker else None
        self._guest_program = guest_program
        self._manager = ProcessManager()
        self._running: dict[str, Process] = {}
        self._measured_at = 0.0

    def ask(self, question: Question) -> Replies:
        replies, season = Replies(), question.season
        self._follow_guests(season)
        # A guest's long history can take minutes to fetch, which must not come out of the machines' time.
        later = [name for name in question.names if name in season.guests and self._may_need_long_history(name, season)]
        first = replace(question, names=[name for name in question.names if name not in later]) if later else question
        self._ask(first, replies)
        if later and (self._patience or (question.due - self._clock.now()).total_seconds() >= _LONG_START_SECONDS):
            self._ask(replace(question, names=later), replies)
        else:  # started now, it would go without its history for the rest of the season
            replies.by_machine |= dict.fromkeys(later, Failed(cause="start_failed", detail=_NO_TIME_FOR_HISTORY))
        return replies

    def _may_need_long_history(self, name: str, season: Season) -> bool:
        process = self._running.get(name)
        goes_on = process is not None and process.last_hour == season.hour - HOUR
        return not goes_on and self._programs[name].history_candles > HISTORY_CANDLES

    def _ask(self, question: Question, replies: Replies) -> None:
        hour = msgspec.to_builtins(question.season.hour)  # as `messages` spells it
        turns = self._open_turns(question, replies)
        waiting = turns
        try:
            for turn in turns:  # for what was left over from its last answer
                if turn.process.has_spoken:
                    self._attend(turn, turn.process.stdout, question, hour, replies)
            while waiting := [turn for turn in waiting if turn.result is None]:
                now = time.monotonic()  # before listening, so that what has arrived by now is never late
                for turn, pipe in self._wait(waiting, now):
                    if turn.result is None and (turn.call is None or pipe is None):
                        self._attend(turn, pipe, question, hour, replies)
                for turn in waiting:
                    if turn.result is None and turn.call is None and turn.deadline <= now:
                        missed = "no answer" if turn.process.ready else "not ready"
                        self._fail(turn, Misbehaved("late", f"{missed} by the deadline"))
        except BaseException:
            for turn in turns:  # else its answer to this hour would be taken for its next
                self._manager.end(self._running.pop(turn.name))
            raise
        self._settle(turns, replies)

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].send(messages.END)
        self._manager.close(_END_GRACE_SECONDS)
        if self._background_calls:
            self._background_calls.close()

    def _follow_guests(self, season: Season) -> None:
        """The machines that are playing go on undisturbed."""
        for name in self._running.keys() & season.former_guests.keys():
            self._manager.end(self._running.pop(name))
        for name, entrant in season.guests.items():
            if name not in self._programs and self._guest_program:
                self._programs[name] = self._guest_program(entrant)

    def _open_turns(self, question: Question, replies: Replies) -> list[_Turn]:
        season, running = question.season, self._running
        history = cache(lambda candles: messages.history_part(question.history(candles)))
        last_hour, asked, starting = season.hour - HOUR, [], set()
        for name in question.names:
            process = running.get(name)
            if process is not None and process.last_hour != last_hour and _has_missed_candles(process, question):
                self._manager.end(running.pop(name))
                process = None
            if process is None:
                self._measured_at = 0.0
                try:
                    process = running[name] = self._manager.start(self._programs[name])
                except Misbehaved as fault:
                    replies.by_machine[name] = Failed(cause=fault.cause, detail=fault.detail)
                    continue
            asked.append((name, process))
            if not process.ready:
                starting.add(process.program.history_candles)
        # While they load, and before any machine's time starts to run. A long one must not hold up the others'.
        for count in sorted(starting):
            history(count)

        candles = messages.candles_part(season, question.candles)
        seconds = self._patience or (question.due - self._clock.now()).total_seconds()
        now, turns = time.monotonic(), []
        # Only prompts need the progress, and writing it for every machine would slow every replay.
        advised = (
            [entrant.name for entrant in season.opening.machines if entrant.model] if self._background_calls else []
        )
        for name, process in asked:
            count = process.program.history_candles
            first = None if process.ready else self._translated(name, messages.start(season, name, history(count)))
            hour_line = self._translated(name, messages.hour(season, name, candles, with_progress=name in advised))
            process.new_hour(season.hour)
            process.send(first or hour_line)
            allowed = seconds if process.ready or self._patience is None else max(seconds, MIN_START_SECONDS)
            turns.append(_Turn(name, process, hour_line, now + max(allowed, 0)))
        return turns

    def _translated(self, name: str, line: bytes) -> bytes:
        return self._translator.to_machine(name, line) if self._translator else line

    def _wait(self, turns: list[_Turn], now: float) -> list[tuple[_Turn, int | None]]:
        """The turns that can go on, each with a pipe that is ready, or with None when its model's call is over."""
        readers: dict[int, _Turn] = {}
        writers: dict[int, _Turn] = {}
        calling, until = [], now + _WAKE_SECONDS
        for turn in turns:
            if turn.call:
                calling.append((turn, turn.call))
                continue
            process, until = turn.process, min(until, turn.deadline)
            if process.stderr_open:
                readers[process.stderr] = turn
            readers[process.stdout] = turn
            if process.unsent:
                writers[process.stdin] = turn
        wakeup_fd = [self._background_calls.wakeup_fd] if self._background_calls and calling else []
        ready = pipes.wait([*readers, *wakeup_fd], writers, max(until - now, 0))
        if not ready:
            self._clock.sleep(0)
        moved: list[tuple[_Turn, int | None]] = [(readers.get(p) or writers[p], p) for p in ready if p not in wakeup_fd]
        if self._background_calls and calling:
            self._background_calls.clear_wakeups()
            moved += [(turn, None) for turn, call in calling if call.is_over()]
        return moved

    def _attend(self, turn: _Turn, pipe: int | None, question: Question, hour: str, replies: Replies) -> None:
        try:
            if pipe is None:
                self._pass_answer(turn, replies)
            else:
                turn.process.on_ready(pipe)
            while turn.result is None and turn.call is None and (line := turn.process.next_line()) is not None:
                if self._translator:
                    line = self._translator.from_machine(turn.name, line)
                self._hear(turn, line, question, hour)
        except Misbehaved as fault:
            self._fail(turn, fault)

    def _hear(self, turn: _Turn, line: bytes, question: Question, hour: str) -> None:
        process, message = turn.process, parse_line(line)
        kind = message.get("type")
        if kind == "decisions" and process.ready:
            at = whole_second(self._clock.now())
            turn.result = parse_answer(message, hour, question.season, at, tuple(turn.calls))
        elif kind == "ready" and not process.ready:
            process.ready = True
            process.send(turn.hour_line)
            if self._patience is not None:
                turn.deadline = time.monotonic() + self._patience
        elif kind == "ask" and process.ready:
            self._call_model(turn, line, question)
        else:
            due = "decisions" if process.ready else "ready"
            raise Misbehaved("nonsense", f"`{due}` was due, and another type came")

    def _call_model(self, turn: _Turn, line: bytes, question: Question) -> None:
        turn.asks += 1
        if turn.asks > MAX_ASKS:
            raise Misbehaved("over_limit", f"over {MAX_ASKS} asks in one hour")
        model = question.season.entrant(turn.name).model
        if model is None or self._background_calls is None:
            turn.process.send(_NO_MODEL)
            return
        if sum(map(was_refused, turn.calls)) >= MAX_REFUSED_ASKS:
            turn.process.send(_REFUSED_ENOUGH)
            return
        try:
            request = parse_request(line)
        except BadAsk as error:
            turn.process.send(messages.answer(None, str(error)))
            return
        seconds = None if self._patience else turn.deadline - time.monotonic() - DECIDING_SECONDS
        by_guest = turn.name in question.season.guests
        ask = Ask(turn.name, question.season.hour, len(turn.calls), model, request, seconds, by_guest)
        turn.call = self._background_calls.start(ask)

    def _pass_answer(self, turn: _Turn, replies: Replies) -> None:
        assert turn.call is not None
        call, turn.call = turn.call, None
        outcome = call.outcome()
        turn.calls.append(outcome.call)
        replies.blobs.append(outcome.blob)
        if self._patience:
            turn.deadline += time.monotonic() - call.placed_at
        turn.process.send(messages.answer(outcome.text, outcome.error, cut_off=outcome.cut_off))

    def _fail(self, turn: _Turn, fault: Misbehaved) -> None:
        turn.result = fault
        if fault.cause != "crash":  # one that crashed is left to give its exit code
            turn.process.kill()

    def _settle(self, turns: list[_Turn], replies: Replies) -> None:
        """All that takes time is done here, once no machine's deadline is running."""
        now = time.monotonic()
        measure = now - self._measured_at >= _MEASURE_SECONDS
        for turn in turns:
            process, result = turn.process, turn.result
            if measure:
                process.enforce_limits()
            if isinstance(result, Answered) and not process.excess:
                replies.by_machine[turn.name] = result
                continue
            self._manager.end(self._running.pop(turn.name), max(now + _END_GRACE_SECONDS - time.monotonic(), 0))
            failed = process.explain(result if isinstance(result, Misbehaved) else Misbehaved("over_limit", ""))
            replies.by_machine[turn.name] = msgspec.structs.replace(failed, calls=tuple(turn.calls))
        if measure:
            self._measured_at = time.monotonic()


def _has_missed_candles(process: Process, question: Question) -> bool:
    """After a gap, a new `start` is the only way to tell a machine what the market did meanwhile."""
    if process.last_hour is None:
        return False
    told_until = process.last_hour.timestamp()
    return any(max(series, default=0) >= told_until for series in question.history(HISTORY_CANDLES).values())
