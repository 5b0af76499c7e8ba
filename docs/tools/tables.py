"""Writes each measured table into its page, between `<!-- measured: NAME -->` and `<!-- end -->`.

A table is `docs/measured/NAME.csv`, except the grade's, which ships with the league.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from app.evidence import published
from docs.tools import DOCS

_MARKED = re.compile(r"(?ms)^(<!-- measured: ([\w-]+) -->\n).*?^(<!-- end -->)$")


def as_markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"

    return line(headings) + "|---" * len(headings) + "|\n" + "".join(map(line, rows))


def measured(name: str) -> list[list[str]]:
    """Its headings, and then its rows."""
    if name == "grade":
        return _grade()
    with (DOCS / "measured" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _grade() -> list[list[str]]:
    outcomes = ["graduates", "strong", "weak"]
    rows = [["planted machine", "seasons", *outcomes]]
    for kind in published.error_rates().kinds:
        rates = (kind.rates[outcome] for outcome in outcomes)
        cells = (f"{100 * each.probability:.1f} [{100 * each.low:.1f}, {100 * each.high:.1f}]" for each in rates)
        rows.append([kind.description, f"{kind.machine_seasons:,}", *cells])
    return rows


def with_tables(text: str) -> str:
    def filled(marked: re.Match[str]) -> str:
        headings, *rows = measured(marked[2])
        return f"{marked[1]}\n{as_markdown(headings, rows)}\n{marked[3]}"

    return _MARKED.sub(filled, text)


def outdated() -> dict[Path, str]:
    """Each page whose tables are behind their data, as it should be."""
    texts = {page: page.read_text("utf-8") for page in sorted(DOCS.rglob("*.md"))}
    return {page: current for page, text in texts.items() if (current := with_tables(text)) != text}


if __name__ == "__main__":
    for page, text in outdated().items():
        page.write_text(text, "utf-8")
        print(f"Wrote {page.relative_to(DOCS.parent)}")
