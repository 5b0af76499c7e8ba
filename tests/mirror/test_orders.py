"""What must not happen to an order, through real ccxt."""

import errno
from decimal import Decimal
from unittest.mock import patch

import pytest

from app.mirror import events
from app.venues.account import Key
from app.venues.coinbase.account import CoinbaseAccount
from tests.support.fake_account import KEY_NAME, PLACING, pem, refusal
from tests.support.fake_coinbase import Response
from tests.support.mirrors import BTC, ETH

LOST_REPLIES = {
    "dropped": Response(delivery="drop"),
    "cut": Response({"success": True, "padding": "x" * 99}, delivery="cut"),
    "502": Response(b"Bad gateway", 502),
    "500 with an error key": Response({"error": "INTERNAL"}, 500),
    "500 that reads like a refusal": Response(refusal("INSUFFICIENT_FUND").body, 500),
    "429": Response(b"", 429),
    "html": Response(b"<html>"),
    "bare failure": Response({"success": False}),
    "unknown failure": refusal("UNKNOWN_FAILURE_REASON"),
}


def answer_orders(scenario, response, *, placing, times=1):
    left = [response] * times

    def intercept(name, work):
        if name != PLACING or not left:
            return work()
        if placing:
            work()
        return left.pop()

    scenario.venue.intercept = intercept


def test_a_buy_is_scaled_and_a_sale_sells_the_same_share_of_that_robots_lot(live):
    live.copy("buy", 100)
    live.copy("buy", 50, robot="g2")
    live.copy("buy", 70, machine="bob")
    live.copy("sell", "0.25")
    # $200 less the 1.2% fee buys 0.003951778… at 50,010.
    assert live.sent() == [("BUY", 200), ("BUY", 100), ("SELL", Decimal("0.00098794"))]
    assert live.book.cash - 1000 == live.venue.balances["USD"] - 10_000
    assert live.book.holdings() == {BTC: live.venue.balances["BTC"]}
    live.assert_books_agree()


def test_holdings_that_the_champion_already_has_are_not_chased(scenario):
    scenario.rehearse()
    scenario.copy("buy", 100)
    assert scenario.state.books["rehearsal"].lots
    scenario.sign().copy("sell", 1)
    assert (scenario.sent(), scenario.notes(), scenario.book.cash) == ([], ["not_held"], 1000)
    assert scenario.state.books["rehearsal"].is_flat


@pytest.mark.parametrize("placing", [True, False], ids=["placed", "never arrived"])
@pytest.mark.parametrize("reply", LOST_REPLIES)
def test_an_order_with_an_unknown_outcome_is_placed_once(live, reply, placing):
    answer_orders(live, LOST_REPLIES[reply], placing=placing)
    live.copy("buy", 100)
    assert live.book.lots == {}
    live.tick(5, times=2)
    assert live.sent() == [("BUY", 200)]
    assert len(live.venue.posted) == 1
    live.assert_books_agree()


@pytest.mark.parametrize("delivery", ["hang", "trickle"])
def test_an_order_that_times_out_is_placed_once(live, delivery):
    patient = live.world.account
    hasty = CoinbaseAccount(live.venue.url, Key(KEY_NAME, pem(live.venue.key)), timeout=0.2)
    patient.place = hasty.place
    answer_orders(live, Response({"padding": "x" * 200}, delivery=delivery), placing=True)
    live.copy("buy", 100)
    del patient.place
    live.tick(5, times=3)
    assert live.sent() == [("BUY", 200)]
    live.assert_books_agree()


def test_nothing_else_is_sent_until_an_unknown_outcome_has_been_looked_up(live):
    live.copy("buy", 100, robot="g2")
    answer_orders(live, Response(delivery="drop"), placing=True)
    live.venue.misbehave("/orders/historical", Response(b"", 503))
    live.copy("buy", 100)
    live.copy("sell", 1, robot="g2")
    live.tick(30, times=3)
    assert len(live.venue.posted) == 2
    live.venue.troubles.clear()
    live.tick(30)
    assert [side for side, _ in live.sent()] == ["BUY", "BUY", "SELL"]


def test_a_refused_resending_is_not_taken_for_proof_that_the_first_failed(live):
    live.copy("buy", 100)
    live.venue.lag_seconds, live.venue.funds_first = 60, True
    answer_orders(live, Response(delivery="drop"), placing=True)
    live.copy("sell", 1)
    live.tick(10, times=8)
    assert len(live.venue.posted) > 2 and len(live.venue.orders) == 2
    assert live.events(events.Voided) == [] and live.state.mode == "live"
    live.assert_books_agree()


