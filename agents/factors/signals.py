"""The candidate signals and the regime. Each signal is scale-free, centred on 0 and about 1 in size."""

import math

from league_sdk import History

NAMES = (
    ("the 6-hour move", "el movimiento de 6 horas"),
    ("the day's move", "el movimiento del día"),
    ("the 3-day move", "el movimiento de 3 días"),
    ("the week's move", "el movimiento de la semana"),
    ("the stretch from the 2-day mean", "la distancia a la media de 2 días"),
    ("RSI", "el RSI"),
    ("the change in volatility", "el cambio de volatilidad"),
    ("the change in volume", "el cambio de volumen"),
)
REGIMES = (("falling", "bajista"), ("sideways", "lateral"), ("rising", "alcista"))
LOOKBACK = 168


def volatility(history: History, ago: int = 0) -> float:
    return max(history.volatility(LOOKBACK, ago=ago), 1e-4)


def clipped(value: float) -> float:
    return -3.0 if value < -3 else 3.0 if value > 3 else value


def read(history: History, ago: int = 0) -> tuple[list[float], int]:
    """The signals, in the order of `NAMES`, and the index of the regime, as they were `ago` candles back."""
    hourly, usual_volume = volatility(history, ago), history.mean_volume(LOOKBACK, ago=ago)
    moves = [history.change(hours, ago=ago) / (hourly * math.sqrt(hours)) for hours in (6, 24, 72, LOOKBACK)]
    others = (
        history.zscore(48, ago=ago) / 1.3,
        (history.rsi(14, ago=ago) - 50) / 12,
        (history.volatility(24, ago=ago) / hourly - 1) * 3,
        (history.mean_volume(24, ago=ago) / usual_volume - 1) * 3 if usual_volume > 0 else 0.0,
    )
    week = moves[-1]
    return [clipped(value) for value in (*moves, *others)], 0 if week < -0.5 else 2 if week > 0.5 else 1
