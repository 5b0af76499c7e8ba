"""Files and folders as traders' own tools leave them."""

import json
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

import league_lab
from app.candles.folder import load_folder
from app.candles.reader import Options, read_candle_file, source
from app.rules.book import STANDARD
from app.system.errors import BadInput
from tests.data.test_reader import ARRAYS, CANDLES, NAMES, by_seconds, text, zipped
from tests.support.commands import assert_refused, league

EXPECTED = by_seconds(CANDLES)
BITCOIN = pd.DataFrame(ARRAYS, columns=NAMES).assign(time=lambda f: pd.to_datetime(f.time, unit="s", utc=True))
INDEXED = BITCOIN.set_index("time")
ETHER = (INDEXED / 4).round(4)
BOTH = {"ETH-USD": ETHER, "BTC-USD": INDEXED}


def read(tmp_path, content, **options):
    (tmp_path / "a").write_text(content)
    return read_candle_file(tmp_path / "a", Options(**options))


def workbook(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"note": ["Downloaded in March"]}).to_excel(book, sheet_name="About")
        INDEXED.tz_localize(None).to_excel(book, sheet_name="Prices", startrow=2)


TABLES = {
    "freqtrade's feather": lambda path: BITCOIN.rename(columns={"time": "date"}).to_feather(path, compression="lz4"),
    "parquet with an index": INDEXED.to_parquet,
    "parquet in a zone": INDEXED.tz_convert("Asia/Kolkata").to_parquet,
    "parquet in row groups": lambda path: BITCOIN.assign(tags=[[1]] * 60).to_parquet(path, row_group_size=7),
    "parquet in single precision": INDEXED.astype({"open": "float32"}).to_parquet,
    "a workbook": workbook,
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_reads_as_its_text_would_and_is_refused_when_cut_short(tmp_path, form):
    TABLES[form](path := tmp_path / "a.xlsx")  # the bytes decide, not the name
    assert read_candle_file(path).series() == EXPECTED
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(BadInput, match="cut short"):
        read_candle_file(path)


def test_a_table_past_the_limit_is_refused_from_its_count(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_ROWS", 59)
    BITCOIN.to_parquet(tmp_path / "a")
    with pytest.raises(BadInput, match="limit of 59 rows"):
        read_candle_file(tmp_path / "a")


MIDDLE, WORTH = (BITCOIN.high + BITCOIN.low) / 2, BITCOIN.volume * BITCOIN.close
PRICES, VOLUME = BITCOIN.drop(columns="volume"), BITCOIN.volume
SHARE = (3 + BITCOIN.index % 5) / 10
UNNAMED = {"header": False, "index": False}
EXTRAS = {
    "an average price, unnamed": PRICES.assign(a=MIDDLE, v=VOLUME, n=9).to_csv(**UNNAMED),
    "dollars first, unnamed": PRICES.assign(d=WORTH, v=VOLUME).to_csv(**UNNAMED),
    "both, unnamed": PRICES.assign(a=MIDDLE, d=WORTH, v=VOLUME).to_csv(**UNNAMED),
    "contracts of 0.01 coins, unnamed": PRICES.assign(c=VOLUME * 100, v=VOLUME, d=WORTH, ok=1).to_csv(**UNNAMED),
    "contracts of 1,000 coins, unnamed": PRICES.assign(c=VOLUME / 1000, v=VOLUME, d=WORTH).to_csv(**UNNAMED),
    "contracts of $100, unnamed": PRICES.assign(c=WORTH / 100, v=VOLUME, d=WORTH, ok=1).to_csv(**UNNAMED),
    "contracts of $10 and no dollars, unnamed": PRICES.assign(c=WORTH / 10, v=VOLUME, n=9).to_csv(**UNNAMED),
    "the buyers' part in both, unnamed": PRICES.assign(v=VOLUME, b=VOLUME * SHARE, d=WORTH * SHARE).to_csv(**UNNAMED),
    "dollars as the volume, coins as the amount": PRICES.assign(volume=WORTH, amount=VOLUME).to_csv(),
    "a volume-weighted price": PRICES.assign(volume_weighted_price=MIDDLE, vol=VOLUME).to_csv(),
    "a volume's average": PRICES.assign(volume_sma=5.5, volume_20=7.5, volume=VOLUME).to_csv(),
    "a volatility": PRICES.assign(vol=0.004, **{"Volume BTC": VOLUME}).to_csv(),
    "the buyers' part": PRICES.assign(buy_volume=VOLUME / 2, total_volume=VOLUME).to_csv(),
    "contracts, coins and dollars": PRICES.assign(vol=VOLUME * 100, volCcy=VOLUME, volCcyQuote=WORTH).to_csv(),
    "another coin's beside it": INDEXED.join(ETHER.add_suffix("_eth")).to_csv(),
    "other opens and closes": BITCOIN.assign(midPriceOpen=MIDDLE, close_20=MIDDLE, lastSize=4, last=MIDDLE).to_csv(),
    "a second set of prices": INDEXED.join(ETHER.add_prefix("ha_")).to_csv(),
    "a footer under the symbols": INDEXED.assign(symbol="X").reset_index().set_index("symbol").to_csv() + "Source: a",
}


@pytest.mark.parametrize("form", EXTRAS)
def test_other_columns_are_not_taken_for_the_prices_or_the_volume(tmp_path, form):
    assert read(tmp_path, EXTRAS[form]).series() == EXPECTED


def test_contracts_headed_as_the_volume_are_named_in_a_warning(tmp_path):
    file = read(tmp_path, PRICES.assign(volume=WORTH / 100, quote_volume=VOLUME).to_csv())
    assert "'volume' seems to count contracts" in file.notes[0]


IN_DOLLARS = "Volume USD|quote_volume|volumeto|Quote asset volume|Volume ($)|Volume_(Currency)|volCcyQuote|notional"


@pytest.mark.parametrize("heading", [*IN_DOLLARS.split("|"), "turnover"])
def test_a_volume_in_dollars_alone_is_turned_into_coins(tmp_path, heading):
    file = read(tmp_path, PRICES.assign(**{heading: WORTH}).to_csv())
    assert [float(candle.volume) for candle in file.series().values()] == pytest.approx(list(VOLUME), abs=2e-8)
    assert "in dollars" in file.notes[0]


LONG = pd.concat(BOTH, names=["symbol"]).reset_index()
SEVERAL = {
    "one under the other": LONG.to_csv(index=False),
    "interleaved": LONG.sort_values("time").to_csv(index=False),
    "bare names": LONG.rename(columns={"symbol": "coin"}).replace({"ETH-USD": "eth", "BTC-USD": "btc"}).to_csv(),
    "no headings": LONG.replace({"ETH-USD": "ETHUSDT", "BTC-USD": "BTCUSDT"}).to_csv(header=False, index=False),
    "json": LONG.to_json(orient="records", date_format="iso"),
    "side by side": pd.concat(BOTH, axis=1).to_csv(),
    "as yfinance has them": pd.concat(BOTH, axis=1, names=["Ticker", "Price"])
    .swaplevel(axis=1)
    .sort_index(axis=1)
    .to_csv(),
    "prefixed": ETHER.add_prefix("eth_").join(INDEXED.add_prefix("btc_")).to_csv(),
    "stacked": pd.concat([pd.concat({coin: frame}, axis=1) for coin, frame in BOTH.items()]).to_csv(),
}


@pytest.mark.parametrize("form", SEVERAL)
def test_several_coins_are_asked_about_and_never_mixed(tmp_path, form):
    with pytest.raises(BadInput, match=r"several coins.*'BTC.*'ETH.*--coin"):
        read(tmp_path, SEVERAL[form])
    assert read(tmp_path, SEVERAL[form], coin="BTC-USD").series() == EXPECTED
    assert float(read(tmp_path, SEVERAL[form], coin="eth").candle(0).open) == ETHER.open.iloc[0]
    with pytest.raises(BadInput, match="None of them is SOL"):
        read(tmp_path, SEVERAL[form], coin="SOL")


def test_several_coins_under_merged_headings_or_in_a_zip(tmp_path):
    pd.concat(BOTH, axis=1).tz_localize(None).to_excel(tmp_path / "a.xlsx")
    (tmp_path / "a.zip").write_bytes(zipped(ETHUSD_csv=ETHER.to_csv(), XBTUSD_csv=text()))
    for name in ("a.xlsx", "a.zip"):
        assert read_candle_file(tmp_path / name, Options(coin="BTC")).series() == EXPECTED


def test_coins_that_nothing_names_are_not_blamed_on_an_unfinished_candle(tmp_path):
    with pytest.raises(BadInput, match="several coins"):
        read(tmp_path, LONG.drop(columns="symbol").to_csv(index=False))


def test_import_takes_the_coin_that_it_is_told(tmp_path):
    (tmp_path / "two.csv").write_text(SEVERAL["stacked"])
    command = "data", "import", tmp_path / "two.csv", "--out", tmp_path / "out"
    assert_refused(league(*command), "several coins", "--coin")
    assert league(*command, "--coin", "btc").returncode == 0
    assert load_folder(tmp_path / "out", None, STANDARD).hourly == {"BTC-USD": EXPECTED}


def test_a_run_of_candles_off_the_hour_becomes_a_hole(tmp_path):
    shifted = [[row[0] + 1694 * (20 <= at < 24), *row[1:]] for at, row in enumerate(ARRAYS)]
    file = read(tmp_path, json.dumps(shifted))
    assert [(gap.first, gap.missing) for gap in file.gaps()] == [(ARRAYS[20][0], 4)]
    assert "4 of its rows are out of step, and count as holes: the first is record 21." in file.notes


def test_a_freqtrade_folder_plays_and_says_what_it_assumed_and_left(tmp_path):
    (folder := tmp_path / "data" / "binance").mkdir(parents=True)
    left = ["BTC_USDT-1d.feather", "BTC_USDT_USDT-1h-mark.feather", "ETH_BTC-1h.feather", "SOL_USDT-5m.feather"]
    for name in ["BTC_USDT-1h.feather", "BNBUSDT-1h.feather", *left]:
        BITCOIN.to_feather(folder / name)
    for given in (folder, tmp_path):
        market = load_folder(given, None, STANDARD)
        assert market.hourly == {"BTC-USD": EXPECTED, "BNB-USD": EXPECTED}
        assert all(name in " ".join(market.notes) for name in left)
        assert sum("in USDT, which was taken for dollars" in note for note in market.notes) == 2


def test_monthly_files_are_joined_and_a_fault_names_its_own_file(tmp_path):
    for month, rows in (("01", BITCOIN[:30]), ("02", BITCOIN[30:])):
        (tmp_path / f"BTCUSDT-1h-2025-{month}.zip").write_bytes(zipped(a_csv=rows.to_csv(header=False, index=False)))
    assert load_folder(tmp_path, None, STANDARD).hourly == {"BTC-USD": EXPECTED}
    (tmp_path / "BTCUSDT-1h-2025-03.zip").write_bytes(b"PK\x03\x04")
    with pytest.raises(BadInput, match=r"2025-03\.zip is damaged"):
        load_folder(tmp_path, None, STANDARD)


@pytest.mark.parametrize("name", ["Coinbase_BTCUSD_1h.csv", "XBTUSD_60.csv", "btc-usdc.csv", "BTCUSDT-2025-01.csv"])
def test_other_names_play_alone_and_yield_to_a_plain_one(tmp_path, name):
    (tmp_path / name).write_text(text())
    assert load_folder(tmp_path, None, STANDARD).hourly == {"BTC-USD": EXPECTED}
    ETHER.to_csv(tmp_path / "BTC-USD-1h.csv")
    market = load_folder(tmp_path, None, STANDARD)
    assert (market.reach["BTC-USD"][0].name, name in market.notes[0]) == ("BTC-USD-1h.csv", True)


def test_the_reference_faults_are_mended(shared):
    folder = shared / "cases" / "candle-faults"
    for path in (*folder.glob("*.json"), folder / "stacked-two-coins.csv", folder / "BTCUSDT-1h-2018-02.csv"):
        first = read_candle_file(path, Options(coin="BTC")).candle(0)
        assert (str(first.open), str(first.volume)) == ("52258.82", "1154.86381"), path.name
    assert read_candle_file(folder / "bitmex-XBTUSD.json").times[0] == 1708470000
    with pytest.raises(BadInput, match="several coins or instruments"):
        read_candle_file(folder / "long-table-stock-code.csv")
    assert list(load_folder(folder / "mixed-names", None, STANDARD).hourly) == ["BTC-USD", "ETH-USD"]


HOUR = pd.Timedelta("1h")
NAIVE, NEW_YORK = INDEXED.tz_localize(None), INDEXED.tz_convert("America/New_York").tz_localize(None)
TIMES = {
    "utc beside local": NAIVE.rename_axis("time_utc").assign(time_local=NEW_YORK.index),
    "utc beside a plain heading": NEW_YORK.assign(timeUTC=NAIVE.index),
    "a signal's": INDEXED.assign(signal_time=INDEXED.index - HOUR),
    "the one before, with a zone": NAIVE.assign(prev_time=INDEXED.index - HOUR),
    "any other, beside no heading": INDEXED.rename_axis(None).assign(model_start=INDEXED.index - HOUR),
    "a qualified one with a zone": NEW_YORK.assign(exchange_ts=INDEXED.index),
    "an offset in the heading": NAIVE.shift(freq=2 * HOUR).rename_axis("time_utc+2"),
}


@pytest.mark.parametrize("form", TIMES)
def test_other_times_do_not_date_the_candles(tmp_path, form):
    file = read(tmp_path, TIMES[form].to_csv())
    assert file.series() == EXPECTED
    assert bool(file.notes) == (form.endswith(("with a zone", "in the heading")))


@pytest.mark.parametrize("heading", ["local_time", "localTime", "time_local", "datetime_est", "Time (et)", "ny_time"])
def test_a_heading_that_names_a_zone_in_any_spelling_asks_for_it(tmp_path, heading):
    with pytest.raises(BadInput, match="--timezone"):
        read(tmp_path, content := NEW_YORK.rename_axis(heading).to_csv())
    assert read(tmp_path, content, zone=ZoneInfo("America/New_York")).series() == EXPECTED


LATE = BITCOIN.assign(volume=VOLUME[40:])
LATE_VOLUMES = {
    "headed": LATE.to_csv(),
    "not headed": LATE.to_csv(header=False, index=False),
    "json": json.dumps([dict(zip(NAMES, row[: 5 + (at >= 40)], strict=False)) for at, row in enumerate(ARRAYS)]),
}


@pytest.mark.parametrize(("form", "head"), [*((form, 5000) for form in LATE_VOLUMES), ("headed", 20)])
def test_volumes_that_start_late_are_kept(tmp_path, monkeypatch, form, head):
    monkeypatch.setattr("app.candles.reader.rows._HEAD", head)
    file = read(tmp_path, LATE_VOLUMES[form])
    assert [float(candle.volume) for candle in file.series().values()] == list(LATE.volume.fillna(0))
    assert "40 of its rows have no volume" in file.notes[-1]


@pytest.mark.parametrize(("heading", "words"), [("buy_volume", "every volume is 0"), ("volume_24h", "was taken for")])
def test_a_doubtful_volume_is_told_of(tmp_path, heading, words):
    (note,) = read(tmp_path, PRICES.assign(**{heading: VOLUME}).to_csv()).notes
    assert heading in note and words in note


@pytest.mark.parametrize(("heading", "names"), [("name", ("BTC", "eth")), ("currency", ("Bitcoin", "Ethereum"))])
def test_a_column_of_coins_is_known_by_what_it_holds(tmp_path, heading, names):
    parts = (part.assign(**{heading: name}) for part, name in zip((INDEXED[:30], ETHER[30:]), names, strict=True))
    content = pd.concat(parts).assign(market="spot").to_csv()
    with pytest.raises(BadInput, match=r"several coins.*'BTC', 'ETH'"):
        read(tmp_path, content)
    assert list(read(tmp_path, content, coin="BTC").series()) == list(EXPECTED)[:30]


def test_prices_that_are_headed_as_the_wanted_coins_come_before_plain_ones(tmp_path):
    content = ETHER.join(INDEXED.add_suffix("_btc")).to_csv()
    file = read(tmp_path, content, coin="BTC")
    assert (file.series(), "headed BTC" in file.notes[0]) == (EXPECTED, True)
    assert float(read(tmp_path, content, coin="ETH").candle(0).open) == ETHER.open.iloc[0]
    slower = INDEXED.join(ETHER.add_prefix("btc_usdt_").add_suffix("_4h"))
    assert read(tmp_path, slower.to_csv(), coin="BTC").series() == EXPECTED


@pytest.mark.parametrize(("step", "line"), [(1, 32), (-1, 31)])
def test_a_leap_in_the_price_is_warned_of_with_its_line(tmp_path, step, line):
    (note,) = read(tmp_path, pd.concat([INDEXED[:30], ETHER[30:]])[::step].to_csv()).notes
    assert f"below the close before: the first is line {line}." in note


RECORDS = json.loads(BITCOIN.to_json(orient="records", date_format="iso"))
OTHER_COINS = [
    ("a.csv", INDEXED.assign(symbol="ETH").to_csv(), "ETH"),
    ("a.csv", INDEXED.add_prefix("eth_").to_csv(), "ETH"),
    ("ETH_1h.csv", text(), "ETH"),
    ("a.json", json.dumps({"ticker": "X:ETHUSD", "results": RECORDS}), "ETH-USD"),
    ("a.json", json.dumps({"bars": {"ETH/USD": RECORDS}}), "ETH-USD"),
    ("a.csv", INDEXED.assign(symbol="BTC/EUR").to_csv(), "BTC-EUR"),
    ("a.csv", INDEXED.assign(symbol="ETH/BTC").to_csv(), "ETH-BTC"),
    ("a.csv", INDEXED.assign(market="KRW-BTC").to_csv(), "BTC-KRW"),
    ("a.csv", pd.concat({"BTC-EUR": INDEXED}, axis=1).swaplevel(axis=1).to_csv(), "BTC-EUR"),
    ("ETHBTC-1h-2025-01.csv", text(), "ETH-BTC"),
    ("btc_eur.csv", INDEXED.assign(coin="BTC").to_csv(), "BTC-EUR"),
]


@pytest.mark.parametrize(("name", "content", "said"), OTHER_COINS, ids=range(len(OTHER_COINS)))
def test_another_coin_or_currency_is_taken_for_bitcoin_only_when_told(tmp_path, name, content, said):
    (path := tmp_path / name).write_text(content)
    assert read_candle_file(path).series() == EXPECTED  # it can still be checked
    with pytest.raises(BadInput, match=f"holds {said},"):
        league_lab.load(path)
    note = league_lab.load({"BTC": path}).files["BTC-USD"][0].notes[0]
    assert f"holds {said}," in note and "taken for BTC-USD all the same" in note


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("hourly_btc.csv", {"market": "spot", "fee_asset": "BNB"}),
        ("bitcoin_vs_eth.csv", {"instrument_id": 7}),
        ("bitcoin_usd.csv", {}),
        ("solution.csv", {"symbol": "BTC-PERPETUAL"}),
        ("a.csv", {"name": "Bitcoin", "currency": "USD"}),
    ],
)
def test_bitcoin_by_any_name_plays_with_no_note(tmp_path, name, columns):
    INDEXED.assign(**columns).to_csv(tmp_path / name)
    (file,) = league_lab.load(tmp_path / name).files["BTC-USD"]
    assert (file.series(), file.notes) == (EXPECTED, ())


def test_a_frame_says_what_it_assumed_of_its_coins():
    assert "holds AAPL" in league_lab.load(INDEXED.assign(ticker="AAPL")).files["BTC-USD"][0].notes[0]
    assert league_lab.load(ETHER.join(INDEXED.add_suffix("_btc"))).files["BTC-USD"][0].series() == EXPECTED
    candles = league_lab.load(pd.concat({"BTCUSD": INDEXED, "ETHBTC": ETHER}))
    assert (list(candles.files), "ETH-BTC" in candles.notes[0]) == (["BTC-USD"], True)
