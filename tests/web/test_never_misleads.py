"""What a page says is true of this season, now. Those checks that need a browser are in `test_browser.py`."""

import ast
import re
from decimal import Decimal

import pytest
from fastapi.testclient import TestClient

from app.evidence import cache
from app.evidence.reports import wording
from app.installation.home import Home
from app.ledger.store import Store
from app.rules.book import DAY, Rules
from app.system.clock import HandClock
from app.web import details, words
from app.web.application import create_app
from app.web.language import Reader, speaking_to
from tests.support.commands import ROOT
from tests.support.evidence import by_hour, foreseeing, market_of, say, walk
from tests.support.seasons import Game, idle
from tests.support.site import LONG_NAME, Live, Page, Showcase, pages_of

BROWSER = {"Accept": "text/html"}
SPANISH = BROWSER | {"Accept-Language": "es"}


def text(client, path, **headers):
    return Page(client.get(path, headers=headers)).text


def dollars(label, said):
    sign, digits = re.search(rf"{label} ?([+−]?)\$([\d,.]*\d)", said).groups()
    return Decimal(digits.replace(",", "")) * (-1 if sign == "−" else 1)


def site_of(home, game, mode="replay"):
    game.replay(home, mode)
    with Store.open(home) as store:
        cache.refresh(home, store)
    return TestClient(create_app(home))


def later(moment):
    return TestClient(create_app(moment.home, HandClock(moment.clock.now() + 400 * DAY)))


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    """Long enough for a grade. `seer` knows the future; `churner` is mostly idle, and still loses to its fees."""
    price_at = walk(31, volatility=0.02)
    orders = {hour: [say("sell" if hour % 24 else "buy")] for hour in range(31 * 24) if hour % 24 < 2}
    churner = by_hour((orders | {0: [say("buy", forecast=0.5)]}).get)
    game = Game(market_of(price_at, 31), {"seer": foreseeing(price_at, 31), "churner": churner}, Rules(days=31))
    with site_of(Home(tmp_path_factory.mktemp("replayed")), game) as client:
        yield client


def test_a_replays_grade_is_never_green_and_says_that_its_prices_were_known(replayed, playing):
    grade = replayed.get("/api/seasons/1/evidence/seer").json()["grade"]
    assert grade != "none"
    for path in ("evidence", "evidence/seer", "machines/seer"):
        reply = replayed.get(f"/seasons/1/{path}")
        said = Page(reply).text
        assert re.search(r"Known prices seer stands at [^ ]+ \w+ more than luck gives, but .{27}that can't show", said)
        assert not re.search(r'signs of skill|badge[ \w]*">(Weak|Strong) evidence|would rarely explain', reply.text)
        assert wording.KNOWN_PRICES not in text(playing, f"/seasons/1/{path}")


def test_every_page_of_a_league_that_has_stopped_says_since_when(moments, playing):
    with later(moments["playing"]) as client:
        pages = {path: text(client, path) for path in [*pages_of(client), "/docs"]}
        missing = client.get("/nothing", headers=BROWSER).text
    for path, said in pages.items():
        assert "Stale since Jan 5, 2025, 12:00 UTC" in said, path
        assert not re.search(r"In play|\d so far| leads |(is|are) beating|(?<!on )day 5 of 5", said, re.I), path
    assert "Stale since" in missing and "Stale since" not in text(playing, "/diary")
    assert "Coverage until then" in pages["/"] and "Day 5, unfinished" in pages["/diary"]
    assert "Last value" in pages[f"/seasons/1/machines/{LONG_NAME}"]


@pytest.mark.parametrize(("moment", "due"), [("announced", "Jan 1, 2025"), ("closed", "Jan 6, 2025")])
def test_a_season_that_never_opened_is_not_still_promised(moments, clients, moment, due):
    with later(moments[moment]) as client:
        for path in ("/", "/seasons", "/rules"):
            said = text(client, path)
            assert f"Stale since {due}" in said and not re.search(r"(opens|starts) on Jan", said)
            assert "Stale since" not in text(clients[moment], path)


