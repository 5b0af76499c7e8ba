import json
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from uuid import uuid4

import psycopg
import pytest
from fastapi.testclient import TestClient

from app.installation.home import Home
from app.ledger import cosignatures
from app.ledger.blobs import Blob
from app.ledger.store import Store
from app.rules.book import HOUR
from app.system.errors import BadInput
from app.web.application import create_app
from app.web.log import routes
from league_verify.notes import open_checkpoint, parse_key
from league_verify.tree import is_consistent, leaf_hash
from tests.support.exports import season_files
from tests.support.log_site import Cosigner, steady_game
from tests.support.seasons import START
from tests.support.vectors import is_included

ANA, BEA, STRANGER = Cosigner(), Cosigner("bea", b"b" * 32), Cosigner("stranger", b"s" * 32)


@pytest.fixture
def store(any_home, monkeypatch):
    """Three hours are public, and one more entry is not."""
    monkeypatch.setenv("LEAGUE_WITNESSES", f"{ANA.key}, {BEA.key}")
    steady_game().live(any_home, START + 2.5 * HOUR)
    with Store.open(any_home) as opened:
        opened.append(1, opened.size(1), [b'{"secret":1}'])
        yield opened


@pytest.fixture
def client(store, any_home):
    with TestClient(create_app(any_home)) as opened:
        yield opened


def cosign(client, note, line):
    return client.post("/api/log/1/cosignatures", content=note + line)


def test_a_stranger_can_check_every_entry_and_checkpoint(client, store):
    index = client.get("/api/log").json()
    size, origin = store.size(1) - 1, index["league"] + "/1"
    key = parse_key(index["key"]).named(origin)
    assert index["seasons"] == [{"season": 1, "origin": origin, "mode": "live", "size": size, "key": str(key)}]
    assert index["witnesses"] == [ANA.key, BEA.key]
    latest = open_checkpoint(client.get("/api/log/1/checkpoint").content, key)
    exported = client.get(f"/api/log/1/entries?start=0&end={size}").content
    assert exported == b"".join(line + b"\n" for line in store.lines(1, 0, size))
    for seq, line in enumerate(exported.splitlines()):
        proof = client.get(f"/api/log/1/proof/inclusion?index={seq}&size={size}").json()
        assert is_included(leaf_hash(line), seq, size, [*map(b64decode, proof["hashes"])], latest.root)
    rows = [json.loads(line) for line in client.get("/api/log/1/checkpoints?after=0").content.splitlines()]
    assert len(rows) == 6
    for row in rows:
        assert client.get(f"/api/log/1/checkpoint?size={row['size']}").text == row["note"]
        old = open_checkpoint(row["note"], key)
        proof = client.get(f"/api/log/1/proof/consistency?old={old.size}&new={size}").json()
        assert is_consistent(old.size, old.root, size, latest.root, [*map(b64decode, proof["hashes"])])
    assert client.get(f"/api/log/1/checkpoints?after={size}").content == b""


def test_what_is_not_public_or_makes_no_sense_is_refused(client, store):
    beyond = store.size(1)
    for path in [
        f"1/entries?start=0&end={beyond}",
        f"1/entries?start={beyond - 1}&end={beyond}",
        f"1/proof/inclusion?index=0&size={beyond}",
        f"1/proof/consistency?old=1&new={beyond}",
        f"1/checkpoint?size={beyond}",
        f"1/checkpoint?size={2**53 - 1}",
        "1/checkpoint?size=0",
        "2/checkpoint",
        "2/checkpoints",
        f"{2**31 - 1}/cosignatures",
    ]:
        reply = client.get(f"/api/log/{path}")
        assert (reply.status_code, reply.headers["cache-control"]) == (404, "no-store"), path
    paths = ["1/entries?start=2&end=1", "1/entries?start=0&end=5001", "1/proof/inclusion?index=1&size=1"]
    paths += ["1/proof/consistency?old=2&new=1", "1/entries", "blobs/%00", "blobs/" + "A" * 64]
    for bad in (-1, 2**63, "9" * 5000, "x", "%00", "1e3"):
        paths += [f"{bad}/checkpoint", f"1/checkpoint?size={bad}", f"1/checkpoints?after={bad}"]
        paths += [f"1/cosignatures?after={bad}", f"1/entries?start={bad}&end={bad}"]
        paths += [f"1/proof/inclusion?index=0&size={bad}", f"1/proof/consistency?old=0&new={bad}"]
    for path in paths:
        assert client.get(f"/api/log/{path}").status_code in (400, 422), path[:60]


def test_only_what_cannot_change_is_cached_for_ever(client, monkeypatch):
    def for_ever(path):
        return "immutable" in client.get(f"/api/log{path}").raise_for_status().headers["cache-control"]

    assert all(map(for_ever, ["/1/entries?start=0&end=2", "/1/proof/inclusion?index=0&size=2"]))
    assert for_ever("/1/proof/consistency?old=1&new=2")
    assert not any(map(for_ever, ["", "/1/checkpoint", "/1/checkpoint?size=5", "/1/checkpoints", "/1/cosignatures"]))
    monkeypatch.setattr(routes, "MAX_CHECKPOINTS", 4)
    assert for_ever("/1/checkpoints")


