"""A script that answers the committee in place of a language model, and says so in everything that it writes."""

import json
import re
from decimal import Decimal

from app.machines.models.asks import Ask, Completion, Outcome, outcome
from app.reports.labels import SCRIPTED_PROVIDER
from app.rules.records import Model

MODEL = Model(provider=SCRIPTED_PROVIDER, name="scripted stand-in (not a language model)")

_REPORT = re.compile(
    r"(?m)^(?P<robot>[gh]\d+) \((?P<position>holds|has cash).*?\): .*?(?P<move>[+-][\d.]+)% in (?P<hours>\d+) h"
)
_BUYS_ABOVE = 1.0  # per cent
_RAMBLES_EVERY_HOURS = 101


class StandIn:
    """A `Broker`. It sees only the prompt, as a model would, and follows the momentum analyst."""

    def answer(self, ask: Ask) -> Outcome:
        thoughts, reply = ["A script wrote this, not a language model."], {}
        for report in _REPORT.finditer(ask.request.messages[-1].content):
            action, why = _judge(report["position"] == "holds", float(report["move"]))
            seen = f"{report['move']}% in {report['hours']} hours"
            thoughts.append(f"{report['robot']} {report['position']}, and its coin moved {seen}: {why}. So {action}.")
            reply[report["robot"]] = {
                "action": action,
                "fraction": int(action != "hold"),
                "reason": f"Scripted: {seen}, {why}.",
            }
        text = json.dumps(reply)
        if ask.hour.timestamp() // 3600 % _RAMBLES_EVERY_HOURS == 0:
            thoughts.append("This hour it rambles on purpose, to show that an unreadable reply never trades.")
            text = "Scripted rambling: there is much to be said on both sides."
        return outcome(ask, Completion(text=text, reasoning="\n".join(thoughts)), Decimal(0))


def _judge(holds: bool, move: float) -> tuple[str, str]:
    if holds:
        return ("sell", "the rise is over") if move < 0 else ("hold", "the rise goes on")
    return ("buy", "a rise is under way") if move > _BUYS_ABOVE else ("hold", "no rise worth the fees")
