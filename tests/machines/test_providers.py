"""The broker against a fake provider, through the real HTTP client."""

import json
import logging
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import msgspec
import pytest

from app.machines.field.entries import read_entrants
from app.machines.field.sample import sample_decisions
from app.machines.models import client
from app.machines.models.asks import Ask, BadAsk, Message, Request, parse_request
from app.machines.models.broker import ProviderBroker
from app.machines.models.costs import Estimate, estimate
from app.machines.models.entrants import ModelEntrant
from app.machines.models.journal import JournalBroker
from app.machines.models.models_file import key_settings
from app.rules.book import HOUR
from app.rules.records import Model
from app.system.errors import BadInput
from tests.support.fake_models import (
    DROP,
    HANG,
    KEY,
    TRICKLE,
    FakeModels,
    Raw,
    after_thinking,
    assigned_models,
    completion,
    error,
)
from tests.support.machines import wait_until
from tests.support.postgres import free_port
from tests.support.seasons import START

both = pytest.mark.parametrize("provider", ["openai", "anthropic"])
SCHEMA = {"type": "object"}
PRICES = {"input_price": 2, "output_price": 10}
ONE_CALL = Decimal("0.00018")  # 40 tokens in and 10 out


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setenv("TEST_MODEL_KEY", KEY)
    monkeypatch.setattr(client, "RETRY_SECONDS", (0, 0))
    with FakeModels(key=KEY) as server:
        yield server


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / ".env"))
    return tmp_path / "models.toml"


@pytest.fixture
def assign(fake, file):
    return lambda **fields: file.write_text(fake.entry("a", **{"key_setting": "TEST_MODEL_KEY"} | PRICES | fields))


def ask(broker, provider="openai", *, machine="a", hour=START, seconds=None, **fields):
    request = Request(**{"messages": (Message("system", "Be brief."), Message("user", "Buy?"))} | fields)
    return broker.answer(Ask(machine, hour, 0, Model(provider=provider, name="fake"), request, seconds))


def test_an_openai_call_and_its_record(fake, assign):
    assign()
    outcome = ask(ProviderBroker(read_entrants), temperature=1.5, max_tokens=50, schema=SCHEMA)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Buy?"}]
    assert fake.requests[0].body == {
        "model": "fake",
        "stream": False,
        "messages": messages,
        "max_tokens": 50,
        "temperature": 1.5,
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA}},
    }
    assert msgspec.structs.astuple(outcome.call) == (outcome.blob.hash, 40, 10, ONE_CALL, None)
    # The request's hash is pinned: a later release must find this one's recorded answers.
    assert json.loads(outcome.blob.data) == {
        **{"format": 1, "machine": "a", "hour": "2025-01-01T00:00:00Z", "number": 0, "provider": "openai"},
        **{"model": "fake", "served_by": "fake-2025", "messages": messages, "text": "Hold.", "error": None},
        **{"temperature": 1.5, "max_tokens": 50, "schema": SCHEMA, "truncated": False, "estimated": False},
        **{"host": "local", "sent": {"max_tokens": 50, "temperature": 1.5, "schema_form": "loose"}},
        "request": "2e42e8a60726f57d42b8815e790a83602cb497f767dc20373f38add532d8ab6a",
    }


def test_an_anthropic_call(fake, assign):
    assign(provider="anthropic", url=fake.url.removesuffix("/v1"), max_tokens=200)
    outcome = ask(ProviderBroker(read_entrants), "anthropic", temperature=1.5, max_tokens=9999, schema=SCHEMA)
    assert fake.requests[0].body == {
        "model": "fake",
        "stream": False,
        "system": "Be brief.",
        "messages": [{"role": "user", "content": "Buy?"}],
        "max_tokens": 200,
        "temperature": 1.0,
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    }
    assert (outcome.text, outcome.call.cost) == ("Hold.", ONE_CALL)