def test_a_machines_code_is_never_served_and_its_words_are_never_a_page(client, store):
    code, words = Blob("snapshot", b"print()"), Blob("conversation", b"<html><script>alert(1)</script>")
    store.add_blobs([code, words])
    assert client.get(f"/api/log/blobs/{code.hash}").status_code == 404
    reply = client.get(f"/api/log/blobs/{words.hash}")
    assert (reply.content, reply.headers["content-type"]) == (words.data, "application/octet-stream")
    assert "nosniff" in reply.headers["x-content-type-options"]
    assert reply.headers["content-disposition"].startswith("attachment")


def test_the_key_is_public_before_the_first_hour(home):
    with TestClient(create_app(home)) as client:
        assert client.get("/api/log").json() == {"league": None, "key": None, "seasons": [], "witnesses": []}
        steady_game().live(home, START - HOUR / 4)
        announced = client.get("/api/log").json()
        assert parse_key(announced["key"]).name == announced["league"] and announced["seasons"] == []
        steady_game().live(home, START)
        assert client.get("/api/log").json()["key"] == announced["key"]


def test_cosignatures_are_kept_once_and_shown(client, store, monkeypatch):
    first, *_, last = store.checkpoints(1)
    for note, line in [(first.note, ANA.line(first.note)), (last.note, BEA.line(last.note, 1767229560))]:
        assert cosign(client, note, line).status_code == 200
    with ThreadPoolExecutor(4) as pool:
        again = pool.map(lambda _: cosign(client, last.note, STRANGER.line(last.note) + ANA.line(last.note)), range(4))
        assert [reply.json() for reply in again] == [{"size": last.size, "witnesses": [ANA.key]}] * 4
    assert cosign(client, last.note, ANA.line(last.note, 1767225999)).status_code == 200
    shown = client.get("/api/log/1/checkpoint").content
    assert shown == last.note + BEA.line(last.note, 1767229560) + ANA.line(last.note)
    assert client.get("/api/log/1/cosignatures").content == season_files(store, 1)["cosignatures.jsonl"]
    assert [(each.name, each.checkpoints, each.size, each.last) for each in cosignatures.cosigners(store, 1)] == [
        ("bea", 1, last.size, datetime(2026, 1, 1, 1, 6, tzinfo=UTC)),
        ("example.com/witness", 2, last.size, datetime(2026, 1, 1, 0, 6, tzinfo=UTC)),
    ]
    monkeypatch.setattr(routes, "MAX_CHECKPOINTS", 1)
    pages = [client.get(f"/api/log/1/cosignatures?after={size}").content for size in (0, first.size, last.size)]
    assert [page.count(b"\n") for page in pages] == [1, 2, 0]


def test_bad_cosignatures_are_refused_and_nothing_is_stored(client, store):
    first, *_, last = (each.note for each in store.checkpoints(1))
    origin, size, _, rest = last.split(b"\n", 3)
    forged = b"\n".join([origin, size, first.split(b"\n")[2], rest])
    for status, note, line in [
        (403, last, b""),
        (403, last, STRANGER.line(last)),
        (403, last, Cosigner(ANA.name, b"x" * 32).line(last)),
        (403, last, ANA.line(first)),
        (403, last, ANA.line(last)[:-9] + b"\n"),
        (403, last, ANA.line(last, 0)),
        (403, last, ANA.line(last, 2**64 - 1)),
        (409, forged, ANA.line(forged)),
        (409, b"a\n9999999999999999\nb\n\n", b""),
        (400, b"a\n" + b"9" * 5000 + b"\nb\n\n", b""),
        (400, b"", b""),
        (400, b"\xff\0", b"\n\n"),
        (413, last, ANA.line(last) * 200),
    ]:
        assert cosign(client, note, line).status_code == status, line
    assert cosignatures.cosigners(store, 1) == ()


def test_a_mistyped_witness_stops_the_site_as_it_starts(home, monkeypatch):
    many = " ".join(Cosigner(f"w{number}").key for number in range(16))
    for listed, words in [(f"{ANA.key},{BEA.key[:-1]}", "key 2"), ("x" + ANA.key, "key 1"), (many, "more than 15")]:
        monkeypatch.setenv("LEAGUE_WITNESSES", listed)
        with pytest.raises(BadInput, match=f"LEAGUE_WITNESSES.*{words}"), TestClient(create_app(home)):
            pass


@pytest.mark.full
def test_on_postgres_a_cosignature_needs_only_insert_and_never_the_writers_lock(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAGUE_WITNESSES", ANA.key)
    home, role = Home(tmp_path, cluster.new_database()), f"web_{uuid4().hex}"
    steady_game().live(home, START)
    with psycopg.connect(home.database_url, autocommit=True) as owner, Store.open(home) as store:
        owner.execute(f"CREATE ROLE {role} LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
        note = store.checkpoint(1).note
        with TestClient(create_app(Home(tmp_path, home.database_url.replace("postgres@", f"{role}@")))) as client:
            assert cosign(client, note, ANA.line(note)).status_code == 503
            owner.execute(f"GRANT INSERT ON cosignatures TO {role}")
            with store.database.writing():
                assert cosign(client, note, ANA.line(note)).status_code == 200
        assert [each.key for each in cosignatures.cosigners(store, 1)] == [ANA.key]
