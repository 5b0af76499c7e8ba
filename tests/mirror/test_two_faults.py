"""One fault on top of another: a list that lags for minutes, an order that never ends, an endpoint that stays down."""

import errno
from decimal import Decimal
from unittest.mock import patch

import pytest

from app.ledger.database import Unavailable
from app.mirror.files import Files, restore_journal
from tests.support.fake_account import PLACING, refusal
from tests.support.fake_coinbase import Response
from tests.support.mirrors import BTC, refused

DUST = Decimal("1e-8")


def lose_the_next_reply(scenario, reply=None):
    scenario.venue.misbehave(
        "brokerage/orders", reply or Response(b"", 504), 1, lambda: scenario.venue.signed[-1] == PLACING
    )


def sides(scenario):
    return [side for side, _ in scenario.sent()]


@pytest.mark.parametrize("duplicates_refused", [True, False])
@pytest.mark.parametrize("resent_first", [True, False])
def test_a_lost_sale_that_is_listed_late_is_not_made_again_by_the_switch(live, duplicates_refused, resent_first):
    live.venue.balances["BTC"] += 1
    live.copy("buy", 400)
    live.venue.lag_seconds, live.venue.refuses_duplicates = 600, duplicates_refused
    lose_the_next_reply(live)
    live.copy("sell", 1)
    live.tick(5, times=resent_first)
    live.ask("kill")
    live.restart()
    live.tick(200, times=5)
    assert sides(live) == ["BUY", "SELL"] and 1 <= live.venue.balances["BTC"] < 1 + DUST and live.book.is_flat
    live.assert_books_agree()


def test_a_lost_buy_that_is_listed_late_never_gets_a_second_id(live):
    live.venue.balances["USD"], live.venue.funds_first, live.venue.lag_seconds = Decimal(1000), True, 900
    lose_the_next_reply(live)
    live.copy("buy", 300)
    live.tick(5)
    live.tick(310, times=4)
    assert live.sent() == [("BUY", 600)]
    live.assert_books_agree()


@pytest.mark.parametrize("switched_off", [False, True])
def test_a_buy_that_was_given_up_and_turns_up_is_booked_and_sold(live, switched_off):
    live.venue.lag_seconds = 900
    lose_the_next_reply(live)
    live.copy("buy", 100, late=1799)
    if switched_off:
        live.ask("kill")
    live.tick(310, times=2)
    assert not live.book.orders
    live.venue.lag_seconds = 0
    live.tick(3600)
    assert live.state.cause == ("switched_off" if switched_off else "stray_order") and sides(live) == ["BUY", "SELL"]
    live.assert_books_agree()


def test_a_refusal_that_the_venue_lists_as_failed_changes_nothing(live):
    live.venue.fill_shares = [0]
    lose_the_next_reply(live, refusal("ORDER_ENTRY_DISABLED"))
    live.copy("buy", 400)
    live.tick(5)
    live.tick(3601)
    assert live.state.mode == "live" and live.book.lots


@pytest.mark.parametrize(
    ("endpoint", "restart"),
    [("transaction_summary", True), ("historical/batch", True), ("/accounts", True), ("key_permissions", False)],
)
def test_an_endpoint_that_stays_down_holds_up_no_sale(live, endpoint, restart):
    live.copy("buy", 400)
    live.venue.misbehave(endpoint, Response(b"", 500))
    if restart:
        live.restart()
    live.tick(3601)
    live.venue.prices[BTC] *= Decimal("0.8")
    live.tick(15)
    assert live.state.cause == "daily_loss" and live.venue.balances["BTC"] < DUST


def test_a_restored_journal_sells_nothing_until_it_has_seen_the_venues_orders(live):
    live.venue.balances["BTC"] += 1
    live.copy("buy", 100)
    path = Files.of(live.home).journal
    backup = path.read_bytes()
    live.copy("sell", 1)
    path.unlink()
    restore_journal(live.home, backup)
    live.venue.misbehave("historical/batch", Response(b"", 500), times=2)
    live.restart()
    live.ask("kill")
    live.tick(60, times=4)
    assert sides(live) == ["BUY", "SELL"]


@pytest.mark.parametrize("action", ["approve", "round_trip"])
def test_a_restored_journal_spends_nothing_until_it_has_seen_the_venues_orders(live, action):
    path = Files.of(live.home).journal
    backup = path.read_bytes()
    live.copy("buy", 490)
    live.clock.sleep(5 * 3600)
    path.unlink()
    restore_journal(live.home, backup)
    live.venue.misbehave("historical/batch", Response(b"", 500), times=1)
    live.restart()
    live.ask("kill")
    live.tick()
    with refused("catching_up"):
        live.sign() if action == "approve" else live.ask(action)
    assert live.ask("status").warnings == ("catching_up",)
    live.tick(60, times=2)
    assert sides(live) == ["BUY", "SELL"] and live.venue.balances["BTC"] < DUST
    assert live.sign().ask("status").warnings == ()


@pytest.mark.parametrize("side", ["buy", "sell"])
def test_an_order_that_never_ends_does_not_block_the_sale_of_the_rest(live, side):
    live.copy("buy", 400)
    live.copy("buy", 5, robot="g2")
    live.venue.open_seconds = 10**9
    live.copy(side, 5 if side == "buy" else 1, robot="g2")
    live.ask("kill")
    live.tick(200, times=3)
    assert len(live.sent()) == 4 and live.venue.balances["BTC"] * 50_000 < 10
    live.ask("kill", keep=True)
    live.tick(5, times=2)
    assert live.book.is_flat and "abandoned" in live.notes()
    live.venue.open_seconds = 0
    live.tick(3600)
    assert live.ask("rehearse").state == "rehearsal" and len(live.sent()) == 4


def test_what_a_slow_buy_brings_after_the_switch_is_sold_too(live):
    live.copy("buy", 400)
    live.venue.open_seconds = 100
    live.copy("buy", 5, robot="g2")
    live.ask("kill")
    live.tick(60, times=7)
    assert sides(live) == ["BUY", "BUY", "SELL", "SELL"] and live.venue.balances["BTC"] < DUST and live.book.is_flat


def test_without_the_ledger_the_owner_is_told_and_the_season_still_ends(live):
    live.copy("buy", 400)
    live.ledger.failure = Unavailable("down")
    live.restart()
    live.tick(300, times=2)
    assert "ledger" in live.alerts[-1] and sides(live) == ["BUY"]
    live.tick(90 * 86_400)
    assert live.venue.balances["BTC"] < DUST


def test_on_a_full_disk_the_phone_still_switches_off_and_tries_still_count(live):
    with patch("app.mirror.owner.access.write_durably", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        assert live.ask("kill").state == "off"
        for code in ("wrong_pin",) * 3 + ("locked",):
            with refused(code):
                live.ask("kill", pin="000000")
