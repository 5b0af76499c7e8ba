"""What really came of a machine's hour, in a few words."""

from collections import Counter

from app.reports.machine_hours import MachineHour, Move
from app.rules.entries import Expiry, Fault, Fill, Refusal, SitOut, WriteOff
from app.web.language import N_
from app.web.words import ACTIONS

Badge = tuple[str, str]
"""Its words, and its class."""

_TONES = {"buy": "good", "sell": "bad"}
_EVENTS: dict[type, str] = {
    Fill: N_("Forced sale"),
    WriteOff: N_("Written off"),
    Refusal: N_("Refused"),
    Expiry: N_("Expired"),
    Fault: N_("Fault"),
    SitOut: N_("Sat out"),
}


def glance(hour: MachineHour | None, is_gap: bool) -> Counter[Badge]:
    badges = Counter({(N_("Gap"), "warn"): 1} if is_gap else {})
    if hour is None:
        return badges
    if hour.model_failure:
        badges[N_("No answer") if hour.model_failure == "call_failed" else N_("Unreadable reply"), "warn"] += 1
    chosen = (move for move in hour.moves if not (hour.model_failure and move.decision.action == "skip"))
    badges.update(map(_of_move, chosen))
    badges.update((_EVENTS[type(event)], "warn") for event in hour.events if type(event) in _EVENTS)
    return badges or Counter({(ACTIONS["hold"], ""): 1})


def _of_move(move: Move) -> Badge:
    if isinstance(move.outcome, Refusal | Expiry):
        return _EVENTS[type(move.outcome)], "warn"
    return ACTIONS[move.decision.action], _TONES.get(move.decision.action, "")
