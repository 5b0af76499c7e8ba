"""Trying a machine as a season would run it, on generated prices, and saying in plain words what is wrong."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from app.authoring.stand_in import STAND_IN
from app.authoring.trial import Trial, play_trial
from app.machines.enrolment.roster import enrol
from app.machines.enrolment.snapshot import imports_machine
from app.machines.folders import remove_tree
from app.machines.processes.pool import MIN_START_SECONDS
from app.referee.replay import DEADLINE_SECONDS
from app.rules.book import Rules
from app.rules.entries import Answer, Fill, Refusal
from app.rules.records import Failed
from app.system.clock import iso

DAYS = 7

_FAULTS = {
    "start_failed": "could not be started",
    "crash": "stopped",
    "late": "was late",
    "nonsense": "sent something that the protocol doesn't allow",
    "line_too_long": "sent too long a line",
    "stderr_flood": "wrote too much to its log",
    "over_limit": "went over a limit",
}
_REFUSALS = {
    "unknown_robot": "for a robot that it doesn't have",
    "duplicate": "a second decision for one robot",
    "not_active": "for a robot that was cooling",
    "under_minimum": "an order under the $5 minimum",
    "nothing_to_sell": "a sale with nothing held",
    "not_earned": "a child that was not yet earned",
}
_HINTS = {
    ("PermissionError", "Operation not permitted", "EACCES", "EPERM"): (
        "The sandbox lets a machine read its own folder and write in the folder LEAGUE_SCRATCH. "
        "It has no other files, no network and no child processes."
    ),
    ("ModuleNotFoundError",): (
        "A machine has the standard library and league_sdk. For more, pin them in a file, and name it in agent.toml: "
        'requirements = "requirements.txt".'
    ),
    ("MemoryError",): "It ran into the sandbox's memory limit.",
}


class Finding(msgspec.Struct, frozen=True):
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str


class Report(msgspec.Struct, frozen=True):
    machine: str
    passed: bool
    findings: list[Finding]
    log: str  # the end of the machine's standard error, if it faulted


def check(
    folder: Path,
    *,
    days: int = DAYS,
    deadline: float = DEADLINE_SECONDS,
    no_sandbox: bool = False,
    private: Sequence[Path] = (),
    notify: Callable[[str], None] | None = None,
) -> Report:
    """A folder that no season would accept is `BadInput`. Nothing is kept, and no real model is called."""
    rules = Rules(days=days)
    roster = enrol(
        [folder], rules, models={folder.name: STAND_IN}, no_sandbox=no_sandbox, private=private, notify=notify
    )

    def trial(*, restart: bool = False) -> Trial:
        home = Path(tempfile.mkdtemp(prefix="league-check-"))
        try:
            return play_trial(home, roster, rules, deadline, restart=restart)
        finally:
            remove_tree(home)

    findings, last = [_sandbox(roster.entrants[0].isolation)], trial()
    first = last
    if first.fault is None:
        findings += [_protocol(first), _time(first, deadline), *_trading(first), _predictions(first)]
        last = trial()
        if last.fault is None:
            findings.append(_determinism(first, last))
            last = trial(restart=True)
        if last.fault is None and findings[-1].status == "ok":
            findings.append(_restart(first, last))
    if last.fault is not None:
        findings = [finding for finding in findings if finding.check != _check_of(last.fault)]
        findings.append(_fault(last, last.fault, deadline, imports_machine(roster.files_of(roster.entrants[0]))))
    passed = all(finding.status != "failed" for finding in findings)
    return Report(folder.name, passed, findings, last.log if last.fault else "")


def _sandbox(isolation: str) -> Finding:
    if isolation == "none":
        return Finding("sandbox", "warning", "It ran with no sandbox, so this check can't say that it works in one.")
    return Finding("sandbox", "ok", f"It was tried inside the sandbox ({isolation}).")


def _check_of(fault: Failed) -> str:
    return "time" if fault.cause == "late" else "protocol"


def _fault(trial: Trial, fault: Failed, deadline: float, uses_sdk: bool) -> Finding:
    after = ", after a restart," if trial.restarted else ""
    words = [f"At hour {len(trial.seconds)}{after} it {_FAULTS[fault.cause]}: {fault.detail}."]
    if fault.cause == "late":
        words.append(_lateness(fault, deadline, uses_sdk))
    elif fault.cause == "nonsense":
        words.append("Standard output is for the protocol alone: write anything else to standard error.")
    elif fault.detail.endswith("code 0"):
        words.append(
            "It must keep reading until it is sent `end`. With the SDK, end the file with `MyMachine().run()`."
        )
    elif fault.cause == "crash" and trial.asked:
        words.append("A stand-in answered its asks from their `schema`, or with `hold`. It must survive any reply.")
    words += [hint for signs, hint in _HINTS.items() if any(sign in trial.log for sign in signs)]
    return Finding(_check_of(fault), "failed", " ".join(words))


def _lateness(fault: Failed, deadline: float, uses_sdk: bool) -> str:
    if fault.detail.startswith("not ready"):
        advice = (
            f"It was still starting after {max(deadline, MIN_START_SECONDS):g} s. Imports, loading files and learning "
            "from the history all count. Make it lighter, or give a longer --deadline. A live season allows minutes."
        )
    else:
        advice = f"It has {deadline:g} s for each answer (--deadline)."
    # The SDK always flushes.
    return advice if uses_sdk else f"{advice} If it did write its line in time, it must flush its output."


def _protocol(trial: Trial) -> Finding:
    malformed = [entry for entry in trial.of_kind(Refusal) if entry.cause == "malformed"]
    if malformed:
        return Finding(
            "protocol", "failed", f"{len(malformed)} decisions were malformed. First: {malformed[0].detail}."
        )
    return Finding("protocol", "ok", f"It answered all {len(trial.seconds)} hours.")


def _time(trial: Trial, deadline: float) -> Finding:
    start, slowest = trial.seconds[0], max(trial.seconds[1:])
    detail = f"It started in {start:.2f} s, and its slowest answer took {slowest:.3f} s of the {deadline:g} allowed."
    return Finding("time", "warning" if max(start, slowest) > deadline / 2 else "ok", detail)


def _trading(trial: Trial) -> Iterator[Finding]:
    if calls := sum(len(answer.calls) for answer in trial.of_kind(Answer)):
        detail = f"A stand-in answered its {calls} questions at random. A replay calls the model that it is assigned."
        yield Finding("model", "ok", detail)
    if fills := sum(not fill.forced for fill in trial.of_kind(Fill)):
        yield Finding(
            "orders", "ok", f"{fills} of its orders were filled. The prices are generated, so profit is no guide."
        )
    else:
        yield Finding("orders", "warning", "None was filled. If it trades seldom, try more --days.")
    told_apart = ("malformed", "bad_prediction")
    for cause, count in Counter(each.cause for each in trial.of_kind(Refusal) if each.cause not in told_apart).items():
        yield Finding("refusals", "warning", f"{count} refused: {_REFUSALS.get(cause, cause.replace('_', ' '))}.")


def _predictions(trial: Trial) -> Finding:
    if refused := [entry for entry in trial.of_kind(Refusal) if entry.cause == "bad_prediction"]:
        detail = f"Some were refused in {len(refused)} hours, which cost no order. First: {refused[0].detail}."
        return Finding("predictions", "warning", detail)
    if hours := sum(bool(answer.predictions) for answer in trial.of_kind(Answer)):
        return Finding("predictions", "ok", f"It gave some in {hours} of {len(trial.seconds)} hours.")
    return Finding("predictions", "ok", "It gave none, which is allowed. The SDK takes them from `predict_candle`.")


def _first_difference(one: Trial, other: Trial, view: Callable[[Answer], object]) -> str | None:
    pairs = zip(one.of_kind(Answer), other.of_kind(Answer), strict=True)
    return next((iso(mine.hour) for mine, theirs in pairs if view(mine) != view(theirs)), None)


def _determinism(first: Trial, second: Trial) -> Finding:
    if hour := _first_difference(first, second, lambda answer: (answer.decisions, answer.predictions)):
        advice = "Draw random numbers from the `seed` that it is sent, and don't read the clock."
        return Finding("determinism", "failed", f"Two runs with one seed first differ at {hour}. {advice}")
    return Finding("determinism", "ok", "Two runs with one seed gave the same decisions.")


def _restart(first: Trial, restarted: Trial) -> Finding:
    def orders(answer: Answer) -> object:
        return [(d.robot, d.action, round(d.fraction, 3)) for d in answer.decisions if d.action in ("buy", "sell")]

    if hour := _first_difference(first, restarted, orders):
        advice = "Keep what it must remember in `self.state`, or in the folder LEAGUE_SCRATCH."
        return Finding("restart", "warning", f"Restarted half way, it gave other orders from {hour}. {advice}")
    return Finding("restart", "ok", "Restarted half way, it gave the same orders.")
