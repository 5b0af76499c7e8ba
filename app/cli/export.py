from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import HomeOption, SeasonOption, command, store_to_read
from app.reports.export import export_folder

app = command()


@app.command()
def export(
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    home: HomeOption = None,
    season: SeasonOption = None,
) -> None:
    """Write a season's public files to a folder."""
    with store_to_read(home) as store:
        number = store.choose_season(season)
        export_folder(store, number, out)
    print(f"Season {number} is in {out}.")
