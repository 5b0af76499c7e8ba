import io
import json
import zipfile
from base64 import b64decode
from decimal import Decimal
from hashlib import sha256

import pytest

from app.ledger.store import Store
from app.rules.entries import Answer, Fill, Reading, WriteOff
from app.web.caching import IMMUTABLE
from tests.support.exports import season_files
from tests.support.site import LONG_NAME

SEASON = "/api/seasons/1"


def every(client, path, **parameters):
    items, cursor = [], 0
    while cursor is not None:
        page = client.get(SEASON + path, params={"cursor": cursor, "limit": 97, **parameters}).json()
        items, cursor = items + page["items"], page["next"]
    return items


@pytest.mark.parametrize("moment", ["playing", "closed"])
def test_standings_diary_and_downloads_are_the_exports_own_bytes(clients, moments, moment):
    client = clients[moment]
    with Store.open(moments[moment].home) as store:
        files = season_files(store, 1)
    for name in ("standings", "diary"):
        assert client.get(f"{SEASON}/{name}", headers={"Accept-Language": "es"}).content == files[f"{name}.json"]
    downloads = client.get(f"{SEASON}/downloads").json()
    archive = zipfile.ZipFile(io.BytesIO(client.get(downloads["archive"]["url"]).content))
    assert {name: archive.read(name) for name in archive.namelist()} == files
    served = {file["name"]: client.get(file["url"]).content for file in downloads["files"]}
    assert served == {name: data for name, data in files.items() if not name.startswith(("blobs/", "league-"))}


def test_the_diary_is_spanish_only_when_asked(playing):
    assert playing.get(f"{SEASON}/diary?lang=es").json()["days"][0]["line"].startswith("Día 1: ")
    assert playing.get(f"{SEASON}/diary/2").json() == playing.get(f"{SEASON}/diary").json()["days"][1]


def test_cursors_reach_every_entry_once(playing, moments):
    entries = moments["playing"].entries()
    assert [item["seq"] for item in every(playing, "/ledger")] == list(range(len(entries)))
    assert [item["seq"] for item in every(playing, "/readings")] == [e.seq for e in entries if isinstance(e, Reading)]
    answers = [entry for entry in entries if isinstance(entry, Answer)]
    assert [item["seq"] for item in every(playing, "/decisions")] == [answer.seq for answer in answers]
    seers = [answer.seq for answer in answers if answer.machine == "seer"]
    assert [item["seq"] for item in every(playing, "/decisions", machine="seer")] == seers
    fills = [entry.seq for entry in entries if isinstance(entry, Fill | WriteOff)]
    assert sorted(seq for trade in every(playing, "/trades") for seq in trade["fills"]) == fills


def test_trades_and_robots_add_up_to_the_final_values(closed):
    for row in closed.get(f"{SEASON}/standings").json()["machines"]:
        trades = every(closed, "/trades", machine=row["name"])
        robots = closed.get(f"{SEASON}/machines/{row['name']}/robots").json()["robots"]
        assert len(trades) == row["closed_trades"]
        assert 500 + sum(Decimal(trade["result"]) for trade in trades) == Decimal(row["exact_value"])
        assert sum(Decimal(robot["value"]) for robot in robots) == Decimal(row["exact_value"])
        assert sum(robot["died_at"] is not None for robot in robots) == row["deaths"]
        assert sum(robot["born_at"] is not None for robot in robots) == row["births"]


def test_each_graduation_check_follows_from_its_own_figures(closed):
    graduation, verdicts = closed.get(f"{SEASON}/graduation").json(), set()
    for machine in graduation["machines"]:
        for check in machine["checks"]:
            if check["value"] is not None:
                value, threshold = Decimal(str(check["value"])), Decimal(str(check["threshold"]))
                assert check["passed"] == (value <= threshold if check["gate"] == "drawdown" else value >= threshold)
                verdicts.add(check["passed"])
        assert machine["graduated"] == all(check["passed"] for check in machine["checks"])
    assert verdicts == {True, False}


def test_a_model_costs_the_sum_of_its_calls(playing, moments):
    calls = sum(len(entry.calls) for entry in moments["playing"].entries() if isinstance(entry, Answer))
    machine = playing.get(f"{SEASON}/machines/{LONG_NAME}").json()
    assert (machine["model_calls"], Decimal(machine["model_cost"])) == (calls, calls * Decimal("0.0125"))
    assert calls > 90


def root_from(proof):
    """RFC 9162, section 2.1.3.2."""
    digest, index, last = sha256(b"\0" + proof["entry"].encode()).digest(), proof["index"], proof["size"] - 1
    for sibling in map(b64decode, proof["hashes"]):
        if index & 1 or index == last:
            digest = sha256(b"\1" + sibling + digest).digest()
            while index and not index & 1:
                index, last = index >> 1, last >> 1
        else:
            digest = sha256(b"\1" + digest + sibling).digest()
        index, last = index >> 1, last >> 1
    return digest


