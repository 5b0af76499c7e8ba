"""The two wire formats: OpenAI's chat completions, as most servers speak it, and Anthropic's messages."""

import json
from collections.abc import Set
from typing import Any, Literal

import msgspec

from app.machines.models.asks import Completion, Message, Request
from app.machines.models.assignments import Assignment

Quirk = Literal["max_completion_tokens", "no_temperature", "no_schema"]
"""What a server has shown, by refusing or ignoring part of a request, that it needs."""

MAX_TEXT_CHARACTERS = 200_000
_REFUSED = "the model refused to answer"


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""


class _Said(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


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
        shape = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
        wish = f"{messages[last].content}\n\nReply with JSON that fits this schema:\n{shape}"
        messages[last], schema = Message(messages[last].role, wish), None
    temperature = None if "no_temperature" in quirks else request.temperature
    fields: dict[str, Any]
    if assignment.provider == "anthropic":
        fields = {
            "system": "\n\n".join(message.content for message in messages if message.role == "system") or None,
            "messages": [message for message in messages if message.role != "system"],
            "max_tokens": max_tokens,
            "temperature": None if temperature is None else min(temperature, 1.0),
            "output_config": {"format": {"type": "json_schema", "schema": schema}} if schema else None,
        }
    else:
        shaped = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        fields = {
            "messages": messages,
            "max_completion_tokens" if "max_completion_tokens" in quirks else "max_tokens": max_tokens,
            "temperature": temperature,
            "response_format": shaped if schema else None,
        }
    return {"model": assignment.model, "stream": False} | {k: v for k, v in fields.items() if v is not None}


def quirk_shown(sent: dict[str, Any], complaint: str) -> Quirk | None:
    """What to change in a request that was refused as invalid."""
    if "max_tokens" in sent and "max_completion_tokens" in complaint:
        return "max_completion_tokens"
    if "temperature" in sent and "temperature" in complaint:
        return "no_temperature"
    return "no_schema" if {"response_format", "output_config"} & sent.keys() else None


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
    return Completion(
        text=None if error else text[:MAX_TEXT_CHARACTERS],
        error=error,
        input_tokens=tokens_in or sent_bytes // 3,
        output_tokens=tokens_out if tokens_in else len(text.encode()) // 3,
        served_by=reply.model and reply.model[:200],
        truncated=truncated,
        estimated=not tokens_in,
    )


def _count(reply: _Reply, *names: str) -> int:
    counts = ((reply.usage or {}).get(name) for name in names)
    return sum(count for count in counts if type(count) is int and 0 <= count <= 10**9)
