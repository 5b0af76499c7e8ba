"""The comparison as CSV for a spreadsheet, and in words for Markdown and the terminal."""

import re
from collections.abc import Callable
from decimal import Decimal

from app.reports.comparison.table import ComparedMachine, Comparison
from app.reports.labels import MODE_LABELS
from app.reports.sheets import Cell, sheet
from app.system.text import printable

_FIGURES = (
    *("value", "profit", "fees", "model_calls", "model_cost", "unreadable_share", "closed_trades"),
    *("median_hours_held", "mean_trade_size", "turnover", "agreement"),
)
HABITS = (
    "Unreadable is the share of the model's hourly replies that could not be read. "
    "Held is the median time of a closed trade, and size the mean spent on a trade. "
    "Turnover is all that was bought and sold, over the stake. "
    "Agreement is how often its guardians and the others' were both in Bitcoin or both in cash, desk by desk."
)


def as_csv(table: Comparison) -> bytes:
    def cells(machine: ComparedMachine) -> list[Cell]:
        model, figures = machine.model, (getattr(machine, name) for name in _FIGURES)
        return [
            *(machine.rank, machine.name, model.name if model else None, model.provider if model else None),
            *(None if figure is None else Decimal(str(figure)) for figure in figures),  # numbers, even with a minus
            *(table.season, table.mode, " ".join(table.labels)),
        ]

    header = ",".join(("rank", "machine", "model", "provider", *_FIGURES, "season", "mode", "labels"))
    return sheet(header, map(cells, table.machines))


def heading(table: Comparison) -> str:
    played = "final" if table.closed else f"after {table.hours:,} h"
    return f"Season {table.season}, {played}. {MODE_LABELS[table.mode]}."


def _shown(style: str, value: object) -> str:
    return "-" if value is None else style.format(value)


def _model_cost(machine: ComparedMachine) -> str:
    if machine.model_cost is None:
        return "unknown"
    cost = Decimal(machine.model_cost)
    return f"${cost:,.{4 if 0 < cost < 0.1 else 2}f}" if machine.model_calls else "-"


COLUMNS: dict[str, Callable[[ComparedMachine], str]] = {
    "Machine": lambda machine: machine.name,
    "Model": lambda machine: printable(machine.model.name) if machine.model else "none",
    "Value": lambda machine: f"${machine.value}",
    "Profit": lambda machine: f"{Decimal(machine.profit):+}",
    "Fees": lambda machine: f"${machine.fees}",
    "Model cost": _model_cost,
    "Unreadable": lambda machine: _shown("{:.1%}", machine.unreadable_share),
    "Trades": lambda machine: str(machine.closed_trades),
    "Held": lambda machine: _shown("{:g} h", machine.median_hours_held),
    "Size": lambda machine: _shown("${}", machine.mean_trade_size),
    "Turnover": lambda machine: f"{machine.turnover:.1f}x",
    "Agreement": lambda machine: _shown("{:.0%}", machine.agreement),
}


def remarks(table: Comparison) -> list[str]:
    return [*table.labels, f"Plain Bitcoin: ${table.benchmark}.", HABITS, table.notice]


def as_markdown(table: Comparison) -> bytes:
    rows = [list(COLUMNS), ["---", "---", *["---:"] * (len(COLUMNS) - 2)]]
    rows += [[_as_text(write(machine)) for write in COLUMNS.values()] for machine in table.machines]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return ("\n\n".join([heading(table), grid, *remarks(table)]) + "\n").encode()


def _as_text(cell: str) -> str:
    """So that a name can't end its cell, or become markup or a link."""
    return re.sub(r"[\\`*_\[\]<>|&~@]|:(?=//)|(?<=www)\.", r"\\\g<0>", cell)
