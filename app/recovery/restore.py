"""Bringing a league back. A backup is unpacked, caught up and judged aside, so a refused restore changes nothing."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import league_sdk
from app.installation.home import Home
from app.ledger import merkle
from app.ledger.checkpoints import Checkpoint, Signer
from app.ledger.database import Database, Unavailable
from app.ledger.high_water import HighWater
from app.ledger.league_log import LeagueLog, Paused
from app.ledger.lock import RefereeLock
from app.ledger.store import Store
from app.machines.enrolment import snapshot
from app.machines.enrolment.next_roster import added
from app.machines.enrolment.roster import machine_folders
from app.mirror.files import Files
from app.recovery import backups, placing
from app.recovery.catch_up import catch_up, named_blobs, own_checkpoint
from app.recovery.completeness import OutsideKnowledge, position, require_complete
from app.recovery.league_log import catch_up_log
from app.recovery.sources import SeasonFiles
from app.recovery.transfer import check_trees, copy_rows
from app.reports.export import is_archived, write_archive
from app.rules.entries import SeasonClose, SeasonOpen, SeasonStop
from app.rules.season import Season
from app.system.errors import BadInput, CheckFailed
from app.system.files import write_durably


@dataclass(frozen=True, kw_only=True)
class Request:
    backup: Path | None = None  # without one, the home's own database is caught up
    sources: Sequence[SeasonFiles] = ()
    outside: OutsideKnowledge = field(default_factory=OutsideKnowledge)
    overwrite: bool = False
    abandon: bool = False
    season: int | None = None  # the one to abandon
    agents: Path | None = None


@dataclass
class Outcome:
    season: int | None = None
    entries: int = 0
    caught_up: int = 0
    abandoned: Checkpoint | None = None
    signed: Checkpoint | None = None
    warnings: list[str] = field(default_factory=list)


def restore(home: Home, request: Request, now: datetime) -> Outcome:
    if request.backup is None and not (home.has_database and home.key_file("live").exists()):
        raise BadInput(f"{home.path} holds no league to catch up. Name a backup: league restore BACKUP.")
    home.create()
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(home)))
        stack.enter_context(RefereeLock(database))
        if request.backup is None:
            store = stack.enter_context(Store.open(home, expect="live"))
            outcome = _mend(store, Signer.load(home.key_file("live")), home, home, request, None)
        else:
            outcome = _from_backup(home, database, request.backup, request, now)
            store = stack.enter_context(Store.open(home, expect="live"))
        _archive_ended_seasons(store, home)
        HighWater(home.high_water_file).note_witness_ahead(None)  # the referee asks it again
        # Last of all: until the record is there, `league run` refuses to sign.
        if outcome.abandoned:
            HighWater(home.high_water_file).abandon(outcome.abandoned)
        elif outcome.signed:
            write_durably(home.high_water_file, outcome.signed.note)
        else:
            home.high_water_file.unlink(missing_ok=True)
            HighWater(home.high_water_file).begin()
        try:
            LeagueLog(store).waiting(HighWater(home.high_water_file))
        except Paused as paused:
            outcome.warnings.append(str(paused))
    return outcome


def _from_backup(home: Home, database: Database, backup: Path, request: Request, now: datetime) -> Outcome:
    if Files.of(home).is_running:  # it would go on reading a database that has been moved aside
        raise BadInput(f"The mirror is running in {home.path}. Stop it first.")
    if not request.overwrite and placing.is_occupied(home, database):
        raise BadInput(
            f"{home.path} or its database already holds a league. Add --overwrite to put the backup in its place; "
            "what is there is kept aside. To catch up the league that is there, leave the backup out."
        )
    with tempfile.TemporaryDirectory(prefix=".restoring-", dir=home.path) as folder:
        draft = Home(Path(folder))
        manifest = backups.unpack(backup, draft.path)
        signer = Signer.load(draft.key_file("live"))
        with Store.open(draft, expect="live") as store:
            warnings = _keep_what_survives(database, store, signer)
            outcome = _mend(store, signer, home, draft, request, manifest.created)
            if not database.is_sqlite:
                database.migrate()
        aside = home.path / f"replaced-{now:%Y%m%dT%H%M%S}Z"
        outcome.warnings += warnings + placing.put_in_place(draft, home, database, signer, aside)
    return outcome


def _keep_what_survives(database: Database, draft: Store, signer: Signer) -> list[str]:
    """The database that is being replaced may be sound, and ahead of the backup."""
    if placing.is_new_sqlite(database):
        return []
    old = Store(database)
    try:
        if database.revision() is None or not (seasons := old.seasons()):
            return []
        if not _is_ours(old, seasons[-1], signer):
            raise CheckFailed(f"{database.name} holds another league. Restore into an empty database.")
        database.migrate()
        check_trees(old)
        copy_rows(database, draft.database)
    except (CheckFailed, Unavailable):
        if not database.is_sqlite:  # a file can be moved aside, but nothing can be taken out of Postgres
            raise
        return [f"Nothing was taken from the old {database.name}: it is damaged, or is another league's."]
    return []


def _mend(
    store: Store, signer: Signer, home: Home, files: Home, request: Request, backed_up: datetime | None
) -> Outcome:
    """Catch up, and decide how the league may go on."""
    check_trees(store)
    if any(not _is_ours(store, number, signer) for number in store.seasons()):
        raise CheckFailed("The signing key is not the one that signed this database. Restore a backup that has both.")
    before = sum(map(store.size, store.seasons()))
    seen = [catch_up(store, signer, source) for source in request.sources]
    for source in request.sources:
        catch_up_log(store, signer, source)
    numbers = store.seasons()
    season = store.fold(numbers[-1]) if numbers else None
    record, given_up = _records(home, signer)
    logged = (leaf.checkpoint for leaf in LeagueLog(store).leaves(max(LeagueLog(store).size() - 1, 0)))
    seen += [signer.sign(each.origin, each.size, each.root) for each in logged]  # a leaf shows what was signed too
    seen += [record, *map(store.checkpoint, numbers[-1:])]
    newest = max(filter(None, seen), key=position, default=None)
    outcome = Outcome(
        season=season.opening.season if season else None,
        entries=season.size if season else 0,
        caught_up=sum(map(store.size, numbers)) - before,
        signed=newest,
        warnings=_shortcomings(store),
    )
    # Once given up, a season stays so, even if its entries turn up.
    if given_up and newest and newest.season == given_up.season and not request.abandon:
        outcome.abandoned = newest
    elif request.abandon:
        outcome.abandoned = _to_abandon(store, signer, season, newest, record, request)
    else:
        require_complete(store, season, newest=newest, record=record, outside=request.outside, backed_up=backed_up)
        if season:
            _require_snapshots(store, season, [home, files], request.agents)
        if season and season.phase != "decisions":
            # A copy's last entries may have been published, so the record must cover them from the start.
            root = store.root(season.opening.season, season.size)
            outcome.signed = signer.sign(season.opening.origin, season.size, root)
    return outcome


def _records(home: Home, signer: Signer) -> tuple[Checkpoint | None, Checkpoint | None]:
    """The high-water record and the note of an abandoned season. Those that a new, empty league made don't count."""

    def read(path: Path) -> Checkpoint | None:
        return own_checkpoint(signer, path.read_bytes()) if path.is_file() else None

    return read(home.high_water_file), read(placing.abandoned_file(home))


