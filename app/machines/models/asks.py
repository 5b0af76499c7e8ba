"""What a machine asks of its model, and the public record of what came of it.

A conversation is a blob, format 1: one JSON object with sorted keys.

    {"error":null,"estimated":false,"format":1,"hour":"2025-01-01T00:00:00Z","machine":"a","max_tokens":null,
     "messages":[{"content":"Buy?","role":"user"}],"model":"m","number":0,"provider":"openai","request":"<hash>",
     "schema":null,"served_by":"m-2025","temperature":null,"text":"No.","truncated":false}

A call that was made also has `sent`, which is all else that went with the messages. It may have the `host` that served
it, the model's `reasoning`, and the `citations` of a model that searched.
"""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from typing import Annotated, Any, Literal

import msgspec

from app.ledger.blobs import Blob
from app.rules.records import Model, ModelCall

FORMAT = 1
MAX_ASKS = 256  # an hour
MAX_REFUSED_ASKS = 3  # an hour; later asks are neither sent nor recorded
MAX_REFUSED_ASK_BYTES = 500  # that are kept whole
MAX_ASK_BYTES = 200_000
CUT_OFF = "the reply was cut off"
_MAX_NESTING = 32
_SORTED = msgspec.json.Encoder(order="sorted")

Cause = Literal["key", "credit", "no_model", "context", "effort", "tool", "unreachable", "too_slow", "rate", "budget"]
"""Of a failed call, where there is a remedy to name."""


class BadAsk(Exception):
    """Goes back to the machine as an `error` answer."""


class Message(msgspec.Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """Nothing else that a machine sends reaches the provider, so it can't turn on tools or browsing."""

    messages: Annotated[tuple[Message, ...], msgspec.Meta(min_length=1, max_length=200)]
    temperature: Annotated[float, msgspec.Meta(ge=0, le=2)] | None = None
    max_tokens: Annotated[int, msgspec.Meta(ge=1, le=10**9)] | None = None
    schema: dict[str, Any] | None = None

    @property
    def encoded(self) -> bytes:
        return _SORTED.encode(self)

    @property
    def hash(self) -> str:
        return sha256(self.encoded).hexdigest()


@dataclass(frozen=True)
class Ask:
    machine: str
    hour: datetime
    number: int  # among the machine's calls of that hour, from 0
    model: Model
    request: Request
    seconds: float | None = None  # left for it in a live hour
    by_guest: bool = False


class Conversation(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    machine: str
    hour: datetime
    number: int
    provider: str
    model: str
    request: str  # the hash of what was asked, by which a later replay finds this answer
    messages: tuple[Message, ...] = ()  # empty if they were never sent
    temperature: float | None = None
    max_tokens: int | None = None
    schema: dict[str, Any] | None = None
    text: str | None = None
    error: str | None = None
    served_by: str | None = None  # the version, as the provider named it
    truncated: bool = False
    estimated: bool = False  # the provider did not count the tokens
    reasoning: str | msgspec.UnsetType = msgspec.UNSET
    host: str | msgspec.UnsetType = msgspec.UNSET
    sent: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET
    citations: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET


@dataclass(frozen=True)
class Completion:
    """A provider's reply. A refusal has an `error`, and may be charged for all the same."""

    text: str | None = None
    error: str | None = None  # in the league's own words, since it is public
    input_tokens: int = 0
    output_tokens: int = 0
    served_by: str | None = None
    truncated: bool = False
    estimated: bool = False
    unaccounted: bool = False  # the call was cut off, so it counts as the most that it could cost
    for_operator: str | None = None  # the provider's own words, less the key
    cause: Cause | None = None
    reasoning: str | None = None
    cost: Decimal | None = None  # in dollars, if the provider reported it
    host: str | None = None
    sent: dict[str, Any] | None = None
    citations: tuple[str, ...] = ()
    rate_limited: bool = False  # some attempt met a 429

    @property
    def needs_operator(self) -> bool:
        """It will go on failing until someone acts."""
        return self.cause in ("key", "credit", "no_model", "context", "effort", "tool")


@dataclass(frozen=True)
class Outcome:
    text: str | None
    error: str | None
    call: ModelCall
    blob: Blob
    cut_off: bool = False  # the model ran out of tokens
    completion: Completion | None = field(default=None, repr=False)  # of a call just made; not for the public

    @classmethod
    def of(cls, said: Conversation, call: ModelCall, blob: Blob, completion: Completion | None = None) -> "Outcome":
        return cls(None if said.error else said.text, said.error, call, blob, said.truncated, completion)


def parse_request(line: bytes) -> Request:
    if len(line) > MAX_ASK_BYTES:
        raise BadAsk(f"the ask is over the limit of {MAX_ASK_BYTES:,} bytes")
    try:
        request = msgspec.json.decode(line, type=Request)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadAsk(f"the ask can't be read: {str(error).replace('`$.', '`')[:200]}") from None
    level: list[Any] = [request.schema]
    for _ in range(_MAX_NESTING):
        inner = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [child for children in inner for child in children]
    if level:
        raise BadAsk(f"`schema` nests over {_MAX_NESTING} deep")
    return request


def outcome(ask: Ask, completion: Completion, cost: Decimal | None = None, *, sent: bool = True) -> Outcome:
    """An ask that cost nothing and got no answer is kept by its hash alone, or a machine could fill the ledger."""
    request, free = ask.request, not (completion.input_tokens or completion.output_tokens)
    sent = sent and not (completion.error and free and len(request.encoded) > MAX_REFUSED_ASK_BYTES)
    # Withheld here, so that no SDK of any release can trade on a draft. Only an ask for a short text expects the cut.
    is_withheld = completion.truncated and (request.schema is not None or request.max_tokens is None)
    error = completion.error or (CUT_OFF if is_withheld else None)
    conversation = Conversation(
        machine=ask.machine,
        hour=ask.hour,
        number=ask.number,
        provider=ask.model.provider,
        model=ask.model.name,
        request=request.hash,
        messages=request.messages if sent else (),
        temperature=request.temperature,
        max_tokens=request.max_tokens,
        schema=request.schema if sent else None,
        text=completion.text,
        error=error,
        served_by=completion.served_by,
        truncated=completion.truncated,
        estimated=completion.estimated,
        reasoning=completion.reasoning or msgspec.UNSET,
        host=completion.host or msgspec.UNSET,
        sent=completion.sent or msgspec.UNSET,
        citations=completion.citations or msgspec.UNSET,
    )
    blob = Blob("conversation", _SORTED.encode(conversation))
    call = ModelCall(
        conversation=blob.hash,
        input_tokens=completion.input_tokens,
        output_tokens=completion.output_tokens,
        cost=cost,
        error=error,
    )
    return Outcome.of(conversation, call, blob, completion)


def was_refused(call: ModelCall) -> bool:
    return call.error is not None and not (call.input_tokens or call.output_tokens)


def not_sent(ask: Ask, error: str, cause: Cause | None = None) -> Outcome:
    return outcome(ask, Completion(error=error, cause=cause), Decimal(0), sent=False)
