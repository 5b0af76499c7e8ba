"""Each season's evidence, kept in `<home>/cache/evidence/<season>.json` for pages to read. It is safe to delete."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import msgspec

from app import __version__
from app.evidence.doubt import Doubt, doubt_in
from app.evidence.grade import THRESHOLDS
from app.evidence.reports.report import Evidence
from app.evidence.season import opening_of, repeat_studies, season_evidence
from app.installation.home import Home
from app.ledger.league_log import LeagueLog
from app.ledger.store import Store
from app.system.files import write_durably
from league_verify import Report

FORMAT = 3

Stamp = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class _Kept:
    format: int
    inputs: str
    evidence: Evidence
    doubt: Doubt | None = None


def path(home: Home, season: int) -> Path:
    return home.path / "cache" / "evidence" / f"{season}.json"


def stamp(home: Home, season: int) -> Stamp | None:
    """Changes whenever the season's file does."""
    try:
        status = path(home, season).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=32)
def _load(file: Path, _: Stamp) -> _Kept | None:
    try:
        kept = msgspec.json.decode(file.read_bytes(), type=_Kept)
    except (OSError, msgspec.DecodeError):
        return None
    return kept if kept.format == FORMAT else None


def _kept(home: Home, season: int) -> _Kept | None:
    current = stamp(home, season)
    return _load(path(home, season), current) if current else None


def read(home: Home, season: int) -> Evidence | None:
    """As it was last worked out, which in a running season may be an hour ago. None until then."""
    kept = _kept(home, season)
    return kept.evidence if kept else None


def read_doubt(home: Home, season: int) -> Doubt | None:
    """By the witnesses that the operator chose, and the ledger's own prices."""
    kept = _kept(home, season)
    return kept.doubt if kept else None


def inputs(home: Home, store: Store, season: int) -> str | None:
    """A digest of all that the season's evidence depends on. None while it has no checkpoint."""
    checkpoint = store.checkpoint(season)
    if checkpoint is None:
        return None
    cosigned = LeagueLog(store).cosigners_of(season)
    parts = __version__, THRESHOLDS, checkpoint.note, cosigned, repeat_studies(home, opening_of(store, season))
    return sha256(msgspec.json.encode(parts)).hexdigest()


def update(home: Home, store: Store, season: int) -> bool:
    """Work the season out again, with the verifier, unless its file is current. True if it did."""
    # Taken first: if the season grows meanwhile, the file looks stale and is made again.
    digest, kept = inputs(home, store, season), _kept(home, season)
    if digest is None or (kept and kept.inputs == digest):
        return False
    reports: list[Report] = []
    evidence = season_evidence(store, season, home, verify=True, on_report=reports.append)
    doubt = doubt_in(reports[0]) if reports else None
    write_durably(path(home, season), msgspec.json.encode(_Kept(FORMAT, digest, evidence, doubt)))
    return True


def refresh(home: Home, store: Store) -> list[int]:
    """Update every season, the latest first. Returns those that needed it."""
    return [season for season in reversed(store.seasons()) if update(home, store, season)]
