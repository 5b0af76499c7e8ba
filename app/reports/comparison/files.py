"""The comparison as CSV for a spreadsheet, and in words for Markdown and the terminal."""

import re
from collections.abc import Callable
from decimal import Decimal

from app.reports.comparison.gaps import MoneyGap, Verdict
from app.reports.comparison.table import ComparedMachine, Comparison
from app.reports.labels import MODE_LABELS
from app.reports.sheets import Cell, sheet
from app.system.text import printable

_FIGURES = (
    *("value", "profit", "fees", "model_calls", "model_cost", "unreadable_share", "closed_trades"),
    *("median_hours_held", "mean_trade_size", "turnover", "agreement"),
)
_LATER_FIGURES = ("failed_share", "model_cost_at_least", "every_hours")  # last, so that no column has moved
GAP_SENTENCES: dict[Verdict, str] = {
    "level": "%(ahead)s and %(behind)s are level.",
    "too_early": "%(ahead)s is %(gap)s ahead of %(behind)s, but that is too few days to tell it from luck.",
    "could_be_luck": "%(ahead)s is %(gap)s ahead of %(behind)s, which could be luck.",
    "beyond_luck": "%(ahead)s is %(gap)s ahead of %(behind)s, more than luck would usually give.",
}
HABITS = (
    "No answer is the share of the hours in which the model was asked, and every call failed. "
    "Unreadable is the share of the model's hourly replies that could not be read. "
    "Held is the median time of a closed trade, and size the mean spent on a trade. "
    "Traded is all that was bought and sold, over the stake. "
    "Agreement is how often its guardians and the others' were both in Bitcoin or both in cash, desk by desk."
)


def as_csv(table: Comparison) -> bytes:
    def cells(machine: ComparedMachine) -> list[Cell]:
        model = machine.model
        return [
            *(machine.rank, machine.name, model.name if model else None, model.provider if model else None),
            *_numbers(machine, _FIGURES),
            *(table.season, table.mode, " ".join(table.labels)),
            *_numbers(machine, _LATER_FIGURES),
        ]

    header = ",".join(("rank", "machine", "model", "provider", *_FIGURES, "season", "mode", "labels", *_LATER_FIGURES))
    return sheet(header, map(cells, table.machines))


def _numbers(machine: ComparedMachine, names: tuple[str, ...]) -> list[Cell]:
    """Not as text, which would be escaped if it began with a minus."""
    figures = (getattr(machine, name) for name in names)
    return [None if figure is None else Decimal(str(figure)) for figure in figures]


def heading(table: Comparison) -> str:
    played = "final" if table.closed else f"after {table.hours:,} h"
    return f"Season {table.season}, {played}. {MODE_LABELS[table.mode]}."


def _shown(style: str, value: object) -> str:
    return "-" if value is None else style.format(value)


def _model_cost(machine: ComparedMachine) -> str:
    cost = Decimal(machine.model_cost_at_least)
    written = f"${cost:,.{4 if 0 < cost < 0.1 else 2}f}"
    if machine.model_cost is None:
        return f"at least {written}" if cost else "unknown"
    return written if machine.model_calls else "-"


def _model(machine: ComparedMachine) -> str:
    pace = f", every {machine.every_hours} h" if machine.every_hours > 1 else ""
    return (printable(machine.model.name) if machine.model else "none") + pace


def _gap(gap: MoneyGap) -> str:
    interval = "" if gap.low is None or gap.verdict == "level" else f" (95% interval: {gap.low} to {gap.high})"
    return (GAP_SENTENCES[gap.verdict] % (vars(gap) | {"gap": f"${gap.gap}"})).removesuffix(".") + f"{interval}."


COLUMNS: dict[str, Callable[[ComparedMachine], str]] = {
    "Machine": lambda machine: machine.name,
    "Model": _model,
    "Value": lambda machine: f"${machine.value}",
    "Profit": lambda machine: f"{Decimal(machine.profit):+}",
    "Fees": lambda machine: f"${machine.fees}",
    "Model cost": _model_cost,
    "No answer": lambda machine: _shown("{:.1%}", machine.failed_share),
    "Unreadable": lambda machine: _shown("{:.1%}", machine.unreadable_share),
    "Trades": lambda machine: str(machine.closed_trades) if machine.mean_trade_size else "never traded",
    "Held": lambda machine: _shown("{:g} h", machine.median_hours_held),
    "Size": lambda machine: _shown("${}", machine.mean_trade_size),
    "Traded": lambda machine: f"{machine.turnover:.1f}x",
    "Agreement": lambda machine: _shown("{:.0%}", machine.agreement),
}


def remarks(table: Comparison) -> list[str]:
    gaps = map(_gap, table.neighbours())
    return [*table.labels, f"Plain Bitcoin: ${table.benchmark}. Cash: ${table.cash}.", *gaps, HABITS, table.notice]


def as_markdown(table: Comparison) -> bytes:
    rows = [list(COLUMNS), ["---", "---", *["---:"] * (len(COLUMNS) - 2)]]
    rows += [[as_markdown_text(write(machine)) for write in COLUMNS.values()] for machine in table.machines]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return ("\n\n".join([heading(table), grid, *map(as_markdown_text, remarks(table))]) + "\n").encode()


def as_markdown_text(cell: str) -> str:
    """So that a name can't end its cell, or become markup or a link."""
    return re.sub(r"[\\`*_\[\]<>|&~@]|:(?=//)|(?<=www)\.", r"\\\g<0>", cell)