FAULTS = {
    "429": (lambda r: error(r, 429, "Slow down, org-123"), "limiting the rate", 3, 0),
    "429 for an hour": (lambda r: error(r, 429, "org-123", retry_after=3600), "limiting the rate", 1, 0),
    "no credit": (lambda r: error(r, 429, "insufficient_quota org-123"), "out of credit", 1, 0),
    "402": (lambda r: error(r, 402, "Pay"), "out of credit", 1, 0),
    "500": (lambda r: error(r, 500, f"Oops {KEY}"), "HTTP 500", 3, 0),
    "529": (lambda r: error(r, 529, "Overloaded"), "HTTP 529", 3, 0),
    "404": (lambda r: error(r, 404, "No model"), "no such model", 1, 0),
    "400": (lambda r: error(r, 400, "Bad field"), "rejected the request", 1, 0),
    "inside a 200": (lambda r: Raw({"error": {"code": 502, "message": "Upstream"}}), "HTTP 502", 3, 0),
    "redirect": (lambda r: Raw(b"", 307, {"location": r.path}), "HTTP 307", 1, 0),
    "refusal": (lambda r: completion(r, None, refusal="I can't help"), "refused to answer", 1, ONE_CALL),
    "all thinking": (lambda r: completion(r, "", stop="length"), "used up `max_tokens`", 1, ONE_CALL),
    "a web page": (lambda r: Raw(b"<html>\xff"), "can't be read", 1, None),
    "wrong shape": (lambda r: Raw({"choices": 7, "content": 7}), "can't be read", 1, None),
    "huge": (lambda r: completion(r, "x" * (5 << 20)), "can't be read", 1, None),
    "dropped": (lambda r: DROP, "was lost", 1, None),
}


@both
@pytest.mark.parametrize("fault", FAULTS)
def test_a_providers_fault_is_an_error_in_our_own_words(fake, assign, caplog, provider, fault):
    caplog.set_level(logging.DEBUG)
    fake.reply, words, tries, cost = FAULTS[fault]
    assign(provider=provider)
    outcome = ask(ProviderBroker(read_entrants), provider)
    assert (outcome.text, len(fake.requests)) == (None, tries)
    assert words in outcome.error
    assert outcome.call.error == json.loads(outcome.blob.data)["error"] == outcome.error
    assert outcome.call.cost > Decimal("0.01024") if cost is None else outcome.call.cost == cost
    assert KEY not in caplog.text + str(outcome)
    assert "org-123" not in str(outcome)


@pytest.mark.parametrize("stall", [HANG, TRICKLE], ids=["silent", "trickling"])
def test_a_call_ends_at_its_time_limit(fake, assign, stall):
    fake.reply = lambda request: stall
    assign(timeout_seconds=0.3)
    assert ask(ProviderBroker(read_entrants)).error == "the model did not answer in time"


def test_no_call_is_made_with_no_time_left_or_no_server(fake, assign):
    assign()
    assert "too little of the hour" in ask(ProviderBroker(read_entrants), seconds=0.2).error
    assign(url=f"http://127.0.0.1:{free_port()}")
    assert "can't be reached" in ask(ProviderBroker(read_entrants)).error
    assert fake.requests == []


@both
def test_a_passing_fault_is_tried_again(fake, assign, provider):
    fake.reply = lambda request: error(request, 429, "Slow down") if len(fake.requests) < 3 else "Buy."
    assign(provider=provider)
    assert ask(ProviderBroker(read_entrants), provider).text == "Buy."


def test_a_server_that_refuses_a_field_is_asked_its_own_way_from_then_on(fake, assign):
    def picky(request):
        for field, complaint in (
            ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
            ("temperature", "Unsupported value: 'temperature' does not support 0.0 with this model."),
            ("response_format", "Invalid parameter"),
        ):
            if field in request.body:
                return error(request, 400, complaint)
        return request.prompt

    fake.reply, broker = picky, ProviderBroker(read_entrants)
    assign()
    for requests in (4, 5):
        assert ask(broker, temperature=0, schema=SCHEMA).text.endswith('{"type":"object"}')
        assert len(fake.requests) == requests
    assert fake.requests[-1].body["max_completion_tokens"] == 8192


