from typing import Annotated

import typer

from app.cli.common import (
    AgentsOption,
    FieldEveryOption,
    FieldOption,
    FieldPromptOption,
    FieldUrlOption,
    HomeOption,
    JsonOption,
    command,
    field_flags,
    print_json,
)
from app.installation.home import live_home
from app.operations.doctor import Finding, examine
from app.operations.processes.launch import Launch

app = command()


@app.command()
def doctor(
    home: HomeOption = None,
    agents: AgentsOption = None,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Try the machines without isolation.")] = False,
    as_json: JsonOption = False,
    field: FieldOption = None,
    field_url: FieldUrlOption = None,
    field_prompt: FieldPromptOption = None,
    field_every: FieldEveryOption = None,
) -> None:
    """Check everything that a live league needs. It calls each model, authority and alert address once."""
    flags = field_flags(field, field_url, field_prompt, field_every)
    findings = []
    for finding in examine(Launch(home=live_home(home), agents=agents, no_sandbox=no_sandbox, field=flags)):
        findings.append(finding)
        if not as_json:
            _show(finding)
    failed, warnings = (sum(finding.result == result for finding in findings) for result in ("failed", "warning"))
    if as_json:
        print_json({"ok": not failed, "checks": findings})
    else:
        print(f"\nFailures: {failed}. Warnings: {warnings}.")
    raise typer.Exit(1 if failed else 0)


def _show(finding: Finding) -> None:
    result = finding.result.upper() if finding.result == "failed" else finding.result
    print(f"{result:<8} {finding.check:<22} {finding.detail}", flush=True)
    if finding.remedy:
        print(f"{'':<31} {finding.remedy}", flush=True)
