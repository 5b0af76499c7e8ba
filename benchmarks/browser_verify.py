"""The Verify page on a 90-day season, in Chromium with its processor slowed four times. The target is under 15 s."""

import sys
import time

from benchmarks._signed_season import served_season
from tests.support.browser import chromium, visit

SENT = "performance.getEntriesByType('resource').reduce((bytes, each) => bytes + each.transferSize, 0)"


def main() -> None:
    with served_season() as (url, size), chromium() as browser:
        print(f"{size:,} entries")
        for label, script in (("with crypto.subtle", ""), ("without it", "delete Crypto.prototype.subtle")):
            with visit(browser) as page:
                page.add_init_script(script)
                page.goto(f"{url}/verify")
                page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 4})
                page.evaluate("performance.clearResourceTimings()")
                began = time.perf_counter()
                page.click("#run")
                panel = page.wait_for_selector("#verify:not([data-state=running], [data-state=waiting])")
                seconds = time.perf_counter() - began
                if panel.get_attribute("data-state") != "good":
                    sys.exit(panel.inner_text())
                stated = page.inner_text("#download")
                print(f"{label}: {seconds:.1f} s, {page.evaluate(SENT) / 1e6:.1f} MB sent (the page: {stated})")


if __name__ == "__main__":
    main()
