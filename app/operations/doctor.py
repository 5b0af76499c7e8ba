"""Checks of everything that a live league needs. None of them changes the league."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Literal

from app.installation import environment
from app.installation.alerts import Alerts
from app.installation.liveness import RefereeLiveness, read_liveness
from app.installation.logs import Scrubber
from app.installation.published_folders import check_secrets_are_private, refuse_if_published
from app.installation.settings import Settings
from app.ledger.checkpoints import Signer
from app.ledger.database import REVISIONS, Database
from app.ledger.high_water import HighWater
from app.ledger.store import Store
from app.machines.field.check import warnings
from app.machines.field.sample import MODELS_SECONDS, sample_decisions, turns_taken
from app.machines.models.listing import with_listings
from app.machines.sandbox.support import isolation
from app.market import synthetic
from app.market.base import coin_list
from app.mirror.public import SILENT_SECONDS, silent_seconds
from app.mirror.settings import MirrorSettings
from app.operations.monitoring import heartbeat
from app.operations.monitoring.news import say
from app.operations.processes.launch import Launch, misspelled_settings
from app.operations.witness_check import try_witnesses
from app.recovery import backups
from app.recovery.placing import is_new_sqlite
from app.recovery.transfer import check_trees
from app.referee.stamps import check_authority, load_authorities
from app.replay.recipe import Replay
from app.rules.book import STANDARD, Rules
from app.rules.entries import Fault
from app.rules.series import HOUR_SECONDS
from app.system.clock import iso, whole_hour
from app.system.errors import LeagueError
from app.system.text import printable
from app.venues.base import VenueError
from app.venues.configured import open_venue, stablecoin_hint

CLOCK_WARNING_SECONDS, CLOCK_FAILURE_SECONDS = 2, 30
DISK_WARNING_BYTES, DISK_FAILURE_BYTES = 2 << 30, 200 << 20
ANSWER_SECONDS = 30

_USE_NTP = "Keep the host on network time: timedatectl set-ntp true."


@dataclass(frozen=True)
class Finding:
    check: str
    result: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str | None = None  # None where the detail gives it


Findings = Iterator[Finding]


def examine(launch: Launch) -> Findings:
    """One check's failure never hides the next."""
    checks: dict[str, Callable[[Launch], Findings]] = {
        "settings": _settings,
        "database": _database,
        "keys": _keys,
        "disk": _disk,
        "venue": _venue,
        "sandbox": _sandbox,
        "machines": _machines,
        "models": _models,
        "time-stamps": _authorities,
        "witnesses": _witnesses,
        "alerts": _alerts,
        "heartbeat": _heartbeat,
        "backups": _backups,
        "second copy": _second_copy,
        "mirror": _mirror,
    }
    scrub, told = Scrubber.from_settings(), set()
    for name, check in checks.items():
        try:
            for finding in check(launch):
                yield replace(finding, detail=scrub(finding.detail))
        except LeagueError as error:
            detail = "It can't be checked until the failure above is mended." if str(error) in told else str(error)
            told.add(str(error))
            yield Finding(name, "failed", scrub(detail))
        except OSError as error:
            yield Finding(name, "failed", f"{error.filename}: {error.strerror}.", "Check its owner, mode and disk.")


def _settings(launch: Launch) -> Findings:
    for warning in misspelled_settings():
        yield Finding("settings", "warning", warning)
    launch.check_settings()
    file = environment.env_file()
    yield Finding("settings", "ok", f"From {f'{file} and ' if file.is_file() else ''}the environment.")
    if changed := launch.operations().rules.changed():
        detail = f"The rules are not standard ({', '.join(changed)}), so no champion can be copied."
        yield Finding("settings", "warning", detail, "Unset LEAGUE_SEASON_DAYS and LEAGUE_FEE, unless that is meant.")


