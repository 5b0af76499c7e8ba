"""Outside copies of the market, for the verifier to hold a ledger's prices against."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from time import sleep
from typing import TypeVar
from urllib.parse import quote

import msgspec

from app.candles.listing import list_folder
from app.candles.reader import Options, read_candle_files
from app.installation.home import default_path
from app.rules.book import STANDARD
from app.rules.series import HOUR_SECONDS, Series
from app.system.errors import BadInput
from app.system.files import write_durably
from app.system.retries import retry
from app.venues.base import PAGE_CANDLES, Venue, VenueError
from league_verify import UsageError
from league_verify.prices import Bar, Bars

_FINER_SECONDS = 300
_RETRY_SECONDS = (0, 0)  # the client spaces its own calls
_SETTLED_SECONDS = 600

T = TypeVar("T")


class CandleFolder:
    """Takes every file that `--data` does, and like it sums finer candles where there is no hourly file."""

    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        try:
            self._files = list_folder(folder, STANDARD.guardian_coin).files
        except OSError as error:
            raise UsageError(f"{folder} cannot be read as a folder of prices: {error.strerror}.") from None
        if not self._files:
            raise UsageError(f"{folder} has no candle files, with names such as BTC-USD-1h.csv.")

    def bars(self, coin: str, first: int, last: int) -> Bars:
        return {seconds: _bars(series) for seconds, series in self._candles(coin, first, last)}

    def hourly(self, coin: str, first: int, last: int) -> Series:
        return next((series for _, series in self._candles(coin, first, last)), {})

    def _candles(self, coin: str, first: int, last: int) -> Iterator[tuple[int, Series]]:
        """By their length, the hours first."""
        has_hours = False
        for seconds, files in sorted(self._files.get(coin.upper(), {}).items(), reverse=True):
            if seconds > HOUR_SECONDS:
                continue
            try:
                file = read_candle_files([named.path for named in files], Options(coin=coin), seconds or None)
                hours = [hour for hour in file.hours() if first <= hour <= last]
            except BadInput as error:
                raise UsageError(str(error)) from None
            if not has_hours:
                has_hours = True
                yield HOUR_SECONDS, file.hourly(hours)
            if file.interval and file.interval < HOUR_SECONDS:
                yield file.interval, file.series(first, last)


class VenueHistory:
    def __init__(
        self, venue: Venue, tell: Callable[[str], None], cache: Path | None = None, *, pause_seconds: float = 0
    ) -> None:
        """Under `cache`, each page of closed candles is kept for next time. It pauses after each that it fetches."""
        self.name, self._venue, self._tell, self._pause_seconds = venue.name, venue, tell, pause_seconds
        self._cache = cache and cache / quote(venue.name, safe="")
        self._listed: set[str] | None = None
        self._now = 0.0  # by the venue's clock, when it was first asked
        self._fetching: str | None = None

    def bars(self, coin: str, first: int, last: int) -> Bars:
        bars = {HOUR_SECONDS: _bars(self.hourly(coin, first, last))}
        try:
            bars[_FINER_SECONDS] = _bars(self._history(coin, first, last, _FINER_SECONDS))
        except VenueError as error:
            self._tell(f"{error} by five minutes, so its quotes are compared with each whole hour's range.")
        return bars

    def hourly(self, coin: str, first: int, last: int) -> Series:
        try:
            return self._history(coin, first, last, HOUR_SECONDS)
        except VenueError as error:
            raise UsageError(f"{error}. Try again, or compare with files: --prices DIR.") from None

    def _history(self, coin: str, first: int, last: int, seconds: int) -> Series:
        candles: Series = {}
        for start in range(first, last + 1, PAGE_CANDLES * seconds):
            candles |= self._page(coin, start, min(start + (PAGE_CANDLES - 1) * seconds, last), seconds)
        return candles

    def _page(self, coin: str, first: int, last: int, seconds: int) -> Series:
        kept = self._cache and self._cache / f"{coin}-{seconds}-{first}-{last}.json"
        if kept:
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.json.decode(kept.read_bytes(), type=Series)
        if not self._is_listed(coin) or first > self._now:
            return {}
        page = _patiently(lambda: self._venue.candles(coin, first, last, seconds))
        sleep(self._pause_seconds)
        # An empty page may be a passing failure, and a recent one may still change.
        if kept and page and last + seconds + _SETTLED_SECONDS <= self._now:
            with suppress(OSError):  # it is then fetched again
                write_durably(kept, msgspec.json.encode(page))
        return {time: candle for time, candle in page.items() if time + seconds <= self._now}

    def _is_listed(self, coin: str) -> bool:
        if self._listed is None:
            self._now = _patiently(self._venue.time).timestamp()
            self._listed = set(_patiently(self._venue.products))
        if coin != self._fetching:
            self._fetching, unlisted = coin, f"{self.name} does not list {coin}, so its prices are not compared."
            self._tell(f"Fetching {coin} from {self.name}" if coin in self._listed else unlisted)
        return coin in self._listed


def venue_cache() -> Path:
    """Beside the default homes. It is safe to delete."""
    return default_path("practice").expanduser().with_name("venue-candles")


def _patiently(call: Callable[[], T]) -> T:
    return retry(call, _RETRY_SECONDS, sleep, errors=VenueError)


def _bars(series: Series) -> dict[int, Bar]:
    return {time: Bar(candle.open, candle.high, candle.low, candle.close) for time, candle in series.items()}
