"""Searching a machine's parameters, and comparing two versions."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from app.candles.folder import market_of
from app.installation.home import practice_home
from app.lab import periods
from app.lab.report import Report, settings_of
from app.lab.runner import folder_of
from app.lab.search import trials
from app.lab.search.variants import MAX_VARIANTS, Values, spelt, variants_of
from app.lab.studies import compare as comparing
from app.lab.studies import sweep as sweeping
from app.workbench.contestants import Contestant, Folder
from app.workbench.runs import Runner
from app.workbench.tear_sheet import labels
from league_lab._arguments import (
    AnyMachine,
    Data,
    PathLike,
    When,
    hour,
    load,
    python_terms,
    rules_for,
    warn,
    whole_number,
)
from league_lab._page import Page

_MOST_NOTES = 8


@python_terms()
def sweep(
    machine: AnyMachine,
    grid: Mapping[str, Iterable[object]],
    data: Data,
    start: When | None = None,
    end: When | None = None,
    days: int = 30,
    *,
    sample: int | None = None,
    where: Callable[[Values], bool] | None = None,
    earlier_trials: int = 0,
    coins: Sequence[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    home: PathLike | None = None,
    fresh: bool = False,
    progress: bool = True,
) -> "Search":
    """Try every combination of `grid` that `where` allows, or a random `sample`, over windows of `days`.

    It runs on every core, or on the Dask cluster at `scheduler`. Runs are kept in the practice `home`, so the same call
    resumes, unless it is `fresh`. A folder's `trials` is raised in its agent.toml; for a class, state `earlier_trials`.
    """
    contestant, seed = Contestant.of(machine), whole_number(seed, "seed")
    sample = None if sample is None else whole_number(sample, "sample", 1, MAX_VARIANTS)
    stated, workers = whole_number(earlier_trials, "earlier_trials"), _workers(workers)
    variants = variants_of(grid, contestant.parameters, contestant.name, sample=sample, seed=seed, keep=where)
    windows, notes = _windows([contestant], data, coins, start, end, days)
    sweeping.split(windows)
    told = warn(notes)
    runner = Runner(contestant, contestant.name, _lab(home), seed, workers, scheduler, fresh, progress)
    whole = [contestant.parameters | dict(values) for values in variants]
    stated += len(variants)

    def count(folder: Path) -> int:
        return trials.count_trials(runner.folder, folder, runner.code, whole, stated)

    def so_far() -> int:
        return count(contestant.source.path) if isinstance(contestant.source, Folder) else stated

    found = sweeping.search(variants, windows, runner.play, so_far)
    report = sweeping.report(contestant.name, found, "cutoff unknown", settings_of([], windows, seed))
    warn(sweeping.idle_notes(found))  # the report has them already
    told += warn(_about_runs([runner])) + _reuse([runner])
    return Search(found, contestant.with_values(found.to_keep(contestant.parameters)), _labelled(report, told), count)


class Search(Page):
    """`verdict` is `overfitted`, `unconfirmed` or `confirmed`. A figure that can't be known is None."""

    def __init__(
        self, found: sweeping.Findings, best: Contestant, report: Report, count: Callable[[Path], int]
    ) -> None:
        self._found, self._page, self._count = found, report, count
        self.verdict, self.best, self.trials = found.verdict, dict(found.best), found.trials
        self.machine = best
        """With the best values, to replay or compare."""
        self.beats_luck, self.deflated_sharpe = found.beats_luck.value, found.deflated_sharpe.value
        self.overfitting_probability = found.overfitting_probability.value
        self.later_return, self.holdout_return = found.later_return, found.holdout_return
        self.warnings = report.warnings
        self.variants = _by_parameters(found.variants).sort_values("sharpe", ascending=False, kind="stable")
        """Indexed by their values, best first. These figures were used to choose, so they flatter."""
        self.tests = _by_parameters(found.tests)
        """Each later window, played by the variant that was best before it. The holdout comes last."""

    def __repr__(self) -> str:
        return f"{self._found.sentence} It is {spelt(self.best)}." if self.best else self._found.sentence

    def save(self, folder: PathLike) -> None:
        """Write the best values and the count of trials into that machine's agent.toml."""
        target = Contestant.of(folder).with_values(self.machine.values)
        assert isinstance(target.source, Folder)
        self._count(target.source.path)
        trials.save_values(target.source.path, target.values)

    def _report(self) -> Report:
        return self._page


