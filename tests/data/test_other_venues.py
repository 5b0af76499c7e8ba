"""Exchanges other than Coinbase, through real ccxt and a fake of each."""

import json
import re
from contextlib import contextmanager, suppress
from datetime import timedelta

import ccxt
import pytest

from app.candles.outside import VenueHistory
from app.installation.settings import Settings
from app.market.live import LiveMarket
from app.market.synthetic import generate
from app.operations import opening_summary
from app.operations.processes.launch import Launch
from app.reports.export import export_folder
from app.rules.book import DAY, HOUR, STANDARD, Rules
from app.rules.entries import Fill
from app.system.clock import HandClock
from app.system.errors import BadInput
from app.venues.base import VenueError
from app.venues.configured import check_venue, open_venue, venue_name
from app.venues.season_venue import SeasonVenue
from app.venues.unified import UnifiedVenue
from league_verify import verify
from tests.support.commands import assert_refused, league
from tests.support.fake_coinbase import Response
from tests.support.fake_exchanges import EXCHANGES
from tests.support.live import Stage
from tests.support.seasons import BTC, START, Game, erratic

MARKET = generate(START, 2, 3, {BTC: 60_000, "ETH-USD": 3000, "DOGE-USD": 0.3, "SHIB-USD": 0.000008})
NOW = START + timedelta(minutes=10, seconds=1)
LAST = int(START.timestamp()) - 3600
each_exchange = pytest.mark.parametrize("exchange", EXCHANGES)


@contextmanager
def served(exchange):
    with EXCHANGES[exchange](MARKET, HandClock(NOW)) as fake:
        yield fake, UnifiedVenue(exchange, exchange, fake.stablecoin or "USD", fake.url, rate_limit=False)


def settings_for(exchange, fake):
    return {
        "LEAGUE_VENUE": exchange.title(),
        "LEAGUE_STABLECOIN": fake.stablecoin.lower(),
        "LEAGUE_VENUE_URL": fake.url,
    }


@each_exchange
def test_times_prices_and_history_are_the_venues_own_to_the_digit(exchange):
    with served(exchange) as (fake, venue):
        assert venue.time() == NOW
        assert venue.products() == dict.fromkeys(MARKET.hourly, True)
        history = LiveMarket(venue, fake.clock).history(START, [*MARKET.hourly], 999, NOW + HOUR)
        for coin, series in MARKET.hourly.items():
            quote, true = venue.book(coin), fake.quote(coin)
            assert (quote.bid, quote.ask, quote.time) == (true.bid, true.ask, NOW)
            count = 718 if exchange == "kraken" else 999
            assert history[coin] == {time: series[time] for time in range(LAST - count * 3600, LAST, 3600)}
        assert venue.candles(BTC, LAST - 5000 * 3600, LAST - 4800 * 3600) == {}


@pytest.mark.parametrize("exchange", ["kraken", "binance"])
def test_a_halt_is_seen_though_the_markets_were_loaded_before_it(exchange):
    with served(exchange) as (fake, venue):
        assert venue.products()[BTC]
        fake.halted.add(BTC)
        assert LiveMarket(venue, fake.clock).quotes(START, [BTC, "ETH-USD"], STANDARD).keys() == {"ETH-USD"}


def test_a_book_that_gives_an_old_time_is_not_passed_off_as_new():
    with served("bitso") as (fake, venue):
        fake.unchanged_for = HOUR
        assert venue.book(BTC).time == NOW - HOUR
        assert LiveMarket(venue, fake.clock).quotes(START, [BTC], STANDARD) == {}


def test_a_venue_with_small_pages_is_asked_for_each():
    with served("binance") as (fake, venue):
        whole, venue._page = venue.candles(BTC, LAST - 299 * 3600, LAST), 70
        fake.requests.clear()
        assert venue.candles(BTC, LAST - 299 * 3600, LAST) == whole and (len(whole), len(fake.requests)) == (300, 5)


