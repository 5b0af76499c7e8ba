"""Verifying by address: the real site, the real site made to lie, and servers that never finish."""

import json
import socket
import threading
import time
from contextlib import closing, contextmanager, suppress
from itertools import count
from types import SimpleNamespace

import pytest

from app.cli.watch import _site
from app.system.clock import HandClock
from app.witness.remote import Remote
from league_verify import Limits, UsageError, remote, verify
from tests.support.authority import LocalAuthority
from tests.support.exports import export, fault_of, verified
from tests.support.watched import Watched, at


@pytest.fixture
def league(tmp_path):
    with Watched(tmp_path) as watched:
        yield watched


def test_a_site_verifies_as_its_exports_do(league, monkeypatch):
    monkeypatch.setattr(remote, "_PAGE_ENTRIES", 17)
    league.play(at(26, 6))
    assert verified(league.site.url + "/").season == 2
    for season in (1, 2):
        served, exported = verified(league.site.url, season=season), verified(export(league.home, season))
        assert (served.standings, served.checkpoint) == (exported.standings, exported.checkpoint)
    for page, season in [("/verify?season=1", 1), ("/seasons/1/diary", 1), ("/seasons", 2), ("/api/log/", 2)]:
        assert verified(league.site.url + page).season == season
    for page, season in [("/enter", 2), ("/widget", 2), ("/seasons/1/widget", 1)]:
        assert verified(league.site.url + page).season == season
        with closing(Remote(*_site(league.site.url + page))) as witness:
            assert list(witness.overview().sizes) == [1, 2] and witness.url == league.site.url
    with pytest.raises(UsageError, match="no season 3"):
        verify(league.site.url, season=3)


def test_a_sites_time_stamps(league, tmp_path):
    with LocalAuthority(tmp_path / "tsa", clock=HandClock(at(0))) as tsa:
        league.play(at(1, 30), tsa=tsa)
    assert verified(league.site.url, roots=[tsa.root_file]).stamps["seals_attested"] == 2


def test_a_site_that_moves_on_after_every_reply(league):
    league.play(at(21, 30))
    hours = count(22)

    def move_on(path, query, status, body):
        league.play(at(next(hours), 30))

    league.site.alter = move_on
    report = verified(league.site.url)
    assert report.standings["closed"] and report.season == 1


def test_old_standings_are_checked_as_far_as_they_go_and_pointed_out(league):
    league.play(at(1, 30))
    old = (export(league.home) / "standings.json").read_bytes()
    league.play(at(3, 30))
    league.site.alter = lambda path, query, status, body: path.endswith("standings") and (200, old)
    assert "standings are up to date" in " ".join(verified(league.site.url).not_proved)


def test_a_diary_may_be_one_day_behind_and_is_pointed_out(league):
    league.play(at(24, 30))
    league.site.alter = lambda path, query, status, body: path.endswith("diary") and changed(body, days=[])
    assert "it leaves out day 1" in " ".join(verified(league.site.url).not_proved)


def changed(body, **fields):
    return 200, json.dumps(json.loads(body) | fields).encode()


LIES = {
    "a false champion": ("standings", lambda body: changed(body, champion="busy"), "standings"),
    "standings of no size": ("standings", lambda body: changed(body, size=10**6), "standings"),
    "a false diary": ("diary", lambda body: changed(body, days=[{"day": 1}]), "diary"),
    "another key": ("/api/log", lambda body: changed(body, key="other"), "key"),
    "a changed entry": ("entries", lambda body: (200, body.replace(b"habit", b"hobby")), "tree"),
    "entries withheld": ("entries", lambda body: (200, body[:-1]), "site"),
    "entries added": ("entries", lambda body: (200, body * 2), "site"),
    "no checkpoints": ("checkpoints", lambda body: (200, b""), "checkpoint"),
    "a checkpoint that is a page": ("checkpoint", lambda body: (200, b"<html>"), "signature"),
    "an error": ("entries", lambda body: (500, b""), "site"),
    "a redirect": ("entries", lambda body: (302, b""), "site"),
}


