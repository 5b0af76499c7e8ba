"""One call to a provider: within a hard time limit, tried again where that can help, and never showing the key."""

import re
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from decimal import Decimal

import msgspec

from app.machines.models import dialects
from app.machines.models.asks import Completion, Request
from app.machines.models.assignments import Assignment
from app.system.blanking import blanked
from app.system.bounded_http import BoundedHttp, NoReply, NotSent, TooLarge, TooSlow
from app.system.retries import retry
from app.system.text import printable

MAX_REPLY_BYTES = 4 << 20
RETRY_SECONDS = (1.0, 3.0)  # unless the provider says how long to wait
_NO_CREDIT = re.compile(r"insufficient_quota|credit.balance|spend.limit")
_NOT_A_REPLY = Completion(error="the provider's reply can't be read", unaccounted=True)


_Attempt = tuple[Completion, bool]
"""With whether another may go better."""


class Client:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self._quirks: set[dialects.Quirk] = set()
        self._asked_pause: float | None = None

    def complete(self, request: Request, max_tokens: int, key: str | None, seconds: float) -> Completion:
        until, quirks = time.monotonic() + seconds, set(self._quirks)
        attempts: list[Completion] = []

        def pauses() -> Iterator[float]:
            for usual in RETRY_SECONDS:
                pause = usual if self._asked_pause is None else self._asked_pause
                if time.monotonic() + pause + 1 >= until:
                    return
                yield pause

        with closing(BoundedHttp(direct=self.assignment.is_local)) as http:

            def attempt() -> bool:
                completion, may_go_better = self._attempt(http, request, max_tokens, key, quirks, until)
                attempts.append(completion)
                return may_go_better

            retry(attempt, pauses(), time.sleep, failed=bool)
        done = _billed_together(attempts)
        text, reasoning, served_by = (_without(key, each) for each in (done.text, done.reasoning, done.served_by))
        return replace(done, text=text, reasoning=reasoning, served_by=served_by)

    def _attempt(
        self,
        http: BoundedHttp,
        request: Request,
        max_tokens: int,
        key: str | None,
        quirks: set[dialects.Quirk],
        until: float,
    ) -> _Attempt:
        """A request that is refused as invalid is sent again at once, in a form that the server may take."""
        assignment, self._asked_pause = self.assignment, None
        body = dialects.body(assignment, request, max_tokens, quirks)
        content = msgspec.json.encode(body)
        try:
            reply = http.send(
                assignment.endpoint,
                seconds=max(until - time.monotonic(), 0.001),
                max_bytes=MAX_REPLY_BYTES,
                post=content,
                headers=dialects.headers(assignment, key) | {"content-type": "application/json"},
            )
        except NotSent as error:
            return Completion(error="the provider can't be reached", for_operator=_without(key, str(error))), True
        except TooSlow:
            return Completion(error="the model did not answer in time", unaccounted=True), False
        except TooLarge:
            return _NOT_A_REPLY, False
        except NoReply:
            return Completion(error="the connection to the provider was lost", unaccounted=True), False
        status = reply.status
        if status == 200:
            if completion := dialects.read(assignment, reply.body, len(content)):
                self._quirks = quirks | {"no_schema"} if dialects.ignored_schema(request, completion) else quirks
                return completion, False
            if (status := _status_inside(reply.body)) == 200:
                return _NOT_A_REPLY, False
        words = _without(key, reply.body.decode(errors="replace")) or ""
        failure = dialects.with_usage(_failure(status, words), reply.body)
        if failure.needs_operator:
            return failure, False
        if status in (400, 422) and (quirk := dialects.quirk_shown(body, words)) and quirk not in quirks:
            quirks.add(quirk)
            return self._attempt(http, request, max_tokens, key, quirks, until)
        pause = reply.headers.get("retry-after", "")
        self._asked_pause = float(pause) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", pause) else None
        return failure, status in (408, 409, 429) or status >= 500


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


def _failure(status: int, words: str) -> Completion:
    """What a provider says can name the account, so only the operator is shown it."""
    if status in (401, 403):  # these replies quote part of the key
        return Completion(error=f"the provider refused the key or the request (HTTP {status})", needs_operator=True)
    if status == 402 or _NO_CREDIT.search(words):
        error, lasting = "the provider's account is out of credit", True
    elif status == 404 or status < 400:
        error, lasting = "the provider has no such model or address", True
    elif status == 429:
        error, lasting = "the provider is limiting the rate of calls", False
    else:
        error, lasting = "the provider failed" if status >= 500 else "the provider rejected the request", False
    shown = printable(" ".join(words[:2000].split()), "")[:300]
    return Completion(error=f"{error} (HTTP {status})", for_operator=shown, needs_operator=lasting)


def _without(key: str | None, text: str | None) -> str | None:
    # A local server takes any word for a key, such as "none", and blanking that would garble replies.
    return blanked(text, key, "[key]") if text and key and len(key) >= 8 else text
