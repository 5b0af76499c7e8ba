"""Everything that goes on beside the referee: logs, alerts, the heartbeat, the second copy and its liveness file."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from app.installation.alerts import Alerts
from app.installation.liveness import LIVENESS_EVERY_SECONDS, RefereeLiveness, WitnessReport, write_liveness
from app.ledger.league import League
from app.mirror.public import SILENT_SECONDS, SilenceWatch
from app.operations.monitoring.heartbeat import Heartbeat
from app.operations.monitoring.morning import MorningMessage
from app.operations.monitoring.news import News, say
from app.operations.monitoring.spectators import SpectatorNews
from app.recovery.second_copy import SecondCopy
from app.rules.entries import Entry
from app.rules.season import Season
from app.system.clock import iso

log = logging.getLogger(__name__)


def send_alert(alerts: Alerts, title: str, body: str = "") -> None:
    """`title` is the name of one, which is said in the operator's language."""
    alerts.send(say(title, alerts.language), body)


class Monitor:
    """Its hooks never raise. Only `before_signing` waits, for a few seconds at most."""

    def __init__(
        self,
        league: League,
        alerts: Alerts,
        *,
        heartbeat_url: str | None = None,
        second_copy: Path | None = None,
        clock_offset_seconds: Callable[[], float] = lambda: 0,
        witness_report: Callable[[], WitnessReport | None] = lambda: None,
        morning: MorningMessage | None = None,
        spectators: SpectatorNews | None = None,
    ) -> None:
        self._morning, self._spectators = morning, spectators
        self._league, self._alerts, self._clock_offset = league, alerts, clock_offset_seconds
        self._witness_report = witness_report
        self._news = News(alerts.language)
        self._heartbeat = Heartbeat(heartbeat_url) if heartbeat_url else None
        self._copy = SecondCopy(league, second_copy, self._on_copy_change) if second_copy else None
        self._started_at = datetime.now(UTC)
        self._ticked_at: datetime | None = None
        self._between_seasons = not league.store.seasons()
        self._mirror = SilenceWatch(league.home, alerts.send, alerts.language)
        self._problem: str | None = None
        self._problems = 0
        self._signed = ""
        self._closed, self._writing = threading.Event(), threading.Lock()
        threading.Thread(target=self._keep_writing_liveness, name="liveness", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._closed.set()
        if isinstance(error, Exception):
            self._problem = str(error)
        with _harmless():
            self._send_news()
            self._write_liveness()
        if self._heartbeat:
            self._heartbeat.close()
        if self._copy:
            self._copy.close()

    def alert(self, title: str, body: str = "") -> None:
        send_alert(self._alerts, title, body)

    def before_signing(self, season: int) -> None:
        if self._copy:
            self._copy.update()
        # Now, and not at the next tick: a slow time-stamp authority can keep that waiting for minutes.
        with _harmless():
            self._tell_signed(f"{season}:{self._league.store.size(season)}")

    def on_entries(self, season: Season, entries: Sequence[Entry]) -> None:
        with _harmless():
            number = season.opening.season
            self._between_seasons = False  # until the tick, which comes after the signing and the archive
            self._news.add(number, entries)
            if self._spectators:
                self._spectators.add(number, entries)
            counts = Counter(entry.__struct_config__.tag for entry in entries)
            what = ", ".join(f"{count} {kind}" for kind, count in counts.items())
            hour = iso(getattr(entries[-1], "hour", season.hour))
            log.info("Season %d, %s: %s.", number, hour, what, extra={"season": number, "size": season.size})

    def on_tick(self, playing: Season | None) -> None:
        with _harmless():
            self._between_seasons, self._ticked_at = playing is None, datetime.now(UTC)
            if self._problem is not None:
                self._problem = None
                self.alert("recovered")
            self._send_news()
            if self._copy:
                self._copy.update_soon()
            self._tell_signed(self._last_signed())
            self._write_liveness()

    def on_problem(self, message: str) -> None:
        with _harmless():
            # One alert for each spell of trouble: a failing network words its errors in many ways.
            if self._problem is None:
                self.alert("problem", message)
            self._problem, self._problems = message, self._problems + 1
            self._write_liveness()
            self._send_news()

    def _tell_signed(self, signed: str) -> None:
        if signed != self._signed:
            self._signed = signed
            log.info("Last signed: %s", signed)
        if self._heartbeat:
            self._heartbeat.beat(f"Last signed: {signed}")

    def _last_signed(self) -> str:
        """As `league restore --last-signed` takes it. The log and the monitor keep it when the home is lost."""
        last = self._league.high_water.last() if self._league.high_water else None
        return f"{last.season}:{last.size}" if last else "0:0"

    def _on_copy_change(self, problem: str | None) -> None:
        self.alert("copy_failing" if problem else "copy_recovered", problem or "")

    def _send_news(self) -> None:
        for title, body in self._news.take():
            self._alerts.send(title, body)
        if self._spectators:
            self._spectators.send()

    def _keep_writing_liveness(self) -> None:
        while not self._closed.wait(LIVENESS_EVERY_SECONDS):
            self._write_liveness()
            if self._morning:
                with _harmless():
                    self._morning.poll(datetime.now(UTC))
            # A mirror that is starting beside us has not had time to speak.
            if (datetime.now(UTC) - self._started_at).total_seconds() > SILENT_SECONDS:
                self._mirror.poll()

    def _write_liveness(self) -> None:
        # A full disk is the referee's to report.
        with self._writing, suppress(OSError):
            liveness = RefereeLiveness(
                at=datetime.now(UTC),
                stopped=self._closed.is_set(),
                problem=self._problem,
                started_at=self._started_at,
                between_seasons=self._between_seasons,
                ticked_at=self._ticked_at,
                clock_offset_seconds=self._clock_offset(),
                memory_bytes=_resident_bytes(),
                problems=self._problems,
                alert_failures=self._alerts.failures,
                heartbeat_failures=self._heartbeat.failures if self._heartbeat else 0,
                has_second_copy=self._copy is not None,
                second_copy_problem=self._copy.problem if self._copy else None,
                witnesses=self._witness_report(),
            )
            write_liveness(self._league.home, liveness)


@contextmanager
def _harmless() -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("Reporting on the league failed. The league goes on.")


def _resident_bytes() -> int | None:
    try:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return None
