"""Which coin a name or a table is about, and one coin's rows out of a table that holds several."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from app.candles.reader.layout import MAX_TITLE_ROWS, first_data_row
from app.candles.reader.names import in_capitals, is_symbol_heading, other_words, roles
from app.candles.reader.numbers import is_missing, looks_numeric
from app.candles.reader.options import PRICES, Unreadable
from app.candles.reader.source import Source
from app.candles.reader.tables import Row
from app.candles.reader.tickers import CURRENCIES, TICKERS
from app.market.base import product_id
from app.system.text import printable

DOLLARS = ("USD", "USDT", "USDC", "FDUSD", "BUSD", "TUSD", "DAI")
"""The dollar, and the stablecoins that are taken for it, best first."""

# With no separator only the first three are told apart: BNBUSD is not BN in BUSD.
PAIR = rf"(?P<coin>[A-Z0-9]{{1,20}}?)(?:[-_/]|(?=USD))(?P<dollar>{'|'.join(DOLLARS)})"
_PAIR_WITHIN = re.compile(rf"(?<![A-Z0-9]){PAIR}(?![A-Z])")
_OTHER_NAMES = {"XBT": "BTC", "XXBTZ": "BTC", "XETHZ": "ETH", "XDG": "DOGE"}  # Kraken's and BitMEX's
_KNOWN, _MONEY = "|".join(TICKERS), "|".join(CURRENCIES)
_QUOTE = f"{_MONEY}|BTC|XBT|XXBT|ETH|BNB"
# Within a longer name the coin must be a known one, or `hourly_btc.csv` would be a pair. So would `btc_eth.csv`.
_CROSS_WITHIN = re.compile(rf"(?<![A-Z0-9])(?!BTC[-_/]?(?:BTC|XBT|ETH|BNB))({_KNOWN})[-_/]?({_QUOTE})(?![A-Z])")
_CROSS = re.compile(rf"([A-Z0-9]{{2,20}})/({_QUOTE})|({_KNOWN})[-_]?({_QUOTE})")
_QUOTE_FIRST = re.compile(rf"({_MONEY}|USDT)-({_KNOWN})")  # Upbit's
_ONLY_A_NAME = re.compile(rf"(?:{_KNOWN})(?:[-_/]?(?:{'|'.join(DOLLARS)}))?")
_NO_SYMBOL = ("", "SPOT", "CRYPTO", "FUTURES", "PERP", "PERPETUAL", "SWAP")
_ANOTHER_ASSET = re.compile(r"\b(QUOTE|FEE|COMMISSION|MARGIN|SETTLE\w*|BENCHMARK|UNIT|SIGNAL|LEADER|POSITION)\b")


class SeveralSymbols(Exception):
    pass


def pair_of(match: re.Match[str]) -> str:
    return f"{_OTHER_NAMES.get(match['coin'], match['coin'])}-{match['dollar']}"


def pair_in(text: str) -> str | None:
    """`BTC-USDT` for `Binance_btcusdt_1h.csv`."""
    match = _PAIR_WITHIN.search(text[:300].upper())
    return pair_of(match) if match else None


def symbol_in(text: str) -> str | None:
    """As `pair_in`, and also `ETH-BTC` for `ETHBTC-1h.csv` and `ETH` for `ethereum_1h.csv`."""
    if whole := _whole_symbol(text):
        return whole
    if cross := _CROSS_WITHIN.search(text := text[:300].upper()):
        return _joined(*cross.groups())
    coins = [TICKERS[word] for word in re.findall(r"[A-Z]+", text) if word in TICKERS]
    return "BTC" if "BTC" in coins else next(iter(coins), None)


def _whole_symbol(text: str) -> str | None:
    """A dollar pair anywhere in it, or a known name that is all of it."""
    name = text[:300].strip().upper()
    if cross := _CROSS.fullmatch(name):
        return _joined(*filter(None, cross.groups()))
    if turned := _QUOTE_FIRST.fullmatch(name):
        return _joined(turned[2], turned[1])
    return _joined(*pair.split("-")) if (pair := pair_in(name)) else TICKERS.get(name)


def _joined(*names: str) -> str:
    return "-".join(TICKERS.get(name, name) for name in names)


def other_quote(symbol: str) -> str | None:
    """`EUR` of `BTC-EUR`: what its prices are in, if that is not dollars."""
    coin, _, quote = symbol.rpartition("-")
    return quote if coin and re.fullmatch(_QUOTE, quote) else None


def stated_symbol(symbol: str | None, file_name: str) -> str | None:
    """What a table's own symbol says, or else its file's name, which may also add the quote to a bare coin."""
    own = symbol if symbol and other_quote(symbol) else symbol_in(symbol or "")
    named = symbol_in(file_name)
    return named if named and (own is None or named.startswith(f"{own}-")) else own


def doubt_about(symbol: str | None, file_name: str, coin: str) -> list[str]:
    """A note, if the table or its file's name is about something else than the coin that it is taken for."""
    said = stated_symbol(symbol, file_name)
    if said and not symbol_in(symbol or "") and said.partition("-")[0] not in TICKERS:
        said = None  # prices_usd.csv is about no coin
    if not said and symbol and symbol not in _NO_SYMBOL and not looks_numeric(symbol):
        said = symbol
    if not said or best_symbol([said], coin):
        return []
    return [f"It says that it holds {printable(said)}, and was taken for {coin} all the same."]