def test_a_site_that_lies(league):
    league.play(at(1, 30))
    for name, (route, lie, rule) in LIES.items():
        league.site.alter = lambda path, query, status, body, route=route, lie=lie: path.endswith(route) and lie(body)
        assert fault_of(league.site.url)[0] == rule, name


def test_a_busy_site_is_asked_again(league, monkeypatch):
    league.play(at(0, 30))
    monkeypatch.setattr(remote, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: None))
    requests = count(1)
    league.site.alter = lambda *_: next(requests) % 2 and (429, b"")
    verified(league.site.url)
    league.site.alter = lambda *_: (429, b"")
    assert fault_of(league.site.url) == ("site", None)


def test_an_address_that_is_no_league(league):
    for url, words in [(league.site.url, "no season yet"), (league.site.url + "/blog", "not a league's address")]:
        with pytest.raises(UsageError, match=words):
            verify(url)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UsageError, match="cannot be reached"):
            verify(f"http://127.0.0.1:{closed.getsockname()[1]}")


@pytest.mark.parametrize(("status", "words"), [(200, "did not answer as a league"), (511, "not a league's address")])
def test_a_wifi_login_page_says_nothing_about_the_season(league, status, words):
    league.site.alter = lambda *_: (status, b"\n<!doctype html><title>Sign in</title>")
    for page in ("", "/seasons/1"):
        with pytest.raises(UsageError, match=words):
            verify(league.site.url + page)


@contextmanager
def endless(opening, piece, pause=0.0, replies=None):
    """Gives `replies` by the end of their paths. To any other request it sends `opening`, then `piece` for ever."""

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as line:
                    path = line.recv(65_536).split()[1].decode().partition("?")[0]
                    if known := [body for route, body in (replies or {}).items() if path.endswith(route)]:
                        line.sendall(OK + known[0])
                        continue
                    line.sendall(opening)
                    while True:
                        line.sendall(piece)
                        time.sleep(pause)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


OK = b"HTTP/1.0 200 OK\r\n\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    ("opening", "piece", "pause", "rule"),
    [
        (OK, bytes(65_536), 0, "limit"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\n\r\n", bytes(65_536), 0, "limit"),
        (b"HTTP/1.1 200 OK\r\n", b"A: b\r\n", 0, "site"),
        (b"nonsense\r\n", b"x", 0.01, "site"),
        (OK, b" ", 0.01, "limit"),
        (b"HTTP/1.1 200 OK\r\nA: ", b"b", 0.01, "limit"),
        (CHUNKED + b"0\r\n", b"A: b\r\n", 0.01, "limit"),
        (b"", b"HTTP/1.1 100 Continue\r\n\r\n", 0.01, "limit"),
    ],
    ids=["flood", "long", "headers", "no HTTP", "trickle", "slow header", "trailers", "continue"],
)
def test_a_server_that_never_stops_sending(opening, piece, pause, rule):
    with endless(opening, piece, pause) as url:
        assert fault_of(url, limits=Limits(reply_seconds=0.4 if rule == "limit" and pause else 60)) == (rule, None)


def test_a_chunk_of_negative_length_is_not_read_to_its_end():
    with endless(CHUNKED + b"-5\r\n", bytes(65_536), 0.005) as url:
        assert fault_of(url, limits=Limits(reply_seconds=5)) == ("site", None)


@pytest.mark.parametrize(("piece", "rule"), [(b"{}\n" * 9999, "site"), (bytes(65_536), "limit")], ids=["lines", "line"])
def test_entries_that_never_stop(honest, piece, rule):
    index = json.dumps({"league": "a", "key": "b", "seasons": [{"season": 1}]}).encode()
    replies = {"/log": index, "checkpoint": (honest.path / "checkpoint").read_bytes(), "standings": b"", "diary": b""}
    with endless(OK, piece, replies=replies) as url:
        assert fault_of(url)[0] == rule


def test_a_site_has_only_so_long_in_all(league):
    league.play(at(0, 30))
    assert fault_of(league.site.url, limits=Limits(site_seconds=0)) == ("limit", None)
