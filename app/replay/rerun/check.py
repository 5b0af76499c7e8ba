"""From a verified season and some folders to the report's `rerun`."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from app.candles.outside import CandleFolder, VenueHistory
from app.installation.home import Home
from app.ledger import merkle
from app.ledger.blobs import Blob
from app.ledger.checkpoints import Checkpoint
from app.ledger.store import Store
from app.machines.base import HISTORY_CANDLES, Machines
from app.machines.enrolment.manifest import FILE_NAME
from app.machines.models.recorded import RecordedBroker, calls_of
from app.market.stored import StoredMarket
from app.referee.recorded import RecordedMarket
from app.replay.recipe import Replay
from app.replay.remarks import Tell
from app.replay.rerun.entrants import Claim, claims_of, roster_for
from app.replay.rerun.play import Comparison, compare
from app.rules.entries import GuestJoin, SeasonOpen
from app.rules.series import HOUR_SECONDS
from app.system.clock import HandClock, iso
from app.system.errors import BadInput
from league_verify import Fault, Limits, Report
from league_verify.sources import Source
from league_verify.verification import open_source
from league_verify.wording import WHO_DECIDED

ANSWER_SECONDS = 240  # as long as it had in the season


def folders_in(paths: Sequence[Path]) -> list[Path]:
    folders = []
    for path in (Path(os.path.abspath(path)) for path in paths):
        found = [path] if (path / FILE_NAME).is_file() else sorted(each.parent for each in path.glob(f"*/{FILE_NAME}"))
        if not found:
            raise BadInput(f"--rerun: {path} has no {FILE_NAME}, and holds no folder that has one.")
        folders += found
    return folders


def check_decisions(
    report: Report,
    folders: Sequence[Path],
    outside: CandleFolder | VenueHistory,
    limits: Limits,
    tell: Tell,
    *,
    no_sandbox: bool = False,
) -> None:
    """Adds to a report that has verified. Another hash, another order or another prediction makes it fail."""
    assert report.season is not None
    with (
        tempfile.TemporaryDirectory(prefix="league-rerun-", ignore_cleanup_errors=True) as scratch,
        Store.open(Home(Path(scratch, "ledger"))) as store,
    ):
        opening, claims = _read_again(report, folders, store, limits)
        market = _earlier_candles(opening, outside)
        broker, caveats = RecordedBroker(store, opening.season), {}
        starters: dict[str, Callable[[], Machines]] = {}
        for claim in (claim for claim in claims if claim.hash_matches):
            name = claim.entered.name
            roster, caveats[name] = roster_for(claim, Path(scratch, "code"), no_sandbox=no_sandbox)
            recipe = Replay(
                roster=roster, market=market, start=opening.start, deadline_seconds=ANSWER_SECONDS, broker=broker
            )
            programs = recipe.programs(Path(scratch, "machines"))
            starters[name] = partial(recipe.processes, programs, HandClock(opening.start))
        if starters:
            tell(f"Playing again: {', '.join(starters)}")
        found = compare(store.entries(opening.season), RecordedMarket(market, store, opening.season), starters)
    shortfall = _shortfall(opening, market)
    for claim in claims:
        name = claim.entered.name
        _add(report, claim, found.get(name), [*caveats.get(name, ()), *shortfall])
    if report.ok and found.keys() >= {entrant.name for entrant in opening.machines}:
        report.not_proved.remove(WHO_DECIDED)
    if any(claim.entered.model for claim in claims):
        report.not_proved.append("That the recorded answers really came from the models that the ledger names.")


def _read_again(
    report: Report, folders: Sequence[Path], store: Store, limits: Limits
) -> tuple[SeasonOpen, list[Claim]]:
    """Into `store`: the very entries that were verified, and the conversations of the machines to be played."""
    assert report.checkpoint is not None
    verified = Checkpoint.parse(report.checkpoint.encode())
    season, size = verified.season, verified.size
    try:
        with closing(open_source(report.source, season, limits)) as source:
            lines = [line.removesuffix(b"\n") for line in islice(source.entries(size), size)]
            if merkle.root_of(lines) != verified.root:
                raise BadInput(f"--rerun: {report.source} has changed since it was verified. Try again.")
            store.append(season, 0, lines)
            opening = next(store.entries(season, 0, 1))
            assert isinstance(opening, SeasonOpen)
            guests = {entry.entrant.name: entry.entrant for entry in store.entries_of(GuestJoin, season)}
            claims = claims_of(folders, [*opening.machines, *guests.values()])
            _copy_conversations(source, store, season, {claim.entered.name for claim in claims})
    except Fault as fault:
        raise BadInput(f"--rerun: {report.source} can't be read again: {fault.message}.") from None
    return opening, claims


def _copy_conversations(source: Source, store: Store, season: int, names: set[str]) -> None:
    """Each is stored under the hash of its bytes, so one that has been changed is never found."""
    digests = dict.fromkeys(call.conversation for machine, _, call in calls_of(store, season) if machine in names)
    store.add_blobs(Blob("conversation", source.blob(digest)) for digest in digests)


def _earlier_candles(opening: SeasonOpen, outside: CandleFolder | VenueHistory) -> StoredMarket:
    """The opening history, and the hours that the ledger lacks, which a machine is shown when it starts again."""
    start = int(opening.start.timestamp())
    first, last = start - (HISTORY_CANDLES + 1) * HOUR_SECONDS, start + opening.rules.days * 24 * HOUR_SECONDS
    return StoredMarket(
        outside.name, {coin: dict(sorted(outside.hourly(coin, first, last).items())) for coin in opening.coins}
    )


def _shortfall(opening: SeasonOpen, market: StoredMarket) -> list[str]:
    earlier = market.history(opening.start, opening.coins, HISTORY_CANDLES, opening.start)
    coin, series = min(earlier.items(), key=lambda item: len(item[1]))
    short = f"only {len(series):,} of the {HISTORY_CANDLES:,} candles of {coin} from before the season"
    return [short] if len(series) < HISTORY_CANDLES else []


def _add(report: Report, claim: Claim, found: Comparison | None, caveats: list[str]) -> None:
    name, seq, difference = claim.entered.name, 0, found and found.first_difference
    if found is None:
        fault = f"{claim.folder} does not have the hash with which {name} was entered"
        summary = f"{fault}, so it was not played. Any added, removed or edited file changes the hash."
    else:
        fault = ""
        summary = (
            f"{name} has the ledger's hash. It gave the same orders and predictions in {found.hours_matched:,} of "
            f"{found.hours:,} hours, which hold {found.orders:,} orders."
        )
        if difference:
            seq, fault = difference.seq, f"played again, {name} decides otherwise at {iso(difference.hour)}"
            summary += (
                f" The first that differs is {iso(difference.hour)}, entry {seq}: the ledger has {difference.ledger}, "
                f"and it answered {difference.rerun}. A restart of the league, which the ledger does not record, can "
                "change a machine that remembers more than it saves."
            )
            summary += f" It was played with {' and '.join(caveats)}." if caveats else ""
        if found.silenced:
            summary += (
                f" The ledger gives it {found.faults:,} faults, and in {len(found.silenced):,} of those hours it "
                f"placed orders here, first at entry {found.silenced[0]}."
            )
            report.not_proved.append(f"That {name}'s faults were its own.")
    figures: dict[str, Any] = msgspec.to_builtins(found) or {}
    report.rerun.append({"name": name, "hash_matches": claim.hash_matches, **figures, "summary": summary})
    if fault and report.fault is None:
        report.fault = Fault("rerun", seq, fault)
        for machine in report.doubt["machines"] if report.doubt else ():
            machine["beyond_doubt"] = False
        for machine in report.doubt_details["machines"] if report.doubt_details else ():
            machine["obstacles"].append("verifies")
