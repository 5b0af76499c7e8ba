"""The brakes, the off switch, and what a season's end does."""

from decimal import Decimal

import pytest

from app.ledger.database import Unavailable
from app.mirror import events
from app.mirror.files import Files, restore_journal
from app.mirror.owner.switch import Switch
from app.mirror.view import Forged
from app.rules.book import DAY
from tests.support.fake_account import PLACING
from tests.support.fake_coinbase import Response
from tests.support.mirrors import BTC, ETH, refused


def shown(scenario):
    return scenario.state.mode, scenario.state.cause


def is_sold_out(scenario):
    return scenario.book.is_flat and max(scenario.venue.balances[coin] for coin in ("BTC", "ETH")) < Decimal("1e-8")


def move(scenario, factor, seconds=15):
    scenario.venue.prices[BTC] *= Decimal(factor)
    scenario.tick(seconds)


def test_a_loss_of_a_tenth_in_a_day_halts_sells_and_survives_restarts(live):
    live.copy("buy", 490)  # the two fees and the spread already cost $23.62
    move(live, "0.9202")
    assert shown(live) == ("live", "signed")
    live.restart()
    move(live, "0.9999")
    assert shown(live) == ("halted", "daily_loss") and is_sold_out(live)
    live.restart()
    live.copy("buy", 10)
    assert shown(live) == ("halted", "daily_loss") and len(live.sent()) == 2
    live.ask("kill")
    live.ask("rehearse")
    with refused("wait_a_day"):
        live.sign(capital=2000)
    live.tick(86_400)
    left = live.book.cash
    live.sign().copy("buy", 50)
    assert live.sent()[-1] == ("BUY", Decimal(int(left * 10)) / 100)  # the scale is from what is left


def test_switching_off_and_signing_again_does_not_reset_the_days_loss(live):
    live.copy("buy", 490)
    move(live, "0.94")
    live.ask("kill")
    live.tick()
    live.sign(capital=2000).copy("buy", 490)
    assert shown(live) == ("live", "signed")
    live.tick(15)
    assert shown(live) == ("halted", "daily_loss")


def test_a_loss_of_half_the_capital_needs_a_new_capital(live):
    live.copy("buy", 490)
    for _ in range(3):
        assert live.state.mode == "live"
        move(live, "0.78", seconds=86_400)  # each fall is that day's first value
    assert shown(live) == ("halted", "total_loss") and is_sold_out(live)
    live.tick(86_400)
    with refused("need_new_capital"):
        live.sign()
    assert live.sign(capital=400).book.cash == 400


def test_the_machines_daily_brake_counts_a_reading_that_came_while_the_mirror_was_down(live):
    live.ledger.reading(500)
    live.clock.sleep(3600)
    live.ledger.reading("450.01")
    live.copy("buy", 100)
    assert live.state.mode == "live"
    live.ledger.reading(450)
    live.ledger.reading(500)
    live.restart()
    live.copy("buy", 100, robot="g2")
    assert shown(live) == ("halted", "machine_daily_loss") and is_sold_out(live) and len(live.sent()) == 2


def test_the_machines_total_brake_runs_from_its_value_when_copying_started(scenario):
    scenario.rehearse().ledger.reading(600)
    scenario.sign(capital=1200).copy("buy", 100)
    assert scenario.sent() == [("BUY", 200)]
    for value, mode in (("300.01", "live"), (300, "halted")):
        scenario.clock.sleep(86_400)
        scenario.ledger.reading(value)
        scenario.tick()
        assert scenario.state.mode == mode
    assert scenario.state.cause == "machine_total_loss" and is_sold_out(scenario)
    with refused("need_new_capital"):
        scenario.sign(capital=1200)


