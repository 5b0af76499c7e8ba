"""Ending a replay whose process could not: it was killed, or the disk was too full to say so.

While a replay plays, it holds the lock `playing/<season>.lock` in its home, and `playing/<season>` marks it as begun.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.installation.home import Home
from app.ledger.league import League
from app.rules import closing
from app.system.errors import LeagueError
from app.system.file_lock import Held, take_lock

DIED = "The replay's process ended before the season did."


@contextmanager
def playing(league: League, number: int) -> Iterator[None]:
    """However the block ends, so does the season: at once if that can be written, and otherwise later."""
    mark, reason = league.home.path / "playing" / str(number), DIED
    try:
        mark.parent.mkdir(exist_ok=True)
        with take_lock(mark.with_suffix(".lock"), 5):
            mark.touch()
            yield
    except BaseException as error:
        reason = "The replay was interrupted." if isinstance(error, KeyboardInterrupt) else reason
        with suppress(LeagueError, OSError, Held):
            _end(league, mark, reason)
        raise
    _forget(mark)


def end_dead_replays(home: Home) -> None:
    """It costs nothing unless one was left behind. Whatever can't be written now is left for the next time."""
    for mark in (path for path in home.path.glob("playing/*") if path.name.isdecimal()):
        with suppress(LeagueError, OSError, Held), League.open(home, "practice") as league:
            _end(league, mark, DIED)


def _end(league: League, mark: Path, reason: str) -> None:
    number = int(mark.name)
    with take_lock(mark.with_suffix(".lock"), 0):
        if number in league.store.seasons():
            log, kept = league.log(number), league.store.fold(number)
            if kept.ending is None:
                log.append(closing.stop(kept, reason, kept.hour).entries)
            log.publish()
    _forget(mark)


def _forget(mark: Path) -> None:
    mark.unlink(missing_ok=True)
    mark.with_suffix(".lock").unlink(missing_ok=True)
