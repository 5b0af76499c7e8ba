"""A venue and a host that misbehave, through real ccxt. Each trouble strikes in the season's second hour."""

import os
import time
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import msgspec
import pytest

from app.machines.base import HISTORY_CANDLES
from app.market.live import LiveMarket
from app.rules.book import HOUR, Rules
from app.rules.entries import Expiry, Fill, Gap, Quotes, Reading, Seal
from app.rules.records import Decision
from app.venues.base import VenueError
from app.venues.coinbase.client import ccxt_client, venue_name
from app.venues.coinbase.public import CoinbaseVenue
from tests.support.fake_coinbase import Response
from tests.support.live import Stage
from tests.support.seasons import BTC, START, Game, wild_market

ETH = "ETH-USD"
MINUTE = timedelta(minutes=1)
OPENED = int(START.timestamp())  # of the candle that the second hour is played on


def nibbler(season, name):
    return [Decision(robot="g1", action="buy", fraction=Decimal("0.1"), reason="every hour")]


def game():
    return Game(wild_market(1, 1, volatility=0.002, coins={BTC: 60_000, ETH: 0.000008}), {"a": nibbler}, Rules(days=1))


@pytest.fixture
def stage(home):
    with Stage(game(), home) as staged:
        yield staged


def candles(change):
    return lambda response: Response({"candles": change(response.body["candles"])})


def book(**changes):
    return lambda response: Response({"pricebook": response.body["pricebook"] | changes})


def level(price):
    return [{"price": price, "size": "1"}]


def true_candles(stage, coins=(BTC, ETH)):
    return {coin: stage.game.market.hourly[coin][OPENED] for coin in coins}


def assert_ordinary(stage, hour=1):
    close = START + hour * HOUR
    (reading,), (fill,) = stage.entries(Reading, hour), stage.entries(Fill, hour)
    assert reading.candles == stage.game.market.candles(close, (BTC, ETH), close)
    assert fill.price == stage.game.market.quote(close, BTC, stage.game.rules).ask
    assert close + 10 * MINUTE <= fill.time < close + 15 * MINUTE


OUTAGES = {
    "429": Response(b"", 429),
    "500": Response(b"oops", 500),
    "503 with an error": Response({"error": "UNAVAILABLE"}, 503),
    "504": Response(b"", 504),
    "html with 200": Response(b"<html>Checking your browser</html>"),
    "empty object": Response({}),
    "null": Response(None),
    "cut in mid-reply": lambda response: replace(response, delivery="cut"),
    "dropped": Response(delivery="drop"),
}
BAD_CANDLES = {
    "missing": candles(lambda rows: [row for row in rows if int(row["start"]) != OPENED]),
    "repeated with another price": candles(lambda rows: [*rows, rows[-1] | {"volume": "7"}]),
    "zero price": candles(lambda rows: [row | {"low": "0"} for row in rows]),
    "high under low": candles(lambda rows: [row | {"high": "1e-20"} for row in rows]),
    "not a number": candles(lambda rows: [row | {"close": "NaN"} for row in rows]),
    "another hour's": candles(lambda rows: [row | {"start": str(int(row["start"]) - 7200)} for row in rows]),
}
BAD_BOOKS = {
    "stale": book(time="2025-01-01T01:09:59Z"),
    "from the future": book(time="2025-01-01T02:10:00Z"),
    "undated": book(time=None),
    "empty": book(bids=[], asks=[]),
    "one-sided": book(asks=[]),
    "crossed": book(bids=level("60001"), asks=level("60000")),
    "zero": book(bids=level("0"), asks=level("0")),
    "too wide": book(bids=level("59000"), asks=level("61000")),
    "another coin's": book(product_id=ETH),
}