def test_the_first_screen_names_tied_leaders(home):
    loses = by_hour(lambda hour: [say("buy")] if hour == 0 else ())
    with site_of(home, Game(market_of(lambda _: 100, 1), {"a": idle, "b": loses, "c": idle}, Rules(days=1))) as client:
        assert "First by value: a and c." in text(client, "/").partition("Coverage")[0]


def test_a_champion_that_is_not_first_stands_over_its_own_figure(home):
    scripts = {
        "holder": by_hour(lambda hour: [say("buy")] if hour == 3 else ()),
        "trader": by_hour(lambda hour: [say("buy" if hour % 2 else "sell")] if 3 <= hour <= 8 else ()),
    }
    market = market_of(lambda hour: 300 if hour == 0 else 100 + 5 * hour, 1)
    with site_of(home, Game(market, scripts, Rules(days=1, gate_trades=3, gate_drawdown=Decimal(1)))) as client:
        first, champion = client.get("/api/seasons/1/standings").json()["machines"]
        screen = text(client, "/").partition("Coverage")[0]
    assert "trader is the champion First by value: holder." in screen
    assert f"trader ${champion['value']}" in screen and first["value"] not in screen


def test_figures_that_are_shown_together_add_up_or_say_why_not(replayed, home):
    said = text(replayed, "/seasons/1/evidence/churner").partition("How else it could have gone")[2]
    own, bitcoin, less = (
        float(re.search(rf"{label} ?([+−][\d.]+)%", said)[1].replace("−", "-"))
        for label in ("Return", "with no fees", "Return less Bitcoin's")
    )
    assert own - bitcoin == pytest.approx(less, abs=0.11) and "The scorecard differs" in said

    scripts = {LONG_NAME: by_hour(lambda hour: [say("sell" if hour % 2 else "buy")])}
    live = Live(home, Showcase(market_of(walk(2), 2), scripts)).until(6)
    with TestClient(create_app(home, live.clock)) as client:
        cache.refresh(home, client.app.state.site.store)
        said = text(client, f"/seasons/1/machines/{LONG_NAME}")
        desks = sum(dollars(f"Desk {desk}", said) for desk in (1, 2, 3, 4))
        assert abs(dollars("add up to", said) - desks) <= Decimal("0.02") < dollars("value,", said) - desks
        profit, spent = dollars("Profit at the latest reading", said), dollars("its language model", said)
        assert profit - spent == dollars("Profit after that", said) and profit != dollars("the last fills", said)
        assert "The fills since then" in said and "The fills since then" in text(client, "/seasons/1/comparison")
        live.until(9)
        assert "worked out at an earlier hour" in text(client, f"/seasons/1/machines/{LONG_NAME}")
    assert "earlier hour" not in said and "add up to" not in text(replayed, "/seasons/1/machines/seer")
    assert "The fills since then" not in text(replayed, "/seasons/1/comparison")


def test_no_page_of_a_synthetic_league_speaks_of_real_prices_or_a_cutoff(home):
    busy = by_hour(lambda hour: [say("buy", fraction=0.05)] if hour < 9 else ())
    with site_of(home, Game(market_of(walk(2), 2), {"busy": busy, "idle": idle}, Rules(days=2)), "synthetic") as client:
        for path in [*pages_of(client), "/docs", "/nothing", "/seasons/abc", "/diary.atom"]:
            said = client.get(path, headers=BROWSER).text
            assert "real prices" not in said and "cutoff unknown" not in said, path
            assert "It is not financial advice" in said, path
        assert "real prices" not in client.get("/openapi.json").json()["info"]["description"]
        said = text(client, "/seasons/1/evidence")
        assert "Too few days to tell" in said and "No trades to judge" in said and "No evidence of skill" not in said
        for path in ("/diary.txt", "/diary.atom"):
            assert "9 fills and no trade closed" in client.get(path).text and "0 trades" not in client.get(path).text
        assert client.get("/api/seasons/1/diary/1").json()["line"].endswith("0 trades.")  # the export's line stays


