"""Another site, in real Chromium, with the snippets that the league offers."""

import shutil
import subprocess
import time
from contextlib import contextmanager, nullcontext, suppress

import httpx
import pytest
from starlette.responses import HTMLResponse

from app.rules.book import HOUR
from app.web.server import address_of, listen
from tests.support.browser import chromium, served, visit
from tests.support.commands import ROOT
from tests.support.log_site import steady_game
from tests.support.needs import need
from tests.support.site import Live, pages_of

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@contextmanager
def blog(html):
    """On `localhost`, which is another site than the league's `127.0.0.1`."""
    with served(HTMLResponse(f"<!doctype html><meta charset=utf-8>{html}"), lifespan="off") as url:
        yield url.replace("127.0.0.1", "localhost")


@contextmanager
def behind_caddy(url, folder):
    caddy = need(shutil.which("caddy"), "needs Caddy: apt-get install caddy")
    with listen("127.0.0.1", 0) as listener:
        front = address_of(listener)
    config = folder / "Caddyfile"
    config.write_text(f"{{\nadmin off\ndefault_bind 127.0.0.1\n}}\nimport {ROOT / 'deploy' / 'Caddyfile'}\n")
    settings = {"LEAGUE_DOMAIN": front, "LEAGUE_UPSTREAM": url.removeprefix("http://"), "HOME": str(folder)}
    with subprocess.Popen([caddy, "run", "--config", config], env=settings) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    assert "Caddy" in str(httpx.get(f"{front}/healthz", trust_env=False).headers)
                    break
                time.sleep(0.05)
            yield front
        finally:
            process.terminate()


@pytest.mark.parametrize("proxied", [False, True], ids=["direct", "caddy"])
def test_another_site_can_frame_the_widget_and_no_other_page(browser, moments, tmp_path, proxied):
    with served(moments["playing"].home, moments["playing"].clock) as own, visit(browser) as page:
        with httpx.Client(base_url=own, trust_env=False, timeout=200) as client:
            paths = [*pages_of(client), "/seasons/1/widget", "/owner", "/docs", "/nothing"]
        with behind_caddy(own, tmp_path) if proxied else nullcontext() as front:
            with blog("".join(f'<iframe name="{path}" src="{front or own}{path}"></iframe>' for path in paths)) as url:
                page.goto(url)
            frames = [each.content_frame() for each in page.query_selector_all("iframe")]
            shown = [path for path, frame in zip(paths, frames, strict=True) if frame.locator(".masthead").count()]
    assert shown == ["/widget", "/seasons/1/widget"]
    assert sum("frame-ancestors" in problem for problem in page.problems) == len(paths) - 2


@pytest.mark.parametrize(("language", "money"), [("en", "Practice money"), ("es", "Dinero de práctica")])
def test_the_snippets_work_as_copied_and_the_widget_keeps_itself_current(browser, home, language, money):
    live = Live(home, steady_game()).until(2)
    with served(home, live.clock) as league, visit(browser, locale=language) as page:
        copied = []
        for path in ("/", "/seasons/1/machines/busy"):
            page.goto(league + path)
            page.click(".snippets summary")
            page.locator(".snippets code").last.click()
            copied.append(page.evaluate("getSelection().toString()"))
    port = int(league.rpartition(":")[2])
    with served(home, live.clock, port), blog("".join(copied)) as url, visit(browser, locale="fr") as page:
        page.goto(url)
        widget = page.frame_locator("iframe")
        assert widget.locator(".masthead b").inner_text() == money and widget.locator("tbody tr").count() == 4
        assert widget.locator("html").evaluate("html => html.scrollHeight <= innerHeight")
        assert page.eval_on_selector("img", "badge => badge.naturalWidth") > 100
        assert page.context.cookies() == [] and page.problems == []
        live.clock.advance_to(live.clock.now() + 2 * HOUR)
        widget.locator("html").evaluate("() => dispatchEvent(new Event('online'))")
        widget.locator(".stale-label").wait_for()
        with page.expect_popup() as opened:
            widget.get_by_role("link", name="busy").click()
        assert opened.value.inner_text("h1") == "busy"
