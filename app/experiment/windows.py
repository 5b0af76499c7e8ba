"""Choosing an experiment's windows: the latest that the candles hold, after the models' cutoffs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from app.candles.folder import FolderMarket, load_folder
from app.lab.periods import Window, cut
from app.lab.runner import Progress, writing
from app.machines.models.entrants import ModelEntrant
from app.rules.book import DAY, HOUR, Rules
from app.rules.series import HOUR_SECONDS
from app.system.clock import iso
from app.system.errors import BadInput
from app.system.text import counted

LEAST_WINDOWS = 3
_LEAST_HISTORY = 7 * DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Cutoff:
    model: str
    day: date


def latest_cutoff(entrants: Iterable[ModelEntrant]) -> Cutoff | None:
    return max((Cutoff(each.model, each.cutoff) for each in entrants if each.cutoff), key=lambda c: c.day, default=None)


def latest_windows(
    market: FolderMarket, rules: Rules, count: int, *, end: datetime | None, after: Cutoff | None, history: int
) -> list[Window]:
    """End to end and oldest first, counted back from the last midnight, so that asking for more keeps these."""
    bitcoin, length = rules.guardian_coin, rules.days * DAY
    first, last = (datetime.fromtimestamp(time, UTC) for time in market.reach[bitcoin][1:])
    if end and end > last:
        raise BadInput(f"--end: with these candles a window can end at {iso(last)} at the latest, and not {iso(end)}.")
    end = end or last.replace(hour=0)
    starts = [end - length * back for back in range(1, max((end - first - _LEAST_HISTORY) // length, 0) + 1)]
    playable = [start for start in starts if market.candles(start, [bitcoin], start)]
    days = counted(rules.days, "day")
    if len(playable) < count:
        raise BadInput(
            f"The candles run from {first:%Y-%m-%d} to {last:%Y-%m-%d}. Up to {end:%Y-%m-%d} that holds "
            f"{len(playable)} windows of {days} after a week of history, and {count} were asked for. "
            "Give more data, or fewer --windows or --days."
        )
    if after and (unseen := sum(start.date() > after.day for start in playable)) < count:
        raise BadInput(
            f"{after.model} was trained up to {after.day}, and only {unseen} windows of {days} come after "
            f"that, of the {count} asked for. Ask for fewer --windows or --days, or add --before-cutoffs to play "
            "prices that a model could remember."
        )
    return [cut(market, start, rules, history) for start in reversed(playable[:count])]


def fetched(
    folder: Path,
    coins: Sequence[str] | None,
    rules: Rules,
    count: int,
    end: datetime | None,
    history: int,
    progress: Progress,
) -> tuple[FolderMarket, datetime]:
    """The venue's candles for so many windows, kept under `folder`, and the end of the last."""
    from app.candles.fetching import Fetcher  # ccxt is slow to load

    fetcher, length, after_the_end = Fetcher(coins), rules.days * DAY, (rules.closing_tries + 1) * HOUR
    latest = fetcher.now - after_the_end
    if end and end > latest:
        raise BadInput(f"--end: {iso(end)} is too late, since the closing sale needs the candles that follow it.")
    # On a calendar that doesn't move, so that tomorrow's command plays the same windows, and pays for none again.
    end = end or _EPOCH + (latest - _EPOCH) // length * length
    if count * length > end - _EPOCH:
        raise BadInput(f"No venue has {count * rules.days:,} days of candles. Ask for fewer --windows or --days.")
    folder /= re.sub(r"[^\w.-]", "-", fetcher.venue.name)
    with writing():
        fetcher.fetch(folder, HOUR_SECONDS, end - count * length - (history + 1) * HOUR, end + after_the_end, progress)
    return load_folder(folder, fetcher.coins, rules), end
