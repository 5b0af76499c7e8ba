"""One set of candles, written in the many ways that people have them, must always read the same."""

import gzip
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random
from zoneinfo import ZoneInfo

import pytest

from app.candles.reader import Options, read_candle_file
from app.candles.reader.candle_file import spelled
from app.rules.records import Candle
from app.system.errors import BadInput

FIRST = datetime(2025, 2, 11, 20, tzinfo=UTC)
HEADER = "time,open,high,low,close,volume"
MESES = "ene feb mar abr may jun jul ago sep oct nov dic".split()  # noqa: SIM905


def make(count=60, first=FIRST, minutes=60):
    random, close, candles = Random(1), Decimal("9500.25"), {}
    for index in range(count):
        opened, close = close, close + Decimal(random.randint(-9000, 9000)) / 100
        high, low = max(opened, close) + Decimal("12.5"), min(opened, close) - Decimal("7.75")
        volume = Decimal(random.randint(1, 10**6)) / 10**4
        candles[first + timedelta(minutes=minutes * index)] = Candle(opened, high, low, close, volume)
    return candles


CANDLES = make()


def text(header=HEADER, time=lambda t: f"{t:%Y-%m-%dT%H:%M:%SZ}", number=str, sep=",", order="ohlcv", candles=CANDLES):
    fields = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}
    rows = [sep.join([time(t), *(number(getattr(c, fields[key])) for key in order)]) for t, c in candles.items()]
    return "\n".join([header.replace(",", sep), *rows] if header else rows) + "\n"


def lines(change):
    return "\n".join(change(text().splitlines()))


def unix(scale=1, shift=0):
    return lambda t: str(int(t.timestamp()) * scale + shift)


