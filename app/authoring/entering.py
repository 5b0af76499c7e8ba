"""Entering a checked machine in the next live season, and seeing who is entered."""

from collections.abc import Callable
from pathlib import Path

from app.authoring.check import Report
from app.installation.home import Home
from app.machines.enrolment import next_roster
from app.machines.enrolment.announced import announce
from app.machines.field.entries import read_entrants
from app.machines.field.folders import seated
from app.machines.models.models_file import heading, models_file
from app.system.errors import CheckFailed


def check_can_play(report: Report, outcome: str, tell: Callable[[str], None]) -> None:
    # The rules don't ask a machine to be deterministic, only to play.
    if any(finding.status == "failed" and finding.check != "determinism" for finding in report.findings):
        raise CheckFailed(f"{report.machine} was not {outcome}. Mend it, and try again.")
    if not report.passed:
        tell(f"warning: {report.machine} is not deterministic, so its replays won't repeat.")


def enter(
    home: Home, agents: Path | None, folder: Path, report: Report, *, replace: bool, tell: Callable[[str], None]
) -> None:
    check_can_play(report, "entered", tell)
    if any(finding.check == "model" for finding in report.findings) and report.machine not in read_entrants():
        tell(f"warning: it asks a model, and will have none unless {models_file()} gets a {heading(report.machine)}.")
    next_roster.add(home, agents, folder, replace=replace)
    announce(home, agents)


def withdraw(home: Home, agents: Path | None, name: str) -> None:
    next_roster.remove(home, agents, name)
    announce(home, agents)


def listing(home: Home, agents: Path | None) -> list[dict[str, str | None]]:
    models, copies, standing = read_entrants(), next_roster.added(home), "--agents" if agents else "house"
    field = {name for name, entrant in models.items() if entrant.in_field}
    return [
        {
            "name": folder.name,
            "source": "added" if folder.name in copies else "field" if folder.name in field else standing,
            "model": models[folder.name].model if folder.name in models else None,
            "folder": str(folder),
        }
        for folder in seated(next_roster.folders_for(home, agents), models)
    ]
