"""What a column's heading says that it holds, in English or Spanish."""

import re
from collections.abc import Iterable, Iterator

from app.candles.reader.options import PRICES
from app.candles.reader.tickers import TICKERS
from app.candles.reader.times import fold_text

_WORDS = {
    "open": "o open opening opened start begin apertura abrir abierto inicio",
    "high": "h high highest max maximo maxima maximum alto alta",
    "low": "l low lowest min minimo minima minimum bajo baja",
    "close": "c close closing closed end last cierre cerrar ultimo fin final",
    "volume": "v vol volume volumen volumefrom volumeto notional turnover qav",
    "time": "t ts time times date datetime timestamp unix epoch fecha hora tiempo dia day hour period",
    "price": "price precio",
}
_ROLES = {word: role for role, words in _WORDS.items() for word in words.split()}
_JOINED = re.compile(r"\b(open|close|start|end|high|low)(time|date|price)")
_OTHER_FIGURES = {
    "adj",
    "adjusted",
    "ajustado",
    "prev",
    "previous",
    "anterior",
    "change",
    "interest",
    "taker",
    "tick",
    "w",
    "week",
    "ma",
}


def _set(words: str) -> set[str]:
    return set(words.split())


_IN_COINS = _set("base home from volumefrom token coin coins")
_IN_DOLLARS = _set("usd usdt usdc quote foreign to volumeto dollar dollars dolares")
_WORTH = _set("notional turnover qav currency value")  # in dollars, unless the heading gives a unit
_IDLE = _set("asset ccy in en total traded trade trading acc candle real")
_NOT_THE_VOLUME = _set(
    "buy buyer sell seller maker compra venta long short up down net delta diff ratio rate pct percent rel relative "
    "sma ema avg average mean std rolling cum cumulative z zscore log realized realised implied"
)
_OF_THE_CANDLE = _set("utc gmt candle bar kline interval bucket window event index unnamed at iso stamp ms s sec us ns")
_OTHER_TIME = _set("prev previous anterior next lag signal entry exit order created updated fetched")
_SYMBOL_HEADING = re.compile(
    r"(?:(?:trading|stock|base|ts) )?"
    r"(?:symbol|ticker|pair|coin|asset|instrument|market|product|code|simbolo|par|moneda|activo)(?: (?:id|name))?"
)

MARKS = {"exact", "bare", "in coins", "in dollars", "whole", "derived"}
"""Beside a figure's role: that its heading is the role's very name, or has no other word. Of a volume: its unit, and
that it is plainly the whole (`Volume BTC`), or a part or an indicator (`buy_volume`)."""


def _words(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200])
    return re.findall(r"[a-z]+", _JOINED.sub(r"\1 \2", fold_text(spaced)))


def roles(heading: str) -> set[str]:
    """`Open time` has two: "open" and "time". `Adj Close` has none."""
    words = _words(heading)
    if not _OTHER_FIGURES.isdisjoint(words):
        return set()
    found = {_ROLES[word] for word in words if word in _ROLES and (len(word) > 1 or len(words) == 1)}
    if "time" in found or found.isdisjoint((*PRICES, "volume")):
        return found
    others = {word for word in words if word not in _ROLES or word in _WORTH or word in ("volumefrom", "volumeto")}
    if "volume" in found and "$" in heading:
        others.add("usd")
    numbered = re.search(r"[a-z]\W?_?\d", heading.lower())  # close_20 is an indicator
    if not others and not numbered:
        found |= {"bare", "exact"} if set(words) <= found else {"bare"}
    if "volume" in found and others:
        found |= _volume_marks(others, is_plain=not numbered and not {"volume", "volumen"}.isdisjoint(words))
    return found


def _volume_marks(others: set[str], *, is_plain: bool) -> set[str]:
    unit = others - _IDLE - _WORTH
    coins = {word for word in unit if word.upper() in TICKERS}
    if others & _NOT_THE_VOLUME:
        return {"derived"}
    if unit and unit <= _IN_COINS:
        return {"in coins"}
    if not unit - coins <= _IN_DOLLARS:
        return set()
    # In `Volume BTC-USD` the dollar is only half of a pair's name.
    if (unit and not coins) or (others & _WORTH and (not coins or unit != coins)):
        return {"in dollars"}
    return {"whole"} if is_plain else set()


def is_plain_time(heading: str) -> bool:
    """As `Open time (UTC)` and no heading at all are, and `time_local` and `date_4h` are not."""
    words = _words(heading)
    is_numbered = words != ["unnamed"] and re.search(r"[a-z][\W_]*\d", heading.lower())
    return not is_numbered and all(word in _ROLES or word in _OF_THE_CANDLE for word in words)


def is_other_time(heading: str) -> bool:
    """Plainly not the candle's own."""
    return not _OTHER_TIME.isdisjoint(_words(heading))


def says_utc(heading: str) -> bool:
    return is_plain_time(heading) and not {"utc", "gmt"}.isdisjoint(_words(heading))


def in_capitals(heading: str) -> str:
    """`LOCAL TIME` for `local_time` and `localTime`."""
    return " ".join(_words(heading)).upper()


def other_words(heading: str) -> str:
    """What it says besides its figure, as it is spelt: `BTC-USD` of `Close_BTC-USD`."""
    parts = re.findall(r"[^\W_]+", heading[:200])
    return "-".join(part for part in parts if fold_text(part) not in _ROLES)


def is_symbol_heading(heading: str) -> bool:
    return bool(_SYMBOL_HEADING.fullmatch(" ".join(_words(heading))))


def _headings(header_rows: Iterable[list[str]], width: int) -> Iterator[tuple[int, str]]:
    """With their columns, from every row above the data that is a row of headings, and not a title."""
    for cells in header_rows:
        named = [roles(cell) for cell in cells]
        filled = [cell for cell in cells if cell.strip()]
        is_lone_time = len(filled) == 1 and len(cells) >= width and len(filled[0]) < 20 and {"time"} in named
        if sum(map(bool, named)) >= 3 or is_lone_time or (len(filled) >= width and any(named)):
            # R writes no heading for its row names, and a date and its time may stand apart under one heading.
            yield from zip(range(width - len(cells) == 1, width), cells, strict=False)


def column_roles(header_rows: Iterable[list[str]], width: int) -> list[set[str]]:
    found: list[set[str]] = [set() for _ in range(width)]
    for at, heading in _headings(header_rows, width):
        found[at] |= roles(heading)
    return found


def column_headings(header_rows: Iterable[list[str]], width: int) -> list[str]:
    found = [""] * width
    for at, heading in _headings(header_rows, width):
        found[at] = f"{found[at]} {heading[:80]}".strip()
    return found
