"""What `league run` does before the referee starts: it checks everything, and only then writes and prints."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec

from app.ledger.league import League
from app.machines.field.check import check_field, warnings
from app.machines.field.sample import try_models
from app.machines.models.costs import outlook
from app.machines.models.entrants import Entrants, entry_for
from app.machines.models.listing import with_listing
from app.machines.models.models_file import models_file
from app.mirror.files import Files
from app.mirror.unwatched import may_hold_coins
from app.operations import opening_summary
from app.operations.monitoring.monitor import send_alert
from app.operations.processes.launch import Launch, misspelled_settings
from app.referee.operator_requests import change_requests, read_requests
from app.referee.plan import Plan
from app.rules.entries import SeasonOpen
from app.system.clock import RealClock, iso
from app.system.errors import BadInput, LeagueError

_LOOK_SECONDS = 0.1

log = logging.getLogger(__name__)


def prepare(launch: Launch, first_hour: datetime | None, address: tuple[str, int] | None, clock: RealClock) -> None:
    """Raises `Stopped` if it is asked to stop meanwhile. Only a league's very first start waits for its models."""
    now, is_new = datetime.now(UTC), not launch.home.key_file("live").exists()
    launch.check_own_settings()
    for warning in misspelled_settings():
        log.warning("%s", warning)
    playing = launch.check_home()
    # The same command must still work when it restarts a league whose start has come and gone.
    if first_hour and first_hour <= now and is_new:
        raise BadInput(f"--start: {iso(first_hour)} has passed. Give a later hour, or leave it out for the next.")
    plan = _next_plan(launch, now, must_go_on=playing is not None or may_hold_coins(Files.of(launch.home)))
    if address:
        from app.web.server import listen

        listen(*address).close()
    opening = playing or (plan.opening(0, None) if plan else None)
    check_models = partial(_check_models, launch, opening, is_new=is_new)
    costs = _wait_for(check_models, clock) if is_new else []
    if is_new and costs:  # the servers' lists have been read, and a cutoff from one is part of a hash
        plan = launch.plan(now)

    with launch.open_league() as league:
        if first_hour and first_hour > now and read_requests(launch.home).not_before != first_hour:
            change_requests(launch.home, not_before=first_hour)
        lines = [*_season_lines(league, playing, plan, now), _home_line(launch), *costs]
    print("\n".join(lines), flush=True)
    if not is_new:
        threading.Thread(target=_report, args=(launch, check_models), daemon=True).start()


def _next_plan(launch: Launch, now: datetime, *, must_go_on: bool) -> Plan | None:
    """A season runs from its snapshots, and the brakes need no machine, so neither stops for the next one's roster."""
    try:
        launch.check_model_settings()
        return launch.plan(now, offline=True)
    except BadInput as error:
        if not must_go_on:
            raise
        log.warning("The next season can't open until this is mended: %s", error)
        return None


def _check_models(launch: Launch, opening: SeasonOpen | None, *, is_new: bool) -> list[str]:
    """All that calls a model's server. Gives the lines on what the models will cost."""
    entrants = launch.entrants()
    if opening is None:
        return []
    playing = check_field({each.name: entrants[each.name] for each in opening.machines if each.name in entrants})
    if is_new:
        try_models(playing, log.info, opening.coins, live=True)
    last_day = (opening.start + timedelta(days=opening.rules.days)).date()
    warned = (f"warning: {warning}" for warning in warnings(playing.values(), until=last_day))
    return [*_model_costs(opening, entrants), *warned]


def _wait_for(check: Callable[[], list[str]], clock: RealClock) -> list[str]:
    """On a thread of its own, so that a server which hangs can't make the start deaf to Ctrl-C."""
    outcome: Future[list[str]] = Future()

    def work() -> None:
        try:
            outcome.set_result(check())
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(1)
    if thread.is_alive():
        log.info("Waiting for the models to answer. Ctrl-C stops.")
    while thread.is_alive():
        clock.sleep(_LOOK_SECONDS)
    return outcome.result()


def _report(launch: Launch, check: Callable[[], list[str]]) -> None:
    try:
        for line in check():
            log.info("%s", line.strip())
    except LeagueError as error:
        log.warning("%s", error)
        alerts = launch.alerts()
        send_alert(alerts, "model", str(error))
        alerts.close()


def _season_lines(league: League, playing: SeasonOpen | None, plan: Plan | None, now: datetime) -> Iterator[str]:
    given_up = league.high_water and league.high_water.abandoned()
    if playing and not (given_up and given_up.season >= playing.season):
        yield f"Season {playing.season} goes on, as it was frozen:\n{opening_summary.as_text(playing)}"
        yield from _newcomer_lines(playing, plan)
    elif plan:
        number = max(*league.store.seasons(), given_up.season if given_up else 0, 0) + 1
        earliest = read_requests(league.home).not_before
        when = f"at {iso(earliest)}" if earliest and earliest > now else "at the next whole hour"
        summary = opening_summary.as_text(plan.opening(number, league))
        yield f"Season {number} opens {when}. These will be frozen:\n{summary}"


def _newcomer_lines(playing: SeasonOpen, plan: Plan | None) -> Iterator[str]:
    entered = {entrant.name for entrant in plan.roster.entrants} if plan else set()
    if newcomers := ", ".join(sorted(entered - {entrant.name for entrant in playing.machines})):
        if playing.takes_predictions:
            yield f"  {'Guests':<12} {newcomers}: they predict from the next hour, and play in full next season"
        else:
            yield f"  {'Waiting':<12} {newcomers}: this season is in ledger format 1, which takes no guests"


def _home_line(launch: Launch) -> str:
    return f"  {'Home':<12} {launch.home.path}{' (a trial: it counts for nothing)' if launch.trial else ''}"


def _model_costs(opening: SeasonOpen, entrants: Entrants) -> Iterator[str]:
    for machine in opening.machines:
        if (model := machine.model) is None:
            continue
        if (entrant := entry_for(machine.name, model, entrants)) is None:
            yield (
                f"warning: {machine.name} entered with {model.name}, which is no longer in the field or in "
                f"{models_file()}."
            )
            continue
        if model.settings and model.settings != entrants[entrant.name].record.settings:
            yield f"warning: {machine.name} keeps the settings that it entered with, {model.settings}."
        pace = machine.pace if model.settings else entrant.every_hours  # release 1.1.0 recorded none
        entrant = msgspec.structs.replace(with_listing(entrant), name=machine.name, every_hours=pace)
        yield from outlook(entrant, opening.rules.days, from_midnight=False)
