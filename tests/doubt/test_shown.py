"""Where people meet the doubt and the witnesses: the pages, `league status` and the metrics."""

import re
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient

from app.cli.status import _lines
from app.evidence import cache
from app.installation.liveness import RefereeLiveness, write_liveness
from app.reports.status import StatusReader
from app.web.application import create_app
from tests.support.browser import PHONE, audit, chromium, served, visit

PAGES = ("/", "/seasons/1/machines/busy", "/rules")


@pytest.fixture
def patchy(cosigned):
    """The seal of the buy at 02:00 went unwitnessed."""
    cosigned.play(1)
    for witness in cosigned.witnesses:
        witness.trouble = lambda request: (503, b"")
    cosigned.play(2)
    for witness in cosigned.witnesses[:2]:
        witness.trouble = None
    cosigned.play(3)
    cache.refresh(cosigned.home, cosigned.league.store)
    return cosigned


def test_the_pages_the_status_and_the_metrics(patchy):
    now, doubt = datetime.now(UTC), cache.read_doubt(patchy.home, 1).of("busy").doubt
    write_liveness(patchy.home, RefereeLiveness(at=now, started_at=now, witnesses=patchy.sending.report()))
    with TestClient(create_app(patchy.home, patchy.clock)) as client:
        front, machine, rules = (" ".join(re.sub("<[^>]*>", " ", client.get(page).text).split()) for page in PAGES)
        assert "palabra del operador" in client.get(PAGES[1], params={"lang": "es"}).text
        metrics = client.get("/metrics").text
    assert "Witnesses ana.example" in front and "by the operator's own witnesses and prices" in front
    assert doubt > 0 and "that it did no worse rests on the operator's word" in machine
    assert "the size of its loss" in rules and "In doubt for" in front
    assert "ana.example, ben.example, cy.example" in machine and "3 of 4 seals" in machine
    assert "league_seals_unwitnessed 1.0" in metrics and "league_witnesses_failing 1.0" in metrics
    said = [text for _, text in _lines(StatusReader(patchy.home, patchy.league.store).status(now))]
    assert "2 of 3 answering; 1 of 4 seals went unwitnessed" in said
    assert "FAILING: cy.example answered with HTTP status 503" in said


@pytest.mark.full
def test_the_pages_on_a_phone(patchy):
    with served(patchy.home, patchy.clock) as url, chromium() as browser, visit(browser, PHONE, "es") as page:
        for path, part in zip(PAGES, ("#trust", "#doubt", "#operator"), strict=True):
            page.goto(url + path)
            assert re.search("duda|palabra", page.locator(part).inner_text()) and audit(page) == []
