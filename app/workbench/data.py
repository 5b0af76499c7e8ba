"""Candles as an author has them in hand. A DataFrame is read just as its CSV file would be."""

import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import pandas as pd

from app.candles.folder import read_folder
from app.candles.reader import CandleFile, Options, read_candle_files
from app.candles.reader.candle_file import SeveralCoins
from app.candles.reader.source import MAX_ROWS, Source, text_source
from app.candles.reader.symbols import coin_named, coin_of, other_quote, pair_in, stablecoin_note, stated_symbol
from app.market.base import coin_list
from app.rules.book import STANDARD
from app.system.errors import BadInput
from app.workbench.frames import counts_rows, read_plain

_BITCOIN = STANDARD.guardian_coin


@dataclass(frozen=True, repr=False)
class Candles:
    """Read and checked, for any number of replays."""

    files: dict[str, list[CandleFile]]  # each coin's, the coarsest first
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Candles: {', '.join(f'{len(own[0].times):,} of {coin}' for coin, own in self.files.items())}>"


def read_data(data: object, coins: Sequence[str] | None, options: Options) -> Candles:
    if isinstance(data, str | os.PathLike) and (folder := Path(data).expanduser()).is_dir():
        files, notes = read_folder(folder, coins, _BITCOIN, options)
        data = Candles(dict(files), tuple(notes))
    elif isinstance(data, Mapping):
        named = {coin_named(str(name), "data"): (name, one) for name, one in data.items()}
        if len(named) < len(data):
            raise BadInput(f"data: two of {', '.join(map(str, data))} are the same coin. Leave one out.")
        data = Candles(
            {
                coin: [_priced_as(pair_in(str(name)), _reader(one, f"data[{name!r}]")(replace(options, coin=coin)))]
                for coin, (name, one) in named.items()
            }
        )
    elif not isinstance(data, Candles):
        data = _every_coin(data, coins, options)
    assert isinstance(data, Candles)
    chosen = coin_list(data.files if coins is None else coins, "data" if coins is None else "coins", _BITCOIN)
    if unknown := [coin for coin in chosen if coin not in data.files]:
        raise BadInput(f"coins: the data has no {unknown[0]}. Choose among {', '.join(data.files)}.")
    return Candles({coin: data.files[coin] for coin in chosen}, data.notes)


def _every_coin(data: object, coins: Sequence[str] | None, options: Options) -> Candles:
    read = _reader(data, "data")
    try:
        file = read(replace(options, likely_coin=_BITCOIN))
    except SeveralCoins as several:
        crosses = [] if coins else [name for name in several.symbols if other_quote(name)]
        held = dict.fromkeys(coin_named(name, "data") for name in coins or several.symbols if name not in crosses)
        notes = [f"Passed over in the data (not priced in dollars): {', '.join(crosses)}."] if crosses else []
        return Candles({coin: [read(replace(options, coin=coin))] for coin in held or [_BITCOIN]}, tuple(notes))
    said = stated_symbol(file.symbol, file.path.name)
    if said and coin_of(said) != _BITCOIN:
        raise BadInput(
            f"{file.path}: it says that it holds {said}, but the guardians trade Bitcoin, so the data must include "
            f"{_BITCOIN}. Name each table's coin, as in data={{'BTC': …, '{said.partition('-')[0]}': …}}."
        )
    return Candles({_BITCOIN: [file]})


def _priced_as(pair: str | None, file: CandleFile) -> CandleFile:
    return replace(file, notes=tuple(dict.fromkeys((*file.notes, *stablecoin_note(pair or "")))))


def _reader(data: object, label: str) -> Callable[[Options], CandleFile]:
    if isinstance(data, str | os.PathLike):
        return partial(read_candle_files, [Path(data).expanduser()])
    if not isinstance(data, pd.DataFrame):
        raise BadInput(
            f"{label} is a {type(data).__name__}. Give a folder, a file, a pandas DataFrame, or a dict of them by coin."
        )
    if len(data) > MAX_ROWS:
        raise BadInput(f"{label} is over the limit of {MAX_ROWS:,} rows.")

    @cache
    def text() -> bytes:
        return str(data.to_csv(index=not counts_rows(data.index))).encode(errors="replace")

    def opener(_: Path) -> Iterator[Source]:
        yield text_source(io.BytesIO(text()))

    return lambda options: (
        read_plain(data, Path(label), options) or read_candle_files([Path(label)], options, opener=opener)
    )
