"""Seasons that were really played, read from a home, an export or an archive. Nothing there is changed."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

from app.evidence.record import Performance, SeasonFacts, read_season
from app.evidence.statistics.claims import Label, label
from app.installation.home import Home
from app.lab.report import Report, Section
from app.ledger import codec
from app.ledger.database import Database
from app.ledger.store import Store
from app.reports.labels import MODE_LABELS, notice
from app.rules.book import HOUR
from app.rules.entries import Entry
from app.system.errors import BadInput, CheckFailed

_LEDGER = "ledger.jsonl"


@dataclass(frozen=True)
class Recorded:
    facts: SeasonFacts
    performances: list[Performance]

    @property
    def title(self) -> str:
        facts, opening = self.facts, self.facts.opening
        state = "" if facts.closed else ", ended early" if facts.stopped else ", not closed"
        return f"Season {opening.season}, from {opening.start:%Y-%m-%d}{state}"

    @property
    def last_hour(self) -> datetime:
        return self.facts.opening.start + self.facts.last_mark * HOUR

    def by_label(self) -> dict[Label, list[Performance]]:
        opening = self.facts.opening
        groups: dict[Label, list[Performance]] = {}
        for performance in self.performances:
            groups.setdefault(label(opening.mode, opening.start, performance.entrant.model), []).append(performance)
        return groups

    def return_of(self, performance: Performance) -> float:
        return float(performance.value) / self.facts.stake - 1


def read_seasons(sources: Sequence[Path], numbers: Sequence[int] = ()) -> list[Recorded]:
    """Oldest first. `numbers` choose among a home's seasons; the default is its latest."""
    found: dict[str, Recorded] = {}
    for source in sources:
        path = source.expanduser().absolute()
        for season in _in_home(Home(path), numbers) if Home(path).has_database else [_in_export(path)]:
            known = found.setdefault(season.facts.opening.origin, season)
            if season.facts.size > known.facts.size:
                found[season.facts.opening.origin] = season
    if absent := set(numbers) - {season.facts.opening.season for season in found.values()}:
        raise BadInput(f"--season: nothing given with --from holds season {min(absent)}.")
    return sorted(found.values(), key=lambda season: (season.facts.opening.start, season.facts.opening.season))


def report_on(
    seasons: Sequence[Recorded], study: str, title: str, method: str, results: dict[str, object], parts: list[Section]
) -> Report:
    modes = list(dict.fromkeys(season.facts.opening.mode for season in seasons))
    settings: dict[str, object] = {"seasons": [season.facts.opening.origin for season in seasons]}
    notices = " ".join(dict.fromkeys(map(notice, modes)))
    return Report(study, title, method, settings, results, parts, [MODE_LABELS[mode] for mode in modes], notices)


def _recorded(entries: Iterable[Entry]) -> Recorded:
    facts, performances = read_season(entries)
    return Recorded(facts, list(performances.values()))


def _in_home(home: Home, numbers: Sequence[int]) -> Iterator[Recorded]:
    with Store(Database(home)) as store:  # not `Store.open`, which would migrate it
        if store.database.revision() is None:
            raise BadInput(f"--from: {home.path} holds no season yet.")
        for number in map(store.choose_season, numbers) if numbers else [store.choose_season(None)]:
            if not (size := store.published_size(number)):
                raise BadInput(f"Season {number} has no checkpoint yet. Try again after its first seal.")
            yield _recorded(store.entries(number, 0, size))


def _in_export(path: Path) -> Recorded:
    from league_verify import verify
    from league_verify.limits import OWN_STORE

    path = path.parent if path.name == _LEDGER else path
    if not ((path / _LEDGER).is_file() or (path.is_file() and zipfile.is_zipfile(path))):
        raise BadInput(
            f"--from: {path} is not a home, an export or an archive. "
            "For a league on Postgres, give one of its archives, or the folder that `league export` writes."
        )
    report = verify(path, limits=OWN_STORE)
    if not report.ok:
        raise CheckFailed(f"--from: {path} does not verify. `league verify` on it says why.")
    if path.is_dir():
        with (path / _LEDGER).open("rb") as lines:
            return _recorded(map(codec.decode, islice(lines, report.size)))
    with zipfile.ZipFile(path) as archive:
        name = min((name for name in archive.namelist() if name.rpartition("/")[2] == _LEDGER), key=len)
        with archive.open(name) as member:
            return _recorded(map(codec.decode, islice(member, report.size)))
