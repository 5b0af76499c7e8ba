"""The stretches of stored candles that studies play on."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256

import msgspec

from app.candles.folder import FolderMarket, check_covers
from app.evidence.statistics.regimes import LOOK_BACK_HOURS
from app.machines.base import HISTORY_CANDLES
from app.market.stored import StoredMarket
from app.rules.book import DAY, HOUR, Rules
from app.rules.series import HOUR_SECONDS
from app.system.clock import iso
from app.system.errors import BadInput


@dataclass(frozen=True)
class Window:
    start: datetime
    rules: Rules
    market: StoredMarket  # only the candles that this window needs

    @property
    def coins(self) -> tuple[str, ...]:
        return tuple(self.market.hourly)

    @cached_property
    def digest(self) -> str:
        parts = self.start, self.rules, self.market.hourly, self.market.finer
        return sha256(msgspec.json.encode(parts)).hexdigest()

    def digest_with(self, history: int) -> str:
        """Of what a machine with that much history sees, which doesn't depend on who else is studied."""
        if history not in self._digests:
            self._digests[history] = cut(self.market, self.start, self.rules, history).digest
        return self._digests[history]

    @cached_property
    def _digests(self) -> dict[int, str]:
        return {}

    @property
    def bitcoin_rise(self) -> float:
        first, series = int(self.start.timestamp()) - HOUR_SECONDS, self.market.hourly[self.rules.guardian_coin]
        last = max(time for time in series if time <= first + 24 * self.rules.days * HOUR_SECONDS)
        return float(series[last].close) / float(series[first].close) - 1

    def earlier_closes(self) -> dict[int, float]:
        """Bitcoin's, by negative hours."""
        first, bitcoin = int(self.start.timestamp()), self.market.hourly[self.rules.guardian_coin]
        hours = (((opened - first) // HOUR_SECONDS + 1, candle) for opened, candle in bitcoin.items())
        return {hour: float(candle.close) for hour, candle in hours if hour < 0}


def cut(market: StoredMarket, start: datetime, rules: Rules, history: int = HISTORY_CANDLES) -> Window:
    """With the coins that were listed at `start`: those that had a candle in the day before it."""
    first = int(start.timestamp())
    last = first + (24 * rules.days + rules.closing_tries) * HOUR_SECONDS
    hourly, finer = {}, {}
    for coin, series in market.hourly.items():
        times = list(series)
        before = bisect_left(times, first)
        if before and times[before - 1] >= first - 24 * HOUR_SECONDS:
            kept = times[max(before - history - 1, 0) : bisect_right(times, last)]
            hourly[coin] = {time: series[time] for time in kept}
            finer[coin] = {
                time: price
                for time, price in market.finer.get(coin, {}).items()
                if first <= time <= last and rules.fills_from_seconds <= time % HOUR_SECONDS < rules.fills_until_seconds
            }
    return Window(start, rules, StoredMarket(market.name, hourly, finer))


def one_window(
    market: FolderMarket, start: datetime, rules: Rules, history: int = HISTORY_CANDLES
) -> tuple[Window, list[str]]:
    """With what a person should be warned of."""
    warnings, window = check_covers(market, start, rules, history), cut(market, start, rules, history)
    left_out = (coin for coin in market.hourly if coin not in window.coins)
    return window, warnings + [
        f"{coin} is left out: it has no candle in the day before the start." for coin in left_out
    ]


def every_window(
    market: FolderMarket, rules: Rules, start: datetime | None, end: datetime | None, history: int = HISTORY_CANDLES
) -> tuple[list[Window], list[str]]:
    """End to end, with warnings. By default from the first midnight that has a regime, and the history asked for."""
    bitcoin, length = rules.guardian_coin, rules.days * DAY
    path, *hours = market.reach[bitcoin]
    first, last = (datetime.fromtimestamp(time, UTC) for time in hours)
    before = history if history > HISTORY_CANDLES else LOOK_BACK_HOURS
    begin = start or (first + before * HOUR + DAY).replace(hour=0)
    if begin <= first:
        raise BadInput(f"--start: {path.name} begins at {iso(first)}. Choose a later hour.")
    windows, warnings = [], list(market.notes)
    for number in range((min(end or last, last) - begin) // length):
        opens = begin + number * length
        if market.candles(opens, [bitcoin], opens):
            windows.append(cut(market, opens, rules, history))
        else:
            warnings.append(f"The window from {iso(opens)} is left out: no Bitcoin candle closes at its start.")
    if not windows:
        raise BadInput(
            f"{path.name} has candles from {iso(first)} to {iso(last)}, and no {rules.days}-day window fits between "
            f"{iso(begin)} and {iso(min(end or last, last))}. Choose another --start or --end, or fewer --days."
        )
    return windows, warnings
