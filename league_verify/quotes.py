"""The hour's quotes, and in a replay how they follow from the candles."""

from dataclasses import dataclass
from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import NamedTuple

from league_verify.accounts import Season
from league_verify.cursor import Cursor
from league_verify.encoding import HOUR, Entry, is_decimal, is_text, is_time, map_of, optional, record, seconds_of
from league_verify.faults import Fault, shown

_QUOTES_SHAPES = {
    "sought_at": optional(is_time),
    "quotes": map_of(record(bid=is_decimal, ask=is_decimal, time=is_time, source=is_text)),
}
_TWELVE_DIGITS = Context(prec=12, rounding=ROUND_HALF_EVEN)


class Quote(NamedTuple):
    bid: Decimal
    ask: Decimal
    time: str
    source: str


@dataclass(frozen=True, slots=True)
class Quotes:
    seq: int
    sought: bool
    by_coin: dict[str, Quote]


def play_quotes(cursor: Cursor, season: Season) -> Quotes:
    entry = cursor.take("quotes", _QUOTES_SHAPES)
    seq, sought = entry["seq"], entry["sought_at"] is not None
    if sought:
        _require_in_window(season, seq, entry["sought_at"], "the search for quotes")
    elif entry["quotes"]:
        raise Fault("quote", seq, "there are quotes, though none were sought")
    by_coin = {}
    for coin, fields in entry["quotes"].items():
        by_coin[coin] = quote = Quote(Decimal(fields["bid"]), Decimal(fields["ask"]), fields["time"], fields["source"])
        _require_in_window(season, seq, quote.time, "a quote")
        if problem := _quote_problem(season, coin, quote):
            raise Fault("quote", seq, f"the quote for {shown(coin)} {problem}")
    return Quotes(seq, sought, by_coin)


def _require_in_window(season: Season, seq: int, time: str, what: str) -> None:
    first, last = season.rules.fills_from_seconds, season.rules.fills_until_seconds
    if not first <= seconds_of(time) - season.hour < last:
        raise Fault("timing", seq, f"{what} is timed {time}, not from {first} to {last} seconds after the close")


def _quote_problem(season: Season, coin: str, quote: Quote) -> str | None:
    rules, bid, ask = season.rules, quote.bid, quote.ask
    if coin not in season.opening.coins:
        return "is not of a listed coin"
    if not 0 < bid <= ask:
        return "does not have 0 < bid ≤ ask"
    if 2 * (ask - bid) > rules.max_spread * (ask + bid):
        return "has too wide a spread"
    if quote.source not in (("book",) if season.opening.on_the_clock else ("candle", "estimate")):
        return f"cannot have the source {shown(quote.source)} in this mode"
    if quote.source != "book" and 2 * (ask - bid) != rules.replay_spread * (ask + bid):
        return "does not have a replay's spread"
    if quote.source == "estimate" and seconds_of(quote.time) != season.hour + rules.fills_from_seconds:
        return "is an estimate, and is not timed at the window's start"
    return None


def check_estimates(season: Season, quotes: Quotes, following: Entry) -> None:
    """In a replay, the next hour's candles say which coins had a quote, and what each estimate was."""
    if season.opening.on_the_clock or not quotes.sought or following.get("cause") == "missed":
        return
    for coin in season.candles.keys() - quotes.by_coin.keys():
        if season.rules.replay_spread <= season.rules.max_spread:
            raise Fault("quote", quotes.seq, f"{coin} has no quote, though the next candle gives an estimate")
    for coin, quote in quotes.by_coin.items():
        if quote.source != "estimate":
            continue
        if coin not in season.candles:
            raise Fault("quote", quotes.seq, f"{coin} has an estimate, and no next candle that it could come from")
        opened, close = Decimal(season.candles[coin]["open"]), Decimal(season.candles[coin]["close"])
        mid = _TWELVE_DIGITS.divide(opened * HOUR + (close - opened) * season.rules.fills_from_seconds, HOUR)
        if quote.bid + quote.ask != 2 * mid:
            raise Fault("quote", quotes.seq, f"the estimate for {coin} is not the {mid:f} that the next candle gives")
