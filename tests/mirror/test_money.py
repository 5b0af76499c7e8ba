"""What the owner is told of the money, and that a full disk keeps no sale from being made."""

import errno
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from unittest.mock import patch

import pytest
from msgspec.structs import replace

from app.ledger.store import Store
from app.mirror import events, public
from app.mirror.journal import Journal
from app.mirror.owner.status import status_of
from app.mirror.owner.text import status_text
from app.mirror.trading.trader import order_id
from app.system.clock import RealClock
from app.web.language import Reader, speaking_to
from app.web.owner.caveats import translated_caveat
from league_verify import verify
from tests.support.commands import ROOT
from tests.support.mirrors import BTC, ETH, refused
from tests.support.small_disk import run_on_small_disk


def told(scenario):
    return [(each.what, each.coin, each.quantity) for each in scenario.ask("status").money]


@pytest.mark.full
def test_on_a_real_full_disk_the_brake_and_the_switch_still_sell(tmp_path):
    run_on_small_disk("tests.support.full_disk", tmp_path, megabytes=6)


def test_a_stop_that_the_journal_cannot_record_still_shows_its_sales_as_owed(live):
    live.copy("buy", 100)
    with patch.object(Journal, "_write", side_effect=OSError(errno.EIO, "Input/output error")):
        status = live.ask("kill")
        with pytest.raises(OSError):
            live.tick()
    assert (status.sales_owed, told(live)) == (1, [("selling", BTC, Decimal("0.00395177"))])


def test_a_stop_tells_of_its_own_sales_only_however_often_the_switch_is_pulled(live):
    live.copy("buy", 100)
    live.copy("sell", "0.5")
    for _ in range(2):
        live.ask("kill")
        live.tick()
        assert "Sold 0.00197589 BTC for $97.59, after the fee." in status_text(live.ask("status"))
    live.sign().ask("kill")
    assert told(live) == [] and "nothing was sold" in status_text(live.ask("status"))


def test_kept_coins_are_told_once_before_and_after_the_mirror_has_obeyed(live):
    live.copy("buy", 100)
    live.copy("buy", 100, robot="g2")
    live.ask("kill", keep=True)
    before = told(live)
    live.tick()
    assert before == told(live) == [("kept", BTC, Decimal("0.00790354"))]


def test_an_open_buy_and_missing_coins_are_told(live):
    live.copy("buy", 100)
    live.venue.balances["BTC"] = Decimal("0.003")
    live.tick(3600)
    live.tick(20, times=2)
    assert told(live) == [("missing", BTC, Decimal("0.00095177")), ("sold", BTC, Decimal("0.003"))]
    live.sign(capital=500).venue.open_seconds = 100
    live.copy("buy", 10, coin=ETH, robot="h1")
    assert told(live) == [("buying", ETH, 0)]


def test_all_time_adds_up_to_what_the_account_gained_or_lost(live):
    live.copy("buy", 100)
    live.ask("kill")
    live.tick()
    live.sign(capital=2000).copy("buy", 50, coin=ETH, robot="h1")
    book, balances = live.ask("status").books["live"], live.venue.balances
    in_account = balances["USD"] + balances["ETH"] * Decimal("1999.6") * Decimal("0.988") - 10_000
    assert round(book.all_time_result, 6) == round(in_account, 6) < round(book.result, 6) - 4
    assert (book.signature_report.fills, book.report.fills) == (1, 3)
    assert round(book.cash + book.worth[ETH] - book.fee_to_sell, 6) == round(book.value, 6)


def test_a_rehearsals_halt_is_pretend_in_alerts_and_in_rows_that_did_not_store_it(live):
    live.ledger.reading(500)
    live.ledger.reading(400)
    live.tick()
    live.ledger.reading(500)
    live.ask("rehearse")
    live.ledger.reading(400)
    live.tick()
    assert live.alerts[-1].startswith("Mirror: Rehearsal halted") and "pretend" in status_text(live.ask("status"))
    with Store.open(live.home) as store:
        public.publish(store, [replace(change, pretend=False) for change in live.state.changes])
        assert [change.pretend for change in public.history(store)] == [True, True, False, False, True]
        assert public.latest(store).pretend


def test_a_form_that_is_sent_twice_at_once_is_one_try_or_one_signature(scenario):
    scenario.rehearse()
    for _ in range(4):
        with refused("wrong_pin"):
            scenario.sign(pin="000000", form_id="a")
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: scenario.sign(form_id="a"), range(3)))
    assert [change.state for change in scenario.state.changes] == ["rehearsal", "live"]
    for code, guess in zip(["wrong_pin"] * 3 + ["locked"], "1234", strict=True):
        with refused(code):
            scenario.ask("kill", pin=guess * 6, form_id="b")


def test_an_old_page_still_switches_off_and_does_not_sign_again(scenario):
    scenario.rehearse().sign(form_id="a").ask("kill", form_id="b")
    assert scenario.sign(form_id="a").state.mode == "off"
    assert scenario.sign(form_id="c").ask("kill", form_id="b").state == "off"


def test_each_caveat_on_a_live_season_has_spanish():
    export = ROOT / "tests/promises/1.0.0/export"
    caveats = verify(export, key=verify(export).key).not_proved
    caveats.remove("Any final result: it is still open here.")  # a champion's season is closed
    counted = "That these were innocent. Hours that were gaps: 12,345; machines' faults: 2. Coverage is 9 of 10 hours."
    with speaking_to(Reader("es")):
        assert len(caveats) > 4 and [text for text in caveats if translated_caveat(text) in (None, text)] == []
        assert "Horas que fueron huecos: 12.345; fallos de las máquinas: 2." in translated_caveat(counted)


@pytest.mark.parametrize("release", ["1.0.0", "1.1.0"])
def test_a_journal_of_an_earlier_release_has_a_status(release):
    journal = Journal(ROOT / "tests/promises" / release / "journal.jsonl", RealClock())
    assert status_of(journal, False, {}).state == "live" and not journal.state.awaits_renewal
    status = status_of(journal, True, {})
    assert {each.coin for each in status.money if each.what == "selling"} == set(status.books["live"].worth) != set()
    assert "All time" in status_text(status)


def test_a_market_buy_that_the_first_release_left_open_is_sent_as_it_was(live):
    source = live.ledger.fill("buy", 100)
    live.mirror.catch_up()
    task = replace(live.book.task(source), attempts=1)
    live.mirror.journal.record(events.Intent(book="live", id=order_id("k", "live", task), task=task, size=Decimal(200)))
    live.tick(5, times=2)
    assert [order["order_configuration"] for order in live.venue.posted] == [
        {"market_market_ioc": {"quote_size": "200"}}
    ]
    assert live.book.lots and not live.book.tasks
