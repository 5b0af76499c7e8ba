"""A real model behind OpenAI's chat-completions API, on loopback: `python model_server.py MODEL`. It prints its port.

It runs in the environment that `real_model.py` sets up, not in the league's. Like llama.cpp and Ollama, it holds the
model to a request's JSON schema. Decoding is greedy.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import llguidance
import llguidance.hf
import numpy
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = sys.argv[1]
TEXT_CHARACTERS = 60  # a small model repeats itself until it is stopped

torch.set_num_threads(1)
tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).eval()
vocabulary = llguidance.hf.from_tokenizer(tokenizer)


def bounded(schema):
    if not isinstance(schema, dict):
        return schema
    limit = {"maxLength": TEXT_CHARACTERS} if schema.get("type") == "string" and "enum" not in schema else {}
    return limit | {key: bounded(value) for key, value in schema.items()}


@torch.inference_mode()
def generate(prompt, max_tokens, schema):
    spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    grammar = schema and llguidance.LLMatcher.grammar_from_json_schema(bounded(schema), defaults=spacing)
    matcher = grammar and llguidance.LLMatcher(vocabulary, grammar)
    reply, unread, cache = [], list(prompt), None
    while len(reply) < max_tokens:
        if matcher:
            forced = matcher.compute_ff_tokens()
            matcher.consume_tokens(forced)
            reply, unread = reply + forced, unread + forced
            if matcher.is_stopped():
                return reply, "stop"
        output = model(torch.tensor([unread]), past_key_values=cache, logits_to_keep=1)
        scores, cache = output.logits[0, -1].numpy(), output.past_key_values
        if matcher:
            allowed = numpy.frombuffer(matcher.compute_logit_bias(), dtype=numpy.uint8)
            scores = numpy.where(allowed[: len(scores)] > 0, scores, -numpy.inf)
        token = int(scores.argmax())
        if token == tokenizer.eos_token_id:
            return reply, "stop"
        if matcher:
            matcher.consume_token(token)
        reply, unread = [*reply, token], [token]
    return reply, "length"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        chat = tokenizer.apply_chat_template(request["messages"], add_generation_prompt=True, tokenize=False)
        prompt = tokenizer.encode(chat, add_special_tokens=False)
        schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
        reply, finish = generate(prompt, request["max_tokens"], schema)
        message = {"role": "assistant", "content": tokenizer.decode(reply, skip_special_tokens=True)}
        completion = {
            "object": "chat.completion",
            "model": NAME,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": len(prompt), "completion_tokens": len(reply)},
        }
        body = json.dumps(completion).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
