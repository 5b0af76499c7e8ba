"""Replies that Coinbase is known to send, and the limit on a buy's price."""

from decimal import Decimal

import pytest

from app.cli.main import main
from app.mirror import events
from app.mirror.owner.text import status_text, terms_text
from app.system.clock import RealClock
from tests.support.fake_account import KEY_NAME, LIMIT_ONLY, NO_SCOPE, NOT_AVAILABLE, PLACING, denial
from tests.support.fake_coinbase import Response
from tests.support.mirrors import BTC, ETH, account_at, refused


def money(scenario):
    return [(each.what, each.coin, each.reason) for each in scenario.ask("status").money]


@pytest.fixture
def both(live):
    live.copy("buy", 100)
    live.copy("buy", 20, coin=ETH, robot="h1")
    return live


@pytest.mark.parametrize("status", [200, 400, 403])
def test_a_refusal_about_one_coin_halts_nothing_and_gives_the_venues_reason(live, status):
    live.copy("buy", 100)
    live.venue.answers[ETH] = Response(LIMIT_ONLY.body, status)
    live.copy("buy", 20, coin=ETH, robot="h1")
    assert (live.state.mode, live.sent()) == ("live", [("BUY", 200)])
    assert money(live) == [("refused", ETH, "Orderbook is in limit only mode")]
    assert "limit only mode" in live.alerts[-1] and "limit only mode" in status_text(live.ask("status"))
    live.venue.answers.clear()
    live.tick(5)
    assert live.sent()[-1] == ("BUY", 40) and money(live) == []


def test_a_missing_scope_is_still_a_bad_key_but_one_forbidden_read_is_not(live):
    live.venue.misbehave("/accounts", denial("PERMISSION_DENIED", "User does not have access to portfolio", 403), 1)
    live.copy("buy", 100)
    assert live.state.mode == "live" and "access to portfolio" in live.ask("status").problems[0]
    live.venue.answers[BTC] = NO_SCOPE
    live.tick(5)
    assert (live.state.mode, live.state.cause) == ("halted", "key")


def test_the_venues_reason_is_short_and_holds_no_key(live):
    live.venue.answers[BTC] = denial("INVALID_ARGUMENT", f"{KEY_NAME}-{KEY_NAME} \x1b[2J" + "no " * 500, 400)
    live.copy("buy", 100)
    ((_, _, reason),) = money(live)
    assert len(reason) <= 200 and reason.isprintable() and "apiKeys" not in reason


TROUBLES = {
    "limit only": LIMIT_ONLY,
    "not available": NOT_AVAILABLE,
    "500": Response({"error": "INTERNAL"}, 500),
    "403 from a firewall": Response(b"Forbidden", 403),
    "dropped": Response(delivery="drop"),
}


@pytest.mark.parametrize("list_fails", [False, True])
@pytest.mark.parametrize("trouble", TROUBLES)
def test_no_coins_trouble_holds_up_anothers_sale(both, trouble, list_fails):
    both.venue.answers[BTC] = TROUBLES[trouble]
    both.copy("sell", 1)
    if list_fails:
        both.venue.misbehave("historical/batch", Response(b"", 503))
    both.ask("kill")
    both.tick(120)
    assert both.venue.balances["ETH"] == 0 and [each[:2] for each in money(both)] == [("selling", BTC), ("sold", ETH)]
    both.venue.answers.clear()
    both.venue.troubles.clear()
    both.tick(120, times=2)
    assert both.venue.balances["BTC"] == 0 and both.book.is_flat
    both.assert_books_agree()


def test_a_sale_in_a_closed_market_says_why_it_waits(both):
    both.venue.product_changes[BTC] = {"limit_only": True}
    both.ask("kill")
    both.tick(30)
    assert money(both) == [("unquoted", BTC, ""), ("sold", ETH, "")]


@pytest.mark.parametrize("ahead", [30, -300])
def test_a_wrong_clock_is_named_and_is_no_bad_key(live, ahead):
    live.venue.host_ahead_seconds = ahead
    live.copy("buy", 100)
    assert live.state.mode == "live" and live.ask("status").warnings == ("wrong_clock",)
    assert "clock is wrong" in live.alerts[-1]
    with refused("wrong_clock"):
        live.ask("check")
    live.venue.host_ahead_seconds = 0
    live.tick(60)
    assert live.sent() == [("BUY", 200)] and live.ask("status").warnings == ()


@pytest.mark.parametrize(("mid", "limit"), [(50_000, "50500"), (50_480, "50500"), (45_000, "45459.09")])
def test_a_buy_has_a_limit_and_a_sale_has_none(live, mid, limit):
    live.venue.prices[BTC] = Decimal(mid)
    live.copy("buy", 10)
    live.venue.prices[BTC] /= 2
    live.copy("sell", 1)
    buy, sale = (order["order_configuration"] for order in live.venue.orders)
    assert buy["sor_limit_ioc"]["limit_price"] == limit and list(sale) == ["market_market_ioc"]
    live.assert_books_agree()


@pytest.mark.parametrize("book", ["live", "rehearsal"])
def test_a_buy_past_the_limit_is_skipped_and_noted(scenario, book):
    scenario.rehearse().sign() if book == "live" else scenario.tick()
    scenario.venue.prices[BTC] = Decimal(50_491)
    scenario.copy("buy", 100)
    assert scenario.state.books[book].is_flat and scenario.venue.posted == []
    assert scenario.ask("status").books[book].report.dropped == {"over_limit": 1}


def test_a_price_that_jumps_after_the_quote_is_not_paid(live):
    def jump(name, work):
        if name == PLACING:
            live.venue.prices[BTC] = Decimal(60_000)
        return work()

    live.venue.intercept = jump
    live.copy("buy", 100)
    live.tick(5)
    assert (live.book.cash, live.book.is_flat, live.notes()) == (1000, True, ["over_limit"])


