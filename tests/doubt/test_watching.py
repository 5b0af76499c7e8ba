"""`league watch` and the league's log: following it, and cosigning it as a standard witness."""

import re
from base64 import b64encode
from contextlib import closing
from datetime import UTC, datetime

import httpx
import pytest

from app.ledger.checkpoints import Signer
from app.ledger.league_log import LeagueLog
from app.ledger.store import Store
from app.witness.cosigner import Cosigner
from app.witness.folder import Folder
from app.witness.server import WitnessServer
from league_verify.notes import open_cosignature
from tests.support.cosigned import CosignedLeague
from tests.support.exports import export, rows_of, verified
from tests.support.log_site import LogSite
from tests.support.operations import running
from tests.support.watched import Watched, at


@pytest.fixture
def league(tmp_path):
    with Watched(tmp_path) as watched:
        watched.play(at(1, 30))
        yield watched


def add_leaf(home, change):
    with Store.open(home) as store:
        log = LeagueLog(store)
        leaf = change([each.body for each in log.leaves()])
        log.append(log.size(), [leaf.encode()], Signer.load(home.key_file("live")))


def test_it_keeps_the_log_across_seasons_and_restarts(league):
    league.witness().visit()
    with (league.folder / "ana/league-log.jsonl").open("ab") as file:
        file.write(b'{"body":"cut sho')
    league.play(at(25, 30))
    league.witness().visit()
    assert rows_of(league.folder / "ana/league-log.jsonl") == rows_of(export(league.home, 2) / "league-log.jsonl")


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (lambda bodies: bodies[0].replace(bodies[0].split()[2], bodies[1].split()[2]), "fork"),
        (lambda bodies: bodies[0].replace("/1\n", "/01\n"), "bad_leaf"),
    ],
)
def test_a_leaf_of_another_history_is_an_alarm(league, change, kind):
    witness = league.witness()
    witness.visit()
    add_leaf(league.home, change)
    assert "shown.checkpoint" in league.alarm(witness, kind)[1]


@pytest.mark.parametrize(("more", "kind"), [(1, "fork"), (2, "rewrite")])
def test_two_logs_over_the_same_seasons_are_an_alarm(league, more, kind):
    twin = league.twin()
    add_leaf(league.home, lambda bodies: bodies[-1])
    witness = league.witness()
    witness.visit()
    for _ in range(more):
        add_leaf(twin, lambda bodies: bodies[0])
    league.site.show(twin)
    assert {"held.checkpoint", "shown.checkpoint"} <= league.alarm(witness, kind)[1].keys()


@pytest.mark.parametrize("answer", [(404, b"{}"), (200, b"<html>\n"), (200, b"")])
def test_a_site_that_withholds_the_log_still_has_its_seasons_followed(league, answer):
    league.site.alter = lambda path, *_: answer if path == "/api/league-log/leaves" else None
    witness = league.witness()
    witness.visit()
    assert witness.summary()[0].seals == 2 and "still being followed" in league.said[-1]


def test_serving_follows_the_protocol(league, tmp_path):
    watcher, cosigner = league.witness(), Cosigner.load_or_make("ana", tmp_path / "ana.pem")
    server = WitnessServer(watcher, Folder(tmp_path / "ana"), cosigner, league.clock)
    signer = Signer.load(league.home.key_file("live"))
    with closing(Store.open(league.home)) as store:
        log = LeagueLog(store)
        second, fourth, proof = log.checkpoint(2), log.checkpoint(4), log.consistency_proof(2, 4)
        of_season = store.checkpoint(1)

    def send(old, checkpoint, hashes=()):
        return server.add_checkpoint(b"\n".join([b"old %d" % old, *map(b64encode, hashes), b"", checkpoint.note]))

    assert send(0, second).status_code == 404  # no key is pinned yet
    watcher.visit()
    line = send(0, second).body.decode()
    assert open_cosignature(line[:-1], second.body.decode(), cosigner.key) == league.clock.now().timestamp()
    server = WitnessServer(league.witness(), Folder(tmp_path / "ana"), cosigner, league.clock)
    conflict = send(0, fourth)
    assert (conflict.status_code, conflict.body, conflict.headers["content-type"]) == (409, b"2\n", "text/x.tlog.size")
    stranger = Signer.load_or_make(tmp_path / "stranger.pem").sign(fourth.origin, 4, fourth.root)
    refused = [
        send(5, fourth),
        send(2, fourth),
        send(2, stranger, proof),
        send(0, of_season),
        server.add_checkpoint(b""),
    ]
    assert [each.status_code for each in refused] == [400, 422, 403, 404, 400]
    assert send(2, fourth, proof).status_code == send(4, fourth).status_code == 200

    assert send(4, signer.sign(fourth.origin, 4, second.root)).status_code == 422
    assert send(4, fourth).status_code == 503
    league.alarm(watcher, "fork")


@pytest.mark.full
def test_the_command_cosigns_a_live_league(home, tmp_path):
    with CosignedLeague(home) as cosigned, LogSite(home) as site:
        cosigned.play(0)
        options = ["--dir", tmp_path / "friend", "--cosign", "friend", "--port", "0", "--every", "1"]
        with running(tmp_path / "log", "watch", site.url, *options) as watch:
            watch.says("entries held")
            line = re.search(r"witness friend \S+ (\S+)", watch.output)
            cosigned.policy.write_text(f"log {cosigned.key}\n{line[0]}\nquorum friend\n")
            cosigned.clock.advance_to(datetime.now(UTC))  # which the friend goes by
            cosigned.start()
            cosigned.sending.wait(300)
            assert cosigned.sending.report().problems == {}
            assert httpx.post(f"{line[1]}/add-checkpoint", content=b"x" * 70_000, trust_env=False).status_code == 413
        assert watch.process.returncode == 0
        details = verified(site.url, policy=cosigned.policy).doubt_details
        assert (details["witnesses"], details["ignored"]) == (["friend"], [])
        assert (
            sum('"friend+' in row for row in (export(home) / "league-cosignatures.jsonl").read_text().splitlines()) == 1
        )
