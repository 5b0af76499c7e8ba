"""Hiding from a machine which coins it trades, and when. The referee goes on using the true prices and times."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal
from typing import Any

import msgspec

from app.machines.replies import parse_line
from app.rules.money import plain
from app.system.clock import iso

FIRST_HOUR = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(hours=2400)
"""With dates hidden, every window starts here, so that a time is a count of hours and the history's are above 0."""

_LEVEL = Decimal(100)
_DIGITS = Context(prec=15)
_TIMES = ("time", "hour", "opened_at")
_UNKNOWN = "?"  # put before a coin that the machine was never shown, so that guessing a true name tells it nothing
_DECODER = msgspec.json.Decoder(float_hook=Decimal)
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def decoded(line: bytes) -> dict[str, Any]:
    """One of the league's own lines."""
    message: dict[str, Any] = _DECODER.decode(line)
    return message


def encoded(message: dict[str, Any]) -> bytes:
    return _ENCODER.encode(message) + b"\n"


def moved(account: dict[str, Any], by: timedelta) -> dict[str, Any]:
    """A message, a robot or a result, with its times shifted."""
    return account | {key: iso(datetime.fromisoformat(account[key]) + by) for key in _TIMES if account.get(key)}


class Mask:
    """For one machine and one run. The scales hold across its restarts."""

    def __init__(self, coins: Sequence[str], start: datetime, *, names: bool, dates: bool) -> None:
        self._names = names
        self._shift = FIRST_HOUR - start if dates else timedelta()
        # In the true order: the guardians' coin stays first, and ties between coins break as they did.
        self._aliases = {coin: f"C{place:02}-USD" if names else coin for place, coin in enumerate(coins, 1)}
        self._coins = {alias: coin for coin, alias in self._aliases.items()}
        self._first_prices: dict[str, Decimal] = {}
        self._first_volumes: dict[str, Decimal] = {}
        self._true_time = self._shown_time = ""

    def to_machine(self, name: str, line: bytes) -> bytes:
        message = decoded(line)
        if message["type"] == "start":
            message["rules"]["guardian_coin"] = self._aliases[message["rules"]["guardian_coin"]]
            message["coins"] = [self._aliases[coin] for coin in message["coins"]]
            history = message["history"].items()
            message["history"] = {self._aliases[coin]: [self._row(coin, r) for r in rows] for coin, rows in history}
            return encoded(message)
        self._true_time, message = message["time"], moved(message, self._shift)
        self._shown_time = message["time"]
        message["candles"] = {self._aliases[coin]: self._row(coin, row) for coin, row in message["candles"].items()}
        message["robots"] = [self._account(robot) for robot in message["robots"]]
        message["results"] = [self._result(result) for result in message["results"]]
        return encoded(message)

    def from_machine(self, name: str, line: bytes) -> bytes:
        message = parse_line(line)
        if message.get("type") != "decisions":
            return line
        message["time"] = self._true_time if message.get("time") == self._shown_time else None
        decisions = message.get("decisions")
        for decision in decisions if self._names and isinstance(decisions, list) else ():
            if isinstance(decision, dict) and isinstance(breed := decision.get("breed"), str):
                decision["breed"] = self._coins.get(breed, _UNKNOWN + breed)
        if self._names and isinstance(predictions := message.get("predictions"), dict):
            message["predictions"] = {self._coins.get(coin, _UNKNOWN + coin): own for coin, own in predictions.items()}
        return json.dumps(message, default=float).encode()

    def _row(self, coin: str, row: list[Any]) -> list[Any]:
        opened, *prices, volume = row
        if self._names:
            first = self._first_prices.setdefault(coin, Decimal(prices[0]))
            prices = [_scaled(price, _LEVEL, first) for price in prices]
            volume = volume and _scaled(volume, _LEVEL, self._first_volumes.setdefault(coin, Decimal(volume)))
        return [opened + int(self._shift.total_seconds()), *prices, volume]

    def _account(self, account: dict[str, Any]) -> dict[str, Any]:
        """A quantity is scaled against its price, so that every amount in dollars stays true."""
        account = moved(account, self._shift)
        if self._names and (coin := account.get("coin")):
            first, account["coin"] = self._first_prices.get(coin, _LEVEL), self._aliases[coin]
            for key, times, over in (("price", _LEVEL, first), ("quantity", first, _LEVEL)):
                if key in account:
                    account[key] = plain(_scaled(account[key], times, over))
        return account

    def _result(self, result: dict[str, Any]) -> dict[str, Any]:
        result = self._account(result)
        if result.get("detail"):  # the league's explanations can name a coin
            result["detail"] = "hidden in this study"
        if self._names and (decision := result.get("decision")) and (breed := decision["breed"]):
            decision["breed"] = self._aliases.get(breed, breed.removeprefix(_UNKNOWN))
        return result


def _scaled(number: Decimal | int | str, times: Decimal, over: Decimal) -> Decimal:
    """Always to the same digits: trailing zeros would tell the true number's."""
    return Decimal(f"{_DIGITS.divide(_DIGITS.multiply(Decimal(number), times), over).normalize(_DIGITS):f}")
