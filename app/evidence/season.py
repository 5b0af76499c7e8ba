"""A season's evidence, from a store. Only what is under a signed checkpoint is used."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.evidence import repeats
from app.evidence.reports.report import Background, Evidence, evidence_of
from app.evidence.statistics.regimes import LOOK_BACK_HOURS
from app.installation.home import Home
from app.ledger.merkle import leaf_hash
from app.ledger.store import Store
from app.reports.seasons import summaries
from app.rules.book import HOUR
from app.rules.entries import Reading, SeasonClose, SeasonOpen
from app.system.errors import BadInput

if TYPE_CHECKING:
    from league_verify import Report

OnReport = Callable[["Report"], None]

_PAGE = 2000


def opening_of(store: Store, number: int) -> SeasonOpen:
    opening = next(store.entries(number, 0, 1))
    assert isinstance(opening, SeasonOpen)
    return opening


def repeat_studies(home: Home | None, opening: SeasonOpen) -> dict[str, repeats.Repeats]:
    return {entrant.name: found for entrant in opening.machines if home and (found := repeats.read(home, entrant.hash))}


def run_verifier(store: Store, number: int, size: int, on_report: OnReport | None = None) -> bool | None:
    """Whether the independent verifier accepts the first `size` entries. None if it could not tell."""
    from app.reports.export import export_folder
    from league_verify import verify
    from league_verify.limits import OWN_STORE

    with tempfile.TemporaryDirectory(prefix="league-evidence-") as folder:
        export_folder(store, number, Path(folder))
        report = verify(folder, season=number, limits=OWN_STORE)
    if on_report:
        on_report(report)
    fault = report.fault
    if fault is None:
        return report.ok
    # The season may have grown since `size` was taken.
    return None if fault.rule in ("limit", "verifier") or (fault.seq or 0) >= size else False


def season_evidence(
    store: Store,
    number: int,
    home: Home | None = None,
    *,
    verify: bool = False,
    known: Evidence | None = None,
    on_report: OnReport | None = None,
) -> Evidence:
    """`home` is where the lab's repeat studies are looked for.

    The third question needs the verifier's word: `verify` runs it, and `known`, if it is about the very same entries,
    lends its verdict. With neither, the answer is at best unknown.
    """
    size = store.published_size(number)
    if not size:
        raise BadInput(f"Season {number} has no checkpoint yet. Try again after its first seal.")
    opening, last_hash = opening_of(store, number), leaf_hash(next(store.lines(number, size - 1, size))).hex()
    root = store.root(number, size).hex()
    verified = known.verified if known and known.root == root else None
    earlier = [opening_of(store, each) for each in store.seasons() if each < number]
    before = next((each for each in earlier if opening.previous and each.season == opening.previous.season), None)
    background = Background(
        root=root,
        # Two names for one code are two tries all the same: each has its own seed.
        versions=len({(entrant.name, entrant.hash) for each in (*earlier, opening) for entrant in each.machines}),
        earlier_closes=dict(_earlier_closes(store, before, opening)) if before else {},
        previous_returns=_final_returns(store, before) if before else {},
        repeats=repeat_studies(home, opening),
        verified=run_verifier(store, number, size, on_report) if verify and verified is None else verified,
    )
    return as_it_stands(store, evidence_of(store.entries(number, 0, size), last_hash, background))


def as_it_stands(store: Store, evidence: Evidence) -> Evidence:
    """An abandoned season has ended early too, though none of its own entries says so."""
    if evidence.closed or evidence.stopped:
        return evidence
    abandoned = any(each.season == evidence.season and each.state == "abandoned" for each in summaries(store))
    return replace(evidence, stopped=abandoned)


def _final_returns(store: Store, opening: SeasonOpen) -> dict[str, float]:
    size = store.published_size(opening.season)
    last = next(store.entries(opening.season, max(size - 1, 0), size), None)
    results = last.results if isinstance(last, SeasonClose) else ()
    return {result.machine: float(result.value) / float(opening.rules.stake) - 1 for result in results}


def _earlier_closes(store: Store, before: SeasonOpen, opening: SeasonOpen) -> Iterator[tuple[int, float]]:
    """Bitcoin's closes from the end of the season before, read backwards until there are enough."""
    for stop in range(store.published_size(before.season), 0, -_PAGE):
        for entry in reversed(list(store.entries_of(Reading, before.season, max(stop - _PAGE, 0), stop))):
            if candle := entry.candles.get(opening.rules.guardian_coin):
                hour = (entry.hour - opening.start) // HOUR
                yield hour, float(candle.close)
                if hour <= -LOOK_BACK_HOURS:
                    return