@pytest.mark.parametrize(("reply", "in_prompt"), [("Well, it depends.", True), ("{}", False)])
def test_a_server_that_ignores_a_schema_gets_the_next_in_the_prompt(fake, assign, reply, in_prompt):
    fake.reply, broker = lambda request: reply, ProviderBroker(read_entrants)
    assign()
    assert [ask(broker, schema=SCHEMA).text for _ in range(2)] == [reply, reply]
    assert ["fits this schema" in request.prompt for request in fake.requests] == [False, in_prompt]


@pytest.mark.parametrize("echoed", [r"sk-Ab\/cd+Ef12", r"sk-Ab/cd\u002BEf12", "sk-Ab%2Fcd%2bEf12"])
def test_a_key_that_is_echoed_escaped_is_blanked(fake, assign, monkeypatch, echoed):
    fake.key, fake.reply = "sk-Ab/cd+Ef12", lambda request: f"Your key is {echoed}."
    monkeypatch.setenv("TEST_MODEL_KEY", fake.key)
    assign()
    assert ask(ProviderBroker(read_entrants)).text == "Your key is [key]."
    fake.reply = lambda request: error(request, 400, f"Bad key {echoed}.")
    assert "Bad key [key]." in str(sample_decisions(read_entrants()))


@both
def test_a_key_that_is_echoed_goes_no_further(fake, assign, caplog, provider):
    caplog.set_level(logging.DEBUG)
    alerts, fake.reply = [], lambda request: f"Your key is {KEY}."
    broker = ProviderBroker(read_entrants, on_alert=alerts.append)
    assign(provider=provider)
    assert ask(broker, provider).text == "Your key is [key]."
    fake.key = "another"
    refused = ask(broker, provider)
    assert "HTTP 401" in refused.error
    assert "Paste a key that works into TEST_MODEL_KEY" in wait_until(lambda: alerts)[0]
    assert KEY not in caplog.text + str([refused, alerts, sample_decisions(read_entrants())])


@pytest.mark.parametrize(
    ("caps", "unit", "calls"),
    [
        ({"daily_calls": 5}, "calls", 5),
        # A call may take 336 tokens in and 10 out, which is $0.000772, and each takes 50, which is $0.00018.
        ({"daily_tokens": 2000}, "tokens", 34),
        ({"daily_dollars": 0.004}, "dollars", 18),
    ],
)
def test_a_cap_holds_across_restarts_alerts_once_and_lifts_at_midnight(fake, assign, tmp_path, caps, unit, calls):
    assign(max_tokens=10, **caps)
    alerts = []

    def restarted():
        return ProviderBroker(read_entrants, journal=tmp_path / "budgets", on_alert=alerts.append)

    outcomes = [ask(restarted()) for _ in range(calls + 2)]
    assert [outcome.error for outcome in outcomes] == [None] * calls + [f"today's budget of {unit} is spent"] * 2
    assert len(fake.requests) == calls
    assert (outcomes[-1].call.cost, json.loads(outcomes[-1].blob.data)["messages"]) == (0, [])
    wait_until(lambda: len(alerts) >= 2)
    assert sorted(alert.split()[2] for alert in alerts) == ["running", "spent"]
    assert ask(restarted(), hour=START + timedelta(hours=23)).error
    assert ask(restarted(), hour=START + timedelta(hours=24)).text == "Hold."


def test_a_call_is_charged_before_it_is_made(fake, assign, tmp_path):
    assign(daily_calls=1)
    fake.reply = lambda request: (
        ask(ProviderBroker(read_entrants, journal=tmp_path)).error
    )  # as after a crash in mid-call
    assert ask(ProviderBroker(read_entrants, journal=tmp_path)).text == "today's budget of calls is spent"


