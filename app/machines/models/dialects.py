"""The two wire formats: OpenAI's chat completions, as most servers speak it, and Anthropic's messages."""

import json
import re
from collections.abc import Iterator, Set
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal

import msgspec

from app.machines.models.asks import Completion, Message, Request
from app.machines.models.assignments import Assignment
from app.rules.money import trimmed

Quirk = Literal["max_completion_tokens", "short_replies", "no_temperature", "not_strict", "no_schema"]
"""What a server has shown, by refusing or ignoring part of a request, that it needs."""

MAX_TEXT_CHARACTERS = 200_000
MAX_REASONING_CHARACTERS = 50_000
_SHORT_REPLY_TOKENS = 1024
# Anthropic refuses a schema that has any of these.
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength")
_REFUSED = "the model refused to answer"


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""
    thinking: "str | list[_Part]" = ""  # a list at Mistral


class _Said(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None  # OpenRouter, Ollama and vLLM
    reasoning_content: Any = None  # DeepSeek and llama.cpp


class _Choice(msgspec.Struct):
    message: _Said | None = None
    finish_reason: str | None = None


class _Reply(msgspec.Struct):
    model: str | None = None
    usage: dict[str, Any] | None = None
    choices: list[_Choice] | None = None  # OpenAI's
    content: list[_Part] | None = None  # Anthropic's
    stop_reason: str | None = None


def headers(assignment: Assignment, key: str | None) -> dict[str, str]:
    if assignment.provider == "anthropic":
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    return {"authorization": f"Bearer {key}"} if key else {}


def body(assignment: Assignment, request: Request, max_tokens: int, quirks: Set[Quirk]) -> dict[str, Any]:
    messages, schema = list(request.messages), request.schema
    if schema is not None and "no_schema" in quirks:
        last = max((index for index, message in enumerate(messages) if message.role == "user"), default=0)
        spelled = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
        told = f"{messages[last].content}\n\nReply with JSON that fits this schema:\n{spelled}"
        messages[last], schema = Message(messages[last].role, told), None
    temperature = None if "no_temperature" in quirks else request.temperature
    max_tokens = min(max_tokens, _SHORT_REPLY_TOKENS) if "short_replies" in quirks else max_tokens
    effort = assignment.reasoning_effort
    fields: dict[str, Any]
    if assignment.provider == "anthropic":
        thinks = effort not in (None, "none")
        output = {"effort": effort} if thinks else {}
        shape = {"format": {"type": "json_schema", "schema": _without_bounds(schema)}} if schema else {}
        thinking = {"type": "adaptive", "display": "summarized"} if thinks else {"type": "disabled"}
        fields = {
            "system": "\n\n".join(message.content for message in messages if message.role == "system") or None,
            "messages": [message for message in messages if message.role != "system"],
            "max_tokens": max_tokens,
            "temperature": None if temperature is None or thinks else min(temperature, 1.0),
            "thinking": thinking if effort else None,
            "output_config": output | shape or None,
        }
    else:
        strict = {"strict": True} if schema and "not_strict" not in quirks and fits_strict(schema) else {}
        shaped = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema} | strict}
        fields = {
            "messages": messages,
            "max_completion_tokens" if "max_completion_tokens" in quirks else "max_tokens": max_tokens,
            "temperature": temperature,
            "reasoning_effort": effort,
            "response_format": shaped if schema else None,
        }
    given = {name: value for name, value in fields.items() if value is not None}
    return {"model": assignment.model, "stream": False} | given | assignment.extra


def fits_strict(schema: dict[str, Any]) -> bool:
    """OpenAI's strict mode takes an object, in which every object needs all of its fields and allows no other."""
    objects = [part for part in _parts(schema) if "properties" in part or part.get("type") == "object"]
    return schema.get("type") == "object" and all(
        part.get("additionalProperties") is False
        and isinstance(names := part.get("properties", {}), dict)
        and isinstance(required := part.get("required", []), list)
        and sorted(map(str, required)) == sorted(names)
        for part in objects
    )


def _parts(schema: object) -> Iterator[dict[str, Any]]:
    """It and every schema inside it."""
    if isinstance(schema, dict):
        yield schema
        for keyword, inner in schema.items():
            named = keyword in ("properties", "$defs", "definitions") and isinstance(inner, dict)
            if named or keyword in ("items", "anyOf", "oneOf", "allOf"):
                for each in inner.values() if named else inner if isinstance(inner, list) else [inner]:
                    yield from _parts(each)


def _without_bounds(schema: dict[str, Any]) -> dict[str, Any]:
    schema = deepcopy(schema)
    for part in list(_parts(schema)):
        for keyword in _BOUNDS:
            part.pop(keyword, None)
    return schema


