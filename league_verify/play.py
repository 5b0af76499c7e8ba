"""Plays the rule book again, step by step, and takes from the ledger just the entries that it calls for."""

from collections.abc import Callable, Iterator

from league_verify.accounts import Season
from league_verify.amounts import ZERO, money
from league_verify.blobs import Blobs
from league_verify.cursor import Cursor
from league_verify.decisions import play_decisions
from league_verify.encoding import DAY, HOUR, Entry, is_text, is_time, seconds_of
from league_verify.faults import Fault
from league_verify.fills import Fills
from league_verify.guests import play_guests
from league_verify.log import Log
from league_verify.predictions.scores import Scores
from league_verify.prices import LedgerPrices
from league_verify.quotes import Quotes, check_estimates, play_quotes
from league_verify.readings import play_brakes, play_gap, play_reading
from league_verify.results import champion_of, close_day, results_of
from league_verify.sheets import Sheets
from league_verify.stamps import STAMP_SHAPES, Stamps


class Play:
    def __init__(
        self,
        log: Log,
        season: Season,
        blobs: Blobs,
        stamps: Stamps,
        sheets: Sheets,
        prices: LedgerPrices | None,
        scores: Scores | None,
        on_accepted: Callable[[Entry], None] | None = None,
    ) -> None:
        self._log, self._season, self._cursor = log, season, Cursor(log, on_accepted)
        self._blobs, self._stamps, self._sheets, self._prices = blobs, stamps, sheets, prices
        self._scores = scores
        self._quotes: Quotes | None = None

    def steps(self) -> Iterator[int]:
        """Checks the whole ledger, and yields its size after each step."""
        cursor, season = self._cursor, self._season
        for _ in self._hours():
            yield cursor.size
            cursor.begin_step()
            if not cursor.peek():
                return
            if cursor.next_is("season_stop"):
                cursor.take("season_stop", {"at": is_time, "reason": is_text})
                season.state = "stopped"
                break
        yield cursor.size
        if cursor.peek():
            raise Fault("sequence", cursor.size, f"an entry follows the end of a season that was {season.state}")

    def _hours(self) -> Iterator[None]:
        """Pauses before each step, where a ledger may end or a season be stopped."""
        cursor, season = self._cursor, self._season
        on_the_clock = season.opening.on_the_clock
        while season.state == "open":
            cursor.set_hour(season.hour)
            sealed = False
            if season.hour <= season.opening.end:
                yield
                first = self._open_hour()
                if first["kind"] == "reading" and not season.ended:
                    yield
                    sealed = self._decide(seconds_of(first["at"]))
            yield
            if sealed and on_the_clock and cursor.next_is("stamp"):
                seal = season.seals[-1]
                self._stamps.check(cursor.take("stamp", STAMP_SHAPES), seal, self._log.checkpoints[seal.size].note)
                seal.stamped = True
                yield
            self._fill(sealed)
            if on_the_clock:
                cursor.require_checkpoint("this hour's fills")
            season.hour += HOUR

    def _open_hour(self) -> Entry:
        cursor, season = self._cursor, self._season
        read = not cursor.next_is("gap")
        first = play_reading(cursor, season) if read else play_gap(cursor, season)
        if self._quotes:
            check_estimates(season, self._quotes, first)
        if self._prices:
            self._prices.add_candles(season.hour, first["seq"], season.candles)
        if read:
            self._sheets.reading(first, season)
        if not season.ended:
            if season.hour > season.opening.start and (season.hour - season.opening.start) % DAY == 0:
                cursor.take("day_close", **close_day(season))
            for machine in season.machines if read else ():
                play_brakes(cursor, season, machine)
            if read:
                play_guests(cursor, season)
        if read and self._scores:
            self._scores.read(season)
        return first

    def _decide(self, read_at: int) -> bool:
        cursor, season = self._cursor, self._season
        if cursor.next_is("gap"):
            cursor.take("gap", cause="unsealed")
            season.mishaps["gaps"] += 1
            return False
        play_decisions(cursor, season, read_at, self._blobs.check)
        if self._scores:
            self._scores.seal(season)
        if season.opening.on_the_clock:
            cursor.require_checkpoint("this seal")
        return True

    def _fill(self, sealed: bool) -> None:
        cursor, season = self._cursor, self._season
        quotes = self._quotes = play_quotes(cursor, season)
        if self._prices:
            self._prices.add_quotes(season.hour, quotes)
        if sealed:
            season.seals[-1].quoted = True
        season.covered_hours += sealed and quotes.sought
        season.counted_hours += not (season.ended and quotes.sought)
        season.closing_tries += season.ended and quotes.sought
        season.mishaps["unsought"] += not quotes.sought
        Fills(cursor, season, quotes, self._sheets).play()
        if season.ended and not season.benchmark.quantity:
            robots = (robot for machine in season.machines for robot in machine.robots.values())
            if not any(robot.quantity for robot in robots):
                self._close()

    def _close(self) -> None:
        season = self._season
        for machine in season.machines:
            machine.mark(sum((robot.cash for robot in machine.robots.values()), ZERO))
        season.benchmark_value, season.state = season.benchmark.cash, "closed"
        self._cursor.take("day_close", **close_day(season))
        self._cursor.take(
            "season_close",
            benchmark=money(season.benchmark_value),
            results=results_of(season),
            champion=champion_of(season),
            covered_hours=season.covered_hours,
            counted_hours=season.counted_hours,
            written_off=season.written_off,
        )