def test_a_receipt_follows_each_fill_from_its_candle_to_the_signed_root(closed, monkeypatch):
    monkeypatch.setattr("app.web.trades.receipts.FILLS_A_RECEIPT", 4)
    longest = max(every(closed, "/trades"), key=lambda trade: len(trade["fills"]))
    seen, seq = [], longest["seq"]
    while seq is not None:
        receipt = closed.get(f"{SEASON}/trades/{seq}").json()
        for item in receipt["fills"]:
            fill = item["fill"]
            seen.append(fill)
            assert json.loads(item["proof"]["entry"]) == fill
            assert root_from(item["proof"]) == b64decode(receipt["checkpoint"].split("\n")[2])
            assert fill["price"] == item["quote"]["ask" if fill["side"] == "buy" else "bid"]
            assert item["decision"]["reason"] == fill["reason"]
            assert item["seal"]["hour"] == fill["hour"] and item["seal"]["at"] < fill["time"]
        seq = receipt["next"]
    assert [fill["seq"] for fill in seen] == longest["fills"]
    assert len(seen) > 8


def test_the_list_of_seasons_at_each_moment(clients):
    lists = {name: client.get("/api/seasons").json() for name, client in clients.items()}
    assert lists["empty"] == {"seasons": [], "all_time": [], "upcoming": None}
    assert (lists["announced"]["seasons"], lists["announced"]["upcoming"]["start"]) == ([], "2025-01-01T00:00:00Z")
    assert [season["state"] for season in lists["playing"]["seasons"]] == ["running"]
    assert (lists["playing"]["all_time"], lists["playing"]["upcoming"]) == ([], None)
    assert [season["state"] for season in lists["closed"]["seasons"]] == ["closed"]
    assert [row["points"] for row in lists["closed"]["all_time"]] == [10, 7, 5, 3, 1]
    assert lists["closed"]["upcoming"]["season"] == 2


@pytest.mark.parametrize(
    ("path", "status", "word"),
    [
        ("/api/seasons/2/standings", 404, "season"),
        ("/api/seasons/0/standings", 422, "season"),
        ("/api/seasons/one/diary", 422, "season"),
        (f"/api/seasons/{10**30}/diary", 422, "season"),
        (f"{SEASON}/diary?lang=fr", 422, "lang"),
        (f"{SEASON}/diary/5", 404, "not closed"),
        (f"{SEASON}/ledger?cursor=-1", 422, "cursor"),
        (f"{SEASON}/ledger?cursor=abc", 422, "cursor"),
        (f"{SEASON}/ledger?cursor=99999999", 400, "past the end"),
        (f"{SEASON}/readings?limit=1001", 422, "1000"),
        (f"{SEASON}/decisions?machine=%00", 404, "machine"),
        (f"{SEASON}/machines/nobody/robots", 404, "machine"),
        (f"{SEASON}/trades/0", 404, "trade"),
        (f"{SEASON}/downloads/live.pem", 422, "name"),
        ("/api/nothing", 404, "nothing"),
        ("/static/site/..%2F..%2Fsettings.py", 404, "file"),
    ],
)
def test_a_bad_request_gets_the_one_error_shape(playing, path, status, word):
    reply = playing.get(path)
    assert reply.status_code == status
    assert set(reply.json()["error"]) == {"status", "code", "message"}
    assert reply.json()["error"]["status"] == status and word in reply.json()["error"]["message"]


def test_only_what_is_closed_is_immutable(playing, closed):
    def lasting(client, path):
        return client.get(SEASON + path).headers["cache-control"] == IMMUTABLE

    for path in ("", "/standings", "/diary", "/graduation", "/machines", "/archive", "/readings?limit=1000"):
        assert (lasting(playing, path), lasting(closed, path)) == (False, True), path
    assert lasting(playing, "/diary/1") and lasting(playing, "/ledger?limit=10")


@pytest.mark.parametrize("path", ["/", f"{SEASON}/standings", f"{SEASON}/archive", "/static/site/site.css"])
def test_etags_and_head(playing, path):
    first = playing.get(path)
    for _ in range(2):
        again = playing.get(path, headers={"If-None-Match": first.headers["etag"]})
        assert (again.status_code, again.content) == (304, b"")
    assert playing.get(path, headers={"If-None-Match": '"other"'}).content == first.content
    assert playing.head(path).headers["etag"] == first.headers["etag"]


def test_compression_is_for_those_who_accept_it(playing):
    for accepted, expected in (("gzip, br", "gzip"), ("identity", None), ("gzip;q=0", None), ("gzip;q=0.5", "gzip")):
        assert playing.get("/", headers={"Accept-Encoding": accepted}).headers.get("content-encoding") == expected


def test_cors_is_for_public_reads_alone(playing):
    def allowed(method, path, **headers):
        reply = playing.request(method, path, headers={"Origin": "https://example.com", **headers})
        return reply.headers.get("access-control-allow-origin") == "*"

    assert allowed("GET", f"{SEASON}/standings") and allowed("GET", "/api/seasons/9")
    assert allowed("OPTIONS", SEASON, **{"Access-Control-Request-Method": "GET"})
    assert not allowed("OPTIONS", "/api/log/1/cosignatures", **{"Access-Control-Request-Method": "POST"})
    assert not allowed("POST", "/api/log/1/cosignatures")
    for path in ("/owner", "/api/owner", "/api/owner/status"):
        assert not allowed("GET", path) and not allowed("OPTIONS", path, **{"Access-Control-Request-Method": "GET"})
        assert playing.get(path).headers["cache-control"] == "no-store"
