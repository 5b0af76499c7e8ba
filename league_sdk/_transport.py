"""A transport for httpx, with which the `openai` client talks through `ask` and needs no network."""

import json
import sys
import threading
from collections.abc import Callable
from typing import Any, Self

from league_sdk._replies import CutOffText

_UNSUPPORTED = ("tools", "functions", "audio", "web_search_options")


class Transport:
    """For a plain or an async client. It answers chat completions, one at a time, with the machine's own model."""

    def __init__(self, ask: Callable[..., str], failure: type[Exception], model: Callable[[], str | None]) -> None:
        self._ask, self._failure, self._model = ask, failure, model
        self._asking = threading.Lock()

    def handle_request(self, request: Any) -> Any:
        # The SDK imports nothing outside the standard library, and the client may be built on httpx or on httpx2.
        response = sys.modules[type(request).__module__.partition(".")[0]].Response
        try:
            if not request.url.path.endswith("/chat/completions"):
                raise ValueError("the league answers chat completions only")
            body = json.loads(request.content)
            with self._asking:
                text = self._ask(_messages(body), **_options(body))
        except (ValueError, self._failure) as error:
            # 400, so that the client raises and doesn't try again: the league has done that already.
            return response(400, json={"error": {"message": str(error), "type": "invalid_request_error"}})
        head = {"id": "league", "created": 0, "model": self._model() or "none"}
        said = {"role": "assistant", "content": text}
        choice = {"index": 0, "finish_reason": "length" if isinstance(text, CutOffText) else "stop"}
        if not body.get("stream"):
            return response(200, json=head | {"object": "chat.completion", "choices": [choice | {"message": said}]})
        chunk = json.dumps(head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": said}]})
        return response(200, text=f"data: {chunk}\n\ndata: [DONE]\n\n", headers={"content-type": "text/event-stream"})

    async def handle_async_request(self, request: Any) -> Any:
        return self.handle_request(request)

    def close(self, *_: object) -> None:
        pass

    async def aclose(self, *_: object) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    async def __aenter__(self) -> Self:
        return self

    __exit__, __aexit__ = close, aclose


def _messages(body: dict[str, Any]) -> list[dict[str, str]]:
    messages = []
    for message in body["messages"]:
        content = message.get("content") or ""
        if not isinstance(content, str):
            if any(part.get("type") != "text" for part in content):
                raise ValueError("the league passes on text only")
            content = "\n".join(part["text"] for part in content)
        messages.append({"role": "system" if message["role"] == "developer" else message["role"], "content": content})
    return messages


def _options(body: dict[str, Any]) -> dict[str, Any]:
    if refused := [name for name in _UNSUPPORTED if body.get(name)] + ["n"] * (body.get("n") not in (None, 1)):
        raise ValueError(f"the league does not pass on `{refused[0]}`")
    shape = body.get("response_format") or {}
    return {
        "schema": {"type": "object"}
        if shape.get("type") == "json_object"
        else shape.get("json_schema", {}).get("schema"),
        "temperature": body.get("temperature"),
        "max_tokens": body.get("max_completion_tokens") or body.get("max_tokens"),
    }
