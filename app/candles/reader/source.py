"""A file as numbered rows of text, whatever its packing, its encoding and its separator."""

import codecs
import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

from app.candles.reader.json_rows import json_rows
from app.candles.reader.numbers import looks_numeric
from app.candles.reader.options import Unreadable
from app.candles.reader.tables import ARROW_MARKS, Row, arrow_rows, sheets
from app.system.files import text_in

MAX_BYTES = 2 << 30  # unpacked. Ten years of one-minute candles are from 0.3 to 0.8 GB
MAX_ROWS = 10_000_000  # 19 years of one-minute candles
MAX_LINE_CHARACTERS = 20_000
MAX_COLUMNS = 200
MAX_MEMBERS = 5000
_SPARE_ROWS = 2 * MAX_MEMBERS  # for headings, and whatever else is no candle
_BLOCK = 1 << 20
_TOO_LARGE = f"it is over the limit of {MAX_BYTES >> 30} GB, unpacked. Split it by year"
_SEPARATORS = (",", ";", "\t", "|", " ")
# After any comment lines, or the fence that a chat puts round it.
_JSON_START = re.compile(r'\s*+(?:(?://|#|```).*+\s*+){0,20}(?=\{\s*["}]|\[\s*(?:[\[{\]]|[\d"].*,))')
_JSON_LABEL = re.compile(
    rb'"(?i:symbol|ticker|pair|coin|market|instrument(?:_name)?|product_id)"\s*:\s*"([^"]{1,40})"'
    rb'|"([A-Z0-9/:_-]{3,40})"\s*:\s*[\[{]'
)
_NOT_TEXT = (
    b"\xd0\xcf\x11\xe0",
    b"%PDF",
    b"\x89PNG",
    b"\x89HDF",
    b"SQLite",
    b"Rar!",
    b"7z\xbc",
    b"BZh",
    b"PAR1",
    b"ARROW1",
)


@dataclass(frozen=True)
class Source:
    member: str | None  # its name inside a zip or a workbook
    unit: str  # what a row's number counts: "line", "record" or "row"
    separator: str
    rows: Iterator[Row]
    labels: tuple[str, ...] = ()  # what JSON says around its candles that may be their symbol


def sources(path: Path) -> Iterator[Source]:
    """One for each file in a zip or sheet in a workbook, or the one. Read each before asking for the next."""
    if not path.is_file():
        raise Unreadable("it is a folder, not a file" if path.is_dir() else "there is no such file")
    if path.stat().st_size > MAX_BYTES:
        raise Unreadable(_TOO_LARGE)
    with path.open("rb") as file:
        if (mark := file.peek(4)[:4]) in ARROW_MARKS:
            yield Source(None, "row", ",", arrow_rows(file, mark, MAX_ROWS))
        elif mark == b"PK\x03\x04" and _is_workbook(file):
            yield from (Source(title, "row", ",", rows) for title, rows in sheets(file, MAX_COLUMNS))
        else:
            _check_length(path)
            yield from (text_source(*each) for each in _unpacked(path))


def _is_workbook(file: IO[bytes]) -> bool:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise Unreadable(_TOO_LARGE)
        return any(name.startswith("xl/") for name in archive.namelist())


def _check_length(path: Path) -> None:
    """Counting takes a twentieth of the time that reading does, so a file that is too long is refused first."""
    count = 0
    for file, _ in _unpacked(path):
        blocks = _blocks(file)
        first = next(blocks)
        marks, what = ("[{", "lists and objects") if _JSON_START.match(first) else ("\n", "lines")
        for block in chain([first], blocks):
            count += sum(map(block.count, marks))
            if count > MAX_ROWS + _SPARE_ROWS:
                raise Unreadable(f"it is over the limit of {MAX_ROWS:,} {what}. Split it by year")


def _unpacked(path: Path) -> Iterator[tuple[IO[bytes], str | None]]:
    with path.open("rb") as file:
        magic = file.read(4)
        file.seek(0)
        if magic.startswith(b"\x1f\x8b"):
            _check_gzip_size(file)
            with gzip.open(file) as unpacked:
                yield unpacked, None  # type: ignore[misc]
        elif magic in (b"PK\x03\x04", b"PK\x05\x06"):
            yield from _zip_members(file)
        else:
            yield file, None


UNPACKING_ERRORS = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError)


def _check_gzip_size(file: IO[bytes]) -> None:
    # Its last four bytes give the size, modulo 4 GB. A file that lies is stopped as it is read.
    packed = file.seek(0, io.SEEK_END)
    file.seek(max(packed - 4, 0))
    if MAX_BYTES < int.from_bytes(file.read(4), "little") <= 1100 * packed:
        raise Unreadable(f"{_TOO_LARGE}, or it was cut short")
    file.seek(0)