def test_the_client_is_redirected_before_any_call():
    assert ccxt_client("http://127.0.0.1:9/").urls["api"] == {"rest": "http://127.0.0.1:9"}
    assert ccxt_client("http://127.0.0.1:9").enableRateLimit
    assert (venue_name(None), venue_name("http://me:secret@127.0.0.1:9")) == ("coinbase", "coinbase@127.0.0.1:9")


def test_the_fake_serves_ccxts_unified_calls_with_the_forming_candle(stage):
    stage.truth.advance_to(START + 30 * MINUTE)
    client = ccxt_client(stage.fake.url, rate_limit=False)
    closed, forming = client.fetch_ohlcv("BTC/USD", "1h", since=(OPENED - 3600) * 1000)
    assert (closed[0], forming[0]) == ((OPENED - 3600) * 1000, OPENED * 1000)
    assert Decimal(forming[4]) != true_candles(stage)[BTC].close
    assert client.fetch_order_book("BTC/USD", 1)["timestamp"] == client.fetch_time() == (OPENED + 1800) * 1000


def test_the_forming_candle_is_never_read(stage):
    stage.run_to(1, 20)
    assert_ordinary(stage)


@pytest.mark.parametrize("change", [lambda rows: rows[::-1], lambda rows: rows * 2], ids=["out of order", "repeated"])
def test_candles_are_found_by_their_time(stage, change):
    stage.fake.misbehave("/candles", candles(change))
    stage.run_to(1, 20)
    assert_ordinary(stage)


def test_a_candle_is_not_trusted_at_once_while_the_venue_has_not_begun_the_next(stage):
    unfinished = candles(lambda rows: [rows[-1] | {"volume": "0.5"}])
    stage.fake.misbehave("/candles", unfinished, when=stage.during(60, 60.3))
    stage.run_to(1, 20)
    assert_ordinary(stage)


@pytest.mark.parametrize("trouble", [*OUTAGES, *BAD_CANDLES, *BAD_BOOKS])
def test_a_passing_trouble_is_retried_and_a_lasting_one_costs_only_its_coin(stage, trouble):
    hits_candles, hits_books = trouble not in BAD_BOOKS, trouble not in BAD_CANDLES
    change = (OUTAGES | BAD_CANDLES | BAD_BOOKS)[trouble]
    if hits_candles:
        stage.fake.misbehave("BTC-USD/candles", change, times=3, when=stage.during(-1, 2))
        stage.fake.misbehave("BTC-USD/candles", change, when=stage.during(60, 120))
    if hits_books:
        stage.fake.misbehave("product_id=BTC-USD", change, times=3, when=stage.during(10, 15))
        stage.fake.misbehave("product_id=BTC-USD", change, when=stage.during(60, 120))
    stage.run_to(1, 20)

    assert_ordinary(stage, hour=0)
    (reading,), (quotes,) = stage.entries(Reading, 1), stage.entries(Quotes, 1)
    assert reading.candles == true_candles(stage, [ETH] if hits_candles else [BTC, ETH])
    assert set(quotes.quotes) == ({ETH} if hits_books else {BTC, ETH})
    assert (len(stage.entries(Expiry)), stage.entries(Fill, 1)) == (0 if hits_candles else 1, [])
    assert stage.live.season.coverage == 1
    assert len(stage.fake.requests) < 130  # it backs off


@pytest.mark.parametrize("delivery", ["hang", "trickle"])
def test_a_reply_that_never_ends_is_given_up(stage, delivery):
    stage.fake.misbehave("product_book", lambda response: replace(response, delivery=delivery), times=1)
    with pytest.raises(VenueError, match="did not give BTC-USD's order book"):
        CoinbaseVenue(stage.fake.url, rate_limit=False, timeout=0.2).book(BTC)


def test_a_timeout_is_retried(home):
    with Stage(game(), home, timeout=1.0) as stage:
        stage.fake.misbehave("product_book", Response(delivery="hang"), times=1, when=stage.during(60, 120))
        stage.run_to(1, 20)
        assert_ordinary(stage)