def test_a_lost_buy_is_not_sent_again_once_it_is_late(live):
    answer_orders(live, Response(delivery="drop"), placing=False)
    live.copy("buy", 100, late=1799)
    live.tick(120, times=4)
    assert (live.sent(), live.notes(), live.book.is_flat) == ([], ["late"], True)


def test_a_refusal_with_status_200_books_nothing_and_a_sale_stays_owed(live):
    answer_orders(live, refusal("INSUFFICIENT_FUND"), placing=False)
    live.copy("buy", 100)
    assert (live.book.cash, live.book.lots, live.notes()) == (1000, {}, ["refused"])
    live.tick(5)
    answer_orders(live, refusal("ORDER_ENTRY_DISABLED"), placing=False, times=3)
    live.copy("sell", 1)
    assert len(live.book.tasks) == 1
    live.tick(60, times=4)
    assert [side for side, _ in live.sent()] == ["BUY", "SELL"]
    live.assert_books_agree()


def test_only_what_was_filled_is_booked_and_the_rest_of_a_sale_follows(live):
    live.venue.fill_shares = ["0.5", "0.25"]
    live.copy("buy", 100)
    assert round(live.book.cash, 2) == 900 and live.notes() == ["partial"]
    live.copy("sell", "0.5")
    live.tick(5, times=2)
    assert live.sent()[1:] == [("SELL", Decimal("0.00098794")), ("SELL", Decimal("0.00074095"))]
    assert live.book.holdings()[BTC] == live.venue.balances["BTC"] and not live.book.tasks
    live.assert_books_agree()


def test_an_open_order_is_polled_until_it_is_final_and_the_owner_hears_of_it(live):
    live.venue.open_seconds = 400
    live.copy("buy", 100)
    live.tick(150, times=2)
    assert live.book.lots == {} and "still open" in live.alerts[-1]
    live.tick(150)
    assert len(live.venue.posted) == 1
    live.assert_books_agree()


def test_an_all_in_buy_leaves_room_for_the_fee_and_the_limit_price(scenario):
    scenario.venue.balances["USD"] = Decimal(1000)
    scenario.rehearse().sign().copy("buy", 500)
    assert scenario.sent() == [("BUY", Decimal("990.30"))] and scenario.notes() == ["cut"]
    assert scenario.book.cash >= 0


def test_the_cost_of_holdings_stays_within_the_capital_after_a_profit(live):
    live.copy("buy", 400)
    live.venue.prices[BTC] *= 2
    live.copy("sell", 1)
    assert live.book.cash > 1700
    live.copy("buy", 800, price=100_000)
    live.copy("buy", 100, robot="g2", price=100_000)
    assert 990 < live.book.cost <= 1000


def test_sizes_round_down_to_the_products_steps(live):
    live.venue.product_changes[ETH] = {"base_increment": "0.01", "price_increment": "7", "base_max_size": "0.05"}
    live.copy("buy", "99.99", coin=ETH, robot="h1")
    live.copy("buy", "49.99", coin=ETH, robot="h1")
    live.copy("sell", 1, coin=ETH, robot="h1")
    live.tick(5, times=2)
    bought = [order["order_configuration"]["sor_limit_ioc"] for order in live.venue.orders[:2]]
    assert bought == [{"base_size": size, "limit_price": "2016"} for size in ("0.05", "0.04")]
    assert live.sent()[2:] == [("SELL", Decimal("0.05")), ("SELL", Decimal("0.04"))]
    assert live.venue.violations == []


def test_what_is_under_the_minimum_gets_a_note_and_blocks_nothing(live):
    live.copy("buy", "0.5")  # after the fee it is under $1
    live.copy("buy", "0.51")
    live.venue.prices[BTC] *= Decimal("0.99")
    live.copy("sell", 1)
    live.copy("buy", 10)
    live.copy("sell", 1)
    assert live.notes()[:2] == ["under_minimum", "remainder"]
    assert [side for side, _ in live.sent()] == ["BUY", "BUY", "SELL"]
    assert live.venue.balances["BTC"] < Decimal("1e-8") and not live.book.tasks


def test_dust_in_a_delisted_coin_does_not_keep_the_turn_from_passing(live):
    live.copy("buy", 20, coin=ETH, robot="h1")
    live.copy("sell", "0.999", coin=ETH, robot="h1")
    live.venue.product_changes[ETH] = None
    live.ledger.close("bob")
    live.tick(60, times=2)
    assert (live.state.mode, live.notes()) == ("rehearsal", ["remainder"])


