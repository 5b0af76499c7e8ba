"""The owner's jobs on a phone: Chromium at 360 px, in both languages, on a slow network."""

import re
from contextlib import ExitStack
from decimal import Decimal
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from app.evidence.season import season_evidence
from app.installation.home import Home
from app.ledger.store import Store
from app.mirror import public
from app.mirror.service import Service
from app.rules.book import Rules
from app.web.evidence.view import Panel
from tests.support.browser import PHONE, chromium, served, visit
from tests.support.fake_account import LIMIT_ONLY
from tests.support.mirrors import BTC, ETH, PIN, Scenario
from tests.support.phone import SLOW, Phone
from tests.support.seasons import Game, idle, seer, wild_market

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    """Of a short replay, since the scenario's seasons are in no database."""
    home, market = Home(tmp_path_factory.mktemp("evidence")), wild_market(3, 2)
    Game(market, {"ace": seer(market), "bob": idle}, Rules(days=2)).replay(home, "synthetic")
    with Store.open(home) as store:
        found = season_evidence(store, 1, home)
    return Panel(1, "ace", found, found.of("ace"))


@pytest.fixture(params=["en", "es"])
def scene(request, home, venue, browser, evidence):
    scenario = Scenario(home, venue).rehearse()
    with ExitStack() as stack, ExitStack() as mirror:
        stack.enter_context(patch("app.web.owner.views.panel_of", return_value=evidence))
        url, store = stack.enter_context(served(home)), stack.enter_context(Store.open(home))
        scenario.ledger.publish = lambda changes: public.publish(store, changes)
        mirror.enter_context(Service(scenario.mirror).listening(scenario.world.files.socket))
        phone = Phone(stack.enter_context(visit(browser, PHONE, request.param)), url, request.param)
        phone.page.context.add_cookies([{"name": "owner", "value": scenario.token, "url": url}])
        yield SimpleNamespace(scenario=scenario, phone=phone, page=phone.page, stop_mirror=mirror.close)


def holding(scene):
    scene.scenario.sign().copy("buy", 100)
    scene.phone.open()
    return scene.scenario, scene.phone, scene.page


def test_a_refused_rehearsal_keeps_its_values_and_they_reach_no_other_form(scene):
    phone, page = scene.phone, scene.page
    phone.open()
    phone.is_sound()
    phone.tap("#rehearse", machine="bob", capital="5000", pin="000000")
    phone.sees("That PIN is wrong", "Ese PIN no es correcto")
    typed = [page.input_value(f"#rehearse [name={name}]") for name in ("machine", "capital", "pin")]
    assert typed == ["bob", "5000", ""] and page.locator("form").count() == 1
    phone.is_sound()
    phone.tap("#rehearse", pin=PIN)
    phone.sees("bob is rehearsed with $5,000.00 of pretend money", "Se ensaya a bob con 5.000,00")
    assert page.input_value("#capital [name=capital]") == ""


def test_signing_is_confirmed_refused_beside_its_form_and_made_once(scene):
    scenario, phone, page = scene.scenario, scene.phone, scene.page
    scenario.venue.depth[ETH] = Decimal(900)
    phone.open()
    phone.tap("#capital", capital="1,500")
    phone.sees("no thousands separator", "separador de miles")
    phone.tap("#capital", capital="1500")
    phone.sees("Copy ace with $1,500.00 of real money?", "¿Copiar a ace con 1.500,00")
    phone.sees("large for the market", "grande para el mercado")
    phone.tap("#approve", key_is_restricted=True, pin="000000")
    phone.sees("NOT signed: no money has moved", "NO se ha firmado")
    phone.has_in_view("#approve [name=pin]")
    assert page.is_checked("#approve [name=key_is_restricted]") and page.locator("form").count() == 1
    phone.is_sound()
    phone.tap("#approve", twice=True, pin=PIN)
    phone.sees("Signed: ace is copied with $1,500.00 of real money", "Firmado: se copia a ace con 1.500,00")
    assert not page.locator("[role=alert]:visible").count() and scenario.book.capital == 1500
    assert "practice" not in page.content() and "de práctica" not in page.content()