def _to_abandon(
    store: Store,
    signer: Signer,
    season: Season | None,
    newest: Checkpoint | None,
    record: Checkpoint | None,
    request: Request,
) -> Checkpoint:
    """The next season takes the next number, so a wrong one here would sign a second history of that."""
    known = max(season.opening.season if season else 0, newest.season if newest else 0)
    told = request.season or (request.outside.last_signed or (0, 0))[0]
    if not told and (record is None or record != newest):
        raise BadInput(
            "--abandon-season: the record of what was last signed is lost, so say with --season N which season had "
            "opened last, as the site or the alerts showed. It may be later than any in the backup."
        )
    number = told or known
    if number < known:
        raise BadInput(f"--season: season {known} had already opened, so season {number} can't be abandoned.")
    if season and season.ending and season.opening.season == number:
        raise BadInput(f"--abandon-season: season {number} is whole and has ended, so there is nothing to abandon.")
    if newest and newest.season == number:
        return newest
    identity = store.identity()
    league = identity.id if identity else newest.origin.rpartition("/")[0] if newest else None
    if league is None:
        raise BadInput("--abandon-season: no season of this league was found. Start a new league in an empty home.")
    # No checkpoint of it survives. That of the empty tree is consistent with all that were published.
    return signer.sign(f"{league}/{number}", 0, merkle.EMPTY_ROOT)