def _by_parameters(rows: Sequence[sweeping.Variant | sweeping.Test]) -> pd.DataFrame:
    table = pd.DataFrame(map(vars, rows))
    values = pd.DataFrame(list(table.pop("parameters")))
    return table.set_index([values[name] for name in values.columns])


@python_terms()
def compare(
    first: AnyMachine,
    second: AnyMachine,
    data: Data,
    start: When | None = None,
    end: When | None = None,
    days: int = 30,
    *,
    coins: Sequence[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    home: PathLike | None = None,
    fresh: bool = False,
    progress: bool = True,
) -> "Comparison":
    """Play both on the same windows and with the same random numbers, and give the paired difference."""
    both, seed, workers = [Contestant.of(first), Contestant.of(second)], whole_number(seed, "seed"), _workers(workers)
    windows, notes = _windows(both, data, coins, start, end, days)
    comparing.check_enough(windows)
    told = warn(notes)
    runners = [Runner(each, both[0].name, _lab(home), seed, workers, scheduler, fresh, progress) for each in both]
    found = comparing.difference(windows, *(runner.play([{}], windows)[0] for runner in runners))
    one, other = (f"{each.name} {spelt(each.values)}".strip() for each in both)
    report = comparing.report(one, other, found, "cutoff unknown", settings_of([], windows, seed))
    return Comparison(found, _labelled(report, told + warn(_about_runs(runners)) + _reuse(runners)))


class Comparison(Page):
    """`verdict` is `second_better`, `first_better` or `cannot_tell`."""

    def __init__(self, found: comparing.Difference, report: Report) -> None:
        self._found, self._page, mean = found, report, found.daily_difference
        self.verdict, self.warnings = found.verdict, report.warnings
        self.difference = mean.value
        """The mean of each day's return of the second less that of the first."""
        self.interval = mean.low, mean.high
        self.windows = pd.DataFrame(map(vars, found.windows)).set_index("start")
        """Each version's return in each."""

    def __repr__(self) -> str:
        return self._found.sentence

    def _report(self) -> Report:
        return self._page


def _about_runs(runners: Sequence[Runner]) -> list[str]:
    """The commonest, since each of many variants may have a remark of its own."""
    return [note for note, _ in Counter(note for runner in runners for note in runner.notes).most_common(_MOST_NOTES)]


def _reuse(runners: Sequence[Runner]) -> list[str]:
    """Not every change can be seen: a file whose name is worked out, say, or a database."""
    if not (count := sum(sum(runner.reused) for runner in runners)):
        return []
    note = f"Runs reused from before: {count:,}. If what the machine reads has changed, `fresh=True` plays them again."
    if runners[0].shows_progress:
        print(note, file=sys.stderr)
    return [note]


def _workers(count: int | None) -> int | None:
    return None if count is None else whole_number(count, "workers", 1, 1024)


def _lab(home: PathLike | None) -> Path:
    return folder_of(practice_home(None if home is None else Path(home)))


def _windows(
    machines: Sequence[Contestant],
    data: Data,
    coins: Sequence[str] | None,
    start: When | None,
    end: When | None,
    days: int,
) -> tuple[list[periods.Window], list[str]]:
    first, last = None if start is None else hour(start, "start"), None if end is None else hour(end, "end")
    rules, candles = rules_for(days), load(data, coins=coins)
    market = market_of(candles.files.items(), candles.notes, rules)
    return periods.every_window(market, rules, first, last, max(each.history_candles for each in machines))


def _labelled(report: Report, notes: list[str]) -> Report:
    return replace(report, modes=labels(sandboxed=False), warnings=[*notes, *report.warnings])
