"""Sites that lie, and leagues that sign what they should not."""

import json
import signal
import subprocess

import pytest

from app.ledger.league import League
from app.system.errors import BadInput
from app.witness import remote
from app.witness.alarm import NoUsableAnswer
from app.witness.folder import own_folder
from tests.support import commands
from tests.support.authority import LocalAuthority
from tests.support.postgres import free_port
from tests.support.watched import at

HOUR = "2025-01-01T01:00:00Z"
BUY, SELL = ({"robot": "g1", "action": action} for action in ("buy", "sell"))
SEAL, QUOTES = {"kind": "seal"}, {"kind": "quotes", "quotes": {"BTC-USD": {"time": "2025-01-01T01:10:00Z"}}}
FILL = {"kind": "fill", "machine": "busy", "robot": "g1", "side": "buy", "forced": None}


def answer(*decisions, machine="busy"):
    return {"kind": "answer", "machine": machine, "decisions": decisions}


IDLE = answer(machine="idle")


def sign(league, entries, season=1):
    lines = [each if isinstance(each, bytes) else json.dumps({"hour": HOUR} | each).encode() for each in entries]
    with League.open(league.home, "live") as own:
        own.store.append(season, own.store.size(season), lines)
        own.log(season).publish()


def on(suffix, change):
    return lambda path, query, status, body: (200, change(body)) if path.endswith(suffix) else None


@pytest.fixture
def witness(league):
    league.play(at(0, 30))
    made = league.witness()
    made.visit()
    return made


@pytest.mark.parametrize(
    ("kind", "entries"),
    [
        ("bad_seal", [answer(BUY), answer(SELL)]),
        ("bad_seal", [answer(BUY, SELL)]),
        ("bad_seal", [IDLE, SEAL]),
        ("bad_seal", [answer(BUY), IDLE, SEAL, SEAL]),
        ("bad_seal", [answer(BUY), IDLE, QUOTES, SEAL]),
        ("bad_seal", [answer(BUY), IDLE, SEAL, answer(SELL)]),
        ("bad_seal", [answer(SELL), IDLE, SEAL, QUOTES, FILL]),
        ("bad_seal", [answer(BUY), IDLE, SEAL, QUOTES, FILL, FILL]),
        ("bad_seal", [answer(BUY), QUOTES, FILL]),
        ("bad_entry", [IDLE, {"kind": "gap", "hour": "2025-01-01T00:00:00Z"}]),
        ("bad_entry", [{"kind": "season_stop"}, IDLE]),
        ("bad_entry", [{"kind": "stamp", "token": "../../witness.json"}]),
        ("bad_entry", [b'{"x":' + b"[" * 100_000]),
        ("bad_entry", [b'{"kind":"\xff"}']),
    ],
)
def test_what_a_seal_must_not_hold_is_caught_at_its_entry(league, witness, kind, entries):
    size = witness.summary()[0].size
    sign(league, entries)
    assert league.alarm(witness, kind)[0].startswith(f"Entry {size + len(entries) - 1} of season 1 ")


@pytest.mark.parametrize("previous", ["none", "unsigned", "not ended"])
def test_a_new_season_must_follow_on(league, witness, previous):
    opening = json.loads((league.folder / "ana/1/ledger.jsonl").read_bytes().split(b"\n")[0])
    note = "a note\n" if previous == "unsigned" else (league.folder / "ana/1/checkpoint").read_text()
    link = None if previous == "none" else {"season": 1, "checkpoint": note, "ending": "closed"}
    with League.open(league.home, "live") as own:
        key = own.signer.verifier_key(own.origin(2))
    sign(league, [opening | {"season": 2, "key": key, "previous": link}], season=2)
    league.alarm(witness, "broken_link")


def test_nonsense_is_silence_and_leaves_the_record_whole(league, witness, monkeypatch):
    league.play(at(1, 30))
    monkeypatch.setattr(remote, "MAX_PAGE_BYTES", 100_000)
    before = (league.folder / "ana/1/ledger.jsonl").read_bytes()
    for words, alter in [
        ("not a league's list", on("/log", lambda body: b"<html>Sign in to the wifi</html>")),
        ("not a league's list", on("/log", lambda body: b'{"x":' + b"[" * 100_000)),
        ("not a league's list", on("/log", lambda body: body.replace(b'"season":1', b'"season":-1'))),
        ("more than 1,048,576 bytes", on("/log", lambda body: b" " * 2_000_000)),
        ("no redirect", lambda *_: (302, b"")),
        ("does not open", on("/checkpoint", lambda body: body.replace(b"/1\n", b"/1\n1"))),
        ("did not send entries", on("/entries", lambda body: body[:-1])),
        ("did not send entries", on("/entries", lambda body: body + b"{}\n")),
        ("more than 100,000 bytes", on("/entries", lambda body: b"x" * 200_000)),
        ("does not list", on("/checkpoints", lambda body: b"")),
        ("out of order", on("/checkpoints", lambda body: body + body)),
    ]:
        league.site.alter = alter
        with pytest.raises(NoUsableAnswer, match=words):
            witness.visit()
        assert (league.folder / "ana/1/ledger.jsonl").read_bytes() == before
    league.site.alter = None
    witness.visit()
    assert witness.summary()[0].seals == 2


