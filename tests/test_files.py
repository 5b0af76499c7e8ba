import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.candles.reader import read_candle_file, source
from app.system.files import decode_text, durable_file

SHORT = ["A=5", "LEAGUE_NAME=ÁÉÍ", "numpy==1.3.1 # l'été", "é", "# coding: latin-1\nAuthor=Iñaki", ""]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", SHORT)
def test_short_and_accented_text_reads_as_it_was_typed(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_windows_signs_and_any_other_bytes_have_a_reading():
    assert decode_text("“5 €” – ok".encode("cp1252")) == "“5 €” – ok"
    assert decode_text(b"a\x81") == "a\x81"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_unicode_is_never_guessed_at(text):
    assert {decode_text(text.encode(encoding)) for encoding in ("utf-8", "utf-8-sig", "utf-16")} == {text}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("block", range(100, 140, 2))
def test_a_block_may_end_inside_a_character(tmp_path, monkeypatch, encoding, block):
    monkeypatch.setattr(source, "_BLOCK", block)
    rows = [f"2025-01-01 {hour:02}:00;10 €;12 €;9 €;11 €" for hour in range(9)]
    (tmp_path / "a.csv").write_text("\r\n".join(["Fecha;Apertura;Máximo;Mínimo;Cierre", *rows]), encoding)
    assert [figures for _, figures in read_candle_file(tmp_path / "a.csv").rows()] == ["10,12,9,11,0"] * 9


def test_a_file_that_fails_half_way_leaves_the_old_one_and_no_draft(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(ZeroDivisionError), durable_file(tmp_path / "a") as file:
        file.write(b"new")
        raise ZeroDivisionError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}