def _zip_members(file: IO[bytes]) -> Iterator[tuple[IO[bytes], str]]:
    with zipfile.ZipFile(file) as archive:
        if "content.xml" in archive.namelist():
            raise Unreadable("it is an OpenDocument spreadsheet. Save it as CSV or xlsx")
        wanted = re.compile(r"(?!__MACOSX/)(.*/)?(?!\.|readme|licen[cs]e)[^/]*\.(csv|tsv|txt|jsonl?)", re.IGNORECASE)
        members = [member for member in archive.infolist() if wanted.fullmatch(member.filename)]
        if not 0 < len(members) <= MAX_MEMBERS:
            raise Unreadable(f"a zip must hold from 1 to {MAX_MEMBERS} files that end in .csv, .tsv, .txt or .json")
        if any(member.flag_bits & 1 for member in members):
            raise Unreadable("the zip has a password. Unpack it first")
        for member in members:
            with archive.open(member) as unpacked:
                yield unpacked, member.filename


def _encoding(head: bytes) -> str:
    if len(head) == _BLOCK:  # end it between two characters: at an even place, before an ASCII byte
        head = head[: next((at for at in range(_BLOCK - 2, 0, -2) if head[at] < 0x80), 0)]
    return text_in(head).encoding


def _blocks(file: IO[bytes]) -> Iterator[str]:
    block = file.read(_BLOCK)
    if block.startswith(_NOT_TEXT):
        raise Unreadable(
            "it is not text. Save it as CSV, JSON, xlsx, Feather or Parquet, with no zip around the last three"
        )
    decoder = codecs.getincrementaldecoder(_encoding(block))("replace")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    total = 0
    while block:
        total += len(block)
        if total > MAX_BYTES:
            raise Unreadable(_TOO_LARGE)
        # Files that were pasted together bring a byte-order mark each, and old editors end one with Ctrl-Z.
        text = decoder.decode(block).replace("\ufeff", "").replace("\x1a", "")
        # Single NULs are what UTF-16 leaves when it has lost its mark. A run of them is damage, and stays visible.
        yield newlines.decode(text.replace("\0\0", "\ufffd").replace("\0", ""))
        block = file.read(_BLOCK)
    yield newlines.decode(decoder.decode(b"", final=True), final=True)


def _lines(blocks: Iterator[str]) -> Iterator[list[str]]:
    rest, count = "", 0
    for block in blocks:
        lines = (rest + block).split("\n")
        if max(map(len, lines)) > MAX_LINE_CHARACTERS:
            number = count + next(at for at, line in enumerate(lines, 1) if len(line) > MAX_LINE_CHARACTERS)
            raise Unreadable(f"it is over {MAX_LINE_CHARACTERS:,} characters long, so it is no candle", number)
        rest = lines.pop()
        count += len(lines)
        yield lines
    yield [rest]


def text_source(file: IO[bytes], member: str | None = None) -> Source:
    blocks = _blocks(file)
    first = next(blocks)
    if start := _JSON_START.match(first):
        text = bytearray()
        for block in chain([first[start.end() :]], blocks):
            text += block.encode()
        tail = text[-_BLOCK:]
        text[-_BLOCK:] = tail.rstrip().removesuffix(b"```")
        labels = (b"".join(found).decode(errors="replace") for found in _JSON_LABEL.findall(text[:2000] + text[-2000:]))
        return Source(member, "record", ",", json_rows(text), tuple(labels))
    if re.match(r"\s*<(!doctype|html|\?xml)", first, re.IGNORECASE):
        raise Unreadable("it is a web page, not candles. The download may have failed")
    lines = chain.from_iterable(_lines(chain([first], blocks)))
    head = list(islice(lines, 500))
    sample = [line for line in head if line.strip()][:60]
    # csv.Sniffer is misled by titles and by decimal commas.
    separator = max(_SEPARATORS, key=lambda candidate: _numbers_found(sample, candidate))
    return Source(member, "line", separator, _split(chain(head, lines), separator))


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in line.split()]
    if '"' not in line:
        return line.split(separator)
    # The csv module gets a line at a time, so that one stray quote can't swallow the rows after it.
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    # A spreadsheet that opened the file with the wrong separator saves each line as one quoted cell.
    return _cells(cells[0], separator) if len(cells) == 1 and separator in cells[0] and cells[0] != line else cells


def _numbers_found(lines: list[str], separator: str) -> int:
    """How many lines this separator splits into four numbers or more, and into cells that hold no other separator."""
    score = 0
    for line in lines:
        cells = _cells(line, separator)[:MAX_COLUMNS]
        if sum(map(looks_numeric, cells)) >= 4:
            score += 1 + (not any(mark in cell.strip() for cell in cells for mark in ";\t|"))
    return score


def _split(lines: Iterator[str], separator: str) -> Iterator[Row]:
    blank = f' \t"\xa0{separator}'
    return (
        (number, _cells(line, separator) if separator == " " or '"' in line else line.split(separator))
        for number, line in enumerate(lines, 1)
        if line.strip(blank)
    )
