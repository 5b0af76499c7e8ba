"""What a server has shown that it needs, by refusing or ignoring part of a request."""

import re
from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING, Self

from app.machines.models.entrants import ModelEntrant

if TYPE_CHECKING:
    from app.machines.models.dialects import Call

LEAST_REPLY_TOKENS = 256  # with less room than this, it is the prompt that is too long
_SPARE_TOKENS = 64
_SCHEMA = r"schema|response.format|structured.output|grammar|json.mode|requested parameters|output.config\.format"
_EFFORT = r"reasoning|effort|think"
_TOO_MANY = (
    r"max.?(completion.|new.|output.)?tokens|context.(length|size|window|limit)|too large|too long|tokens per min"
)
# As Groq, OpenAI, vLLM, OpenRouter, llama.cpp, Anthropic and TGI word them.
_WINDOW = (
    r"(?:\d+ \+ \d+ >|\blimit:?|context (?:length|size|window)(?: is| of)?(?: only)?|n_ctx\W+|new_tokens` must be <=)"
    r" ?\(?(\d{3,8})\b(?! \+)"
)
_PROMPT = (
    r"(\d+) (?:input tokens|in the messages|of text input|`inputs` tokens)|n_prompt_tokens\W+(\d+)|limit: (\d+) \+"
)


@dataclass(frozen=True, kw_only=True)
class Adapted:
    tokens_field: str = "max_tokens"
    no_temperature: bool = False
    no_effort: bool = False
    not_strict: bool = False
    no_schema: bool = False
    window: int | None = None  # the most tokens of a prompt and its reply together
    reply_limit: int | None = None
    tokens_per_byte: float = 0.5  # of a prompt, until the server has counted one
    context_given: int = 0  # the largest that Ollama was asked for

    @classmethod
    def at_first(cls, entrant: ModelEntrant) -> Self:
        window = entrant.context_tokens or entrant.listed.context_tokens
        return cls(window=window, reply_limit=entrant.listed.reply_tokens)

    def reply_tokens(self, wanted: int, prompt_bytes: int) -> int:
        """As many as fit."""
        if self.window:
            room = self.window - ceil(1.03 * self.tokens_per_byte * prompt_bytes) - _SPARE_TOKENS
            wanted = min(wanted, max(room, LEAST_REPLY_TOKENS))
        return min(wanted, self.reply_limit or wanted)

    def counted(self, call: "Call", prompt_tokens: int) -> Self:
        return replace(self, tokens_per_byte=prompt_tokens / max(len(call.prompt.encode()), 1))

    def after(self, entrant: ModelEntrant, call: "Call", status: int, words: str) -> Self | None:
        """What to change in a call that was refused with a 4xx. None if nothing can help."""
        words = _plain(words, entrant)
        names_schema = call.schema is not None and re.search(_SCHEMA, words)
        if status in (401, 402, 403, 404, 408, 409, 429):
            is_past_a_limit = status == 429 and "request too large" in words
            if not is_past_a_limit and not (names_schema and status != 401):
                return None
        if self.tokens_field == "max_tokens" and re.search(r"use \W*max_completion_tokens|'max_tokens' is not", words):
            return replace(self, tokens_field="max_completion_tokens")
        if call.temperature is not None and "temperature" in words:
            return replace(self, no_temperature=True)
        if says_too_long(status, words) and not names_schema:  # a schema too can be called too large
            return None if entrant.listed.on_ollama else self._shorter(call, words)
        if refuses_effort(entrant, call, words):
            # One that the operator chose for this very model must be heard to be refused.
            return replace(self, no_effort=True) if entrant.effort_is_shared else None
        if call.schema is not None:
            return replace(self, not_strict=True) if call.schema_form == "strict" else replace(self, no_schema=True)
        may_be_the_effort = call.effort is not None and entrant.effort_is_shared
        return replace(self, no_effort=True, not_strict=False, no_schema=False) if may_be_the_effort else None

    def _shorter(self, call: "Call", words: str) -> Self | None:
        prompt_bytes, shorter = len(call.prompt.encode()), self
        if window := re.search(_WINDOW, words):
            shorter = replace(self, window=int(window[1]))
            if (tokens := _prompt_tokens(call, words)) + LEAST_REPLY_TOKENS > int(window[1]):
                return None
            shorter = shorter.counted(call, tokens) if tokens > 0 else shorter
        elif limits := [n for n in map(int, re.findall(r"\b\d{4,6}\b", words)) if 1000 <= n < call.max_tokens]:
            shorter = replace(self, reply_limit=max(limits))
        if shorter.reply_tokens(call.max_tokens, prompt_bytes) < call.max_tokens:
            return shorter
        half = call.max_tokens // 2
        return replace(shorter, reply_limit=half) if half >= LEAST_REPLY_TOKENS else None


def _prompt_tokens(call: "Call", words: str) -> int:
    """As a refusal counts them, or 0."""
    if stated := re.search(_PROMPT, words):
        return int(max(stated.groups("")))
    requested = re.search(r"requested:? (?:about )?(\d{1,9})", words)
    return int(requested[1]) - call.max_tokens if requested else 0


def says_too_long(status: int, words: str) -> bool:
    return status == 413 or re.search(_TOO_MANY, words.lower()) is not None


def refuses_effort(entrant: ModelEntrant, call: "Call", words: str) -> bool:
    words = _plain(words, entrant)
    return call.effort is not None and bool(re.search(_EFFORT, words)) and not re.search(_SCHEMA, words)


def _plain(words: str, entrant: ModelEntrant) -> str:
    """Without the model's name, which may hold any word, and without the commas in numbers."""
    name = re.escape(entrant.model.lower().rpartition("/")[2].partition(":")[0])
    return re.sub(r"(?<=\d),(?=\d{3})", "", re.sub(rf"(?<![\w-]){name}(?![\w])[\w:.-]*", "", words[:4000].lower()))
