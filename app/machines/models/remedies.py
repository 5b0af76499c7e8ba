"""What the operator can do about a call that failed."""

from app.machines.models.asks import CUT_OFF, Completion
from app.machines.models.entrants import ModelEntrant
from app.machines.models.models_file import FIELD_KEY, models_file


def explained(failure: Completion) -> str:
    """With the provider's own words, so it is for the operator alone."""
    return ": ".join(filter(None, (failure.error or CUT_OFF, failure.for_operator)))


def where(entrant: ModelEntrant) -> str:
    return f"under {entrant.heading} in {models_file()}"


def price_remedy(entrant: ModelEntrant) -> str:
    return (
        f"No price is known for {entrant.model}. Give its `input_price` and `output_price`, in dollars for a million "
        f"tokens, {where(entrant)}. Write 0 if it is free."
    )


def key_remedy(entrant: ModelEntrant) -> str:
    if entrant.key_setting:
        return f"Paste a key that works into {entrant.key_setting}."
    return f"It needs a key. Set {FIELD_KEY} for the field's server, or else `key_setting` {where(entrant)}."


def remedy_for(entrant: ModelEntrant, failure: Completion) -> str:
    at = where(entrant)
    if failure.truncated:
        context = (failure.sent or {}).get("options", {}).get("num_ctx") if entrant.listed.on_ollama else None
        if context and failure.input_tokens + failure.output_tokens >= context - 1:
            return _context_remedy(entrant)
        return f"Raise `max_tokens`, or lower `reasoning_effort`, {at}."
    remedies = {
        "key": key_remedy(entrant),
        "credit": "Add credit to the provider's account.",
        "no_model": f"Check the model's name and its server's address, {entrant.base}.",
        "context": _context_remedy(entrant),
        "effort": f"Remove its `reasoning_effort`, or give one that it takes, {at}.",
        "tool": "Machines decide on closed candles alone. Turn off search in the provider's account, or leave it out.",
        "unreachable": f"Start the server, or correct its address, {entrant.base}.",
        "too_slow": f"Use a quicker model or server, lower `reasoning_effort`, or raise `timeout_seconds`, {at}.",
        "rate": "Wait and try again, or raise the account's limits.",
        "budget": f"Raise its `daily_calls`, `daily_tokens` or `daily_dollars` {at}.",
    }
    if failure.cause:
        return remedies[failure.cause]
    return f"Check its `extra` {at}, or try again later." if entrant.extra else "Try again later, or leave it out."


def _context_remedy(entrant: ModelEntrant) -> str:
    trained_for = entrant.listed.context_tokens
    if entrant.context_tokens and entrant.context_tokens < (trained_for or 10**9):
        return f"Shorten the prompt, or raise `context_tokens` {where(entrant)}."
    if entrant.listed.on_ollama and trained_for:
        return f"{entrant.model} can take only {trained_for:,} tokens. Shorten the prompt, or use another model."
    return (
        "Shorten the prompt, or let the server take more tokens: OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for "
        "llama.cpp, --max-model-len for vLLM, or a higher plan at a hosted provider."
    )
