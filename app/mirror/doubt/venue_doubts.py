"""Working the doubt out in the background: a season's fine candles take minutes to fetch, and no turn may wait."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from app.ledger.store import Store
from app.mirror.doubt.record import ChampionDoubt
from app.mirror.doubt.settings import DoubtSettings
from app.mirror.view import CheckedSeason
from app.reports.export import export_folder
from app.system.clock import Clock
from app.system.errors import BadInput, LeagueError
from app.venues.base import Venue
from league_verify import Report, UsageError, verify
from league_verify.limits import OWN_STORE

PAGE_PAUSE_SECONDS = 0.25
"""The venue limits requests by address, and the referee and the brakes must still get theirs."""
KEPT_FOR = timedelta(minutes=5)
"""Then a failure or a doubt is looked at again: a late cosignature or candle may have settled it."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Question:
    checkpoint: str
    machine: str
    settings: DoubtSettings
    policy_saved_at: int | None


class VenueDoubts:
    def __init__(
        self,
        store: Callable[[], Store],
        venue: Callable[[], Venue],
        clock: Clock,
        candles: Path,
        settings: Callable[[], DoubtSettings],
        pause_seconds: float = PAGE_PAUSE_SECONDS,
    ) -> None:
        """`venue` opens a client that nothing else uses. The folder `candles` keeps one season's.

        The settings are read only when asked, so that a mistake in them never stops the brakes or the off switch.
        """
        self._store, self._venue, self._clock, self._candles = store, venue, clock, candles
        self._settings, self._pause_seconds = settings, pause_seconds
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None
        self._found: dict[_Question, tuple[datetime, ChampionDoubt]] = {}

    def is_required(self) -> bool:
        try:
            return self._settings().mirror_require_beyond_doubt
        except BadInput:  # the owner may have meant it to be
            return True

    def of(self, season: CheckedSeason, machine: str, wait_seconds: float = 0) -> ChampionDoubt:
        try:
            settings = self._settings()
        except BadInput as error:
            return ChampionDoubt(state="failed", problem=str(error))
        question = _Question(season.note, machine, settings, _saved_at(settings.policy_file))
        with self._lock:
            if self._is_due(question) and not (self._worker and self._worker.is_alive()):
                self._worker = threading.Thread(target=self._work, args=(question, season), name="doubt", daemon=True)
                self._worker.start()
        if self._worker:
            self._worker.join(wait_seconds)
        found = self._found.get(question)
        return found[1] if found else ChampionDoubt(state="working")

    def _is_due(self, question: _Question) -> bool:
        found = self._found.get(question)
        return found is None or (not found[1].beyond_doubt and self._clock.now() - found[0] >= KEPT_FOR)

    def _work(self, question: _Question, season: CheckedSeason) -> None:
        try:
            doubt = _doubt_in(self._verify(season, question.settings), question)
        except Exception as error:
            if not isinstance(error, UsageError | LeagueError | OSError):
                log.exception("Working out the champion's doubt failed.")
            doubt = ChampionDoubt(state="failed", problem=str(error))
        self._found = {question: (self._clock.now(), doubt)}

    def _verify(self, season: CheckedSeason, settings: DoubtSettings) -> Report:
        from app.candles.outside import VenueHistory

        settings.check()
        kept = self._candles / str(season.number)
        for earlier in set(self._candles.glob("*")) - {kept}:
            shutil.rmtree(earlier, ignore_errors=True)
        history = VenueHistory(self._venue(), log.info, kept, pause_seconds=self._pause_seconds)
        with tempfile.TemporaryDirectory() as folder:
            export_folder(self._store(), season.number, Path(folder))
            return verify(
                folder,
                key=season.opening.key,
                season=season.number,
                prices=history,
                limits=OWN_STORE,
                policy=settings.policy_file,
            )


def _saved_at(path: Path | None) -> int | None:
    with suppress(OSError):  # reading it will say what is wrong
        return path.stat().st_mtime_ns if path else None
    return None


def _doubt_in(report: Report, question: _Question) -> ChampionDoubt:
    summary, details = report.doubt, report.doubt_details
    if summary is None or details is None or report.prices is None or report.checkpoint != question.checkpoint:
        why = report.fault.message if report.fault else "The verifier was given another checkpoint than the mirror's."
        return ChampionDoubt(state="failed", problem=why)
    machine, more = (
        next(each for each in part["machines"] if each["name"] == question.machine) for part in (summary, details)
    )
    return ChampionDoubt(
        state="done",
        dollars=Decimal(machine["doubt"]),
        beyond_doubt=machine["beyond_doubt"],
        obstacles=tuple(more["obstacles"]),
        policy=summary["policy"],
        witnesses=tuple(details["witnesses"]),
        origin=details["origin"],
        seals=summary["seals"],
        seals_in_time=summary["seals_in_time"],
        venue=report.prices["outside"] if summary["prices"] == "reader" else None,
        priced_by_the_hour=more["priced_by_the_hour"],
        not_proved=tuple(report.not_proved),
    )