def _require_snapshots(store: Store, season: Season, homes: Sequence[Home], agents: Path | None) -> None:
    """Exports and witnesses hold no machine's code. The same files give the same hash, wherever they are found."""
    champion = season.ending.champion if isinstance(season.ending, SeasonClose) else None
    needed = [each for each in season.opening.machines if season.ending is None or each.name == champion]

    def lacking() -> dict[str, str]:
        named = {each.snapshot: each.name for each in needed} | {each.sdk: "league_sdk" for each in needed}
        return {key: name for key, name in named.items() if key and store.blob(key, private_too=True) is None}

    if wanted := lacking():
        entered = [folder for home in homes for folder in added(home).values()]
        sdks = [Path(league_sdk.__file__).parent, *([agents.absolute().parent / "league_sdk"] if agents else [])]
        for folder in (*sdks, *machine_folders(agents), *entered):
            with suppress(BadInput):
                if (blob := snapshot.take(folder)).hash in wanted:
                    store.add_blobs([blob])
    if names := sorted(set(lacking().values())):
        raise CheckFailed(
            f"Season {season.opening.season} opened after the backup, and the code of {', '.join(names)} is missing. "
            "Add the second copy with --from, or give --agents a folder with those machines as they were then, "
            "and that release's league_sdk beside it. Failing both, use --abandon-season."
        )


def _shortcomings(store: Store) -> list[str]:
    """What is missing from the past. None of it can cause a second history, and it can still be added later."""
    warnings = []
    for number in store.seasons():
        previous = _opening(store, number).previous
        if previous and previous.ending != "abandoned":
            last = Checkpoint.parse(previous.checkpoint.encode())
            if store.size(previous.season) < last.size:
                warnings.append(f"Season {previous.season} is incomplete. Add it with `league restore --from ARCHIVE`.")
        public = (digest for digest, kind in named_blobs(store.entries(number)).items() if kind != "snapshot")
        if lost := sum(store.blob(digest) is None for digest in public):
            warnings.append(
                f"Season {number} lacks {lost} of its time-stamps and conversations, so it won't verify in full. "
                "Add them with `league restore --from EXPORT`."
            )
    return warnings


def _archive_ended_seasons(store: Store, home: Home) -> None:
    for number in store.seasons():
        size = store.size(number)
        has_ended = isinstance(next(store.entries(number, size - 1)), SeasonClose | SeasonStop)
        if has_ended and store.published_size(number) == size and not is_archived(store, number, home.archives):
            write_archive(store, number, home.archives)


def _opening(store: Store, number: int) -> SeasonOpen:
    opening = next(store.entries(number, 0, 1))
    assert isinstance(opening, SeasonOpen)
    return opening


def _is_ours(store: Store, number: int, signer: Signer) -> bool:
    opening = _opening(store, number)
    return opening.key == signer.verifier_key(opening.origin)
