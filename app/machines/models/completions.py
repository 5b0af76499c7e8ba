"""Reading a server's reply, in any of the wire formats, and refusing one that the model did not give fairly."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

import msgspec

from app.machines.models.asks import Cause, Completion
from app.machines.models.dialects import Call
from app.machines.models.entrants import ModelEntrant
from app.rules.money import trimmed

MAX_TEXT_CHARACTERS = 200_000
_OUT_OF_TOKENS = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
# Servers add words of their own to these, as in "network_error" and "content_filter: RECITATION".
_REFUSED = re.compile(r"(?i)refusal|filter|safety|sensitive|recitation|guardrail")
_BROKEN_OFF = re.compile(r"(?i)error|abort|cancel|time_?out|repetition|insufficient|pause_turn|incomplete|malformed")
_SMALLEST_CONTEXT = 256  # a lower count is no count of the whole prompt


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""
    thinking: "str | list[_Part]" = ""  # a list at Mistral


class _Said(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None  # OpenRouter and vLLM
    reasoning_content: Any = None  # DeepSeek and llama.cpp
    thinking: Any = None  # Ollama
    annotations: Any = None
    tool_calls: Any = None
    executed_tools: Any = None  # Groq


class _Choice(msgspec.Struct):
    message: _Said | None = None
    finish_reason: str | None = None


class _Reply(msgspec.Struct):
    model: str | None = None
    provider: Any = None  # the host behind OpenRouter
    usage: dict[str, Any] | None = None
    citations: Any = None
    search_results: Any = None
    choices: list[_Choice] | None = None  # OpenAI's
    content: list[_Part] | None = None  # Anthropic's
    stop_reason: str | None = None
    message: _Said | str | None = None  # Ollama's
    done_reason: str | None = None
    prompt_eval_count: int = 0
    eval_count: int = 0


def read(entrant: ModelEntrant, call: Call, data: bytes, sent_bytes: int) -> Completion | None:
    """None if it is no completion. Its texts are whole, for the caller to blank and then to cut."""
    reply = _decoded(data)
    if reply is None or (found := _said(entrant, reply)) is None:
        return None
    (said, stop), (tokens_in, tokens_out) = found, _tokens(reply)
    parts = [_Part(text=said.content)] if isinstance(said.content, str) else said.content or []
    text = "".join(part.text for part in parts if part.type == "text")
    ran_out = stop.lower() in _OUT_OF_TOKENS if stop else tokens_out >= call.max_tokens
    reasoning = _reasoning(said, parts, text).strip()
    written = text if reasoning in text else reasoning + text
    completion = Completion(
        text=text,
        input_tokens=tokens_in or sent_bytes // 3,
        output_tokens=tokens_out if tokens_in else len(written.encode()) // 3,
        served_by=reply.model,
        host=reply.provider if isinstance(reply.provider, str) else None,
        truncated=ran_out or len(text) > MAX_TEXT_CHARACTERS,
        estimated=not tokens_in,
        reasoning=reasoning or None,
        cost=_reported_cost(reply.usage or {}),
    )
    if _used_a_tool(reply, said, parts):
        sources = msgspec.json.encode([reply.citations, reply.search_results, said.annotations]).decode()
        cited = tuple(dict.fromkeys(re.findall(r'https?://[^\s"\\]+', sources)))[:20]
        return _failed(replace(completion, citations=cited), "tool", "the model searched the web or used a tool")
    if _prompt_was_cut(call, reply, tokens_in, tokens_out):
        return _failed(completion, "context", "the server cut the prompt to fit its context")
    return _if_answered(completion, said, stop)


def _if_answered(completion: Completion, said: _Said, stop: str | None) -> Completion:
    if said.refusal or _REFUSED.search(stop or ""):
        return _failed(completion, None, "the model refused to answer")
    if _BROKEN_OFF.search(stop or ""):
        return _failed(completion, None, "the provider failed part of the way through")
    if (completion.text or "").strip():
        return completion
    why = "the model used up `max_tokens` before it answered" if completion.truncated else "the model's reply was empty"
    return _failed(completion, None, why)


def with_usage(failure: Completion, data: bytes) -> Completion:
    """A call that fails part of the way through may be billed for what it had used."""
    if (reply := _decoded(data)) is None:
        return failure
    tokens_in, tokens_out = _tokens(reply)
    return replace(failure, input_tokens=tokens_in, output_tokens=tokens_out, cost=_reported_cost(reply.usage or {}))


def ignored_schema(call: Call, completion: Completion) -> bool:
    """Some servers drop a schema without a word, and then the model has never seen it."""
    wants_object = (call.schema or {}).get("type") == "object"
    return wants_object and completion.text is not None and not completion.truncated and "{" not in completion.text


def _decoded(data: bytes) -> _Reply | None:
    try:
        return msgspec.json.decode(data, type=_Reply)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return None


def _failed(completion: Completion, cause: Cause | None, error: str) -> Completion:
    return replace(completion, text=None, cause=cause, error=error, truncated=completion.truncated and cause is None)


def _said(entrant: ModelEntrant, reply: _Reply) -> tuple[_Said, str | None] | None:
    """With the reason that it stopped."""
    if entrant.provider == "anthropic":
        return None if reply.content is None else (_Said(reply.content), reply.stop_reason)
    if entrant.listed.on_ollama:
        return (reply.message, reply.done_reason or "error") if isinstance(reply.message, _Said) else None
    return (reply.choices[0].message or _Said(), reply.choices[0].finish_reason) if reply.choices else None


def _tokens(reply: _Reply) -> tuple[int, int]:
    usage = reply.usage or {"input_tokens": reply.prompt_eval_count, "output_tokens": reply.eval_count}
    if "prompt_tokens" not in usage:
        cached = _count(usage, "cache_creation_input_tokens", "cache_read_input_tokens")
        return _count(usage, "input_tokens") + cached, _count(usage, "output_tokens")
    tokens_in = _count(usage, "prompt_tokens")
    # Some servers count a model's reasoning in the total alone, and charge it as output.
    return tokens_in, max(_count(usage, "completion_tokens"), _count(usage, "total_tokens") - tokens_in)


def _count(counts: object, *names: str) -> int:
    given = (counts.get(name) for name in names) if isinstance(counts, dict) else ()
    return sum(count for count in given if type(count) is int and 0 <= count <= 10**9)


def _used_a_tool(reply: _Reply, said: _Said, parts: list[_Part]) -> bool:
    usage = reply.usage or {}
    uses = _count(usage, "num_sources_used", "num_search_queries", "num_server_side_tools_used")
    for details in (usage.get("server_tool_use"), usage.get("server_tool_use_details")):
        uses += _count(details, *details) if isinstance(details, dict) else 0
    shown = reply.citations, reply.search_results, said.tool_calls, said.executed_tools
    has_citation = "citation" in str(said.annotations)
    return bool(uses) or any(shown) or has_citation or any("tool" in part.type for part in parts)


def _prompt_was_cut(call: Call, reply: _Reply, tokens_in: int, tokens_out: int) -> bool:
    if call.context_tokens:  # an older Ollama cuts even when it is told not to
        return tokens_in >= call.context_tokens or tokens_in + tokens_out > call.context_tokens + 1
    if tokens_in < _SMALLEST_CONTEXT:
        return False
    # No tokenizer joins two words, or more than three digits. Some servers leave out what they had cached.
    least = len(re.findall(r"[^\W\d]+|\d{1,3}", call.prompt))
    cached = _count((reply.usage or {}).get("prompt_tokens_details"), "cached_tokens")
    # A count that is exactly a usual context needs less other evidence.
    fills_a_context = tokens_in >= 4095 and any(count.bit_count() == 1 for count in (tokens_in, tokens_in + 1))
    return tokens_in + cached < 0.8 * least or (fills_a_context and max(least, len(call.prompt) / 4) > tokens_in)


def _reasoning(said: _Said, parts: list[_Part], text: str) -> str:
    given = said.reasoning, said.reasoning_content, said.thinking
    beside = next((each for each in given if each and isinstance(each, str)), "")
    blocks = (part.thinking for part in parts if part.type == "thinking")
    within = "\n".join(each if isinstance(each, str) else "".join(part.text for part in each) for each in blocks)
    thought, tag, _ = text.partition("</think>")
    return beside or within or (thought.lstrip().removeprefix("<think>") if tag else "")


def _reported_cost(usage: dict[str, Any]) -> Decimal | None:
    """xAI's or OpenRouter's. With the operator's own key behind the latter, the provider bills its part apart."""
    if type(ticks := usage.get("cost_in_usd_ticks")) is int and 0 <= ticks < 10**16:
        return trimmed(Decimal(ticks).scaleb(-10))
    details = usage.get("cost_details")
    upstream = details.get("upstream_inference_cost") if isinstance(details, dict) else None
    amounts = usage.get("cost"), upstream if usage.get("is_byok") else 0
    if not all(
        isinstance(amount, int | float) and not isinstance(amount, bool) and 0 <= amount < 10**6 for amount in amounts
    ):
        return None
    return trimmed(round(sum(map(Decimal, map(str, amounts)), Decimal(0)), 12))