def test_a_call_that_is_turned_away_by_a_rate_limit_uses_none_of_the_days_calls(fake, assign):
    assign(daily_calls=1)
    broker, usual = ProviderBroker(read_entrants), fake.reply
    fake.reply = lambda request: error(request, 429, "Slow down")
    assert all("429" in ask(broker).error for _ in range(2))
    fake.reply = usual
    assert [ask(broker).error for _ in range(2)] == [None, "today's budget of calls is spent"]


def test_a_damaged_budget_counts_as_spent_for_that_day(assign, tmp_path):
    assign()
    (tmp_path / "a.json").write_text("{")
    broker = ProviderBroker(read_entrants, journal=tmp_path)
    assert "spent" in ask(broker).error
    assert ask(broker, hour=START + timedelta(days=1)).text == "Hold."


def test_a_machine_keeps_the_model_that_it_entered_with(fake, assign, file):
    broker = ProviderBroker(read_entrants)
    assign(model="newer")
    assert "not set up" in ask(broker).error
    file.write_text(file.read_text() + fake.entry("last-season", key_setting="TEST_MODEL_KEY"))
    assert ask(broker).text == "Hold."
    file.write_text("[half an edit")
    assert ask(broker).call.cost is None
    assert [request.body["model"] for request in fake.requests] == ["fake", "fake"]


def test_each_model_of_the_file_is_tried(fake, assign, file):
    assign()
    file.write_text(file.read_text() + fake.entry("b") + fake.entry("c", key_setting="TEST_UNSET"))
    probes = sample_decisions(read_entrants())
    assert [(probe.machine, probe.result) for probe in probes] == [
        ("a", "warning"),
        ("b", "failed"),
        ("c", "failed"),
    ]
    assert key_settings() == {"LEAGUE_FIELD_KEY", "TEST_MODEL_KEY", "TEST_UNSET"}


def test_the_operators_cap_governs_once_a_machines_own_went_on_thinking(fake, assign):
    fake.reply, broker = lambda request: after_thinking(request, "Hold."), ProviderBroker(read_entrants)
    assign()
    first, second = ask(broker, max_tokens=500), ask(broker, max_tokens=500)
    assert ("used up `max_tokens`" in first.error, second.text) == (True, "Hold.")
    assert [request.body["max_tokens"] for request in fake.requests] == [500, 8192]
    assert json.loads(second.blob.data)["reasoning"].startswith("Hm. Hm.")


def test_room_to_think_gives_way_to_a_small_budget_and_to_a_small_model(fake, assign):
    assign(daily_dollars=0.04)
    assert ask(ProviderBroker(read_entrants)).text == "Hold."
    assert fake.requests[-1].body["max_tokens"] == 3072  # at $10 a million, beside the ask's own $0.0007
    assign()
    too_long = "'max_tokens' is too large: 8192. This model's maximum context length is 4096 tokens"
    fake.reply = lambda request: error(request, 400, too_long) if request.body["max_tokens"] > 4000 else "Hold."
    assert ask(ProviderBroker(read_entrants)).text == "Hold."


def test_effort_and_a_providers_own_fields_are_sent_in_each_dialect(fake, assign, file):
    bounded = {"type": "object", "properties": {"minimum": {"type": "string", "maxLength": 9}}}
    for provider in ("openai", "anthropic"):
        assign(provider=provider, reasoning_effort="low")
        file.write_text(file.read_text() + 'extra = { top_k = 5, provider = { sort = "price" } }')
        outcome = ask(ProviderBroker(read_entrants), provider, temperature=0, max_tokens=100, schema=bounded)
    openai, anthropic = (request.body for request in fake.requests)
    assert (openai["reasoning_effort"], openai["max_tokens"], openai["provider"]) == ("low", 8192, {"sort": "price"})
    assert (anthropic["thinking"], anthropic["top_k"]) == ({"type": "adaptive", "display": "summarized"}, 5)
    unbounded = {"type": "object", "properties": {"minimum": {"type": "string"}}}
    assert anthropic["output_config"] == {"effort": "low", "format": {"type": "json_schema", "schema": unbounded}}
    assert "temperature" not in anthropic
    assert json.loads(outcome.blob.data)["reasoning"] == "Hm."


