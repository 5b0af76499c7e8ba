"""The hour: its windows, its decisions and faults, its quotes, gaps and coverage."""

from datetime import timedelta
from decimal import Decimal as D
from fractions import Fraction

import pytest

from app.market.stored import StoredMarket
from app.rules import decisions, fills, reading
from app.rules.book import HOUR, STANDARD
from app.rules.entries import Answer, Expiry, Fault, Fill, Gap, Quotes, Refusal, Seal, SitOut
from app.rules.fold import BrokenSequence, fold
from app.rules.records import Answered, Candle, Failed, Malformed
from app.rules.step import OutOfTurn
from tests.support.table import BTC, ETH, MINUTE, START, Table, buy, of, sell

SECOND = timedelta(seconds=1)
CRASH = Failed(cause="crash", detail="it exited with code 1")
CANDLES = {BTC: Candle(*[D(100)] * 5)}


def test_the_reading_is_due_two_minutes_after_the_close():
    season = Table().season
    assert reading.read(season, CANDLES, START + 2 * MINUTE).season.phase == "decisions"
    for at in (START - SECOND, START + 2 * MINUTE + SECOND):
        with pytest.raises(OutOfTurn):
            reading.read(season, CANDLES, at)


def test_a_season_starts_on_a_bitcoin_candle():
    with pytest.raises(OutOfTurn):
        Table().read({ETH: 100})


@pytest.mark.parametrize(("after", "kind"), [(4 * MINUTE, Answer), (4 * MINUTE + SECOND, Fault)])
def test_answers_are_due_at_four_minutes(after, kind):
    table = Table()
    table.read()
    step = decisions.seal(table.season, {"a": Answered(at=START + after, decisions=(buy(),))}, START + 5 * MINUTE)
    assert [type(entry) for entry in table.take(step)] == [kind, Seal]
    assert len(of(Fill, table.fill())) == (kind is Answer)


def test_no_seal_comes_after_five_minutes_or_twice():
    table = Table()
    table.read()
    with pytest.raises(OutOfTurn):
        decisions.seal(table.season, {"a": Answered(at=START)}, START + 5 * MINUTE + SECOND)
    table.seal()
    with pytest.raises(OutOfTurn):
        table.seal()


def test_no_fill_comes_before_the_seal():
    table = Table()
    table.read()
    with pytest.raises(OutOfTurn):
        table.fill()


def test_each_bad_decision_is_refused_alone():
    table = Table()
    table.hour(buy("g4"))
    sent = (buy(), sell(), buy("h1"), Malformed(robot="g3", detail="no reason"), buy("g4"), buy("g2"))
    entries = table.hour(*sent, close=50)  # g4 cools
    assert [(refusal.robot, refusal.cause) for refusal in of(Refusal, entries)] == [
        ("g1", "duplicate"),
        ("h1", "unknown_robot"),
        ("g3", "malformed"),
        ("g4", "not_active"),
    ]
    assert [(fill.robot, fill.side) for fill in of(Fill, entries)] == [("g1", "buy"), ("g2", "buy"), ("g4", "sell")]


def test_a_robot_whose_coin_has_no_candle_cannot_act():
    table = Table()
    table.hour()
    entries = table.hour(buy(), close={ETH: 100}, quote=100)
    assert ([refusal.cause for refusal in of(Refusal, entries)], of(Fill, entries)) == (["no_candle"], [])


