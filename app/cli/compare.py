import sys
from typing import Annotated

import typer

from app.cli.common import HomeOption, JsonOption, SeasonOption, command, print_json, store_to_read
from app.cli.terminal import console, grid
from app.reports.comparison import files
from app.reports.comparison.table import Comparison, comparison
from app.reports.season_view import caught_up
from app.system.errors import BadInput

app = command()


@app.command()
def compare(
    home: HomeOption = None,
    season: SeasonOption = None,
    as_json: JsonOption = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print it as CSV, for a spreadsheet.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print it as a Markdown table.")] = False,
) -> None:
    """Compare the machines: each one's model, result, cost and habits."""
    if as_json + csv + markdown > 1:
        raise BadInput("Give only one of --json, --csv and --markdown.")
    with store_to_read(home) as store:
        number = store.choose_season(season)
        view = caught_up(store, number)
    if view is None:
        raise BadInput(f"Season {number} has published nothing yet. Try again after its first hour.")
    table = comparison(view)
    if as_json:
        print_json(table)
    elif csv or markdown:
        sys.stdout.buffer.write(files.as_csv(table) if csv else files.as_markdown(table))
    else:
        _print(table)


def _print(table: Comparison) -> None:
    """In three parts, since all the columns would not fit a terminal."""
    out = console()
    out.print(files.heading(table), style="bold")
    for part in (
        "Model, Model cost, No answer, Unreadable",
        "Value, Profit, Fees",
        "Trades, Held, Size, Traded, Agreement",
    ):
        headings = ["Machine", *part.split(", ")]
        out.print(grid(None, headings, ([files.COLUMNS[name](row) for name in headings] for row in table.machines)))
    out.print("\n".join(files.remarks(table)))
