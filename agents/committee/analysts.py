"""Four analysts. Each looks at a coin over a desk's horizon, and votes +1 to own it, -1 not to, or 0."""

import math
from typing import NamedTuple

from league_sdk import History


class Report(NamedTuple):
    vote: int
    en: str
    es: str


def trend(history: History, hours: int) -> Report:
    gap = history.ema(hours // 4) / history.ema(hours) - 1
    clear = history.volatility(168) * math.sqrt(hours) / 20
    if gap > clear:
        return Report(1, "trend up", "tendencia al alza")
    if gap < -clear:
        return Report(-1, "trend down", "tendencia a la baja")
    return Report(0, "no trend", "sin tendencia")


def momentum(history: History, hours: int) -> Report:
    move = history.change(hours // 2)
    large = history.volatility(168) * math.sqrt(hours // 2) / 2
    return Report((move > large) - (move < -large), f"{move:+.1%} in {hours // 2} h", f"{move:+.1%} en {hours // 2} h")


def value(history: History, hours: int) -> Report:
    rsi = history.rsi(14)
    if rsi < 35:
        return Report(1, "oversold", "sobreventa")
    return Report(-1, "overbought", "sobrecompra") if rsi > 70 else Report(0, "fair price", "precio normal")


def risk(history: History, hours: int) -> Report:
    """Can only object."""
    if history.volatility(24) > 1.5 * history.volatility(336):
        return Report(-1, "wild market", "mercado agitado")
    return Report(0, "usual risk", "riesgo habitual")


def is_quiet(history: History) -> bool:
    """Whether the last candle moved less than half of the day's usual hour."""
    last = history.candles[-1]
    return abs(last.close / last.open - 1) < history.volatility(24) / 2


def reports(history: History, hours: int) -> list[Report]:
    return [analyst(history, hours) for analyst in (trend, momentum, value, risk)]
