"""A ledger that keeps every rule can still have invented its prices."""

import gzip
import json
from decimal import Decimal

import pytest
from msgspec.structs import replace

from app.candles.folder import load_folder
from app.candles.outside import CandleFolder, VenueHistory
from app.market.stored import StoredMarket
from app.rules.book import HOUR
from app.system.clock import HandClock
from app.venues.coinbase.public import CoinbaseVenue
from league_verify import UsageError, verify
from tests.support.commands import assert_refused, league
from tests.support.exports import export, replayed, rows_of, verified
from tests.support.fake_coinbase import FakeCoinbase, Response
from tests.support.log_site import steady_game
from tests.support.seasons import BTC, START, BookMarket, write_candles

FIRST = int(START.timestamp())


class Invented(BookMarket):
    """A quote at 01:10 that is 5% low, a close at 02:00 that is 5% high, and no quote at 03:10."""

    def __init__(self, market):
        hourly = dict(market.hourly[BTC])
        hourly[FIRST + 3600] = replace(hourly[FIRST + 3600], close=hourly[FIRST + 3600].close * Decimal("1.05"))
        super().__init__(StoredMarket(market.name, {BTC: hourly}))

    def quote(self, hour, coin, rules):
        quote = super().quote(hour, coin, rules)
        if hour == START + HOUR:
            return replace(quote, bid=quote.bid * Decimal("0.95"), ask=quote.ask * Decimal("0.95"))
        return None if hour == START + 3 * HOUR else quote


def played(home, invented=False):
    game = steady_game()
    game.live(home, START + 4.5 * HOUR, **({"market": Invented(game.market)} if invented else {}))
    return export(home)


@pytest.fixture
def prices(tmp_path):
    return write_candles(steady_game().market, tmp_path / "prices")


def test_true_prices(home, prices):
    found = verified(played(home), prices=prices).prices
    assert (found["candles"], found["quotes"], found["outliers"], found["omissions"]) == (5, 5, [], [])


def test_invented_prices_are_listed(home, prices):
    path = played(home, invented=True)
    verified(path)
    report, entries = verify(path, prices=prices), rows_of(path / "ledger.jsonl")
    found = [(entries[one["seq"]]["kind"], one["hour"][11:16], one["what"]) for one in report.prices["outliers"]]
    assert found == [("quotes", "01:00", "ask"), ("reading", "02:00", "close")]
    assert (report.ok, report.fault.rule, report.fault.seq) == (False, "prices", report.prices["outliers"][0]["seq"])
    assert "BTC-USD close" in report.to_text() and "(+5.00%)" in report.to_text()
    assert [(one["hour"][11:16], one["what"]) for one in report.prices["omissions"]] == [("03:00", "quote")]
    assert "Why the ledger lacks 1 " in " ".join(verified(path, prices=prices, tolerance=Decimal("0.06")).not_proved)


def test_finer_candles_narrow_the_range(home, prices):
    (prices / "BTC-USD-5m.csv").write_text(f"time,open,high,low,close\n{FIRST + 600},50000,50001,49999,50000\n")
    found = verify(played(home), prices=prices).prices
    assert [(one["what"], one["outside"]) for one in found["outliers"]] == [("bid", "50001")]
    assert found["quotes_by_the_hour"] == 4


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace(",", ";").replace("T", " ").replace("Z", "").title().encode(),
        lambda text: ("sep=;\nBitcoin, hourly\n\n" + text.replace(",", ";").replace(".", ",")).encode(),
    ],
)
def test_candle_files_as_people_save_them(home, prices, saved):
    file = prices / "BTC-USD-1h.csv"
    file.write_bytes(saved(file.read_text()))
    assert verified(played(home), prices=prices).prices["candles"] == 5


