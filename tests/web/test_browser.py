"""Every page in real Chromium."""

import httpx
import pytest

from app.rules.book import HOUR
from tests.support.browser import DESKTOP, PHONE, audit, chromium, served, visit
from tests.support.log_site import steady_game
from tests.support.site import Live, pages_of

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


# Mid-season has every kind of page, so it is walked at both widths in both languages. axe-core is slow: it runs on
# each page once in each colour scheme.
@pytest.mark.parametrize(
    ("moment", "viewport", "locale", "scheme", "axe"),
    [
        ("playing", PHONE, "es", "dark", True),
        ("playing", PHONE, "en", "light", False),
        ("playing", DESKTOP, "en", "light", True),
        ("playing", DESKTOP, "es", "dark", False),
        ("empty", PHONE, "es", "light", False),
        ("announced", PHONE, "es", "dark", True),
        ("closed", PHONE, "es", "light", False),
    ],
    ids=lambda value: str(value["width"] if isinstance(value, dict) else value),
)
def test_every_page_is_sound(browser, moments, moment, viewport, locale, scheme, axe):
    with served(moments[moment].home, moments[moment].clock) as url, httpx.Client(base_url=url, timeout=200) as client:
        paths, problems = pages_of(client), {}
        with visit(browser, viewport, locale, scheme) as page:
            for path in paths[:1] + paths[2:3] if moment == "announced" else paths:
                assert page.goto(url + path).status == 200
                assert page.get_attribute("html", "lang") == locale
                if found := audit(page, axe):
                    problems[path] = found
    assert problems == {}


def test_the_audit_can_fail(browser, moments):
    with served(moments["empty"].home) as url, visit(browser) as page:
        page.goto(url)
        page.evaluate("""() => {
            document.querySelector("h1").style.cssText = "width: 900px; color: #1a2f4b";
            console.error("planted");
        }""")
        assert [found.split(":")[0] for found in audit(page)] == ["sideways scroll", "axe color-contrast", "console"]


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
            assert page.inner_text("#hour").strip() == "Sealed at 07:30, fills at 07:40"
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
        page.locator(".mark").last.click()
        page.wait_for_url("**/trades/*")
        assert "seer" in page.inner_text("h1")


def test_the_api_reference_works_offline_under_the_same_policy(browser, moments):
    with served(moments["playing"].home) as url, visit(browser) as page:
        page.goto(url + "/docs")
        page.click("[data-path='/api/seasons/{season}/standings']")
        page.click("text=Try it out")
        page.fill("input[placeholder=season]", "1")
        page.click("button.execute")
        assert '"benchmark"' in page.inner_text(".live-responses-table")
        assert audit(page, axe=False) == []