@each_exchange
@pytest.mark.parametrize(
    "reply", [Response(b"<html>Sign in</html>"), Response({}), Response([[None]]), Response({}, 429), Response({}, 451)]
)
def test_a_bad_reply_is_an_error_or_nothing_and_never_a_price(exchange, reply):
    with served(exchange) as (fake, venue):
        venue.products()
        fake.misbehave("", reply)
        for call in (venue.time, lambda: venue.book(BTC)):
            with pytest.raises(VenueError, match=exchange):
                call()
        with suppress(VenueError):
            assert venue.candles(BTC, LAST, LAST) == {}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"LEAGUE_VENUE": "krakn"}, "Did you mean kraken"),
        ({"LEAGUE_VENUE": "Exchange"}, "knows no exchange"),
        ({"LEAGUE_VENUE": "krakenfutures"}, "no hourly spot candles"),
        ({"LEAGUE_STABLECOIN": "USDT"}, "Coinbase has them"),
        ({"LEAGUE_VENUE": "bitso", "LEAGUE_STABLECOIN": "MXN"}, "LEAGUE_STABLECOIN"),
    ],
)
def test_a_wrong_setting_is_named_before_anything_starts(home, monkeypatch, settings, cause):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(BadInput, match=cause):
        Launch(home=home).check_settings()


@pytest.mark.full
def test_every_exchange_is_taken_or_refused_and_a_redirected_one_keeps_no_real_address():
    taken = set()
    for exchange in set(ccxt.exchanges) - {"coinbase"}:
        with suppress(BadInput):
            check_venue(settings := Settings(venue=exchange, venue_url="http://127.0.0.1:9"))
            addresses = re.findall(r'\w+://[^/"]+', json.dumps(open_venue(settings)._client.urls["api"]))
            assert set(addresses) == {"http://127.0.0.1:9"}, exchange
            taken.add(exchange)
    assert taken > {*EXCHANGES, "bitstamp", "okx", "kucoin"}


def test_a_season_keeps_its_venue_and_the_next_one_takes_the_setting(monkeypatch):
    monkeypatch.setenv("LEAGUE_VENUE", "kraken")
    monkeypatch.setenv("LEAGUE_VENUE_URL", "http://127.0.0.1:9")
    venue = SeasonVenue("binance/USDT@elsewhere.example")
    assert venue.name == "binance/USDT@127.0.0.1:9"
    venue.follow_settings()
    assert venue.name == SeasonVenue(None).name == venue_name(Settings.load()) == "kraken@127.0.0.1:9"


@pytest.mark.full
@each_exchange
def test_a_live_day_makes_the_replays_fills_and_verifies_against_the_venue(home, tmp_path, exchange):
    game = Game(MARKET, {"a": erratic(1), "b": erratic(2)}, Rules(days=1))
    with Stage(game, home, exchange=exchange) as stage:
        stage.run_to(24, 20)
        store, settings = stage.league.store, settings_for(exchange, stage.fake)
        live, replayed = (
            [(fill.hour, fill.robot, fill.price, fill.amount) for fill in entries if isinstance(fill, Fill)]
            for entries in (store.entries(1), game.in_memory()[1])
        )
        assert live == replayed and len(live) > 20 and not stage.problems
        assert store.fold(1).covered_hours == 24
        export_folder(store, 1, tmp_path / "export")
        stage.truth.sleep(DAY.total_seconds())
        report = verify(tmp_path / "export", prices=VenueHistory(stage.venue, print))
        assert report.ok and [report.prices[part] for part in ("candles", "quotes", "not_compared")] == [100, 100, 0]
        if exchange == "binance":  # the others' rate limits would make the command wait half a minute
            done = league("verify", tmp_path / "export", "--venue", "--json", HOME=tmp_path, **settings)
            assert done.returncode == 0 and json.loads(done.stdout)["prices"]["outside"].startswith("binance/USDT@")


@pytest.mark.full
def test_the_start_names_the_venue_and_says_that_the_mirror_stays_with_coinbase(home, monkeypatch):
    monkeypatch.setenv("LEAGUE_VENUE", "binance")
    monkeypatch.setenv("LEAGUE_STABLECOIN", "usdt")
    monkeypatch.delenv("LEAGUE_VENUE_URL", raising=False)  # nothing here calls it
    launch = Launch(home=home, no_sandbox=True)
    with launch.open_league() as opened:
        opening = launch.plan(START).opening(1, opened)
    assert opening.venue == "binance/USDT" and "only at Coinbase" in opening_summary.as_text(opening)


@pytest.mark.full
def test_fetch_says_when_history_is_short_and_when_a_stablecoin_is_needed(tmp_path):
    fetch = "data", "fetch", "--start", "2024-11-25", "--coins", "BTC", "--out", tmp_path / "out"
    with served("kraken") as (fake, _):
        said = league(*fetch, **settings_for("kraken", fake)).stdout
    assert "719 new candles" in said and "It begins at 2024-12-02T01:00:00Z" in said
    with served("binance") as (fake, _):
        assert_refused(league(*fetch, LEAGUE_VENUE="binance", LEAGUE_VENUE_URL=fake.url), "LEAGUE_STABLECOIN")
