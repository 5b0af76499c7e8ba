"""Days, the closing sale, points, the five gates and the champion."""

from decimal import Decimal as D
from fractions import Fraction

import pytest
from msgspec.structs import replace

from app.reports.all_time import all_time
from app.reports.diary import line
from app.reports.standings import standings
from app.rules import closing
from app.rules.book import DAY, HOUR, STANDARD
from app.rules.entries import Benchmark, DayClose, Fill, Gap, Reading, Seal, WriteOff
from app.rules.season import Drawdown, Trades
from tests.support.table import BTC, ETH, START, Table, breed, buy, of, sell


def titles(table):
    return [(day.winners, day.losers) for day in of(DayClose, table.entries)]


class TestDays:
    def test_the_best_and_worst_percentage_take_the_titles_and_ties_share_them(self):
        table = Table("abcd", fee="0", days=3)
        table.hour(buy(), b=[buy()], c=[buy("g2")])
        table.wait(23)
        table.hour(sell(), b=[sell()], close=200)  # a and b 700, c 600, d 500
        table.hour(buy(fraction="0.275"), close=200)  # a holds $110 of 700, and c $200 of 600
        table.wait(22, close=200)
        table.finish(close=190)
        assert titles(table) == [(("a", "b"), ("d",)), (("b", "d"), ("c",)), ((), ())]

    def test_a_percentage_is_judged_and_not_an_amount(self):
        table = Table("ab", fee="0", days=3)
        table.trade("500", stake="100")  # a has 1000
        table.wait(23)
        table.hour(buy("g2"), b=[buy("g2", "0.6")])  # a gains 1% of 1000 and b 1.2% of 500
        table.finish(close=110)
        assert titles(table)[1] == (("b",), ("a",))

    def test_in_a_gap_the_day_ends_at_the_latest_reading(self):
        table = Table("ab", fee="0", days=2)
        table.hour(buy())
        table.wait(23, close=110)
        (day,) = of(DayClose, table.missed_hour())
        assert (day.day, day.values) == (1, {"a": 520, "b": 500})

    def test_the_hour_at_the_boundary_belongs_to_the_new_day(self):
        table = Table(fee="0", days=2)
        table.hour(buy(), buy("g2"), buy("g3", "0.1"))
        table.wait(22)
        table.hour(sell())
        table.finish(close=90)  # g2's brake and sale at hour 24; g3's closing sale
        assert [(day.trades, len(day.brakes)) for day in of(DayClose, table.entries)] == [(1, 0), (2, 1)]

    def test_the_diary_line(self):
        table = Table("abc", fee="0", days=2)
        table.earn_breeding()
        table.hour(breed(ETH))
        table.finish()
        first, second = of(DayClose, table.entries)
        assert line(first) == "Day 1: winner a; losers b, c; 10 trades, 1 birth."
        assert line(first, "es") == "Día 1: gana a; pierden b, c; 10 operaciones, 1 nacimiento."
        assert line(second) == "Day 2: no winner or loser; 0 trades."


class TestClosingSale:
    @pytest.fixture
    def table(self):
        table = Table(days=1)
        table.hour(buy())
        table.run_to_the_end()
        return table

    def test_the_standard_season_is_2160_decisions_and_a_last_reading(self):
        table = Table()
        table.finish()
        assert (len(of(Seal, table.entries)), len(of(Reading, table.entries))) == (2160, 2161)
        assert (table.season.end, len(of(DayClose, table.entries))) == (START + 90 * DAY, 90)

    def test_the_final_value_is_the_cash_after_the_sale(self, table):
        table.hour(close=100, quote=(110, 111))
        # 300.00000005 + 1.98807157 × 110 × 0.994 = 517.3757455138
        assert table.season.ending.results[0].value == D("517.37574551")
        assert of(DayClose, table.entries)[-1].values == {"a": D("517.37574551")}

    def test_a_gap_at_the_end_leaves_the_reading_out(self, table):
        assert [type(entry) for entry in of(Reading | Gap | Fill, table.hour(close={}, quote=100))] == [Gap, Fill]
        assert table.season.coverage == 1

    def test_the_24th_try_can_still_sell(self, table):
        table.wait(23, quote={})
        assert table.season.ending is None
        table.hour(quote=110)
        assert (table.season.ending.written_off, table.season.coverage) == (False, 1)

    def test_after_24_tries_a_holding_counts_at_its_last_close_less_the_fee(self, table):
        table.hour(close=110, quote={})
        (write_off,) = of(WriteOff, table.wait(23, quote={}))
        assert (write_off.price, write_off.amount) == (110, D("217.37574546"))
        assert (table.season.ending.written_off, table.season.ending.results[0].value) == (True, D("517.37574551"))

    def test_each_hour_that_the_server_delays_it_is_uncovered_and_is_no_try(self, table):
        for _ in range(30):
            table.missed_hour()
        table.hour()
        assert (table.season.coverage, table.season.ending.written_off) == (Fraction(24, 54), False)

    def test_a_season_ended_early_has_no_points_and_no_champion(self, table):
        table.take(closing.stop(table.season, "moving house", START + DAY))
        shown = standings(table.season)
        assert (shown.closed, shown.stopped, shown.champion, shown.machines[0].points) == (False, True, None, 0)