def test_faults_in_a_row_cost_0_1_3_7_15_24_24_hours():
    table = Table()
    entries = [entry for _ in range(81) for entry in table.hour(a=CRASH)]
    faults = of(Fault, entries)
    assert [fault.sit_out_hours for fault in faults] == [0, 1, 3, 7, 15, 24, 24]
    assert [(fault.hour - START) // HOUR for fault in faults] == [0, 1, 3, 7, 15, 31, 56]
    assert len(of(SitOut, entries)) == 81 - 7


def test_an_answer_ends_the_run_of_faults_and_a_gap_counts_as_an_hour_sat_out():
    table = Table()
    table.hour(a=CRASH)
    table.hour(a=CRASH)
    table.missed_hour()
    assert of(Answer, table.hour())
    assert of(Fault, table.hour(a=CRASH))[0].in_a_row == 1


def test_a_faulty_machine_holds_and_its_last_order_is_not_repeated():
    table = Table("ab")
    table.hour(buy(fraction="0.5"))
    assert [fill.machine for fill in of(Fill, table.hour(a=CRASH, b=[buy()]))] == ["b"]


@pytest.mark.parametrize(
    ("bid", "ask", "after", "valid"),
    [
        (100, 100, 10 * MINUTE, True),
        (100, 100, 10 * MINUTE - SECOND, False),
        (100, 100, 15 * MINUTE - SECOND, True),
        (100, 100, 15 * MINUTE, False),
        (99, 101, 10 * MINUTE, True),
        ("98.99999999", 101, 10 * MINUTE, False),
        ("100.00000001", 100, 10 * MINUTE, False),
        (0, 0, 10 * MINUTE, False),
    ],
)
def test_an_order_fills_at_a_valid_quote_and_otherwise_expires(bid, ask, after, valid):
    table = Table()
    table.read()
    table.seal(a=[buy()])
    entries = table.fill((bid, ask), after)
    assert [type(entry) for entry in of(Fill | Expiry, entries)] == [Fill if valid else Expiry]
    assert (BTC in of(Quotes, entries)[0].quotes) is valid
    assert of(Fill, table.hour()) == []


def test_quotes_cannot_be_sought_outside_the_window():
    table = Table()
    table.read()
    table.seal()
    for after in (10 * MINUTE - SECOND, 15 * MINUTE):
        with pytest.raises(OutOfTurn):
            fills.fill(table.season, {}, START + after)


def test_everyone_gets_one_quote_and_robots_go_in_order():
    entries = Table("ab").hour(buy("g3"), buy("g1"), b=[buy("g2")], quote=(100, 101))
    assert [(fill.machine, fill.robot, fill.price) for fill in of(Fill, entries)] == [
        ("a", "g1", 101),
        ("a", "g3", 101),
        ("b", "g2", 101),
    ]


def test_an_hour_with_no_candle_is_a_gap_whose_quotes_are_still_recorded():
    table = Table()
    table.hour()
    gap, quotes = table.hour(close={}, quote=100)
    assert (type(gap), gap.cause, len(quotes.quotes)) == (Gap, "no_candles", 3)


def test_coverage_needs_a_seal_and_quotes_sought_in_time():
    table = Table()
    table.hour()
    table.hour(quote={})  # sought, though none came: covered
    table.hour(close={}, quote=100)
    table.missed_hour()
    table.read()
    table.seal(a=[buy()])
    assert of(Expiry, table.missed_hour())  # sealed, and the server missed the window
    table.read()
    table.take(reading.gap(table.season, "unsealed"))
    table.fill()
    assert table.season.coverage == Fraction(2, 6)


def test_the_fold_stops_at_a_hole_or_a_second_opening():
    table = Table()
    table.hour(buy())
    assert fold(table.entries) == table.season
    for broken in (table.entries[:2] + table.entries[3:], table.entries[1:], [], table.entries[:1] * 2):
        with pytest.raises(BrokenSequence):
            fold(broken)


class TestReplayQuotes:
    T = int(START.timestamp())

    def quote(self, finer, hourly=True):
        candles = {self.T: Candle(D(100), D(101), D(100), D(101), D(1))} if hourly else {}
        opens = {self.T + 60 * minute: D(price) for minute, price in finer.items()}
        return StoredMarket("files", {BTC: candles}, {BTC: opens}).quote(START, BTC, STANDARD)

    def test_the_first_finer_candle_in_the_window_gives_the_mid(self):
        quote = self.quote({9: 1, 14: 200, 15: 3})
        assert (quote.bid, quote.ask) == (D("199.96"), D("200.04"))
        assert (quote.time, quote.source) == (START + 14 * MINUTE, "candle")
        assert self.quote({10: 300, 11: 200}).ask == D("300.06")

    def test_otherwise_the_mid_is_a_sixth_of_the_way_to_the_close(self):
        quote = self.quote({9: 1, 15: 3})
        # 100.1666… to 12 digits is 100.166666667
        assert (quote.bid, quote.ask) == (D("100.1466333336666"), D("100.1867000003334"))
        assert (quote.time, quote.source) == (START + 10 * MINUTE, "estimate")

    @pytest.mark.parametrize(("close", "mid"), [("100.000000003", "100"), ("100.000000009", "100.000000002")])
    def test_the_estimate_rounds_half_to_even(self, close, mid):
        market = StoredMarket("files", {BTC: {self.T: Candle(D(100), D(101), D(100), D(close), D(1))}})
        assert market.quote(START, BTC, STANDARD).ask == D(mid) * D("1.0002")

    def test_otherwise_there_is_none(self):
        assert self.quote({15: 3}, hourly=False) is None


def test_a_machines_seed_depends_on_the_seasons_and_on_its_name():
    # printf '7:a' | sha256sum
    assert decisions.machine_seed(7, "a") == 0x82D9D62B >> 1
    assert len({decisions.machine_seed(seed, name) for seed in (0, 1) for name in "ab"}) == 4