def test_a_copy_that_covers_part_or_nothing_or_is_broken(home, prices):
    path, file = played(home), prices / "BTC-USD-1h.csv"
    lines = file.read_text().splitlines()
    file.write_text("\n".join(lines[:33]))
    assert "That 5 candles and quotes are real" in " ".join(verified(path, prices=prices).not_proved)
    for kept, words in [(lines[:5], "no prices for this season"), ([*lines[:5], "soon,1,1,1,1"], "row 6")]:
        file.write_text("\n".join(kept))
        with pytest.raises(UsageError, match=words):
            verify(path, prices=prices)


def test_the_installed_command_takes_any_folder_that_a_replay_does(home, tmp_path):
    halves = [
        [time + 1800 * half, *map(str, (candle.open, candle.high, candle.low, candle.close)), 1]
        for time, candle in steady_game().market.hourly[BTC].items()
        for half in (0, 1)
    ]
    table = {"columns": ["time", "open", "high", "low", "close", "volume"], "data": halves}
    (tmp_path / "btc_usd-30m.json.gz").write_bytes(gzip.compress(json.dumps(table).encode()))
    found = verify(played(home, invented=True), prices=CandleFolder(tmp_path)).prices
    assert (found["candles"], [one["what"] for one in found["outliers"]]) == (5, ["ask", "close"])


def test_daily_candles_under_an_hourly_name_accuse_nobody(home, prices):
    file = prices / "BTC-USD-1h.csv"
    file.write_text("time,open,high,low,close\n" + "".join(f"{FIRST + 86_400 * day},2,3,1,2\n" for day in range(9)))
    with pytest.raises(UsageError, match="can't be split into hours"):
        verify(played(home), prices=CandleFolder(prices))


def test_the_venue_through_ccxt(home):
    path, said = played(home, invented=True), []
    with FakeCoinbase(steady_game().market, HandClock(START + 24 * HOUR)) as venue:
        history = VenueHistory(CoinbaseVenue(venue.url, rate_limit=False), said.append)
        venue.misbehave("ONE_HOUR", Response(status=500), times=1)
        assert [one["what"] for one in verify(path, prices=history).prices["outliers"]] == ["ask", "close"]
        assert "whole hour's range" in said[-1]

        finer = {"start": str(FIRST + 600), "open": "9", "high": "9", "low": "9", "close": "9", "volume": "1"}
        venue.misbehave("FIVE_MINUTE", Response({"candles": [finer]}))
        assert [one["what"] for one in verify(path, prices=history).prices["outliers"]] == ["bid", "ask", "close"]

        venue.misbehave("ONE_HOUR", Response(status=500))
        with pytest.raises(UsageError, match="did not give"):
            verify(path, prices=history)


@pytest.mark.full
def test_the_commands_options(home, prices):
    path = played(home, invented=True)
    with FakeCoinbase(steady_game().market, HandClock(START + 24 * HOUR)) as venue:
        for options in (["--prices", prices], ["--venue"]):
            done = league("verify", path, *options, "--json", LEAGUE_VENUE_URL=venue.url)
            assert (done.returncode, len(json.loads(done.stdout)["prices"]["outliers"])) == (1, 2), done.stderr
    assert_refused(league("verify", path, "--prices", prices, "--venue"), "not both")


@pytest.mark.full
def test_real_candles(shared, tmp_path):
    game = steady_game(days=30)
    game.market = load_folder(shared / "market", None, game.rules)
    found = verified(replayed(game, tmp_path).path, prices=shared / "market").prices
    assert found["candles"] == found["quotes"] == 4 * 721 > found["quotes_by_the_hour"]


def test_the_venues_closed_candles_are_kept_for_next_time(home, tmp_path):
    path, clock = played(home), HandClock(START + 2.5 * HOUR)
    with FakeCoinbase(steady_game().market, clock) as venue:

        def compared():
            history = VenueHistory(CoinbaseVenue(venue.url, rate_limit=False), lambda said: None, tmp_path / "kept")
            return verified(path, prices=history).prices["candles"]

        assert compared() == 3 and not (tmp_path / "kept").exists()  # the hour from 02:00 has not closed
        clock.advance_to(START + 24 * HOUR)
        whole = compared()
        venue.misbehave("ONE_HOUR", Response(status=500))
        assert compared() == whole > 3
