"""Choosing and enrolling the machines that a study plays."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from app.lab.jobs import Subject
from app.machines.enrolment.roster import Roster, enrol
from app.machines.enrolment.variants import with_settings
from app.machines.models.entrants import ModelEntrant
from app.machines.sandbox import support
from app.rules.book import Rules
from app.system.errors import BadInput


def choose_subjects(
    folders: Sequence[Path],
    only: Collection[str],
    assignments: Mapping[str, ModelEntrant],
    *,
    need_keys: bool,
    no_sandbox: bool,
    private: Sequence[Path],
    tell: Callable[[str], None],
    settings: Sequence[str] = (),
) -> list[Subject]:
    """With no names in `only`, all of `folders`."""
    names = [folder.name for folder in folders]
    if unknown := set(only) - set(names):
        raise BadInput(f"--machine: there is no {min(unknown)!r}. Choose among {', '.join(names)}, or add --with.")
    chosen = [folder for folder in folders if not only or folder.name in only]
    given = {folder.name: assignments[folder.name] for folder in chosen if folder.name in assignments}
    for assignment in given.values() if need_keys else ():
        assignment.key()
    models = {name: assignment.record for name, assignment in given.items()}
    roster = enrol(chosen, Rules(), models=models, no_sandbox=no_sandbox, private=private, notify=tell)
    if any(entrant.isolation == support.NONE for entrant in roster.entrants):
        tell("warning: the machines are not isolated, so they could read the candles that a study hides.")
    return subjects_of(with_settings(roster, settings), given)


def subjects_of(roster: Roster, assignments: Mapping[str, ModelEntrant]) -> list[Subject]:
    subjects = []
    for entrant in roster.entrants:
        blobs = tuple(blob for blob in roster.blobs if blob.hash in (entrant.snapshot, entrant.sdk))
        alone = replace(roster, entrants=(entrant,), blobs=blobs)
        subjects.append(Subject(alone, assignments[entrant.name] if entrant.model else None))
    return subjects
