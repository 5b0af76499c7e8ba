"""The league's name and contact, and its absolute addresses."""

from html import unescape
from xml.etree.ElementTree import fromstring

import pytest
from fastapi.testclient import TestClient

from app.web.application import create_app
from app.web.site import Site

ATOM = "{http://www.w3.org/2005/Atom}"


@pytest.fixture
def site_with(moments, monkeypatch):
    def made(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"LEAGUE_{name.upper()}", value)
        return TestClient(create_app(moments["playing"].home, moments["playing"].clock))

    return made


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_name_is_the_brand_of_pages_and_feeds_and_stays_text(site_with, language):
    with site_with(name='Ana\'s <b>"Cup"\x07\n& co') as client:
        page, feed = client.get(f"/diary?lang={language}").text, client.get(f"/diary.atom?lang={language}").content
    name = 'Ana\'s <b>"Cup" & co'
    assert f" · {name}</title>" in unescape(page) and f">{name}</span></a>" in unescape(page)
    assert '<b>"Cup' not in page and "Trading League" not in page and "Liga de Trading" not in page
    assert fromstring(feed).findtext(f"{ATOM}title").startswith(f"{name}: ")


def test_a_league_without_a_name_or_contact_has_the_products_name_in_the_readers_language(playing):
    page = playing.get("/?lang=es").text
    assert "Liga de Trading con IA</title>" in page and "Contacto" not in page


@pytest.mark.parametrize(
    ("contact", "shown"),
    [
        ("ana@example.org", '<a href="mailto:ana@example.org"'),
        ("https://example.org/a?b&c", '<a href="https://example.org/a?b&amp;c"'),
        ("javascript:alert(1)", '<span translate="no">javascript:alert(1)</span>'),
    ],
)
def test_the_footer_has_the_contact(site_with, contact, shown):
    with site_with(contact=contact) as client:
        assert shown in client.get("/rules").text.partition("<footer>")[2]


def test_absolute_addresses_are_on_the_public_address_or_else_the_readers_host(site_with, playing, monkeypatch):
    def links(client):
        return [link.get("href") for link in fromstring(client.get("/diary.atom").content).iter(f"{ATOM}link")]

    assert links(playing)[0] == "http://testserver/diary.atom?lang=en"
    with site_with(public_url="https://league.example/") as client:
        assert all(link.startswith("https://league.example/") for link in links(client))
    with site_with(public_url="https://ana:hunter@2@league.example/@ana") as client:
        assert all(link.startswith("https://league.example/@ana/") for link in links(client))
        assert "hunter@" not in client.get("/verify").text
    monkeypatch.setattr(Site, "absolute", lambda _, address: f"https://files.example/sub{address}")
    with site_with() as client:
        assert all(link.startswith("https://files.example/sub/") for link in links(client))