def test_the_page_follows_a_halt_and_its_sales_and_keeps_what_is_being_typed(scene):
    scenario, phone, page = holding(scene)
    phone.sees("Cash: $800.00. Coins: $197.55.", "Monedas: 197,55")
    phone.has_in_view("#kill button")
    phone.is_sound()
    page.fill("#kill [name=pin]", "49")
    page.check("#kill [name=keep]")
    scenario.venue.answers[BTC] = LIMIT_ONLY
    scenario.ledger.reading(500)
    scenario.ledger.reading(400)
    scenario.tick()
    phone.sees("Still selling 0.00395177 BTC", "Aún se están vendiendo 0,00395177 BTC")
    phone.sees(*["Orderbook is in limit only mode"] * 2)
    scenario.venue.answers.clear()
    scenario.tick(60)
    phone.sees("Sold 0.00395177 BTC for $195.18", "Se vendieron 0,00395177 BTC por 195,18")
    assert page.inner_text("h1") in ("Halted", "Detenido")
    assert page.input_value("#kill [name=pin]") == "49" and page.is_checked("#kill [name=keep]")
    phone.network.send("Network.emulateNetworkConditions", SLOW | {"offline": True})
    phone.sees("may be out of date", "puede estar desactualizada")


def test_the_page_follows_the_verification(scene):
    scene.scenario.ledger.peek = lambda season: None
    scene.phone.open()
    assert not scene.page.locator("#capital").count()
    del scene.scenario.ledger.peek
    scene.page.wait_for_selector("#capital")


def test_switching_off_says_what_became_of_the_coins(scene):
    scenario, phone, page = holding(scene)
    phone.tap("#kill", twice=True, pin=PIN)
    phone.sees("Still selling 0.00395177 BTC", "Aún se están vendiendo 0,00395177 BTC")
    scenario.tick()
    phone.sees("Sold 0.00395177 BTC for $195.18", "Se vendieron 0,00395177 BTC por 195,18")
    scenario.sign(capital=2000).copy("buy", 50)
    phone.open()
    phone.tap("#kill", keep=True, pin=PIN)
    phone.sees("0.00395177 BTC is now yours, and no brake watches it", "0,00395177 BTC son ahora tuyos")
    scenario.tick()
    page.wait_for_selector("#kill", state="detached")
    phone.sees("0.00395177 BTC is now yours", "0,00395177 BTC son ahora tuyos")
    phone.open("/mirror")
    assert "og:title" in page.content() and not re.search("og:image|practice|de práctica", page.content())


@pytest.mark.parametrize("fault", ["unreachable", "revoked"])
def test_a_switch_that_failed_says_so_and_what_to_do(scene, fault):
    scenario, phone, page = holding(scene)
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")  # it has not followed yet
    scene.stop_mirror() if fault == "unreachable" else scenario.owner.access.revoke(None)
    phone.tap("#kill", pin=PIN)
    phone.sees("NOT switched off", "NO se ha apagado")
    phone.sees(*["league mirror kill"] * 2, within="#switch")
    assert scenario.ask("status", token=scenario.owner.access.console_token()).state == "live"
    phone.is_sound()


@pytest.mark.parametrize("script", [True, False])
def test_reloading_after_one_wrong_pin_is_one_try(scene, script):
    if not script:
        scene.page.route("**/owner.js*", lambda route: route.abort())
    scenario, phone, page = holding(scene)
    phone.tap("#kill", keep=True, pin="000000")
    phone.sees("NOT switched off", "NO se ha apagado")
    phone.has_in_view("#kill button")
    assert page.is_checked("#kill [name=keep]")
    for _ in range(3):
        page.reload()
    phone.tap("#kill", pin=PIN)
    assert scenario.ask("status").state == "off"


def test_tapping_pair_twice_pairs_the_phone_once(scene):
    access = scene.scenario.owner.access
    scene.page.context.clear_cookies()
    scene.phone.open(f"/owner/pair?code={access.invite('tablet')}")
    scene.phone.tap("form", twice=True)
    scene.phone.sees("ace is rehearsed", "Se ensaya a ace")
    assert [device.name for device in access.devices()] == ["phone", "tablet"]


def test_a_rehearsals_halt_is_pretend_and_an_earlier_loss_is_still_shown(scene):
    scenario, phone, page = holding(scene)
    scenario.ask("kill")
    scenario.tick()
    scenario.sign(capital=2000)
    phone.open()
    this, ever = page.inner_text("#book-live .stats"), page.inner_text("#all-time")
    assert "0.00" in this.replace(",", ".") and "−" not in this and "4.82" in ever.replace(",", ".")
    scenario.ask("kill")
    scenario.ask("rehearse")
    scenario.ledger.reading(500)
    scenario.ledger.reading(400)
    scenario.tick()
    phone.sees("Rehearsal halted", "Ensayo detenido")
    phone.sees("nothing real was gained or lost", "no se ha ganado ni perdido nada real")
    phone.open("/mirror")
    phone.sees("Nothing real was lost", "No se ha perdido nada real")
    assert page.request.get(f"{phone.url}/api/mirror").json()["pretend"]
    phone.is_sound()
