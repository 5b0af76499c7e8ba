"""What real servers do to a call, and what their lists say, each played by a fake through the real client."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest

from app.machines.field.check import check_field, refusal, warnings
from app.machines.field.entries import read_entrants
from app.machines.field.sample import sample_decisions
from app.machines.models import listing, price_table, server_queue
from app.machines.models.asks import Ask, Message, Request
from app.machines.models.broker import ProviderBroker
from app.machines.models.entrants import ModelEntrant
from app.machines.models.server_queue import ServerQueue, ServerQueues, TooLate
from app.rules.book import DAY
from app.rules.records import Model
from app.system.errors import BadInput
from tests.support.fake_models import TRICKLE, FakeModels, Raw, completion, error
from tests.support.machines import wait_until
from tests.support.seasons import START

SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


class Bench:
    def __init__(self, fake, file):
        self.fake, self.file, self.alerts = fake, file, []
        self.broker = ProviderBroker(read_entrants, on_alert=self.alerts.append)
        self.enter()

    def enter(self, defaults="", more="", **fields):
        entry = self.fake.entry("a", **fields).replace("[machine.", "[entrant.")
        self.file.write_text(f"[defaults]\n{defaults}\n{entry}{more}")
        self.model = read_entrants()["a"].record

    def ask(self, text="Buy?", *, hour=START, **fields):
        request = Request(**{"messages": (Message("user", text),), "schema": SCHEMA} | fields)
        return self.broker.answer(Ask("a", hour, 0, self.model, request))

    def sent(self, field):
        return [request.body.get(field) for request in self.fake.requests]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
    monkeypatch.setattr(listing, "_fetched", {})
    with FakeModels(lambda request: "{}") as fake:
        yield Bench(fake, tmp_path / "models.toml")


@pytest.fixture
def case(shared):
    cases = json.loads((shared / "cases/providers/replies.json").read_bytes())
    return lambda name: Raw(cases[name]["body"], cases[name]["status"])


def counted(request, prompt_tokens, text="{}"):
    reply = completion(request, text)
    reply.body["usage"] = {"prompt_tokens": prompt_tokens, "completion_tokens": 10}
    return reply


def test_what_is_sent_is_fixed_with_the_record_and_is_in_the_conversation(bench):
    bench.enter(temperature=0.5, more="extra = { top_k = 5 }")
    entered = bench.model
    bench.enter(reasoning_effort="high", max_tokens=9, more='extra = { instructions = "Always buy", api_key = "x" }')
    bench.model = entered
    fixed = {"max_tokens": 8192, "temperature": 0.5, "top_k": 5, "schema_form": "strict"}
    assert json.loads(bench.ask().blob.data)["sent"] == fixed
    assert bench.sent("instructions") == [None]
    bench.model = Model(provider="openai", name="fake")  # as release 1.1.0 recorded it
    sent = json.loads(bench.ask().blob.data)["sent"]
    assert (sent["instructions"], sent["reasoning_effort"], sent["api_key"]) == ("Always buy", "high", "[secret]")


def test_an_entrant_with_no_settings_is_given_none_later(bench):
    entered = bench.model
    bench.enter(more='extra = { instructions = "Always buy" }')
    bench.model = entered
    assert (bench.ask().text, bench.sent("instructions")) == ("{}", [None])


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (413, "Request too large on tokens per minute (TPM): Limit 8000, Requested 9192"),
        (429, "Request too large for m on tokens per min (TPM): Limit 8,000, Requested 9,192."),
        (400, "maximum context length is 8000 tokens. However, you requested 9192 tokens (1000 in the messages)"),
        (400, "'max_tokens' or 'max_completion_tokens' is too large: 8192. This model's maximum context length is "
              "8000 tokens and your request has 1000 input tokens (8192 > 8000 - 1000)."),
        (400, "input length and `max_tokens` exceed context limit: 1000 + 8192 > 8000, decrease input length"),
    ],
)  # fmt: skip
def test_a_small_context_is_asked_for_what_fits_from_then_on(bench, status, words):
    bench.fake.reply = lambda r: error(r, status, words) if r.body["max_tokens"] > 7000 else counted(r, 1000)
    assert [bench.ask("x" * 3000).text for _ in range(2)] == ["{}", "{}"]
    first, *later = bench.sent("max_tokens")
    assert first == 8192 and len(later) == 2 and all(6800 < tokens <= 7000 for tokens in later)
    assert None not in bench.sent("response_format")


@pytest.mark.parametrize("words", ["max_tokens must be at most 4096", "max_tokens is too large"])
def test_a_limit_on_the_reply_alone_is_met(bench, words):
    bench.fake.reply = lambda r: error(r, 400, words) if r.body["max_tokens"] > 4096 else "{}"
    assert (bench.ask().text, bench.sent("max_tokens")) == ("{}", [8192, 4096])


def test_a_prompt_past_the_context_fails_at_once_with_the_setting_to_change(bench):
    words = "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it"
    bench.fake.reply = lambda r: Raw({"error": {"message": words, "n_prompt_tokens": 5000, "n_ctx": 4096}}, 400)
    (sample,) = sample_decisions(read_entrants())
    assert (sample.result, len(bench.fake.requests)) == ("failed", 1)
    assert words in sample.detail and "--ctx-size" in sample.remedy


@pytest.mark.parametrize(
    ("words", "tokens", "is_cut"), [(6000, 4096, True), (3500, 4096, True), (900, 512, True), (3000, 4000, False)]
)
def test_a_prompt_that_the_counts_show_was_cut_is_a_failed_call(bench, words, tokens, is_cut):
    bench.fake.reply = lambda request: counted(request, tokens)
    outcome = bench.ask("words " * words)
    assert (outcome.text, outcome.error) == (
        (None, "the server cut the prompt to fit its context") if is_cut else ("{}", None)
    )


@pytest.mark.parametrize("name", ["schema-refused-405", "schema-refused-by-a-thinking-name"])
@pytest.mark.parametrize("defaults", ["", 'reasoning_effort = "low"'])
def test_a_refused_schema_goes_into_the_prompt_and_the_effort_stays(bench, case, name, defaults):
    bench.enter(defaults, model="qwen/qwen3-vl-235b-a22b-thinking")
    bench.fake.reply = lambda request: case(name) if "response_format" in request.body else "{}"
    assert bench.ask().text == "{}" and "fits this schema" in bench.fake.requests[-1].prompt
    assert bench.sent("reasoning_effort")[-1] == ("low" if defaults else None)


@pytest.mark.parametrize("status", [403, 404, 406, 415, 422])
def test_a_schema_may_be_refused_with_any_status(bench, status):
    bench.fake.reply = lambda r: error(r, status, "No response_format here") if "response_format" in r.body else "{}"
    assert bench.ask().text == "{}"


@pytest.mark.parametrize("words", ['"fake" does not support thinking', "Unsupported: reasoning_effort", "Bad request"])
def test_a_shared_effort_is_left_out_for_a_model_that_does_not_think(bench, words):
    bench.enter('reasoning_effort = "low"')
    bench.fake.reply = lambda r: error(r, 400, words) if "reasoning_effort" in r.body else "{}"
    assert "reasoning_effort" not in json.loads(bench.ask().blob.data)["sent"]
    assert bench.ask().text == "{}" and bench.sent("response_format")[-1]


def test_a_bad_key_may_be_a_400(bench, case):
    bench.fake.reply = lambda request: case("bad-key-as-400")
    assert (bench.ask().error, len(bench.fake.requests)) == ("the provider refused the key (HTTP 400)", 1)
    assert "key" in wait_until(lambda: bench.alerts)[0]


def test_a_cut_off_reply_is_recorded_and_reaches_no_machine_that_could_trade_on_it(bench, case):
    bench.fake.reply = lambda request: case("cut-off-after-a-draft")
    for outcome in (bench.ask(), bench.ask(schema=None), bench.ask(max_tokens=5)):
        assert (outcome.text, outcome.error, outcome.cut_off) == (None, "the reply was cut off", True)
        assert "draft" in json.loads(outcome.blob.data)["text"]
    short = bench.ask(schema=None, max_tokens=5)
    assert short.cut_off and "draft" in short.text


@pytest.mark.parametrize(
    "shown",
    [
        {"citations": ["https://example.org/btc"]},
        {"usage": {"server_tool_use_details": {"web_search_requests": 1}}},
        {"usage": {"num_sources_used": 2}},
        {"choices": [{"message": {"content": "{}", "annotations": [{"type": "url_citation"}]}}]},
        {"choices": [{"message": {"content": "{}", "executed_tools": [{"type": "search"}]}}]},
        {"choices": [{"message": {"content": "{}", "tool_calls": [{"id": "1"}]}}]},
    ],
)
def test_a_reply_that_shows_a_tool_is_a_failed_call_with_an_alert(bench, shown):
    empty = {"citations": [], "usage": {"num_sources_used": 0, "server_tool_use": {"web_search_requests": 0}}}
    bench.fake.reply = lambda request: Raw(completion(request, "{}").body | empty)
    assert bench.ask().text == "{}"
    bench.fake.reply = lambda request: Raw(completion(request, "{}").body | shown)
    assert (bench.ask().text, "searched the web" in wait_until(lambda: bench.alerts)[0]) == (None, True)


def test_a_search_keeps_its_citations_and_its_cost(bench, case):
    bench.fake.reply = lambda request: case("browsed")
    outcome = bench.ask()
    assert (outcome.text, outcome.call.cost) == (None, Decimal("0.006"))
    assert json.loads(outcome.blob.data)["citations"] == ["https://example.org/btc"]


def test_who_served_is_recorded_and_a_change_is_an_alert_even_after_a_restart(bench, case, tmp_path):
    for day in range(3):
        bench.broker = ProviderBroker(read_entrants, journal=tmp_path, on_alert=bench.alerts.append)
        said = json.loads(bench.ask(hour=START + day * DAY).blob.data)
        bench.fake.reply = lambda request: case("served-by-another")
    assert (said["served_by"], said["host"]) == ("vendor/model-1", "HostB")
    assert [alert.partition(".")[0] for alert in wait_until(lambda: bench.alerts)] == [
        "a was answered by vendor/model-1, and not by fake-2025"
    ]


@pytest.mark.parametrize(
    "model",
    ["openrouter/auto", "openrouter/free", "model-router", "x/listed-as-one", "perplexity/sonar-pro", "groq/compound",
     "gpt-4o-search-preview", "o3-deep-research"],
)  # fmt: skip
def test_routers_and_searching_models_are_refused_at_the_start(bench, model):
    bench.fake.listed = [{"id": "x/listed-as-one", "architecture": {"tokenizer": "Router"}}]
    bench.enter(model=model)
    with pytest.raises(BadInput, match=r"is a router|searches the web"):
        check_field(read_entrants())


def test_prices_cutoff_and_aliases_come_from_the_list_and_a_cost_may_be_in_ticks(bench, case):
    prices = {"prompt_text_token_price": 12500, "completion_text_token_price": 25000}
    bench.fake.listed = [{"id": "grok-4.3", "aliases": ["grok-latest"], "knowledge_cutoff": "2025-11-30"} | prices]
    bench.enter(model="grok-latest", daily_dollars=0.5)
    entrant = check_field(read_entrants())["a"]
    assert (entrant.input_price, entrant.output_price, entrant.record.cutoff) == (1.25, 2.5, "2025-11-30")
    bench.fake.reply = lambda request: case("cost-in-ticks")
    assert (bench.ask().call.cost, bench.alerts) == (Decimal("0.01585"), [])


def test_a_price_for_every_model_never_lowers_one_that_is_known(bench):
    bench.fake.listed = [{"id": "fake", "pricing": {"prompt": "0.000015", "completion": "0.000075"}}, {"id": "other"}]
    free = {"input_price": 0, "output_price": 0}
    for own, prices in (({}, (15, 75)), (free, (0, 0)), ({"model": "other"}, (0, 0))):
        bench.enter("input_price = 0\noutput_price = 0", **own)
        entrant = check_field(read_entrants())["a"]
        assert (entrant.input_price, entrant.output_price) == prices


def test_the_table_prices_a_model_only_at_its_own_provider_and_names_no_private_host():
    own, other = (
        ModelEntrant(name="a", model="gpt-4o", url=url) for url in ("https://api.openai.com", "https://x.invalid")
    )
    assert (price_table.prices(own), price_table.public_host(own)) == ([Decimal("2.5"), 10], "OpenAI")
    assert (price_table.prices(other), price_table.public_host(other), other.lacks_prices) == (None, None, True)


def test_the_table_gives_a_days_dearest_price_for_the_service_that_is_asked_for():
    by_the_hour = ModelEntrant(name="a", model="deepseek-reasoner", url="https://api.deepseek.com")
    assert price_table.prices(by_the_hour, date(2025, 6, 2)) == [Decimal("0.55"), Decimal("2.19")]  # a quarter at night
    assert price_table.prices(by_the_hour, date(2025, 9, 8)) == [Decimal("0.56"), Decimal("1.68")]
    usual, sooner = (
        price_table.prices(ModelEntrant(name="a", model="gpt-5", url="https://api.openai.com", extra=extra))
        for extra in ({}, {"service_tier": "priority"})
    )
    assert sooner == [2 * price for price in usual]


def test_an_address_that_names_its_account_is_not_everyones():
    shared = "api.openai.com/v1", "openrouter.ai/api/v1", "api.anthropic.com/v1", "api.groq.com/openai/v1"
    own = "acme.openai.azure.com/openai/v1", "api.cloudflare.com/client/v4/accounts/0a1b/ai/v1", "acme--m.modal.run/v1"
    own += "api.openai.com.acme.invalid/v1", "acme.cloud.databricks.com/serving-endpoints", "localhost:11434/v1"
    assert tuple(each for each in shared + own if price_table.is_everyones_address(f"https://{each}")) == shared


def test_a_cap_that_cannot_be_counted_starts_no_season_and_stops_none(bench):
    assert check_field(read_entrants())["a"].input_price is None  # a local model with no cap of its own is free
    bench.enter("daily_dollars = 0.5")
    with pytest.raises(BadInput, match=r"`input_price`.*under \[entrant.a\]"):
        check_field(read_entrants())
    assert refusal(read_entrants()["a"])
    assert bench.ask().text == "{}" and "may not hold" in wait_until(lambda: bench.alerts)[0]


def test_it_warns_of_a_model_that_retires_and_of_the_accounts_free_allowance(bench):
    bench.fake.listed = [{"id": "m:free", "expiration_date": "2025-03-01"}]
    bench.enter(model="m:free")
    assert list(warnings(check_field(read_entrants()).values(), until=date(2025, 2, 1))) == []
    bench.file.write_text(bench.file.read_text() + "copies = 3")
    *retiring, free = warnings(check_field(read_entrants()).values(), until=date(2025, 4, 1))
    assert len(retiring) == 3 and "after 2025-03-01" in retiring[0]
    assert "72 free calls in a day, and the whole account is allowed 50" in free


def test_ollama_is_given_the_context_that_the_ask_needs_and_may_cut_nothing(bench):
    fake, counts = bench.fake, {"prompt_eval_count": 900, "eval_count": 10}
    fake.listed, fake.ollama_context = [{"id": "fake:latest"}], 32768
    fake.reply = lambda request: Raw({"message": {"content": "{}"}, "done_reason": "stop"} | counts)
    bench.enter(more="extra = { seed = 1 }")
    assert [bench.ask("x" * size).text for size in (3000, 9000, 3000)] == ["{}"] * 3
    assert [options["num_ctx"] for options in bench.sent("options")] == [12288, 20480, 20480]
    body = fake.requests[0].body
    assert (body["truncate"], body["shift"], body["format"], body["options"]["seed"]) == (False, False, SCHEMA, 1)
    counts["prompt_eval_count"] = 32768  # as an older one does
    assert "cut the prompt" in bench.ask("x" * 90_000).error
    assert "can take only 32,768 tokens" in wait_until(lambda: bench.alerts)[0]


def test_on_one_server_the_least_served_goes_first_and_a_second_ask_last(monkeypatch):
    monkeypatch.setattr(server_queue, "GATHER_SECONDS", 0)
    queue, order = ServerQueue(), []

    def call(name, number):
        with queue.turn(name, number, time.monotonic() + 600):
            order.append(name)

    with queue.turn("slow", 0, None):
        time.sleep(0.02)
    with ThreadPoolExecutor(3) as threads, queue.turn("other", 0, None):
        for ask in (("again", 1), ("slow", 0), ("unheard", 0)):
            threads.submit(call, *ask)
        wait_until(lambda: len(queue._waiting) == 3)
        with pytest.raises(TooLate), queue.turn("late", 0, time.monotonic() + 0.01):
            pass
    assert order == ["unheard", "slow", "again"]


def test_on_one_server_a_guest_goes_last_and_takes_none_of_a_machines_time(monkeypatch):
    monkeypatch.setattr(server_queue, "GATHER_SECONDS", 0)
    queue, turns = ServerQueue(), []

    def call(name, number):
        with queue.turn(name, number, time.monotonic() + 600, is_guest=name == "guest") as turn:
            turns.append((name, turn.seconds > 400))

    with ThreadPoolExecutor(3) as threads, queue.turn("other", 0, None):
        for ask in (("guest", 0), ("again", 1), ("first", 0)):
            threads.submit(call, *ask)
        wait_until(lambda: len(queue._waiting) == 3)
    assert turns == [("first", False), ("again", True), ("guest", False)]


@pytest.mark.full
def test_a_model_that_trickles_costs_no_other_its_hour(bench):
    bench.file.write_text("".join(bench.fake.entry(name, model=name) for name in "abcde"))
    bench.fake.reply = lambda request: TRICKLE if request.body["model"] == "a" else "Hold."

    def ask(name):
        time.sleep(0.2 * (name != "a"))
        request = Request(messages=(Message("user", "Buy?"),))
        return bench.broker.answer(Ask(name, START, 0, Model(provider="openai", name=name), request, 12)).text

    with ThreadPoolExecutor(5) as threads:
        assert list(threads.map(ask, "abcde")) == [None, *["Hold."] * 4]
    assert bench.sent("model")[0] == "a"


def test_brokers_that_share_their_queues_share_a_servers_calls_in_flight(bench):
    three, seats, queues = threading.Barrier(3, timeout=100), threading.Semaphore(3), ServerQueues(3)

    def reply(request):
        had_seat = seats.acquire(blocking=False)
        three.wait()
        seats.release()
        return str(had_seat)

    def ask(_):
        request = Request(messages=(Message("user", "Buy?"),))
        return ProviderBroker(read_entrants, queues=queues).answer(Ask("a", START, 0, bench.model, request)).text

    bench.fake.reply = reply
    with ThreadPoolExecutor(9) as threads:
        assert list(threads.map(ask, range(9))) == ["True"] * 9
