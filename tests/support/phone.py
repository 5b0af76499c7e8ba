"""The owner's phone: a page of Chromium on a slow network."""

from tests.support.browser import PHONE, audit

SLOW = {"offline": False, "latency": 300, "downloadThroughput": 100_000, "uploadThroughput": 50_000}


class Phone:
    def __init__(self, page, url, language):
        self.page, self.url, self.language = page, url, language
        self.network = page.context.new_cdp_session(page)
        self.network.send("Network.enable")
        self.network.send("Network.emulateNetworkConditions", SLOW)

    def open(self, path="/owner"):
        self.page.goto(self.url + path)

    def tap(self, form, twice=False, **fields):
        for name, value in fields.items():
            box = self.page.locator(f"{form} [name={name}]")
            box.check() if value is True else box.select_option(value) if name == "machine" else box.fill(value)
        with self.page.expect_event("load"):
            if twice:  # the second while the first is on its way, which the browser then gives up
                self.page.eval_on_selector(f"{form} button", "it => { it.click(); setTimeout(() => it.click(), 200) }")
            else:
                self.page.click(f"{form} button")

    def sees(self, english, spanish, within="main"):
        """Without scrolling. It waits, since the page follows by itself."""
        words = self.page.locator(within).get_by_text(spanish if self.language == "es" else english).first
        words.wait_for(timeout=60_000)
        self.has_in_view(words)

    def has_in_view(self, what):
        self.page.evaluate("new Promise(requestAnimationFrame)")  # by when a field with the focus has scrolled
        box = (self.page.locator(what) if isinstance(what, str) else what).bounding_box()
        assert 0 <= box["y"] <= PHONE["height"] - box["height"]

    def is_sound(self):
        # The browser logs each refusal's status.
        assert [found for found in audit(self.page) if "Failed to load resource" not in found] == []