def _database(launch: Launch) -> Findings:
    home = launch.home
    if not home.has_database and not home.key_file("live").exists():
        launch.check_home()
        yield Finding("database", "ok", f"None yet: `league run` makes {home.sqlite_file}.")
        return
    with closing(Database(home)) as database:
        revision = None if is_new_sqlite(database) else database.revision()
        if revision != REVISIONS[-1]:
            detail = f"{database.name} is at schema {revision}." if revision else f"{database.name} has no tables yet."
            if revision is None and home.key_file("live").exists() and HighWater(home.high_water_file).last():
                yield Finding("database", "failed", detail, "Check LEAGUE_DATABASE_URL, or use `league restore`.")
            else:
                yield Finding("migrations", "warning", detail, "Run `league database migrate`, as its owner.")
            return
        yield Finding("migrations", "ok", f"Schema {revision}, the latest.")
        store = Store(database)
        identity = store.identity()
        if identity and identity.kind != "live":
            yield Finding("database", "failed", f"{database.name} is a practice store.", "Choose another --home.")
            return
        if identity:
            Signer.load(home.key_file("live"))
        if home.key_file("live").exists():
            HighWater(home.high_water_file).check(store)
        try:
            check_trees(store)
        except LeagueError as error:
            yield Finding("database", "failed", str(error), "Bring it back with `league restore BACKUP --overwrite`.")
            return
        yield Finding("database", "ok", f"{database.name}: every season gives its signed root.")


def _keys(launch: Launch) -> Findings:
    check_secrets_are_private(launch.home)
    key = launch.home.key_file("live")
    files, scrub = [key, MirrorSettings.load().mirror_key_file], Scrubber.from_settings()
    if any(scrub(value) != value for value in environment.from_file().values()):
        files.append(environment.env_file())
    present = [path.expanduser() for path in files if path and path.expanduser().is_file()]
    exposed = [path for path in present if os.name == "posix" and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]
    for path in exposed:
        yield Finding("keys", "failed", f"Other users have access to {path}.", f"chmod 600 {path}")
    if key.exists():
        Signer.load(key)
    if not exposed:
        yield Finding(
            "keys", "ok", "Only their owner can read them." if key.exists() else "`league run` makes the key."
        )


def _disk(launch: Launch) -> Findings:
    folder = _nearest(launch.home.path)
    free = shutil.disk_usage(folder).free
    detail = f"{free / (1 << 30):.1f} GB are free in {folder}."
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        yield Finding("disk", "failed", f"{folder} can't be written to.", "Choose another --home, or change its owner.")
    elif free < DISK_WARNING_BYTES:
        yield Finding("disk", "failed" if free < DISK_FAILURE_BYTES else "warning", detail, "Free at least 2 GB.")
    else:
        yield Finding("disk", "ok", detail)


def _venue(launch: Launch) -> Findings:
    settings = Settings.load()
    coins, venue = coin_list(settings.coins, "LEAGUE_COINS", STANDARD.guardian_coin), open_venue(settings)
    try:
        before, time, after = datetime.now(UTC), venue.time(), datetime.now(UTC)
        yield _clock(max((before - time).total_seconds(), 0) + min((after - time).total_seconds(), 0))
        trading, last = venue.products(), int(whole_hour(time).timestamp()) - HOUR_SECONDS
        if closed := [coin for coin in coins if not trading.get(coin)]:
            detail = f"Not open for trading at {venue.name}: {', '.join(closed)}."
            remedy = f"Correct LEAGUE_COINS, or wait if trading is only halted.{stablecoin_hint(settings)}"
            yield Finding("venue", "failed", detail, remedy)
            return
        for coin in coins:
            quote = venue.book(coin)
            if not venue.candles(coin, last - 3 * HOUR_SECONDS, last):
                raise VenueError(f"{venue.name} has no recent candle for {coin}")
            if not 0 < quote.bid <= quote.ask or abs(quote.time - time) > timedelta(minutes=5):
                raise VenueError(f"{coin}'s order book is stale or crossed")
    except VenueError as error:
        remedy = "Check the network and LEAGUE_VENUE_URL. With no network, `make demo` plays a season offline."
        yield Finding("venue", "failed", f"{error}.", remedy)
    else:
        yield Finding("venue", "ok", f"{venue.name} gave candles and an order book for each of {len(coins)} coins.")


def _clock(ahead_seconds: float) -> Finding:
    if abs(ahead_seconds) <= CLOCK_WARNING_SECONDS:
        return Finding("clock", "ok", f"Within {CLOCK_WARNING_SECONDS} s of the venue's.")
    detail = f"This host is {abs(ahead_seconds):.0f} s {'ahead of' if ahead_seconds > 0 else 'behind'} the venue."
    return Finding("clock", "failed" if abs(ahead_seconds) > CLOCK_FAILURE_SECONDS else "warning", detail, _USE_NTP)


