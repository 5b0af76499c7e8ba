"""The site on loopback, and real Chromium to read it.

with served(home) as url, chromium() as browser, visit(browser, PHONE, "es") as page:
    page.goto(url)
    assert audit(page) == []
"""

import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from app.installation.home import Home
from app.web.application import create_app
from app.web.server import address_of, listen
from tests.support.needs import need

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 900}
AXE = Path(__file__).parent / "vendor" / "axe-core" / "axe.min.js"
# SVG text never wraps, and what spills to the left causes no scroll.
STRAY_LABELS = """[...document.querySelectorAll(".card svg text")].filter(label => {
    const [own, card] = [label, label.closest(".card")].map(each => each.getBoundingClientRect());
    return own.width && (own.left < card.left || own.right > card.right);
}).map(label => label.textContent)"""
BROKEN_AMOUNTS = r"""(() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
    const amount = /[−+]?(?:(?:US\$|USD|\$)\s?\d[\d.,]*\d|\d[\d.,]*\s?(?:US\$|%))/g;
    for (let node; (node = walker.nextNode()); ) {
        for (const match of node.parentElement.closest("pre, code") ? [] : node.data.matchAll(amount)) {
            range.setStart(node, match.index);
            range.setEnd(node, match.index + match[0].length);
            if (new Set([...range.getClientRects()].map(box => Math.round(box.top))).size > 1) broken.push(match[0]);
        }
    }
    return broken;
})()"""
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def served(home_or_app, clock=None, port=0, **options):
    """Yields the site's address. `options` are uvicorn's."""
    app = create_app(home_or_app, clock) if isinstance(home_or_app, Home) else home_or_app
    server = uvicorn.Server(uvicorn.Config(app, **{"log_level": "warning", "timeout_graceful_shutdown": 5} | options))
    with listen("127.0.0.1", port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = address_of(listener)
        thread.start()
        try:
            while not server.started:
                assert thread.is_alive(), "the server did not start"
                time.sleep(0.01)
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    """Playwright allows one at a time in a thread, so hold it in a fixture of module scope at the widest."""
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    program = need(found, "needs Chromium: apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET, timeout=180_000)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visit(browser, viewport=PHONE, locale="en", scheme="light", **options):
    """A page in a fresh profile. `page.problems` gathers console errors, and requests to a third party."""
    context = browser.new_context(viewport=viewport, locale=locale, color_scheme=scheme, **options)
    context.set_default_timeout(120_000)
    page = context.new_page()
    page.problems = []

    def watch(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1", "localhost"):
            page.problems.append(f"third party: {request.url}")

    page.on("console", lambda said: page.problems.append(f"console: {said.text}") if said.type == "error" else None)
    page.on("pageerror", lambda error: page.problems.append(f"script: {error}"))
    page.on("request", watch)
    try:
        yield page
    finally:
        context.close()


def audit(page, axe=True, strict=False):
    """What has gone wrong since the last audit: console errors, sideways scroll, stray labels, amounts that are
    broken across lines, and axe's findings. Only the serious findings count, unless it is `strict`.
    """
    found = []
    if extra := page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth"):
        found.append(f"sideways scroll: {extra} px")
    found += [f"outside its card: {label}" for label in page.evaluate(STRAY_LABELS)]
    found += [f"broken amount: {amount}" for amount in page.evaluate(BROKEN_AMOUNTS)]
    if axe:
        page.evaluate(AXE.read_text(encoding="utf-8") + ";0")
        violations = page.evaluate(
            "axe.run({resultTypes: ['violations'], preload: false}).then(result => result.violations)"
        )
        found += [
            f"axe {violation['id']}: {node['html'][:160]} {node['failureSummary'][:260]}"
            for violation in violations
            if strict or violation["impact"] in ("serious", "critical")
            for node in violation["nodes"][:3]
        ]
    found += page.problems
    page.problems.clear()
    return found
