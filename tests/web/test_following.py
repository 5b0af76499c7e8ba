"""The site follows the ledger: never beyond its checkpoint, never by reading it again, and never with stale replies."""

import asyncio
import gc
import weakref

import httpx
import pytest
from fastapi.testclient import TestClient

from app.ledger import codec
from app.ledger.database import Unavailable
from app.ledger.high_water import HighWater
from app.ledger.league import League
from app.referee.operator_requests import StopRequest, change_requests
from app.reports.pretty import pretty_json
from app.reports.standings import standings
from app.rules.entries import Answer
from app.web import caching, season_cache
from app.web.application import create_app
from tests.support.log_site import steady_game
from tests.support.site import HOSTILE, Live, Page, showcase


def test_replies_follow_each_checkpoint_and_read_only_what_is_new(any_home, monkeypatch):
    live = Live(any_home, steady_game())
    with TestClient(create_app(any_home, live.clock)) as client:
        store, known, read = client.app.state.site.store, 1, []
        lines = store.lines
        assert client.get("/api/seasons/1/standings").status_code == 404
        monkeypatch.setattr(store, "lines", lambda *span: read.append(span[1:]) or lines(*span))
        for hours, minutes in ((0, 5), (0, 30), (7, 5), (24, 30)):
            live.until(hours, minutes)
            size = store.published_size(1)
            expected = pretty_json(standings(store.fold(1, size)))
            read.clear()
            assert client.get("/api/seasons/1/standings").content == expected
            assert client.get("/").status_code == client.get("/diary").status_code == 200
            assert [span for span in read if span != (0, 1)] == [(known, size)]
            known = size


def test_nothing_beyond_the_checkpoint_is_shown(home, monkeypatch):
    live = Live(home, showcase(days=1)).until(0, 30)
    with League.open(home, "live") as league:
        public = league.store.published_size(1)

    def refuse(season):
        raise OSError("as if the referee had died just before it signed")

    with pytest.raises(OSError, match="just before"):
        live.until(1, 30, before_signing=refuse)
    with TestClient(create_app(home, live.clock)) as client:
        unsigned = list(client.app.state.site.store.entries(1, public))
        talk = next(entry for entry in unsigned if isinstance(entry, Answer) and entry.calls)
        assert client.get("/api/seasons/1/standings").json()["size"] == public
        assert client.get(f"/api/seasons/1/ledger?cursor={public}").json() == {"items": [], "next": None}
        assert len(client.get("/api/seasons/1/decisions").json()["items"]) <= 5
        assert client.get(f"/seasons/1/conversations/{talk.seq}/0").status_code == 404
        assert client.get("/api/seasons/1/downloads/ledger.jsonl").content.count(b"\n") == public
        assert "01:00 UTC" not in Page(client.get("/seasons/1/machines/seer/days/1")).text


def test_seasons_that_were_stopped_or_abandoned_say_so(home):
    live = Live(home, steady_game(seasons=2)).until(1)
    change_requests(home, stop=StopRequest(1, HOSTILE))
    live.until(4)
    with TestClient(create_app(home, live.clock)) as client:

        def statuses():
            return [season["state"] for season in client.get("/api/seasons").json()["seasons"]]

        assert statuses() == ["stopped", "running"]
        text = Page(client.get("/seasons/1")).text
        assert "Ended early" in text and HOSTILE in text

        HighWater(home.high_water_file).abandon(client.app.state.site.store.checkpoint(2))
        live.until(4, 40)
        assert statuses() == ["stopped", "abandoned"]  # by the notice
        text = Page(client.get("/")).text
        assert "Abandoned" in text and "These figures are stale" not in text
        live.until(5)
        assert statuses() == ["stopped", "abandoned", "running"]  # by the next season's first entry
        assert client.get("/api/seasons").json()["all_time"] == []
        assert "Abandoned" in Page(client.get("/seasons")).text


def test_memory_holds_only_a_few_old_seasons_and_replies(home, monkeypatch):
    game = steady_game()
    for _ in range(7):
        game.replay(home)
    monkeypatch.setattr(caching, "_TOTAL_BYTES", 20_000)
    views, bodies, advanced = weakref.WeakSet(), [], season_cache.SeasonView.advanced

    def watched(*arguments):
        views.add(view := advanced(*arguments))
        return view

    monkeypatch.setattr(season_cache.SeasonView, "advanced", watched)
    with TestClient(create_app(home)) as client:
        monkeypatch.setattr("app.web.seasons.api.pretty_json", lambda value: bodies.append(1) or codec.encode(value))
        for number in range(1, 8):
            assert client.get(f"/api/seasons/{number}/standings").json()["season"] == number
        gc.collect()
        assert len(views) == season_cache.OLD_SEASONS_HELD + 1
        client.get("/api/seasons/7/standings")
        assert len(bodies) == 7
        for junk in range(12):
            client.get(f"/api/seasons/7/standings?{junk}")
        client.get("/api/seasons/7/standings")
        assert len(bodies) == 7 + 12 + 1


def test_a_crowd_costs_one_render_when_the_hour_turns(home, monkeypatch):
    live = Live(home, steady_game()).until(0)
    app, made = create_app(home, live.clock), []
    monkeypatch.setattr("app.web.seasons.api.pretty_json", lambda value: made.append(value.size) or pretty_json(value))

    async def crowd():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
            await client.get("/api/seasons/1/standings")
            live.until(1)
            await app.state.site.season_cache.head()
            return await asyncio.gather(*(client.get("/api/seasons/1/standings") for _ in range(40)))

    with app.state.site.store as store:
        assert {reply.json()["size"] for reply in asyncio.run(crowd())} == {store.published_size(1)}
    assert len(made) == 2


def test_a_database_that_fails_is_a_clean_503_and_the_site_comes_back(home, monkeypatch):
    live = Live(home, steady_game()).until(0)
    with TestClient(create_app(home, live.clock)) as client:
        assert client.get("/").status_code == 200

        def fail():
            raise Unavailable("The database at a-private-host can't be used.")

        with monkeypatch.context() as patch:
            patch.setattr(client.app.state.site.store.database, "reading", fail)
            page, data = client.get("/", headers={"Accept": "text/html"}), client.get("/api/seasons/1/standings")
        assert (page.status_code, data.status_code) == (503, 503)
        assert data.json()["error"]["code"] == "service_unavailable" and data.headers["retry-after"]
        assert "reached just now" in page.text and "a-private-host" not in page.text + data.text
        assert client.get("/").status_code == 200
