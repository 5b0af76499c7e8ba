"""Every page in real Chromium."""

from dataclasses import replace
from decimal import Decimal
from itertools import combinations

import httpx
import pytest

from app.evidence import cache
from app.installation.home import Home
from app.ledger.high_water import HighWater
from app.ledger.store import Store
from app.referee.operator_requests import StopRequest, change_requests
from app.rules.book import HOUR, Rules
from app.system.clock import HandClock
from tests.support.browser import DESKTOP, PHONE, audit, chromium, served, visit
from tests.support.evidence import by_hour, market_of, say, varied_game
from tests.support.log_site import steady_game
from tests.support.seasons import Game
from tests.support.site import HOSTILE, Live, pages_of

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


# Each colour scheme meets both widths and both languages.
READERS = {
    "phone-es": (PHONE, "es", "dark"),
    "phone-en": (PHONE, "en", "light"),
    "desktop-es": (DESKTOP, "es", "light"),
    "desktop-en": (DESKTOP, "en", "dark"),
}
UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"


def readers(*in_full):
    """Every reader. axe-core is slow, so those not named are left to the soak tier."""
    return [pytest.param(name, marks=() if name in in_full else pytest.mark.soak) for name in READERS]


def walk(browser, moment, reader, axe=True):
    """What is wrong, by page."""
    problems = {}
    with (
        served(moment.home, moment.clock) as url,
        httpx.Client(base_url=url, timeout=200) as client,
        visit(browser, *READERS[reader]) as page,
    ):
        for path in pages_of(client):
            assert page.goto(url + path).status == 200
            assert page.get_attribute("html", "lang") == READERS[reader][1]
            page.evaluate(UNFOLD)
            if found := audit(page, axe, strict=True):
                problems[path] = found
    return problems


@pytest.mark.parametrize("reader", readers("phone-es", "desktop-en"))
def test_every_page_is_sound_in_mid_season(browser, moments, reader):
    assert walk(browser, moments["playing"], reader) == {}


@pytest.mark.parametrize("reader", readers("phone-es"))
def test_every_page_is_sound_once_a_season_is_announced(browser, moments, reader):
    assert walk(browser, moments["announced"], reader) == {}


@pytest.mark.soak
@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("moment", ["empty", "closed"])
def test_every_page_is_sound_with_no_season_in_play(browser, moments, moment, reader):
    assert walk(browser, moments[moment], reader) == {}


@pytest.mark.soak
@pytest.mark.parametrize("reader", READERS)
def test_a_season_that_is_stopped_stale_or_abandoned_is_sound(browser, home, reader):
    live = Live(home, steady_game(seasons=2)).until(1)
    change_requests(home, stop=StopRequest(1, HOSTILE))
    live.until(4)
    late = HandClock(live.clock.now() + 2 * HOUR)
    with served(home, late) as url, visit(browser, *READERS[reader]) as page:

        def sound(path, shown):
            page.goto(url + path)
            assert page.locator(shown).first.is_visible() and audit(page, strict=True) == []

        sound("/seasons/1", ".hero q")
        sound("/", ".pulse.stale")
        with Store.open(home) as store:
            HighWater(home.high_water_file).abandon(store.checkpoint(2))
        live.until(4, 40)
        sound("/", "h1:has-text('Abandon')")
        sound("/seasons", ".badge:has-text('Abandon')")


@pytest.mark.parametrize(
    ("moment", "reader"),
    [("playing", "phone-en"), ("playing", "desktop-es"), ("empty", "phone-es"), ("closed", "phone-es")],
)
def test_every_page_fits_its_screen(browser, moments, moment, reader):
    assert walk(browser, moments[moment], reader, axe=False) == {}


@pytest.mark.parametrize("reader", readers("phone-es"))
def test_the_api_reference_and_the_error_page_are_sound(browser, moments, reader):
    with served(moments["empty"].home) as url, visit(browser, *READERS[reader]) as page:
        page.goto(url + "/docs")
        page.wait_for_selector(".opblock")
        assert audit(page) == []  # not strict: Swagger UI puts a <main> of its own inside the page's
        assert page.goto(url + "/seasons/first").status == 422
        (logged,) = audit(page, strict=True)  # Chromium logs the status itself
        assert "status of 422" in logged


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """A season long enough for the evidence to draw its charts."""
    home = Home(tmp_path_factory.mktemp("judged"))
    varied_game().replay(home)
    with Store.open(home) as store:
        cache.refresh(home, store)
    return home