def test_an_effort_that_the_model_refuses_is_an_error_and_costs_no_schema(fake, assign):
    fake.reply = lambda request: error(request, 400, "Unsupported parameter: 'reasoning_effort'")
    assign(reasoning_effort="high")
    assert "rejected" in ask(ProviderBroker(read_entrants), schema=SCHEMA).error
    assert len(fake.requests) == 1


def test_a_schema_is_strict_where_it_fits_and_the_server_takes_it(fake, assign):
    def closed(**properties):
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    def strictness(schema):
        before = len(fake.requests)
        assert ask(ProviderBroker(read_entrants), schema=schema).text == "{}"
        return [each.body["response_format"]["json_schema"].get("strict") for each in fake.requests[before:]]

    assign()
    fake.reply, fitting = lambda request: "{}", closed(a={"type": "array", "items": closed(b={"type": "string"})})
    assert strictness(fitting) == [True]
    assert strictness(closed(a={"type": "array", "items": {"type": "object"}})) == [None]
    assert strictness(fitting | {"required": []}) == [None]
    fake.reply = lambda r: error(r, 400, "No") if "strict" in r.body["response_format"]["json_schema"] else "{}"
    assert strictness(fitting) == [True, None]


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"content": "Hold.", "reasoning_content": "Flat."}, "Hold."),
        ({"content": "<think>\nFlat.\n</think>Hold."}, "<think>\nFlat.\n</think>Hold."),
        (
            {"content": [{"type": "thinking", "thinking": [{"text": "Flat."}]}, {"type": "text", "text": "Hold."}]},
            "Hold.",
        ),
    ],
)
def test_thinking_is_kept_wherever_a_server_puts_it(fake, assign, message, text):
    fake.reply = lambda request: Raw({"choices": [{"message": message}]})
    assign()
    outcome = ask(ProviderBroker(read_entrants))
    assert (outcome.text, json.loads(outcome.blob.data)["reasoning"]) == (text, "Flat.")


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.00123}, "0.00123"),
        ({"cost": 0}, "0"),
        ({"cost": 1e-4, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.002}}, "0.0021"),
        ({"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": None}}, ONE_CALL),
        ({"cost": 0, "is_byok": True}, ONE_CALL),
        ({"cost": -1}, ONE_CALL),
        ({"cost": "free"}, ONE_CALL),
    ],
)
def test_a_cost_that_the_provider_reports_is_the_one_recorded(fake, assign, usage, cost):
    def reply(request):
        raw = completion(request, "Hold.")
        raw.body["usage"] |= usage
        return raw

    fake.reply = reply
    assign()
    assert ask(ProviderBroker(read_entrants)).call.cost == Decimal(cost)


def test_a_model_whose_reply_is_empty_fails_its_sample(fake, assign, file):
    fake.reply = lambda request: after_thinking(request, "", tokens=9000)
    assign()
    file.write_text(file.read_text().replace("[machine.", "[entrant."))
    (probe,) = sample_decisions(read_entrants())
    assert (probe.result, "max_tokens" in probe.remedy) == ("failed", True)
    assert "g4 (BTC-USD): $100.00 cash" in fake.requests[0].prompt


