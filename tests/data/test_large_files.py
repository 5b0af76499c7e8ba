"""What only a large file meets: the limits, and being read in pieces. `benchmarks.candles` has real sizes."""

import gzip
import json

import pytest

from app.candles import library
from app.candles.reader import json_rows, read_candle_file, rows, source
from app.system.errors import BadInput
from tests.data.test_reader import ARRAYS, CANDLES, FIRST, FORMS, HOUR, by_seconds, make, text, zipped


def saved(folder, content):
    (folder / "candles").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "candles"


def test_a_file_of_too_many_bytes_is_refused_before_it_is_read(tmp_path, monkeypatch):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 2 GB"):
        read_candle_file(tmp_path / "huge")
    monkeypatch.setattr(source, "MAX_BYTES", 100_000)
    for packed in (zipped(a_csv="\n" * 200_000), gzip.compress(b"\n" * 200_000), gzip.compress(b"\n" * 90_000) * 3):
        with pytest.raises(BadInput, match="limit of 2 GB"):
            read_candle_file(saved(tmp_path, packed))


def test_a_file_of_too_many_rows_is_refused_before_any_is_read(tmp_path):
    damaged, half = text() + "soon,1,1,1,1,1\n", "\n" * (source.MAX_ROWS // 2 + 10_000)
    for content, what in [
        (gzip.compress((damaged + half * 2).encode(), 1), "lines"),
        (zipped(a_csv=damaged + half, b_csv=half), "lines"),
        (json.dumps(ARRAYS)[:-1] + ",[]" * len(half) * 2, "lists and objects"),
    ]:
        with pytest.raises(BadInput, match=f"limit of 10,000,000 {what}"):
            read_candle_file(saved(tmp_path, content))


def test_an_import_never_leaves_a_file_too_large_to_read(tmp_path, monkeypatch):
    monkeypatch.setattr(library, "MAX_ROWS", 60)
    out = tmp_path / "out"
    assert list(library.import_file(read_candle_file(saved(tmp_path, text())), "BTC-USD", out).values()) == [60]
    more = read_candle_file(saved(tmp_path, text(candles=make(2, FIRST + 60 * HOUR))))
    with pytest.raises(BadInput, match="limit of 60 candles"):
        library.import_file(more, "BTC-USD", out)
    assert [read_candle_file(path).series() for path in out.glob("*.csv")] == [by_seconds(CANDLES)]


@pytest.mark.parametrize("piece", [1, 50, 333])
def test_json_reads_the_same_wherever_it_is_cut(tmp_path, monkeypatch, piece):
    monkeypatch.setattr(json_rows, "_PIECE", piece)
    for form in (name for name in FORMS if name.startswith("json")):
        assert read_candle_file(saved(tmp_path, FORMS[form])).series() == by_seconds(CANDLES), form


@pytest.mark.parametrize(
    "form",
    ["seconds as floats", "date and time apart", "twelve hours", "decimal commas", "some exponents", "json arrays"],
)
def test_usual_forms_are_read_a_column_at_a_time(tmp_path, monkeypatch, form):
    monkeypatch.delattr(rows, "_read_row")
    assert read_candle_file(saved(tmp_path, FORMS[form])).series() == by_seconds(CANDLES)
