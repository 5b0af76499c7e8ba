"""The owner's page and API, over real sockets, with and without a proxy."""

import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from app.installation.home import Home
from app.ledger.store import Store
from app.mirror.service import Service
from app.operations.processes.secrets import environment_for
from tests.support.browser import served
from tests.support.commands import LEAGUE, environment
from tests.support.mirrors import PIN, Scenario, hash_of


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("site") / ("deep-" * 30))  # too long for a socket's address
    with served(home) as url, httpx.Client(base_url=url, timeout=120) as client:
        yield home, client


@pytest.fixture
def web(site, venue):
    home, client = site
    for path in (home.path / "mirror").glob("*"):
        path.unlink()
    scenario = Scenario(home, venue).rehearse()
    scenario.ledger.publish = lambda changes: None
    client.cookies.clear()
    scenario.client, scenario.bearer = client, {"Authorization": f"Bearer {scenario.token}"}
    with Service(scenario.mirror).listening(scenario.world.files.socket):
        yield scenario


@contextmanager
def proxy(target, added, keep_host):
    """A reverse proxy on loopback, as nginx or Caddy would be."""

    class Forward(BaseHTTPRequestHandler):
        def do_POST(self):
            headers = {name: value for name, value in self.headers.items() if keep_host or name != "Host"} | added
            body = self.rfile.read(int(self.headers["Content-Length"]))
            reply = httpx.post(f"{str(target).rstrip('/')}{self.path}", headers=headers, content=body, timeout=120)
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def code_of(reply):
    return reply.status_code, reply.json()["error"]["code"]


def paired_form(web):
    reply = web.client.post("/owner/pair", data={"code": web.owner.access.invite("phone")})
    assert reply.status_code == 303 and "HttpOnly" in reply.headers["set-cookie"]
    return {
        "key": re.search(r'name="key" value="(\w+)"', web.client.get("/owner").text)[1],
        "action": "kill",
        "pin": PIN,
    }


def test_the_api_pairs_signs_reports_and_switches_off(web):
    client = web.client
    token = client.post("/api/owner/pair", json={"code": web.owner.access.invite("script")}).json()["token"]
    bearer = {"Authorization": f"Bearer {token}"}
    assert client.get("/api/owner/review", headers=bearer).json()["obstacles"] == []
    signature = {"pin": PIN, "machine": "ace", "hash": hash_of("ace"), "capital": "1000", "key_is_restricted": True}
    assert client.post("/api/owner/approve", headers=bearer, json=signature).json()["state"] == "live"
    web.copy("buy", 100)
    status = client.get("/api/owner/status", headers=bearer)
    assert status.json()["books"]["live"]["capital"] == "1000.00" and status.headers["cache-control"] == "no-store"
    assert web.venue.orders[0]["order_id"] in client.get("/api/owner/fills.csv", headers=bearer).text
    assert client.post("/api/owner/kill", headers=bearer, json={"pin": PIN}).json()["state"] == "off"


def test_the_api_takes_the_requests_of_the_first_release_and_gives_its_fields(web):
    def post(action, **body):
        return web.client.post(f"/api/owner/{action}", headers=web.bearer, json={"pin": PIN} | body).json()

    def lacking(reply, names):
        return set(names.split()) - set(reply)

    review = web.client.get("/api/owner/review", headers=web.bearer).json()
    assert not lacking(review, "season champion gates isolation coverage expired_orders verified findings profit")
    assert not lacking(review, "paper_fee account_fee profit_at_account_fee obstacles")
    assert (
        post("approve", machine="ace", hash=hash_of("ace"), capital="1000", key_is_restricted=True)["state"] == "live"
    )
    web.copy("buy", 100)
    status = post("kill", keep=True)
    web.tick()
    assert (status["state"], status["sales_owed"]) == ("off", 0) and web.venue.balances["BTC"] > 0
    assert not lacking(status, "cause since machine hash champion rehearsed_hours rehearsal_hours open_orders")
    assert not lacking(status, "holds_coins running demo_pin machines warnings problems")
    book = status["books"]["live"]
    assert not lacking(book, "machine capital value result cash holdings")
    assert not lacking(book["report"], "fills traded median_delay_seconds longest_delay_seconds slippage fees")
    assert not lacking(book["report"], "paper_fees dropped notes")
    for body, machine, capital in (({}, "ace", "500.00"), ({"machine": "bob", "capital": "250"}, "bob", "250.00")):
        rehearsal = post("rehearse", **body)["books"]["rehearsal"]
        assert (rehearsal["machine"], rehearsal["capital"]) == (machine, capital)


def test_a_locked_out_program_is_given_the_command_for_what_it_asked(web):
    def message(pin, keep):
        reply = web.client.post("/api/owner/kill", headers=web.bearer, json={"pin": pin, "keep": keep})
        return reply.json()["error"]["message"]

    assert [message(guess * 6, True) for guess in "1234"][-1].endswith("league mirror kill --keep")
    assert message(PIN, False).endswith("league mirror kill")