@pytest.mark.parametrize("reader", readers("phone-es"))
def test_the_evidence_is_sound_wherever_a_machine_falls_among_its_twins(browser, judged, monkeypatch, reader):
    evidence = cache.read(judged, 1)
    with served(judged) as url, visit(browser, *READERS[reader]) as page:
        for place in (0, 0.34, 0.5, 0.66, 1):
            machines = (
                replace(each, matched_null=replace(each.matched_null, place=place)) for each in evidence.machines
            )
            moved = replace(evidence, machines=tuple(machines))
            monkeypatch.setattr(cache, "read", lambda *_, moved=moved: moved)
            page.goto(url + "/seasons/1/evidence")
            assert page.locator(".twins line").all()[0].get_attribute("x1") == f"{round(100 * place, 2)}%"
            assert audit(page, axe=place == 1, strict=True) == []
        page.goto(url + "/seasons/1/evidence/seer")
        page.evaluate(UNFOLD)
        assert audit(page, strict=True) == []


def test_the_audit_can_fail(browser, moments):
    with served(moments["empty"].home) as url, visit(browser) as page:
        page.goto(url)
        page.evaluate("""() => {
            document.querySelector("h1").style.cssText = "width: 900px; color: #1a2f4b";
            document.querySelector(".card").insertAdjacentHTML("beforeend", '<svg><text x="-99">stray</text></svg>');
            document.querySelector(".card").insertAdjacentHTML("beforeend", "<p id=narrow>−$41.73</p>");
            document.querySelector("#narrow").style.width = "3em";
            console.error("planted");
        }""")
        kinds = [found.split(":")[0] for found in audit(page)]
        assert kinds == ["sideways scroll", "outside its card", "broken amount", "axe color-contrast", "console"]
        page.reload()
        page.evaluate("document.querySelector('h1').insertAdjacentHTML('afterend', '<h4>Too deep</h4>')")
        assert [found.split(":")[0] for found in audit(page, strict=True)] == ["axe heading-order"]


def test_the_switch_and_the_pages_work_without_script(browser, moments):
    moment = moments["playing"]
    with served(moment.home, moment.clock) as url, visit(browser, java_script_enabled=False) as page:
        page.goto(url)
        assert "Sealed at 12:00 UTC" in page.inner_text("#hour")
        assert page.locator(".chart path").count() == 6
        page.click("text=Español")
        page.click("nav >> text=Diario")
        page.click(".diary tbody tr >> nth=0 >> a")
        assert page.inner_text("h1") == "Día 4"


def test_the_front_page_keeps_itself_current_in_the_readers_zone(browser, home):
    live = Live(home, steady_game()).until(2, 5)
    with visit(browser, timezone_id="Asia/Kolkata") as page:
        page.clock.install()

        def soon(selector):
            for _ in range(600):
                page.clock.fast_forward(20_000)
                page.wait_for_timeout(200)
                if page.locator(selector).is_visible():
                    return True
            return False

        with served(home, live.clock) as url:
            page.goto(url)
            assert page.inner_text("#hour").strip() == "Sealed at 07:30 GMT+5:30, fills at 07:40 GMT+5:30"
            live.until(2, 30)
            assert soon("#hour:has-text('filled at 07:40')")
            live.clock.advance_to(live.clock.now() + 2 * HOUR)
            assert soon("text=These figures are stale.")
        assert soon("[data-offline]")


def test_a_chart_answers_the_pointer_and_a_mark_opens_its_receipt(browser, moments):
    with served(moments["playing"].home) as url, visit(browser, DESKTOP) as page:
        page.goto(url + "/seasons/1/machines/seer")
        page.locator(".chart > svg").first.hover(position={"x": 1, "y": 50})
        assert page.locator(".chart figcaption b").first.inner_text() == "$500.00"
        page.goto(url + "/seasons/1/machines/seer/days/2")
        page.locator("details[open] .mark.sell").last.click()
        page.wait_for_url("**/trades/*#fill-*")
        assert "seer" in page.inner_text("h1")


def test_a_tap_on_a_chart_reads_its_values_until_the_next_tap_elsewhere(browser, moments):
    with served(moments["playing"].home) as url, visit(browser, locale="es", has_touch=True) as page:
        page.goto(url + "/seasons/1/machines/seer")
        value, moment = page.locator(".chart figcaption b").first, page.locator(".chart em").first
        latest = value.inner_text()
        page.locator(".chart > svg").first.tap(position={"x": 1, "y": 50})
        assert (value.inner_text(), moment.inner_text()) == ("500,00\u00a0US$", "0 h")
        page.locator("#desks h2").tap()
        assert (value.inner_text(), moment.inner_text()) == (latest, "")


