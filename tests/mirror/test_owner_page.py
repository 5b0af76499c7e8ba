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
from app.mirror.doubt.record import ChampionDoubt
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
    phone.sees("could mean two sums", "podría ser dos cantidades")
    phone.tap("#capital", capital="1,500.00" if phone.language == "en" else "1.500,00")
    phone.sees("Copy ace with $1,500.00 of real money?", "¿Copiar a ace con 1.500,00")
    phone.sees("large for the market", "grande para el mercado")
    phone.tap("#approve", key_is_restricted=True, accept_no_evidence=True, pin="000000")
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


def text_of(scene, selector):
    """With numbers as in English."""
    text = " ".join(scene.page.inner_text(selector).split())
    return text.translate(str.maketrans(".,", ",.")) if scene.phone.language == "es" else text


def test_kept_coins_are_not_cash_and_stay_on_the_page(scene):
    scenario, phone = scene.scenario, scene.phone
    scenario.sign().copy("buy", 200)
    phone.open()
    phone.tap("#kill", keep=True, pin=PIN)
    scenario.tick()
    scenario.ask("rehearse")
    phone.open()
    phone.sees("0.00790355 BTC is now yours", "0,00790355 BTC son ahora tuyos")
    assert re.search(r"(Cash|Efectivo) \$?600.00", text_of(scene, "#book-live")) and "990" not in text_of(scene, "main")
    phone.tap("#capital", capital="1000")
    phone.sees("It goes on with the $600.00", "Sigue con los 600,00")
    phone.tap("#approve", key_is_restricted=True, accept_no_evidence=True, pin=PIN)
    phone.sees("Cash: $600.00.", "Efectivo: 600,00")
    assert "0.00790355 BTC" in text_of(scene, "#left")
    phone.has_in_view("#kill button")
    phone.is_sound()


@pytest.mark.parametrize("champion", ["bob", "ace"])
def test_the_end_of_a_signature_is_told_with_its_cause_and_its_sales(scene, champion):
    scenario, phone, _ = holding(scene)
    scenario.crown(champion, traded=30_000)
    scenario.tick(times=2)
    phone.sees("Copying ace with real money has ended", "La copia de ace con dinero real ha terminado")
    if champion == "bob":
        phone.sees("The champion changed", "La campeona")
    else:
        phone.sees("made no profit at the account's own fee", "sin beneficio con la comisión de la cuenta")
    phone.sees("Sold 0.00395177 BTC for $195.18", "Se vendieron 0,00395177 BTC por 195,18")
    phone.has_in_view("#kill button")
    phone.is_sound()


def test_switching_off_a_rehearsal_says_that_its_pretend_coins_were_sold(scene):
    scene.scenario.copy("buy", 100)
    scene.phone.open()
    scene.phone.tap("#kill", pin=PIN)
    scene.scenario.tick()
    scene.phone.sees("was sold for a pretend $97.59", "se vendieron por 97,59")
    assert not re.search("nothing was sold|Real money|no se vendió|Dinero real", scene.page.inner_text("#state"), re.I)


def test_a_loss_at_the_owners_fee_and_no_evidence_are_each_acknowledged_beside_the_pin(scene):
    scenario, phone, page = scene.scenario, scene.phone, scene.page
    scenario.crown("ace", traded=30_000)
    doubt = ChampionDoubt(state="done", dollars=Decimal("779.74"), obstacles=("policy", "value"))
    scenario.mirror.world.__dict__["doubts"] = SimpleNamespace(is_required=lambda: False, of=lambda *_: doubt)
    scenario.tick()
    phone.open()
    review = text_of(scene, "#review")
    assert re.search(r"on \$500 over 90 days|sobre 500 US\$ en 90 días", review)
    assert re.search(r"\+20.0 ?%.*−16.0 ?%", review)
    phone.tap("#capital", capital="5000")
    assert re.match(r"(There is no witness|No hay).*500.*90.*779.74.*\(155.9 ?%\)", text_of(scene, "main .notice.warn"))
    assert re.search(r"80.00.*\(−16.0 ?%\).*500.*90", text_of(scene, "#approve"))
    page.locator("#approve button").scroll_into_view_if_needed()
    for box in ("accept_loss", "accept_no_evidence", "pin"):
        phone.has_in_view(f"#approve [name={box}]")
    phone.is_sound()
    page.eval_on_selector("#approve", "form => form.noValidate = true")
    phone.tap("#approve", key_is_restricted=True, accept_loss=True, pin=PIN)
    phone.sees("must be acknowledged", "aceptar cada advertencia")
    assert scenario.state.mode == "rehearsal"
    phone.tap("#approve", accept_no_evidence=True, pin=PIN)
    assert scenario.state.mode == "live"


def test_a_locked_out_owner_who_keeps_the_coins_is_given_the_command_that_keeps_them(scene):
    _, phone, page = holding(scene)
    for guess in "1234":
        phone.tap("#kill", keep=True, pin=guess * 6)
    phone.sees(*["league mirror kill --keep"] * 2, within="#switch")
    page.uncheck("#kill [name=keep]")
    assert page.text_content("[data-unreachable] code") == "league mirror kill"
    page.check("#kill [name=keep]")
    assert page.text_content("[data-unreachable] code") == "league mirror kill --keep"


def test_more_than_the_account_holds_is_refused_before_the_pin(scene):
    scene.phone.open()
    scene.phone.tap("#capital", capital="10.000,50")
    scene.phone.sees("The account has $10,000.00 available", "La cuenta tiene 10.000,00")
    assert not scene.page.locator("[name=pin]").count() and "`" not in scene.page.inner_text("main")
    assert scene.page.inner_text("[role=alert]:visible code") == "league mirror check"
    scene.phone.is_sound()
