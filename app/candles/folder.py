"""A folder of candle files, as `--data` names it: `BTC-USD-1h.csv` and the like, and optionally finer ones."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from app.candles.listing import UNSTATED, Listing, list_folder
from app.candles.reader import CandleFile, Options, read_candle_files
from app.machines.base import HISTORY_CANDLES
from app.market.base import coin_list
from app.market.stored import StoredMarket
from app.rules.book import DAY, HOUR, Rules
from app.rules.series import HOUR_SECONDS, Series
from app.system.clock import iso
from app.system.errors import BadInput
from app.system.text import printable

_IMPORT = "`league data import` takes that option, and writes a file that needs none."


class FolderMarket(StoredMarket):
    def __init__(
        self,
        hourly: Mapping[str, Series],
        finer: Mapping[str, Mapping[int, Decimal]],
        reach: Mapping[str, tuple[Path, int, int]],
        notes: Sequence[str],
    ) -> None:
        super().__init__("files", hourly, finer)
        self.reach = reach  # each coin's file, and its first and last hours
        self.notes = notes


def load_folder(
    folder: Path,
    coins: Sequence[str] | None,
    rules: Rules,
    start: datetime | None = None,
    *,
    history_hours: int = HISTORY_CANDLES,
) -> FolderMarket:
    """Each file is checked whole. With `start`, only the candles that a season from then needs are kept."""
    try:
        files, notes = read_folder(folder, coins, rules.guardian_coin)
        return market_of(files, notes, rules, start, history_hours)
    except BadInput as error:
        asks = re.search(r" --(timezone|columns|day-first|decimal)", str(error).removeprefix(str(folder)))
        raise BadInput(f"{error} {_IMPORT}" if asks else str(error)) from None


def read_folder(
    folder: Path, coins: Sequence[str] | None, bitcoin: str, options: Options | None = None
) -> tuple[Iterator[tuple[str, list[CandleFile]]], list[str]]:
    """Each coin's files, read one coin at a time, and notes on those that are passed over, which grow as they are.

    Without `coins`, every coin with an hourly file; if Bitcoin has only finer candles, every coin with any.
    """
    listing = _listing(folder, bitcoin)
    files = listing.files
    playable = {UNSTATED, HOUR_SECONDS} if HOUR_SECONDS in files[bitcoin] else range(HOUR_SECONDS + 1)
    found = [coin for coin, lengths in files.items() if any(seconds in playable for seconds in lengths)]
    chosen = coin_list([bitcoin, *found] if coins is None else coins, "--coins", bitcoin)
    if unknown := [coin for coin in chosen if coin not in files]:
        raise BadInput(f"--coins: {folder} has no {unknown[0]}-1h.csv. Choose among {', '.join(files)}.")
    wanted = {
        coin: sorted((seconds for seconds in files[coin] if seconds <= HOUR_SECONDS), reverse=True)
        or [min(files[coin])]
        for coin in chosen
    }
    notes = _passed_over(folder, listing, wanted, every_coin=coins is None)

    def read() -> Iterator[tuple[str, list[CandleFile]]]:
        for coin in chosen:
            told = replace(options or Options(), coin=coin)
            own = [read_candle_files([named.path for named in files[coin][s]], told, s or None) for s in wanted[coin]]
            if coins is None and coin != bitcoin and UNSTATED in wanted[coin] and (why := own[0].why_not_playable()):
                notes.append(f"{own[0].path} was passed over: {why}.")
            else:
                yield coin, own

    return read(), notes


def _listing(folder: Path, bitcoin: str) -> Listing:
    try:
        listing = list_folder(folder, bitcoin)
    except OSError:
        raise BadInput(
            f"--data: {folder} is not a folder that can be read. Give one that holds {bitcoin}-1h.csv."
        ) from None
    if bitcoin not in listing.files:
        others = f" None of {_listed(listing.passed_over)} has such a name." if listing.passed_over else ""
        raise BadInput(
            f"--data: {folder} has no {bitcoin}-1h.csv or the like, and the guardians trade Bitcoin.{others} "
            "Add it with `league data import` or `league data fetch`."
        )
    return listing


def _passed_over(folder: Path, listing: Listing, wanted: Mapping[str, list[int]], *, every_coin: bool) -> list[str]:
    """`wanted` has the lengths of candle that will be read, by coin."""
    reasons = dict(listing.passed_over)
    for coin, lengths in listing.files.items():
        for seconds in lengths.keys() - wanted.get(coin, ()) if every_coin or coin in wanted else ():
            why = "candles of over an hour" if seconds > HOUR_SECONDS else "no hourly file, so it needs --coins"
            reasons.update(dict.fromkeys((named.path for named in lengths[seconds]), why))
    return [
        f"Passed over in {folder} ({why}): {_listed(path for path in reasons if reasons[path] == why)}."
        for why in dict.fromkeys(reasons.values())
    ]


def _listed(paths: Iterable[Path]) -> str:
    return ", ".join(printable(path.name) for path in sorted(paths))


def market_of(
    files: Iterable[tuple[str, list[CandleFile]]],
    notes: Sequence[str],
    rules: Rules,
    start: datetime | None = None,
    history_hours: int = HISTORY_CANDLES,
) -> FolderMarket:
    """From each coin's files, the coarsest first."""
    first = 0 if start is None else int(start.timestamp())
    last = 1 << 40 if start is None else first + (24 * rules.days + rules.closing_tries) * HOUR_SECONDS
    hourly, finer, reach, about_files = {}, {}, {}, []
    for coin, read in files:
        main, *others = read
        hours = main.hours()
        if not hours:
            raise BadInput(f"{main.path} doesn't cover one whole hour. Download more of it.")
        # One more than the history, for the first reading.
        kept = hours[max(bisect_left(hours, first) - history_hours - 1, 0) : bisect_right(hours, last)]
        hourly[coin], reach[coin] = main.hourly(kept), (main.path, hours[0], hours[-1])
        # The finest file last, so that it wins where two have a candle at one time.
        fine = [file for file in read if file.interval and file.interval < HOUR_SECONDS]
        finer[coin] = {time: price for file in fine for time, price in file.opens(first, last).items()}
        for other in others:
            _check_same_clock(main, other)
        about_files += [f"{file.path}: {note}" for file in read for note in file.notes]
    return FolderMarket(hourly, finer, reach, [*notes, *about_files])


