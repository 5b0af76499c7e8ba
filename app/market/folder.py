"""A folder of candle files, as `--data` names it: `BTC-USD-1h.csv` and the like, and optionally finer ones."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from app.clock import iso
from app.errors import BadInput
from app.market.base import HOUR_SECONDS, coin_list
from app.market.reader import read_candles
from app.market.stored import StoredMarket
from app.rules.book import DAY, HOUR, Rules

_NAME = re.compile(r"([A-Z0-9]+-USD)-([1-9]\d{0,3})([MH])\.CSV")


def load_folder(folder: Path, coins: Sequence[str] | None, rules: Rules) -> StoredMarket:
    """Without `coins`, every coin that has an hourly file."""
    if not folder.is_dir():
        raise BadInput(f"--data: {folder} is not a folder. Give one that holds {rules.guardian_coin}-1h.csv.")
    files: dict[str, dict[int, Path]] = {}
    for path in sorted(folder.iterdir()):
        if match := _NAME.fullmatch(path.name.upper()):
            files.setdefault(match[1], {})[int(match[2]) * (60 if match[3] == "M" else HOUR_SECONDS)] = path
    available = [coin for coin, paths in files.items() if HOUR_SECONDS in paths]
    if rules.guardian_coin not in available:
        raise BadInput(f"--data: {folder} has no {rules.guardian_coin}-1h.csv. The guardians trade Bitcoin: add it.")
    chosen = coin_list(available if coins is None else coins, "--coins", rules.guardian_coin)
    if unknown := [coin for coin in chosen if coin not in available]:
        raise BadInput(f"--coins: {folder} has no {unknown[0]}-1h.csv. Choose among {', '.join(available)}.")

    finer: dict[str, dict[int, Decimal]] = {}
    for coin in chosen:
        # The finest file last, so that it wins where two have a candle at one time.
        for seconds in sorted((seconds for seconds in files[coin] if seconds < HOUR_SECONDS), reverse=True):
            series = read_candles(files[coin][seconds], seconds)
            finer.setdefault(coin, {}).update((time, candle.open) for time, candle in series.items())
    return StoredMarket(
        "files", {coin: read_candles(files[coin][HOUR_SECONDS], HOUR_SECONDS) for coin in chosen}, finer
    )


def check_covers(market: StoredMarket, start: datetime, rules: Rules) -> list[str]:
    """Refuse a season that Bitcoin's candles don't span. Return a warning for each other coin that doesn't."""
    end, warnings = start + rules.days * DAY, []
    for coin, series in market.hourly.items():
        first, last = (datetime.fromtimestamp(time, UTC) for time in (next(iter(series)), next(reversed(series))))
        if first > start - HOUR or (last < end and market.quote(end, coin, rules) is None):
            problem = (
                f"{coin}-1h.csv has candles from {iso(first)} to {iso(last)}, but the season needs them from "
                f"{iso(start - HOUR)} to its closing sale, in the candle of {iso(end)}."
            )
            if coin == rules.guardian_coin:
                raise BadInput(f"{problem} Choose another --start, or fewer --days.")
            warnings.append(f"{problem} The hours outside play as holes.")
    if not market.candles(start, [rules.guardian_coin], start):
        raise BadInput(
            f"--start: {rules.guardian_coin}-1h.csv has no candle that closes at {iso(start)}, and a season must start "
            "on one. Choose another hour."
        )
    return warnings
