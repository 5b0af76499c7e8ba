from pathlib import Path
from typing import Annotated

import typer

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
    JsonOption,
    SeedOption,
    agrees_to_spend,
    command,
    field_flags,
    print_json,
    progress_bar,
    tell,
)
from app.cli.standings import print_standings
from app.installation.home import practice_home
from app.ledger.store import Store
from app.machines.field.sample import try_models
from app.referee.replay import DEADLINE_SECONDS
from app.replay.estimates import plan_of, state_estimates
from app.replay.remarks import tell_saved
from app.replay.request import ReplayRequest, play
from app.system.clock import parse_hour
from app.system.errors import BadInput

app = command()

NoSandboxOption = Annotated[
    bool, typer.Option("--no-sandbox", help="Run the machines with no isolation: they can read all of your files.")
]
ParamOption = Annotated[
    list[str] | None, typer.Option("--param", help="Set a parameter: hours=24, or MACHINE.hours=24. Repeatable.")
]


@app.command()
def run(
    data: Annotated[Path, typer.Option(help="A folder with BTC-USD-1h.csv and the like.")],
    start: Annotated[str, typer.Option(help="The first hour: 2025-01-01, or 2025-01-01T14:00:00Z.")],
    days: DaysOption = 90,
    fee: FeeOption = None,
    agents: AgentsOption = None,
    extra: Annotated[
        list[Path] | None, typer.Option("--with", help="A machine's folder, to play beside the others. Repeatable.")
    ] = None,
    coins: Annotated[str | None, typer.Option(help="Such as BTC,ETH. Default: all that have an hourly file.")] = None,
    seed: SeedOption = 0,
    deadline: Annotated[float, typer.Option(help="Real seconds for each answer.")] = DEADLINE_SECONDS,
    reuse: Annotated[
        int | None, typer.Option(metavar="SEASON", help="Take the models' answers from that season, at no cost.")
    ] = None,
    no_models: Annotated[bool, typer.Option("--no-models", help="Give no machine a language model.")] = False,
    estimate: EstimateOption = False,
    yes: Annotated[bool, typer.Option("--yes", help="Accept the models' estimated cost without asking.")] = False,
    no_sandbox: NoSandboxOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
    field: FieldOption = None,
    field_url: FieldUrlOption = None,
    field_prompt: FieldPromptOption = None,
    field_every: FieldEveryOption = None,
    parameters: ParamOption = None,
) -> None:
    """Play a season over stored candles, and print the standings."""
    if field is not None and no_models:
        raise BadInput("--field and --no-models contradict each other. Give one.")
    request = ReplayRequest(
        home=practice_home(home),
        data=data,
        start=parse_hour(start, "--start"),
        days=days,
        fee=fee,
        agents=agents,
        extra=tuple(extra or ()),
        coins=None if coins is None else tuple(coins.split(",")),
        seed=seed,
        deadline_seconds=deadline,
        reuse=reuse,
        no_models=no_models,
        no_sandbox=no_sandbox,
        parameters=tuple(parameters or ()),
        field=field_flags(field, field_url, field_prompt, field_every),
    )
    recipe = request.prepare(tell)
    if estimate:
        state_estimates(recipe, tell)
        return print_json({"model_calls": plan_of(recipe)}) if as_json else None
    if recipe.entrants:
        tell_saved(request.home, recipe, tell)
        if state_estimates(recipe, tell) and not agrees_to_spend(yes):
            raise BadInput("Nothing was played or spent. Add --yes to accept the cost, or --no-models to play without.")
        try_models(recipe.entrants, tell, tuple(recipe.market.hourly))
    season = play(request.home, recipe, tell, progress_bar, reuse=reuse)
    with Store.open(request.home) as store:
        print_standings(store, season, as_json)