def test_a_late_candle_is_read_if_it_comes_in_time(stage):
    stage.fake.misbehave("/candles", BAD_CANDLES["missing"], when=stage.during(60, 61.5))
    stage.run_to(1, 20)
    assert_ordinary(stage)


def test_a_venue_that_is_down_makes_a_gap_and_the_league_goes_on(stage):
    stage.fake.misbehave("", OUTAGES["500"], when=stage.during(30, 100))
    stage.run_to(2, 20)
    assert [gap.cause for gap in stage.entries(Gap)] == ["no_candles"]
    assert stage.entries(Quotes, 1)[0].quotes == {}
    assert_ordinary(stage, hour=2)


@pytest.mark.parametrize(
    "change",
    [None, {"status": "delisted"}, {"trading_disabled": True}, {"limit_only": True}, {"cancel_only": True}]
    + [{flag: True} for flag in ("is_disabled", "post_only", "view_only", "auction_mode")],
    ids=str,
)
def test_a_coin_that_is_not_open_for_trading_has_no_quote(stage, change):
    stage.at(lambda: stage.fake.product_changes.update({BTC: change}), minutes=30)
    stage.run_to(1, 20)
    assert (len(stage.entries(Fill)), len(stage.entries(Expiry, 1))) == (1, 1)
    assert list(stage.entries(Quotes, 1)[0].quotes) == [ETH]


def test_a_halt_that_ends_inside_the_window_gives_a_later_quote(stage):
    stage.at(lambda: stage.fake.product_changes.update({BTC: {"limit_only": True}}), minutes=30)
    stage.at(stage.fake.product_changes.clear, hours=1, minutes=12)
    stage.run_to(1, 20)
    quotes = stage.entries(Quotes, 1)[0].quotes
    assert quotes[ETH].time < START + 71 * MINUTE < START + 72 * MINUTE <= quotes[BTC].time
    assert_ordinary(stage)


@pytest.mark.parametrize("change", [None, {"status": "delisted"}])
def test_a_delisted_coin_does_not_keep_the_others_fills_waiting(stage, change):
    stage.fake.product_changes[ETH] = change
    stage.run_to(minutes=5)
    stage.host.stop_at += HOUR
    stage.truth.advance_to(START + 10 * MINUTE)
    stage.driver.wake()
    assert (len(stage.entries(Fill)), stage.truth.now() < START + 11 * MINUTE) == (1, True)


def test_a_stop_while_one_coin_is_awaited_keeps_the_quotes_in_hand(stage):
    stage.fake.product_changes[ETH] = {"limit_only": True}
    stage.run_to(minutes=12)
    assert_ordinary(stage, hour=0)


def test_slow_candles_leave_a_reading_with_those_in_hand(stage):
    def slow(response):
        stage.truth.sleep(5)
        return response

    stage.run_to(minutes=30)
    stage.truth.advance_to(START + HOUR + timedelta(seconds=112))
    stage.fake.misbehave("/candles", slow)
    stage.run_to(1, 20)
    assert [reading.candles for reading in stage.entries(Reading, 1)] == [true_candles(stage, [BTC])]


def test_a_revised_candle_changes_neither_the_ledger_nor_a_restarted_machines_history(stage):
    stage.run_to(1, 20)
    first = true_candles(stage)[BTC]
    stage.game.market.hourly[BTC][OPENED] = msgspec.structs.replace(first, volume=Decimal(99))
    stage.restart()
    stage.run_to(2, 5)
    stage.host.stop_at += HOUR  # the history is fetched only now
    assert (
        stage.entries(Reading, 1)[0].candles[BTC]
        == first
        == stage.questions[-1][1].history(HISTORY_CANDLES)[BTC][OPENED]
    )


