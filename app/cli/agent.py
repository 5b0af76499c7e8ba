import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import AgentsOption, DaysOption, HomeOption, JsonOption, SeasonOption, command, print_json, tell
from app.installation.home import home_to_read, live_home
from app.system.errors import BadInput, CheckFailed
from app.system.text import printable

if TYPE_CHECKING:
    from app.authoring.check import Report

app = command()

NewFolder = Annotated[Path, typer.Argument(metavar="NAME", help="The folder to make. Its name is the machine's.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The machine's folder.")]
Source = Annotated[
    str, typer.Argument(metavar="DIR", help="The machine's folder, its packed file, or its git address.")
]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The machine's name.")]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Run it with no isolation: it can read all of your files.")
]
Deadline = Annotated[float, typer.Option(help="Real seconds for each answer.")]


class Kind(StrEnum):
    rules = "rules"
    model = "model"


@app.callback()
def group() -> None:
    """Make, check, forge, pack and enter machines."""


@app.command()
def new(folder: NewFolder, kind: Annotated[Kind, typer.Option(help="What decides.")] = Kind.rules) -> None:
    """Make a machine that works, to change into your own."""
    from app.authoring import scaffold
    from app.machines.models.models_file import heading

    scaffold.create(_named(folder), kind.value)
    print(f"Made {folder}. Its method is in {folder / 'agent.py'}, and a test of it in test_agent.py.")
    if kind is Kind.model:
        print(f"It skips until models.toml has a {heading(_named(folder).name)}. Its prompts are public.")
    _print_next_steps(folder)


@app.command()
def check(
    folder: Source,
    days: DaysOption = 7,
    deadline: Deadline = 10,
    no_sandbox: NoSandbox = False,
    as_json: JsonOption = False,
) -> None:
    """Try a machine on generated prices: protocol, time, sandbox and determinism."""
    from app.authoring.sources import machine_from

    with machine_from(str(folder)) as place:
        report = _check(place, days, deadline, no_sandbox)
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    if not report.passed:
        raise typer.Exit(1)


@app.command()
def forge(
    folder: NewFolder,
    idea: Annotated[str, typer.Option(help="What the strategy should try, in words.")] = "Whatever you think is best.",
    model: Annotated[str, typer.Option(help="The machine in models.toml whose model designs it.")] = "forge",
    source: Annotated[Path | None, typer.Option("--from", help="Freeze this strategy file, and ask no model.")] = None,
) -> None:
    """Have a model design a strategy once, and freeze it as a deterministic machine."""
    from app.authoring import forge, scaffold
    from app.authoring.designer import design_with_model

    scaffold.check_free(_named(folder))  # before anything is spent
    forge.freeze(_named(folder), forge.read_design(source) if source else design_with_model(idea, model, tell))
    print(f"Forged {folder}. Its rules are in {folder / 'strategy.json'}, and it never calls a model.")
    _print_next_steps(folder)


@app.command()
def pack(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="Default: NAME.zip, beside the folder.")] = None,
    deadline: Deadline = 10,
    no_sandbox: NoSandbox = False,
) -> None:
    """Check a machine, and make one file of it to send to an operator."""
    from app.authoring import packing
    from app.authoring.entering import check_can_play

    folder = _named(folder)
    out = out or folder.with_name(f"{folder.name}.zip")
    if out.resolve().is_relative_to(folder.resolve()):
        raise BadInput(f"--out: {out} is inside the machine's folder, so it would become part of it. Put it elsewhere.")
    _check_is_folder(folder)

    def check(packed: Path) -> None:
        with _showing_failure(report := _check(packed, 2, deadline, no_sandbox, folder)):
            check_can_play(report, "packed", tell)

    print(f"Its files' hash is {packing.pack(folder, out, check)}.")
    print(f"Send {out} to the operator, for `league agent add`.")