def _sandbox(launch: Launch) -> Findings:
    offered = isolation()
    detail = f"{offered.detail}." if offered.available else f"Machines can't be isolated here: {offered.detail}."
    yield Finding("sandbox", "ok" if offered.available else "warning", detail, offered.remedy)


def _machines(launch: Launch) -> Findings:
    """Each plays a day on generated prices, with no model, from a snapshot of its own."""
    start = datetime(2025, 1, 1, tzinfo=UTC)
    plan = launch.plan(start)
    recipe = Replay(
        roster=plan.roster,
        market=synthetic.generate(start, 1, 0, dict.fromkeys(plan.coins, 100)),
        start=start,
        rules=Rules(days=1),
        language=plan.language,
        deadline_seconds=ANSWER_SECONDS,
    )
    with tempfile.TemporaryDirectory(prefix="league-doctor-", ignore_cleanup_errors=True) as folder:
        _, entries = recipe.play_in_memory(partial(recipe.processes, recipe.programs(Path(folder), [launch.home.path])))
    for left_out, why in plan.roster.left_out:
        yield Finding(f"machine {left_out}", "failed", why, "Until it is mended, the next season leaves it out.")
    for entrant in plan.roster.entrants:
        name = f"machine {entrant.name}"
        if fault := next((each for each in entries if isinstance(each, Fault) and each.machine == entrant.name), None):
            detail = f"{fault.cause}: {printable(fault.detail, '')}"
            yield Finding(name, "failed", detail, "Run `league agent check` on its folder, to see what it printed.")
        else:
            yield Finding(name, "ok", "It started, and played a day without a fault.")


def _models(launch: Launch) -> Findings:
    entrants = launch.entrants()
    samples = sample_decisions(entrants)
    for sample in samples:
        yield Finding(f"model of {sample.machine}", sample.result, f"{sample.model}: {sample.detail}", sample.remedy)
    able = with_listings({each.machine: entrants[each.machine] for each in samples if each.result != "failed"})
    last_day = datetime.now(UTC).date() + timedelta(days=launch.operations().rules.days)
    for warning in warnings(able.values(), until=last_day):
        yield Finding("models", "warning", warning)
    for server, seconds in turns_taken(samples).items():
        took = f"The {len(seconds)} models on {server} take turns, and took {sum(seconds):.0f} s in all"
        if sum(seconds) <= MODELS_SECONDS:
            yield Finding("models' time", "ok", f"{took}. They fit in the hour's four minutes.")
        else:
            remedy = "The slowest will miss hours in turn. Use fewer or smaller models, or lower `reasoning_effort`."
            yield Finding("models' time", "warning", f"{took}. They don't fit in the hour's four minutes.", remedy)
    if not samples:
        yield Finding("models", "ok", "No machine has been given one.")


def _authorities(launch: Launch) -> Findings:
    authorities = load_authorities()
    for authority in authorities:
        try:
            check_authority(authority)
        except LeagueError as error:
            yield Finding("time-stamps", "failed", str(error))
        else:
            yield Finding("time-stamps", "ok", f"{authority.url} gave a token that verifies.")
    if not authorities:
        yield Finding("time-stamps", "warning", "With none, every hour is unattested.", "Set LEAGUE_STAMP_URLS.")


def _witnesses(launch: Launch) -> Findings:
    policy = launch.witness_policy()
    if policy is None or policy.quorum is None:
        detail = "With no quorum of witnesses, no champion can be beyond doubt."
        yield Finding("witnesses", "warning", detail, "Set LEAGUE_WITNESS_POLICY: see docs/guides/operator.md.")
        return
    if policy.quorum.is_weak:
        detail = "The policy is weak: two of its quorums can have no witness in common."
        yield Finding("witnesses", "warning", detail, "Use a quorum that needs most of them, such as 2 of 3.")
    tried = list(try_witnesses(launch.home, policy))
    for name, problem in tried:
        detail = f"It {problem}." if problem else "It cosigned the league's log."
        yield Finding(f"witness {printable(name)}", "failed" if problem else "ok", detail)
    if not tried:
        remedy = "Start the league with `league run --start DATE`, then run `league register`."
        yield Finding("witnesses", "warning", "They can't be tried until the league has its log.", remedy)


