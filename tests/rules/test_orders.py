"""Who plays, and what an order costs. The expected figures were worked out on paper."""

from decimal import Decimal as D

import pytest

from app.rules.entries import Expiry, Fill, Reading, Refusal
from app.rules.money import cents, plain, within_limits
from app.rules.season import Trades
from tests.support.table import BTC, Table, buy, decide, of, sell


def causes(entries):
    return [refusal.cause for refusal in of(Refusal, entries)]


def test_a_machine_starts_with_four_guardians_on_bitcoin():
    robots = Table().season.machines["a"].robots.values()
    assert [(robot.id, robot.desk, robot.coin, robot.cash, robot.baseline) for robot in robots] == [
        ("g1", 1, BTC, 200, 200),
        ("g2", 2, BTC, 100, 100),
        ("g3", 3, BTC, 100, 100),
        ("g4", 4, BTC, 100, 100),
    ]


def test_a_buy_pays_the_ask_and_rounds_against_the_robot():
    table = Table()
    (fill,) = of(Fill, table.hour(buy(), quote=(99, 100)))
    # 200 / 100.6 = 1.988071570…; × 100.6 = 199.999999942; × 100 × 0.006 = 1.192842942
    assert (fill.price, fill.quantity) == (100, D("1.98807157"))
    assert (fill.amount, fill.fee) == (D("199.99999995"), D("1.19284295"))
    assert table.robot().cash == D("0.00000005")


def test_a_sale_gets_the_bid_and_rounds_against_the_robot():
    table = Table()
    table.hour(buy())
    (fill,) = of(Fill, table.hour(sell(fraction="0.5"), quote=(110, 111)))
    # 1.98807157 / 2 = 0.994035785; 0.99403578 × 110 = 109.3439358; × 0.994 = 108.6878721852; × 0.006 = 0.6560636148
    assert (fill.price, fill.quantity) == (110, D("0.99403578"))
    assert (fill.amount, fill.fee) == (D("108.68787218"), D("0.65606362"))


def test_a_reading_values_a_robot_as_if_it_sold_and_keeps_a_missing_coins_last_close():
    table = Table()
    table.hour(buy())
    # 0.00000005 + 1.98807157 × 105 × 0.994 = 207.4950298109
    for close in (105, {"ETH-USD": 1}):
        (reading,) = of(Reading, table.hour(close=close))
        assert reading.values["a"]["g1"] == D("207.49502981")
        assert table.season.machines["a"].value == D("507.49502981")
    assert BTC not in reading.candles


def test_a_price_keeps_all_its_digits():
    (fill,) = of(Fill, Table().hour(buy("g2"), close="0.000008000000000000000000000001"))
    # 100 / (0.000008 × 1.006) = 12425447.316103379…, and the last digit of the price is too small to matter
    assert (plain(fill.price), fill.quantity) == ("0.000008000000000000000000000001", D("12425447.31610337"))


def test_no_formula_is_cut_at_28_digits():
    (fill,) = of(Fill, Table(fee="0").hour(buy("g2", "0." + "9" * 30), close=1))
    assert fill.quantity == D("99.99999999")


@pytest.mark.parametrize(("fraction", "refused"), [("0.05", []), ("0.0499999999999", ["under_minimum"])])
def test_a_buy_needs_a_budget_of_five_dollars(fraction, refused):
    entries = Table().hour(buy("g2", fraction))
    assert (causes(entries), len(of(Fill, entries))) == (refused, 1 - len(refused))


def test_a_buy_too_small_for_one_unit_is_refused():
    assert causes(Table().hour(buy(), close="1e11")) == ["under_minimum"]


@pytest.mark.parametrize(("bid", "refused"), [("100", []), ("99.99999999", ["under_minimum"])])
def test_a_partial_sale_must_be_worth_five_dollars_at_the_bid(bid, refused):
    table = Table(fee="0")
    table.hour(buy("g2"))
    assert causes(table.hour(sell("g2", "0.05"), quote=(bid, 101))) == refused


def test_a_whole_holding_can_be_sold_however_small():
    table = Table()
    table.hour(buy("g2", "0.05"))
    (fill,) = of(Fill, table.hour(sell("g2"), quote=1))
    assert fill.amount < D("0.05")
    assert table.robot("g2").quantity == 0


def test_selling_nothing_is_refused_and_the_machine_is_told():
    table = Table()
    (refusal,) = of(Refusal, table.hour(sell()))
    assert (refusal.cause, refusal.of, refusal.robot) == ("nothing_to_sell", "order", "g1")
    assert table.season.machines["a"].results == (refusal,)


def test_hold_skip_and_silence_trade_nothing():
    entries = Table().hour(decide("hold"), decide("skip", "g2"))
    assert of(Fill | Refusal | Expiry, entries) == []


def test_a_trade_runs_from_nothing_to_nothing():
    table = Table(fee="0")
    table.hour(buy(fraction="0.5"))  # 1 coin for 100
    table.hour(buy(), close=125)  # 0.8 more for 100
    table.hour(sell(fraction="0.5"), close=110)  # 99 back
    assert table.robot().trades.closed == 0
    (fill,) = of(Fill, table.hour(sell(), close=120))  # 108 back
    assert fill.result == 7
    assert table.robot().trades == Trades(closed=1, won=D(7), lost=D(0))


def test_a_round_trip_at_one_price_loses_both_fees():
    table = Table()
    table.hour(buy())
    (fill,) = of(Fill, table.hour(sell()))
    assert fill.result == D("197.61431405") - D("199.99999995")


@pytest.mark.parametrize(
    ("won", "lost", "passes", "shown"),
    [
        ("13", "10", True, 1.3),
        ("12.99999999", "10", False, 1.299999999),
        ("0.01", "0", True, None),
        ("0", "0", False, None),
    ],
)
def test_profit_factor(won, lost, passes, shown):
    trades = Trades(closed=3, won=D(won), lost=D(lost))
    assert (trades.meets(D("1.3")), trades.profit_factor) == (passes, shown and pytest.approx(shown))


@pytest.mark.parametrize(("number", "text"), [("1E-8", "0.00000001"), ("-0E-8", "0.00000000"), ("1E+3", "1000")])
def test_numbers_are_written_without_exponent_or_negative_zero(number, text):
    assert plain(D(number)) == text


def test_cents_round_half_to_even():
    assert [plain(cents(D(amount))) for amount in ("0.125", "0.135", "-0.001")] == ["0.12", "0.14", "0.00"]


@pytest.mark.parametrize(
    ("number", "allowed"),
    [
        ("1e-30", True),
        ("1e-31", False),
        ("1." + "0" * 30 + "1", False),
        ("1." + "0" * 40, True),
        ("9" * 30, True),
        ("1e30", False),
        ("0", True),
        ("NaN", False),
        ("-Infinity", False),
        ("sNaN", False),
    ],
)
def test_a_number_has_at_most_thirty_digits_on_either_side(number, allowed):
    assert within_limits(D(number)) is allowed
