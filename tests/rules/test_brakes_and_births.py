"""Brakes, births and probation. Most tables charge no fee, so that a threshold can be met exactly."""

from decimal import Decimal as D

import pytest

from app.rules.births import may_breed
from app.rules.book import HOUR
from app.rules.entries import Baseline, Birth, Brake, Death, Expiry, Fill, ProbationEnd, Refusal, Resume, Transfer
from tests.support.table import BTC, ETH, SOL, Table, breed, buy, of, sell


def outcome(entries):
    (entry,) = of(Birth | Refusal, entries)
    return entry.cause if isinstance(entry, Refusal) else "born"


@pytest.fixture
def earned():
    """g1 may breed, and has $200.01."""
    table = Table(fee="0")
    table.earn_breeding()
    return table


@pytest.fixture
def family(earned):
    """h1 trades ETH with $25, and g1 has $175.01."""
    earned.hour(breed(ETH))
    return earned


class TestCooling:
    @pytest.fixture
    def table(self):
        table = Table(fee="0")
        table.hour(buy())
        return table

    @pytest.mark.parametrize(("close", "cools"), [("92", True), ("92.00000001", False)])
    def test_a_guardian_cools_at_eight_percent_down(self, table, close, cools):
        assert len(of(Brake, table.hour(close=close))) == cools

    def test_a_guardian_never_dies(self, table):
        assert of(Death, table.hour(close=1)) == []
        assert table.robot().status == "cooling"

    def test_its_holding_is_sold_and_its_baseline_is_the_cash_after(self, table):
        fill, baseline = of(Fill | Baseline, table.hour(close=92, quote=(90, 91)))
        assert (fill.forced, fill.result, baseline.baseline) == ("brake", -20, 180)
        assert fill.reason
        assert table.robot().trades.closed == 1

    def test_holding_nothing_it_gets_its_baseline_at_once_even_with_no_quote(self, table):
        table.hour(sell(), quote=92)
        assert [entry.baseline for entry in of(Baseline, table.hour(quote={}))] == [184]

    def test_it_is_active_again_after_24_hours(self, table):
        (brake,) = of(Brake, table.hour(close=92))
        assert of(Resume, table.wait(23)) == []
        entries = table.hour(buy())
        assert [resume.hour for resume in of(Resume, entries)] == [brake.hour + 24 * HOUR]
        assert len(of(Fill, entries)) == 1

    def test_a_forced_sale_never_expires_and_the_guardian_waits_for_it(self, table):
        assert of(Fill | Expiry | Resume | Baseline, table.wait(30, close=92, quote={})) == []
        assert len(of(Brake, table.entries)) == 1
        assert [fill.forced for fill in of(Fill, table.hour(close={}, quote=95))] == ["brake"]  # in a gap too
        assert len(of(Resume, table.hour())) == 1

    def test_a_gain_does_not_raise_the_baseline(self, table):
        table.hour(close=200)
        assert of(Brake, table.hour(close=93)) == []

    def test_the_last_reading_trips_no_brake(self):
        table = Table(days=1)
        table.hour(buy())
        table.run_to_the_end()
        entries = table.hour(close=50)
        assert (of(Brake, entries), [fill.forced for fill in of(Fill, entries)]) == ([], ["close"])


class TestDeath:
    @pytest.mark.parametrize(("close", "dies"), [("85", True), ("85.00000004", False)])
    def test_a_hunter_dies_at_fifteen_percent_down(self, family, close, dies):
        family.hour(buy("h1"))
        assert len(of(Death, family.hour(close=close))) == dies

    def test_its_cash_goes_to_its_guardian_and_eases_no_brake(self, family):
        family.hour(buy("h1"), buy("g1"))  # g1: 1.7501 coins, baseline 175.00124994
        fill, transfer = of(Fill | Transfer, family.hour(close={BTC: 95, ETH: 80}))
        assert (fill.forced, fill.amount, transfer.guardian, transfer.amount) == ("death", 20, "g1", 20)
        # 175.00124994 × (166.2595 + 20) / 166.2595 = 196.052828940297…
        assert transfer.guardian_baseline == D("196.05282895")
        assert (family.robot("h1").cash, family.robot().cash) == (0, 20)

    def test_the_transfer_comes_at_the_hunters_turn_after_the_guardians_order(self, family):
        family.hour(buy("h1"))
        bought, _ = of(Fill, family.hour(buy("g1"), close={BTC: 100, ETH: 80}))
        assert (bought.amount, family.robot().cash) == (D("175.01"), 20)

    def test_until_it_is_sold_a_dead_hunter_counts_and_cannot_act(self, family):
        family.hour(buy("h1"))
        entries = family.hour(sell("h1"), close=80, quote={})
        assert (outcome(entries), of(Transfer, entries)) == ("not_active", [])
        family.hour(close=120, quote={})
        assert family.season.machines["a"].value == D("505.01")
        assert [transfer.amount for transfer in of(Transfer, family.hour())] == [25]

    def test_its_place_stays_empty(self, family):
        family.hour(buy("h1"))
        family.wait(24, close=80)
        assert outcome(family.hour(breed(ETH))) == "place_taken"