def test_the_benchmark_buys_at_the_first_valid_quote_and_pays_the_same_fees():
    table = Table(days=1)
    table.hour(quote={ETH: 100})
    table.hour(quote=(99, 100))
    close = table.finish(quote={BTC: (110, 111)})
    # 500 / 100.6 = 4.97017892, costing 499.99999936; × 110 × 0.994 = 543.43936311
    assert [(move.side, move.hour) for move in of(Benchmark, table.entries)] == [
        ("buy", START + HOUR),
        ("sell", START + DAY),
    ]
    assert close.benchmark == D("543.43936375")


def machine(name="a", value="600", closed=60, won="13", trough="850"):
    return replace(
        Table().season.machines["a"],
        name=name,
        value=D(value),
        trades=Trades(closed=closed, won=D(won), lost=D(10)),
        drawdown=Drawdown(peak=D(1000), trough=D(trough)),
    )


@pytest.mark.parametrize(
    ("changes", "benchmark", "failed"),
    [
        ({}, "599.99", None),
        ({}, "599.99000001", "beats_btc"),
        ({"value": "500.01"}, "400", None),
        ({"value": "500.00999999"}, "400", "profit"),
        ({"closed": 59}, "400", "trades"),
        ({"won": "12.99999999"}, "400", "profit_factor"),
        ({"trough": "849.99999999"}, "400", "drawdown"),
    ],
)
def test_each_gate_on_both_sides(changes, benchmark, failed):
    (result,) = closing.rank([machine(**changes)], D(benchmark), STANDARD)
    assert [gate for gate in result.gates.__struct_fields__ if not getattr(result.gates, gate)] == [failed] * bool(
        failed
    )
    assert result.graduated is (failed is None)


@pytest.mark.parametrize(
    ("closes", "last_quote", "share"),
    [([95], 100, "0.05"), ([200, 190, 300], 300, "0.05"), ([200], 170, "0.15"), ([101], 101, "0")],
)
def test_drawdown_is_over_the_stake_every_reading_and_the_final_value(closes, last_quote, share):
    table = Table(fee="0", days=1)
    table.hour(*(buy(f"g{desk}") for desk in range(1, 5)))
    for close in closes:
        table.hour(close=close)
    table.finish(close=closes[-1], quote=last_quote)
    assert table.season.machines["a"].drawdown.share == Fraction(share)


@pytest.mark.parametrize(
    ("values", "ranks", "points"),
    [
        ([6, 5, 4, 3, 2, 1], [1, 2, 3, 4, 5, 6], [10, 7, 5, 3, 1, 0]),
        ([6, 6, 4, 3, 1, 1], [1, 1, 3, 4, 5, 5], [8.5, 8.5, 5, 3, 0.5, 0.5]),
        ([6, 6, 6], [1, 1, 1], [D("7.33333333")] * 3),
        (["6.00000001", 6], [1, 2], [10, 7]),
    ],
)
def test_points(values, ranks, points):
    results = closing.rank(
        [machine(name, value) for name, value in zip("abcdef", values, strict=False)][::-1], D(0), STANDARD
    )
    assert [(result.machine, result.rank, result.points) for result in results] == list(
        zip("abcdef", ranks, points, strict=False)
    )


@pytest.mark.parametrize(
    ("machines", "champion"),
    [
        ([machine("a", "900", closed=59), machine("b", "600"), machine("c", "700")], "c"),
        ([machine("a"), machine("b", trough="851")], "b"),
        ([machine("b"), machine("a")], "a"),
        ([machine("a", closed=59)], None),
    ],
)
def test_the_champion_is_the_best_graduate_then_the_steadiest_then_the_first_by_name(machines, champion):
    season = replace(Table().season, machines={each.name: each for each in machines})
    assert closing.champion(season, closing.rank(machines, D(0), STANDARD)) == champion


def test_a_dead_hunters_trades_count_for_its_machine():
    table = Table(fee="0", days=2)
    table.earn_breeding()
    table.hour(breed(ETH))
    table.hour(buy("h1"))
    table.finish(close=80)
    assert table.season.machines["a"].trades == Trades(closed=11, won=D("0.01"), lost=D(5))


def test_points_add_up_over_live_seasons_only():
    table = Table("ab", fee="0", days=1)
    table.trade("1")
    replay, close = table.entries[0], table.finish()
    live = replace(replay, mode="live")
    seasons = [(live, close), (live, close), (replay, close), (replace(replay, mode="trial"), close), (live, None)]
    assert [(row.name, row.rank, row.points, row.seasons) for row in all_time(seasons)] == [
        ("a", 1, 20, 2),
        ("b", 2, 14, 2),
    ]
