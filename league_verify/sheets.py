"""An export's spreadsheets, compared row by row with what the ledger gives."""

import csv
from collections.abc import Iterator

from league_verify.accounts import Season, Trade
from league_verify.amounts import money
from league_verify.encoding import Entry
from league_verify.faults import Fault, shown
from league_verify.limits import MEGABYTE
from league_verify.sources import Files

_COLUMNS = {
    "fills.csv": "machine,time,robot,coin,side,price,quantity,fee,cash_change,seq,mode,reason",
    "trades.csv": "machine,robot,coin,opened,closed,spent,returned,fees,result,first_seq,last_seq,mode,reason",
    "readings.csv": "hour,machine,value,benchmark,seq,mode",
}


class Sheets:
    """A sheet's fault is held back until `finish`, because a fault in the ledger matters more. A site has no sheets."""

    def __init__(self, files: Files | None, mode: str) -> None:
        self._mode = mode
        self._fault: Fault | None = None
        self._rows = {name: _sheet_rows(files, name) for name in _COLUMNS} if files else {}
        for name in self._rows:
            self._expect(name, None, _COLUMNS[name].split(","))

    def reading(self, entry: Entry, season: Season) -> None:
        for machine in season.machines:
            row = [entry["hour"], machine.name, money(machine.value), entry["benchmark"], str(entry["seq"]), self._mode]
            self._expect("readings.csv", entry["seq"], row)

    def fill(self, entry: Entry, side: str, time: str, reason: str) -> None:
        change = "-" + entry["amount"] if side == "buy" else entry["amount"]
        row = [entry["machine"], time, entry["robot"], entry["coin"], side, entry["price"], entry["quantity"]]
        row += [entry["fee"], change, str(entry["seq"]), self._mode, _text_cell(reason)]
        self._expect("fills.csv", entry["seq"], row)

    def trade(self, entry: Entry, trade: Trade, closed: str) -> None:
        row = [entry["machine"], entry["robot"], entry["coin"], trade.opened, closed]
        row += [money(trade.spent), money(trade.returned), money(trade.fees), entry["result"]]
        row += [str(trade.first_seq), str(entry["seq"]), self._mode, _text_cell(trade.reason)]
        self._expect("trades.csv", entry["seq"], row)

    def finish(self) -> None:
        for name in self._rows:
            self._expect(name, None, None)
        if self._fault:
            raise self._fault

    def _expect(self, name: str, seq: int | None, due: list[str] | None) -> None:
        if self._fault or not self._rows:
            return
        try:
            row = next(self._rows[name], None)
        except Fault as fault:
            self._fault = fault
            return
        if row == due:
            return
        if row is None or due is None:
            problem = "a row is missing" if row is None else "there is a row that the ledger does not have"
        elif len(row) != len(due):
            problem = f"a row has {len(row)} cells, not {len(due)}"
        else:
            column, found, right = next(
                cells for cells in zip(_COLUMNS[name].split(","), row, due, strict=True) if cells[1] != cells[2]
            )
            problem = f"{column} is {shown(found)}, but should be {shown(right)}"
        self._fault = Fault("sheet", seq, f"in {name}, {problem}")


def _sheet_rows(files: Files, name: str) -> Iterator[list[str]]:
    row_bytes = 0

    def lines() -> Iterator[str]:
        nonlocal row_bytes
        for number, line in enumerate(files.lines(name, MEGABYTE)):
            if (row_bytes := row_bytes + len(line)) > MEGABYTE:
                raise Fault("limit", None, f"a row of {name} is longer than {MEGABYTE:,} bytes")
            yield line.decode("utf-8" if number else "utf-8-sig")

    try:
        for row in csv.reader(lines(), strict=True):
            row_bytes = 0
            yield row
    except (csv.Error, UnicodeDecodeError):
        raise Fault("sheet", None, f"{name} is not CSV in UTF-8") from None


def _text_cell(text: str) -> str:
    """Written so that no spreadsheet takes it for a formula."""
    text = text.replace("\x00", "\ufffd")
    risky = text.startswith(("\t", "\r", "\n", "'")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if risky else text
