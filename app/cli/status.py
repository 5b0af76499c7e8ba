from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from app.cli.common import HomeOption, JsonOption, command, print_json, store_to_read
from app.installation.home import Home, home_to_read, live_home
from app.installation.liveness import BackupLiveness, Liveness, RefereeLiveness, WitnessReport, read_liveness
from app.reports.status import LastHour, Status, StatusReader
from app.system.clock import iso
from app.system.errors import BadInput, CheckFailed
from app.system.text import counted

app = command()

_GAPS = {"no_candles": "the venue gave no candles", "missed": "the server missed it", "unsealed": "not sealed in time"}


@app.command()
def status(
    home: HomeOption = None,
    as_json: JsonOption = False,
    alive: Annotated[
        str | None,
        typer.Option(metavar="referee|mirror|backup", help="A health check: only test that this process runs."),
    ] = None,
) -> None:
    """What happened last hour, what is next, and the coverage. Exits 1 when an hour is overdue."""
    now = datetime.now(UTC)
    if alive is not None:
        _require_alive(live_home(home), alive, now)
        return
    # Were the live home lost, a monitor must not be soothed by a replay's.
    if home is None and not (live := live_home(None)).has_database:
        raise BadInput(f"{live.path} holds no live league. Start one with `league run`, or give --home.")
    with store_to_read(home) as store:
        report = StatusReader(home_to_read(home), store).status(now)
    if as_json:
        print_json(report)
    else:
        print("\n".join(f"{label:<12} {text}" for label, text in _lines(report)))
    raise typer.Exit(0 if report.ready else 1)


def _require_alive(home: Home, process: str, now: datetime) -> None:
    kinds: dict[str, type[Liveness]] = {"referee": RefereeLiveness, "backup": BackupLiveness}
    if process == "mirror":
        from app.mirror.public import SILENT_SECONDS, silent_seconds

        is_alive = (silent := silent_seconds(home)) is not None and silent <= SILENT_SECONDS
    elif process in kinds:
        is_alive = (liveness := read_liveness(home, kinds[process])) is not None and liveness.is_alive(now)
    else:
        raise BadInput(f"--alive: {process!r} is not one of referee, mirror and backup.")
    if not is_alive:
        raise CheckFailed(f"The {process} process is not running.")


def _lines(report: Status) -> Iterator[tuple[str, str]]:
    if report.season is None:
        yield "Season", "none has opened yet"
    else:
        progress = f"day {report.day} of {report.days}" if report.state == "playing" else report.state
        yield "Season", f"{report.season} ({report.mode}), {progress}; {report.signed_entries} entries signed"
    if report.last_hour:
        yield "Last hour", f"{iso(report.last_hour.hour)}: {_last_hour(report.last_hour)}"
    if coming := report.next:
        what = f"season {coming.season} opens" if coming.step == "opening" else f"the {coming.step}"
        wait = coming.at - report.now
        when = (
            f"OVERDUE by {_span(-wait)}"
            if not report.ready
            else f"in {_span(wait)}"
            if coming.at > report.now
            else "now"
        )
        yield "Next", f"{what} at {iso(coming.at)}, {when}"
    if report.coverage is not None:
        yield "Coverage", f"{report.coverage:.1%}; {counted(report.hours_lost, 'hour')} lost{_to_spare(report)}"
    yield "Referee", _referee(report)
    if report.referee and report.referee.has_second_copy:
        problem = report.referee.second_copy_problem
        yield "Second copy", f"FAILING: {problem}" if problem else "up to date"
    if report.referee and report.referee.witnesses:
        yield from _witnesses(report.referee.witnesses)
    if liveness := report.backups:
        last = (
            f"the last scheduled one was at {iso(liveness.last_backup_at)}" if liveness.last_backup_at else "none yet"
        )
        yield "Backups", f"FAILING: {liveness.problem}" if liveness.problem else last


def _witnesses(report: WitnessReport) -> Iterator[tuple[str, str]]:
    working = f"{report.listed - len(report.problems)} of {report.listed} answering"
    yield "Witnesses", f"{working}; {report.seals_unwitnessed} of {counted(report.seals, 'seal')} went unwitnessed"
    if report.paused:
        yield "", f"PAUSED: {report.paused}"
    for name, problem in report.problems.items():
        yield "", f"FAILING: {name} {problem}"


def _last_hour(hour: LastHour) -> str:
    played = counted(hour.decisions, "decision") + (", time-stamped" if hour.stamped else "")
    parts = [f"a gap ({_GAPS[hour.gap]})" if hour.gap else played]
    parts.append(counted(hour.fills, "fill") if hour.quotes_sought else "the fills were missed")
    rare = {"expired order": hour.expiries, "brake": hour.brakes, "death": hour.deaths, "birth": hour.births}
    parts += [counted(count, what) for what, count in rare.items() if count]
    parts += [f"{what}: {', '.join(who)}" for what, who in (("faults", hour.faults), ("sat out", hour.sat_out)) if who]
    return "; ".join(parts)


def _to_spare(report: Status) -> str:
    if report.hours_to_spare is None:
        return ""
    if report.hours_to_spare < 0:
        return "; the season will end under 95%, so its champion can't be copied"
    return f"; {report.hours_to_spare} to spare before the season ends under 95%"


def _referee(report: Status) -> str:
    liveness = report.referee
    if liveness is None:
        return "not running here"
    if report.referee_running:
        return f"in trouble: {liveness.problem}" if liveness.problem else f"running since {iso(liveness.started_at)}"
    what = "stopped" if liveness.stopped else "last heard"
    return f"NOT RUNNING; {what} at {iso(liveness.at)}. {liveness.problem or ''}".strip()


def _span(span: timedelta) -> str:
    hours, minutes = divmod(-int(-span.total_seconds() // 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
