"""A language model's machine in the field. Every model runs this same program.

It decides nothing itself: it fills in the prompt, and passes on the orders and predictions that the model gives.
"""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import takewhile
from math import isfinite, nan
from pathlib import Path
from typing import Any

from league_sdk import Advice, Decision, History, Machine, Robot

PLACEHOLDER = r"\{\{\s*([^\W\d][\w.-]*)\s*\}\}|\{\s*([^\W\d][\w.-]*)\s*\}"
PLACEHOLDERS = ("rules", "answer", "market", "robots", "progress", "note")
MAX_NOTE_CHARACTERS = 300
FULL_SEASON_DAYS = 90  # the champion's gates were set for this many, and a shorter season can't be asked to meet them
RANGE_HOURS = 24
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """Each placeholder is a method. None names a date, which would help a model to remember a replay's prices."""

    book: Mapping[str, Any]  # the season's rules
    time: datetime
    histories: Mapping[str, History]
    coins: Sequence[str]  # to predict: those that have a candle this hour
    accounts: Sequence[Robot]  # all that are alive; a guest has none
    asked: Sequence[Robot]  # those that can act
    standing: Mapping[str, Any] | None
    free_coins: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of each robot that may breed
    last_note: str = ""
    every_hours: int = 1
    language: str = "en"

    def fill(self, template: str) -> str:
        if "answer" not in {found[1] or found[2] for found in re.finditer(PLACEHOLDER, template)}:
            template += "\n\n{answer}"
        return re.sub(PLACEHOLDER, lambda found: getattr(self, found[1] or found[2])(), template).strip()

    def rules(self) -> str:
        book, fee = self.book, float(self.book["fee"])
        pace = "every hour" if self.every_hours == 1 else f"every {self.every_hours} hours"
        scored = "- Your predictions are scored on how often they lean the right way, and by the Brier score."
        if not self.accounts:
            return f"- You only predict, {pace}. You have no robots, and can't trade.\n{scored}"
        return (
            f"- The fund starts with ${book['stake']}, split among robots. Each has its own cash and one coin. "
            "It can only buy and sell that coin: no shorting, no stop or limit orders.\n"
            f"- You decide {pace}. Orders fill at the market, ten minutes later. The smallest is "
            f"${book['minimum_order']}.\n"
            f"- Each fill costs {100 * fee:g}%, so buying and then selling costs {200 * fee:g}%.\n"
            f"- A guardian (g1, g2...) that falls {_share(book['cooling_loss'])} below its baseline is sold out and "
            f"rests for {book['cooling_hours']} hours. A hunter (h1, h2...) that falls {_share(book['death_loss'])} "
            "dies.\n"
            f"- A robot with {book['breed_trades']} closed trades and a profit factor of "
            f"{book['breed_profit_factor']} may breed a hunter on another coin, with up to ${book['probation_cap']} "
            "of its cash.\n"
            f"- After {book['days']} days all is sold, and the highest value ranks first. {self._gates()}"
            f"A trade closes when a robot has sold all that it holds.\n{scored}"
        )

    def _gates(self) -> str:
        book = self.book
        return (
            f"To be champion the fund must also make a profit, beat holding Bitcoin, close {book['gate_trades']} "
            f"trades, reach a profit factor (wins over losses) of {book['gate_profit_factor']}, and never fall "
            f"{_share(book['gate_drawdown'])} from its peak. "
        ) * self._is_full_season

    @property
    def _is_full_season(self) -> bool:
        return bool(self.book["days"] >= FULL_SEASON_DAYS)

    def answer(self) -> str:
        lines = ["Reply with one JSON object and no other text."]
        if self.asked:
            spanish = ", in Spanish" if self.language == "es" else ""
            lines += [
                f"Under each of {', '.join(robot.id for robot in self.asked)} give:",
                '- "action": "hold" to change nothing, "buy", "sell", or "skip" if you can\'t judge',
                '- "fraction": the share of its cash to spend or of its holding to sell, above 0 and up to 1; '
                "0 with hold",
                f'- "reason": one short sentence{spanish}, which is published. An order can have no condition',
                "Holding is free, and a trade pays only if the price moves by more than its fees.",
            ]
        if self.coins:
            lines += [
                f'Under "predictions", for each of {", ".join(self.coins)}, give two probabilities from 0 to 1. Both '
                "are about its hourly candle that opens one hour from now, and 0.5 is no answer:",
                '- "up": that this candle closes above its open',
                '- "wider": that its range is greater than the range of the last candle',
            ]
        lines.append(f'Under "note" give all that you will remember next time, in {MAX_NOTE_CHARACTERS} characters.')
        return "\n".join(lines)

    def market(self) -> str:
        main = self.book["guardian_coin"]
        free = (coin for coins in self.free_coins.values() for coin in coins)
        others = sorted({*self.coins, *(robot.coin for robot in self.accounts), *free} - {main})
        lines = [
            f"It is {_WEEKDAYS[self.time.weekday()]}, {self.time.hour:02}:00 UTC.",
            _in_full(self.histories[main]),
            *(_in_brief(self.histories[coin]) for coin in others),
        ]
        if self.coins:
            lines.append(
                "Hourly ranges (high over low, in hundredths of a percent), oldest first, ending with the last:"
            )
            lines += [f"{coin} {_ranges(self.histories[coin])}" for coin in self.coins]
        return "\n".join(lines)

    def robots(self) -> str:
        return "\n".join(map(self._robot, self.accounts)) or "(none)"

    def progress(self) -> str:
        if not self.accounts:
            return "(you only predict)"
        if (now := self.standing) is None:
            return f"The fund is worth ${sum(robot.value for robot in self.accounts):.2f}."
        won, lost = float(now["won"]), float(now["lost"])
        factor = f"{won / lost:.2f}" if lost else "no losses" if won else "none yet"
        needed = f" of {self.book['gate_trades']}" * self._is_full_season
        return (
            f"Day {now['day']} of {self.book['days']}, {now['hours_left']} hours left. Value "
            f"${float(now['value']):.2f}; holding Bitcoin would be ${float(now['benchmark']):.2f}. Fees paid "
            f"${float(now['fees']):.2f}. Closed trades {now['closed_trades']}{needed}. Profit "
            f"factor {factor}. Worst fall from the peak {now['max_drawdown']:.1%}."
        )

    def note(self) -> str:
        return self.last_note or "(none)"

    def _robot(self, robot: Robot) -> str:
        parts = [f"{robot.id} ({robot.coin}): ${robot.cash:.2f} cash"]
        if robot.holding:
            worth = robot.value - robot.cash
            parts.append(f"holds ${worth:.2f} for {robot.hours_held:.0f} h, {robot.gain:+.1%} after fees")
        else:
            parts.append("holds nothing")
        parts += [f"{robot.value / robot.baseline - 1:+.1%} from baseline"] if robot.baseline else []
        parts.append(f"{robot.closed_trades} trades")
        parts += [f"may hold at most ${self.book['probation_cap']}"] * robot.probation
        if robot not in self.asked:
            parts.append("can't act now")
        elif coins := self.free_coins.get(robot.id):
            parts.append(f'may breed unless it buys: give it "breed", one of {", ".join(coins)} or none')
        return ", ".join(parts) + "."