def _check_same_clock(coarse: CandleFile, fine: CandleFile) -> None:
    """Closing times or local ones could show machines the future. A second file of the coin gives them away."""
    assert fine.interval is not None
    shared = coarse.times[bisect_left(coarse.times, fine.times[0]) : bisect_right(coarse.times, fine.times[-1])]
    sample = {time: coarse.opens(time, time)[time] for time in shared[:: max(len(shared) // 50, 1)]}

    def matches(shift: int) -> int:
        return sum(fine.opens(time + shift, time + shift).get(time + shift) == price for time, price in sample.items())

    in_step = matches(0)
    if len(sample) < 10 or 2 * in_step > len(sample):
        return
    for shift in (fine.interval, *range(-14 * HOUR_SECONDS, 15 * HOUR_SECONDS, HOUR_SECONDS)):
        if matches(shift) > max(len(sample) / 2, 3 * in_step):
            raise BadInput(
                f"{coarse.path} and {fine.path.name} have the same prices {abs(shift) // 60} minutes apart, so "
                "one of them "
                f"has closing times or local ones. Give --columns with close_time, or --timezone."
            )


def check_covers(market: FolderMarket, start: datetime, rules: Rules, history_hours: int = 0) -> list[str]:
    """Refuse a season that Bitcoin's candles don't span. Return what else a person should be warned of."""
    end, warnings = start + rules.days * DAY, list(market.notes)
    for coin, (path, *hours) in market.reach.items():
        first, last = (datetime.fromtimestamp(time, UTC) for time in hours)
        if first > start - HOUR or (last < end and market.quote(end, coin, rules) is None):
            problem = (
                f"{path.name} has candles from {iso(first)} to {iso(last)}, but the season needs them from "
                f"{iso(start - HOUR)} to its closing sale, in the candle of {iso(end)}."
            )
            if coin == rules.guardian_coin:
                raise BadInput(f"{problem} Choose another --start, or fewer --days.")
            warnings.append(f"{problem} The hours outside play as holes.")
        elif history_hours > max(HISTORY_CANDLES, held := (start - first) // HOUR):
            warnings.append(f"A machine asks for {history_hours:,} hours of history, and {path.name} has {held:,}.")
    if not market.candles(start, [rules.guardian_coin], start):
        raise BadInput(
            f"--start: {market.reach[rules.guardian_coin][0].name} has no candle that closes at {iso(start)}, and a "
            "season must start on one. Choose another hour."
        )
    return warnings
