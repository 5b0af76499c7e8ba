"""Prometheus metrics. They are worked out at each scrape, so every web worker gives the same."""

from collections.abc import Iterator
from datetime import datetime

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector, CollectorRegistry

from app.installation.liveness import BackupLiveness, RefereeLiveness
from app.reports.status import Status
from app.rules.season import Season

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Figure = tuple[str, str, float | datetime | None]


class _Snapshot(Collector):
    def __init__(self, status: Status | None, season: Season | None) -> None:
        self._status, self._season = status, season

    def collect(self) -> Iterator[Metric]:
        for name, meaning, value in _figures(self._status):
            if value is not None:
                family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                yield family(f"league_{name}", meaning, value.timestamp() if isinstance(value, datetime) else value)
        if self._status and self._season:
            faults = GaugeMetricFamily("league_machine_faults", "Faults this season.", labels=["machine"])
            values = GaugeMetricFamily("league_machine_value_dollars", "At the latest reading.", labels=["machine"])
            for machine in self._season.machines.values():
                faults.add_metric([machine.name], machine.faults)
                values.add_metric([machine.name], float(machine.value))
            yield from (faults, values)


def render(status: Status | None, season: Season | None) -> bytes:
    """Without a status, the database could not be read."""
    registry = CollectorRegistry()
    registry.register(_Snapshot(status, season))
    return generate_latest(registry)


def _figures(status: Status | None) -> Iterator[Figure]:
    yield "database_up", "Whether the database can be read.", status is not None
    yield "ready", "Whether the league is on time.", status is not None and status.ready
    if status is None:
        return
    yield "overdue_seconds", "How far the next step is past its deadline.", status.overdue_seconds
    yield "next_step_timestamp_seconds", "When the next step starts.", status.next.at if status.next else None
    yield "season", "The latest season's number.", status.season
    yield "entries", "Entries in the latest season.", status.entries
    yield "signed_entries", "Entries under its latest checkpoint.", status.signed_entries
    yield "coverage_ratio", "The share of its hours so far that were covered.", status.coverage
    yield "hours_lost", "Its hours that were not covered.", status.hours_lost
    yield "hours_to_spare", "Hours that it can still lose, and keep the coverage for copying.", status.hours_to_spare
    yield "referee_up", "Whether the referee spoke in the last minute.", status.referee_running
    if status.referee:
        yield from _referee_figures(status.referee)
    if status.backups:
        yield from _backup_figures(status.backups)


def _referee_figures(liveness: RefereeLiveness) -> Iterator[Figure]:
    yield "referee_start_timestamp_seconds", "When the referee last started.", liveness.started_at
    yield "referee_tick_timestamp_seconds", "When it last had all its work done.", liveness.ticked_at
    yield "referee_in_trouble", "Whether it is retrying a failed step.", liveness.problem is not None
    yield "referee_problems_total", "Problems since it started.", liveness.problems
    yield "referee_memory_bytes", "Its resident memory.", liveness.memory_bytes
    yield "clock_offset_seconds", "The venue's time less the host's.", liveness.clock_offset_seconds
    yield "alert_failures_total", "The referee's alerts that were not delivered.", liveness.alert_failures
    yield "heartbeat_failures_total", "Heartbeats that were not delivered.", liveness.heartbeat_failures
    if witnesses := liveness.witnesses:
        yield "witnesses_failing", "Witnesses that did not cosign when last asked.", len(witnesses.problems)
        yield "seals_unwitnessed", "This season's seals that no quorum held in time.", witnesses.seals_unwitnessed
    if liveness.has_second_copy:
        yield "second_copy_ok", "Whether the second copy is being written.", liveness.second_copy_problem is None


def _backup_figures(liveness: BackupLiveness) -> Iterator[Figure]:
    yield "backup_ok", "Whether the last scheduled backup worked.", liveness.problem is None
    yield "backup_timestamp_seconds", "When the newest scheduled backup was made.", liveness.last_backup_at