LOCAL = '[machine.a]\nmodel = "m"\nurl = "http://127.0.0.1:1"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[machine.a", "line 1|end of document"),
        ('[a]\nmodel = "m"', r"\[machine.committee\]"),
        ("format = 2", "later format"),
        ('[machine.a]\nmodel = "m"', "address"),
        (LOCAL.replace("http://", f"http://me:{KEY}@"), "no password"),
        (LOCAL.replace('"m"', '"m:online"'), "browses"),
        (LOCAL + f'key = "{KEY}"', "key_setting"),
        (LOCAL + f'key_setting = "{KEY}"', "key_setting"),
        (LOCAL + 'key_setting = "TEST_UNSET"', "not set"),
        (LOCAL + "daily_dolars = 1", "daily_dolars"),
        (LOCAL + "output_price = 1", "input_price"),
        (LOCAL + "copies = 2", r"heading as \[entrant.a\]"),
        (LOCAL + LOCAL.replace("machine.a", "entrant.A"), "has a A already"),
        (LOCAL.replace("machine.a", 'entrant."../a"'), "plain letters"),
        (LOCAL.replace("machine.a", "entrant.a.1"), "in quotes"),
        (LOCAL.replace("machine.", "entrant.") + "copies = 51", "limit is 50"),
        ("[entrant.a]\ncopies = 2", r"\[entrant.a\]: add its `model`"),
        (LOCAL + "input_price = -1\noutput_price = 1", "from 0"),
        (LOCAL + "input_price = nan\noutput_price = 1", "from 0"),
        (LOCAL + 'cutoff = "last year"', "cutoff"),
        (LOCAL + "extra = { plugins = [{ id = 'web' }] }", "may not set `plugins`"),
        (LOCAL + "[defaults]\nmax_tokns = 5", r"\[defaults\]: .*max_tokns"),
        ("[machine.a]\nmax_tokens = 5", "add its `model`"),
    ],
)
def test_a_bad_models_file_is_refused_with_the_cause_and_no_key(file, text, words):
    file.write_text(text)
    with pytest.raises(BadInput, match=words) as caught:
        assigned_models()
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("cutoff", ["2024-06-30", '"2024-06-30"'])
def test_a_models_file_and_its_key_are_read_as_windows_saves_them(file, cutoff):
    assert assigned_models() == {}
    file.write_text(f'{LOCAL}cutoff = {cutoff}\nkey_setting = "TEST_SAVED"\n', "utf-16", newline="\r\n")
    file.with_name(".env").write_text(f"TEST_SAVED={KEY}\r\n", "utf-8-sig")
    assert assigned_models() == {"a": Model(provider="openai", name="m", cutoff="2024-06-30", settings="{}")}
    assert read_entrants()["a"].key() == KEY


@pytest.mark.parametrize("url", ["http://h:1", "http://h:1/", "http://h:1/v1/", "http://h:1/v1/chat/completions"])
def test_an_address_is_taken_in_any_usual_form(url):
    assert ModelEntrant(name="a", model="m", url=url).endpoint == "http://h:1/v1/chat/completions"


@pytest.mark.parametrize(
    "fields",
    [
        '"messages": []',
        '"messages": [{"role": "tool", "content": "x"}]',
        '"messages": [{"role": "user", "content": [{"type": "image_url"}]}]',
        '"messages": [{"role": "user", "content": "\\ud800"}]',
        '"messages": [{"role": "user", "content": "%s"}]' % ("x" * 200_000),
        '"messages": [{"role": "user", "content": "x"}], "temperature": NaN',
        '"messages": [{"role": "user", "content": "x"}], "schema": ' + '{"a":' * 40 + "1" + "}" * 40,
    ],
    ids=range(7),
)
def test_an_ask_that_is_not_plain_text_is_refused(fields):
    with pytest.raises(BadAsk):
        parse_request(f"{{{fields}}}".encode())