def test_history_is_paged_to_a_thousand_candles_that_end_before_the_hours(home):
    long = replace(game(), market=wild_market(1, 50, coins={BTC: 60_000}, holes=0.02))
    hour = START + 1100 * HOUR
    with Stage(long, home) as stage:
        stage.truth.advance_to(hour)
        stage.fake.misbehave("/candles", OUTAGES["429"], times=2)
        history = LiveMarket(stage.venue, stage.truth).history(hour, [BTC], 1000, hour + 3 * MINUTE)
    last = int(hour.timestamp()) - 7200
    wanted = [(time, candle) for time, candle in long.market.hourly[BTC].items() if last - 1000 * 3600 < time <= last]
    assert list(history[BTC].items()) == wanted


def test_a_season_waits_for_an_hour_with_a_bitcoin_candle(stage):
    stage.fake.misbehave("BTC-USD/candles", OUTAGES["500"], when=stage.during(0, 30))
    stage.run_to(1, 20)
    assert stage.live.season.start == START + HOUR


class TestTheHostsClock:
    def assert_decided_in_time(self, stage):
        assert all(timedelta(0) <= asked - question.season.hour < 4 * MINUTE for asked, question in stage.questions)

    @pytest.mark.parametrize("minutes", [-300, -11, -0.5, 0.5, 7, 300])
    def test_a_wrong_clock_changes_nothing(self, stage, minutes):
        stage.host.error = minutes * MINUTE
        stage.run_to(1, 20)
        assert_ordinary(stage)
        self.assert_decided_in_time(stage)

    @pytest.mark.parametrize("minutes", [-90, 90])
    @pytest.mark.parametrize("when", [30, 65])
    def test_nor_does_one_that_jumps(self, stage, minutes, when):
        stage.at(lambda: setattr(stage.host, "error", minutes * MINUTE), minutes=when)
        stage.run_to(2, 20)
        assert (stage.entries(Gap), len(stage.entries(Fill))) == ([], 3)
        self.assert_decided_in_time(stage)

    def test_a_jump_that_the_venue_cannot_confirm_writes_nothing(self, stage):
        stage.fake.misbehave("", OUTAGES["500"], when=stage.during(20, 50))
        stage.at(lambda: setattr(stage.host, "error", 20 * HOUR), minutes=30)
        stage.run_to(1, 20)
        assert (stage.entries(Gap), len(stage.entries(Seal))) == ([], 2)
        assert len(stage.problems) == 1
        assert "make demo" in stage.problems[0]

    def test_one_absurd_time_from_the_venue_is_not_believed(self, stage):
        absurd = Response({"epochSeconds": str(OPENED + 20 * 3600)})
        stage.fake.misbehave("/time", absurd, times=1, when=stage.during(30, 60))
        stage.run_to(1, 20)
        assert (stage.entries(Gap), len(stage.entries(Seal))) == ([], 2)

    def test_a_sleep_makes_gaps_and_no_late_decision(self, stage):
        stage.at(lambda: stage.host.suspend(2 * HOUR), minutes=30)
        stage.run_to(3, 20)
        assert [(gap.hour - START) // HOUR for gap in stage.entries(Gap)] == [1, 2]
        assert_ordinary(stage, hour=3)
        self.assert_decided_in_time(stage)

    def test_a_sleep_while_the_machines_think_leaves_the_hour_unsealed(self, stage):
        def dozes_off(season, name):
            if season.hour == START + HOUR:
                stage.host.suspend(11 * MINUTE)
            return nibbler(season, name)

        stage.game.scripts["a"] = dozes_off
        stage.run_to(1, 20)
        assert ([gap.cause for gap in stage.entries(Gap)], stage.entries(Fill, 1)) == (["unsealed"], [])

    def test_its_zone_does_not_matter(self, stage, monkeypatch):
        with monkeypatch.context() as patch:
            patch.setitem(os.environ, "TZ", "IST-5:30")
            time.tzset()
            stage.run_to(1, 20)
        time.tzset()
        assert_ordinary(stage)
