"""`league data`, and the folders that it writes for `--data`."""

import gzip
from datetime import timedelta

import pytest
from msgspec import structs

from app.candles.folder import load_folder
from app.candles.library import Download, import_file
from app.candles.reader import read_candle_file
from app.rules.book import DAY, HOUR, STANDARD
from app.system.clock import HandClock
from app.system.errors import BadInput
from app.venues.base import VenueError
from app.venues.coinbase.public import CoinbaseVenue
from tests.data.test_reader import CANDLES, FIRST, FORMS, HEADER, by_seconds, make, text
from tests.support.commands import assert_refused, league, league_json
from tests.support.fake_coinbase import FakeCoinbase, Response
from tests.support.seasons import BTC, START, wild_market


def names_in(folder):
    """But for the empty file by which writers take turns."""
    return {path.name for path in folder.iterdir()} - {".lock"}


def hourly(folder):
    return load_folder(folder, None, STANDARD).hourly


def test_check_prints_the_fixed_shape(tmp_path):
    holed = {time: candle for time, candle in CANDLES.items() if time != FIRST + HOUR}
    (tmp_path / "a.csv").write_text(text(candles=holed))
    printed = league_json("data", "check", tmp_path / "a.csv")
    assert (printed["rows"], printed["interval_seconds"]) == (59, 3600)
    assert (printed["first"]["time"], printed["first"]["open"]) == ("2025-02-11T20:00:00Z", "9500.25")
    assert printed["gaps"] == [{"first": "2025-02-11T21:00:00Z", "last": "2025-02-11T21:00:00Z", "missing": 1}]
    assert_refused(league("data", "check", tmp_path / "a.csv", "--timezone", "Mars/Olympus"), "--timezone")
    assert_refused(league("data", "check", tmp_path / "none.csv"), "none.csv", "no such file")


def test_import_merges_and_never_overwrites_unasked(tmp_path):
    out, download = tmp_path / "data", tmp_path / "Kraken XBTUSD_60.csv"
    for part in (slice(30, None), slice(40)):
        download.write_text(text(candles=dict(list(CANDLES.items())[part]), sep=";"))
        assert league("data", "import", download, "--out", out).returncode == 0
    assert hourly(out) == {BTC: by_seconds(CANDLES)}

    other = make(24, FIRST, minutes=5)
    download.write_text(text(candles=other))
    assert_refused(league("data", "import", download, "--out", out), "2025-02-11T20:00:00Z", "--replace")
    assert (hourly(out), names_in(out)) == ({BTC: by_seconds(CANDLES)}, {"BTC-USD-1h.csv"})
    assert league("data", "import", download, "--out", out, "--replace").returncode == 0
    quote = load_folder(out, None, STANDARD).quote(FIRST, BTC, STANDARD)
    assert (quote.source, quote.bid + quote.ask) == ("candle", 2 * other[FIRST + timedelta(minutes=10)].open)


def test_a_candle_is_the_same_however_many_zeros_it_ends_in(tmp_path):
    for figures in ("100.0,100.50,0.000000010,100,0.000", "1e2,100.5,1e-8,100.00,0"):
        rows = [f"2025-01-01T0{hour}:00:00Z,{figures}" for hour in (0, 1)]
        (tmp_path / "a.csv").write_text("\n".join([HEADER, *rows]))
        import_file(read_candle_file(tmp_path / "a.csv"), BTC, tmp_path)
        written = (tmp_path / "BTC-USD-1h.csv").read_text().splitlines()
        assert written[1:] == [f"2025-01-01T0{hour}:00:00Z,100,100.5,0.00000001,100,0" for hour in (0, 1)]


def test_a_data_folder_takes_any_form_and_finer_candles_alone(tmp_path):
    (tmp_path / "btc_usd-1h.json.gz").write_bytes(gzip.compress(FORMS["json arrays"].encode()))
    (tmp_path / "ETH-USD-5m.csv").write_text(text(candles=make(24, minutes=5)))
    assert hourly(tmp_path) == {BTC: by_seconds(CANDLES)}
    assert len(load_folder(tmp_path, ["btc", "eth"], STANDARD).hourly["ETH-USD"]) == 2


@pytest.mark.parametrize("name", ["BTC-USD-1d.csv", "BTC-USD-1h.csv"])
def test_daily_candles_are_not_played_under_any_name(tmp_path, name):
    (tmp_path / name).write_text(text(candles=make(minutes=1440)))
    with pytest.raises(BadInput, match="can't be split into hours"):
        hourly(tmp_path)