def test_what_a_thin_book_leaves_unfilled_is_noted_and_not_chased(live):
    live.venue.depth[BTC] = Decimal(50)
    live.copy("buy", 100)
    live.tick(60, times=2)
    (note,) = live.events(events.Note)
    assert (len(live.venue.posted), note.what, round(note.amount, 2)) == (1, "partial", Decimal("149.40"))


def test_before_a_signature_the_capital_is_held_against_each_book(scenario):
    scenario.rehearse().venue.depth[ETH] = Decimal(4000)
    assert scenario.ask("review", capital="3000").terms.thin_books == {}
    terms = scenario.ask("review", capital="5000").terms
    assert {coin: round(depth) for coin, depth in terms.thin_books.items()} == {ETH: 4000}
    assert "large for ETH-USD" in terms_text(terms)[0]
    scenario.venue.misbehave(f"product_id={BTC}", Response(b"", 503))
    assert scenario.ask("review", capital="5000").terms.unread_books == (BTC,)


def test_an_account_without_usd_products_is_not_signed_for_and_trades_usdc(scenario):
    venue = scenario.rehearse().venue
    venue.currencies, venue.balances["USDC"] = {"USDC"}, Decimal(2000)
    found = [(each.currency, each.available, each.can_trade, each.reason) for each in scenario.ask("check").wallets]
    assert found == [("USD", 10_000, False, "account is not available"), ("USDC", 2000, True, "")]
    with refused("unavailable"):
        scenario.sign()
    scenario.restart(account=account_at(venue, "USDC"))
    with refused("low_balance"):
        scenario.sign(capital=3000)
    scenario.sign().copy("buy", 100)
    assert scenario.book.holdings() == {BTC: venue.balances["BTC"]}
    scenario.restart()
    scenario.ask("kill")
    scenario.tick(3600)
    assert [order["product_id"] for order in venue.posted] == ["BTC-USDC"] * 2
    assert (venue.balances["USD"], venue.balances["USDC"] - 2000) == (10_000, scenario.book.cash - 1000)
    scenario.assert_books_agree()


def test_a_signature_that_already_stands_says_that_the_currency_is_barred(live):
    live.venue.currencies = {"USDC"}
    live.copy("buy", 100)
    assert money(live) == [("unavailable", BTC, "account is not available")]
    assert "LEAGUE_MIRROR_CURRENCY" in live.alerts[-1]


@pytest.mark.parametrize(("currency", "code"), [("USD", 1), ("usdc", 0)])
def test_the_check_says_which_currency_the_account_can_use(scenario, tmp_path, monkeypatch, capsys, currency, code):
    scenario.venue.clock, scenario.venue.currencies = RealClock(), {"USDC"}
    for name, value in (scenario.venue.settings | {"LEAGUE_MIRROR_CURRENCY": currency}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit) as ended:
        main(["mirror", "check", "--home", str(tmp_path / "new")])
    said = capsys.readouterr().out
    assert ended.value.code == code and "may NOT trade the -USD products" in said and "may trade the -USDC" in said
    assert f"{currency.upper()} (in use)" in said and scenario.venue.posted == []


def test_a_preview_that_fails_bars_nothing(scenario):
    scenario.rehearse().venue.misbehave("orders/preview", LIMIT_ONLY)
    assert [wallet.can_trade for wallet in scenario.ask("check").wallets] == [None, None]
    assert scenario.sign().state.mode == "live"


def test_a_withheld_list_is_not_proof_that_a_buy_never_arrived(live):
    live.venue.withholds_orders = True
    live.venue.misbehave("brokerage/orders", Response(delivery="drop"), times=1)
    live.copy("buy", 100, late=1799)
    live.tick(400, times=3)
    assert live.events(events.Voided) == [] and "orders_withheld" in live.ask("status").warnings
    live.venue.withholds_orders = False
    live.tick(5)
    assert live.book.lots and live.ask("status").warnings == ()
    live.assert_books_agree()


def test_with_the_list_withheld_it_sells_but_neither_buys_nor_signs(both):
    both.venue.withholds_orders = True
    both.tick(3600)
    both.clock.sleep(5)
    both.copy("buy", 10, robot="g2")
    both.venue.misbehave("brokerage/orders", Response(delivery="drop"), 1, lambda: both.venue.signed[-1] == PLACING)
    both.ask("kill")
    both.tick(5, times=3)
    assert [side for side, _ in both.sent()] == ["BUY", "BUY", "SELL", "SELL"] and both.book.is_flat
    with refused("orders_withheld"):
        both.sign()


@pytest.mark.parametrize("prefix", ["", "WALLET_"])
def test_balances_are_read_however_their_type_is_spelled(both, prefix):
    both.venue.type_prefix = prefix
    both.restart()
    both.tick(30, times=3)
    both.copy("sell", 1)
    assert (both.state.mode, both.notes(), both.venue.balances["BTC"]) == ("live", [], 0)


def test_a_vault_is_not_counted_and_an_empty_list_writes_nothing_off(both):
    def with_a_vault(response):
        rows = [row | {"type": "ACCOUNT_TYPE_VAULT"} for row in response.body["accounts"]]
        return Response(response.body | {"accounts": [*rows, *response.body["accounts"]]})

    both.venue.misbehave("/accounts", with_a_vault, times=2)
    assert both.world.account.balances()["BTC"].total == both.venue.balances["BTC"]
    both.venue.misbehave("/accounts", Response({"accounts": [], "has_next": False}))
    both.restart()
    both.tick(30, times=3)
    both.copy("sell", 1)
    both.tick(5)
    assert (both.state.mode, both.notes(), both.venue.balances["BTC"]) == ("live", [], 0)