def test_with_no_quote_for_five_minutes_buys_stop_and_the_owner_is_told(live):
    live.copy("buy", 100)
    live.venue.prices[BTC] = None
    live.tick(299)
    live.copy("buy", 10, coin=ETH, robot="h1")
    assert len(live.sent()) == 2
    live.tick(1)
    live.copy("buy", 10, coin=ETH, robot="h2")
    assert len(live.sent()) == 2 and "no valid quote" in live.alerts[-1]
    live.venue.prices[BTC] = Decimal(50_000)
    live.tick(15)
    assert len(live.sent()) == 3


def test_the_brakes_work_without_the_database(live):
    live.copy("buy", 490)
    live.ledger.failure = Unavailable("down")
    live.restart()
    move(live, "0.8")
    assert shown(live) == ("halted", "daily_loss") and is_sold_out(live)
    live.ledger.failure = None
    live.tick()
    assert [change.state for change in live.ledger.changes] == ["rehearsal", "live", "halted"]


def test_a_forged_ledger_halts(live):
    live.copy("buy", 100)
    live.ledger.failure = Forged("no")
    live.tick()
    assert shown(live) == ("halted", "ledger") and is_sold_out(live)


def test_a_rehearsal_has_the_same_sizes_and_brakes_and_never_reaches_the_order_endpoint(scenario):
    scenario.tick()
    scenario.ask("rehearse", machine="bob", capital="1000")
    scenario.copy("buy", 500, machine="bob")
    assert [intent.size for intent in scenario.events(events.Intent, "rehearsal")] == [Decimal("990.29")]
    move(scenario, "0.9")
    assert shown(scenario) == ("halted", "daily_loss") and scenario.state.books["rehearsal"].is_flat
    assert set(scenario.venue.signed) == {"GET /key_permissions", "GET /transaction_summary"}


def test_the_off_switch_holds_though_the_venue_and_the_alerts_fail(live):
    live.copy("buy", 100)
    live.restart(alert=lambda title, body: 1 / 0)
    live.venue.misbehave("/", Response(b"", 503))
    assert live.ask("kill").state == "off"
    live.tick(10, times=2)
    live.restart()
    live.copy("buy", 100)
    assert shown(live) == ("off", "switched_off") and live.ask("status").sales_owed == 1
    live.venue.troubles.clear()
    live.tick(60)
    assert is_sold_out(live) and len(live.sent()) == 2


@pytest.mark.parametrize("moment", ["GET /market/product_book", "GET /accounts", "the intent"])
def test_no_buy_goes_out_after_the_switch(live, moment):
    pull, record = Switch(Files.of(live.home)).pull, live.mirror.journal.record

    def intercept(name, work):
        if name == moment:
            pull(keep=False)
        return work()

    def recording(*happened):
        record(*happened)
        if moment == "the intent" and isinstance(happened[0], events.Intent):
            pull(keep=False)

    live.venue.intercept, live.mirror.journal.record = intercept, recording
    live.copy("buy", 100)
    live.tick(5)
    assert live.venue.posted == [] and live.state.mode == "off" and live.book.is_flat


@pytest.mark.parametrize("keep", [False, True])
def test_a_buy_that_was_on_its_way_at_the_switch_is_sold_or_kept(live, keep):
    live.venue.misbehave("brokerage/orders", Response(delivery="drop"), times=1)
    live.copy("buy", 100)
    live.ask("kill", keep=keep)
    live.tick(5, times=3)
    assert live.book.is_flat and (live.venue.balances["BTC"] > Decimal("0.001")) == keep
    live.ask("kill")
    live.tick(5)
    assert live.venue.signed.count(PLACING) == (1 if keep else 2)
    live.assert_books_agree()


def test_with_the_same_champion_the_signature_stands_and_the_scale_is_set_anew(live):
    live.copy("buy", 100)
    live.ledger.close("ace")
    live.tick(60)
    assert is_sold_out(live) and shown(live) == ("live", "signed")
    live.clock.sleep(3600)
    live.ledger.open()
    live.copy("buy", 100)
    assert live.sent()[-1] == ("BUY", Decimal("199.03"))  # 995.18 / 500


