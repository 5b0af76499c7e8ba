"""Files whose later rows are not as their first ones are."""

from datetime import UTC, datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest

from app.candles.reader import Options, read_candle_file
from app.system.errors import BadInput

FIRST = 1_735_689_600


def candles(count, price=90_000, step=3600):
    """Each time, its prices as text, and its volume in coins and in dollars."""
    random = Random(count)
    for at in range(count):
        opened, price = price, price * random.lognormvariate(0, 0.002)
        prices = f"{opened:.6g},{max(opened, price) * 1.001:.6g},{min(opened, price) / 1.001:.6g},{price:.6g}"
        coins = round(random.uniform(1e4, 1e7) / price, 2)
        yield FIRST + at * step, prices, coins, round(coins * price, 2)


def read(tmp_path, heading, lines, **options):
    (tmp_path / "a.csv").write_text("\n".join([heading, *lines]))
    return read_candle_file(tmp_path / "a.csv", Options(**options))


@pytest.mark.parametrize("price", [90_000, 2.5, 0.08])
@pytest.mark.parametrize(
    ("count", "swapped"),
    [(300, range(30)), (300, range(270, 300)), (300, range(300)), (300, range(0, 300, 7)), (5300, range(5200, 5300))],
)
def test_volumes_in_each_others_columns_are_judged_row_by_row(tmp_path, price, count, swapped):
    rows = list(candles(count, price))
    lines = [
        f"{time},{prices},{dollars},{coins}" if at in swapped else f"{time},{prices},{coins},{dollars}"
        for at, (time, prices, coins, dollars) in enumerate(rows)
    ]
    for order in (lines, lines[::-1]):
        file = read(tmp_path, "unix,open,high,low,close,Volume BTC,Volume USD", order)
        assert [float(candle.volume) for candle in file.series().values()] == [row[2] for row in rows]
        assert [note.startswith(f"{len(swapped)} of its rows have their volumes") for note in file.notes] == [True]


def test_a_row_that_does_not_show_which_volume_is_which_follows_its_neighbours(tmp_path):
    lines = [f"{time},{prices},{dollars},{coins}" for time, prices, coins, dollars in candles(40)]
    lines[20] = lines[20].rsplit(",", 2)[0] + ",31.5,0.00"
    assert read(tmp_path, "unix,open,high,low,close,Volume BTC,Volume USD", lines).candle(20).volume == 0


def test_a_lone_volume_that_is_too_large_for_coins_is_warned_of_in_any_row(tmp_path):
    lines = [f"{time},{prices},{3e7 if time == FIRST + 3600 else coins}" for time, prices, coins, _ in candles(40)]
    (note,) = read(tmp_path, "unix,open,high,low,close,volume", lines).notes
    assert "seem to be in dollars" in note and note.endswith("line 3.")


ROUNDINGS = {
    "milliseconds": lambda time: f"{time * 1000:.5E}",
    "seconds": lambda time: f"{time:.2E}",
    "saved again as a number": lambda time: f"{float(f'{time:.5E}'):.0f}",
}


def dated(time, zone=UTC):
    return f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M}"


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize(("count", "intact", "step"), [(60, 0, 3600), (240, 110, 3600), (5200, 5100, 60)])
def test_rounded_unix_times_give_way_to_the_dates_or_are_named(tmp_path, rounding, count, intact, step):
    rows = [
        (time if at < intact else ROUNDINGS[rounding](time), dated(time), prices)
        for at, (time, prices, *_) in enumerate(candles(count, step=step))
    ]
    file = read(tmp_path, "unix,date,open,high,low,close", (f"{unix},{date},{prices}" for unix, date, prices in rows))
    assert list(file.times) == list(range(FIRST, FIRST + count * step, step))
    with pytest.raises(BadInput, match="a spreadsheet has rounded its times"):
        read(tmp_path, "unix,open,high,low,close", (f"{unix},{prices}" for unix, _, prices in rows))


def test_local_dates_do_not_stand_in_for_rounded_times_until_their_zone_is_named(tmp_path):
    zone, heading = ZoneInfo("America/New_York"), "unix,date,open,high,low,close"
    lines = [
        f"{time if time < FIRST + 120 * 3600 else f'{time:.5E}'},{dated(time, zone)},{prices}"
        for time, prices, *_ in candles(240)
    ]
    with pytest.raises(BadInput, match=r"-5 hours from the others.*--timezone"):
        read(tmp_path, heading, lines)
    assert read(tmp_path, heading, lines, zone=zone).times[0] == FIRST


def test_exact_times_with_an_exponent_are_not_taken_for_rounded(tmp_path):
    lines = [f"{time:.7e},{prices}" for time, prices, *_ in candles(60)]
    assert read(tmp_path, "unix,open,high,low,close", lines).times[-1] == FIRST + 59 * 3600


def test_downloads_that_overlap_and_differ_are_counted_and_their_lines_named(tmp_path):
    rows = list(candles(72))
    lines = [f"{time},{prices},{coins}" for time, prices, coins, _ in rows[:50]]
    lines += [f"{time},{prices},{coins + 1}" for time, prices, coins, _ in rows[20:]]
    with pytest.raises(BadInput, match=r"30 rows repeat.*overlap.*from line 22 to line 51, or .* line 52 to line 81"):
        read(tmp_path, "unix,open,high,low,close,volume", lines)
