"""The hours in which a machine's model gave it nothing to act on: a call that failed, or a reply that can't be read."""

from collections.abc import Iterable

from app.rules.entries import Answer, Fault, GuestAnswer, WithCalls
from app.rules.records import ModelFailure

# Format 1 has no field for the cause, and its SDKs began the reason for a skip with one of these.
_UNREADABLE_IN_FORMAT_1 = (
    "The model's reply can't be read",
    "La respuesta del modelo no se puede leer",
    "The model's reply held no decision",
    "The model gave a size that is not",
    "La respuesta del modelo no trae",
    "El modelo dio un tamaño que no",
)


def had_reply(entry: WithCalls) -> bool:
    return any(call.error is None for call in entry.calls)


def failure_of(entry: WithCalls, ledger_format: int) -> ModelFailure | None:
    """Why the model's answer, or part of it, was lost after any second try. `ledger_format` is its season's."""
    said = None if isinstance(entry, Fault) else entry.model_failure or None
    if entry.calls and not had_reply(entry):  # the league's own record, whatever the machine says
        return "cut_off" if said == "cut_off" else "call_failed"
    if said is None and ledger_format == 1 and isinstance(entry, Answer) and entry.calls:
        skips = (decision for decision in entry.decisions if decision.action == "skip")
        return "unreadable" if any(skip.reason.startswith(_UNREADABLE_IN_FORMAT_1) for skip in skips) else None
    return said


def is_failed(entry: WithCalls) -> bool:
    """It asked its model, and no call brought a finished reply."""
    return bool(entry.calls) and not had_reply(entry)


def is_unreadable(answer: Answer, ledger_format: int) -> bool:
    """It had a reply, and lost some or all of it."""
    return had_reply(answer) and failure_of(answer, ledger_format) is not None


def is_usable(answer: Answer | GuestAnswer) -> bool:
    """It had a reply, and read at least a part of it. For a season of either format."""
    if isinstance(answer, GuestAnswer):
        return had_reply(answer) and answer.model_failure is None
    acted = bool(answer.predictions) or any(decision.action != "skip" for decision in answer.decisions)
    return had_reply(answer) and (acted or not is_unreadable(answer, 1))


def unreadable_share(answers: Iterable[Answer], ledger_format: int) -> float | None:
    """Of the hours in which the model replied. None if it never did."""
    replied = [is_unreadable(answer, ledger_format) for answer in answers if had_reply(answer)]
    return sum(replied) / len(replied) if replied else None


def failed_share(entries: Iterable[WithCalls]) -> float | None:
    """Of the hours in which the model was asked. None if it never was."""
    asked = [is_failed(entry) for entry in entries if entry.calls]
    return sum(asked) / len(asked) if asked else None
