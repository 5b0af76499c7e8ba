"""A request in each wire format: OpenAI's chat completions, as most servers speak it, Anthropic's and Ollama's."""

import json
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

from app.machines.models.adapting import Adapted
from app.machines.models.asks import Message, Request
from app.machines.models.entrants import ModelEntrant

# Anthropic refuses a schema that has any of these.
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength")
_CONTEXT_STEP = 4096  # Ollama loads a model again whenever its context changes
_TEMPLATE_TOKENS = 200
_BESIDE_OPTIONS = ("keep_alive", "think")  # Ollama takes any other of `extra` as an option

SchemaForm = Literal["strict", "loose", "in_prompt"]


@dataclass(frozen=True, kw_only=True)
class Call:
    """An ask, with the entrant's settings, as its server will take it."""

    messages: list[Message]
    schema: dict[str, Any] | None  # None if it is in the prompt
    schema_form: SchemaForm | None
    max_tokens: int
    temperature: float | None
    effort: str | None
    context_tokens: int | None  # that Ollama is told to give

    @property
    def prompt(self) -> str:
        return "".join(f"{message.content}\n" for message in self.messages)


def headers(entrant: ModelEntrant, key: str | None) -> dict[str, str]:
    if entrant.provider == "anthropic":
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    return {"authorization": f"Bearer {key}"} if key else {}


def call_for(entrant: ModelEntrant, request: Request, max_tokens: int, adapted: Adapted) -> Call:
    messages, schema, form = list(request.messages), request.schema, _schema_form(entrant, request, adapted)
    if form == "in_prompt":
        last = max((index for index, message in enumerate(messages) if message.role == "user"), default=0)
        spelled = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
        told = f"{messages[last].content}\n\nReply with JSON that fits this schema:\n{spelled}"
        messages[last], schema = Message(messages[last].role, told), None
    temperature = request.temperature if entrant.temperature is None else entrant.temperature
    prompt_bytes, context = sum(len(message.content.encode()) + 1 for message in messages), None
    if entrant.listed.on_ollama:  # it ends a reply that fills the context, so `max_tokens` need not fit
        context = _context_for(entrant, prompt_bytes + _TEMPLATE_TOKENS + max_tokens, adapted)
    else:
        max_tokens = adapted.reply_tokens(max_tokens, prompt_bytes)
    return Call(
        messages=messages,
        schema=schema,
        schema_form=form,
        max_tokens=max_tokens,
        temperature=None if adapted.no_temperature else temperature,
        effort=None if adapted.no_effort else entrant.reasoning_effort,
        context_tokens=context,
    )


def _schema_form(entrant: ModelEntrant, request: Request, adapted: Adapted) -> SchemaForm | None:
    if request.schema is None:
        return None
    if adapted.no_schema:
        return "in_prompt"
    knows_strict = entrant.provider == "openai" and not entrant.listed.on_ollama and not adapted.not_strict
    return "strict" if knows_strict and fits_strict(request.schema) else "loose"


def _context_for(entrant: ModelEntrant, most_tokens: int, adapted: Adapted) -> int:
    needed = max(-(-most_tokens // _CONTEXT_STEP) * _CONTEXT_STEP, adapted.context_given)
    return min(entrant.context_tokens or needed, entrant.listed.context_tokens or 10**9)


def body(entrant: ModelEntrant, call: Call, adapted: Adapted) -> dict[str, Any]:
    if entrant.provider == "anthropic":
        fields = _given(_anthropic(call)) | entrant.extra
    elif entrant.listed.on_ollama:
        fields = _given(_ollama(call, entrant.extra))
    else:
        fields = _given(_openai(call, adapted.tokens_field)) | entrant.extra
    return {"model": entrant.model, "stream": False} | fields


def besides_the_ask(sent: dict[str, Any], call: Call) -> dict[str, Any]:
    """All of a body that the rest of a conversation's record doesn't hold."""
    held = ("model", "stream", "messages", "system", "response_format", "format", "output_config")
    rest = {name: value for name, value in sent.items() if name not in held}
    return rest | _given({"effort": sent.get("output_config", {}).get("effort"), "schema_form": call.schema_form})


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _openai(call: Call, tokens_field: str) -> dict[str, Any]:
    shape = {"name": "answer", "schema": call.schema} | ({"strict": True} if call.schema_form == "strict" else {})
    return {
        "messages": call.messages,
        tokens_field: call.max_tokens,
        "temperature": call.temperature,
        "reasoning_effort": call.effort,
        "response_format": {"type": "json_schema", "json_schema": shape} if call.schema else None,
    }


def _anthropic(call: Call) -> dict[str, Any]:
    thinks = call.effort not in (None, "none")
    shape = {"type": "json_schema", "schema": _without_bounds(call.schema)} if call.schema else None
    thinking = {"type": "adaptive", "display": "summarized"} if thinks else {"type": "disabled"}
    return {
        "system": "\n\n".join(message.content for message in call.messages if message.role == "system") or None,
        "messages": [message for message in call.messages if message.role != "system"],
        "max_tokens": call.max_tokens,
        "temperature": None if call.temperature is None or thinks else min(call.temperature, 1.0),
        "thinking": thinking if call.effort else None,
        "output_config": _given({"effort": call.effort if thinks else None, "format": shape}) or None,
    }


def _ollama(call: Call, extra: dict[str, Any]) -> dict[str, Any]:
    own = extra["options"] if isinstance(extra.get("options"), dict) else {}
    options = {name: value for name, value in extra.items() if name not in (*_BESIDE_OPTIONS, "options")} | own
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    limits = {"num_predict": call.max_tokens, "num_ctx": call.context_tokens}
    return {
        "messages": call.messages,
        "format": call.schema or None,
        "think": False if call.effort == "none" else call.effort,
        "options": _given({"temperature": call.temperature} | options | limits),
        # Or it would drop the start of a long prompt, and more of it during a long reply, without a word.
        "truncate": False,
        "shift": False,
    } | {name: extra[name] for name in _BESIDE_OPTIONS if name in extra}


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
