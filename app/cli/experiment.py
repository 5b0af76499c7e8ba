import textwrap
from pathlib import Path
from typing import Annotated

import typer

from app.candles.folder import FolderMarket, load_folder
from app.cli.common import (
    EstimateOption,
    FeeOption,
    FieldOption,
    FieldPromptOption,
    FieldUrlOption,
    HomeOption,
    InFlightOption,
    JsonOption,
    SeedOption,
    agrees_to_spend,
    command,
    field_flags,
    print_json,
    progress_bar,
    tell,
)
from app.cli.luck import SchedulerOption, WorkersOption
from app.cli.replay import NoSandboxOption
from app.cli.terminal import console, grid
from app.experiment import sentences
from app.experiment.design import DAYS, EVERY_HOURS, RUNS, WINDOWS, Design, Request, design
from app.experiment.folder import check_out
from app.experiment.report import Report
from app.installation.home import practice_home
from app.lab.jobs import digest
from app.lab.runner import DEADLINE_SECONDS, folder_of
from app.replay import plan_table
from app.replay.fee import chosen_fee
from app.reports.labels import NOTICE
from app.rules.book import Rules
from app.system.clock import parse_hour
from app.system.errors import BadInput
from app.system.text import printable

app = command()


@app.command()
def run(
    field: FieldOption = None,
    field_url: FieldUrlOption = None,
    field_prompt: FieldPromptOption = None,
    field_every: Annotated[
        int | None, typer.Option(min=1, max=168, help=f"Hours from one ask to the next. Default: {EVERY_HOURS}.")
    ] = None,
    agents: Annotated[Path | None, typer.Option(help="A folder with a folder for each machine to enter.")] = None,
    extra: Annotated[list[Path] | None, typer.Option("--with", help="Enter a machine's folder. Repeatable.")] = None,
    windows: Annotated[int, typer.Option(max=1000, help="How many stretches of prices. A verdict needs 3.")] = WINDOWS,
    days: Annotated[int, typer.Option(min=1, max=3660, help="The length of each.")] = DAYS,
    runs: Annotated[int, typer.Option(min=1, max=100, help="How many times each entrant plays each.")] = RUNS,
    out: Annotated[Path | None, typer.Option(help="A folder for the report. Default: lab/reports in the home.")] = None,
    data: Annotated[Path | None, typer.Option(help="A folder of candles. Default: fetch them from the venue.")] = None,
    coins: Annotated[str | None, typer.Option(help="Such as BTC,ETH. Default: all in --data, or the league's.")] = None,
    end: Annotated[str | None, typer.Option(help="When the last window ends. Default: as late as may be.")] = None,
    before_cutoffs: Annotated[
        bool, typer.Option("--before-cutoffs", help="Also play prices that a model could remember.")
    ] = False,
    fee: FeeOption = None,
    seed: SeedOption = 0,
    estimate: EstimateOption = False,
    yes: Annotated[bool, typer.Option("--yes", help="Accept the estimated cost without asking.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard its saved runs and answers.")] = False,
    in_flight: InFlightOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    deadline: Annotated[float, typer.Option(help="Real seconds for each answer.")] = DEADLINE_SECONDS,
    no_sandbox: NoSandboxOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Which model is better? Each plays the same windows several times. Run it again to resume, or to add more."""
    request = Request(
        home=practice_home(home),
        field=field_flags(field, field_url, field_prompt, field_every),
        agents=agents,
        extra=tuple(extra or ()),
        windows=windows,
        days=days,
        runs=runs,
        end=None if end is None else parse_hour(end, "--end"),
        before_cutoffs=before_cutoffs,
        fee=chosen_fee(fee, tell),
        coins=None if coins is None else coins.split(","),
        seed=seed,
        private=(data.absolute(),) if data else (),
        only_estimating=estimate,
        no_sandbox=no_sandbox,
        deadline_seconds=deadline,
        in_flight=in_flight,
        workers=workers,
        scheduler=scheduler,
        fresh=fresh,
    )

    def load(rules: Rules) -> FolderMarket:
        assert data is not None
        return load_folder(data, request.coins, rules)

    if out and not estimate:
        check_out(out := out.expanduser())
    planned = design(request, load if data else None, tell, progress_bar)
    if estimate:
        _print_plan(planned, as_json)
        return
    spends = planned.spends()
    tell(_plan_text(planned, spends))
    if any(spend.calls and spend.most_dollars for spend in spends) and not agrees_to_spend(yes):
        raise BadInput("Nothing was played or spent. Add --yes to accept the cost.")
    report = Report(planned, planned.play())
    for warning in planned.runner.warnings():
        tell(f"warning: {printable(warning)}")
    for name, tail in planned.runner.logs().items():
        tell(f"The end of {name}'s log:\n{textwrap.indent(tail, '  | ')}")
    own_folder = folder_of(request.home) / "reports" / f"experiment-{digest(sentences.command(planned))[:10]}"
    page = report.write(out or own_folder)
    if as_json:
        print_json(report.document)
    else:
        _print(report)
    tell(f"Report: {page}")


def _plan_text(planned: Design, spends: list[plan_table.Spend]) -> str:
    warnings = (f"warning: {printable(note)}" for note in planned.notes)
    return "\n".join([sentences.plan(planned), plan_table.as_text(spends), *sentences.memory(planned), *warnings])


def _print_plan(planned: Design, as_json: bool) -> None:
    spends = planned.spends()
    (tell if as_json else print)(_plan_text(planned, spends))
    if as_json:
        starts = [window.start for window in planned.windows]
        plan = {"model_calls": spends, "in_all": plan_table.in_all(spends), "windows": starts}
        print_json(plan | {"smallest_difference": planned.smallest_difference})


def _print(report: Report) -> None:
    terminal = console()
    terminal.print(*report.findings, sep="\n", style="bold")
    for table in report.tables:
        if table.name not in ("windows", "entrants"):
            terminal.print(f"\n{table.title}")
            terminal.print(grid(None, table.headings, table.rows))
    terminal.print(NOTICE, style="dim")
