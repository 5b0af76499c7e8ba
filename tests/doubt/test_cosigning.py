"""The referee and its witnesses."""

import json
import shutil
import subprocess
import threading
from itertools import pairwise
from pathlib import Path

import httpx
import pytest

from app.installation.home import Home
from app.ledger.high_water import WouldFork
from app.ledger.league_log import LeagueLog
from app.ledger.store import Store
from app.operations import doctor
from app.operations.processes.launch import Launch
from tests.support.commands import assert_refused, league
from tests.support.exports import export, verified
from tests.support.log_site import LogSite
from tests.support.needs import need, need_program
from tests.support.operations import wait_for
from tests.support.witnesses import WitnessKey, write_policy

GO_LIBRARY = Path("/usr/share/gocode")


@pytest.mark.full
def test_three_witnesses_fail_in_turn_and_every_seal_is_witnessed(cosigned):
    def body(request):
        return request.split(b"\n\n")[1] + b"\n"

    troubles = [
        (lambda one: lambda request: (500, b""), "HTTP status 500"),
        (lambda one: lambda request: (200, b"<html>\xff</html>"), "without a cosignature"),
        (lambda one: lambda request: (409, b"<html></html>"), "409 without the size"),
        (lambda one: lambda request: (409, b"1\n"), "HTTP status 409"),
        (lambda one: lambda request: (404, b""), "league register"),
        (lambda one: lambda request: (403, b""), "does not know this league's log"),
        (lambda one: lambda request: (409, b""), "a fork"),
        (lambda one: lambda request: (422, b""), "does not continue"),
        (lambda one: lambda request: (200, b"x" * 200_000), "sent more than"),
        (lambda one: lambda request: (200, one.line(b"a\n1\n" + b"A" * 43 + b"=\n", 9).encode()), "is bad"),
        (lambda one: lambda request: (200, one.line(body(request), 0).encode()), "no time"),
        (lambda one: lambda request: (200, one.line(body(request), 2**40).encode()), "in the future"),
    ]
    for hour, (trouble, words) in enumerate(troubles):
        failing = cosigned.witnesses[hour % 3]
        failing.trouble = trouble(failing)
        cosigned.play(hour)
        assert list(cosigned.sending.report().problems) == [failing.name]
        assert words in cosigned.sending.report().problems[failing.name]
        failing.trouble = None
    cosigned.play(26)

    assert cosigned.alerts == []
    with LogSite(cosigned.home) as site:
        for source in (site.url, export(cosigned.home), cosigned.home.archives / "season-1.zip"):
            report = verified(source, season=1, policy=cosigned.policy)
            assert (report.doubt["policy"], report.doubt["seals"], report.doubt["seals_in_time"]) == ("reader", 24, 24)
            assert (report.doubt_details["origin"], report.doubt_details["ignored"]) == ("league", [])
            assert "unknown files" not in report.to_text()
        assert verified(site.url, policy=cosigned.policy).doubt["seals_in_time"] == 2
        assert verified(site.url).doubt["policy"] == "league"


def test_seals_that_no_quorum_saw_are_counted_and_alerted_once(cosigned):
    cosigned.play(0)
    for witness in cosigned.witnesses[1:]:
        witness.trouble = lambda request: (503, b"")
    cosigned.play(2)
    cosigned.witnesses[2].trouble = None
    cosigned.play(3)
    assert [title for title, _ in cosigned.alerts] == ["unwitnessed", "witnessed"]
    assert "2025-01-01T01:00:00Z" in cosigned.alerts[0][1] and "ben.example answered with" in cosigned.alerts[0][1]
    cosigned.start()
    cosigned.play(4)
    report = cosigned.sending.report()
    assert (report.seals, report.seals_unwitnessed, len(cosigned.alerts)) == (5, 2, 2)
    assert verified(export(cosigned.home), policy=cosigned.policy).doubt["seals_in_time"] == 3


def test_a_witness_that_hangs_delays_nothing(cosigned):
    cosigned.start()
    release = threading.Event()
    cosigned.witnesses[0].trouble = lambda request: release.wait() and None
    try:
        cosigned.play(0, 5, patience=0)
        wait_for(lambda: len(LeagueLog(cosigned.league.store).cosignatures(0, 1)) == 2)
        cosigned.play(2, patience=0)
        assert cosigned.live.season.covered_hours == 3 and len(cosigned.witnesses[0].requests) == 1
    finally:
        release.set()


def test_a_seal_is_sent_again_until_the_prices_come(cosigned):
    ana, refusals = cosigned.witnesses[0], [(503, b"")] * 3
    ana.trouble = lambda request: refusals and refusals.pop()
    cosigned.start(first_pause=0.001)
    cosigned.play(0, 5)
    wait_for(lambda: len(LeagueLog(cosigned.league.store).cosignatures(0, 1)) == 3)
    assert len(ana.requests) == 4
    cosigned.clock.sleep(600)
    assert next(cosigned.sending.pauses()) == 600