def test_the_evidences_labels_are_true_of_the_machine(replayed):
    said = text(replayed, "/seasons/1/evidence/churner")
    assert "Waits enough to cover its costs? no" in said and "Able to wait? no" not in said
    assert "Able to wait? yes" in text(replayed, "/seasons/1/evidence/seer")
    assert re.search(r"Exposure can pass 100%, because .* Mean exposure \S+ 100.6%", said)
    assert wording.NO_MODEL in said and "cutoff unknown" not in said
    closed = replayed.get("/api/seasons/1/machines/churner").json()["standing"]["closed_trades"]
    assert closed > 20 and f"Closed trades {closed}" in said and "have 1 trade with a forecast" in said
    for name in ("churner", "seer"):
        assert not re.search(r"have \d+ closed trade", text(replayed, f"/seasons/1/evidence/{name}"))
    assert "there are none of this kind" in text(replayed, "/seasons/1/evidence/seer")


def test_rules_and_errors_are_in_spanish_too(playing):
    assert set(words.RULES) == set(Rules.__struct_fields__)
    assert "Días de la temporada: 5 en lugar de 90" in text(playing, "/rules", **SPANISH)
    reply = playing.get("/seasons/abc", headers=SPANISH)
    assert "Temporada: debe ser un número entero." in reply.text and "integer" not in reply.text


def test_a_detail_is_translated_and_what_it_quotes_stays_text():
    with speaking_to(Reader("es")):
        assert details.detail("it exited with code 3").striptags() == "terminó con el código 3"
        assert "objeto JSON: &lt;b&gt;{0}" in details.detail("a line is not a JSON object: <b>{0}")
        assert details.detail("<new>") == '<code class="said" lang="en">&lt;new&gt;</code>'


def test_every_detail_that_the_league_writes_is_known():
    def pattern(node):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        return "".join(re.escape(part.value) if isinstance(part, ast.Constant) else ".+" for part in parts)

    written = []
    for path in [*(ROOT / "app/machines").rglob("*.py"), ROOT / "app/rules/decisions.py"]:
        for call in (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)):
            name = getattr(call.func, "id", None)
            said = {"Misbehaved": call.args[1:], "not_sent": call.args[1:2], "_failed": call.args[2:]}.get(name, [])
            if name in ("Failed", "Malformed", "Completion"):
                said = [word.value for word in call.keywords if word.arg in ("detail", "error")]
            written += [pattern(node) for node in said if isinstance(node, ast.Constant | ast.JoinedStr)]
    unknown = [each for each in written if each and not any(re.fullmatch(each, known) for known in details.DETAILS)]
    assert unknown == [] and len(written) > 25


def test_a_browser_that_keeps_no_cookie_still_gets_its_language(playing):
    first = playing.get("/seasons/1/trades?machine=seer&lang=es", headers=BROWSER, follow_redirects=False)
    playing.cookies.clear()
    second = playing.get(first.next_request.url, headers=BROWSER, follow_redirects=False)
    assert (first.status_code, second.status_code, second.headers["content-language"]) == (303, 200, "es")
    assert str(playing.get(second.url, headers=BROWSER).url).endswith("/seasons/1/trades?machine=seer")
    assert not playing.get("/diary.atom?lang=es", headers=BROWSER).history


@pytest.mark.parametrize(
    ("venue", "english", "spanish"),
    [
        ("kraken", "from kraken. ", "de kraken. "),
        ("binance/USDT", "from binance. They are in USDT, which is counted as dollars.", "de binance. Están en USDT"),
        ("kraken@relay:80", "from relay:80, not straight from kraken.", "de relay:80, no directamente de kraken."),
    ],
)
def test_the_front_page_names_the_seasons_own_venue(home, venue, english, spanish):
    market = market_of(walk(1), 1)
    market.name = venue
    live = Live(home, Game(market, {"a": idle}, Rules(days=1))).until(0)
    with TestClient(create_app(home, live.clock)) as client:
        said = text(client, "/")
        assert f"prices come {english}" in said and "coinbase" not in said.lower()
        assert f"vienen {spanish}" in text(client, "/", **SPANISH)
