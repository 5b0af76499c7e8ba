"""A logistic regression for each question, on the last candle's move and its range, learnt a candle at a time."""

import math

from league_sdk import Candle, History

Weights = dict[str, list[float]]
RATE = 0.01


def untrained() -> Weights:
    return {"up": [0.0, 0.0, 0.0], "wider": [0.0, 0.0, 0.0]}


def predict(weights: Weights, history: History) -> dict[str, float]:
    seen = _features(history.candles[-1], history.volatility(24))
    return {question: round(_chance(own, seen), 3) for question, own in weights.items()}


def learn(weights: Weights, history: History) -> None:
    """The newest candle answers the questions that were asked two hours ago."""
    asked_at, target = history.candles[-3], history.candles[-1]
    seen = _features(asked_at, history.volatility(24, ago=2))
    happened = {"up": target.close > target.open, "wider": target.high / target.low > asked_at.high / asked_at.low}
    for question, own in weights.items():
        step = RATE * (happened[question] - _chance(own, seen))
        own[:] = [weight + step * value for weight, value in zip(own, seen, strict=True)]


def _features(candle: Candle, volatility: float) -> tuple[float, float, float]:
    usual = max(volatility, 1e-4)
    move, width = (candle.close / candle.open - 1) / usual, (candle.high / candle.low - 1) / usual
    return 1.0, math.tanh(move), math.tanh(width - 1.5)


def _chance(weights: list[float], seen: tuple[float, float, float]) -> float:
    return (1 + math.tanh((weights[0] + weights[1] * seen[1] + weights[2] * seen[2]) / 2)) / 2
