"""A model designs a strategy once. The strategy is then frozen in a machine that never calls a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from app.authoring import scaffold, strategy
from app.authoring.strategy import INDICATORS, Invalid, Strategy
from app.rules.records import Model
from app.system.errors import BadInput, CheckFailed
from app.system.files import decode_text
from app.system.text import printable

ATTEMPTS = 3
MAX_IDEA_CHARACTERS = 4000

Message = dict[str, str]

_BRIEF = """\
Design a strategy for trading Bitcoin on hourly candles. It is long only, and buying and then selling costs 1.2%, so \
aim for larger moves. It will be frozen and run for 90 days, on prices that you have not seen.

The owner's idea: {idea}

Answer with one JSON object: "summary" (one sentence) and "desks" (four, each with different rules). A desk has:
- "buy": 1 to 4 rules. It buys when all of them hold.
- "sell": 0 to 4 rules. It sells when any of them holds.
- "stake_percent" (25 to 100) of its money to put in.
- "stop_loss_percent" (2 to 50), "take_profit_percent" (1 to 100) and "max_hours" (1 to 2160), which also sell.
A rule has "indicator", "hours" (2 to 720), "is" (above, below, crosses_above or crosses_below) and "value", \
such as {{"indicator": "rsi", "hours": 14, "is": "below", "value": 30}}. The indicators:
{indicators}"""


@dataclass(frozen=True)
class Design:
    strategy: Strategy
    model: Model | None = None
    conversation: Sequence[Message] = ()


def design(idea: str, model: Model, ask: Callable[[list[Message]], str], tell: Callable[[str], None]) -> Design:
    """The model sees no prices and no results: it is told only what makes a draft invalid."""
    if len(idea) > MAX_IDEA_CHARACTERS:
        raise BadInput(f"--idea is over the limit of {MAX_IDEA_CHARACTERS} characters. Shorten it.")
    indicators = "\n".join(f"- {name}: {indicator.meaning}" for name, indicator in INDICATORS.items())
    conversation = [{"role": "user", "content": _BRIEF.format(idea=idea, indicators=indicators)}]
    for attempt in range(1, ATTEMPTS + 1):
        reply = ask(conversation)
        conversation = [*conversation, {"role": "assistant", "content": reply or "(nothing)"}]
        try:
            return Design(strategy.parse(reply), model, conversation)
        except Invalid as error:
            problem = printable(str(error)[:300], "")
            tell(f"Draft {attempt} of {ATTEMPTS} is not valid: {problem}")
            conversation.append({"role": "user", "content": f"That is not valid: {problem}. Send all of it again."})
    raise CheckFailed(f"{model.name} gave no valid strategy in {ATTEMPTS} drafts, so nothing was written. Try another.")


def read_design(file: Path) -> Design:
    try:
        with file.open("rb") as opened:
            return Design(strategy.parse(decode_text(opened.read(4 * strategy.MAX_CHARACTERS + 4))))
    except OSError as error:
        raise BadInput(f"--from: {file} can't be read: {error.strerror}.") from None
    except Invalid as error:
        raise BadInput(f"--from: {file} is not a valid strategy: {error}.") from None


def freeze(folder: Path, chosen: Design) -> None:
    """The designer is named in the description, as the league's own record will say that there is no model."""
    files, description = {"strategy.json": _pretty(chosen.strategy)}, chosen.strategy.summary
    if model := chosen.model:
        files["design.json"] = _pretty({"version": 1, "model": model, "conversation": chosen.conversation})
        description += f" Designed once by {model.name} (training cutoff: {model.cutoff or 'unknown'}), then frozen."
    scaffold.create(folder, "forged", description, files, chosen.strategy.lookback_hours)


def _pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