@pytest.mark.parametrize("what", ["coverage", "verification", "hash"])
def test_the_signature_lapses_if_the_next_title_is_not_as_good(live, what):
    live.ledger.close("ace", covered_hours=2051 if what == "coverage" else 2052)
    live.ledger.verified = what != "verification"
    live.ledger.open(hashes={"ace": "f" * 64} if what == "hash" else None)
    live.copy("buy", 100)
    assert shown(live) == ("halted", "lapse") and live.sent() == []


def test_everything_is_sold_before_the_turn_passes(live):
    live.copy("buy", 100)
    live.venue.product_changes[BTC] = {"limit_only": True}
    live.ledger.close("bob")
    live.ledger.open()
    live.tick(60, times=2)
    assert shown(live) == ("halted", "champion_changed") and live.state.pick.machine == "ace"
    live.venue.product_changes.clear()
    live.tick(60, times=3)
    assert is_sold_out(live) and shown(live) == ("rehearsal", "new_champion") and live.state.pick.machine == "bob"
    with refused("not_rehearsed"):
        live.sign(machine="bob")


@pytest.mark.parametrize("ending", ["none", "stopped"])
def test_with_no_champion_it_sells_and_is_off(live, ending):
    live.copy("buy", 100)
    live.ledger.close(None) if ending == "none" else live.ledger.stop()
    live.tick(5, times=3)
    assert shown(live) == ("off", "no_champion") and is_sold_out(live)


def test_it_sells_at_the_seasons_end_though_the_referee_is_down(live):
    live.copy("buy", 100)
    live.tick((90 * DAY).total_seconds())
    assert is_sold_out(live)


@pytest.mark.parametrize("lifted_by", ["a brake", "the owner"])
def test_a_new_champion_lifts_neither_a_halt_nor_the_switch(live, lifted_by):
    live.ledger.reading(200) if lifted_by == "a brake" else live.ask("kill")
    live.tick()
    before = shown(live)
    live.ledger.close("bob")
    live.ledger.open()
    live.tick(5)
    assert shown(live) == before != ("live", "signed")


@pytest.mark.parametrize("found_by", ["the marker", "public changes", "the venue"])
def test_an_older_journal_halts_catches_up_and_sells_none_of_the_owners_coins(live, found_by):
    live.venue.balances["BTC"] += 2
    live.copy("buy", 100)
    path = Files.of(live.home).journal
    backup = path.read_bytes()
    live.copy("sell", 1)
    live.copy("buy", 30, coin=ETH, robot="h1")
    if found_by == "public changes":
        live.ask("kill", keep=True)
        live.tick()
    assert not restore_journal(live.home, backup)
    path.unlink()
    restore_journal(live.home, backup) if found_by == "the marker" else path.write_bytes(backup)
    live.restart()
    live.copy("buy", 10)
    live.tick(60, times=2)
    assert shown(live) == ("halted", "restored") and len(live.venue.posted) == 3
    assert live.ledger.changes[-1].cause == "restored"
    live.assert_books_agree()
    with refused("switch_first"):
        live.sign()
    live.ask("kill")
    live.tick(5)
    assert live.venue.balances["ETH"] < Decimal("1e-8") and live.venue.balances["BTC"] >= 2 and live.book.is_flat


def test_each_change_is_public_and_told_with_no_balance(live):
    live.ask("kill")
    live.tick()
    changes = live.ledger.changes
    assert [(c.state, c.machine, c.champion) for c in changes] == [
        ("rehearsal", "ace", True),
        ("live", "ace", True),
        ("off", None, False),
    ]
    assert set(changes[0].__struct_fields__) == {
        "format",
        "number",
        "at",
        "state",
        "cause",
        "machine",
        "hash",
        "champion",
        "pretend",
    }
    assert [alert.partition(".")[0] for alert in live.alerts] == ["Mirror: Rehearsal", "Mirror: Live", "Mirror: Off"]
