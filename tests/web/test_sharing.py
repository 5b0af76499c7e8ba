"""Shared links, their pictures, badges and the widget. What needs a browser is in `test_embedding.py`."""

import io
import re
from decimal import Decimal
from fractions import Fraction
from html import unescape
from xml.etree.ElementTree import fromstring

import pytest
from fastapi.testclient import TestClient
from PIL import Image, ImageColor

from app.referee.operator_requests import StopRequest, change_requests
from app.reports.labels import PLANTED_LABEL, PLANTED_VENUE
from app.rules.book import DAY, Rules
from app.system.clock import HandClock
from app.web.application import create_app
from app.web.sharing import canvas, colours, pictures
from app.web.sharing.summaries import Row
from tests.support.evidence import by_hour, market_of, say
from tests.support.log_site import steady_game
from tests.support.seasons import Game, idle
from tests.support.site import LONG_NAME, Live, Page, pages_of

SEER = "/seasons/1/machines/seer"
SHARED = ("/seasons/1/picture.png", f"{SEER}/picture.png", f"{SEER}/badge.svg", "/widget")


@pytest.fixture
def said(monkeypatch):
    """The words of a picture, a badge or a page."""
    drawn, draw, asked = [], canvas.Canvas.text, []
    monkeypatch.setattr(canvas.Canvas, "text", lambda *given, **more: drawn.append(given[2]) or draw(*given, **more))

    def words(client, path, language="en"):
        drawn.clear()
        asked.append(path)
        reply = client.get(f"{path}?lang={language}&uncached={id(asked)}-{len(asked)}").raise_for_status()
        client.cookies.clear()
        if path.endswith(".svg"):
            return " ".join(each.text for each in fromstring(reply.content).iterfind("{*}text"))
        return " ".join(filter(None, drawn)) if path.endswith(".png") else Page(reply).text

    return words


def tags(reply):
    metas = [each for tag, each in Page(reply).tags if tag == "meta" and "content" in each]
    return {each.get("property") or each.get("name"): each["content"] for each in metas}


def snippets(reply):
    (block,) = re.findall(r'<details class="[^"]*snippets">.*?</details>', reply.text, re.DOTALL)
    return [unescape(code) for code in re.findall(r"<code>([^<]*)</code>", block)]


def later(moment):
    return TestClient(create_app(moment.home, HandClock(moment.clock.now() + 400 * DAY)))


@pytest.mark.full
@pytest.mark.parametrize("moment", ["empty", "playing"])
def test_every_public_page_unfolds_with_a_picture_and_only_the_widget_may_be_framed(clients, moment):
    client, pictured = clients[moment], set()
    for path in [*pages_of(client), "/docs"]:
        reply = client.get(path, headers={"Accept-Language": "es"})
        found = tags(reply)
        assert found["og:type"] == "website" and found["twitter:card"] == "summary_large_image"
        assert f"<title>{found['og:title']}</title>" in unescape(reply.text)
        assert found["og:url"] == f"http://testserver{path}{'&' if '?' in path else '?'}lang=es"
        assert "dinero de práctica" in found["og:description"] and found["og:image:alt"]
        assert ("frame-ancestors 'none'" in reply.headers["content-security-policy"]) == (path != "/widget")
        pictured.add((found["og:image"], int(found["og:image:width"]), int(found["og:image:height"])))
    for address, *size in pictured:
        reply = client.get(address)
        assert reply.headers["content-type"] == "image/png" and len(reply.content) < 30_000
        assert list(Image.open(io.BytesIO(reply.content)).size) == size


@pytest.mark.parametrize(
    ("path", "owner"),
    [
        ("/", "/seasons/1"),
        ("/enter", ""),
        ("/seasons/1/hours/3", "/seasons/1"),
        ("/seasons/1/evidence", "/seasons/1"),
        ("/seasons/1/diary/2", "/seasons/1/diary/2"),
        (f"{SEER}/days/2", SEER),
        ("/seasons/1/evidence/seer", SEER),
    ],
)
def test_a_page_has_the_picture_of_what_it_is_about(playing, path, owner):
    found = tags(playing.get(f"{path}?utm_source=chat"))
    assert found["og:image"] == f"http://testserver{owner}/picture.png?lang=en"
    assert found["og:url"] == f"http://testserver{path}?lang=en"