def spanish(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return buffer.getvalue()


ARRAYS = [[int(t.timestamp()), *map(float, (c.open, c.high, c.low, c.close, c.volume))] for t, c in CANDLES.items()]
NAMES = HEADER.split(",")
OBJECTS = [dict(zip(NAMES, row, strict=True)) for row in ARRAYS]
HOUR = timedelta(hours=1)

FORMS = {
    "plain": text(),
    "titles": 'Bitcoin, hourly\n"Prices: open, high, low and close"\nExported 2025-03-01\n\n' + text(),
    "a spreadsheet's hint": "sep=;\n" + text(sep=";"),
    "three header rows": "Price,Close,High,Low,Open,Volume\nTicker,X,X,X,X,X\n" + text("Datetime,,,,,", order="chlov"),
    "no header": text(""),
    "no header, low first": text("", unix(), order="lhocv"),
    "no header, close first": text("", order="chlov"),
    "numbered headings": text("0,1,2,3,4,5", unix(1000)),
    "an index column": lines(lambda rows: [f"{at - 1 if at else ''},{row}" for at, row in enumerate(rows)]),
    "any order": text("time,volume,close,low,open,high", order="vcloh"),
    "spanish": text("Fecha,Último,Apertura,Máximo,Mínimo,Vol.", order="cohlv"),
    "angle brackets": text("<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>", lambda t: f"{t:%Y%m%d,%H%M%S}"),
    "an adjusted close": lines(lambda rows: [row + (",7" if at else ",Adj Close") for at, row in enumerate(rows)]),
    "newest first": lines(lambda rows: [rows[0], *rows[:0:-1]]),
    "shuffled": lines(lambda rows: [rows[0], *Random(2).sample(rows[1:], len(rows) - 1)]),
    "milliseconds": text(time=unix(1000)),
    "microseconds": text(time=unix(10**6)),
    "nanoseconds": text(time=unix(10**9)),
    "units that change": text(time=lambda t: unix(1000 if t.day < 13 else 10**6)(t)),
    "seconds with thousands": text("", lambda t: f'"{int(t.timestamp()):,}"'),
    "json from a chat": f"```json\n// hourly\n{json.dumps(ARRAYS)}\n```\n",
    "seconds as floats": text(time=lambda t: str(t.timestamp())),
    "a spreadsheet's days": text(time=lambda t: f"{t.timestamp() / 86400 + 25569:.5f}"),
    "date and time apart": text("date," + HEADER, lambda t: f"{t:%Y.%m.%d,%H:%M}"),
    "date and hour apart": text("fecha,hora,open,high,low,close,volume", lambda t: f"{t:%d/%m/%Y},{t.hour}"),
    "an offset": text(time=lambda t: t.astimezone(ZoneInfo("America/Bogota")).isoformat(" ")),
    "GMT with an offset": text(time=lambda t: f"{t + HOUR:%d.%m.%Y %H:%M:%S}.000 GMT+0100"),
    "a zone in the heading": text("Time (UTC+1),open,high,low,close,volume", lambda t: f"{t + HOUR:%Y-%m-%d %H:%M}"),
    "twelve hours": text(time=lambda t: f"{t.month}/{t.day}/{t:%y %I:%M %p}"),
    "month names": text(time=lambda t: f'"{t:%a, %b %d, %Y %H:%M}"'),
    "spanish months": text(time=lambda t: f"{t.day}-{MESES[t.month - 1]}-{t:%Y %I:%M} {'ap'[t.hour > 11]}. m."),
    "closing times, so headed": text("Close time,open,high,low,close,volume", lambda t: unix()(t + HOUR)),
    "closing instants": text(time=unix(1000, 3_599_999)),
    "the closing time first": text("end,start" + HEADER[4:], lambda t: f"{unix()(t + HOUR)},{unix()(t)}"),
    "both times, no header": text("", lambda t: f"{unix()(t + HOUR)},{unix()(t)}"),
    "decimal commas": text(sep=";", number=lambda n: str(n).replace(".", ",")),
    "spanish thousands and euros": text(sep=";", number=lambda n: spanish(n) + "\xa0€").encode("cp1252"),
    "quoted thousands and dollars": text(number=lambda n: f'"${n:,}"'),
    "spaces for thousands": text(sep="\t", number=lambda n: f"{n:,}".replace(",", " ")),
    "exponents": text(number=lambda n: f"{n:E}"),
    "some exponents": text(number=lambda n: f"{n:e}" if n < 20 else str(n)),
    "spaces": text(sep="  "),
    "bars and padding": text(sep=" | "),
    "each line quoted whole": lines(lambda rows: [f'"{row}"' for row in rows]),
    "utf-16": text(sep="\t").encode("utf-16"),
    "utf-16 with no mark": text().encode("utf-16-le"),
    "windows": ("\ufeff" + text().replace("\n", "\r\n")).encode(),
    "old mac": text().replace("\n", "\r"),
    "blank rows": text().replace("\n", "\n\n,,,,,\n"),
    "trailing separators": text().replace("\n", ",,\n"),
    "a footer": text() + "Total,,,,,4711\nSource: somewhere\n",
    "a row with no prices": text() + "2025-03-01T00:00:00Z,null,null,null,null,null\n",
    "pasted together": lines(lambda rows: [*rows[:40], "\ufeff" + rows[0], *rows[25:]]),
    "json arrays": json.dumps(ARRAYS),
    "json objects, wrapped": json.dumps({"ok": True, "error": [], "result": {"candles": OBJECTS, "last": 1}}, indent=2),
    "json lines": "\n".join(map(json.dumps, OBJECTS)),
    "json pages": "\n".join(json.dumps(ARRAYS[at : at + 20]) for at in (0, 20, 40)),
    "json with brackets inside": json.dumps([row | {"tags": [[1], {"note": "}, ],"}, 2]} for row in OBJECTS]),
    "json columns": json.dumps({"s": "ok"} | {name[0]: [row[name] for row in OBJECTS] for name in NAMES}),
    "json by column and time": json.dumps({name: {row["time"]: row[name] for row in OBJECTS} for name in NAMES[1:]}),
    "json by column, each in its own order": json.dumps(
        {name: {row["time"]: row[name] for row in Random(name).sample(OBJECTS, 60)} for name in NAMES[1:]}
    ),
    "json by time": json.dumps(
        {"series": {spelled(row[0]): dict(zip(NAMES[1:], row[1:], strict=True)) for row in ARRAYS}}
    ),
    "json split": json.dumps({"columns": NAMES[1:], "index": [r[0] for r in ARRAYS], "data": [r[1:] for r in ARRAYS]}),
    "gzip": gzip.compress(text().encode()),
    "zip of two months": zipped(
        a_csv=lines(lambda rows: rows[:30]), b_json=json.dumps(ARRAYS[20:]), README_txt="hello"
    ),
}


@pytest.fixture
def read(tmp_path):
    def call(content, **options):
        (tmp_path / "candles").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_candle_file(tmp_path / "candles", Options(**options))

    return call


def by_seconds(candles):
    return {int(time.timestamp()): candle for time, candle in candles.items()}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_the_same(read, form):
    file = read(FORMS[form])
    assert (file.series(), file.interval) == (by_seconds(CANDLES), 3600)


def test_no_volume_is_none(read):
    assert {candle.volume for candle in read(text(HEADER[:-7], order="ohlc")).series().values()} == {0}


def test_the_volume_in_coins_is_preferred_to_that_in_dollars(read):
    rows = [
        f"{spelled(t.timestamp())},{c.open},{c.high},{c.low},{c.close},{c.volume * c.close},{c.volume}"
        for t, c in CANDLES.items()
    ]
    assert read("\n".join([HEADER + ",volume_btc", *rows])).series() == by_seconds(CANDLES)


def test_a_time_with_no_zone_is_utc_and_the_reader_says_so(read):
    assert read(text()).notes == ()
    (note,) = read(text(time=lambda t: f"{t:%Y-%m-%d %H:%M}")).notes
    assert "UTC" in note
    assert "--timezone" in note


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_comes_twice_when_the_clocks_go_back(read, step):
    madrid, candles = ZoneInfo("Europe/Madrid"), make(first=datetime(2025, 10, 25, tzinfo=UTC))
    content = text(time=lambda t: f"{t.astimezone(madrid):%Y-%m-%d %H:%M}", candles=dict(list(candles.items())[::step]))
    assert read(content, zone=madrid).series() == by_seconds(candles)
    with pytest.raises(BadInput, match="--timezone"):
        read(content)


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_day_and_month_are_told_apart_by_the_holes_or_else_asked_for(read, pattern):
    def content(count):
        return text(time=lambda t: t.strftime(pattern), candles=make(count, datetime(2025, 2, 3, tzinfo=UTC)))

    expected = int(datetime(2025, 2, 3, tzinfo=UTC).timestamp())
    assert read(content(30)).times[0] == expected
    with pytest.raises(BadInput, match="--day-first"):
        read(content(20))
    assert read(content(20), day_first=pattern.startswith("%d")).times[0] == expected


def test_open_and_close_that_nothing_tells_apart_are_asked_for(read):
    content = text("", candles=make(1))
    with pytest.raises(BadInput, match="--columns"):
        read(content)
    columns = Options.parse(None, "time, close,high,low,open", None, None).columns
    assert read(content, columns=columns).candle(0).close == CANDLES[FIRST].open


def test_a_mark_that_could_be_either_is_asked_for(read):
    content = "time;open;high;low;close\n2025-01-01;1,200;1,300;1,100;1,250"
    with pytest.raises(BadInput, match="--decimal"):
        read(content)
    assert (read(content, decimal=",").candle(0).open, read(content, decimal=".").candle(0).open) == (
        Decimal("1.2"),
        1200,
    )


def edited(number, change):
    return lines(lambda rows: [change(row) if at == number else row for at, row in enumerate(rows, 1)])


REFUSED = {
    "a conflict": (text() + "2025-02-11T22:00:00Z,1,1,1,1,1", "line 4 and line 62 give different candles"),
    "a zero": (edited(9, lambda row: row[:21] + "0,1,0,1,1"), "line 9: a price is zero"),
    "a negative": (edited(9, lambda row: row[:21] + "1,1,-1,1,1"), "line 9: a price is zero or less"),
    "a high just under": (edited(9, lambda row: row[:21] + "1,1,1.00000000000000000001,1,1"), "line 9: the high"),
    "a word": (edited(9, lambda row: row[:21] + "1,abc,1,1,1"), "line 9: the high, 'abc', is not a number"),
    "a damaged first row": (edited(2, lambda row: row[:21] + "x,y,z,1,1"), "line 2: the open"),
    "a damaged first time": (edited(2, lambda row: "soon" + row[20:]), "line 2: 'soon' is not a time"),
    "a comma in a time": (text(sep=";").replace("11T22:00:00Z", "11T22:00,30Z"), "line 4: .* is not a time"),
    "no such day": (edited(30, lambda row: "2025-02-30" + row[10:]), "line 30"),
    "one decimal comma": (edited(9, lambda row: row[:21] + '"1,5",2,1,2,1'), "line 9: .* no decimal point"),
    "thousands not quoted": (
        edited(9, lambda row: row[:21] + "9,500.5,9,600.5,9,400.5,9,500.5,1"),
        "line 9: it has 10 cells",
    ),
    "a last row cut short": (text().rsplit(",", 1)[0][:-4], "line 61"),
    "out of step": (edited(9, lambda row: row.replace(":00:00", ":07:00")), "line 9, at .* is out of step"),
    "two lengths": (
        text() + text("", candles=make(90, FIRST + 60 * HOUR, 5)),
        "5-minute candles, and from line 2 1-hour",
    ),
    "pasted in another order": (text() + text("time,close,high,low,open,volume"), "line 62: this heading"),
    "low headed as open": (text(order="lhocv"), "headings are wrong.*--columns"),
    "close headed as open": (text(order="chlov"), "swapped.*--columns"),
    "several coins": (
        lines(lambda rows: [row + ("," + "AB"[at > 9] if at else ",symbol") for at, row in enumerate(rows)]),
        "several coins",
    ),
    "a zone in words": ("Times are in EST\n" + text(time=lambda t: f"{t:%Y-%m-%d %H:%M}"), "EST.*--timezone"),
    "rounded by a spreadsheet": (text(time=lambda t: f"{t.timestamp() * 1000:.5E}"), "rounded its times"),
    "closes alone": (text("time,close", order="c"), "no row holds a time and four prices"),
    "empty": ("", "it is empty"),
    "a header alone": (HEADER, "no row holds"),
    "a web page": ("<!DOCTYPE html><title>429</title>", "web page"),
    "json cut short": (json.dumps(ARRAYS)[:-30], "not valid JSON"),
    "deep json": ("[" * 100_000, "JSON"),
    "json columns of two lengths": (
        json.dumps({name: [row[name] for row in OBJECTS[name == "low" :]] for name in NAMES}),
        "not all of one length",
    ),
    "json with an index too short": (
        json.dumps({"columns": NAMES[1:], "index": [r[0] for r in ARRAYS[1:]], "data": [r[1:] for r in ARRAYS]}),
        "not all of one length",
    ),
    "an error in json": ('{"message": "NotFound"}', "no list of candles"),
    "gzip cut short": (gzip.compress(text().encode())[:-200], "cut short"),
    "a workbook": (zipped(**{"xl/workbook_xml": ""}), "Save it as CSV"),
    "an endless line": ("7" * 3_000_000, "line 1: it is over 20,000 characters"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_trusted_is_refused_with_its_cause(read, case):
    content, message = REFUSED[case]
    with pytest.raises(BadInput, match=message):
        read(content)


def test_finer_candles_are_summed_into_whole_hours(read):
    fine = make(30, FIRST - timedelta(minutes=10), minutes=5)
    parts = list(fine.values())[2:14]
    del fine[FIRST + timedelta(minutes=90)]
    file = read(text(candles=fine))
    hourly = file.hourly(file.hours())
    assert list(map(spelled, hourly)) == ["2025-02-11T20:00:00Z", "2025-02-11T21:00:00Z"]
    assert next(iter(hourly.values())) == Candle(
        parts[0].open,
        max(c.high for c in parts),
        min(c.low for c in parts),
        parts[-1].close,
        sum(c.volume for c in parts),
    )
    assert [(spelled(gap.first), gap.missing) for gap in file.gaps()] == [("2025-02-11T21:30:00Z", 1)]


@pytest.mark.parametrize(
    ("minutes", "first", "why"), [(1440, FIRST, "1-day candles can't be split"), (60, FIRST + HOUR / 2, "whole hours")]
)
def test_other_candles_can_be_checked_but_not_played(read, minutes, first, why):
    file = read(text(candles=make(40, first, minutes)))
    assert (len(file.times), file.interval) == (40, minutes * 60)
    with pytest.raises(BadInput, match=why):
        file.hours()


def test_the_reference_files_read_as_expected(shared):
    for name, expected in json.loads((shared / "candle-files" / "expected.json").read_text()).items():
        file = read_candle_file(shared / "candle-files" / name)
        assert (len(file.times), file.interval) == (expected["rows"], expected["interval_seconds"]), name
        for end, index in (("first", 0), ("last", -1)):
            prices = {key: float(getattr(file.candle(index), key)) for key in ("open", "high", "low", "close")}
            assert {"time": spelled(file.times[index]), **prices} == expected[end], name
        assert not expected.get("ambiguous") or any("--" in note for note in file.notes), name
