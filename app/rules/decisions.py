"""Steps 3 and 4 of the hour: the machines' answers, the seal, and the seal's time-stamp."""

import json
from collections.abc import Mapping
from datetime import datetime
from hashlib import sha256

from msgspec import UNSET
from msgspec.structs import replace

from app.rules.entries import Answer, Fault, GuestAnswer, Refusal, Seal, SitOut, Stamp
from app.rules.money import exact
from app.rules.records import Answered, Decision, Failed, Malformed, ModelFailure, RefusalCause, Reply
from app.rules.season import Machine, Season
from app.rules.step import OutOfTurn, Step

REFUSED_BYTES_AN_HOUR = 3000
_REFUSAL_FRAME_BYTES = 250  # of its entry, beside the texts


def machine_seed(season_seed: int, name: str) -> int:
    """31 bits, so that any language's generator accepts it."""
    return int.from_bytes(sha256(f"{season_seed}:{name}".encode()).digest()[:4], "big") >> 1


def to_ask(season: Season) -> list[str]:
    """The machines that are not sitting out this hour, and the guests."""
    playing = [
        name
        for name, machine in season.machines.items()
        if machine.sits_out_until is None or season.hour > machine.sits_out_until
    ]
    return [*playing, *season.guests]


@exact
def seal(season: Season, replies: Mapping[str, Reply], at: datetime) -> Step:
    """`replies` holds one reply from each machine of `to_ask`."""
    step = Step(season, "decisions")
    if not season.hour <= at <= season.after_close(season.rules.seal_by_seconds):
        raise OutOfTurn(f"a seal at {at} is outside its window")
    asked, due = to_ask(season), season.after_close(season.rules.answers_by_seconds)
    for name, machine in season.machines.items():
        reply = _in_time(replies[name], due) if name in asked else None
        if reply is None:
            step.record(SitOut(hour=step.hour, machine=name))
        elif isinstance(reply, Failed):
            _record_fault(step, machine, reply)
        else:
            _record_answer(step, machine, reply)
    for name in season.guests:
        step.record(_guest_answer(step.hour, name, _in_time(replies[name], due)))
    step.record(Seal(hour=step.hour, at=at))
    return step


def stamp(season: Season, authority: str, time: datetime, token: str, certificate: str | None) -> Step:
    """Record a token that has been checked, and found to be older than this hour's fills."""
    step = Step(season, "fills")
    size = season.sealed_size
    if size is None or season.stamped or time >= season.after_close(season.rules.fills_from_seconds):
        raise OutOfTurn("a time-stamp comes once, between a seal and its fills")
    step.record(Stamp(hour=step.hour, size=size, authority=authority, time=time, token=token, certificate=certificate))
    return step


def _in_time(reply: Reply, due: datetime) -> Reply:
    is_late = isinstance(reply, Answered) and reply.at > due
    return Failed(cause="late", detail="answered after the deadline", calls=reply.calls) if is_late else reply


def _model_failure(reply: Answered) -> ModelFailure | None:
    """The league knows when every call failed. Only the machine knows what it could read."""
    if not reply.calls:
        return None
    return reply.model_failure or ("call_failed" if all(call.error for call in reply.calls) else None)


def _guest_answer(hour: datetime, name: str, reply: Reply) -> GuestAnswer:
    answer = GuestAnswer(hour=hour, guest=name, predictions={}, calls=reply.calls)
    if isinstance(reply, Failed):
        return replace(answer, fault=reply.cause, detail=reply.detail)
    return replace(
        answer,
        predictions=reply.predictions or {},
        model_failure=_model_failure(reply),
        detail=reply.refused_predictions,
    )


def _record_fault(step: Step, machine: Machine, reply: Failed) -> None:
    in_a_row = machine.faults_in_a_row + 1
    step.record(
        Fault(
            hour=step.hour,
            machine=machine.name,
            cause=reply.cause,
            detail=reply.detail,
            in_a_row=in_a_row,
            sit_out_hours=min(2 ** (in_a_row - 1) - 1, step.season.rules.max_sit_out_hours),
            calls=reply.calls,
        )
    )


def _record_answer(step: Step, machine: Machine, reply: Answered) -> None:
    hour, name = step.hour, machine.name
    at = reply.at if reply.at > hour else hour
    if not (reply.decisions or reply.predictions or reply.calls or reply.refused_predictions):  # as in most hours
        step.record(Answer(hour=hour, machine=name, at=at, decisions=(), calls=()))
        return
    standing: dict[str, Decision] = {}
    refusals = []
    for sent in reply.decisions:
        if isinstance(sent, Malformed):
            refusals.append(
                Refusal(hour=hour, machine=name, robot=sent.robot, of="decision", cause="malformed", detail=sent.detail)
            )
        elif cause := _refusal_for(sent, machine, standing, step.season):
            refusals.append(
                Refusal(hour=hour, machine=name, robot=sent.robot, of="decision", cause=cause, decision=sent)
            )
        else:
            standing[sent.robot] = sent
    answer = Answer(hour=hour, machine=name, at=at, decisions=tuple(standing.values()), calls=reply.calls)
    takes_predictions = step.season.opening.takes_predictions
    if takes_predictions and (reply.predictions or reply.calls):
        answer = replace(answer, predictions=reply.predictions or UNSET, model_failure=_model_failure(reply) or UNSET)
    step.record(answer)
    for refusal in _within_budget(refusals):
        step.record(refusal)
    if takes_predictions and (detail := reply.refused_predictions):
        step.record(
            Refusal(hour=hour, machine=name, robot=None, of="prediction", cause="bad_prediction", detail=detail)
        )


def _within_budget(refusals: list[Refusal]) -> list[Refusal]:
    """The first few, and a count of the rest: no machine may fill the ledger with what it was refused."""
    spent = 0
    for count, refusal in enumerate(refusals):
        sent = refusal.decision
        texts = (refusal.robot, refusal.detail, *((sent.robot, sent.reason, sent.breed, sent.fraction) if sent else ()))
        spent += _REFUSAL_FRAME_BYTES + len(json.dumps(texts, ensure_ascii=False, default=str).encode())
        if spent > REFUSED_BYTES_AN_HOUR:
            rest = f"{len(refusals) - count} more of its decisions were refused, and are not kept"
            return [*refusals[:count], replace(refusal, robot=None, cause="malformed", decision=None, detail=rest)]
    return refusals


def _refusal_for(
    decision: Decision, machine: Machine, standing: Mapping[str, Decision], season: Season
) -> RefusalCause | None:
    robot = machine.robots.get(decision.robot)
    if robot is None:
        return "unknown_robot"
    if robot.status != "active":
        return "not_active"
    if robot.coin not in season.with_candle:
        return "no_candle"
    if robot.id in standing:
        return "duplicate"
    return None
