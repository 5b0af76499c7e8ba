"""Whether a restored ledger holds everything that was ever signed. If it doesn't, going on would sign a second history.

The high-water record settles it. Once that is lost with the home, nothing inside a backup or a copy can: a stale one
looks just like a complete one. Then the operator must bring one fact from outside, and the ledger must agree with it.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from app.ledger.checkpoints import Checkpoint
from app.ledger.store import Store
from app.rules.book import HOUR
from app.rules.entries import SeasonStop
from app.rules.season import Season
from app.system.clock import iso, whole_hour
from app.system.errors import BadInput, CheckFailed

Position = tuple[int, int]
"""A season and a number of its entries. Later ones are greater."""

_WAYS_OUT = (
    "Add a later second copy, export or witness with --from. If those entries are lost for good, "
    "--abandon-season says so in public and opens the next season."
)


@dataclass(frozen=True)
class OutsideKnowledge:
    """What the operator knows from outside."""

    last_signed: Position | None = None
    stopped_by: datetime | None = None

    @classmethod
    def parse(cls, last_signed: str | None, stopped_by: str | None, now: datetime) -> "OutsideKnowledge":
        return cls(
            None if last_signed is None else _position(last_signed),
            None if stopped_by is None else _time(stopped_by, now),
        )


def position(checkpoint: Checkpoint) -> Position:
    return checkpoint.season, checkpoint.size


def require_complete(
    store: Store,
    season: Season | None,
    *,
    newest: Checkpoint | None,
    record: Checkpoint | None,
    outside: OutsideKnowledge,
    backed_up: datetime | None,
) -> None:
    """`season` is the store's latest, and `newest` the latest checkpoint seen anywhere, the record included."""
    reached = (season.opening.season, season.size) if season else (0, 0)
    signed = position(newest) if newest else (0, 0)
    for known in filter(None, (newest, record)):
        if position(known) > reached:
            raise _short(position(known), reached)
        if store.size(known.season) >= known.size and store.root(known.season, known.size) != known.root:
            raise CheckFailed(
                f"Season {known.season} disagrees with what was signed at entry {known.size}. {_WAYS_OUT}"
            )
    if outside.last_signed is not None:
        if outside.last_signed > reached:
            raise _short(outside.last_signed, reached)
        if outside.last_signed < signed:
            raise BadInput("--last-signed is out of date: the league signed more after that. Try --stopped-by.")
    if outside.stopped_by is not None:
        _require_stopped_in_time(season, outside.stopped_by, backed_up)
    # A record that others have passed came back from an image of the disk, and proves nothing.
    if outside == OutsideKnowledge() and (record is None or position(record) < signed):
        raise CheckFailed(
            f"The league may not sign yet. {_end_of(season)}, but the record of what the key last signed is "
            "lost or out of date, so later entries may have been published. Make sure that the old referee has "
            "stopped, then add one of these:\n"
            "  --last-signed SEASON:SIZE  from the last heartbeat, or the last 'Last signed' line of the log\n"
            "  --stopped-by TIME          a time by which the old referee had certainly stopped, or `now`\n"
            f"{_WAYS_OUT}"
        )


def next_signing(season: Season | None, backed_up: datetime | None) -> datetime | None:
    """The earliest that a referee which had got this far could have signed anything longer."""
    if season is None:
        return backed_up and whole_hour(backed_up - timedelta(minutes=5)) + HOUR
    if season.ending is not None:
        return whole_hour(season.ending.at if isinstance(season.ending, SeasonStop) else season.ending.hour) + HOUR
    # A stamp follows its seal at once, and a restart would sign it.
    stamp_may_follow = season.opening.authorities and season.sealed_size is not None and not season.stamped
    if season.phase == "fills" and not stamp_may_follow:
        return season.after_close(season.rules.fills_from_seconds)
    return season.hour


def _require_stopped_in_time(season: Season | None, stopped_by: datetime, backed_up: datetime | None) -> None:
    if season is not None and season.read_at is not None and stopped_by < season.read_at:
        raise BadInput(f"--stopped-by is too early: the ledger shows the referee at work at {iso(season.read_at)}.")
    due = next_signing(season, backed_up)
    if due is None or stopped_by >= due:
        raise CheckFailed(
            f"{_end_of(season)}, but the referee may have run until {iso(stopped_by)}, and signed more. "
            f"If you know that it didn't, show it with --last-signed. {_WAYS_OUT}"
        )


def _end_of(season: Season | None) -> str:
    if season is None:
        return "What was found ends before the first season"
    if season.ending is not None:
        return f"What was found ends with the whole of season {season.opening.season}"
    return f"What was found ends before the {season.phase} of {iso(season.hour)}, in season {season.opening.season}"


def _short(signed: Position, reached: Position) -> CheckFailed:
    return CheckFailed(
        f"The league signed {signed[1]} entries of season {signed[0]}, but what was found ends at {reached[1]} "
        f"entries of season {reached[0]}. {_WAYS_OUT}"
    )


def _position(text: str) -> Position:
    match = re.fullmatch(r"([0-9]{1,9}):([0-9]{1,12})", text.strip())
    if match is None:
        raise BadInput(f"--last-signed: {text!r} is not a season and a size. Write it as 2:1480.")
    return int(match[1]), int(match[2])


def _time(text: str, now: datetime) -> datetime:
    try:
        time = now if text.strip().lower() == "now" else datetime.fromisoformat(text.strip())
        if time.tzinfo is not None:  # a local time taken for UTC could pass a stale copy
            return time.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise BadInput(f"--stopped-by: {text!r} is not a time with its zone. Write it as 2025-01-01T14:25:00Z, or `now`.")
