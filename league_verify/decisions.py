"""An hour's second step: one answer, fault or sit-out for each machine, an answer for each guest, and the seal."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from league_verify.accounts import Machine, Seal, Season
from league_verify.cursor import Cursor
from league_verify.encoding import (
    HOUR,
    Entry,
    Shape,
    integer,
    is_decimal,
    is_hash,
    is_text,
    is_time,
    list_of,
    matching,
    one_of,
    optional,
    record,
)
from league_verify.faults import Fault, shown
from league_verify.predictions.questions import QUESTIONS
from league_verify.readings import require_time

_is_label = matching(r".{0,40}")
_is_decision = record(
    robot=_is_label,
    action=one_of("buy", "sell", "hold", "skip"),
    reason=lambda value: is_text(value) and value,
    fraction=lambda value: is_decimal(value) and 0 < Decimal(value) <= 1,
    forecast=optional(lambda value: is_decimal(value) and Decimal(value) <= 1),
    breed=optional(_is_label),
)
_is_call = record(
    conversation=is_hash,
    input_tokens=integer(),
    output_tokens=integer(),
    cost=optional(matching(r"(?:0|[1-9][0-9]{0,49})(?:\.[0-9]{1,100})?")),
    error=optional(is_text),
)
_is_probability = matching(r"[01]|0\.[0-9]{0,7}[1-9]")
_is_model_failure = one_of("call_failed", "cut_off", "unreadable")
_is_fault = one_of("start_failed", "crash", "late", "nonsense", "line_too_long", "stderr_flood", "over_limit")
_is_short_text = matching(r".{1,2000}")


def _are_predictions(value: Any) -> bool:
    if type(value) is not dict:
        return False
    for answers in value.values():
        if type(answers) is not dict or not answers or not answers.keys() <= _QUESTION_SET:
            return False
        for probability in answers.values():
            if not _is_probability(probability):
                return False
    return True


_QUESTION_SET = frozenset(QUESTIONS)
_LATER_ANSWER_SHAPES: dict[str, Shape] = {"predictions": _are_predictions, "model_failure": _is_model_failure}
_GUEST_ANSWER_SHAPES = {
    "predictions": _are_predictions,
    "calls": list_of(_is_call),
    "model_failure": optional(_is_model_failure),
    "fault": optional(_is_fault),
    "detail": optional(is_text),
}
_ANSWER_SHAPES = {"at": is_time, "decisions": list_of(_is_decision), "calls": list_of(_is_call)}
_FAULT_SHAPES = {
    "cause": _is_fault,
    "detail": is_text,
    "calls": list_of(_is_call),
}


def play_decisions(cursor: Cursor, season: Season, read_at: int, check_blob: Callable[[str, int], object]) -> None:
    latest, season.predictions = read_at, {}
    for machine in season.machines:
        if season.hour <= machine.sits_out_until:
            cursor.take("sit_out", machine=machine.name)
            continue
        cursor.forbid(machine.name, ("sit_out",))
        if cursor.next_is("fault"):
            entry = _play_fault(cursor, season, machine)
        else:
            entry = _play_answer(cursor, season, machine)
            latest = max(latest, require_time(entry, season, season.rules.answers_by_seconds))
            _play_refusals(cursor, season, machine)
        for call in entry["calls"]:
            check_blob(call["conversation"], entry["seq"])
        cursor.forbid(machine.name, ("answer", "fault"))
    for name in sorted(season.guests):
        entry = cursor.take("guest_answer", _GUEST_ANSWER_SHAPES, guest=name)
        if entry["fault"] and entry["predictions"]:
            raise Fault("guest", entry["seq"], f"{name} has predictions in an hour that it lost to a fault")
        _keep_predictions(season, name, entry)
        for call in entry["calls"]:
            check_blob(call["conversation"], entry["seq"])
    seal = cursor.take("seal", {"at": is_time})
    if require_time(seal, season, season.rules.seal_by_seconds) < latest:
        raise Fault("timing", seal["seq"], "the seal is timed before the reading or an answer that it covers")
    season.seals.append(Seal(season.hour, cursor.size, sum(len(machine.decisions) for machine in season.machines)))


def _play_fault(cursor: Cursor, season: Season, machine: Machine) -> Entry:
    machine.faults_in_a_row += 1
    hours = min(2 ** min(machine.faults_in_a_row - 1, 64) - 1, season.rules.max_sit_out_hours)
    fault = cursor.take(
        "fault", _FAULT_SHAPES, machine=machine.name, in_a_row=machine.faults_in_a_row, sit_out_hours=hours
    )
    machine.sits_out_until = season.hour + hours * HOUR
    machine.counts["faults"] += 1
    season.mishaps["faults"] += 1
    season.mishaps["late"] += fault["cause"] == "late"
    return fault


def _play_answer(cursor: Cursor, season: Season, machine: Machine) -> Entry:
    shapes = _ANSWER_SHAPES
    if season.opening.format > 1 and len(coming := cursor.peek()) > len(shapes) + 4:
        shapes = shapes | {name: shape for name, shape in _LATER_ANSWER_SHAPES.items() if name in coming}
    answer = cursor.take("answer", shapes, machine=machine.name)
    _keep_predictions(season, machine.name, answer)
    machine.faults_in_a_row = 0
    for decision in answer["decisions"]:
        if cause := _cause_to_refuse(season, machine, decision):
            whose = f"{machine.name}'s decision for {shown(decision['robot'])}"
            raise Fault("decision", answer["seq"], f"{whose} stands, but should have been refused: {cause}")
        machine.decisions[decision["robot"]] = decision
    return answer


def _keep_predictions(season: Season, name: str, answer: Entry) -> None:
    if predictions := answer.get("predictions"):
        if not predictions.keys() <= season.candles.keys():
            coin = shown(min(predictions.keys() - season.candles.keys()))
            raise Fault("prediction", answer["seq"], f"{name} predicts {coin}, which is not in this hour's reading")
        season.predictions[name] = predictions


def _play_refusals(cursor: Cursor, season: Season, machine: Machine) -> None:
    while cursor.next_is("refusal"):
        if season.opening.format > 1 and cursor.peek().get("of") == "prediction":
            due: Entry = {"robot": None, "of": "prediction", "cause": "bad_prediction", "decision": None}
            cursor.take("refusal", {"detail": _is_short_text}, machine=machine.name, **due)
            return
        decision = cursor.peek().get("decision")
        if not _is_decision(decision):
            given = {"robot": optional(is_text), "detail": is_text}
            cursor.take("refusal", given, machine=machine.name, of="decision", cause="malformed", decision=None)
            season.mishaps["malformed"] += 1
        elif decision and (cause := _cause_to_refuse(season, machine, decision)):
            due = {"robot": decision["robot"], "of": "decision", "cause": cause, "decision": decision, "detail": None}
            cursor.take("refusal", machine=machine.name, **due)
        else:
            raise Fault("refusal", cursor.size, f"a decision of {machine.name} was refused, and nothing is against it")


def _cause_to_refuse(season: Season, machine: Machine, decision: Entry) -> str | None:
    robot = machine.robots.get(decision["robot"])
    if len(decision["reason"]) > season.rules.max_reason_characters:
        return "its reason was not cut"
    if robot is None:
        return "unknown_robot"
    if robot.status != "active":
        return "not_active"
    if robot.coin not in season.candles:
        return "no_candle"
    return "duplicate" if robot.id in machine.decisions else None