def test_large_entries_are_fetched_in_smaller_pages_up_to_a_limit(league, witness, monkeypatch):
    sign(league, [{"kind": "gap", "cause": "x" * 1000}] * 20)
    monkeypatch.setattr(remote, "MAX_PAGE_BYTES", 5000)
    with monkeypatch.context() as patch, pytest.raises(NoUsableAnswer, match="than a witness keeps"):
        patch.setattr("app.witness.follow.MAX_SEASON_BYTES", 15_000)
        witness.visit()
    witness.visit()
    assert (league.folder / "ana/1/ledger.jsonl").read_text().count("x" * 1000) == 20


@pytest.mark.parametrize("size", [2**62, 12])
def test_a_checkpoint_shown_once_with_nothing_behind_it_is_remembered(league, witness, size):
    with League.open(league.home, "live") as own:
        forged = own.signer.sign(own.origin(1), size, bytes(32)).note
    league.site.alter = on("/checkpoint", lambda body: forged)
    with pytest.raises(NoUsableAnswer):
        witness.visit()
    league.site.alter = None
    league.play(at(1, 30))
    assert json.dumps(size) in (league.folder / "ana/1/seen.jsonl").read_text().splitlines()[-1]
    if size == 12:
        assert forged in league.alarm(league.witness(), "fork")[1].values()


def test_a_failed_proof_is_settled_by_the_entries(league, witness):
    wrong_proof = on("/consistency", lambda body: b'{"hashes":[]}')
    league.play(at(1, 30))
    league.site.alter = wrong_proof
    witness.visit()
    assert "proof was wrong" in league.said[-2]
    league.play(at(2, 30))
    league.site.alter = lambda path, *rest: (500, b"") if path.endswith("/entries") else wrong_proof(path, *rest)
    league.alarm(witness, "unbacked")


def test_altered_entries_are_an_alarm_unless_a_second_download_is_right(league, witness):
    league.play(at(1, 30))
    altered = on("/entries", lambda body: body.replace(b"habit", b"HABIT"))
    league.site.alter = lambda path, query, *rest: None if "start=0" in query else altered(path, query, *rest)
    with pytest.raises(NoUsableAnswer, match="garbled"):
        witness.visit()
    league.site.alter = altered
    assert b"HABIT" in league.alarm(witness, "unbacked")[1]["shown.entries.jsonl"]


def test_a_wrong_blob_is_not_kept_and_is_asked_for_again(league):
    with LocalAuthority(league.folder / "tsa") as tsa:
        league.play(at(0, 30), tsa=tsa)
    league.site.alter = lambda path, *_: (200, b"wrong") if "/blobs/" in path else None
    witness = league.witness()
    witness.visit()
    assert witness.summary()[0].missing_blobs == 1 and not (league.folder / "ana/1/blobs").exists()
    league.site.alter = None
    witness.visit()
    assert witness.summary()[0].missing_blobs == 0


def test_a_folder_has_one_witness_and_nobody_elses_files(tmp_path):
    with own_folder(tmp_path), pytest.raises(BadInput, match="Another witness"), own_folder(tmp_path):
        pass
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(BadInput, match="holds other files"), own_folder(tmp_path):
        pass
    (tmp_path / "witness.json").write_text('{"format": 2}')
    with pytest.raises(BadInput, match="newer release"), own_folder(tmp_path):
        pass


@pytest.mark.full
def test_the_command(league):
    ana, bea, url = league.folder / "ana", league.folder / "bea", league.site.url
    league.play(at(0, 30))
    twin = league.twin()
    league.play(at(1, 30))
    report = commands.league_json("watch", f"{url}/verify?season=1", "--once", "--dir", ana, "--cosign", "ana")
    assert report["ok"] and report["seasons"][0]["seals"] == 2
    assert not any(b"PRIVATE" in file.read_bytes() for file in ana.rglob("*") if file.is_file())

    league.play(at(1, 30), twin, "for Bea's eyes")
    league.site.show(twin)
    (key := league.folder / "key.txt").write_text(report["key"] + "\n")
    line = [*commands.LEAGUE, "watch", url, "--dir", bea, "--key", key, "--every", "1"]
    with subprocess.Popen(line, env=commands.environment(), stderr=subprocess.PIPE, text=True) as running:
        assert any("entries held" in said for said in running.stderr)
        running.send_signal(signal.SIGTERM)
        assert running.wait() == 0
    for arguments in (("--compare", ana, bea), (url, "--dir", ana)):
        done = commands.league("watch", *arguments, "--json")
        assert (done.returncode, json.loads(done.stdout)["alarm"]["kind"]) == (1, "fork")
        assert "two histories" in done.stderr

    nowhere = f"http://127.0.0.1:{free_port()}"
    commands.assert_refused(commands.league("watch", nowhere, "--once"), nowhere, "can't be reached")
    commands.assert_refused(commands.league("watch", "--compare", ana, ana / ".." / "ana"), "one folder")
    commands.assert_refused(commands.league("watch", "127.0.0.1"), "http://")
    commands.assert_refused(commands.league("watch", url, "--key", "x"), "--key")
    commands.assert_refused(commands.league("watch", url, "--dir", ana / "witness.json"), "can't be used")