class TestBirths:
    def test_the_tenth_trade_counts_in_the_hour_that_closes_it(self):
        table = Table(fee="0")
        for _ in range(8):
            table.trade("1")
        assert outcome(table.trade("1", breed=ETH)) == "not_earned"
        assert outcome(table.trade("1", breed=ETH)) == "born"

    @pytest.mark.parametrize(("won", "expected"), [("1.5", "born"), ("1.49999999", "not_earned")])
    def test_it_takes_a_profit_factor_of_one_and_a_half(self, won, expected):
        table = Table(fee="0")
        for result in [won, "-1", *["0"] * 8]:
            table.trade(result)
        assert outcome(table.hour(breed(ETH))) == expected

    def test_ten_trades_with_no_win_earn_nothing(self):
        table = Table(fee="0")
        for _ in range(10):
            table.trade("0")
        assert outcome(table.hour(breed(ETH))) == "not_earned"

    def test_the_child_takes_its_stake_from_its_parent(self, earned):
        (birth,) = of(Birth, earned.hour(breed(ETH)))
        child = earned.robot("h1")
        assert (child.desk, child.coin, child.parent, child.cash, child.baseline) == (1, ETH, "g1", 25, 25)
        assert child.probation
        # 200 × 175.01 / 200.01 = 175.0012499375…, rounded up
        assert (earned.robot().cash, birth.parent_baseline) == (D("175.01"), D("175.00124994"))

    def test_once_a_day_of_the_season(self, family):
        family.wait(2)
        assert family.season.hour == family.season.start + 23 * HOUR
        assert outcome(family.hour(breed(SOL))) == "already_bred"
        assert outcome(family.hour(breed(SOL))) == "born"
        assert list(family.season.machines["a"].robots)[4:] == ["h1", "h2"]

    def test_each_desk_has_its_own_places(self, family):
        family.earn_breeding("g2")
        entries = family.hour(breed(ETH, "g2"), breed(ETH, "g1"))
        assert [(type(entry), entry.robot) for entry in of(Birth | Refusal, entries)] == [
            (Refusal, "g1"),
            (Birth, "h2"),
        ]

    @pytest.mark.parametrize(
        ("coin", "cause"),
        [(BTC, "not_a_hunter_coin"), ("DOGE-USD", "not_a_hunter_coin"), (SOL, "child_coin_no_candle")],
    )
    def test_the_coin_must_be_another_on_the_list_with_a_candle(self, earned, coin, cause):
        assert outcome(earned.hour(breed(coin), close={BTC: 100, ETH: 100})) == cause

    @pytest.mark.parametrize(("left", "stake"), [("50.01", "25"), ("49.99", "24.995"), ("20", "10"), ("19.99", None)])
    def test_the_stake_is_half_the_cash_after_the_fills_from_10_to_25(self, earned, left, stake):
        entries = earned.hour(buy(fraction=1 - D(left) / D("200.01") + D("1e-20"), breed=ETH))
        assert outcome(entries) == ("born" if stake else "stake_too_small")
        assert [birth.stake for birth in of(Birth, entries)] == ([D(stake)] if stake else [])

    def test_may_breed_forecasts_the_judgement(self, earned):
        def forecast():
            earned.read()
            return may_breed(earned.season, earned.season.machines["a"], earned.robot())

        assert forecast()
        earned.hour(breed(ETH))
        assert not forecast()


class TestProbation:
    def test_a_buy_is_cut_to_25_dollars_less_what_is_held_at_the_ask(self, family):
        family.trade("10", "h1")
        family.hour(buy("h1", "0.2"))  # $7 of its $35
        (fill,) = of(Fill, family.hour(buy("h1"), quote=(199, 200)))
        assert fill.amount == 25 - 14

    @pytest.mark.parametrize(("ask", "filled"), [("200", 1), ("200.0000001", 0)])
    def test_the_minimum_applies_after_the_cut(self, family, ask, filled):
        family.hour(buy("h1", "0.4"))
        assert len(of(Fill, family.hour(buy("h1"), quote=ask))) == filled

    def test_it_ends_for_good_with_the_trade_that_meets_the_test(self, family):
        for _ in range(9):
            assert of(ProbationEnd, family.trade("1", "h1")) == []
        assert len(of(ProbationEnd, family.trade("1", "h1"))) == 1
        assert family.robot("h1").cash == 35
        family.trade("-8", "h1")
        (fill,) = of(Fill, family.hour(buy("h1")))
        assert fill.amount == 27

    def test_a_hunter_breeds_at_its_parents_desk(self, family):
        family.earn_breeding("h1")
        (birth,) = of(Birth, family.hour(breed(SOL, "h1")))
        assert (birth.robot, birth.parent, birth.desk, birth.stake) == ("h2", "h1", 1, D("12.505"))
