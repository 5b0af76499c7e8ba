from contextlib import nullcontext
from typing import Annotated

import typer

from app.cli.common import (
    AgentsOption,
    FieldEveryOption,
    FieldOption,
    FieldPromptOption,
    FieldUrlOption,
    HomeOption,
    HostOption,
    PortOption,
    command,
    field_flags,
)
from app.installation import logs
from app.mirror.unwatched import telling_of_failure
from app.operations.processes.launch import Launch
from app.operations.processes.start import home_for, run_league, run_referee, run_supervised_referee
from app.system.clock import parse_hour

app = command()


@app.command()
def run(
    home: HomeOption = None,
    agents: AgentsOption = None,
    port: PortOption = None,
    host: HostOption = None,
    start: Annotated[
        str | None, typer.Option(metavar="HOUR", help="Open no season before this. Default: the next whole hour.")
    ] = None,
    trial: Annotated[bool, typer.Option("--trial", help="Play live prices in a throwaway home.")] = False,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Run the machines without isolation.")] = False,
    referee_only: Annotated[
        bool, typer.Option("--referee-only", help="No site, mirror or backups: they have containers of their own.")
    ] = False,
    supervised: Annotated[bool, typer.Option("--supervised", hidden=True)] = False,
    field: FieldOption = None,
    field_url: FieldUrlOption = None,
    field_prompt: FieldPromptOption = None,
    field_every: FieldEveryOption = None,
) -> None:
    """Run the live league and its site."""
    # Only a process that starts the mirror answers for it.
    with nullcontext() if referee_only or supervised or trial else telling_of_failure(home):
        logs.configure("referee" if referee_only or supervised else "league")
        flags = field_flags(field, field_url, field_prompt, field_every)
        first_hour = None if start is None else parse_hour(start, "--start")
        with home_for(home, trial) as place:
            launch = Launch(
                home=place, agents=agents and agents.absolute(), trial=trial, no_sandbox=no_sandbox, field=flags
            )
            if supervised:
                raise typer.Exit(run_supervised_referee(launch))
            if referee_only:
                run_referee(launch, first_hour)
            else:
                run_league(launch, first_hour, host, port)