def test_a_busy_machines_marks_never_cover_each_other_on_a_phone(browser, home):
    busy = by_hour(lambda hour: [say("sell" if hour % 2 else "buy", robot) for robot in ("g1", "g2")])
    Game(market_of(lambda _: 100, 10), {"busy": busy}, Rules(days=10, fee=Decimal(0))).replay(home)
    with served(home) as url, visit(browser) as page:

        def marks():
            boxes = page.eval_on_selector_all(".mark", "marks => marks.map(mark => mark.getBoundingClientRect())")
            for one, other in combinations(boxes, 2):
                assert max(abs(one["x"] - other["x"]), abs(one["y"] - other["y"])) >= 9
            assert audit(page, strict=True) == []
            return page.eval_on_selector_all("a:has(.mark)", "links => links.map(link => link.ariaLabel)")

        page.goto(url + "/seasons/1/machines/busy")
        assert sum(int(label.split()[0]) for label in marks()) == 10 * 24 * 2
        page.locator(".mark").nth(10).click()
        page.wait_for_url("**/machines/busy/days/3")
        assert marks() == ["2 buys from day 3", "2 sales from day 3"] * 12


def test_a_sales_link_brings_the_sale_to_the_top_of_a_phone(browser, moments):
    with served(moments["playing"].home) as url, visit(browser) as page:
        page.goto(url + "/seasons/1/diary/2")
        assert page.evaluate("document.documentElement.scrollHeight") < 8 * PHONE["height"]
        page.click("#fills summary:has-text('seer')")
        page.locator("details[open] a:has-text('Sold for')").first.click()
        page.wait_for_url("**#fill-*")
        assert 0 < page.locator(":target h2:has-text('The sale')").bounding_box()["y"] < 100


@pytest.mark.parametrize("language", ["en", "es"])
def test_no_scorecard_scrolls_sideways_on_a_phone(browser, judged, language):
    with served(judged) as url, visit(browser, locale=language) as page:
        for path in ("/seasons/1/evidence", "/seasons/1/evidence/seer"):
            page.goto(url + path)
            hidden = page.eval_on_selector_all(".scroll", "all => all.map(box => box.scrollWidth - box.clientWidth)")
            assert set(hidden) == {0}


def test_the_api_reference_works_offline_under_the_same_policy(browser, moments):
    with served(moments["playing"].home) as url, visit(browser) as page:
        page.goto(url + "/docs")
        assert page.get_attribute("[data-path]", "data-path") == "/api/seasons/{season}/standings"
        page.click("[data-path='/api/seasons/{season}/standings']")
        page.click("text=Try it out")
        page.fill("input[placeholder=season]", "1")
        page.click("button.execute")
        assert '"benchmark"' in page.inner_text(".live-responses-table")
        assert audit(page, axe=False) == []


def test_no_amount_is_broken_across_lines_at_any_width_of_a_phone(browser, judged):
    with served(judged) as url, visit(browser) as page:
        page.goto(url + "/seasons/1/evidence")
        assert "stands at −$" in page.inner_text("main")
        for width in range(320, 420, 4):
            page.set_viewport_size({"width": width, "height": 740})
            assert [found for found in audit(page, axe=False) if found.startswith("broken")] == []


@pytest.mark.parametrize("script", [True, False])
def test_going_back_never_undoes_the_choice_of_language(browser, moments, script):
    moment = moments["playing"]
    with served(moment.home, moment.clock) as url, visit(browser, java_script_enabled=script) as page:
        page.goto(url + "/rules?lang=es#operator")
        assert (page.url, page.inner_text("h1")) == (url + "/rules#operator", "Reglas")
        page.click("nav >> text=Diario")
        page.click("text=English")
        while "/rules" not in page.url:
            page.go_back()
        if script:
            page.wait_for_selector("html[lang=en]")
        page.goto(url + "/seasons")
        assert page.inner_text("h1") == "Seasons"


def test_a_refresh_never_mixes_two_languages(browser, moments):
    moment = moments["playing"]
    with served(moment.home, moment.clock) as url, visit(browser) as page:
        page.goto(url)
        page.context.new_page().goto(url + "/rules?lang=es")
        page.evaluate("dispatchEvent(new Event('online'))")
        page.wait_for_selector("h2:has-text('Clasificación')")
        assert page.get_attribute("html", "lang") == "es" and "Diario" in page.inner_text(".masthead")


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_sections_fit_one_row_on_a_phone(browser, moments, language):
    moment = moments["playing"]
    with served(moment.home, moment.clock) as url, visit(browser, locale=language) as page:
        page.goto(url + "/rules")
        page.evaluate("document.fonts.ready")
        assert len({link.bounding_box()["y"] for link in page.locator(".masthead nav a").all()}) == 1
