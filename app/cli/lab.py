import inspect
import textwrap
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from app.candles.folder import FolderMarket, load_folder
from app.cli.common import (
    AgentsOption,
    DaysOption,
    EstimateOption,
    FeeOption,
    FieldEveryOption,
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
from app.cli.replay import NoSandboxOption, ParamOption
from app.cli.terminal import console, grid
from app.installation.home import practice_home
from app.lab import periods
from app.lab.report import Report
from app.lab.runner import DEADLINE_SECONDS, StudyRunner, folder_of, writing
from app.lab.search import sandboxed
from app.lab.search.variants import grid_from_settings, variants_of
from app.lab.seasons import read_seasons
from app.lab.studies import backtest, feedback, mask, repeat, score, windows, wording
from app.lab.subjects import choose_subjects
from app.machines.base import HISTORY_CANDLES
from app.machines.enrolment.roster import machine_folders
from app.machines.field.check import check_field, warnings
from app.machines.field.entries import read_entrants
from app.machines.field.folders import field_folders, seated
from app.machines.field.sample import try_models
from app.machines.models.entrants import Entrants, has_field
from app.machines.models.listing import with_listings
from app.replay import plan_table
from app.replay.fee import chosen_fee
from app.replay.plan_table import Spend
from app.replay.recipe import check_deadline
from app.rules.book import Rules
from app.system.clock import parse_hour
from app.system.errors import BadInput
from app.system.text import printable

app = command()
app.info.help = "Studies that replay a machine many times. Each writes JSON and one HTML report, and can be resumed."

Start = Annotated[str, typer.Option(help="The first hour: 2025-01-01, or 2025-01-01T14:00:00Z.")]
FirstStart = Annotated[str | None, typer.Option(help="The first window's start. Default: 30 days into the data.")]
End = Annotated[str | None, typer.Option(help="No window runs past this. Default: the end of the data.")]
Runs = Annotated[int, typer.Option(min=1, max=100, help="For each machine and view. A verdict needs 3.")]
Out = Annotated[Path | None, typer.Option(help="A folder for the two files. Default: lab/reports in the home.")]
Sources = Annotated[list[Path], typer.Option("--from", help="A home, an export or an archive. Repeatable.")]
Seasons = Annotated[list[int] | None, typer.Option("--season", help="Of a home. Repeatable. Default: the latest.")]

_CHOOSING = ("agents", "extra", "only", "field", "field_url", "field_prompt", "field_every")


@dataclass(kw_only=True)
class Replaying:
    """The options of every study that replays."""

    data: Annotated[Path, typer.Option(help="A folder with BTC-USD-1h.csv and the like.")]
    agents: AgentsOption = None
    extra: Annotated[list[Path] | None, typer.Option("--with", help="Add a machine's folder. Repeatable.")] = None
    only: Annotated[list[str] | None, typer.Option("--machine", help="Study this one alone. Repeatable.")] = None
    coins: Annotated[str | None, typer.Option(help="Such as BTC,ETH. Default: all that have an hourly file.")] = None
    seed: SeedOption = 0
    deadline: Annotated[float, typer.Option(help="Real seconds for each answer.")] = DEADLINE_SECONDS
    no_models: Annotated[bool, typer.Option("--no-models", help="Give no machine a language model.")] = False
    fee: FeeOption = None
    estimate: EstimateOption = False
    yes: Annotated[bool, typer.Option("--yes", help="Accept the models' estimated cost without asking.")] = False
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard this study's saved runs and answers.")] = False
    no_sandbox: NoSandboxOption = False
    workers: WorkersOption = None
    in_flight: InFlightOption = None
    scheduler: SchedulerOption = None
    out: Out = None
    home: HomeOption = None
    as_json: JsonOption = False
    field: FieldOption = None
    field_url: FieldUrlOption = None
    field_prompt: FieldPromptOption = None
    field_every: FieldEveryOption = None
    parameters: ParamOption = None

    def runner(self, folder: Path | None = None) -> StudyRunner:
        """With `folder`, for that machine alone."""
        check_deadline(self.deadline)
        home = practice_home(self.home)
        private = home.path, self.data.absolute()
        _prepare(self.home, self.out)
        flags = field_flags(self.field, self.field_url, self.field_prompt, self.field_every)
        entrants = {} if self.no_models else read_entrants(flags)
        folders = (
            [folder.resolve()]
            if folder
            else seated(
                machine_folders(self.agents, extra=self.extra or (), may_be_empty=has_field(entrants)), entrants
            )
        )
        studied = set(self.only or (each.name for each in folders)) & {each.name for each in folders}
        entrants = {name: entrant for name, entrant in entrants.items() if name in studied}
        entrants = with_listings(entrants) if self.estimate else check_field(entrants)
        subjects = choose_subjects(
            folders,
            self.only or (),
            entrants,
            need_keys=not self.estimate,
            no_sandbox=self.no_sandbox,
            private=private,
            tell=tell,
            settings=self.parameters or (),
        )
        return StudyRunner(
            home,
            subjects,
            seed=self.seed,
            deadline_seconds=self.deadline,
            workers=self.workers,
            in_flight=self.in_flight,
            tell=tell,
            scheduler=self.scheduler,
            fresh=self.fresh,
            private=private,
            approve=partial(self._approve, entrants),
            progress=progress_bar,
        )

    def rules(self, days: int) -> Rules:
        return Rules(days=days, fee=chosen_fee(self.fee, tell))

    def version(self, given: Path) -> StudyRunner:
        """For a machine's folder, or for the name under which one of the field plays."""
        flags = field_flags(self.field, self.field_url, self.field_prompt, self.field_every)
        if not given.is_dir() and not self.no_models:
            named = {folder.name: folder for folder in field_folders(read_entrants(flags))}
            given = named.get(str(given), given)
        return self.runner(given)

    def market(self, rules: Rules, start: datetime | None = None, history: int = HISTORY_CANDLES) -> FolderMarket:
        coins = None if self.coins is None else self.coins.split(",")
        return load_folder(self.data, coins, rules, start, history_hours=history)

    def every_window(
        self, runner: StudyRunner, start: str | None, end: str | None, days: int
    ) -> tuple[list[periods.Window], list[str]]:
        first = None if start is None else parse_hour(start, "--start")
        last = None if end is None else parse_hour(end, "--end")
        return periods.every_window(self.market(rules := self.rules(days)), rules, first, last, runner.history_candles)

    def on_one_window(self, start: str, days: int, study: Callable[[StudyRunner, periods.Window], Report]) -> Report:
        rules, first, runner = self.rules(days), parse_hour(start, "--start"), self.runner()
        history = runner.history_candles
        window, warnings = periods.one_window(self.market(rules, first, history), first, rules, history)
        return self.conduct(runner, warnings, partial(study, runner, window))

    def conduct(self, runner: StudyRunner, about_data: list[str], study: Callable[[], Report]) -> Report:
        _warn(about_data)  # before anything is spent on it
        report = study()
        _warn(runner.warnings())
        report.warnings += [*about_data, *runner.warnings()]
        for name, tail in runner.logs().items():
            tell(f"The end of {name}'s log:\n{textwrap.indent(tail, '  | ')}")
        _publish(report, self.home, self.out, self.as_json)
        return report

    def _approve(self, entrants: Entrants, spends: list[Spend]) -> None:
        if spends or self.estimate:
            tell(plan_table.as_text(spends))
        if self.estimate:
            if self.as_json:
                print_json({"model_calls": spends})
            raise typer.Exit
        called = {spend.machine: entrants[spend.machine] for spend in spends if spend.calls}
        days = max((spend.calls // 24 for spend in spends), default=0)
        _warn(list(warnings(called.values(), until=datetime.now(UTC).date(), days=days)))
        if any(spend.most_dollars for spend in spends) and not agrees_to_spend(self.yes):
            raise BadInput("Nothing was played or spent. Add --yes to accept the cost, or --no-models to go without.")
        try_models(called, tell)


def _replaying(name: str, without: Collection[str] = ()) -> Callable[[Callable[..., None]], None]:
    """Register a command whose first parameter stands for all the options of `Replaying`."""

    def register(function: Callable[..., None]) -> None:
        shared = {key: each for key, each in inspect.signature(Replaying).parameters.items() if key not in without}
        own = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(function).parameters.values()][1:]

        def run(**given: Any) -> None:
            function(Replaying(**{option: given.pop(option) for option in shared}), **given)

        data, *rest = shared.values()
        run.__dict__["__signature__"] = inspect.Signature([data, *own, *rest])
        run.__annotations__ = {each.name: each.annotation for each in (data, *own, *rest)}
        app.command(name, help=function.__doc__)(run)

    return register


@_replaying("windows")
def _windows(options: Replaying, start: FirstStart = None, end: End = None, days: DaysOption = 90) -> None:
    """Play every window of the data, and report by regime."""
    found, warnings = options.every_window(runner := options.runner(), start, end, days)
    options.conduct(runner, warnings, partial(windows.study, runner, found))


@_replaying("sweep", without=(*_CHOOSING, "parameters"))
def _sweep(
    options: Replaying,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The machine's folder.")],
    grid: Annotated[
        list[str] | None, typer.Option("--param", help="Values to try: hours=24,48, or hours=12:96:12. Repeatable.")
    ] = None,
    sample: Annotated[int | None, typer.Option(help="Try only this many of them, drawn at random.")] = None,
    save: Annotated[bool, typer.Option("--save", help="Write the best values into its agent.toml.")] = False,
    start: FirstStart = None,
    end: End = None,
    days: DaysOption = 30,
) -> None:
    """Search a machine's parameters, and say how much of the result is luck."""
    runner = options.runner(folder)
    name, declared = runner.subjects[0].name, sandboxed.declared(runner.subjects[0])
    variants = variants_of(grid_from_settings(grid or (), declared), declared, name, sample=sample, seed=options.seed)
    found, warnings = options.every_window(runner, start, end, days)
    options.conduct(runner, warnings, partial(sandboxed.search, runner, folder, variants, found, save))


@_replaying("compare", without=("agents", "extra", "only"))
def _compare(
    options: Replaying,
    first: Annotated[Path, typer.Argument(metavar="FIRST", help="A machine's folder, or one of the field by name.")],
    second: Annotated[
        Path | None, typer.Argument(metavar="SECOND", help="Another, which --param is for. Default: the same.")
    ] = None,
    start: FirstStart = None,
    end: End = None,
    days: DaysOption = 30,
) -> None:
    """Play two versions on the same days: is one better?"""
    if second is None and not options.parameters:
        raise BadInput("Give a second folder to compare with, or other values with --param.")
    runner = replace(options, parameters=None).version(first)
    runner.subjects += options.version(second or first).subjects
    found, warnings = options.every_window(runner, start, end, days)
    names = str(first), " ".join([str(second or first), *(options.parameters or ())])
    options.conduct(runner, warnings, partial(sandboxed.comparison, runner, names, found))


@_replaying("repeat")
def _repeat(options: Replaying, start: Start, days: DaysOption = 90, runs: Runs = 5) -> None:
    """Play one window several times: do the runs agree?"""
    options.on_one_window(start, days, partial(repeat.study, runs=runs))


@_replaying("wording")
def _wording(options: Replaying, start: Start, days: DaysOption = 30) -> None:
    """Reword a machine's prompts: does its model change its mind?"""
    options.on_one_window(start, days, wording.study)


@_replaying("mask")
def _mask(options: Replaying, start: Start, days: DaysOption = 90, runs: Runs = 5) -> None:
    """Hide names and dates: is the machine remembering?"""
    options.on_one_window(start, days, partial(mask.study, runs=runs))


@_replaying("feedback")
def _feedback(options: Replaying, start: Start, days: DaysOption = 90, runs: Runs = 5) -> None:
    """Give true, absent or shuffled risk feedback."""
    options.on_one_window(start, days, partial(feedback.study, runs=runs))


@_replaying("declare")
def _declare(options: Replaying, start: Start, days: DaysOption = 365) -> None:
    """Make a backtest to declare before a season."""
    report = options.on_one_window(start, days, backtest.declare)
    for section in () if options.as_json else report.sections:
        for _, line in section.quotes:
            print(f"\nFor {section.title}'s agent.toml:\n{line}")


@app.command("backtest")
def _backtest(
    sources: Sources, season: Seasons = None, out: Out = None, home: HomeOption = None, as_json: JsonOption = False
) -> None:
    """Set each declared backtest against the season."""
    _prepare(home, out)
    _publish(backtest.study(read_seasons(sources, season or ())), home, out, as_json)


@app.command("score")
def _score(
    sources: Sources, season: Seasons = None, out: Out = None, home: HomeOption = None, as_json: JsonOption = False
) -> None:
    """Set the declared outside scores against returns."""
    _prepare(home, out)
    _publish(score.study(read_seasons(sources, season or ())), home, out, as_json)


def _prepare(home: Path | None, out: Path | None) -> None:
    """A live home, or a folder that can't be made, is refused before any work."""
    folder_of(practice_home(home))
    if out:
        with writing():
            out.mkdir(parents=True, exist_ok=True)


def _publish(report: Report, home: Path | None, out: Path | None, as_json: bool) -> None:
    folder = folder_of(practice_home(home))
    with writing():
        data, page = report.write(folder, out)
    if as_json:
        print_json(report.document)
    else:
        terminal = console()
        terminal.print(f"{report.title}. {'. '.join(report.modes)}.", style="bold")
        for section in report.sections:
            terminal.print(f"\n{section.title} ({section.shown_label})", style="bold")
            terminal.print(section.finding)
            for table in section.tables:
                if table.rows:
                    terminal.print(grid(None, table.headings, ([*map(printable, row)] for row in table.rows)))
        terminal.print(report.notice, style="dim")
    tell(f"Report: {page}\nData: {data}")


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        tell(f"warning: {printable(warning)}")