@pytest.mark.parametrize(
    "path",
    [
        "/2/picture.png",
        "/2/widget",
        "/1/diary/6/picture.png",
        "/1/machines/x/picture.png",
        "/1/machines/x/badge.svg",
    ],
)
def test_what_does_not_exist_has_no_picture_and_its_error_page_no_tags(playing, path):
    reply = playing.get(f"/seasons{path}", headers={"Accept": "text/html"})
    assert reply.status_code == 404 and "og:" not in reply.text
    assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]


def test_the_owners_page_has_no_tags(playing):
    assert "<html" in (page := playing.get("/owner", headers={"Accept": "text/html"}).text) and "og:" not in page


@pytest.mark.parametrize("moment", ["playing", "closed"])
def test_they_give_the_figures_and_the_headline_of_the_front_page(clients, said, moment):
    client = clients[moment]
    table = client.get("/api/seasons/1/standings").json()
    headline = " ".join(re.search(r"<h1>(.*?)</h1>", client.get("/?lang=en").text, re.DOTALL)[1].split())
    for path in ("/picture.png", "/seasons/1/picture.png", "/widget"):
        words = said(client, path).replace(",", "")
        assert headline in words and f"Plain Bitcoin ${table['benchmark']}" in words and "Cash $500.00" in words
        for row in table["machines"]:
            assert re.search(rf"{row['rank']} {row['name']}( Champion| Never traded)? \${row['value']}", words)
    seer = next(row for row in table["machines"] if row["name"] == "seer")
    for path in (f"{SEER}/picture.png", f"{SEER}/badge.svg"):
        words = said(client, path)
        assert f"Rank {seer['rank']} of 5" in words and f"{Decimal(seer['exact_value']) / 500 - 1:+.2%}" in words


@pytest.mark.parametrize("path", [*SHARED, "/seasons/1/diary/5/picture.png"])
def test_they_say_practice_money_their_date_and_when_the_league_is_stale(playing, moments, said, path):
    assert "practice money" in said(playing, path).lower() and "dinero de práctica" in said(playing, path, "es").lower()
    assert "As of Jan 5, 2025, 12:00 UTC" in said(playing, path) and "Stale" not in said(playing, path)
    with later(moments["playing"]) as client:
        words = said(client, path)
    assert "Stale since Jan 5, 2025, 12:00 UTC" in words and not re.search(r" leads|so far|Day 5 of", words)


def test_a_season_that_never_opened_is_not_still_promised(clients, moments, said):
    for path in ("/picture.png", "/widget"):
        assert "Season 1 opens on Jan 1, 2025" in said(clients["announced"], path)
        with later(moments["announced"]) as client:
            assert "Stale since Jan 1, 2025" in said(client, path) and "opens on" not in said(client, path)


def test_a_closed_days_picture_and_tags_never_change(playing, closed, moments, said):
    day = "/seasons/1/diary/2"
    with later(moments["playing"]) as stale:
        assert len({each.get(f"{day}/picture.png?lang=en").content for each in (playing, closed, stale)}) == 1
    assert tags(playing.get(f"{day}?lang=en")) == tags(closed.get(f"{day}?lang=en"))
    closed.cookies.clear()
    winners = playing.get(f"/api{day}").json()["winners"]
    headline = f"{winners[0]} won the day" if len(winners) == 1 else f"{len(winners)} machines shared the day's win"
    assert f"Season 1 · Day 2 {headline} Jan 2, 2025" in said(playing, f"{day}/picture.png")


@pytest.mark.parametrize(("mode", "label"), [("replay", "replay"), ("synthetic", "synthetic prices")])
def test_they_name_the_kind_of_prices_and_mark_ties(home, said, mode, label):
    market, loses = market_of(lambda _: 100, 1), by_hour(lambda hour: [say("buy")] if hour == 0 else ())
    market.name = PLANTED_VENUE
    Game(market, {"seer": idle, "b": loses, "widget": idle}, Rules(days=1)).replay(home, mode)
    with TestClient(create_app(home)) as client:
        for path in (*SHARED, "/seasons/1/diary/1/picture.png"):
            words = said(client, path)
            assert label in words.lower() and PLANTED_LABEL in words
            assert mode == "replay" or "real prices" not in words.lower()
            assert "Rank 1 of 3, tied" in words if SEER in path else re.search("=1 seer .* =1 widget .* 3 b ", words)
        assert tags(client.get("/"))["og:description"].lower().startswith(label)
        assert "frame-ancestors" in client.get("/seasons/1/machines/widget").headers["content-security-policy"]