def test_without_a_token_nothing_is_shown_and_no_try_is_counted(web):
    for path in ("status", "review", "fills.csv"):
        assert code_of(web.client.get(f"/api/owner/{path}", headers={"Authorization": "Bearer x"})) == (
            401,
            "not_paired",
        )
    for path in ("/owner", "/owner/fills.csv"):
        assert web.client.get(path).status_code == 401
    for _ in range(4):
        assert code_of(web.client.post("/api/owner/kill", json={"pin": "000000"})) == (401, "not_paired")
    tries = [web.client.post("/api/owner/kill", headers=web.bearer, json={"pin": "000000"}) for _ in range(4)]
    assert [reply.status_code for reply in tries] == [403, 403, 403, 429] and tries[-1].headers["retry-after"] == "30"


def test_a_bad_body_is_refused_and_never_echoed(web):
    for body in (b"", b"[]", b"\xff", b'{"pin": 493817}', b'{"pin": "493817", "kep": true}', b" " * 5000, b"[" * 4000):
        reply = web.client.post("/api/owner/kill", headers=web.bearer, content=body)
        assert code_of(reply) == (400, "bad_request") and PIN not in reply.text


def test_a_form_from_another_site_is_refused_though_it_has_the_cookie_and_the_pin(web):
    form = paired_form(web)
    for changes, headers in [
        ({"key": ""}, {}),
        ({}, {"Sec-Fetch-Site": "cross-site"}),
        ({}, {"Sec-Fetch-Site": "same-site"}),
        ({}, {"Origin": "http://localhost:1"}),
        ({}, {"Origin": "null"}),
    ]:
        assert web.client.post("/owner", data=form | changes, headers=headers).status_code == 403
    assert web.client.post("/api/owner/kill", json={"pin": PIN}).status_code == 401  # the cookie is not for the API
    assert web.ask("status").state == "rehearsal"
    wrong = web.client.post("/owner", data=form | {"pin": "918273", "keep": "yes"}, headers={"Accept-Language": "es"})
    assert "Ese PIN no es correcto" in wrong.text and 'value="yes" checked' in wrong.text and "918273" not in wrong.text
    assert web.client.cookies["owner"] not in wrong.text
    assert web.client.post("/owner", data=form).status_code == 303 and web.ask("status").state == "off"


@pytest.mark.parametrize(
    ("added", "keep_host", "sent", "allowed"),
    [
        ({"X-Forwarded-For": "203.0.113.9", "X-Forwarded-Proto": "https"}, True, {}, True),
        ({"X-Forwarded-For": "203.0.113.9", "X-Forwarded-Proto": "http"}, True, {}, False),
        ({"X-Forwarded-For": "127.0.0.1"}, False, {}, False),
        ({}, True, {}, False),
        ({}, False, {"Origin": "http://league.example", "Sec-Fetch-Site": "same-origin"}, False),
    ],
)
def test_behind_a_proxy_a_pin_is_taken_only_over_https(web, added, keep_host, sent, allowed):
    with proxy(web.client.base_url, added, keep_host) as url:
        headers = web.bearer | {"Host": "league.example"} | sent
        reply = web.client.post(f"{url}/api/owner/kill", headers=headers, json={"pin": PIN})
    assert reply.status_code == 200 if allowed else code_of(reply) == (403, "plain_http")
    assert web.ask("status").state == ("off" if allowed else "rehearsal")


def test_a_caller_that_is_no_trusted_proxy_cannot_claim_https(web):
    with httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.2"), base_url=web.client.base_url) as other:
        reply = other.post("/api/owner/kill", headers=web.bearer | {"X-Forwarded-Proto": "https"}, json={"pin": PIN})
    assert code_of(reply) == (403, "plain_http")


def test_the_switch_does_not_wait_for_a_turn_that_is_stuck(web):
    with web.mirror.lock:
        assert web.client.post("/api/owner/kill", headers=web.bearer, json={"pin": PIN}).json()["state"] == "off"
        assert web.client.get("/api/owner/review", headers=web.bearer).status_code == 200


def test_with_the_mirror_down_the_page_says_what_still_works(site):
    reply = site[1].get("/owner")
    assert reply.status_code == 503 and "league mirror kill" in reply.text


@pytest.mark.full
def test_a_remote_proxy_that_is_named_in_the_settings_file_is_trusted(scenario, tmp_path, monkeypatch):
    (tmp_path / "league.env").write_text("FORWARDED_ALLOW_IPS=127.0.0.2\n")
    monkeypatch.setenv("LEAGUE_ENV_FILE", str(tmp_path / "league.env"))
    assert environment_for("site", scenario.home)["FORWARDED_ALLOW_IPS"] == "127.0.0.2"
    Store.open(scenario.home).close()
    command = [*LEAGUE, "serve", "--home", scenario.home.path, "--port", "0"]
    settings = environment(LEAGUE_ENV_FILE=tmp_path / "league.env")
    with (
        Service(scenario.mirror).listening(scenario.world.files.socket),
        subprocess.Popen(command, env=settings, stderr=subprocess.PIPE, text=True) as site,
        httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.2"), timeout=120) as remote,
    ):
        try:
            url = next(word for line in site.stderr for word in line.split() if word.startswith("http://"))
            headers = {"Authorization": f"Bearer {scenario.token}", "X-Forwarded-Proto": "https"}
            assert remote.post(f"{url}/api/owner/kill", headers=headers, json={"pin": PIN}).json()["state"] == "off"
        finally:
            site.terminate()