def test_closing_times_are_given_away_by_the_finer_file(tmp_path):
    fine = make(12 * 20, minutes=5)
    (tmp_path / "BTC-USD-5m.csv").write_text(text(candles=fine))
    (tmp_path / "BTC-USD-1h.csv").write_text(text(candles={t + HOUR: c for t, c in fine.items() if t.minute == 0}))
    with pytest.raises(BadInput, match="60 minutes apart"):
        hourly(tmp_path)


class TestFetch:
    @pytest.fixture
    def fake(self):
        with FakeCoinbase(wild_market(1, 45, holes=0.01), HandClock(START + 40 * DAY + HOUR / 2)) as venue:
            yield venue

    def closed(self, fake, coin=BTC):
        first, now = START.timestamp(), fake.clock.now().timestamp()
        return {time: candle for time, candle in fake.market.hourly[coin].items() if first <= time <= now - 3600}

    def test_it_pages_through_closed_candles_and_later_brings_them_up_to_date(self, fake, tmp_path):
        for _ in range(2):
            done = league(
                "data",
                "fetch",
                "--start",
                "2025-01-01",
                "--coins",
                "btc,shib",
                "--out",
                tmp_path,
                LEAGUE_VENUE_URL=fake.url,
            )
            assert (done.returncode, "Pages" in done.stderr) == (0, True), done.stderr
            assert hourly(tmp_path) == {coin: self.closed(fake, coin) for coin in (BTC, "SHIB-USD")}
            fake.clock.sleep(7200)
        assert len(names_in(tmp_path)) == 2

    def test_it_goes_on_from_where_it_stopped(self, fake, tmp_path):
        def download():
            return Download(tmp_path, BTC, 3600, START, fake.clock.now())

        venue = CoinbaseVenue(fake.url, rate_limit=False)
        fake.misbehave("candles", Response(b"", 503), times=8, when=lambda: len(fake.requests) > 2)
        with pytest.raises(VenueError):
            download().run(venue, fake.clock, lambda: None)
        with next(tmp_path.iterdir()).open("a") as side:
            side.write("2025-01-26T00:00:00Z,1,1,1,1,1\n2025-01-26T01:0")  # as a kill in mid-page leaves it
        assert len(download().pages) == 2
        download().run(venue, fake.clock, lambda: None)
        assert hourly(tmp_path) == {BTC: self.closed(fake)}

    @pytest.mark.parametrize(("seconds", "name"), [(300, "FIVE_MINUTE"), (60, "ONE_MINUTE")])
    def test_finer_candles_with_a_hole(self, fake, tmp_path, monkeypatch, seconds, name):
        made = by_seconds(make(86_400 // seconds, START, seconds // 60))
        del made[min(made) + 7 * seconds]

        def answer(request):
            first, last = int(request.query["start"]), int(request.query["end"])
            assert request.query["granularity"] == name and last - first < 350 * seconds
            held = {time: structs.asdict(candle) for time, candle in made.items() if first <= time <= last}
            rows = [{"start": time} | figures for time, figures in held.items()]
            return Response({"candles": [{key: str(value) for key, value in row.items()} for row in rows[::-1]]})

        monkeypatch.setattr(fake, "answer", answer)
        for added in (len(made), 0):
            download = Download(tmp_path, BTC, seconds, START, START + DAY)
            assert download.run(CoinbaseVenue(fake.url, rate_limit=False), fake.clock, lambda: None) == added
            assert read_candle_file(download.path).series() == made
        assert len(download.pages) == 1

    def test_dates_with_no_candles_write_no_file_and_say_so(self, fake, tmp_path):
        dates = "--start", "2020-01-01", "--end", "2020-01-02"
        done = league("data", "fetch", *dates, "--coins", "BTC", "--out", tmp_path, LEAGUE_VENUE_URL=fake.url)
        assert ("was not written" in done.stdout, list(tmp_path.iterdir())) == (True, [])

    def test_an_unknown_coin_and_a_venue_that_is_down_are_named(self, fake, tmp_path):
        fetch = "data", "fetch", "--start", "2025-01-01", "--out", tmp_path / "out"
        assert_refused(league(*fetch, "--coins", "NOPE", LEAGUE_VENUE_URL=fake.url), "NOPE-USD")
        assert_refused(league(*fetch), "Check the network")
        assert not (tmp_path / "out").exists()
