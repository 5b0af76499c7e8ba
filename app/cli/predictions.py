from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from app.cli.common import HomeOption, JsonOption, SeasonOption, command, print_json, store_to_read
from app.installation.home import home_to_read
from app.predictions import words
from app.predictions.table import HitRate, PredictionTable, QuestionTable, table_of
from app.reports.careers import careers
from app.reports.labels import MODE_LABELS, demo_labels, notice
from app.reports.season_view import caught_up
from app.rules.records import QUESTIONS
from app.system.errors import BadInput
from app.system.text import printable

app = command()

_QUESTIONS = {"wider": "Will the swing be wider?", "up": "Will the price go up?"}
_VERDICTS = {"better": "better", "worse": "worse", "not_shown": "-"}


@app.command()
def show(
    home: HomeOption = None,
    season: SeasonOption = None,
    career: Annotated[bool, typer.Option("--career", help="Add up all live seasons.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Who predicts best: each machine's hit rate, with an interval that holds however often you look."""
    if career and season is not None:
        raise BadInput("--career adds up all live seasons. Give it or --season, not both.")
    with store_to_read(home) as store:
        number = store.choose_season(season)
        view = caught_up(store, number)
        if career:
            lives = careers(home_to_read(home), store, view or caught_up(store, number - 1))
            table, notes = lives.predictions, ["Over all live seasons. Replays never count here."]
            more = {
                each.label: {"model": each.model, "hashes": each.hashes, "retired": each.retired}
                for each in lives.machines
            }
        elif view is None:
            raise BadInput(f"Season {number} has no checkpoint yet. Try again after its first seal.")
        else:
            opening, entrants = view.opening, view.scoreboard.entrants
            table = table_of(view.scoreboard.tallies())
            notes = [f"Season {number}. {MODE_LABELS[opening.mode]}.", *demo_labels(opening)]
            notes += words.about_memory(opening.mode, opening.start, entrants.values())
            if not opening.takes_predictions:
                notes.append("It opened in ledger format 1, which holds no predictions. The next season will.")
            more = {name: {"guest": name not in view.machines} for name in entrants}
    if as_json:
        plain = asdict(table)
        for row in (row for question in plain.values() for row in question["machines"]):
            row.update(more[row["name"]])
        print_json(plain)
    else:
        print_predictions(table, notes)
        print(notice(view.opening.mode if view else "live"))


def print_predictions(table: PredictionTable, notes: Sequence[str]) -> None:
    from rich.console import Console

    console = Console(markup=False, highlight=False)
    console.print(*map(printable, words.headline(table)), sep="\n", style="bold")
    console.print(*notes)
    if table.has_answers:
        for question in reversed(QUESTIONS):
            console.print(_grid(_QUESTIONS[question], table.of(question)))
        console.print(
            "No answer counts as half right. A dash is nothing shown yet, and machines whose ranks overlap may be tied."
        )


def _grid(question: str, table: QuestionTable) -> object:
    from rich import box
    from rich.table import Table

    title = f"\n{question} {table.hours:,} hours"
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, title=title, title_justify="left")
    for heading in (
        "Rank",
        "Machine",
        "Right",
        "99% interval",
        "Answered",
        "Brier",
        "Against\nchance",
        "Against\nthe rule",
    ):
        grid.add_column(heading, justify="left" if heading == "Machine" else "right", overflow="fold")
    for row in table.machines:
        grid.add_row(
            str(row.best_rank) + f"-{row.worst_rank}" * (row.worst_rank != row.best_rank),
            printable(row.name),
            *_rates(row),
            f"{row.answered:.0%}",
            f"{row.brier:.3f}" + "!" * row.overconfident,
            _VERDICTS[row.against_coin],
            _VERDICTS[row.against_rule],
        )
    grid.add_row("", "rule of thumb", *_rates(table.rule), style="dim")
    grid.caption = "! is overconfident: its probabilities score worse than a coin's." * any(
        row.overconfident for row in table.machines
    )
    return grid


def _rates(row: HitRate) -> tuple[str, str]:
    return f"{row.hit_rate:.1%}", f"{100 * row.low:.1f} to {100 * row.high:.1f}"
