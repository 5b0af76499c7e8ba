"""A second opinion on the champion's season."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from app.ledger.store import Store
from app.mirror.view import CheckedSeason
from app.reports.export import export_folder
from app.system.errors import LeagueError


@dataclass(frozen=True)
class Verification:
    verified: bool
    findings: tuple[str, ...] = ()  # the verifier's own words


class SeasonVerifier(Protocol):
    def verify(self, season: CheckedSeason) -> Verification:
        """Slow the first time."""

    def peek(self, season: CheckedSeason) -> Verification | None:
        """None while it is being examined."""


class StoreVerifier:
    """Runs the independent verifier over a fresh export of the very checkpoint that the mirror followed."""

    def __init__(self, store: Callable[[], Store]) -> None:
        self._store, self._lock = store, threading.Lock()
        self._found: dict[str, Verification] = {}  # by checkpoint

    def verify(self, season: CheckedSeason) -> Verification:
        with self._lock:
            if season.note not in self._found:
                self._found[season.note] = self._verify(season)
            return self._found[season.note]

    def peek(self, season: CheckedSeason) -> Verification | None:
        def begin() -> None:
            with suppress(LeagueError, OSError):  # the next look tries again
                self.verify(season)

        if season.note not in self._found and not self._lock.locked():
            threading.Thread(target=begin, daemon=True).start()
        return self._found.get(season.note)

    def _verify(self, season: CheckedSeason) -> Verification:
        from league_verify import verify
        from league_verify.limits import OWN_STORE

        with tempfile.TemporaryDirectory() as folder:
            export_folder(self._store(), season.number, Path(folder))
            report = verify(folder, key=season.opening.key, season=season.number, limits=OWN_STORE)
        if report.fault:
            return Verification(False, (f"{report.fault.rule}: {report.fault.message}",))
        if report.checkpoint != season.note:
            return Verification(False, ("The verifier was given another checkpoint than the mirror's.",))
        return Verification(report.ok, tuple(report.not_proved))