@app.command()
def add(
    folder: Source,
    home: HomeOption = None,
    agents: AgentsOption = None,
    replace: Annotated[bool, typer.Option("--replace", help="Take the place of the machine of that name.")] = False,
    deadline: Deadline = 10,
    no_sandbox: NoSandbox = False,
    name: Annotated[str | None, typer.Option(help="Enter it under this name.")] = None,
) -> None:
    """Check a machine, and enter a copy of it in the next live season."""
    from app.authoring.entering import enter
    from app.authoring.sources import machine_from

    with (
        machine_from(str(folder), name) as place,
        _showing_failure(report := _check(place, 2, deadline, no_sandbox, live_home(home).path)),
    ):
        enter(live_home(home), agents, place, report, replace=replace, tell=tell)
    print(f"{report.machine} enters the next season as it is now. After an edit, add it again with --replace.")
    print("If a live season is in play without it, it joins that one at the next hour as a guest, which only predicts.")


@app.command()
def remove(name: Name, home: HomeOption = None, agents: AgentsOption = None) -> None:
    """Leave a machine out of the next live season."""
    from app.authoring.entering import withdraw

    withdraw(live_home(home), agents, name)
    print(
        f"{name} is off the next season's roster. It finishes any season that it is in, and returns if it is champion."
    )


@app.command("list")
def list_machines(home: HomeOption = None, agents: AgentsOption = None, as_json: JsonOption = False) -> None:
    """Show the next live season's roster."""
    from app.authoring.entering import listing

    rows = listing(live_home(home), agents)
    if as_json:
        print_json({"machines": rows})
        return
    table = [
        ["Machine", "From", "Model", "Folder"],
        *([printable(cell or "none") for cell in row.values()] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())


@app.command()
def logs(
    name: Name,
    home: HomeOption = None,
    season: SeasonOption = None,
    lines: Annotated[int, typer.Option(min=1, help="How many of the last lines, within 16 KB.")] = 50,
    replay: Annotated[bool, typer.Option("--replay", help="Look in the replays' home, not the live one.")] = False,
) -> None:
    """Print what a machine wrote to its standard error."""
    from app.installation.home import practice_home
    from app.machines.launch import log_path, log_tail

    place = practice_home(home) if replay else home_to_read(home)
    played = [int(f.parent.name) for f in place.machines.glob("*/*") if f.name == name and f.parent.name.isdecimal()]
    if not played or (season is not None and season not in played):
        which = "any season" if season is None else f"season {season}"
        raise BadInput(
            f"{name!r} has not played in {which} in {place.path}. Check the name and --home, or try --replay."
        )
    number = season or max(played)
    file = log_path(place, number, name)
    if text := log_tail(file, lines):
        tell(f"The end of {file}:")
        print(text)
    else:
        tell(f"{name} has written nothing in season {number}.")


def _named(folder: Path) -> Path:
    """So that `.` and `..` have a name too."""
    return folder.resolve() if folder.name in ("", "..") else folder


def _check_is_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Give a machine's folder, or make one with `league agent new`.")


def _check(folder: Path, days: int, deadline: float, no_sandbox: bool, *private: Path) -> "Report":
    from app.authoring.check import check
    from app.replay.recipe import check_deadline

    _check_is_folder(folder)
    check_deadline(deadline)
    return check(_named(folder), days=days, deadline=deadline, no_sandbox=no_sandbox, private=private, notify=tell)


@contextmanager
def _showing_failure(report: "Report") -> Iterator[None]:
    try:
        yield
    except CheckFailed:
        _print_report(report)
        raise


def _print_report(report: "Report") -> None:
    for finding in report.findings:
        print(f"{finding.status:<8} {finding.check:<12} {printable(finding.detail)}")
    if report.log:
        print(f"\nThe end of its log:\n{report.log}")
    print(f"\n{report.machine} {'is ready to play' if report.passed else 'did not pass'}.")


def _print_next_steps(folder: Path) -> None:
    path = shlex.quote(str(folder))
    print(f"Next:\n  league agent check {path}\n  league replay --with {path} --data DIR --start 2025-01-01")
