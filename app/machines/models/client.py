"""One call to a provider: within a hard time limit, tried again where that can help, and never showing the key."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from typing import Any

import msgspec

from app.machines.models import completions, dialects, price_table
from app.machines.models.adapting import Adapted, refuses_effort, says_too_long
from app.machines.models.asks import Cause, Completion, Request
from app.machines.models.entrants import ModelEntrant
from app.system.blanking import blanked
from app.system.bounded_http import BoundedHttp, NoReply, NotSent, TooLarge, TooSlow
from app.system.retries import retry
from app.system.text import printable

MAX_REPLY_BYTES = 4 << 20
MAX_REASONING_CHARACTERS = 50_000
RETRY_SECONDS = (1.0, 3.0)  # unless the provider says how long to wait
_NO_CREDIT = re.compile(r"insufficient_quota|credit.balance|spend.limit")
_BAD_KEY = re.compile(r"(?i)api.key.(not valid|expired|invalid)|(incorrect|invalid|valid) api.key")  # Gemini's is a 400
_SECRET_FIELD = re.compile(r"(^|[_-]|(?<=[a-z])(?=[A-Z]))(?i:api_?key|key|secret|password|token|authorization)$")
_NOT_A_REPLY = Completion(error="the provider's reply can't be read", unaccounted=True)


class Client:
    def __init__(self, entrant: ModelEntrant) -> None:
        self.entrant = entrant
        self._adapted = Adapted.at_first(entrant)  # as of the last call that worked
        self._asked_pause: float | None = None

    def complete(
        self,
        request: Request,
        max_tokens: int,
        key: str | None,
        seconds: float,
        affords_another: Callable[[Completion], bool] = lambda _: True,
    ) -> Completion:
        """A try that fails may be billed, so `affords_another` is shown all that has been, before each new one."""
        until, adapted = time.monotonic() + seconds, self._adapted
        attempts: list[Completion] = []

        def pauses() -> Iterator[float]:
            for usual in RETRY_SECONDS:
                pause = usual if self._asked_pause is None else self._asked_pause
                if time.monotonic() + pause + 1 >= until:
                    return
                yield pause

        def attempt() -> bool:
            """Whether another may go better. A refused request goes again at once, in a form that may be taken."""
            nonlocal adapted
            while True:
                call = dialects.call_for(self.entrant, request, max_tokens, adapted)
                body = dialects.body(self.entrant, call, adapted)
                completion, status, words = self._post(http, call, body, key, until)
                attempts.append(replace(completion, sent=_public(dialects.besides_the_ask(body, call))))
                if status == 200:
                    self._learn(adapted, call, completion)
                may_adapt = 400 <= status < 500 and not is_bad_key(status, words)
                changed = adapted.after(self.entrant, call, status, words) if may_adapt else None
                if changed is None or changed == adapted:
                    may_pass = completion.cause == "unreachable" or status in (408, 409, 429) or status >= 500
                    return may_pass and affords_another(_billed_together(attempts))
                if not affords_another(_billed_together(attempts)):
                    return False
                adapted = changed

        with closing(BoundedHttp(direct=self.entrant.is_local)) as http:
            retry(attempt, pauses(), time.sleep, failed=bool)
        done = _billed_together(attempts)
        host = done.host or (None if done.error and not done.input_tokens else price_table.public_host(self.entrant))
        return replace(
            done,
            text=_without(key, done.text, completions.MAX_TEXT_CHARACTERS),
            reasoning=_without(key, done.reasoning, MAX_REASONING_CHARACTERS),
            served_by=_without(key, done.served_by, 200),
            rate_limited=any(each.cause == "rate" for each in attempts),
            host=_without(key, host, 100),
            citations=tuple(_without(key, each, 300) or "" for each in done.citations),
        )

    def _post(
        self, http: BoundedHttp, call: dialects.Call, body: dict[str, Any], key: str | None, until: float
    ) -> tuple[Completion, int, str]:
        """With the status, which is 0 where no other form of the call can help, and the words of a refusal."""
        entrant, content, self._asked_pause = self.entrant, msgspec.json.encode(body), None
        try:
            reply = http.send(
                entrant.endpoint,
                seconds=max(until - time.monotonic(), 0.001),
                max_bytes=MAX_REPLY_BYTES,
                post=content,
                headers=dialects.headers(entrant, key) | {"content-type": "application/json"},
            )
        except NoReply as error:
            return _unanswered(error, key), 0, ""
        if reply.status == 200 and (completion := completions.read(entrant, call, reply.body, len(content))):
            return completion, 200, ""
        status = _status_inside(reply.body) if reply.status == 200 else reply.status
        if status == 200:
            return _NOT_A_REPLY, 0, ""
        words = _without(key, reply.body.decode(errors="replace")) or ""
        pause = reply.headers.get("retry-after", "")
        self._asked_pause = float(pause) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", pause) else None
        failure = _failure(status, words, refuses_effort(entrant, call, words))
        return completions.with_usage(failure, reply.body), 0 if failure.cause == "credit" else status, words

    def _learn(self, adapted: Adapted, call: dialects.Call, completion: Completion) -> None:
        if completion.cause is None and not completion.estimated:
            adapted = adapted.counted(call, completion.input_tokens)
        no_schema = adapted.no_schema or completions.ignored_schema(call, completion)
        self._adapted = replace(adapted, no_schema=no_schema, context_given=call.context_tokens or 0)


def _unanswered(error: NoReply, key: str | None) -> Completion:
    if isinstance(error, NotSent):
        words = _without(key, str(error))
        return Completion(error="the provider can't be reached", cause="unreachable", for_operator=words)
    if isinstance(error, TooSlow):
        return Completion(error="the model did not answer in time", cause="too_slow", unaccounted=True)
    if isinstance(error, TooLarge):
        return _NOT_A_REPLY
    return Completion(error="the connection to the provider was lost", unaccounted=True)


def _public(fields: Any) -> Any:
    """Release 1.1.0 published no `extra`, so that of a season in play may hold a secret."""
    if isinstance(fields, list):
        return [_public(each) for each in fields]
    if not isinstance(fields, dict):
        return fields
    return {name: "[secret]" if _SECRET_FIELD.search(name) else _public(value) for name, value in fields.items()}


def holds_secret(extra: dict[str, Any]) -> bool:
    return bool(_public(extra) != extra)


def _billed_together(attempts: list[Completion]) -> Completion:
    """The last, with the tokens and the cost of them all."""
    billed = [each for each in attempts if each.input_tokens or each.output_tokens or each.cost or each.unaccounted]
    costs = [each.cost for each in billed if each.cost is not None]
    return replace(
        attempts[-1],
        input_tokens=sum(each.input_tokens for each in billed),
        output_tokens=sum(each.output_tokens for each in billed),
        cost=sum(costs, Decimal(0)) if costs and len(costs) == len(billed) else None,
    )


def _status_inside(data: bytes) -> int:
    """OpenRouter sends its headers early, and so reports a later failure under status 200."""
    try:
        code = msgspec.json.decode(data)["error"]["code"]
    except (ValueError, RecursionError, LookupError, TypeError):
        return 200
    return code if isinstance(code, int) and 400 <= code < 600 else 200


def is_bad_key(status: int, words: str) -> bool:
    return status == 401 or (status == 400 and _BAD_KEY.search(words) is not None)


def _failure(status: int, words: str, is_the_effort: bool) -> Completion:
    """What a provider says can name the account, so only the operator is shown it."""
    if is_bad_key(status, words):  # these replies quote part of the key
        expired = "the key has expired" if "expired" in words else None
        return Completion(error=f"the provider refused the key (HTTP {status})", cause="key", for_operator=expired)
    cause: Cause | None
    if status == 402 or _NO_CREDIT.search(words):
        error, cause = "the provider's account is out of credit", "credit"
    elif status == 403:
        error, cause = "the provider refused the key or the request", "key"
    elif status == 404 or status < 400:
        error, cause = "the provider has no such model or address", "no_model"
    elif status == 429:
        error, cause = "the provider is limiting the rate of calls", "rate"
    elif status >= 500:
        error, cause = "the provider failed", None
    elif says_too_long(status, words):
        error, cause = "the ask has more tokens than the server takes", "context"
    else:
        error, cause = "the provider rejected the request", "effort" if is_the_effort else None
    quotes_the_key = status == 403 and "key" in words.lower()
    shown = None if quotes_the_key else printable(" ".join(words[:2000].split()), "")[:300]
    return Completion(error=f"{error} (HTTP {status})", cause=cause, for_operator=shown)


def _without(key: str | None, text: str | None, most: int | None = None) -> str | None:
    """It is cut to `most` only afterwards, or the start of a key could be left."""
    # A local server takes any word for a key, such as "none", and blanking that would garble replies.
    return text and (blanked(text, key, "[key]") if key and len(key) >= 8 else text)[:most]
