"""One machine's spending on one UTC day. A call is charged at its most before it is made, so no crash loses it."""

import logging
from datetime import date
from decimal import Decimal
from pathlib import Path

import msgspec

from app.machines.models.entrants import ModelEntrant
from app.system.files import write_durably

LOW_SHARE = Decimal("0.8")


class Spent(msgspec.Struct, kw_only=True):
    format: int = 1
    day: date
    calls: int = 0
    tokens: int = 0
    dollars: Decimal = Decimal(0)
    alerts: list[str] = []  # those raised today
    lost: bool = False  # the record was damaged, so the day counts as spent
    served: dict[str, str] = {}  # by model, the name under which it last answered, on whatever day


class Budget:
    def __init__(self, file: Path | None) -> None:
        """Without a file, as in a replay, it is kept in memory."""
        self._file = file
        self._spent: Spent | None = None

    def on(self, day: date) -> Spent:
        if self._spent is None and self._file:
            try:
                self._spent = msgspec.json.decode(self._file.read_bytes(), type=Spent)
            except FileNotFoundError:
                pass
            except (OSError, msgspec.DecodeError):
                logging.getLogger(__name__).error("%s can't be read, so today's budget counts as spent.", self._file)
                self._spent = Spent(day=day, lost=True)
        if self._spent is None or self._spent.day < day:
            self._spent = Spent(day=day, served=self._spent.served if self._spent else {})
        return self._spent

    def passed(self, day: date, caps: ModelEntrant, tokens: int, dollars: Decimal, calls: int = 1) -> str | None:
        """The cap that one more call of this size could pass."""
        spent = self.on(day)
        if spent.lost or spent.calls + calls > caps.daily_calls:
            return "calls"
        if spent.tokens + tokens > caps.daily_tokens:
            return "tokens"
        return "dollars" if spent.dollars + dollars > caps.dollar_cap else None

    def running_low(self, day: date, caps: ModelEntrant) -> str | None:
        spent = self.on(day)
        for used, cap, unit in (
            (spent.calls, caps.daily_calls, "calls"),
            (spent.tokens, caps.daily_tokens, "tokens"),
            (spent.dollars, caps.dollar_cap, "dollars"),
        ):
            if used and used >= LOW_SHARE * cap:
                return f"{used:,} of {cap:,} {unit}"
        return None

    def charge(self, day: date, calls: int, tokens: int, dollars: Decimal) -> None:
        spent = self.on(day)
        spent.calls, spent.tokens, spent.dollars = spent.calls + calls, spent.tokens + tokens, spent.dollars + dollars
        self._save()

    def served_before(self, day: date, model: str, served_by: str) -> str | None:
        """Remembers `served_by` for the next time."""
        served = self.on(day).served
        before, served[model] = served.get(model), served_by
        if before != served_by:
            self._save()
        return before

    def is_first(self, day: date, alert: str) -> bool:
        """True once a day for each kind of alert."""
        raised = self.on(day).alerts
        if alert in raised:
            return False
        raised.append(alert)
        self._save()
        return True

    def _save(self) -> None:
        try:
            if self._file:
                write_durably(self._file, msgspec.json.encode(self._spent))
        except OSError as error:  # the caps still hold from memory, and a paid answer must not be thrown away
            logging.getLogger(__name__).error("%s can't be written: %s.", self._file, error.strerror)
