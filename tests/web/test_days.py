"""A day's page and the diary, as a reader with no script gets them."""

import re

import pytest
from fastapi.testclient import TestClient

from app.installation.home import Home
from app.reports.story import story_text
from app.rules import entries as kinds
from app.rules.book import Rules
from app.web.application import create_app
from tests.support.evidence import by_hour, market_of, say
from tests.support.seasons import Game, idle
from tests.support.site import HOSTILE, LONG_NAME, Page


@pytest.fixture(scope="module")
def gapped(tmp_path_factory):
    """Three days. On the first, `b` and `c` tie, a brake trips, and two hours have no candle."""
    home = Home(tmp_path_factory.mktemp("gapped"))
    market = market_of(lambda hour: 100 if hour < 5 else 90, 3, missing=(7, 8))
    buys = by_hour(lambda hour: [say("buy", reason=HOSTILE)] if hour == 0 else ())
    Game(market, {"a": buys, "b": idle, "c": idle}, Rules(days=3)).replay(home)
    with TestClient(create_app(home)) as client:
        yield client


def read(client, path, language="en"):
    return Page(client.get(f"/seasons/1{path}", headers={"Accept-Language": language}))


@pytest.mark.parametrize(("language", "results"), [("en", "The day's result"), ("es", "El resultado del día")])
def test_a_day_opens_with_its_story(closed, language, results):
    site = closed.app.state.site
    view = site.season_cache.view(1, closed.portal.call(site.season_cache.head))
    for day in range(1, 6):
        opening = read(closed, f"/diary/{day}", language).text.partition(results)[0]
        assert " ".join(story_text(site.store, view, day, language).split()) in opening


def test_a_reason_that_the_story_quotes_stays_text(gapped):
    page = read(gapped, "/diary/1")
    assert f"largest buy there: “{HOSTILE[:60]}" in page.text
    assert all("src" in attributes for tag, attributes in page.tags if tag == "script")


def test_a_days_fills_are_all_there_and_all_folded_away(closed, moments):
    start, *entries = moments["closed"].entries()
    fills = [entry for entry in entries if isinstance(entry, kinds.Fill) and (entry.hour - start.start).days == 1]
    html = closed.get("/seasons/1/diary/2").text
    assert html.count("/seasons/1/trades/") == len(fills) > 20
    assert "/seasons/1/trades/" not in re.sub(r"<details>.*?</details>", "", html, flags=re.DOTALL)


def test_the_diary_names_tied_machines_and_has_a_column_for_each_event(gapped):
    table = "Winner Loser Closed trades Births Deaths Brakes Gaps 3 Jan 3 — — 0 0 0 0 0 2 Jan 2 — — 0 0 0 0 0"
    assert f"{table} 1 Jan 1 b c a 1 0 0 1 2 " in read(gapped, "/diary").text
    assert "Nacimientos Muertes Frenos Huecos" in read(gapped, "/diary", "es").text
    assert "visually-hidden" not in gapped.get("/diary").text.partition("<table")[2]


def test_the_diarys_columns_count_the_ledgers_events(closed):
    text = read(closed, "/diary").text
    for day in closed.get("/api/seasons/1/diary").json()["days"]:
        counts = (day["trades"], *(len(day[events]) for events in ("births", "deaths", "brakes")))
        assert " ".join(map(str, (*day["winners"], *day["losers"], *counts))) in text


@pytest.mark.parametrize("days", ["/diary", f"/machines/{LONG_NAME}/days"])
def test_any_day_is_two_taps_from_any_other(playing, days):
    (index,) = (link for link in read(playing, f"{days}/1").links if link.endswith("#days"))
    page = Page(playing.get(index))
    assert {f"/seasons/1{days}/{day}" for day in range(1, 6)} <= set(page.links)
    assert any(attributes.get("id") == "days" for _, attributes in page.tags)


@pytest.mark.parametrize(("language", "gap", "cause"), [("en", "Gap", "A gap: "), ("es", "Hueco", "Un hueco: ")])
def test_gap_hours_are_shown_among_the_others(gapped, language, gap, cause):
    assert f"06:00 UTC 07:00 UTC {gap} 08:00 UTC {gap} 09:00 UTC" in read(gapped, "/diary/1", language).text
    hours = read(gapped, "/machines/b/days/1", language).text
    assert re.findall(rf"(\d\d):00 UTC {cause}", hours) == ["08", "07"]
    assert re.findall(r", (\d\d):00 UTC", hours) == [f"{hour:02}" for hour in reversed(range(24))]
    marked = [each["href"] for _, each in read(gapped, "/diary", language).tags if each.get("class") == "gap"]
    assert marked == ["/seasons/1/diary/1"]
