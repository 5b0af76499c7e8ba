"""Crawlers wait or are refused, and the front page, witnesses, verifiers and the owner do not."""

import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.robotparser import RobotFileParser

import pytest
from fastapi.testclient import TestClient

from app.ledger.store import Store
from app.reports.export import Export, ExportFile
from app.system.errors import BadInput
from app.web import admission, season_cache
from app.web.application import create_app
from tests.support.exports import season_files
from tests.support.seasons import generated_game

SPARED = ("/", "/healthz", "/api/log", "/api/log/1/checkpoint", "/api/log/3/checkpoint", "/owner", "/robots.txt")


@pytest.fixture
def league(home):
    game = generated_game(0, days=1)
    for _ in range(3):
        game.replay(home)
    return home


def test_a_crawl_of_old_seasons_that_never_ends_delays_nothing_else(league, monkeypatch):
    entered, released, advanced = threading.Event(), threading.Event(), season_cache.SeasonView.advanced

    def stuck_if_old(view, *arguments):
        if view.number < 3:
            entered.set()
            assert released.wait(60)
        return advanced(view, *arguments)

    monkeypatch.setattr(season_cache.SeasonView, "advanced", stuck_if_old)
    pages = ["/seasons/1", "/seasons/02/diary", "/api/seasons/2/standings", "/api/seasons/1/archive"] * 16
    with TestClient(create_app(league)) as client, ThreadPoolExecutor(len(pages)) as crawler:
        usual = [client.get(path).status_code for path in SPARED]
        crawled = [crawler.submit(client.get, page) for page in pages]  # more than the site has threads
        try:
            assert entered.wait(60)
            for _ in range(5):
                assert [client.get(f"{path}?new").status_code for path in SPARED] == usual
                assert client.get("/seasons/3/diary").status_code == 200
            assert not any(each.done() for each in crawled)
        finally:
            released.set()
        assert {each.result().status_code for each in crawled} == {200}


def test_a_request_that_waits_too_long_is_told_to_come_back(league, monkeypatch):
    monkeypatch.setattr(admission, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(admission, "ORDINARY_AT_ONCE", 0)
    with TestClient(create_app(league)) as client:
        reply = client.get("/api/seasons/3")
        assert (reply.status_code, reply.headers["retry-after"]) == (503, "10")
        assert client.get("/api/seasons/1").status_code == 200


@pytest.mark.parametrize(
    ("crawler", "twin", "other"),
    [("192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1")],
)
def test_the_rate_limit_is_for_each_address_and_spares_what_must_be_read(league, monkeypatch, crawler, twin, other):
    monkeypatch.setenv("LEAGUE_RATE_LIMIT", "3")
    app = create_app(league)
    crawler, twin, other = (TestClient(app, client=(address, 1)) for address in (crawler, twin, other))
    assert [crawler.get(f"/seasons/1?{turn}").status_code for turn in range(4)] == [200, 200, 200, 429]
    refused = twin.get("/seasons/2?lang=es", headers={"Accept": "text/html"})
    assert refused.status_code == 429 and 0 < int(refused.headers["retry-after"]) <= 61
    assert "demasiadas solicitudes" in refused.text and "content-security-policy" in refused.headers
    assert crawler.get("/api/seasons/2").json()["error"]["code"] == "too_many_requests"
    assert other.get("/seasons/2").status_code == 200
    for path in (*SPARED, "/api/log/1/entries?start=0&end=1", "/api/seasons/1/standings", "/api/seasons/1/diary"):
        assert crawler.get(path).status_code == other.get(path).status_code != 429, path
    later = admission.time.monotonic() + 61
    monkeypatch.setattr(admission, "time", type("Later", (), {"monotonic": lambda: later}))
    assert crawler.get("/api/seasons/2").status_code == 200


def test_a_bad_rate_limit_is_named(league, monkeypatch):
    monkeypatch.setenv("LEAGUE_RATE_LIMIT", "-1")
    with pytest.raises(BadInput, match="LEAGUE_RATE_LIMIT"):
        create_app(league)


def test_robots_may_read_the_standings_and_not_the_archives(league):
    with TestClient(create_app(league)) as client:
        (rules := RobotFileParser()).parse(client.get("/robots.txt").text.splitlines())
    assert all(rules.can_fetch("any", page) for page in ("/", "/seasons/1", "/seasons/1/machines/idle"))
    assert not any(rules.can_fetch("any", page) for page in ("/api/seasons/1/archive", "/owner"))


def test_one_file_is_served_without_building_the_archive(league, monkeypatch):
    with Store.open(league) as store:
        files = season_files(store, 2)
    monkeypatch.delattr(Export, "write_zip")
    with TestClient(create_app(league)) as client:
        for name in [*ExportFile] * 2:
            reply = client.get(f"/api/seasons/2/downloads/{name}")
            assert (reply.content, int(reply.headers["content-length"])) == (files[name], len(files[name]))