def coin_of(symbol: str) -> str:
    """`BTC-USD` for `BTC-USDT` and for `BTC`."""
    coin, _, dollar = symbol.rpartition("-")
    return f"{coin if dollar in DOLLARS else _OTHER_NAMES.get(symbol, symbol)}-USD"


def coin_named(name: str, setting: str) -> str:
    """`BTC-USD` for `btc`, `BTC/USDT` and `XBTUSD`, as a person gives them."""
    return product_id(coin_of(_symbol(name)).removesuffix("-USD"), setting)


def best_symbol(symbols: Iterable[str], coin: str) -> str | None:
    def rank(symbol: str) -> int:
        dollar = symbol.rpartition("-")[2]
        return DOLLARS.index(dollar) if dollar in DOLLARS else len(DOLLARS)

    return min((symbol for symbol in symbols if coin_of(symbol) == coin_of(_symbol(coin))), key=rank, default=None)


def stablecoin_note(symbol: str) -> list[str]:
    dollar = symbol.rpartition("-")[2]
    return [f"Its prices are in {dollar}, which was taken for dollars."] if dollar in DOLLARS[1:] else []


@lru_cache(maxsize=1000)
def _symbol(text: str) -> str:
    return _whole_symbol(text) or text.strip().upper()[:40]


class Table:
    """A source that may name its coins: over their columns, in a column of their own, or in its name."""

    def __init__(self, source: Source, *, by_headings: bool = True, coin: str | None = None) -> None:
        """If a set of prices beside the plain ones is headed as `coin`'s, that set is the table."""
        head = list(islice(source.rows, MAX_TITLE_ROWS))
        start = first_data_row([cells for _, cells in head])
        self.has_candles = start is not None
        self._headings = head[: start or 0]
        self._body: Iterator[Row] = chain(head[start or 0 :], source.rows)
        first = [] if start is None else head[start][1]
        self._aligned = [(number, _aligned(cells, len(first), source.unit)) for number, cells in self._headings]
        headings = [cells for _, cells in self._aligned]
        sets = _columns_by_symbol(headings) if by_headings else {}
        self._columns = {} if "" in sets else sets
        self._symbol_at = None if len(self._columns) > 1 else _symbol_column(headings, first)
        self.beside: str | None = None
        if coin and "" in sets and (self._symbol_at is None or not best_symbol([self._symbol_in(first)], coin)):
            self.beside = best_symbol(sets.keys() - {""}, coin)
        if self.beside:
            self._columns, self._symbol_at = {self.beside: sets[self.beside]}, None
            self._headings, self._body = [], _side_of(self.beside, sets, self._aligned, self._body)
        named = _named_by(source)
        self._stated = list(self._columns) or ([named] if named and self._symbol_at is None else [])

    def symbols(self) -> set[str]:
        """This uses up the rows."""
        if self._symbol_at is None:
            return set(self._stated)
        seen: set[str] = set()
        for _, cells in self._body:
            self._note_symbol(cells, seen)
        return seen

    def only_rows(self, seen: set[str]) -> Iterator[Row]:
        """Raises SeveralSymbols as soon as `seen` has two."""
        seen.update(self._stated)
        if len(seen) > 1:
            raise SeveralSymbols
        return chain(self._headings, self._body if self._symbol_at is None else self._watched(seen))

    def rows_of(self, symbol: str) -> Iterator[Row] | None:
        """None if it has none."""
        if self._symbol_at is not None:
            body = (row for row in self._body if self._symbol_in(row[1]) in (symbol, ""))
            first = next((row for row in body if self._symbol_in(row[1])), None)
            return None if first is None else chain(self._headings, [first], body)
        if symbol not in self._stated:
            return None
        if len(self._columns) > 1:
            return _side_of(symbol, self._columns, self._aligned, self._body)
        return chain(self._headings, self._body)

    def _symbol_in(self, cells: Sequence[str]) -> str:
        assert self._symbol_at is not None
        return _symbol(cells[self._symbol_at]) if self._symbol_at < len(cells) else ""

    def _note_symbol(self, cells: list[str], seen: set[str]) -> None:
        # A footer's words are no symbol.
        if (symbol := self._symbol_in(cells)) and symbol not in seen and first_data_row([cells]) is not None:
            seen.add(symbol)

    def _watched(self, seen: set[str]) -> Iterator[Row]:
        for row in self._body:
            self._note_symbol(row[1], seen)
            if len(seen) > 1:
                raise SeveralSymbols
            yield row


