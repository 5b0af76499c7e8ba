"""An experiment's report: one page that needs no network, its figures and tables as files, and the result as JSON."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from app import __version__
from app.experiment import sentences
from app.experiment.design import Design
from app.experiment.figures import figures
from app.experiment.folder import PAGE, RESULT, STUDY, write_folder
from app.experiment.leaderboard import Leaderboard, Row
from app.experiment.tables import Table, tables
from app.reports.comparison.files import as_markdown_text
from app.reports.labels import NOTICE
from app.reports.pretty import pretty_json
from app.reports.sheets import sheet

FORMAT = 1


@dataclass
class Report:
    design: Design
    board: Leaderboard

    @cached_property
    def findings(self) -> list[str]:
        return sentences.findings(self.design, self.board)

    @cached_property
    def tables(self) -> list[Table]:
        return tables(self.design, self.board)

    @property
    def title(self) -> str:
        return "Which model trades best?" if self.design.models else "Which machine trades best?"

    @property
    def document(self) -> dict[str, object]:
        design, board = self.design, self.board
        return {
            "study": STUDY,
            "format": FORMAT,
            "release": __version__,
            "title": self.title,
            "findings": self.findings,
            "entrants": list(map(_entrant, board.rows)),
            "pairs": board.pairs,
            "entrant_spread": board.entrant_spread,
            "predictions": board.predictions,
            "windows": [window.start for window in design.windows],
            "days": design.request.days,
            "runs": design.request.runs,
            "fee": design.request.fee,
            "memory": sentences.memory(design),
            "methods": sentences.methods(design, board),
            "command": sentences.command(design),
            "notice": NOTICE,
        }

    def html(self) -> str:
        pages = Environment(loader=PackageLoader("app", "experiment"), autoescape=True, undefined=StrictUndefined)
        return pages.get_template("report.html").render(
            self.document,
            figures={figure.name: figure for figure in figures(self.board, self.design.request.days)},
            tables={table.name: table for table in self.tables},
        )

    def write(self, out: Path) -> Path:
        """Gives its page."""
        document = self.document
        prose = [f"# {self.title}", *map(as_markdown_text, [*self.findings, *sentences.memory(self.design)])]
        prose += [
            "## Methods",
            as_markdown_text(str(document["methods"])),
            f"```sh\n{document['command']}\n```",
            NOTICE,
        ]
        files = {RESULT: pretty_json(document), PAGE: self.html().encode(), "summary.md": _paragraphs(prose)}
        for figure in figures(self.board, self.design.request.days):
            files |= {f"{figure.name}.svg": figure.svg().encode(), f"{figure.name}.png": figure.png()}
        for table in self.tables:
            files |= {f"{table.name}.md": _markdown(table), f"{table.name}.csv": sheet(table.columns, table.values)}
        write_folder(out, files)
        return out / PAGE


def _entrant(row: Row) -> dict[str, object]:
    names = {"after_fees": "return", "before_fees": "return_before_fees"}
    return {names.get(name, name): value for name, value in asdict(row).items()}


def _markdown(table: Table) -> bytes:
    lines = [[*map(as_markdown_text, table.headings)], ["---", *["---:"] * (len(table.headings) - 1)]]
    lines += [[*map(as_markdown_text, row)] for row in table.rows]
    return _paragraphs([as_markdown_text(table.title), "\n".join(f"| {' | '.join(line)} |" for line in lines)])


def _paragraphs(paragraphs: list[str]) -> bytes:
    return ("\n\n".join(paragraphs) + "\n").encode()
