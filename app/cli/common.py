"""Options and output that commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.installation.home import home_to_read
from app.reports.pretty import pretty_json
from app.system.errors import BadInput

if TYPE_CHECKING:
    from app.ledger.store import Store
    from app.machines.field.entries import FieldFlags

HomeOption = Annotated[
    Path | None, typer.Option("--home", help="The folder that holds the league's database, keys and archives.")
]
SeasonOption = Annotated[int | None, typer.Option("--season", help="The season's number. Default: the latest.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
AgentsOption = Annotated[
    Path | None, typer.Option("--agents", help="A folder with a folder for each machine. Default: the house machines.")
]
PortOption = Annotated[int | None, typer.Option("--port", min=0, max=65535, help="The site's port. Default: 8000.")]
HostOption = Annotated[str | None, typer.Option("--host", help="The address to listen on. Default: loopback.")]
SeedOption = Annotated[int, typer.Option("--seed", min=0, max=2**53 - 1, help="The same seed gives the same result.")]
DaysOption = Annotated[int, typer.Option("--days", min=1, max=3660, help="The season's length.")]
FeeOption = Annotated[
    str | None, typer.Option("--fee", help="Of each fill, such as 0.001 or 0.1%. Default: LEAGUE_FEE, or 0.6%.")
]
EstimateOption = Annotated[bool, typer.Option("--estimate", help="Print the calls, dollars and time, and stop.")]
InFlightOption = Annotated[
    int | None,
    typer.Option("--in-flight", min=1, max=64, help="Calls at once to each server. Default: 8, or 1 on this computer."),
]
FieldOption = Annotated[
    str | None, typer.Option("--field", metavar="MODEL,MODEL", help="Language models that each enter as a machine.")
]
FieldUrlOption = Annotated[
    str | None, typer.Option("--field-url", metavar="URL", help="Their server. Its key goes in LEAGUE_FIELD_KEY.")
]
FieldPromptOption = Annotated[
    list[Path] | None,
    typer.Option("--field-prompt", metavar="FILE", help="A prompt in place of `league field prompt`."),
]
FieldEveryOption = Annotated[
    int | None, typer.Option("--field-every", min=1, max=168, help="Hours from one ask to the next. Default: 1.")
]


def command() -> typer.Typer:
    """With one function it is a command; with several, a group."""
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def field_flags(models: str | None, url: str | None, prompts: list[Path] | None, every: int | None) -> "FieldFlags":
    from app.machines.field.entries import FieldFlags

    if prompts and len(prompts) > 1:
        raise BadInput(
            "--field-prompt is given twice, and the field has one prompt. To compare prompts, give each an "
            "[entrant.NAME] with its `model` and `prompt` in models.toml."
        )
    return FieldFlags(models, url, prompts[0] if prompts else None, every)


def print_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(pretty_json(value))
    sys.stdout.buffer.flush()


def tell(message: str) -> None:
    """Progress and warnings go to standard error."""
    print(message, file=sys.stderr, flush=True)


def agrees_to_spend(said_yes: bool) -> bool:
    return said_yes or (sys.stdin.isatty() and typer.confirm("Spend it?", err=True))


def store_to_read(path: Path | None) -> "Store":
    from app.ledger.store import Store

    home = home_to_read(path)
    if not home.has_database:
        raise BadInput(f"{home.path} holds no league yet. Play a season with `league demo`, or check --home.")
    if any(home.path.glob("playing/*")):
        from app.referee.dead_replays import end_dead_replays

        end_dead_replays(home)
    return Store.open(home)


@contextmanager
def progress_bar(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes how much is done. Off a terminal, a line at each quarter stands in for the bar."""
    if not sys.stderr.isatty():
        told = 0

        def report(done: int) -> None:
            nonlocal told
            if 4 * done // max(total, 1) > told:
                told = 4 * done // max(total, 1)
                tell(f"{what}: {done} of {total}")

        yield report
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done: bar.update(task, completed=done)
