"""A model provider on loopback. It speaks OpenAI's chat completions and Anthropic's messages, faults included."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

from app.authoring.stand_in import example
from app.machines.field.entries import read_entrants
from app.machines.models.entrants import models_of

KEY = "sk-test-4f9c1d7e2b6a"
INPUT_TOKENS, OUTPUT_TOKENS = 40, 10
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 402: "billing_error"}
_ERROR_TYPES |= {404: "not_found_error", 429: "rate_limit_error", 500: "api_error", 529: "overloaded_error"}


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def anthropic(self):
        return self.path == "/v1/messages"

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Raw:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG, TRICKLE, DROP = object(), object(), object()


def assigned_models():
    return models_of(read_entrants())


def any_answer(request):
    """One that fits the schema that was asked for."""
    return json.dumps(example(request.body["response_format"]["json_schema"]["schema"], Random(request.prompt)))


def completion(request, text, *, stop=None, refusal=None):
    model = f"{request.body['model']}-2025"
    if request.anthropic:
        blocks = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, {"type": "text", "text": text or ""}]
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "cache_read_input_tokens": None}
        stop = "refusal" if refusal else {"length": "max_tokens", None: "end_turn"}[stop]
        return Raw({"type": "message", "model": model, "content": blocks, "stop_reason": stop, "usage": usage})
    message = {"role": "assistant", "content": text, "refusal": refusal}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    choice = {"index": 0, "message": message, "finish_reason": stop or "stop"}
    return Raw({"id": "chatcmpl-1", "object": "chat.completion", "model": model, "choices": [choice], "usage": usage})


def after_thinking(request, text, tokens=3000, cost=None):
    """As a reasoning model answers in OpenAI's form: its thinking counts against the cap, and is billed."""
    cap = request.body.get("max_tokens") or request.body["max_completion_tokens"]
    fits = cap >= tokens + 200
    reply = completion(request, text if fits else "", stop=None if fits else "length")
    reply.body["choices"][0]["message"]["reasoning"] = "Hm. " * min(tokens, cap)
    spent = min(tokens + 200, cap)
    reply.body["usage"] = {"prompt_tokens": 1200, "completion_tokens": spent, "total_tokens": 1200 + spent}
    reply.body["usage"] |= {} if cost is None else {"cost": cost}
    return reply


def error(request, status, message, *, code=None, retry_after=0):
    detail = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
    body = {"type": "error", "error": detail} if request.anthropic else {"error": detail | {"code": code}}
    return Raw(body, status, {"retry-after": str(retry_after)})


class FakeModels:
    """`reply(request)` returns the model's text, a `Raw`, or one of HANG, TRICKLE and DROP."""

    def __init__(self, reply=lambda request: "Hold.", key=None):
        self.reply, self.key = reply, key
        self.requests = []
        self.listed = None  # its list of models, if it has one
        self.list_is_public = False  # as OpenRouter's is, beside an address that checks a key
        self.ollama_context = None  # with one, it has Ollama's own API too, and its models were trained for so many
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def entry(self, machine, **fields):
        """Its part of a models.toml."""
        fields = {"url": self.url, "model": "fake"} | fields
        return f"[machine.{machine}]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in fields.items())

    def look_up(self, request):
        given = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")
        path = request.path.partition("?")[0]
        if self.ollama_context and path == "/api/version":
            return Raw({"version": "0.24.0"})
        if self.listed is None or path not in ("/v1/models", *["/v1/key"] * self.list_is_public):
            return error(request, 404, "Not found")
        if self.key and given != self.key and not (self.list_is_public and path == "/v1/models"):
            return error(request, 401, "No auth credentials found")
        return Raw({"object": "list", "data": self.listed} if path == "/v1/models" else {"data": {"limit": None}})

    def respond(self, request):
        if self.ollama_context and request.path == "/api/show":
            return Raw({"model_info": {"general.architecture": "llama", "llama.context_length": self.ollama_context}})
        self.requests.append(request)
        if request.path not in ("/v1/messages", "/v1/chat/completions", *["/api/chat"] * bool(self.ollama_context)):
            return error(request, 404, "Not found")
        given = request.headers.get("x-api-key" if request.anthropic else "authorization", "")
        if self.key and given != (self.key if request.anthropic else f"Bearer {self.key}"):
            return error(request, 401, f"Incorrect API key provided: {given}", code="invalid_api_key")
        if request.anthropic:
            roles = {message["role"] for message in request.body["messages"]}
            if "anthropic-version" not in request.headers or "max_tokens" not in request.body or "system" in roles:
                return error(request, 400, "The request is not in the form of the Messages API")
        reply = self.reply(request)
        return completion(request, reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(self.server.fake.look_up(self._received({})))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self._send(self.server.fake.respond(self._received(body)))

    def _received(self, body):
        return Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body)

    def _send(self, reply):
        fake = self.server.fake
        with suppress(OSError):
            if reply is HANG:
                fake.closing.wait()
            elif reply is TRICKLE:
                self.send_response(200)
                self.end_headers()
                while not fake.closing.wait(0.05):
                    self.wfile.write(b" ")
            elif reply is not DROP:
                data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for name, value in {"content-type": "application/json", **reply.headers}.items():
                    self.send_header(name, value)
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

    def log_message(self, *_):
        pass
