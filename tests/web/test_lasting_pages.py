"""What lets the site be kept as plain files: finished pages never change, and links are whole addresses."""

from fastapi.testclient import TestClient

from app.web.application import create_app
from tests.support.site import LONG_NAME, Live, Page, pages_of, showcase


def test_the_page_of_a_finished_day_hour_trade_or_conversation_never_changes(home):
    live = Live(home, showcase(days=3)).until(25)
    with TestClient(create_app(home, live.clock)) as client:
        trades = client.get("/api/seasons/1/trades").json()["items"]
        answer = client.get(f"/api/seasons/1/decisions?machine={LONG_NAME}").json()["items"][0]
        paths = ["/diary/1", "/machines/seer/days/1", "/hours/1", "/hours/24", f"/conversations/{answer['seq']}/0"]
        paths += [f"/trades/{trade['seq']}" for trade in trades if trade["closed"]][-3:]
        before = {path: client.get(f"/seasons/1{path}").raise_for_status().text for path in paths}
    live.to_the_close()
    with TestClient(create_app(home, live.clock)) as client:
        assert {path: client.get(f"/seasons/1{path}").text for path in paths} == before
    assert len(before) == 8


def test_every_link_in_a_pages_content_starts_at_the_root_or_stays_on_the_page(playing):
    for path in pages_of(playing):
        page = Page(playing.get(path))
        links = [each["href"] for tag, each in page.tags if tag == "a" and "hreflang" not in each]
        assert [link for link in links if not link.startswith(("/", "#", "https://", "mailto:"))] == [], path