def _alerts(launch: Launch) -> Findings:
    with closing(Alerts.from_settings()) as alerts:
        for address in alerts.addresses:
            if address.deliver(say("test", alerts.language), say("test_body", alerts.language)):
                yield Finding("alerts", "ok", f"A test message went to {address.name}.")
            else:
                remedy = (
                    "Check its token in LEAGUE_ALERT_URLS, and the network. `apprise -vv -b test ADDRESS` says more."
                )
                yield Finding("alerts", "failed", f"A test message did not reach {address.name}.", remedy)
        if not alerts.addresses:
            yield Finding("alerts", "warning", "Nobody will hear of a lost hour.", "Set LEAGUE_ALERT_URLS.")


def _heartbeat(launch: Launch) -> Findings:
    if (url := launch.operations().heartbeat_url) is None:
        yield Finding("heartbeat", "warning", "Nobody will notice if this host dies.", "Set LEAGUE_HEARTBEAT_URL.")
    elif problem := heartbeat.ping(url, "A test by `league doctor`."):
        yield Finding("heartbeat", "failed", f"The ping failed: {problem}.", "Check LEAGUE_HEARTBEAT_URL.")
    else:
        yield Finding("heartbeat", "ok", "The monitor took a ping.")


def _backups(launch: Launch) -> Findings:
    settings = launch.operations()
    folder, every = settings.backups_of(launch.home), timedelta(hours=settings.backup_every_hours)
    refuse_if_published(folder, "The folder of backups")
    newest = max((time for time, _ in backups.listed(folder)), default=None)
    if not every:
        yield Finding("backups", "warning", "None are scheduled.", "Set LEAGUE_BACKUP_EVERY_HOURS.")
    elif not _nearest(folder).is_dir() or not os.access(_nearest(folder), os.W_OK):
        yield Finding("backups", "failed", f"{folder} can't be written to.", "Correct LEAGUE_BACKUP_FOLDER.")
    elif newest and datetime.now(UTC) - newest > 2 * every:
        yield Finding("backups", "warning", f"The newest is from {iso(newest)}.", "Run `league backup`, to see why.")
    elif folder.resolve().is_relative_to(launch.home.path.resolve()):
        remedy = "Set LEAGUE_BACKUP_FOLDER to a folder on another disk."
        yield Finding("backups", "warning", "They are kept in the home, and would be lost with it.", remedy)
    else:
        yield Finding("backups", "ok", f"In {folder}; {f'the newest is from {iso(newest)}' if newest else 'none yet'}.")


def _second_copy(launch: Launch) -> Findings:
    folder, liveness = launch.operations().second_copy_of(launch.home), read_liveness(launch.home, RefereeLiveness)
    remedy = "Mount its disk, or correct LEAGUE_SECOND_COPY."
    if folder:
        refuse_if_published(folder, "The second copy")
    if folder is None:
        detail = "Without one, a lost disk can cost the season."
        yield Finding("second copy", "warning", detail, "Set LEAGUE_SECOND_COPY to a folder on another disk.")
    elif not os.access(folder if folder.is_dir() else folder.parent, os.W_OK) or folder.is_file():
        yield Finding("second copy", "failed", f"{folder} can't be written to.", remedy)
    elif liveness and liveness.is_alive(datetime.now(UTC)) and liveness.second_copy_problem:
        yield Finding("second copy", "failed", liveness.second_copy_problem, remedy)
    else:
        yield Finding("second copy", "ok", f"{folder} can be written to.")


def _mirror(launch: Launch) -> Findings:
    liveness, silent = read_liveness(launch.home, RefereeLiveness), silent_seconds(launch.home)
    if liveness and liveness.is_alive(datetime.now(UTC)) and silent is not None:
        if silent > SILENT_SECONDS:
            yield Finding(
                "mirror", "failed", f"It has been silent for {silent:.0f} s.", "Read its log, and restart it."
            )
        else:
            yield Finding("mirror", "ok", "It is running.")


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())