def test_a_stopped_season_has_no_leader(home, said):
    live = Live(home, steady_game(seasons=2)).until(1)
    change_requests(home, stop=StopRequest(1, "moving house"))
    with TestClient(create_app(home, live.until(3).clock)) as client:
        for path in ("/seasons/1/picture.png", "/seasons/1/widget"):
            assert "Stopped on day 1 of 1 Ended early" in said(client, path)
        assert "Season 2 · Day 1 of 1" in said(client, "/widget")


def test_a_long_table_keeps_its_champion_and_bitcoin_and_counts_the_rest():
    rows = [Row(str(rank), Decimal(1), Fraction(0), rank, champion=rank == 7) for rank in range(1, 10)]
    rows += [Row("bitcoin", Decimal(1), Fraction(0)), Row("cash", Decimal(1), Fraction(0), is_cash=True)]
    assert [getattr(line, "name", line) for line in pictures.shown(rows)] == ["1", "2", "3", 5, "7", "bitcoin", "cash"]


def test_any_name_is_text_and_stays_inside_the_picture(moments, monkeypatch, said):
    name = '</text>"><script>&\x07' + "W" * 40
    monkeypatch.setenv("LEAGUE_NAME", name)
    with TestClient(create_app(moments["playing"].home, moments["playing"].clock)) as client:
        shown, machine = name.replace("\x07", " "), f"/seasons/1/machines/{LONG_NAME}"
        assert all(shown in said(client, path) for path in SHARED)
        assert tags(client.get("/"))["og:site_name"] == shown
        assert 'title="&lt;/text&gt;&#34;&gt;&lt;script&gt;&amp; W' in snippets(client.get("/"))[0]
        for path in ("/picture.png", f"{machine}/picture.png"):
            picture = Image.open(io.BytesIO(client.get(path).content)).convert("RGB")
            margin = picture.crop((pictures.WIDTH - 50, 110, pictures.WIDTH, pictures.HEIGHT))
            assert [colour for _, colour in margin.getcolors()] == [ImageColor.getrgb(colours.NIGHT)]


@pytest.mark.parametrize(
    ("name", "drawn"), [("Copa Ñandú", "Copa Ñandú"), ("Pohár Čech 🏆", "Pohár Cech"), ("Лига 1", None)]
)
def test_no_name_is_drawn_with_boxes_for_the_letters_that_the_font_lacks(name, drawn):
    assert canvas.drawable(name) == drawn


def test_letters_are_drawn_in_their_ink_and_its_shades_alone():
    drawing = canvas.Canvas((300, 80), "#000000")
    drawing.box((0, 0, 4, 4), "#00ff00")
    drawing.text((10, 60), "Wavy jig", 50, "#ff0000", room=280)
    found = {colour for _, colour in Image.open(io.BytesIO(drawing.png())).convert("RGB").getcolors()}
    assert found == {(0, 255, 0), (0, 0, 0), (85, 0, 0), (170, 0, 0), (255, 0, 0)}


def test_the_colours_are_the_style_sheets(playing):
    sheet = playing.get("/static/site/league.css").text
    assert tuple(re.findall(r"\.c\d \{ --c: (#\w+)", sheet)) == colours.MACHINES and colours.BITCOIN in sheet


def test_the_snippets_name_the_public_address_and_the_readers_language(moments, monkeypatch):
    monkeypatch.setenv("LEAGUE_PUBLIC_URL", "https://league.example")
    with TestClient(create_app(moments["playing"].home, moments["playing"].clock)) as client:
        assert 'src="https://league.example/widget?lang=es"' in snippets(client.get("/?lang=es"))[0]
        assert 'src="https://league.example/seasons/1/widget?lang=es"' in snippets(client.get("/seasons/1"))[0]
        markdown, html = snippets(client.get(SEER))
    badge, page = f"https://league.example{SEER}/badge.svg?lang=es", f"https://league.example{SEER}"
    assert markdown.endswith(f"]({badge})]({page})") and html.startswith(f'<a href="{page}"><img src="{badge}"')


@pytest.mark.parametrize("path", SHARED)
def test_an_embedded_language_is_not_the_readers_choice(playing, path):
    reply = playing.get(f"{path}?lang=es", headers={"Accept": "text/html"}, follow_redirects=False)
    assert reply.status_code == 200 and "set-cookie" not in reply.headers
