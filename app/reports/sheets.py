"""A season as spreadsheets, from which a person can add up a machine's result."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal

from app.reports.trades import closed_trades, side_of, time_of, total
from app.rules.entries import Entry, Fill, Reading, SeasonOpen, WriteOff
from app.rules.money import plain
from app.system.clock import iso

Cell = str | int | Decimal | datetime | None


def as_text(text: str) -> str:
    """Behind an apostrophe if a spreadsheet could take it for a formula, or if it starts with one already."""
    text = text.replace("\0", "\ufffd")
    return f"'{text}" if text.startswith(("\t", "\r", "\n", "'")) or text.lstrip().startswith(tuple("=+-@")) else text


def _cell(value: Cell) -> object:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, datetime):
        return iso(value)
    return plain(value) if isinstance(value, Decimal) else value


def sheet_lines(header: str, rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    yield f"{header}\r\n".encode()
    text = io.StringIO()
    # Every cell is quoted, so that a program which splits at semicolons can't cut a reason into a formula.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    for row in rows:
        writer.writerow([_cell(value) for value in row])
        yield text.getvalue().encode()
        text.seek(0)
        text.truncate()


def sheet(header: str, rows: Iterable[Sequence[Cell]]) -> bytes:
    return b"".join(sheet_lines(header, rows))


def fills_lines(opening: SeasonOpen, entries: Iterable[Entry]) -> Iterator[bytes]:
    return sheet_lines(
        "machine,time,robot,coin,side,price,quantity,fee,cash_change,seq,mode,reason",
        (
            (
                *(fill.machine, time_of(fill), fill.robot, fill.coin, side_of(fill)),
                *(fill.price, fill.quantity, fill.fee),
                fill.amount.copy_negate() if side_of(fill) == "buy" else fill.amount,
                *(fill.seq, opening.mode, fill.reason if isinstance(fill, Fill) else None),
            )
            for fill in entries
            if isinstance(fill, Fill | WriteOff)
        ),
    )


def trades_lines(opening: SeasonOpen, entries: Iterable[Entry]) -> Iterator[bytes]:
    return sheet_lines(
        "machine,robot,coin,opened,closed,spent,returned,fees,result,first_seq,last_seq,mode,reason",
        (
            (
                *(trade.opening.machine, trade.opening.robot, trade.opening.coin, trade.opening.time, trade.closed_at),
                *(trade.spent, trade.returned, trade.fees, trade.result),
                *(trade.opening.seq, trade.fills[-1].seq, opening.mode, trade.opening.reason),
            )
            for trade in closed_trades(entries)
        ),
    )


def readings_lines(opening: SeasonOpen, entries: Iterable[Entry]) -> Iterator[bytes]:
    return sheet_lines(
        "hour,machine,value,benchmark,seq,mode",
        (
            (reading.hour, machine, total(robots.values()), reading.benchmark, reading.seq, opening.mode)
            for reading in entries
            if isinstance(reading, Reading)
            for machine, robots in sorted(reading.values.items())
        ),
    )
