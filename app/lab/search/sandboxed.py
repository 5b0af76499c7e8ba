"""`league lab sweep` and `league lab compare`: variants as processes in the sandbox, in any language."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from app.evidence.statistics.claims import Label, label
from app.lab.jobs import Run, Subject
from app.lab.periods import Window
from app.lab.report import Report, settings_of
from app.lab.runner import StudyRunner, folder_of
from app.lab.search import trials
from app.lab.search.variants import Trial, Values, spelt
from app.lab.studies import compare, sweep
from app.machines.enrolment import parameters
from app.machines.enrolment.variants import declared_by, with_values
from app.system.errors import BadInput

_MAX_BYTES = 1 << 30


def declared(subject: Subject) -> Values:
    return declared_by(subject.roster)[subject.name]


def search(
    runner: StudyRunner, folder: Path, variants: Sequence[Values], windows: Sequence[Window], save: bool
) -> Report:
    (subject,) = runner.subjects
    files = subject.roster.files_of(subject.entrant)
    if len(variants) > (most := _MAX_BYTES // len(files.data)):
        raise BadInput(f"Each variant is a copy of {folder}, and only {most:,} fit in memory. Give --sample {most}.")

    def play(chosen: Sequence[Values], over: Sequence[Window]) -> list[list[Trial]]:
        rosters = (with_values(subject.roster, {subject.name: values}) for values in chosen)
        return _trials(runner, [replace(subject, roster=roster) for roster in rosters], over)

    code, defaults = parameters.code_hash(files), declared(subject)
    count = partial(
        trials.count_trials, folder_of(runner.home), folder, code, [{**defaults, **each} for each in variants]
    )
    found = sweep.search(variants, windows, play, count)
    if save:
        trials.save_values(folder, kept := found.to_keep(defaults))
        runner.tell(
            f"Saved in {folder}'s agent.toml: {spelt(kept)}." if kept else "No value is best, so none is saved."
        )
    return sweep.report(subject.name, found, _label(subject, windows), settings_of([subject], windows, runner.seed))


def comparison(runner: StudyRunner, names: tuple[str, str], windows: Sequence[Window]) -> Report:
    compare.check_enough(windows)
    found = compare.difference(windows, *_trials(runner, runner.subjects, windows))
    settings = settings_of(runner.subjects, windows, runner.seed)
    return compare.report(*names, found, max(_label(each, windows) for each in runner.subjects), settings)


def _trials(runner: StudyRunner, subjects: Sequence[Subject], windows: Sequence[Window]) -> list[list[Trial]]:
    runs = [Run(subject, window, runner.seed) for subject in subjects for window in windows]
    found = [Trial(each.performance.returns.tolist(), len(each.performance.trades)) for each in runner.play_each(runs)]
    return [found[at : at + len(windows)] for at in range(0, len(found), len(windows))]


def _label(subject: Subject, windows: Sequence[Window]) -> Label:
    """That of the earliest window, which is the likeliest to be remembered."""
    return label("replay", windows[0].start, subject.entrant.model)