def test_a_limit_only_market_keeps_its_sale_owed_and_holds_up_no_other(live):
    live.copy("buy", 100)
    live.copy("buy", 20, coin=ETH, robot="h1")
    live.venue.product_changes[BTC] = {"limit_only": True}
    live.tick(30)
    live.copy("sell", 1)
    live.copy("sell", 1, coin=ETH, robot="h1")
    live.tick(3600, times=3)
    live.restart()
    assert [order["product_id"] for order in live.venue.posted] == [BTC, ETH, ETH]
    live.venue.product_changes.clear()
    live.tick(60)
    assert live.venue.orders[-1]["product_id"] == BTC and live.venue.balances["BTC"] < Decimal("1e-8")


@pytest.mark.parametrize(("late", "sent"), [(1800, 1), (1801, 0)])
def test_a_buy_over_30_minutes_behind_is_dropped_and_a_sale_never_is(live, late, sent):
    live.copy("buy", 100, robot="g2")
    live.copy("buy", 100, late=late)
    live.copy("sell", 1, robot="g2", late=86_400)
    assert [side for side, _ in live.sent()] == ["BUY"] * (1 + sent) + ["SELL"]
    assert live.ask("status").books["live"].report.dropped == ({} if sent else {"late": 1})


def test_the_owners_coins_are_never_sold_and_a_deposit_is_no_profit(live):
    live.venue.balances["BTC"] += 3
    live.copy("buy", 100)
    value = live.ask("status").books["live"].value
    live.venue.balances["USD"] += 5000
    live.venue.balances["BTC"] += 1
    live.tick(3600)
    assert live.ask("status").books["live"].value == value
    live.ask("kill")
    live.tick(1, times=2)
    assert 4 <= live.venue.balances["BTC"] < Decimal("4.00000001") and live.book.is_flat


def test_coins_that_left_the_account_halt_the_mirror_and_block_nothing(live):
    live.copy("buy", 100)
    live.copy("buy", 20, coin=ETH, robot="h1")
    live.venue.balances["BTC"] = Decimal("0.001")
    live.tick(3600)
    live.copy("buy", 10, robot="g2")
    live.tick(20, times=3)
    assert (live.state.mode, live.state.cause, live.book.is_flat) == ("halted", "shortfall", True)
    assert live.sent()[2] == ("SELL", Decimal("0.001")) and len(live.sent()) == 4 and "missing" in live.notes()


def test_one_wrong_balance_writes_nothing_off_and_coins_on_hold_are_not_missing(live):
    live.copy("buy", 100)
    live.venue.misbehave("/accounts", Response({"accounts": [], "has_next": False}), times=1)
    live.tick(3600)
    live.venue.holds["BTC"] = live.venue.balances["BTC"]
    live.copy("sell", 1)
    live.tick(30, times=3)
    assert (live.state.mode, live.notes(), len(live.sent())) == ("live", [], 1)
    live.venue.holds.clear()
    live.tick(60)
    assert len(live.sent()) == 2


def test_cash_that_left_the_account_halts_at_the_next_start(live):
    live.venue.balances["USD"] = Decimal(900)
    live.restart()
    live.tick(20, times=2)
    assert (live.state.mode, live.state.cause) == ("halted", "shortfall")


def test_with_a_full_disk_nothing_is_sent_and_the_owner_is_told(live):
    live.ledger.fill("buy", 100)
    live.mirror.catch_up()
    with patch("app.mirror.journal.os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        live.tick(5, times=2)
    assert live.venue.posted == [] and "disk" in live.alerts[-1]
    live.tick(5)
    live.restart()
    assert live.sent() == [("BUY", 200)]
    live.assert_books_agree()


def test_the_report_and_the_sheet_hold_the_venues_figures(live):
    live.copy("buy", 100, price=49_600, late=40)
    live.copy("sell", 1, price=50_000, late=10)
    report, (buy, sale) = live.ask("status").books["live"].report, live.venue.orders
    assert (report.fills, report.median_delay_seconds, report.longest_delay_seconds) == (2, 25, 40)
    assert round(report.slippage, 2) == Decimal("1.66")  # 0.00395177 × (410 + 10)
    assert (round(report.fees, 2), round(report.paper_fees, 2)) == (Decimal("4.74"), Decimal("2.37"))
    head, first, second = (line.replace('"', "").split(",") for line in live.ask("fills").splitlines())
    first, second = dict(zip(head, first, strict=True)), dict(zip(head, second, strict=True))
    assert (first["order_id"], first["fee"], second["quantity"]) == (
        buy["order_id"],
        buy["total_fees"],
        sale["filled_size"],
    )
    assert Decimal(first["cash_change"]) + Decimal(second["cash_change"]) == live.venue.balances["USD"] - 10_000