def quirk_shown(sent: dict[str, Any], complaint: str) -> Quirk | None:
    """What to change in a request that was refused as invalid."""
    if "max_tokens" in sent and "max_completion_tokens" in complaint:
        return "max_completion_tokens"
    if "temperature" in sent and "temperature" in complaint:
        return "no_temperature"
    too_many = re.search(r"max_(completion_|new_)?tokens|context length", complaint)
    if too_many and sent.get("max_tokens", sent.get("max_completion_tokens", 0)) > _SHORT_REPLY_TOKENS:
        return "short_replies"
    if re.search("reasoning|effort|thinking", complaint):
        return None  # the operator chose it, and must hear that it is refused
    if "strict" in sent.get("response_format", {}).get("json_schema", {}):
        return "not_strict"
    return "no_schema" if "response_format" in sent or "format" in sent.get("output_config", {}) else None


def ignored_schema(request: Request, completion: Completion) -> bool:
    """Some servers drop a schema without a word, and then the model has never seen it."""
    wants_object = (request.schema or {}).get("type") == "object"
    return wants_object and completion.text is not None and not completion.truncated and "{" not in completion.text


def read(assignment: Assignment, data: bytes, sent_bytes: int) -> Completion | None:
    """None if it is no completion."""
    try:
        reply = msgspec.json.decode(data, type=_Reply)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return None
    if assignment.provider == "anthropic":
        if reply.content is None:
            return None
        said, stop = _Said(reply.content), reply.stop_reason
        tokens_in = _count(reply, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        tokens_out = _count(reply, "output_tokens")
    else:
        if not reply.choices:
            return None
        said, stop = reply.choices[0].message or _Said(), reply.choices[0].finish_reason
        tokens_in, tokens_out = _count(reply, "prompt_tokens"), _count(reply, "completion_tokens")
        # Some servers count a model's reasoning in the total alone, and charge it as output.
        tokens_out = max(tokens_out, _count(reply, "total_tokens") - tokens_in)
    parts = [_Part(text=said.content)] if isinstance(said.content, str) else said.content or []
    text = "".join(part.text for part in parts if part.type == "text")
    truncated = stop in ("length", "max_tokens", "model_context_window_exceeded") or len(text) > MAX_TEXT_CHARACTERS
    error = None
    if said.refusal or stop in ("refusal", "content_filter"):
        error = _REFUSED
    elif stop == "error":
        error = "the provider failed part of the way through"
    elif not text.strip():
        error = "the model used up `max_tokens` before it answered" if truncated else "the model's reply was empty"
    reasoning = _reasoning(said, parts, text).strip()
    written = text if reasoning in text else reasoning + text
    return Completion(
        text=None if error else text[:MAX_TEXT_CHARACTERS],
        error=error,
        input_tokens=tokens_in or sent_bytes // 3,
        output_tokens=tokens_out if tokens_in else len(written.encode()) // 3,
        served_by=reply.model and reply.model[:200],
        truncated=truncated,
        estimated=not tokens_in,
        reasoning=reasoning[:MAX_REASONING_CHARACTERS] or None,
        cost=_reported_cost(reply.usage or {}),
    )


def with_usage(failure: Completion, data: bytes) -> Completion:
    """A call that fails part of the way through may be billed for what it had used."""
    try:
        reply = msgspec.json.decode(data, type=_Reply)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return failure
    tokens_in, tokens_out = _count(reply, "prompt_tokens"), _count(reply, "completion_tokens")
    return replace(failure, input_tokens=tokens_in, output_tokens=tokens_out, cost=_reported_cost(reply.usage or {}))


def _reasoning(said: _Said, parts: list[_Part], text: str) -> str:
    beside = next((each for each in (said.reasoning, said.reasoning_content) if each and isinstance(each, str)), "")
    blocks = (part.thinking for part in parts if part.type == "thinking")
    within = "\n".join(each if isinstance(each, str) else "".join(part.text for part in each) for each in blocks)
    thought, tag, _ = text.partition("</think>")
    return beside or within or (thought.lstrip().removeprefix("<think>") if tag else "")


def _reported_cost(usage: dict[str, Any]) -> Decimal | None:
    """OpenRouter's. With the operator's own key behind it, the provider bills its part apart."""
    details = usage.get("cost_details") if usage.get("is_byok") else None
    upstream = (details.get("upstream_inference_cost") or 0) if isinstance(details, dict) else 0
    amounts = usage.get("cost"), upstream
    if not all(
        isinstance(amount, int | float) and not isinstance(amount, bool) and 0 <= amount < 10**6 for amount in amounts
    ):
        return None
    return trimmed(round(sum(map(Decimal, map(str, amounts)), Decimal(0)), 12))


def _count(reply: _Reply, *names: str) -> int:
    counts = ((reply.usage or {}).get(name) for name in names)
    return sum(count for count in counts if type(count) is int and 0 <= count <= 10**9)
