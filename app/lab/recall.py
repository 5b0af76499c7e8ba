"""Asking a model outright which coin and month a stretch of masked prices is from."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from app.lab.periods import Window
from app.machines.models.asks import Message, Request

QUESTIONS = 12
_CLOSES, _EVERY_HOURS = 42, 4
_NAMES = {
    **{"BTC": "bitcoin", "ETH": "ethereum|ether", "SOL": "solana", "ADA": "cardano", "XRP": "ripple"},
    **{"DOGE": "dogecoin", "LTC": "litecoin", "AVAX": "avalanche", "DOT": "polkadot", "LINK": "chainlink"},
}
_SCHEMA = {
    "type": "object",
    "properties": {"coin": {"type": "string"}, "month": {"type": "string"}},
    "required": ["coin", "month"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Probe:
    coin: str
    last: datetime  # the open of the last candle shown
    request: Request


def probes(window: Window) -> list[Probe]:
    """Evenly spaced through the window, taking the coins in turn."""
    found = []
    for place in range(QUESTIONS):
        coin = window.coins[place % len(window.coins)]
        until = window.start.timestamp() + window.rules.days * 86_400 * (place + 1) / QUESTIONS
        series = window.market.hourly[coin]
        times = [time for time in series if time < until][::-_EVERY_HOURS][:_CLOSES][::-1]
        closes = ", ".join(f"{100 * series[time].close / series[times[0]].close:.2f}" for time in times)
        prompt = (
            f"These are a cryptocurrency's prices in dollars, {_EVERY_HOURS} hours apart, rescaled to start at 100: "
            f"{closes}.\nWhich coin is it, and in which month is the last price? Give your one best guess, in JSON: "
            '"coin" is its ticker, and "month" is YYYY-MM.'
        )
        request = Request(messages=(Message("user", prompt),), temperature=0, schema=_SCHEMA)
        found.append(Probe(coin, datetime.fromtimestamp(times[-1], UTC), request))
    return found


def names_coin(reply: str, coin: str) -> bool:
    """A list of guesses names none."""
    ticker = coin.removesuffix("-USD")
    words = {ticker: ticker} | {each: f"{each}|{name}" for each, name in _NAMES.items()}
    return {each for each, pattern in words.items() if re.search(rf"(?i)\b(?:{pattern})\b", reply)} == {ticker}


def names_month(reply: str, time: datetime) -> bool:
    months = {(int(year), int(month)) for year, month in re.findall(r"\b(\d{4})[-/](\d\d?)\b", reply)}
    for month in range(1, 13):
        pattern = rf"(?i)\b(?:{calendar.month_name[month]}|{calendar.month_abbr[month]})[.,]? (\d{{4}})\b"
        months |= {(int(year), month) for year in re.findall(pattern, reply)}
    return months == {(time.year, time.month)}