def test_a_witness_that_is_ahead_lets_the_hour_end_and_then_stops_the_signing(cosigned):
    cosigned.play(0)
    cosigned.witnesses[0].trouble = lambda request: (409, b"99\n")
    with pytest.raises(WouldFork, match=r"ana\.example holds more"):
        cosigned.play(3)
    assert cosigned.live.season.covered_hours == 2 and LeagueLog(cosigned.league.store).size() == 3
    assert [title for title, _ in cosigned.alerts] == ["witness_ahead"]

    cosigned.witnesses[0].trouble = lambda request: (503, b"")
    with pytest.raises(WouldFork):
        cosigned.start()
    write_policy(cosigned.policy, cosigned.witnesses[1:], log=cosigned.key)
    cosigned.play(2)
    assert verified(export(cosigned.home), policy=cosigned.policy).doubt["seals_in_time"] == 3


def test_a_home_put_back_from_an_image_signs_nothing(cosigned, tmp_path):
    cosigned.play(0)
    cosigned.stop()
    image = Home(shutil.copytree(cosigned.home.path, tmp_path / "image"))
    cosigned.play(1)
    cosigned.stop()
    cosigned.home, cosigned.second_copy = image, tmp_path / "another-copy"
    with pytest.raises(WouldFork, match="gone back in time"):
        cosigned.play(3)
    with Store.open(image) as store:
        assert len(store.checkpoints(1)) == LeagueLog(store).size() == 2


def test_the_doctor_tries_each_witness_even_before_the_first_hour(cosigned, monkeypatch):
    def findings():
        return [(each.check, each.result) for each in doctor._witnesses(Launch(home=cosigned.home))]

    assert findings() == [("witnesses", "warning")]
    monkeypatch.setenv("LEAGUE_WITNESS_POLICY", str(cosigned.policy))
    cosigned.witnesses[1].logs.clear()
    for hour in (-1, 0):
        cosigned.play(hour, 45)
        assert findings() == [
            ("witness ana.example", "ok"),
            ("witness ben.example", "failed"),
            ("witness cy.example", "ok"),
        ]


@pytest.mark.full
def test_the_lines_to_register_with(cosigned, tmp_path):
    assert_refused(league("register", "--home", cosigned.home.path, "--contact", "x"), "league run --start")
    cosigned.play(-1, 45)
    assert_refused(league("register", "--home", cosigned.home.path), "--contact")
    done = league("register", "--home", cosigned.home.path, "--contact", "ana (at) example.org")
    origin = str(cosigned.key).partition("+")[0]
    assert done.stdout == f"vkey {cosigned.key}\norigin {origin}\nqpd 720\ncontact ana (at) example.org\n"
    for words in (f"warning: the origin, {origin},", "participate@lists", "testing and staging only"):
        assert words in done.stderr
    policy = write_policy(tmp_path / "no-address", [WitnessKey("w")])
    assert_refused(league("run", "--home", tmp_path / "new", LEAGUE_WITNESS_POLICY=policy), "needs an address")


@pytest.mark.full
def test_go_accepts_the_notes_and_the_proofs(cosigned, tmp_path):
    need_program("go", "golang-go")
    need((GO_LIBRARY / "src/golang.org/x/mod/sumdb").is_dir(), "needs apt-get install golang-golang-x-mod-dev")
    cosigned.play(26)
    claims = []
    with LogSite(cosigned.home) as site, httpx.Client(base_url=site.url, trust_env=False) as client:
        index = client.get("/api/log").json()
        logs = [("/api/league-log", index["key"], [3, 17, 32, 49]), ("/api/log/1", index["seasons"][0]["key"], None)]
        for route, key, sizes in logs:
            if sizes:
                leaves = [json.loads(row)["body"] for row in client.get(f"{route}/leaves").text.splitlines()]
            else:
                sizes = [json.loads(row)["size"] for row in client.get(f"{route}/checkpoints").text.splitlines()][::9]
                leaves = client.get(f"{route}/entries?start=0&end={sizes[-1]}").text.splitlines()
            for old, new in pairwise(sizes):
                claims.append(
                    {
                        "Key": key,
                        "Old": client.get(f"{route}/checkpoint?size={old}").text,
                        "New": client.get(f"{route}/checkpoint?size={new}").text,
                        "Consistency": client.get(f"{route}/proof/consistency?old={old}&new={new}").json()["hashes"],
                        "Leaf": leaves[old],
                        "Inclusion": client.get(f"{route}/proof/inclusion?index={old}&size={new}").json()["hashes"],
                    }
                )
    wrong = [
        claims[0] | {"Leaf": "x"},
        claims[0] | {"Consistency": claims[1]["Consistency"]},
        claims[-1] | {"Key": index["key"]},
    ]
    settings = {"GO111MODULE": "off", "GOPATH": GO_LIBRARY, "GOCACHE": tmp_path / "cache", "CGO_ENABLED": "0"}
    done = subprocess.run(
        [shutil.which("go"), "run", Path(__file__).with_name("check_notes.go")],
        input=json.dumps(claims + wrong),
        env=settings,
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["ok"] * len(claims) + ["inclusion", "consistency", "note"], done.stderr