def _named_by(source: Source) -> str | None:
    named = next(filter(None, map(symbol_in, (*source.labels, (source.member or "").rpartition("/")[2]))), None)
    # So that btc-2024.csv and BTCUSD-2025.csv are joined.
    return coin_of(named) if named and "-" not in named else named


def _side_of(symbol: str, sets: dict[str, dict[int, str]], headings: list[Row], body: Iterator[Row]) -> Iterator[Row]:
    own = sets[symbol]
    others = {at for columns in sets.values() for at in columns} - own.keys()
    for number, cells in headings:
        yield number, [own.get(at, cell) for at, cell in enumerate(cells) if at not in others]
    for number, cells in body:
        if not all(is_missing(cells[at]) for at in own if at < len(cells)):  # else it is another coin's row
            yield number, [cell for at, cell in enumerate(cells) if at not in others]


def _aligned(heading: list[str], width: int, unit: str) -> list[str]:
    """R writes no heading for its row names."""
    return ["", *heading] if unit == "line" and len(heading) == width - 1 else [*heading, *[""] * width][:width]


def _symbol_column(headings: Sequence[list[str]], first: Sequence[str]) -> int | None:
    beside_prices = [cells for cells in headings if any(roles(cell) & set(PRICES) for cell in cells)]
    found = []
    for at, cell in enumerate(first):
        is_headed = any(is_symbol_heading(cells[at]) for cells in beside_prices)
        name = None if looks_numeric(cell) else _whole_symbol(cell)
        if is_headed or (name and not any(_ANOTHER_ASSET.search(in_capitals(cells[at])) for cells in beside_prices)):
            # `market` may hold only "spot", and a pair says more than a coin.
            says_nothing = cell.strip().upper() in _NO_SYMBOL or looks_numeric(cell)
            found.append(("-" not in (name or ""), says_nothing, not is_headed, at))
    return min(found)[-1] if found else None


def _columns_by_symbol(headings: list[list[str]]) -> dict[str, dict[int, str]]:
    """Where headings name a coin beside each of four prices: its columns, with their headings less that name.

    Plain headings come under "".
    """
    rows = [cells for cells in headings if sum(map(bool, cells)) > 1]  # not titles
    found: dict[str, dict[int, str]] = {}
    above, only_names = [""] * len(rows), {""}
    for at, column in enumerate(zip(*rows, strict=True)):
        # A spreadsheet's merged heading stands over the first of its columns alone.
        above = [cell or (above[row] if any(column[row:]) else "") for row, cell in enumerate(column)]
        heading = " ".join(above)
        if (named := roles(heading) & {*PRICES, "volume"}) and "time" not in roles(heading):
            symbol = _symbol(words := other_words(heading))
            unit = ["quote"] if "in dollars" in roles(heading) else []
            found.setdefault(symbol, {})[at] = " ".join([*unit, *sorted(named)])
            if _ONLY_A_NAME.fullmatch(words.upper()):
                only_names.add(symbol)
    whole = {symbol: columns for symbol, columns in found.items() if set(PRICES) <= set(columns.values())}
    if "" in whole and any(map(str.isdigit, whole)):
        raise Unreadable("its prices' headings come twice, as for several coins. Choose the columns with --columns")
    if "" in whole:  # `ha_open` and `btc_usdt_open_4h` are extras
        return {symbol: columns for symbol, columns in whole.items() if symbol in only_names}
    return {} if len(whole) == 1 and not symbol_in(*whole) else whole  # "Bid" names no coin
