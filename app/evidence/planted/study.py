"""Many planted seasons, on every core or on a cluster, kept in a file so that a long run can be resumed or regraded.

The file has a JSON line for each season: `{"design": 1, "seed": 7, "outcomes": […]}`.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from app.evidence.planted.season import Outcome, play_season
from app.system.errors import BadInput
from app.system.jobs import run_jobs

DESIGN = 1
"""Raise it when a seed would give other outcomes than it did."""


class _Kept(msgspec.Struct):
    design: int
    seed: int
    outcomes: list[Outcome]


def _read(path: Path) -> dict[int, list[Outcome]]:
    """Also drops a last line that an interruption cut short, so that the next can follow."""
    with path.open("a+b") as file:
        file.seek(0)
        seasons, whole = {}, 0
        for number, line in enumerate(file, 1):
            try:
                kept = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=_Kept) if line.strip() else None
            except msgspec.DecodeError:
                if line.endswith(b"\n") or not b'{"design":'.startswith(line[:10]):
                    raise BadInput(f"--keep: line {number} of {path} is no planted season. Name a new file.") from None
                file.truncate(whole)
                break
            if kept and kept.design != DESIGN:
                raise BadInput(f"--keep: {path} was made by another design of the planted league. Name a new file.")
            if kept:
                seasons[kept.seed] = kept.outcomes
            whole += len(line)
            if not line.endswith(b"\n"):
                file.write(b"\n")
                break
        return seasons


def play_seasons(
    seeds: Sequence[int],
    *,
    keep: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> list[list[Outcome]]:
    try:
        seasons = _read(keep) if keep else {}
    except OSError as error:
        raise BadInput(f"--keep: {keep} can't be used: {error.strerror}.") from None
    due = [seed for seed in seeds if seed not in seasons]
    with closing(run_jobs(play_season, due, workers=workers, scheduler=scheduler)) as results:
        for done, (index, outcomes) in enumerate(results, len(seeds) - len(due) + 1):
            seasons[due[index]] = outcomes
            if keep:
                _append(keep, _Kept(DESIGN, due[index], outcomes))
            progress(done)
    return [seasons[seed] for seed in seeds]


def _append(path: Path, season: _Kept) -> None:
    try:
        with path.open("ab") as file:
            file.write(msgspec.json.encode(season) + b"\n")
    except OSError as error:
        raise BadInput(f"--keep: {path} can't be written: {error.strerror}.") from None