def test_the_estimate():
    priced = ModelEntrant(name="a", model="m", input_price=Decimal(2), output_price=Decimal(10))
    assert estimate(priced, 10) == Estimate(240, Decimal("1.92"), 1000, Decimal(10))
    few_tokens = msgspec.structs.replace(priced, daily_tokens=10_000)
    assert estimate(few_tokens, 10, from_midnight=False) == Estimate(240, Decimal("1.1"), 1100, Decimal("1.1"))


def test_a_try_that_fails_and_is_billed_counts_too(fake, assign):
    assign()
    billed = {"error": {"code": 502}, "usage": {"prompt_tokens": 100, "completion_tokens": 900, "cost": 0.05}}
    fake.reply = lambda request: Raw(billed) if len(fake.requests) == 1 else after_thinking(request, "No.", cost=0.02)
    call = ask(ProviderBroker(read_entrants)).call
    assert (call.error, call.input_tokens, call.output_tokens, call.cost) == (None, 1300, 4100, Decimal("0.07"))


@pytest.mark.parametrize("status", [502, 400])  # tried again after a pause, and at once in another form
@pytest.mark.parametrize(("cap", "tries"), [("0.015", 1), ("0.025", 2)])
def test_tries_that_are_billed_stop_at_the_cap(fake, assign, tmp_path, status, cap, tries):
    assign(daily_dollars=float(cap), max_tokens=1000)
    fake.reply = lambda request: Raw(
        {"error": {"code": status}, "usage": {"prompt_tokens": 50, "completion_tokens": 990}}
    )
    strict = SCHEMA | {"additionalProperties": False}
    call = ask(ProviderBroker(read_entrants, journal=tmp_path), schema=strict).call
    spent = json.loads((tmp_path / "a.json").read_bytes())
    assert len(fake.requests) == tries
    assert call.cost == Decimal(spent["dollars"]) == tries * Decimal("0.01")


def test_a_try_that_is_lost_counts_on_top_of_one_that_was_billed(fake, assign):
    assign(max_tokens=1000)
    billed = {"error": {"code": 502}, "usage": {"prompt_tokens": 100, "completion_tokens": 900}}
    fake.reply = lambda request: Raw(billed) if len(fake.requests) == 1 else DROP
    assert ask(ProviderBroker(read_entrants)).call.output_tokens == 1900


@pytest.mark.parametrize("stop", ["network_error", "content_filter: RECITATION", "sensitive", "repetition", "ERROR"])
def test_a_reply_that_the_server_broke_off_reaches_no_machine(fake, assign, stop):
    assign()
    draft = '{"action": "buy", "fraction": 1}'
    fake.reply = lambda request: Raw({"choices": [{"message": {"content": draft}, "finish_reason": stop}]})
    assert ask(ProviderBroker(read_entrants)).text is None


@pytest.mark.parametrize(
    ("extra", "is_secret"),
    [
        ({"fallbacks": [{"api_key": "x"}]}, True),
        ({"auth": {"accessToken": "x"}}, True),
        ({"stop": ["key"], "top_k": 5, "monkey": 1, "minTokens": 1}, False),
    ],
)
def test_a_secret_is_found_anywhere_in_a_providers_own_fields(extra, is_secret):
    assert client.holds_secret(extra) == is_secret


def test_thinking_counts_in_the_estimate_of_a_reply_with_no_usage(fake, assign):
    assign()
    fake.reply = lambda request: Raw({"choices": [{"message": {"content": "No.", "reasoning": "x" * 2997}}]})
    assert ask(ProviderBroker(read_entrants)).call.output_tokens == 1000


def test_resuming_does_not_renew_the_days_budget(fake, assign, tmp_path):
    assign(daily_calls=3)
    for hours in (2, 5):
        with closing(JournalBroker(tmp_path / "answers", ProviderBroker(read_entrants))) as broker:
            errors = [ask(broker, hour=START + hour * HOUR).error for hour in range(hours)]
    assert errors == [None] * 3 + ["today's budget of calls is spent"] * 2
    assert len(fake.requests) == 3