def _share(ratio: str) -> str:
    return f"{100 * float(ratio):g}%"


def _price(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:.5g}" if value >= 0.001 else f"{value:.12f}".rstrip("0")


def _known(history: History, label: str, figures: Mapping[str, tuple[int, Callable[[], float]]], form: str) -> str:
    """Each figure comes with the hours that it needs, and is left out if the history is shorter."""
    values = {name: figure() for name, (hours, figure) in figures.items() if len(history) >= hours}
    shown = ", ".join(f"{name} {value:{form}}" for name, value in values.items() if isfinite(value))
    return f"{label}: {shown}." if shown else ""


def _closes_by_age(history: History) -> dict[int, float]:
    """By the hours before the last candle, so that a gap moves none of them."""
    last = history.candles[-1][0]
    return {int(last - candle[0]) // 3600: candle.close for candle in history.candles}


def _changes(history: History, horizons: Mapping[str, int]) -> str:
    closes = _closes_by_age(history)
    shown = [f"{name} {history.close / closes[hours] - 1:+.1%}" for name, hours in horizons.items() if hours in closes]
    return f"Change: {', '.join(shown)}." if shown else ""


def _ranges(history: History) -> str:
    return " ".join(f"{10_000 * (each.high / each.low - 1):.0f}" for each in list(history.candles)[-RANGE_HOURS:])


def _in_brief(history: History) -> str:
    if not len(history):
        return f"{history.coin}: no candles yet."
    changes = _changes(history, {"1h": 1, "4h": 4, "1d": 24, "7d": 168})
    strength = _known(history, "RSI", {"14h": (15, history.rsi)}, ".0f")
    return " ".join(filter(None, (f"{history.coin} {_price(history.close)}.", changes, strength)))


def _in_full(history: History) -> str:
    if not len(history):
        return _in_brief(history)
    close, closes, known = history.close, _closes_by_age(history), partial(_known, history)
    spans = {"1d": 24, "7d": 168, "30d": 720}
    daily = [*takewhile(bool, (closes.get(24 * days, 0) for days in range(8)))]

    def against(level: Callable[[int], float], hours: int) -> tuple[int, Callable[[], float]]:
        return hours, lambda: close / level(hours) - 1

    lines = [
        f"{history.coin} {_price(close)}. {_changes(history, {'1h': 1, '4h': 4} | spans)}".strip(),
        "Last hourly candles, oldest first (open high low close):",
        *(" ".join(map(_price, candle[1:5])) for candle in list(history.candles)[-4:]),
        f"Closes a day apart, oldest first: {' '.join(map(_price, reversed(daily)))}" * (len(daily) > 1),
        known("Against its average", {name: against(history.sma, hours) for name, hours in spans.items()}, "+.1%"),
        known("Against its 7d", {"high": against(history.highest, 168), "low": against(history.lowest, 168)}, "+.1%"),
        known("RSI", {"14h": (15, history.rsi), "3d": (73, partial(history.rsi, 72))}, ".0f"),
        known("Usual move", {"in a day": (169, lambda: history.volatility(168) * 24**0.5)}, ".1%"),
        known(
            "Volume", {"1d over 7d": (168, lambda: history.mean_volume(24) / (history.mean_volume(168) or nan))}, ".1f"
        ),
    ]
    return "\n".join(filter(None, lines))


class FieldMachine(Machine):
    def __init__(self, template: str, every_hours: int) -> None:
        self._template, self._every_hours = template, every_hours
        self._advised_at: datetime | None = None
        self._advice: Advice | None = None

    def decide_all(self, robots: Sequence[Robot]) -> list[Decision]:
        advice = self._this_hours_advice(robots)
        return advice.decisions if advice else []

    def predict_candles(self, histories: Mapping[str, History]) -> Mapping[str, Mapping[str, float]]:
        advice = self._this_hours_advice(())  # which has been asked for already, unless no robot can act
        return advice.predictions if advice else {}

    def breed(self, robot: Robot, coins: Sequence[str]) -> str | None:
        coin = self._advice.children.get(robot.id) if self._advice and self._advised_at == self.time else None
        return coin if coin in coins else None

    def _this_hours_advice(self, robots: Sequence[Robot]) -> Advice | None:
        """By the clock, so that all models of one pace are asked in the same hours, whatever befalls any of them."""
        assert self.time is not None
        coins = sorted(self._coins_now)
        is_due = int(self.time.timestamp()) // 3600 % self._every_hours == 0
        if self._advised_at != self.time:
            self._advised_at = self.time
            self._advice = self._ask_model(self.time, robots, coins) if is_due and (robots or coins) else None
        return self._advice

    def _ask_model(self, time: datetime, robots: Sequence[Robot], coins: Sequence[str]) -> Advice:
        briefing = Briefing(
            book=self.rules,
            time=time,
            histories=self.histories,
            coins=coins,
            accounts=self.robots,
            asked=robots,
            standing=self.progress,
            free_coins={robot.id: self.free_coins(robot) for robot in robots if robot.may_breed},
            last_note=self.state.get("note", ""),
            every_hours=self._every_hours,
            language=self.language,
        )
        advice = self.advise(briefing.fill(self._template), robots, coins=coins)
        if advice.note is not None:  # half of a surrogate pair would spoil every later ask
            self.state["note"] = " ".join(advice.note.encode(errors="replace").decode().split())[:MAX_NOTE_CHARACTERS]
        return advice


if __name__ == "__main__":
    here = Path(__file__).parent
    every_hours = tomllib.loads((here / "agent.toml").read_text("utf-8")).get("every_hours", 1)
    FieldMachine((here / "prompt.txt").read_text("utf-8"), every_hours).run()
